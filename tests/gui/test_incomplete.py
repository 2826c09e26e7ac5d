"""Missing values and competing events, with real clicks."""

import pytest

from prognosa_models.project.archive import open_project
from tests.plans import REFERENCE


def test_the_user_chooses_what_to_do_about_missing_values_and_they_are_imputed(user, tmp_path):
    user.open_data(REFERENCE / "imputation.csv")
    dock = user.window.model
    user.fill(dock.outcome, time="time", event="status", event_value="1")
    user.add_predictor("age")
    assert dock.fit.isEnabled() and not dock.outcome.fields["missing"].editor.isVisible()
    user.add_predictor("marker")
    assert not dock.fit.isEnabled() and "Choose what to do" in dock.verdict.text()
    user.fill(dock.outcome, missing="Multiple imputation")
    assert "will be imputed" in dock.counts.text()
    user.fill(user.model_tab("method"), imputations="8", auxiliary=["grade"])
    user.click(dock.fit)
    assert user.table("summary")["n"]["value"] == 800 and len(user.table("complete_cases")) == 2
    user.design("one", "bootstrap")
    user.fill(user.dialog.checked.form, resamples="30")
    user.finish()
    assert 0.65 < user.table("performance")["c"]["corrected"] < 0.75

    user.menu("patient")
    panel = user.dialog
    user.type(panel.editors["age"], "60")
    assert not panel.keep.isEnabled()
    user.fill(panel.form, if_missing="Estimate it")
    user.click(panel.keep)
    assert 0 < user.table("prediction")["patient"]["estimate"] < 1

    user.will_choose(tmp_path / "study.prognosa")
    user.menu("save")
    saved = open_project(tmp_path / "study.prognosa", lambda _: None)
    assert next(iter(saved.plan.model.values())).auxiliary == ("grade",) and all(map(saved.is_current, saved.results))


def test_a_third_value_is_marked_as_competing_and_every_risk_follows(user):
    user.open_data(REFERENCE / "competing.csv")
    dock = user.window.model
    user.fill(dock.outcome, time="time", event="status", event_value="1")
    user.add_predictor("age")
    assert not dock.fit.isEnabled() and not dock.outcome.fields["hazard"].editor.isVisible()
    user.fill(dock.outcome, competing_values=["2"])
    assert "competing and" in dock.counts.text()
    user.click(dock.fit)
    assert user.table("competing_hazard_ratios")["age"]["estimate"] > 1.04
    user.fill(dock.outcome, hazard="Fine-Gray")
    user.menu("nomogram")
    user.click(user.dialog.go)
    assert len(user.table("points:age"))

    user.menu("kaplan_meier")
    form = user.dialog.checked.form
    assert not form.fields["show"].editor.isVisible()
    user.fill(form, group="grade")
    user.click(user.dialog.go)
    assert user.table("gray")["test"]["df"] == 2
    user.design("one", "bootstrap")
    user.finish()
    assert user.table("performance")["oe"]["corrected"] == pytest.approx(1, abs=0.03)
    user.select("model", next(iter(user.session.project.plan.model)))
    user.fill(dock.outcome, competing_values=["2"], censored_values=["0", "2"])
    assert user.session.context().recipe.hazard == "cause_specific" and dock.fit.isEnabled()
