"""Every design of validation, and the comparison, by clicking."""

import numpy as np
import pandas as pd
import pytest
from PySide6.QtWidgets import QLabel

from prognosa_models.messages import tr
from prognosa_models.project.archive import open_project
from prognosa_models.project.plan import Item
from prognosa_resources import EXAMPLES

GERMAN_C = 0.6524007561


@pytest.fixture(params=["en", "zh"])
def rotterdam(start, request):
    user = start(request.param)
    user.click(user.window.welcome.examples["external-validation"])
    return user


def shown(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def test_an_export_with_other_names_levels_and_units_is_mapped(rotterdam, tmp_path):
    user, german = rotterdam, pd.read_csv(EXAMPLES / "gbsg_validation.csv")
    columns = {"月": german.years * 12, "结局": german.event.map({1: "复发", 0: "无"}), "n10": german.nodes * 10}
    columns |= {"size": german["size"], "分级": german.grade3.map({1: "III", 0: "I-II"})}
    pd.DataFrame(columns).to_csv(tmp_path / "医院.csv", index=False, encoding="utf-8-sig")
    user.open_data(tmp_path / "医院.csv")
    user.tool("validate")
    assert user.dialog.choice.designs["external"].isChecked() and user.dialog.choice.situations["new"].isChecked()
    form = user.turn()
    assert not user.dialog.next.isEnabled()
    user.fill(form, time="月", time_unit=tr("months"), event="结局", event_value="复发")
    editor = user.turn().fields["predictors"].editor
    assert not user.dialog.next.isEnabled()
    user.choose(editor.columns["nodes"], "n10")
    user.choose(editor.columns["grade3"], "分级")
    user.choose(editor.levels["grade3", "III"], "1")
    user.choose(editor.levels["grade3", "I-II"], "0")
    assert "nodes" in user.dialog.checked.outlook.text()
    user.type(editor.factors["nodes"], "0.1")
    assert "nodes" not in user.dialog.checked.outlook.text()
    user.fill(user.turn(), horizon="5", thresholds="30%, 0.5", by="分级")
    user.finish()
    assert user.table("performance")["c"]["estimate"] == pytest.approx(GERMAN_C)
    assert user.table("net_benefit:group=III").ids == ["0.3", "0.5"]

    before = user.session.project.plan[user.session.selection]
    user.click(user.window.result.options)
    user.finish()
    assert user.session.project.plan[user.session.selection] == before
    user.menu("update")
    user.click(user.dialog.go)
    assert user.table("updates")["recalibration"]["slope"] == pytest.approx(1.056203952)
    user.will_choose(tmp_path / "p.prognosa")
    user.tool("save")
    opened = open_project(tmp_path / "p.prognosa")
    assert opened.plan == user.session.project.plan and all(map(opened.is_current, opened.plan.analysis))


def test_a_published_equation_is_typed_in(user):
    user.open_data(EXAMPLES / "gbsg_validation.csv")
    form = user.design("new", "external_equation")
    for name, value in (("time", "years"), ("event", "event"), ("event_value", "1")):
        assert not user.dialog.next.isEnabled() and "Still to fill in" in shown(user.dialog)
        user.fill(form, **{name: value})
    form = user.turn()
    terms = form.fields["terms"].editor
    lines = [
        {"variable": "size", "form": "One level", "level": "20-50", "coefficients": "0.341842"},
        {"variable": "size", "form": "One level", "level": ">50", "coefficients": "0.573555"},
        {"variable": "nodes", "form": "Spline", "knots": "0, 1, 9", "coefficients": "0.303965"},
        {"variable": "grade3", "coefficients": "0.361710"},
    ]
    for at, line in enumerate(lines):
        if at:
            user.click(terms.add)
        user.fill(terms.forms[at], **line)
    assert "must be 2 for this form" in shown(user.dialog) and not user.dialog.next.isEnabled()
    user.fill(terms.forms[2], coefficients="0.303965, −0.811167")
    user.fill(form, centre="0.889561")
    user.fill(user.turn(), horizon="5", baseline_survival="0.587668")
    user.finish()
    performance = user.table("performance")
    assert [performance[name]["estimate"] for name in ("c", "oe")] == pytest.approx([GERMAN_C, 1.01739], abs=1e-5)


def test_a_column_of_percentages(user, tmp_path):
    risk = np.arange(1, 100)
    pd.DataFrame({"risk": risk, "died": np.random.default_rng(1).random(99) * 100 < risk}).to_csv(tmp_path / "r.csv")
    user.open_data(tmp_path / "r.csv")
    form = user.design("new", "external_risks")
    assert not user.dialog.next.isEnabled()
    user.fill(form, regression="Yes or no", event="died", event_value="True")
    form = user.turn()
    user.fill(form, prediction="risk")
    assert "If they are percentages" in shown(user.dialog)
    user.fill(form, percent=True)
    user.finish()
    assert user.table("sample")["expected"]["value"] == pytest.approx(0.5)


def test_patients_with_a_missing_value_are_counted_beside_the_choice_to_keep_them(rotterdam, tmp_path):
    user, german = rotterdam, pd.read_csv(EXAMPLES / "gbsg_validation.csv")
    german.assign(nodes=german.nodes.mask(german.index < 86)).to_csv(tmp_path / "gaps.csv", index=False)
    user.open_data(tmp_path / "gaps.csv")
    user.fill(user.design("new", "external"), time_unit=tr("years"))
    form = user.turn()
    assert "86" in user.dialog.checked.outlook.text().splitlines()[1]
    user.fill(form, if_missing=tr("Impute within the new data"))
    user.finish()
    assert user.table("summary")["filled"]["value"] == 86


def test_centres_and_splits(rotterdam):
    user = rotterdam
    user.select("model", "rotterdam")
    user.fill(user.design("centres", "internal_external"), cluster="period", horizon="3")
    user.finish()
    assert user.table("pooled")["c"]["estimate"] == pytest.approx(0.6915121, abs=1e-4)
    user.fill(user.design("centres", "place"), place="period", places=["1992-93"])
    user.finish()
    first = user.session.selection.name
    assert user.table("performance")["c"]["estimate"] == pytest.approx(0.6624651072)
    user.design("one", "random")
    user.finish()
    user.tool("undo")
    user.fill(user.design("one", "time"), date="nodes", start="1")
    user.click(user.dialog.back)
    user.dialog.reject()
    user.select("analysis", first)
    assert user.table("splits")["tried"]["value"] == 2 and "2" in shown(user.window.result)


def test_one_click_makes_a_twin_and_renaming_a_model_outdates_the_comparison(example):
    user = example
    user.menu("linear_twin")
    user.click(user.dialog.go)
    name = user.session.selection.name
    assert user.table("likelihood_ratio")["spline"]["df"] == 10
    user.menu("grouped_twin")
    user.fill(user.dialog.checked.form, others=["spline, linear"], resamples="50")
    user.click(user.dialog.go)
    assert user.table("differences:model=spline, linear")["c"]["estimate"] < user.table("differences")["c"]["estimate"]
    user.session.edit(user.session.project.renamed(Item("model", "spline, linear"), "plain"), "")
    assert user.session.state(name) == "outdated"
    user.tool("refresh")
    assert user.table("performance:model=plain") and not user.session.due


def test_the_wizard_leads_to_opening_new_data(example):
    example.tool("validate")
    example.click(radio := example.dialog.choice.situations["new"], radio.rect().center())
    example.will_choose(EXAMPLES / "gbsg_validation.csv")
    example.press(example.dialog, "Open the new data…")
    example.click(example.dialog.go)
    assert len(example.session.project.plan.data) == 2
