"""What a new user meets on the way from a file to a report."""

import pytest

from prognosa_resources import EXAMPLES
from tests.gui.driver import User
from tests.plans import REFERENCE


def opened(user, path, header, rows):
    path.write_text("\n".join([header, *rows]), encoding="utf-8")
    user.open_data(path)
    return user.window.model


def test_an_open_file_is_thirteen_clicks_from_a_validated_model(gbsg, monkeypatch):
    user, dock, clicks = gbsg, gbsg.window.model, []
    user.add_predictor("nodes")

    def counted(action):
        def act(*arguments, **options):
            clicks.append(action)
            return action(*arguments, **options)

        return act

    # Choosing from a list is one click to open it, and one on the entry.
    for name in ("click", "choose"):
        monkeypatch.setattr(User, name, counted(getattr(User, name)))
    user.fill(dock.outcome, time="rfstime", time_unit="days", event="status", event_value="1")
    user.click(dock.fit)
    user.tool("validate")
    user.finish()
    assert user.table("performance")["oe"]["corrected"] == pytest.approx(1, abs=0.05)
    assert len(clicks) == 13


def test_a_unit_in_the_name_is_proposed_and_an_events_name_goes_with_its_event(user, tmp_path):
    rows = (f"{n + 1},{n + 2},{n + 3},{n % 2},{n % 3 // 2}" for n in range(30))
    dock = opened(user, tmp_path / "a.csv", "os_months,随访（天）,t,dead,relapse", rows)
    for name, unit in (("os_months", "months"), ("随访（天）", "days"), ("t", None)):
        user.fill(dock.outcome, time=name)
        assert dock.recipe.time_unit == dock.outcome.fields["time_unit"].editor.get() == unit
    user.fill(advanced := user.model_tab("advanced"), event_label="death")
    user.fill(dock.outcome, event="dead", event_value="1")
    assert dock.recipe.event_label == "death"
    user.menu("kaplan_meier")
    user.fill(form := user.dialog.checked.form, event="relapse")
    assert not form.values()["event_label"]
    user.dialog.reject()
    user.fill(dock.outcome, event="relapse")
    assert dock.recipe.event_label == advanced.fields["event_label"].editor.text() == ""


def test_another_kind_of_model_and_back_keeps_the_settings_and_the_edits(gbsg):
    user, dock = gbsg, gbsg.window.model
    user.tool("model")
    assert len(user.session.project.plan.model) == 1
    user.fill(dock.outcome, time="rfstime", event="grade", event_value="3", competing_values=["2"])
    user.fill(user.model_tab("advanced"), strata="meno")
    before = dock.recipe
    dock.tabs.setCurrentIndex(0)
    user.choose(dock.kind, "A measurement")
    user.add_predictor("age")
    user.choose(dock.kind, "Yes or no")
    assert dock.recipe.event_value == "3"
    user.choose(dock.kind, "Time to")
    assert dock.recipe == before.changed(terms=dock.recipe.terms) and len(dock.recipe.terms) == 1
    assert [*dock.terms.rows] == ["age", "size", "nodes", "pgr", "er", "hormon", "status"]
    user.choose(dock.kind, "Yes or no")
    user.fill(dock.outcome, event="status", event_value="1")
    user.choose(dock.kind, "Time to")
    assert (dock.recipe.event, dock.recipe.competing_values, dock.recipe.strata) == ("status", (), "meno")


