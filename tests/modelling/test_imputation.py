"""Multiple imputation against mice (tests/reference/imputation.R), and against simulations with a known truth."""

import csv
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prognosa_models.analyses.fit.analysis import proportional_hazards
from prognosa_models.messages import InputError
from prognosa_models.modelling.pooled import fit_any
from prognosa_models.modelling.prediction import Patients, predict
from prognosa_models.modelling.schemes import held_out
from prognosa_models.progress import silent
from prognosa_models.stats.inference import Z_95
from tests import plans
from tests.plans import REFERENCE
from tests.reference.imputation_coverage import KINDS, TERMS, cohort, curved, replicate, summary
from tests.reference.values import from_r

with (REFERENCE / "imputation.csv").open(encoding="utf-8", newline="") as file:
    COHORT = {
        name: np.array(cells) if name == "grade" else np.array([cell or "nan" for cell in cells], float)
        for name, *cells in zip(*csv.reader(file), strict=True)
    }
R, IMPUTE = from_r("imputation"), {"missing": "impute"}
QUICK = IMPUTE | {"imputations": 5, "iterations": 5}
INCOMPLETE = np.isnan(COHORT["marker"] + COHORT["smoker"]) | (COHORT["grade"] == "")
EVERY_KIND = pytest.mark.parametrize("kind", KINDS)


def developed(columns=COHORT, terms=TERMS, **options):
    return plans.runner({"model": {"it": plans.cox(terms, **options)}}, development=columns).development("it", silent)


def with_draws_of_mice(kind):
    own = developed(**KINDS[kind], **QUICK).candidates
    draws = {
        name: np.array(R["draws"][name], float)[:, own.rows[flags].argsort().argsort()]
        for name, flags in own.gaps.lacking.items()
    }
    return fit_any(replace(own, gaps=replace(own.gaps, draws=draws)))


@EVERY_KIND
def test_rubins_rules_agree_with_mice_on_the_same_imputations(kind):
    model, expected = with_draws_of_mice(kind).model, R["rules"][kind]
    found = model.coefficient_limits()
    for name in ("estimate", "se", "p", "df", "missing_information"):
        assert_allclose(found[name], expected[name][-5:], 2e-4 if kind == "logistic" else 1e-5, err_msg=name)
    test = model.test(model.design.columns_of(2))
    assert test.chi2 / 2 == pytest.approx(np.ravel(expected["d1"])[0], rel=1e-4)
    assert kind == "linear" or test.residual_df == pytest.approx(np.ravel(expected["d1_df"])[0], rel=1e-4)
    assert model.test(model.design.columns_of(1)).p == pytest.approx(found["p"][1], rel=1e-6)


def test_proportional_hazards_are_pooled_by_d2():
    assert proportional_hazards(with_draws_of_mice("cox"), silent)["global"]["p"] == pytest.approx(
        R["rules"]["d2_p"], rel=1e-5
    )


def test_the_limits_of_a_risk_follow_rubins_rules():
    pooled = with_draws_of_mice("cox")

    def hazard_and_variance(model):
        patients = Patients.of(
            model, model.design.typical({0: [45, 60, 75], 1: [-1, 0, 1.5], 2: [0, 1, 2], 3: [0, 1, 1]})
        )
        hazard, _, upper = -np.log1p(-predict(model, patients, 40))
        return np.log(hazard), (np.log(upper / hazard) / Z_95) ** 2

    logs, variances = np.array([hazard_and_variance(each.predictor) for each in pooled.parts()]).swapaxes(0, 1)
    log, variance = hazard_and_variance(pooled.predictor)
    assert_allclose(log, logs.mean(axis=0), atol=1e-3)
    assert_allclose(variance, variances.mean(axis=0) + 1.2 * logs.var(axis=0, ddof=1), 0.01)


@EVERY_KIND
def test_pooled_results_agree_with_mice_within_simulation_error(kind):
    found = plans.fit(COHORT, TERMS, **KINDS[kind], **IMPUTE, imputations=100)["coefficients"].columns
    assert (np.abs(found["estimate"] - R[kind]["estimate"]) < 0.3 * np.array(R[kind]["se"])).all()
    assert_allclose(found["se"], R[kind]["se"], 0.1)


def test_imputation_removes_the_bias_of_complete_cases():
    bias, coverage = summary([replicate(seed, "logistic", "impute", imputations=10) for seed in range(40)])
    assert np.abs(bias).max() < 0.1 and coverage.mean() > 0.92
    assert summary([replicate(seed, "logistic", "complete") for seed in range(40)])[0][0] < -0.25


def test_a_u_shape_survives_imputation():
    bias, _ = summary([curved(seed, "impute") for seed in range(12)])
    # Were the bend lost, the bias would be −0.56 at both ends.
    assert np.abs(bias).max() < 0.2


