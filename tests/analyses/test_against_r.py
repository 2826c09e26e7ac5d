"""Fits and predictions against the survival and rms packages. tests/reference/cox.R wrote the values."""

import json

import pytest
from numpy.testing import assert_allclose

from tests import plans
from tests.plans import REFERENCE, categorical, spline

R = json.loads((REFERENCE / "cox.json").read_text())
COHORT = plans.read_columns(REFERENCE / "cohort.csv")


def model(name):
    """Columns, terms, and the relative tolerance."""
    others = ["size", categorical("grade")]
    if name == "skewed":
        # The marker spans eight orders of magnitude, and its coefficients cancel in their first seven digits.
        return COHORT, [spline("marker", 7), *others], 1e-5
    return (
        (plans.gbsg(), [spline("er", 7), *others], 1e-6) if name == "gbsg" else (COHORT, [spline("age"), *others], 1e-6)
    )


@pytest.mark.parametrize("name", R["cases"])
def test_fit(name):
    case, (columns, terms, tolerance) = R["cases"][name], model(name)
    tables = plans.fit(columns, terms, **case["options"])
    summary, tests, ratios = tables["summary"], tables["tests"].columns, tables["hazard_ratios"].columns
    found = {
        row: summary[row]["value"] for row in ("log_likelihood", "lr_chi2", "wald_chi2", "aic", "nagelkerke_r2", "c")
    }
    # For the skewed marker R has another basis, so only the last coefficients compare.
    found |= {column: tables["coefficients"].columns[column][-len(case[column]) :] for column in ("estimate", "se")}
    found |= {
        "knots": [*tables["knots"].at(0).values()],
        "c_se": summary["c"]["se"],
        "chi2": tests["chi2"],
        "nonlinear_chi2": tests["nonlinear_chi2"][0],
        "values": ratios["value"][:2],
        "log_ratio": ratios["linear"][:2],
        "log_ratio_se": ratios["se"][:2],
        "proportional_hazards": tables["proportional_hazards"].columns["chi2"],
    }
    for key, value in found.items():
        assert_allclose(value, case[key], tolerance, err_msg=key)


@pytest.mark.parametrize("name", R["cases"])
def test_predicted_risks(name):
    case, (columns, terms, tolerance) = R["cases"][name], model(name)
    found = plans.predict(columns, terms, case["horizon"], plans.take(columns, slice(8)), **case["options"])
    for column in ("risk", "lower", "upper"):
        assert_allclose(found["predictions"].columns[column], case[column], tolerance, err_msg=column)


def test_the_figures_that_rms_prints():
    columns, terms, tolerance = model("plain")
    tables, rms = plans.fit(columns, terms), R["rms"]
    age, size, grade = tables["tests"].rows()
    assert_allclose(tables["coefficients"].columns["estimate"], rms["estimate"], tolerance)
    assert_allclose([age["chi2"], age["nonlinear_chi2"], size["chi2"], grade["chi2"]], rms["chi2"], tolerance)
    assert_allclose(
        [tables["summary"][row]["value"] for row in ("nagelkerke_r2", "dxy")], [rms["r2"], rms["dxy"]], tolerance
    )
