"""Competing risks against cmprsk, riskRegression, pec and survival (tests/reference/competing.R)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.messages import InputError
from prognosa_models.modelling.dynamic.repeating import own_landmarks
from prognosa_models.progress import silent
from prognosa_models.stats.inference import Z_95
from tests import plans
from tests.plans import REFERENCE, categorical, spline
from tests.reference.values import from_r

R, COHORT, HORIZON = from_r("competing"), plans.read_columns(REFERENCE / "competing.csv"), 48
CURVED, STRAIGHT = [spline("age", [50, 62, 75]), "size", categorical("grade")], ["age", "size", categorical("grade")]
CAUSES = {"competing_values": [2]}
FINE_GRAY = CAUSES | {"hazard": "subdistribution"}
OLD, NEW = plans.take(COHORT, slice(300)), plans.take(COHORT, slice(300, None))
EITHER = pytest.mark.parametrize("model", [CAUSES, FINE_GRAY], ids=["cause-specific", "Fine-Gray"])


def curves(**options):
    outcome = {"time": "time", "event": "status", "event_value": 1, "times": [12, 48, 72]}
    plan = {"analysis": {"it": {"kind": "kaplan_meier", "data": "development", **outcome, **options}}}
    return plans.runner(plan, development=COHORT).run("it", silent).result


def test_curves_and_grays_test_agree_with_cmprsk():
    found = curves(group="grade", **CAUSES)
    tables, groups = found.tables, [id.partition(":")[2] for id in found.tables if id.startswith("curve:")]
    risks = [tables[f"{table}:{id}"].columns["risk"] for table in ("estimates", "competing") for id in groups]
    assert_allclose(risks, R["curves"]["cuminc"], 1e-9)
    assert_allclose([tables[f"estimates:{id}"].columns["se"] for id in groups], R["curves"]["se"], 1e-8)
    assert_allclose(tables["gray"].columns["chi2"], R["curves"]["gray"], 1e-8)
    assert found.facts.show == "risk" and "log_rank" not in tables and "median" not in tables["groups"].columns


def test_a_third_value_must_be_marked():
    for attempt in (curves, lambda: plans.fit(COHORT, STRAIGHT)):
        with pytest.raises(InputError, match="Mark each as censored, or as a competing event"):
            attempt()


@pytest.mark.parametrize("time", ["time", "exact_time"])
def test_fine_gray_agrees_with_crr(time):
    expected, found = R["fine_gray"][time], plans.fit(COHORT, CURVED, time=time, **FINE_GRAY)["coefficients"].columns
    assert_allclose(found["estimate"], expected["coefficients"], 1e-7)
    assert_allclose(found["se"], expected["se"], 1e-6)
    risks = plans.predict(COHORT, CURVED, HORIZON, time=time, **FINE_GRAY)["predictions"].columns["risk"]
    assert_allclose(risks[:5], expected["risk"], 1e-7)


def test_cause_specific_risks_agree_with_survival():
    tables, expected = plans.fit(COHORT, STRAIGHT, ties="breslow", **CAUSES), R["cause_specific"]
    found = np.concatenate([tables[id].columns["estimate"] for id in ("coefficients", "competing_coefficients")])
    assert_allclose(found, expected["survival_coefficients"], 1e-6)
    risks = plans.predict(COHORT, STRAIGHT, HORIZON, ties="breslow", **CAUSES)["predictions"].columns["risk"]
    assert_allclose(risks[:5], expected["survival_risk"], 1e-6)


def test_cause_specific_risks_and_errors_agree_with_riskregression():
    """It multiplies the steps where survival exponentiates them, and its errors are empirical, not model-based."""
    found, expected = (
        plans.predict(COHORT, STRAIGHT, HORIZON, time="exact_time", **CAUSES)["predictions"],
        R["cause_specific"],
    )
    risk, upper = (found.columns[name][:5] for name in ("risk", "upper"))
    assert_allclose(risk, expected["risk"], atol=1e-3)
    se = np.log(np.log1p(-upper) / np.log1p(-risk)) / Z_95 * -np.log1p(-risk) * (1 - risk)
    assert_allclose(se, expected["se"], 0.08)


@pytest.mark.parametrize("time", ["time", "exact_time"])
def test_measures_agree_with_score_pec_and_crr(time):
    analysis = {"kind": "external", "data": "new", "horizon": 48.5, "thresholds": [0.3, 0.4]}
    tables = plans.result(analysis, plans.cox(CURVED, time=time, **FINE_GRAY), development=OLD, new=NEW).tables
    expected, found = R["external"][time], tables["performance"]
    for measure in ("auc", "brier", "scaled_brier", "oe", "calibration_slope", "c", "uno_c"):
        assert found[measure]["estimate"] == pytest.approx(expected[measure], rel=1e-6), measure
    for measure in ("auc", "brier", "calibration_slope"):
        assert found[measure]["se"] == pytest.approx(expected[f"{measure}_se"], rel=0.01), measure
    assert_allclose(tables["net_benefit"].columns["model"], expected["net_benefit"], 1e-6)


@EITHER
def test_order_of_rows_and_unit_of_time_change_nothing(model):
    order = np.random.default_rng(1).permutation(600)
    other = plans.take(COHORT, order) | {"time": COHORT["time"][order] * 30.4375}
    first = plans.predict(COHORT, STRAIGHT, HORIZON, **model)["predictions"].columns
    second = plans.predict(other, STRAIGHT, HORIZON * 30.4375, **model)["predictions"].columns
    for name in ("risk", "lower", "upper"):
        assert_allclose(second[name], first[name][order], 1e-7)


@EITHER
def test_weights_are_repeated_rows(model):
    weights = np.random.default_rng(2).integers(1, 4, 600)
    options = model | ({} if "hazard" in model else {"ties": "breslow"})
    weighted = plans.predict(COHORT | {"w": weights}, STRAIGHT, HORIZON, weights="w", **options)
    repeated = plans.predict(plans.take(COHORT, np.repeat(range(600), weights)), STRAIGHT, HORIZON, COHORT, **options)
    assert_allclose(weighted["predictions"].columns["risk"], repeated["predictions"].columns["risk"], 1e-6)


@EITHER
@pytest.mark.parametrize(
    "design",
    [
        {"kind": "apparent"},
        {"kind": "bootstrap", "resamples": 40},
        {"kind": "cross_validation", "repeats": 2},
        {"kind": "internal_external", "cluster": "centre"},
        {"kind": "split", "split": "random", "share": 0.5},
    ],
    ids=lambda design: design["kind"],
)
def test_every_design_compares_with_the_cumulative_incidence(model, design):
    """Against the Kaplan-Meier risk, which is a quarter higher here, O/E would be far from 1."""
    columns = COHORT | {"centre": np.array([*"abc"])[np.arange(600) % 3]}
    result = plans.result(design | {"horizon": HORIZON}, plans.cox(STRAIGHT, **model), development=columns)
    row = result.tables["performance"]["oe"]
    assert row.get("corrected", row.get("estimate")) == pytest.approx(1, abs=0.1)
    incidence, naive = (
        curves(**marks).tables["estimates:overall"]["48"]["risk"] for marks in (CAUSES, {"censored_values": [0, 2]})
    )
    assert naive > 1.2 * incidence


@EITHER
def test_new_data_must_mark_the_competing_event(model):
    lumped = NEW | {"status": NEW["status"] % 2}
    analysis = {"kind": "external", "data": "new", "horizon": HORIZON}
    with pytest.raises(InputError, match="Mark it in the new data too"):
        plans.result(analysis, plans.cox(STRAIGHT, **model), development=OLD, new=lumped)


def test_a_landmark_is_the_cause_specific_model_of_those_still_at_risk():
    columns = COHORT | {"id": np.arange(600), "visit": np.zeros(600)}
    dynamic = plans.cox(STRAIGHT, **CAUSES) | {"kind": "landmark", "id": "id", "baseline": "separate", "window": 36}
    dynamic |= {"landmarks": {"stop": 12, "step": 12}, "measurements": {"time": "visit"}}
    tables = plans.result({"kind": "fit"}, dynamic, development=columns).tables
    cut = COHORT | {
        "status": np.where(COHORT["time"] > 48, 0, COHORT["status"]),
        "time": np.minimum(COHORT["time"], 48) - 12,
    }
    cut = plans.take(cut, COHORT["time"] > 12)
    expected = plans.fit(cut, STRAIGHT, **CAUSES)
    for id in ("coefficients", "competing_coefficients"):
        assert_allclose(tables[id].columns["estimate"][4:], expected[id].columns["estimate"], 1e-7)
    ours = plans.result({"kind": "apparent", "landmarks": [12]}, dynamic, development=columns).tables[
        "performance:landmark=12"
    ]
    theirs = plans.result({"kind": "apparent", "horizon": 36}, plans.cox(STRAIGHT, **CAUSES), development=cut)
    for measure in ("c", "auc", "brier", "oe", "calibration_slope"):
        assert ours[measure]["estimate"] == pytest.approx(theirs.tables["performance"][measure]["estimate"], rel=1e-6)


@pytest.mark.parametrize("baseline", ["smooth", "stratified"])
def test_a_supermodel_recovers_known_risks(baseline):
    random, n = np.random.default_rng(7), 20_000
    x = random.integers(2, size=n)
    own, other = 0.02 * 2.0**x, 0.03 * 0.5**x
    first, second, censored = random.exponential(1 / own), random.exponential(1 / other), random.uniform(0, 90, n)
    status = np.where(censored < np.minimum(first, second), 0, np.where(first < second, 1, 2))
    columns = {
        "id": np.arange(n),
        "visit": np.zeros(n),
        "x": x,
        "time": np.minimum.reduce([first, second, censored]),
        "status": status,
    }
    model = plans.cox(["x"], **CAUSES) | {"kind": "landmark", "id": "id", "baseline": baseline, "window": 20}
    model |= {"landmarks": {"stop": 10, "step": 5}, "measurements": {"time": "visit"}}
    runner = plans.runner({"model": {"it": model}}, development=columns)
    rows = own_landmarks(development := runner.dynamic("it", silent), silent)
    truth = (own / (own + other) * -np.expm1(-20 * (own + other)))[rows.rows]
    assert_allclose(rows.forecast(development.model).at(None).value[0], truth, atol=0.02)


def test_the_printed_equation_gives_the_cause_specific_risk():
    tables = plans.result(
        {"kind": "equation", "horizons": [HORIZON]}, plans.cox(["age", "size"], **CAUSES), development=COHORT
    ).tables
    x, steps = np.array([1, COHORT["age"][0], COHORT["size"][0]]), tables["baseline_hazard"].columns
    u, v = (
        steps[hazard] * np.exp(x @ tables["equation"].columns[column])
        for hazard, column in (("hazard", "coefficient"), ("competing", "competing"))
    )
    risk = np.exp(u + v - np.cumsum(u + v)) @ (u / (u + v) * -np.expm1(-u - v))
    assert risk == pytest.approx(plans.predict(COHORT, ["age", "size"], HORIZON, **CAUSES)["predictions"].at(0)["risk"])
