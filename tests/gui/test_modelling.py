"""Other outcomes, methods and remedies, with real clicks."""

import numpy as np
import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QLabel

from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.project.archive import open_project
from tests import plans


def recipe(user):
    return user.session.context().recipe


def test_changing_the_kind_of_outcome_keeps_the_predictors(example):
    user, dock = example, example.window.model
    user.choose(dock.kind, "Yes or no")
    assert "299 events and 387 without" in dock.counts.text() and "time" not in dock.outcome.fields
    user.click(dock.fit)
    assert len(user.table("odds_ratios")) == 12 and not user.window.commands["risk_groups"].isEnabled()
    user.menu("predict")
    assert not user.dialog.checked.form.fields["horizon"].editor.isVisible()
    user.click(user.dialog.go)
    assert user.table("predictions").columns["risk"].mean() == pytest.approx(299 / 686)
    user.choose(dock.kind, "A measurement")
    user.fill(dock.outcome, outcome="rfstime")
    assert "38.1 patients per candidate parameter" in dock.size_line.text()
    user.click(dock.fit)
    assert 0 < user.table("summary")["r2"]["value"] < 1


def test_separation_offers_firths_correction(user, tmp_path):
    rows = [f"{int(i < 5)},{20 + i * 7 % 50},{int(i < 5 or i % 3 == 0)}" for i in range(60)]
    (tmp_path / "d.csv").write_text("\n".join(["sign,age,ill", *rows]))
    user.open_data(tmp_path / "d.csv")
    dock = user.window.model
    user.choose(dock.kind, "Yes or no")
    user.fill(dock.outcome, event="ill", event_value="1")
    user.add_predictor("sign")
    user.add_predictor("age")
    user.click(dock.fit)
    assert "level 1 (5 events among 5 patients)" in user.window.result.message.text()
    user.click(user.window.result.remedy)
    assert recipe(user).method == "firth" and 1 < user.table("odds_ratios")["sign=1"]["lower"] < 10


def test_the_remedy_for_non_proportional_hazards(example):
    example.click(example.window.result.view.remedies[0])
    assert recipe(example).time_varying == ("grade", "pgr", "er")
    assert example.table("tests", "Fit")["grade*time"]["df"] == 4
    example.fill(example.model_tab("effects"), time_knots="4")
    example.click(example.window.model.fit)
    assert example.table("tests", "Fit")["grade*time"]["df"] == 6


def test_an_interaction_goes_with_its_predictor(example):
    pair = example.model_tab("effects").fields["interactions"].editor.forms[0]
    example.fill(pair, first="age", second="age")
    assert not example.window.model.fit.isEnabled()
    example.fill(pair, second="hormon")
    example.click(example.window.model.fit)
    assert example.table("tests", "Fit")["age*hormon"]["df"] == 3
    example.window.model.tabs.setCurrentIndex(0)
    example.add_predictor("hormon")
    assert not recipe(example).interactions


def test_options_of_a_method_come_and_go_with_it(example):
    user, form = example, example.model_tab("method")
    assert not form.fields["folds"].editor.isVisible() and not form.fields["seed"].editor.isVisible()
    user.fill(form, method="LASSO", penalty_rule="Within one", forced=["size"], folds="2")
    assert "at least 3" in form.fields["folds"].problem.text() and not user.window.model.fit.isEnabled()
    user.fill(form, folds="5", seed="7")
    user.click(user.window.model.fit)
    options = {"method": "lasso", "penalty_rule": "one_se", "forced": ["size"], "folds": 5, "seed": 7}
    planned = plans.fit(plans.gbsg(), [term.model_dump() for term in recipe(user).terms], **options)
    np.testing.assert_allclose(
        user.table("coefficients", "Fit").columns["estimate"], planned["coefficients"].columns["estimate"]
    )
    user.fill(form, method="Backward", shrinkage=True, resamples="20")
    assert (recipe(user).folds, recipe(user).forced, recipe(user).resamples) == (10, ("size",), 20)
    user.click(user.window.model.fit)
    assert "er" in user.table("elimination", "Fit").ids and user.table("summary", "Fit")["shrinkage"]["value"] < 1