def test_only_observed_values_are_imputed_and_knots_are_theirs():
    found = developed(terms=[plans.spline("marker"), *TERMS[2:]], **QUICK)
    known = COHORT["marker"][~np.isnan(COHORT["marker"])]
    assert np.isin(found.candidates.gaps.draws["marker"], known).all()
    assert found.model.terms[0].knots == plans.develop(COHORT, [plans.spline("marker")]).model.terms[0].knots


@pytest.mark.parametrize("analysis", [{"kind": "fit"}, {"kind": "bootstrap", "resamples": 20, "horizon": 40}], ids=str)
def test_order_of_rows_and_units_change_nothing(analysis):
    other = plans.take(COHORT | {"marker": COHORT["marker"] * 1000 + 7}, np.random.default_rng(3).permutation(800))
    first, second = (
        plans.result(analysis, plans.cox(TERMS, **QUICK), development=each).tables for each in (COHORT, other)
    )
    table, column = ("tests", "p") if "tests" in first else ("performance", "corrected")
    assert_allclose(first[table].columns[column], second[table].columns[column], 1e-5)


def test_the_seed_and_the_auxiliary_variables_count():
    enough = QUICK | {"imputations": 50}  # From five, the share of missing information is anything from 0.1 to 0.7.

    def marker(**options):
        return plans.fit(COHORT | {"copy": np.nan_to_num(COHORT["marker"])}, TERMS, **enough, **options)

    plain = marker()["coefficients"]["marker"]
    assert marker()["coefficients"]["marker"] == plain != marker(seed=2)["coefficients"]["marker"]
    helped = marker(auxiliary=["copy"])
    assert helped["coefficients"]["marker"]["missing_information"] < plain["missing_information"] / 3
    assert abs(helped["imputed"]["marker"]["imputed_mean"]) < 0.02


def test_the_complete_cases_stand_beside_it():
    tables = plans.fit(COHORT, TERMS, **QUICK)
    assert_allclose(
        tables["complete_cases"].columns["estimate"], plans.fit(COHORT, TERMS)["hazard_ratios"].columns["estimate"]
    )
    assert tables["summary"].values() | {"n": 800, "imputed": INCOMPLETE.sum()} == tables["summary"].values()


def test_without_missing_values_it_is_the_plain_fit():
    complete = plans.take(COHORT, ~INCOMPLETE)
    assert (
        plans.fit(complete, TERMS, **IMPUTE)["coefficients"].rows() == plans.fit(complete, TERMS)["coefficients"].rows()
    )


def test_a_held_out_patients_outcome_has_no_part_in_the_prediction():
    fold = np.arange(800) % 4

    def risks(columns):
        repeater = developed(columns, **KINDS["logistic"], **QUICK).repeater
        rows = repeater.candidates.rows
        return held_out(repeater, fold[rows], 0, silent).forecast.at(None).value[0][rows.argsort()]

    changed = COHORT | {"status": np.where(fold == 0, 1 - COHORT["status"], COHORT["status"])}
    assert_allclose(risks(changed)[fold == 0], risks(COHORT)[fold == 0], 1e-6)
    assert np.abs(risks(changed) - risks(COHORT))[fold != 0].max() > 0.05


@pytest.mark.parametrize(
    "design", [{"kind": "cross_validation", "repeats": 1}, {"kind": "bootstrap", "resamples": 60}], ids=str
)
def test_validation_is_not_flattered_by_the_outcome_in_the_imputations(design):
    """Imputed with the outcome, a marker that most patients lack would still give the C of complete data, 0.83."""
    random = np.random.default_rng(5)
    marker, noise = random.normal(size=(2, 1500))
    columns = {"status": (random.random(1500) < 1 / (1 + np.exp(-1.6 * marker))) * 1, "noise": noise}
    columns["marker"] = np.where(random.random(1500) < 0.7, np.nan, marker)
    model = plans.cox(["marker", "noise"], kind="logistic", **QUICK)
    row = plans.result(design, model, development=columns).tables["performance"]["c"]
    assert 0.58 < row.get("corrected", row.get("estimate")) < 0.68


def test_a_new_patient_with_a_missing_value_is_scored_only_on_request_and_by_regression():
    terms = ["age", "marker", "score"]
    analysis, model = {"kind": "predict", "data": "new"}, plans.cox(terms, kind="logistic")
    refused = plans.result(analysis, model, development=COHORT, new=COHORT).tables["predictions"].columns
    asked = (
        plans.result(analysis | {"if_missing": "expected"}, model, development=COHORT, new=COHORT)
        .tables["predictions"]
        .columns
    )
    lacking, others = np.isnan(COHORT["marker"]), np.column_stack([np.ones(800), COHORT["age"], COHORT["score"]])
    for flags in (np.isnan(refused["risk"]), np.isnan(asked["lower"]), asked["estimated"]):
        assert_array_equal(flags, lacking)
    expected = others @ np.linalg.lstsq(others[~lacking], COHORT["marker"][~lacking])[0]
    filled = COHORT | {"marker": np.where(lacking, expected, COHORT["marker"])}
    assert_allclose(
        asked["risk"], plans.predict(COHORT, terms, None, filled, kind="logistic")["predictions"].columns["risk"], 1e-6
    )


