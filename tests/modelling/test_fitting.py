"""Data that have led other programs to a wrong fit."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.messages import InputError
from tests import plans
from tests.plans import REFERENCE, categorical, spline

COHORT = plans.read_columns(REFERENCE / "cohort.csv")
STATUS, ROW = COHORT["status"], np.arange(240)


def refusal(changes, terms, **options):
    with pytest.raises(InputError) as raised:
        plans.fit(COHORT | changes, terms, **options)
    return str(raised.value)


@pytest.mark.parametrize(
    ("status", "options"),
    [
        (STATUS + 1, {"event_value": 2}),
        (1 - STATUS, {"event_value": 0}),
        (np.where(STATUS, "Dead", "Alive"), {"event_value": "Dead"}),
        (np.where(STATUS, 1, ROW % 2 * 2), {"censored_values": [0, 2]}),
    ],
)
def test_the_chosen_value_is_the_event(status, options):
    found = plans.fit(COHORT | {"status": status}, ["size"], **options)
    assert [found["summary"][row]["value"] for row in ("events", "censored")] == [STATUS.sum(), 240 - STATUS.sum()]
    assert found["coefficients"].rows() == plans.fit(COHORT, ["size"])["coefficients"].rows()


def test_the_event_is_never_guessed():
    assert "Choose the value" in refusal({}, ["size"], event_value=None)
    assert "no value “2”" in refusal({}, ["size"], event_value=2)
    assert "has: 0, 2" in refusal({"status": np.where(STATUS, 1, ROW % 2 * 2)}, ["size"])


def test_pack_years_with_many_zeros():
    # The zeros and the next value, 1, are set aside. That is the first knot; the rest are quantiles of 2 to 181.
    columns = plans.gbsg()
    columns["pack_years"] = np.maximum(np.random.default_rng(1).permutation(686) - 504, 0)
    knots = plans.fit(columns, [spline("pack_years")])["knots"]["pack_years"]
    assert_allclose([*knots.values()], [1, 2 + 0.05 * 179, 2 + 0.5 * 179, 2 + 0.95 * 179])


def test_a_spline_of_a_yes_or_no_column():
    assert "“smoker” has too few distinct values" in refusal({"smoker": ROW % 2}, [spline("smoker")])


@pytest.mark.parametrize("reference", ["a", "rare"])
def test_a_level_without_events_is_named(reference):
    site = np.where(np.isin(ROW, np.flatnonzero(STATUS == 0)[:6]), "rare", COHORT["site"])
    message = refusal({"site": site}, ["size", categorical("site", reference=reference)])
    assert "“site”" in message and "for level rare (0 events among 6 patients). Merge" in message


def test_a_sign_whose_five_patients_die_first():
    sign = np.isin(ROW, np.argsort(np.where(STATUS, COHORT["exact_time"], np.inf))[:5])
    message = refusal({"sign": sign}, ["size", "sign"], time="exact_time")
    assert "“sign”" in message and "level 1 (5 events among 5 patients)" in message


def test_a_predictor_that_is_the_outcome_in_disguise():
    message = refusal({"stay": COHORT["exact_time"] * 2}, ["size", "stay"], time="exact_time")
    assert "separation" in message and "stay" in message and "size" not in message


def test_a_constant_column():
    assert "“unit” has the same value" in refusal({"unit": np.full(240, 0.1)}, ["size", "unit"])


@pytest.mark.parametrize("copy", [COHORT["size"], COHORT["size"] / 2.54, (COHORT["size"] / 2.54).round(3)])
def test_a_duplicated_column(copy):
    assert "(collinearity): size, inches." in refusal({"inches": copy}, ["age", "size", "inches"])


def test_a_level_that_repeats_another_variable():
    message = refusal({"high": COHORT["grade"] == 3}, [categorical("grade"), "size", "high"])
    assert "(collinearity): grade, high." in message


def test_a_predictor_that_is_constant_within_strata():
    assert "“beds” cannot be estimated" in refusal({"beds": COHORT["site"] == "a"}, ["size", "beds"], strata="site")


@pytest.mark.parametrize("place", [2, 10, 40])
def test_a_rare_and_strong_sign_has_its_finite_estimate(place):
    # One of n deaths has the sign, and is the k-th. With the hazard ratio h the score is 1 − Σ h / (h + n − j), j ≤ k.
    n = 2000
    columns = {"time": np.arange(1, n + 1), "status": np.ones(n), "sign": np.arange(1, n + 1) == place}
    ratio = plans.fit(columns, ["sign"])["hazard_ratios"]["sign"]["estimate"]
    assert (ratio / (ratio + n - np.arange(1, place + 1))).sum() == pytest.approx(1, rel=1e-9)


def test_an_extreme_value_gives_the_true_maximum():
    # This censored patient's risk falls to nothing, so the maximum is that of the others.
    outlier = np.flatnonzero(STATUS == 0)[0] == ROW
    columns, others = COHORT | {"size": np.where(outlier, -99_999, COHORT["size"])}, plans.take(COHORT, ~outlier)
    found, expected = (plans.predict(data, ["size"], 6, others)["predictions"] for data in (columns, others))
    assert_allclose(found.columns["risk"], expected.columns["risk"], 1e-7)


def test_a_value_that_pushes_everyone_out_of_floating_point_is_refused():
    size = np.where(np.flatnonzero(STATUS == 0)[0] == ROW, -9_999_999, COHORT["size"])
    assert "size. Check them for extreme values" in refusal({"size": size}, ["size"])


def test_a_death_comes_before_a_censoring_at_the_same_time():
    nudged = COHORT | {"time": COHORT["time"] + 0.5 * (1 - STATUS)}
    found, expected = (plans.fit(columns, ["size"])["summary"] for columns in (COHORT, nudged))
    assert_allclose(found.columns["value"], expected.columns["value"], 1e-10)


def test_a_c_below_one_half_is_shown():
    # The offset points the wrong way, and nothing in the model can turn it round.
    columns = COHORT | {"wrong": np.log(COHORT["exact_time"]) / 10, "noise": np.random.default_rng(0).normal(size=240)}
    summary = plans.fit(columns, ["noise"], offset="wrong")["summary"]
    assert summary["c"]["value"] < 0.4 and summary["dxy"]["value"] < -0.2
    assert plans.bootstrap(columns, ["noise"], offset="wrong")["performance"]["c"]["corrected"] < 0.4


def test_impossible_follow_up_is_refused_by_row():
    assert "negative in these rows: 3." in refusal({"time": np.where(ROW == 2, -1, COHORT["time"])}, ["size"])
    assert "these rows: 8." in refusal({"entry": COHORT["time"] * (ROW == 7)}, ["size"], entry="entry")
    assert "greater than zero" in refusal({"weight": ROW}, ["size"], weights="weight")
