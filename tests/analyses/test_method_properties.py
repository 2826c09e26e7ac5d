"""What must hold for every method, and the awkward data that logistic and linear models must refuse or survive."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.messages import InputError
from prognosa_models.stats.resampling import bootstrap_counts
from tests import plans
from tests.plans import categorical, spline

KINDS = {"cox": {}, "logistic": {"kind": "logistic"}, "linear": {"kind": "linear", "outcome": "level"}}
METHODS = {
    "plain": {"weights": "weight"},
    "interaction": {"interactions": [{"first": "platelets", "second": "stage"}]},
    "varying": {"time_varying": ["troponin", "stage"]},
    "auto": {},
    "shrinkage": {"shrinkage": True, "resamples": 20},
    **{method: {"method": method} for method in ("firth", "backward")},
    **{method: {"method": method, "folds": 3} for method in ("ridge", "lasso")},
}
CASES = [
    (kind, method)
    for kind in KINDS
    for method in METHODS
    if (kind, method) != ("linear", "firth") and (method != "varying" or kind == "cox")
]
BOTH = pytest.mark.parametrize("kind", ["logistic", "linear"])


def cohort(seed, rows=200):
    random = np.random.default_rng(seed)
    x, stage = random.normal(size=(3, rows)), random.integers(3, size=rows)
    eta = 0.6 * x[0] + 0.3 * x[0] ** 2 + 0.7 * x[1] + 0.4 * stage - 0.7
    death, censoring = random.exponential(np.exp(-eta)), random.uniform(0, 2, rows)
    return {
        "platelets": 250_000 + 40_000 * x[0],
        "troponin": 0.01 + 0.002 * x[1],
        "noise": x[2],
        "stage": np.array(["I", "II", "III"])[stage],
        "weight": random.uniform(1, 3, rows),
        "time": np.ceil(20 * np.minimum(death, censoring)),
        "status": (death <= censoring) * 1.0,
        "level": eta + random.normal(size=rows),
    }


def refusal(columns, terms, **options):
    with pytest.raises(InputError) as caught:
        plans.fit(columns, terms, **options)
    return caught.value


@pytest.mark.parametrize(("kind", "method"), CASES)
def test_row_order_and_units_change_nothing(kind, method):
    def answers(columns, time_unit, outcome_unit):
        first = {"variable": "platelets", "form": "auto"} if method == "auto" else spline("platelets", 3)
        model = plans.cox([first, "troponin", "noise", categorical("stage")], **KINDS[kind], **METHODS[method])
        horizon = {"horizon": 10 * time_unit} if kind == "cox" else {}
        analyses = {"predict": {"data": "development", **horizon}, "bootstrap": {"resamples": 20}}
        analyses = {name: {"kind": name, "model": "model", **options} for name, options in analyses.items()}
        found = plans.run({"model": {"model": model}, "analysis": analyses}, development=columns)
        predictions = np.array([*found["predict"]["predictions"].columns.values()][:3])
        performance = found["bootstrap"]["performance"]
        measures = [performance[id]["corrected"] for id in ("r2" if kind == "linear" else "c", "calibration_slope")]
        return predictions / (outcome_unit if kind == "linear" else 1), measures

    columns, order = cohort(CASES.index((kind, method))), np.random.default_rng(1).permutation(200)
    factors = {"platelets": 1e-9, "troponin": 1e6, "time": 1 / 365.25, "level": 1e-7, "weight": 1000}
    other = plans.take(columns | {name: columns[name] * factor for name, factor in factors.items()}, order)
    (predictions, measures), (again, measures_again) = answers(columns, 1, 1), answers(other, 1 / 365.25, 1e-7)
    assert np.isfinite([*predictions[0], *measures]).all()
    assert_allclose(again, predictions[:, order], 0, 1e-6)
    assert_allclose(measures_again, measures, 0, 1e-6)


@pytest.mark.parametrize("method", ["lasso", "ridge"])
@BOTH
def test_a_weight_is_penalised_as_repeated_rows(kind, method):
    columns = cohort(1)
    columns["weight"] = np.where(columns["stage"] == "I", 4, 1)
    options = {"method": method, "penalty_rule": "given", "penalty": 0.01, **KINDS[kind], **METHODS["interaction"]}
    repeated, terms = plans.take(columns, np.repeat(np.arange(200), columns["weight"])), ["platelets", "stage"]
    fits = plans.fit(columns, terms, weights="weight", **options), plans.fit(repeated, terms, **options)
    assert_allclose(*(fit["coefficients"].columns["estimate"] for fit in fits), 1e-6)


@pytest.mark.parametrize(("outcome", "words"), [(0, "0 events among 5"), (1, "5 events among 5")])
@pytest.mark.parametrize("level", ["0", "IV"])
@pytest.mark.parametrize("method", ["likelihood", "backward"])
def test_separation_names_the_level_and_offers_firth(outcome, words, level, method):
    columns, terms = cohort(2), ["troponin", categorical("stage")]
    columns["stage"][np.flatnonzero(columns["status"] == outcome)[:5]] = level
    error = refusal(columns, terms, kind="logistic", method=method)
    assert "“stage”" in str(error)
    assert f"level {level} ({words}" in str(error)
    assert "troponin" not in str(error)
    ratios = plans.fit(columns, terms, kind="logistic", **error.remedy.changes)["odds_ratios"].columns
    assert (
        (ratios["lower"] > 0) & (ratios["lower"] < ratios["estimate"]) & (ratios["estimate"] < ratios["upper"])
    ).all()


def test_complete_separation_names_the_variable():
    columns = cohort(3)
    error = refusal(columns | {"status": (columns["noise"] > 0) * 1.0}, ["troponin", "noise"], kind="logistic")
    assert "noise" in str(error)
    assert "troponin" not in str(error)
    assert error.remedy.changes == {"method": "firth"}


@BOTH
@pytest.mark.parametrize("method", ["likelihood", "backward"])
def test_constant_and_duplicated_columns_are_named(kind, method):
    columns, options = cohort(4), KINDS[kind] | {"method": method}
    columns |= {"same": np.full(200, 3.0), "copy": columns["troponin"] * 1000}
    assert "“same”" in str(refusal(columns, ["noise", "same"], **options))
    message = str(refusal(columns, ["noise", "troponin", "copy"], **options))
    assert ["troponin" in message, "copy" in message, "noise" in message] == [True, True, False]


@BOTH
def test_one_outcome_for_all_is_refused(kind):
    columns = cohort(5) | {"status": np.ones(200), "level": np.ones(200)}
    assert "same outcome" in str(refusal(columns, ["noise"], **KINDS[kind]))


@pytest.mark.parametrize("method", ["likelihood", "backward"])
def test_an_outcome_worked_out_from_the_predictors_is_refused(method):
    columns = cohort(6)
    columns["level"] = 2 * columns["noise"] + columns["platelets"] / 1e5
    assert "exactly" in str(refusal(columns, ["noise", "platelets", "troponin"], method=method, **KINDS["linear"]))


@pytest.mark.parametrize("size", [1e-2, 1e-4, 1e-5])
@pytest.mark.parametrize("offset", [False, True])
def test_a_nearly_exact_linear_fit_is_still_least_squares(size, offset):
    columns = cohort(7)
    known = 1e4 * columns["weight"] * offset
    y = columns["noise"] + size * columns["level"]
    options = KINDS["linear"] | ({"offset": "known"} if offset else {})
    found = plans.fit(columns | {"level": y + known, "known": known}, ["noise"], **options)["coefficients"].columns
    (slope, intercept), covariance = np.polyfit(columns["noise"], y, 1, cov=True)
    assert_allclose(found["estimate"], [intercept, slope], 0, 1e-9)
    assert_allclose(found["se"], np.sqrt(np.diag(covariance))[::-1], 1e-6)


def test_the_user_chooses_the_event():
    columns = cohort(8)
    columns["status"] = 2 - columns["status"]
    first, second = (plans.fit(columns, ["troponin"], kind="logistic", event_value=value) for value in (1, 2))
    assert first["summary"]["events"]["value"] == (columns["status"] == 1).sum()
    assert_allclose(first["coefficients"].columns["estimate"], -second["coefficients"].columns["estimate"], 1e-9)
    columns["status"][0] = 3
    assert "2, 3" in str(refusal(columns, ["troponin"], kind="logistic")).replace(" and ", ", ")


@BOTH
def test_one_patient_is_scored_as_in_a_batch_and_a_new_level_is_refused(kind):
    columns, terms = cohort(9), [spline("platelets"), "stage"]
    options = KINDS[kind] | METHODS["interaction"]
    batch = plans.predict(columns, terms, None, **options)["predictions"].at(7)
    alone = plans.predict(columns, terms, None, plans.take(columns, [7]), **options)["predictions"].at(0)
    assert alone == pytest.approx(batch, 1e-12)
    with pytest.raises(InputError, match="IV"):
        plans.predict(columns, terms, None, plans.take(columns, [7]) | {"stage": ["IV"]}, **options)


@BOTH
def test_names_are_only_labels(kind):
    columns, names = cohort(10), {"platelets": "年龄（岁）", "troponin": "CA19-9", "noise": "T", "weight": "T_1"}
    renamed = {names.get(name, name): cells for name, cells in columns.items()}
    first, second = plans.fit(columns, [*names], **KINDS[kind]), plans.fit(renamed, [*names.values()], **KINDS[kind])
    assert_allclose(
        *(
            [second["coefficients"][id]["estimate"] for id in second["coefficients"].ids],
            first["coefficients"].columns["estimate"],
        ),
        1e-12,
    )


@BOTH
def test_resamples_that_lack_a_rare_level_are_counted(kind):
    columns = cohort(11, 100) | {"row": np.arange(100)}
    rare = [np.argmax(columns["status"] == value) for value in (0, 1)]
    columns["stage"][rare] = "IV"
    analysis = {"kind": "bootstrap", "resamples": 200, "seed": 1}
    found = plans.result(analysis, plans.cox(["troponin", "stage"], cluster="row", **KINDS[kind]), development=columns)
    drawn = bootstrap_counts(1, range(200), np.arange(100))[:, rare] > 0
    usable = drawn.all(axis=1) if kind == "logistic" else drawn.any(axis=1)
    assert found.tables["summary"]["unusable"]["value"] == (~usable).sum()
    assert {each.predictors for each in found.facts.unusable} == {("stage",)}


def small_and_skewed(seed):
    """Few patients, a strong predictor, a marker with outliers and a rare level."""
    random = np.random.default_rng(seed)
    rows = int(random.choice([25, 40, 80, 200]))
    x, stage = random.normal(size=(4, rows)), random.choice([*"abc"], rows, p=[0.6, 0.33, 0.07])
    eta = random.choice([0.5, 2, 6]) * x[0] + (stage == "b") - random.choice([0, 2])
    death, censoring = random.exponential(np.exp(-eta)), random.uniform(0, 2, rows)
    columns = {"age": x[0], "marker": np.exp(2 * x[1]), "sign": (x[2] > 1) * 1.0, "noise": x[3], "stage": stage}
    return columns | {"time": np.minimum(death, censoring).round(2) + 0.01, "status": (death <= censoring) * 1.0}


@pytest.mark.parametrize(("kind", "seed"), [("cox", 313), ("cox", 433), ("logistic", 193), ("logistic", 410)])
def test_firth_finds_its_limits_where_an_outlier_bends_the_profile(kind, seed):
    terms = [spline("age", 3), "marker", "sign", "noise", "stage"]
    tables = plans.fit(small_and_skewed(seed), terms, kind=kind, method="firth")
    ratios = tables["hazard_ratios" if kind == "cox" else "odds_ratios"].columns
    assert (np.diff([ratios[column] for column in ("lower", "estimate", "upper")], axis=0) > 0).all()
    assert [*(ratios["p"] < 0.05)] == [*((ratios["lower"] > 1) | (ratios["upper"] < 1))]


@pytest.mark.parametrize("option", ["weights", "cluster"])
def test_firth_refuses_robust_errors(option):
    assert "robust" in str(refusal(cohort(1), ["noise"], kind="logistic", method="firth", **{option: "weight"}))


@pytest.mark.parametrize(("kind", "seed", "knots"), [("cox", 188, 5), ("logistic", 93, 0)])
def test_a_form_that_cannot_be_fitted_is_not_chosen(kind, seed, knots):
    terms = [{"variable": "age", "form": "auto"}, "marker", "sign", "noise", "stage"]
    assert plans.fit(small_and_skewed(seed), terms, kind=kind)["forms"]["age"]["chosen"] == knots


@pytest.mark.parametrize("seed", [90, 119])
def test_the_median_is_not_compared_with_itself(seed):
    columns = small_and_skewed(seed)
    assert np.median(columns["age"]) != np.quantile(columns["age"], 0.5)
    values = plans.fit(columns, [spline("age", 3)], kind="linear", outcome="time")["differences"].columns["value"]
    assert_allclose(values, np.quantile(columns["age"], [0.25, 0.75]))
