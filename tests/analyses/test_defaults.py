"""What a user gets without asking: horizons, the size of figures, and what Methods say."""

import numpy as np
import pytest

from prognosa_models.analyses.diagnostics.schoenfeld import Schoenfeld
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.drawing import Layout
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