def enter_patient(user):
    panel = user.dialog
    for name, value in {
        "age": "49",
        "size": "18",
        "grade": "2",
        "nodes": "2",
        "pgr": "0",
        "er": "0",
        "hormon": "0",
    }.items():
        assert panel.view is None and not panel.keep.isEnabled()
        (user.choose if name in ("grade", "hormon") else user.type)(panel.editors[name], value)
    user.wait(lambda: panel.view.complete)
    return panel


def test_the_predict_panel_follows_the_typing(example):
    example.menu("patient")
    panel = enter_patient(example)
    # The first patient of gbsg, whose risk R gives as 0.44478.
    assert any(label.text().startswith("44.5% (95% CI") for label in panel.view.findChildren(QLabel))
    example.type(panel.editors["age"], "4o")
    assert panel.view is None and "not a number" in panel.status.text()
    example.type(panel.editors["age"], "94")
    example.click(panel.keep)
    assert example.session.project.results["One patient"].result.facts.extrapolated == ("age",)


# These need a second model or data set, or more answers. Other files click through them.
NEEDING_MORE = ("internal_external", "split", "external", "external_equation", "external_risks", "update", "compare")
NEEDING_MORE += ("development_sample_size", "validation_sample_size")
NEEDING_MORE += ("stacked_data", "trajectories", "landmark_forms", "dynamic_patient")
ANSWERS = {
    "calculator": {"population": "Women"},
    "predict": {"horizon": "1825"},
    "risk_groups": {"horizon": "1825"},
    "baseline_table": {"group": "hormon", "tests": True},
    "kaplan_meier": {"group": "grade"},
    "spline_figure": {"predictor": "age"},
    "threshold": {"predictor": "age", "resamples": "100"},
    "subgroups": {"predictor": "hormon", "by": ["meno", "grade"]},
}


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_analysis_runs_from_its_menu_and_is_saved(start, tmp_path, language):
    user = start(language)
    user.click(user.window.welcome.examples["spline-cox"])
    for kind in (kind for kind in ANALYSES if kind not in NEEDING_MORE):
        user.menu(kind)
        if kind == "patient":
            user.click(enter_patient(user).keep)
        elif kind in ("bootstrap", "apparent", "cross_validation"):
            user.finish()
        elif kind != "fit":
            user.fill(user.dialog.checked.form, **ANSWERS.get(kind, {}))
            user.click(user.dialog.go)
        assert user.session.project.plan[user.session.selection].kind == kind
        assert user.session.state(user.session.selection.name) == "current" and user.window.result.view.buttons
    user.will_choose(tmp_path / "all.prognosa")
    user.tool("save")
    opened = open_project(tmp_path / "all.prognosa")
    assert opened.plan == user.session.project.plan and all(map(opened.is_current, opened.plan.analysis))


def test_predictors_are_ticked_by_keyboard_or_all_at_once(gbsg):
    dock = gbsg.window.model
    gbsg.fill(dock.outcome, time="rfstime", event="status", event_value="1")
    gbsg.add_predictor("age")
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Space):
        QTest.keyClick(dock.terms, key)
    assert [term.variable for term in recipe(gbsg).terms] == ["age", "meno"]
    gbsg.click(dock.all)
    assert len(recipe(gbsg).terms) == 8
    gbsg.click(dock.all)
    assert not recipe(gbsg).terms


def test_another_file_is_scored_named_and_saved_unrounded(example, tmp_path):
    user = example
    (tmp_path / "new.csv").write_text("age,size,grade,nodes,pgr,er,hormon\n49,18,2,2,0,0,0\n55,20,3,16,0,0,0\n")
    user.open_data(tmp_path / "new.csv")
    user.menu("predict")
    user.fill(user.dialog.checked.form, horizon="1825")
    user.click(user.dialog.go)
    assert any(label.text().startswith("gbsg › spline › new ›") for label in user.window.result.findChildren(QLabel))
    user.will_choose(tmp_path / "risks.csv")
    user.click(user.window.result.view.buttons["predictions", "save"])
    assert (tmp_path / "risks.csv").read_text(encoding="utf-8-sig").splitlines()[2].startswith("2,0.94717")
