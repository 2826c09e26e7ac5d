"""Logistic and linear models, and interactions. tests/reference/regression.R wrote the values."""

import csv
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa.cli import main
from tests import plans
from tests.plans import REFERENCE, categorical, spline
from tests.reference.draws import RESAMPLES, SEED
from tests.reference.values import COHORT, KINDS, TERMS, by_resample, draws, from_r

R = from_r("regression")
EFFECTS = {"cox": "hazard_ratios", "logistic": "odds_ratios", "linear": "differences"}
# Refits stop within 0.001 standard errors. That can swap a few of the pairs behind C.
RESAMPLED = {"logistic": [2e-4, 5e-5, 5e-6], "linear": [5e-5, 5e-5, 5e-4]}


def test_the_command_line_gives_the_expected_values(tmp_path):
    case = REFERENCE / "logistic-linear"
    assert main(["run", str(case / "plan.toml"), "--out", str(tmp_path)]) == 0
    analyses = json.loads((tmp_path / "results.json").read_text(encoding="utf-8"))["analyses"]
    expected = list(csv.DictReader((case / "expected.csv").read_text().splitlines()))
    assert len(expected) > 40
    for row in expected:
        found = analyses[row["analysis"]]["tables"][row["table"]][row["row"]][row["column"]]
        assert abs(found - float(row["value"])) <= float(row["tolerance"]), (row, found)


@pytest.mark.parametrize("name", R["fits"])
def test_fit(name):
    case = R["fits"][name]
    tables = plans.fit(COHORT, TERMS, **KINDS[case["kind"]], **case["options"])
    coefficients, tests, effects = (tables[id].columns for id in ("coefficients", "tests", EFFECTS[case["kind"]]))
    found = {column: coefficients[column] for column in ("estimate", "se", "p")}
    found |= {
        "limits": [coefficients["lower"], coefficients["upper"]],
        "chi2": [*tests["chi2"], tests["nonlinear_chi2"][0]],
        "test_p": [*tests["p"], tests["nonlinear_p"][0]],
        "effects": [effects[column][[0, 1, 3, 4]] for column in ("estimate", "lower", "upper")],
    }
    if case["kind"] == "logistic":
        found["c_se"] = tables["summary"]["c"]["se"]
    elif not {"weights", "cluster"} & {*case["options"]}:
        assert_allclose(tests["f"], np.divide(case["chi2"][:3], [3, 1, 2]), 1e-6, err_msg="f")
    for key, value in found.items():
        assert_allclose(value, case[key], 1e-6, err_msg=key)
    for row, value in case["summary"].items():
        assert_allclose(tables["summary"][row]["value"], value, 1e-8, err_msg=row)


@pytest.mark.parametrize("name", R["fits"])
def test_predictions(name):
    case = R["fits"][name]
    tables = plans.predict(COHORT, TERMS, None, plans.take(COHORT, slice(6)), **KINDS[case["kind"]], **case["options"])
    columns = ("prediction" if case["kind"] == "linear" else "risk", "lower", "upper")
    assert_allclose([tables["predictions"].columns[column] for column in columns], case["predictions"], 1e-6)


@pytest.mark.parametrize("name", R["resamples"])
def test_each_resample(name):
    case = R["resamples"][name]
    options, tolerances = KINDS[case["kind"]] | case["options"], RESAMPLED[case["kind"]]
    found = by_resample(draws(options["cluster"]), **options)
    performance = plans.bootstrap(COHORT, TERMS, RESAMPLES, SEED, **options)["performance"]
    corrected = (np.array(case["apparent"]) - case["training"] + case["test"]).mean(axis=0)
    assert_allclose(found.apparent, case["apparent"], 1e-8, err_msg="apparent")
    for at, (measure, tolerance) in enumerate(zip(found.measures, tolerances, strict=True)):
        for sample in ("training", "test"):
            assert_allclose(getattr(found, sample)[:, at], np.array(case[sample])[:, at], 0, tolerance, err_msg=measure)
        assert_allclose(performance[measure]["corrected"], corrected[at], 0, tolerance, err_msg=measure)


@pytest.mark.parametrize("kind", R["validate"])
def test_the_measures_are_those_of_rms_validate(kind):
    case = R["validate"][kind]
    found = by_resample(np.array([[*digits] for digits in case["counts"]], float), **KINDS[kind])
    ours = np.column_stack([found.apparent, found.training.mean(axis=0), found.test.mean(axis=0)])
    if kind == "logistic":
        ours[0] = 2 * ours[0] - 1
    for at, tolerance in enumerate(RESAMPLED[kind]):
        assert_allclose(ours[at], case["means"][at], 0, tolerance, err_msg=found.measures[at])


@pytest.mark.parametrize("name", R["interactions"])
def test_interactions(name):
    case, terms = R["interactions"][name], [spline("age"), spline("size", 3), categorical("grade")]
    pair = {"first": "age", "second": case["partner"]}
    tables = plans.fit(COHORT, terms, interactions=[pair], **KINDS[case["kind"]], **case["options"])
    tests, effects = tables["tests"].columns, tables[EFFECTS[case["kind"]]].columns
    found = {"chi2": tests["chi2"], "df": tests["df"], "nonlinear_chi2": tests["nonlinear_chi2"][[0, 1, 3]]}
    for key, value in (found | {"linear": effects["linear"][:3], "se": effects["se"][:3]}).items():
        assert_allclose(value, case[key], 1e-6, err_msg=key)
