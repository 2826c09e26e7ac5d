"""Ridge and LASSO. tests/reference/penalised.R wrote the values, with glmnet."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.stats.splines import spline_basis
from tests import plans
from tests.plans import categorical, spline
from tests.reference.values import COHORT, KINDS, from_r

R = from_r("penalised")
NAMES = ["age", "size", "marker", "family", "weight", "known"]
WIDE = {f"x{j}": np.sin(np.arange(1, 41) ** 2 * j + j * j) for j in range(1, 61)}
VARIANTS = {"forced": {"forced": ["age"]}, "weights": {"weights": "weight"}, "offset": {"offset": "shift"}}
VARIANTS |= {"breslow": {"ties": "breslow"}}


def estimates(table, names):
    """Zero for what the model has left out."""
    return np.array([table[name]["estimate"] if name in table.ids else 0 for name in names])


@pytest.mark.parametrize("name", R["fits"])
def test_a_given_penalty(name):
    case, columns, names = R["fits"][name], COHORT | {"shift": COHORT["entry"] / 10}, NAMES
    if case["variant"] == "wide":
        columns, names = plans.take(COHORT, slice(40)) | WIDE, [*WIDE]
    options = {"method": case["method"], "penalty_rule": "given", "penalty": case["penalty"]}
    table = plans.fit(columns, names, **options, **KINDS[case["kind"]], **VARIANTS.get(case["variant"], {}))
    found = estimates(table["coefficients"], ["intercept"] * (case["kind"] != "cox") + names)
    spreads = [1] * (case["kind"] != "cox") + [columns[name].std() for name in names]
    assert_allclose(found * spreads, np.multiply(case["estimate"], spreads), 0, 1e-4)
    assert [*(found == 0)] == [value == 0 for value in case["estimate"]]


@pytest.mark.parametrize("name", R["paths"])
def test_cross_validation(name):
    case = R["paths"][name]
    options = {"method": case["method"], "cluster": "row", **KINDS[case["kind"]]}
    options |= {"time": case["time"]} if case["kind"] == "cox" else {}
    tables = plans.fit(COHORT, NAMES, **options)
    found = tables["cross_validation"].columns
    steps = slice(len(found["penalty"]))
    assert_allclose(found["penalty"], case["penalties"][steps], 1e-7, err_msg="penalty")
    assert_allclose(tables["summary"]["penalty"]["value"], case["best"], 1e-7, err_msg="best")
    assert_allclose(found["deviance"], case["deviance"][steps], 1e-5, err_msg="deviance")
    assert_allclose(found["se"], case["se"][steps], 1e-4, err_msg="se")
    simpler = plans.fit(COHORT, NAMES, penalty_rule="one_se", **options)
    assert_allclose(simpler["summary"]["penalty"]["value"], case["one_se"], 1e-7, err_msg="one_se")


@pytest.mark.parametrize("method", ["lasso", "ridge"])
@pytest.mark.parametrize("kind", KINDS)
def test_terms_of_several_columns_meet_the_conditions_for_a_minimum(kind, method):
    knots, penalty = (45.0, 55.0, 62.0, 75.0), {"cox": 0.08, "logistic": 0.04, "linear": 0.5}[kind]
    columns = COHORT | {"noise": np.array([*"wxyz"])[COHORT["row"] % 4]}
    options = {"method": method, "penalty_rule": "given", "penalty": penalty, **KINDS[kind]}
    options |= {"ties": "breslow"} if kind == "cox" else {}
    table = plans.fit(columns, [spline("age", knots), "site", "noise", "size"], **options)["coefficients"]
    blocks = {("age", "age'", "age''"): spline_basis(COHORT["age"], knots), ("size",): COHORT["size"][:, None]}
    for name, levels in (("site", "bc"), ("noise", "xyz")):
        blocks[tuple(f"{name}={level}" for level in levels)] = (columns[name][:, None] == np.array([*levels])) * 1.0
    eta = sum(x @ estimates(table, names) for names, x in blocks.items()) + estimates(table, ["intercept"])
    if kind == "cox":
        at_risk = COHORT["time"][:, None] >= COHORT["time"][COHORT["status"] == 1]
        residuals = COHORT["status"] - np.exp(eta) * (at_risk @ (1 / (np.exp(eta) @ at_risk)))
    else:
        residuals = COHORT["exact_time"] - eta if kind == "linear" else COHORT["status"] - 1 / (1 + np.exp(-eta))
    left_out = []
    for names, x in blocks.items():
        q, r = np.linalg.qr((x - x.mean(axis=0)) / np.sqrt(len(x)))
        score, theta = residuals @ q / np.sqrt(len(x)), r @ estimates(table, names)
        if method == "ridge":
            assert_allclose(score, penalty * theta / (COHORT["exact_time"].std() if kind == "linear" else 1), 0, 1e-5)
        elif theta.any():
            assert_allclose(score, penalty * np.sqrt(len(names)) * theta / np.linalg.norm(theta), 0, 1e-5)
        else:
            assert np.linalg.norm(score) < penalty * np.sqrt(len(names))
            left_out.append(names)
    assert len(left_out) in ((1, 2, 3) if method == "lasso" else (0,))


@pytest.mark.parametrize("method", ["lasso", "ridge"])
@pytest.mark.parametrize("kind", KINDS)
def test_reference_levels_units_and_origins_change_no_prediction(kind, method):
    def predictions(columns, reference):
        terms = [spline("age"), "size", categorical("site", reference=reference), "known"]
        pairs = [{"first": "size", "second": "site"}, {"first": "age", "second": "known"}]
        tables = plans.predict(
            columns, terms, 6 if kind == "cox" else None, interactions=pairs, method=method, **KINDS[kind]
        )
        return tables["predictions"].columns["linear_predictor"]

    other = COHORT | {"age": COHORT["age"] * 365.25, "size": COHORT["size"] / 1000 + 5}
    assert_allclose(predictions(other, "c"), predictions(COHORT, "a"), 0, 1e-6)