def test_a_published_equation_is_imputed_as_the_model_that_it_spells_out():
    model, tables = plans.cox(["age", "marker", "grade"], kind="logistic"), {"development": COHORT, "new": COHORT}
    b = plans.result({"kind": "fit"}, model, **tables).tables["coefficients"]
    intercept, *estimates = b.columns["estimate"].tolist()
    terms = [{"variable": "age"}, {"variable": "marker"}]
    terms += [{"variable": "grade", "form": "level", "level": level} for level in "bc"]
    terms = [term | {"coefficients": [value]} for term, value in zip(terms, estimates, strict=True)]
    shared = {"data": "new", "if_missing": "impute", "imputations": 7, "seed": 3}
    outcome = {"regression": "logistic", "event": "status", "event_value": 1}
    analyses = {
        "typed": {"kind": "external_equation", "terms": terms, "intercept": intercept, **outcome, **shared},
        "own": {"kind": "external", "model": "m", **shared},
    }
    found = plans.run({"model": {"m": model}, "analysis": analyses}, **tables)
    assert found["typed"]["summary"]["n"]["value"] == 800
    assert found["typed"]["summary"]["filled"] == found["own"]["summary"]["filled"] != {"value": 0}
    assert_allclose(*(found[name]["performance"].columns["estimate"] for name in analyses), 1e-8)


@pytest.mark.parametrize("missing", ["impute", "expected"])
def test_external_validation_keeps_incomplete_patients_without_their_outcome(missing):
    def validated(new, **options):
        analysis = {"kind": "external", "data": "new", **options}
        return plans.result(analysis, plans.cox(TERMS, kind="logistic"), development=cohort(1, "logistic"), new=new)

    new = cohort(2, "logistic")
    found, reverse = (validated(each, if_missing=missing) for each in (new, new | {"status": 1 - new["status"]}))
    assert (
        found.tables["summary"]["n"]["value"]
        == 600
        == found.facts.filled + validated(new).tables["summary"]["n"]["value"]
    )
    assert found.tables["performance"]["c"]["estimate"] == pytest.approx(
        1 - reverse.tables["performance"]["c"]["estimate"]
    )


@pytest.mark.parametrize(
    "options",
    [
        {"method": "backward"},
        {"method": "lasso"},
        {"method": "ridge", "penalty_rule": "given", "penalty": 0.05},
        {"shrinkage": True, "resamples": 20},
        {"terms": ["age", {"variable": "marker", "form": "auto"}]},
        {"interactions": [{"first": "marker", "second": "smoker"}]},
        {"competing_values": [2]},
        {"competing_values": [2], "hazard": "subdistribution"},
    ],
    ids=str,
)
def test_every_way_of_fitting_is_pooled_and_validated(options):
    options = {"terms": TERMS, **QUICK, **options}
    status = np.where((COHORT["status"] == 0) & (np.arange(800) % 3 == 0), 2, COHORT["status"])
    columns = COHORT | ({"status": status} if "competing_values" in options else {})
    analyses = {"fit": {}, "univariable": {}, "cross_validation": {"horizon": 40, "folds": 3, "repeats": 1}}
    plan = {
        "model": {"it": plans.cox(**options)},
        "analysis": {k: {"kind": k, "model": "it", **v} for k, v in analyses.items()},
    }
    found = plans.run(plan, development=columns)
    assert 0.015 < found["fit"]["coefficients"]["age"]["estimate"] < 0.045
    performance = found["cross_validation"]["performance"]
    assert 0.66 < performance["c"]["estimate"] < 0.76 and performance["oe"]["estimate"] == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize(
    "analysis",
    [
        {"kind": "linearity"},
        {"kind": "knots"},
        {"kind": "schoenfeld"},
        {"kind": "threshold", "predictor": "marker"},
        {"kind": "subgroups", "predictor": "marker", "by": ["grade"]},
        {"kind": "spline_figure", "predictor": "marker", "by": "grade"},
    ],
    ids=lambda analysis: analysis["kind"],
)
def test_no_analysis_takes_one_imputation_for_real_data(analysis):
    with pytest.raises(InputError, match="not pooled over imputations"):
        plans.result(analysis, plans.cox(TERMS, **QUICK), development=COHORT)


def test_a_predictor_that_hardly_anyone_has_is_refused():
    with pytest.raises(InputError, match="too few to impute from"):
        plans.fit(COHORT | {"marker": np.where(np.arange(800) < 9, COHORT["age"], np.nan)}, TERMS, **IMPUTE)
