"""What a user gets without asking: horizons, the size of figures, and what Methods say."""

import numpy as np
import pytest

from prognosa_models.analyses.diagnostics.schoenfeld import Schoenfeld
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.document.plots import with_unit
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.drawing import Layout
from prognosa_models.modelling.outcome import Outcome
from tests.plans import cox, gbsg, result, runner, spline
from tests.report.test_report import composed, prose


@pytest.mark.parametrize("kind", ["nomogram", "equation"])
def test_default_horizons_stop_where_few_are_at_risk(kind):
    random = np.random.default_rng(1)
    columns = {"x": random.normal(size=400), "time": random.exponential(13, 400), "status": np.arange(400) % 2}
    assert 0 < (columns["time"] >= 60).sum() < 10
    for unit in ("months", None):
        horizons = result({"kind": kind}, cox(["x"], time_unit=unit), development=columns).facts.horizons
        assert horizons and (columns["time"] >= max(horizons)).sum() >= 40
    usual = result({"kind": kind}, cox(["age"], time_unit="days"), development=gbsg())
    assert usual.facts.horizons == (365, 1095, 1825)


@pytest.mark.parametrize("width", [85, 180])
def test_residual_figures_fit_a_page(width):
    columns = gbsg() | {f"noise{n}": np.random.default_rng(n).normal(size=686) for n in range(2)}
    terms = [spline("age"), "size", "grade", "nodes", "pgr", "er", "hormon", "noise0", "noise1"]
    document = Schoenfeld.present(result({"kind": "schoenfeld"}, cox(terms), development=columns))
    figures = [block for block in document.blocks if isinstance(block, Figure)]
    assert [len(figure.panels) for figure in figures] == [8, 1]
    assert Layout.of(Plate((figures[0],), width=width), FigureStyle()).height < 230


def reported(model, columns, **data):
    plan = {"data": {"development": data}, "model": {"m": model}, "analysis": {"fit": {"kind": "fit", "model": "m"}}}
    return prose(composed(runner(plan, development=columns)))


def test_methods_say_what_became_of_odd_cells_and_quote_only_limits():
    columns = gbsg()
    columns["pgr"] = ["<1"] * 5 + ["ask Mrs Wang"] * 3 + [str(value) for value in columns["pgr"][8:]]
    text = reported(cox(["pgr"]), columns, variables={"pgr": {"cells": {"<1": "0.5", "ask Mrs Wang": ""}}})
    assert "“<1” was taken as 0.5 (5 rows)" in text and "text in 3 rows was taken as missing" in text
    assert "Wang" not in text


@pytest.mark.parametrize("hazard", ["cause_specific", "subdistribution"])
def test_methods_claim_only_the_checks_of_an_imputed_competing_model(hazard):
    columns = gbsg()
    columns["status"][::5], columns["size"][::7] = 2, np.nan
    model = cox(["age", "size"], competing_values=[2], hazard=hazard, missing="impute", imputations=5)
    text, own = reported(model, columns), hazard == "cause_specific"
    assert ("not of the competing event's" in text) == ("D2" in text) == ("taken as censoring" in text) == own
    assert ("not tested for the Fine-Gray" in text) != own
    assert "knots" not in text and "Kaplan-Meier method" not in text


@pytest.mark.parametrize(
    ("column", "value", "name"),
    [
        ("术后并发症", "是", "术后并发症"),
        ("是否复发", "是", "复发"),
        ("Relapse", "YES", "Relapse"),
        ("结局", "肿瘤死亡", "肿瘤死亡"),
        ("Status", "dead", "dead"),
        ("术后并发症", "否", "术后并发症 = 否"),
        ("status", "yes", "status = yes"),
        ("status", "1", "status = 1"),
        ("grade", "III", "grade = III"),
    ],
)
def test_an_outcome_without_a_label_is_named_as_a_person_would(column, value, name):
    outcome = Outcome(event=column, event_value=value)
    assert (str(outcome.name), outcome.unnamed) == (name, "=" in name)


def test_a_unit_in_a_columns_name_is_read_and_is_not_printed_twice():
    columns = gbsg() | {"随访（天）": gbsg()["time"]}
    assert (
        result({"kind": "fit"}, cox(["age"], time="随访（天）"), development=columns).facts.outcome.time_unit == "days"
    )
    assert [str(with_unit(name, "mg/L")) for name in ("CRP（mg/L）", "CRP")] == ["CRP（mg/L）", "CRP (mg/L)"]


def test_the_labels_of_a_straight_nomogram_scale_are_evenly_spaced():
    scale = result({"kind": "nomogram"}, cox(["age", "size"]), development=gbsg()).tables["points:age"].columns
    inner = scale["value"][np.isfinite(scale["rank"])][1:-1]
    assert len(inner) >= 3 and np.ptp(np.diff(inner)) == 0


def test_an_english_report_points_out_chinese_names():
    plan = {"model": {"m": cox(["年龄"])}, "analysis": {"fit": {"kind": "fit", "model": "m"}}}
    assert "Some names are in Chinese" in prose(composed(runner(plan, development=gbsg() | {"年龄": gbsg()["age"]})))


def test_a_report_says_where_a_validation_is_smaller_than_was_planned():
    size = {"kind": "validation_sample_size", "outcome": "binary", "prevalence": 0.3, "c": 0.75}
    risks = {"kind": "external_risks", "data": "development", "regression": "logistic", "prediction": "risk"}
    plan = {"analysis": {"size": size, "new": risks | {"event": "status", "event_value": 1}}}
    text = prose(composed(runner(plan, development=gbsg() | {"risk": np.linspace(0.2, 0.6, 686)})))
    assert "used 686 patients, and the sample-size calculation called for 2,853." in text