def test_a_check_of_an_imputed_model_leads_to_a_copy_and_cancelling_leaves_nothing(user):
    user.open_data(REFERENCE / "imputation.csv")
    dock = user.window.model
    user.fill(dock.outcome, time="time", event="status", event_value="1")
    user.add_predictor("marker", "Spline")
    assert "would be left out" in dock.counts.text()
    user.fill(dock.outcome, missing="Multiple imputation")
    auxiliary = user.model_tab("method").fields["auxiliary"].editor
    offered = {auxiliary.item(at).text() for at in range(auxiliary.count())}
    assert "age" in offered and not offered & {"time", "status", "marker"}
    before = user.session.project.plan
    user.menu("linear_twin")
    user.press(user.dialog, "Cancel")
    user.menu("linearity")
    user.click(user.dialog.variant)
    user.press(user.dialog, "Cancel")
    assert user.session.project.plan == before

    user.menu("linearity")
    user.click(user.dialog.variant)
    user.click(user.dialog.go)
    models = user.session.project.plan.model
    assert {name: each.missing for name, each in models.items()} == {
        "Model 1": "impute",
        "Model 1, complete cases": "complete",
    }
    assert user.table("tests")["marker"]["df"] == 2 and not user.session.due


def test_limits_are_not_blanked_with_the_other_cells_and_the_columns_follow_each_other(user, tmp_path):
    rows = [f"{n % 3 + 1},{n + 0.5}" for n in range(60)] + ["<0.5,未查", "未查,2"]
    opened(user, tmp_path / "a.csv", "pct,albumin", rows)
    user.click(user.window.data.decide)
    odd = user.dialog.odd
    user.click(odd.measured)
    user.click(odd.rest)
    assert user.dialog.variable.cells == {"未查": ""} and not odd.measured.isVisible()
    user.click(odd.at_limits)
    user.click(user.dialog.ok)
    user.click(user.dialog.odd.rest)
    user.click(user.dialog.ok)
    data = user.session.prepared("a").dataset
    assert not user.dialog and data["pct"].values[60] == 0.5 and data["albumin"].missing.sum() == 1


def test_scoring_a_file_with_other_names_opens_the_matching(gbsg, tmp_path):
    user = gbsg
    user.fill(user.window.model.outcome, time="rfstime", time_unit="days", event="status", event_value="1")
    for name in ("age", "size", "grade", "nodes", "pgr", "er", "hormon"):
        user.add_predictor(name)
    header, *rows = (EXAMPLES / "gbsg.csv").read_text().splitlines()
    opened(user, tmp_path / "new.csv", header.replace("hormon", "therapy"), rows)
    user.menu("predict")
    checked = user.dialog.checked
    field = checked.form.fields["predictors"]
    assert field.editor.isVisible() and "hormon" in field.problem.text()
    user.wait(lambda: checked.area.verticalScrollBar().value())
    checked.area.verticalScrollBar().setValue(0)
    assert checked.problem.isVisible() == field.problem.visibleRegion().isEmpty()
    user.choose(field.editor.columns["hormon"], "therapy")
    assert not checked.problem.isVisible() and checked.options.horizon == 1095
    user.click(user.dialog.go)
    assert user.table("summary")["scored"]["value"] == 686


def test_the_outcome_of_the_curves_goes_to_a_model_that_is_still_blank(gbsg):
    gbsg.menu("kaplan_meier")
    gbsg.fill(gbsg.dialog.checked.form, time="rfstime", event="grade", event_value="3", competing_values=["2"])
    gbsg.click(gbsg.dialog.go)
    (recipe,) = gbsg.session.project.plan.model.values()
    assert (recipe.time, recipe.event_value, recipe.competing_values) == ("rfstime", "3", ("2",))
    assert gbsg.session.state(gbsg.session.selection.name) == "current"


def test_a_typed_equation_outlasts_leaving_the_wizard(gbsg):
    user = gbsg

    def terms():
        user.menu("external_equation")
        form = user.dialog.checked.form
        if form.values()["event"] is None:
            user.fill(form, regression="Yes or no", event="status", event_value="1")
        return user.turn().fields["terms"].editor.forms[0]

    user.fill(terms(), variable="age", coefficients="0.02")
    user.dialog.reject()
    assert (terms().values()["variable"], user.dialog.checked.form.values()["regression"]) == ("age", "logistic")
