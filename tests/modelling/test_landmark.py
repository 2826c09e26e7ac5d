"""Dynamic models against R (tests/reference/landmark.R), and what must hold for any data."""

import csv

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from prognosa_models.messages import InputError
from prognosa_models.modelling.dynamic.repeating import DynamicRepeater, own_landmarks
from prognosa_models.progress import silent
from tests import plans
from tests.reference.values import from_r

with plans.GBSG.with_name("pbcseq.csv").open(encoding="utf-8") as file:
    ROWS = [*csv.DictReader(file)]
LONG = {
    name: np.array([row[name] for row in ROWS], float)
    for name in ("id", "futime", "status", "age", "day", "bili", "albumin", "protime")
}
LONG["status"] = 1.0 * (LONG["status"] == 2)
TESTS = ("bili", "albumin", "protime")
PATIENTS = plans.take({name: LONG[name] for name in ("id", "futime", "status", "age")}, LONG["day"] == 0)
VISITS = {name: LONG[name] for name in ("id", "day", *TESTS)}
PLAIN = ["age", "bili", "albumin"]
CHANGING = ["age", {"variable": "bili", "landmark_degree": 1}, "albumin"]
SUMMARIES = [{"variable": "protime", "statistic": each, "history": 800} for each in ("mean", "min", "max")]
SUMMARIES.append({"variable": "protime", "statistic": "slope"})
SUMMARISED = [*PLAIN, "mean(protime)", "min(protime)", "max(protime)", "slope(protime)"]


def model(terms=CHANGING, measurements=None, **options):
    own = {"data": "visits", "time": "day"} | ({} if "kind" in options else {"max_age": 500}) | (measurements or {})
    shared = {"kind": "landmark", "id": "id", "time": "futime", "time_unit": "days", "window": 1095}
    shared |= {"landmarks": {"stop": 1460, "step": 365}, "measurements": own}
    return plans.cox(terms, time="futime") | shared | options


def run(kind, recipe=None, tables=None, **options):
    tables = {"development": PATIENTS, "visits": VISITS} | (tables or {})
    return plans.result({"kind": kind, **options}, recipe or model(), **tables).tables


MODELS = {
    "smooth": model(),
    "stratified": model(baseline="stratified"),
    "separate": model(PLAIN, baseline="separate"),
    "kernel": model(bandwidth=200),
    "time_dependent": model(PLAIN, kind="time_dependent_cox"),
    "baseline_only": model(PLAIN, kind="time_dependent_cox", baseline_only=True),
}


@pytest.mark.parametrize("name", MODELS)
def test_coefficients_agree_with_r(name):
    found, expected = run("fit", MODELS[name])["coefficients"].columns, from_r("landmark")[name]
    assert_allclose(found["estimate"], expected["estimate"], rtol=1e-6, atol=1e-8)
    assert_allclose(found["se"], expected["se"], rtol=1e-5)


@pytest.mark.parametrize("name", ["smooth", "stratified", "separate", "time_dependent"])
def test_a_patients_risk_agrees_with_r(name):
    found = run("dynamic_patient", MODELS[name], patient="21", time=730)["risk"].columns
    risk, *limits = from_r("landmark")[name]["risk"]
    assert found["risk"][-1] == pytest.approx(risk, rel=1e-6)
    assert [found["lower"][-1], found["upper"][-1]] == pytest.approx(limits, rel=2e-3)


def test_the_stack_agrees_with_r():
    counts, expected = run("stacked_data")["landmarks"].columns, from_r("landmark")
    assert_array_equal([counts["n"], counts["events"]], [expected["n"], expected["events"]])
    reasons = ("n", "had_event", "censored", "missing", "unmeasured", "too_old")
    assert_array_equal(sum(counts[name] for name in reasons), len(PATIENTS["id"]))
    rows = run("stacked_data", model(SUMMARISED, summaries=SUMMARIES))["rows"].columns
    for statistic, sums in expected["summaries"].items():
        values = rows[f"{statistic}(protime)"]
        assert_allclose([len(values), values.sum(), values @ values], sums, rtol=1e-9)


@pytest.mark.parametrize("seed", range(4))
def test_nothing_measured_after_a_landmark_reaches_its_rows_or_its_predictions(seed):
    random, recipe = np.random.default_rng(seed), model(SUMMARISED, summaries=SUMMARIES)
    landmark = 365 * (1 + seed % 3)
    later = VISITS["day"] > landmark
    changed = VISITS | {name: np.where(later, random.uniform(1, 30, len(later)), VISITS[name]) for name in TESTS}
    changed["day"] = np.where(later, landmark + random.uniform(0.001, 900, len(later)), VISITS["day"])
    changed = plans.take(changed, random.permutation(np.flatnonzero(~later | (random.random(len(later)) < 0.8))))
    before, after = (
        plans.runner({"model": {"model": recipe}}, development=PATIENTS, visits=visits).dynamic("model", silent)
        for visits in (VISITS, changed)
    )
    rows = [np.flatnonzero(each.stack.start <= landmark) for each in (before, after)]
    assert_array_equal(before.stack.patient[rows[0]], after.stack.patient[rows[1]])
    old, new = before.stack.predictors.take(rows[0]), after.stack.predictors.take(rows[1])
    for name in SUMMARISED:
        assert_array_equal(old[name].numbers(), new[name].numbers())
    times = before.stack.start[rows[0]]
    assert_array_equal(before.model.hazards(old, times), before.model.hazards(new, times))
    assert not np.allclose(before.fits[0].model.coefficients, after.fits[0].model.coefficients)


def dated(days):
    return np.datetime_as_string(np.datetime64("2001-01-01") + np.asarray(days).astype(int))


EXPORT = {name: np.tile(VISITS[name], len(TESTS)) for name in ("id", "day")}
EXPORT |= {"test": np.repeat(TESTS, len(ROWS)), "result": np.concatenate([VISITS[name] for name in TESTS])}
LAYOUTS = {
    "long": (model(measurements={"data": None, "lasting": ["age"]}), {"development": LONG}),
    "laboratory": (model(measurements={"test": "test", "value": "result"}), {"visits": EXPORT}),
    "dates": (
        model(index_date="entered"),
        {
            "development": PATIENTS | {"entered": dated(7 * PATIENTS["id"])},
            "visits": VISITS | {"day": dated(7 * VISITS["id"] + VISITS["day"])},
        },
    ),
    "shuffled": (
        model(),
        {
            "development": plans.take(PATIENTS, np.random.default_rng(1).permutation(len(PATIENTS["id"]))),
            "visits": plans.take(VISITS, np.random.default_rng(2).permutation(len(ROWS))),
        },
    ),
    "years": (
        model(time_unit="years", window=3, landmarks={"stop": 4, "step": 1}, measurements={"max_age": 500 / 365}),
        {
            "development": PATIENTS | {"futime": PATIENTS["futime"] / 365},
            "visits": VISITS | {"day": VISITS["day"] / 365},
        },
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_model(layout):
    found, expected = run("fit", *LAYOUTS[layout])["coefficients"].columns, run("fit")["coefficients"].columns
    assert_allclose([found["estimate"], found["se"]], [expected["estimate"], expected["se"]], rtol=1e-7)


def test_windows_that_do_not_overlap_cannot_have_a_smooth_baseline():
    with pytest.raises(InputError, match="longer than the step"):
        run("fit", model(window=365))
    assert (
        run("fit", model(window=365, baseline="stratified"))["summary"]["rows"]["value"] == from_r("landmark")["rows"]
    )


def test_an_intermediate_event_counts_from_its_time():
    when = np.where(PATIENTS["id"] % 2, 3 * PATIENTS["id"], np.nan)
    recipe = model([*PLAIN, "had(relapse)"], summaries=[{"variable": "relapse", "statistic": "had"}])
    rows = run("stacked_data", recipe, {"development": PATIENTS | {"relapse": when}})["rows"]
    ids = np.array(rows.labels, float)
    assert_array_equal(rows.columns["had(relapse)"] == 1, (ids % 2 == 1) & (3 * ids <= rows.columns["landmark"]))


HAD = {"terms": [*PLAIN, "had(relapse)"], "summaries": [{"variable": "relapse", "statistic": "had"}]}
EVER = LONG["id"] % 2


@pytest.mark.parametrize(
    "tables",
    [
        {"development": PATIENTS | {"relapse": PATIENTS["id"] % 2}},
        {"development": PATIENTS | {"relapse": np.where(PATIENTS["id"] % 2, "是", "否")}},
        {"visits": VISITS | {"relapse": EVER}},
        {"visits": VISITS | {"relapse": np.where(EVER, 1, np.nan)}},
        {"development": LONG | {"relapse": EVER}},
        {"development": LONG | {"relapse": EVER + 1}},
    ],
)
def test_an_event_without_its_time_is_refused(tables):
    long = len(tables.get("development", PATIENTS)["id"]) == len(ROWS)
    with pytest.raises(InputError, match="does not say when"):
        run("fit", model(**HAD, measurements={"data": None} if long else None), tables)


@pytest.mark.parametrize("before", [0, np.nan])
def test_a_typed_event_counts_from_its_time_even_after_the_last_measurement(before):
    tables = {"visits": VISITS | {"relapse": np.where((EVER == 1) & (LONG["day"] > 300), 1, before)}}
    history = [{"variable": "age", "value": "50"}, *({"variable": n, "time": 0, "value": "3"} for n in PLAIN[1:])]
    as_time, as_flag, without = (
        run("dynamic_patient", model(**HAD), tables, history=[*history, *more], time=time)["risk"]["250"]["risk"]
        for more, time in (
            ([{"variable": "relapse", "value": "250"}], None),
            ([{"variable": "relapse", "time": 250, "value": "1"}], None),
            ([], 250),
        )
    )
    assert as_time == as_flag != without


def test_visits_in_another_unit_than_follow_up_are_refused():
    recipe, tables = LAYOUTS["years"]
    with pytest.raises(InputError, match="another unit"):
        run("fit", recipe, tables | {"visits": VISITS})


def test_an_export_may_hold_tests_in_words_and_results_below_a_limit():
    words = np.where(VISITS["protime"] > 11, "+", "阴性")
    results = [*map(str, VISITS["bili"]), *map(str, VISITS["albumin"]), *words]
    results[0] = "<0.5"
    tables, where = {"visits": EXPORT | {"result": results}}, {"test": "test", "value": "result"}
    found = run("fit", model(["albumin", "protime"], where), tables)["coefficients"]
    expected = run("fit", model(["albumin", "high"]), {"visits": VISITS | {"high": 1 * (words == "+")}})["coefficients"]
    assert_allclose(found.columns["estimate"], expected.columns["estimate"])
    with pytest.raises(InputError, match=r"<0\.5"):
        run("fit", model(["bili"], where), tables)


def test_a_typed_history_gives_the_risk_of_the_patient_it_copies():
    own = plans.take(LONG, (LONG["id"] == 21) & (LONG["day"] <= 800))
    history = [{"variable": "age", "value": repr(float(own["age"][0]))}]
    history += [
        {"variable": name, "time": day, "value": str(value)}
        for name in PLAIN[1:]
        for day, value in zip(own["day"], own[name], strict=True)
    ]
    typed, picked = (run("dynamic_patient", time=800, **who) for who in ({"history": history}, {"patient": "21"}))
    assert_allclose(typed["risk"].columns["risk"], picked["risk"].columns["risk"])


def test_a_typed_measurement_is_transformed_as_the_data_were():
    plan = {"data": {"visits": {"steps": [{"kind": "log", "name": "log_bili", "column": "bili"}]}}}
    plan["model"] = {"m": model(["log_bili"])}
    plan["analysis"] = {
        name: {"kind": "dynamic_patient", "model": "m", "history": [{"variable": name, "time": 0, "value": str(value)}]}
        for name, value in (("bili", 5), ("log_bili", np.log(5)))
    }
    found = plans.run(plan, development=PATIENTS, visits=VISITS)
    assert found["bili"]["risk"]["0"] == pytest.approx(found["log_bili"]["risk"]["0"])


def test_a_subgroup_in_a_long_table_is_known_from_the_start():
    group = np.where((LONG["day"] == 0) == (LONG["id"] % 2 == 0), "a", "b")
    recipe, long = LAYOUTS["long"][0], LONG | {"group": group}
    patients = plans.runner({"model": {"m": recipe}}, development=long).dynamic("m", silent).history.patients
    assert_array_equal(patients["group"].values == patients["group"].position("a"), PATIENTS["id"] % 2 == 0)


@pytest.mark.parametrize("time", [-1, 1461])
def test_a_time_outside_the_landmarks_is_refused(time):
    with pytest.raises(InputError, match="only from 0 to 1460 days"):
        run("dynamic_patient", patient="21", time=time)


def test_new_data_get_a_derived_predictor_from_the_models_own_steps():
    steps = [{"kind": "log", "name": "log_bili", "column": "bili"}]
    external = {"kind": "external", "model": "m", "data": "new", "time_unit": "days"}
    external["measurements"] = {"data": "new_visits"}
    plan = {"data": {"visits": {"steps": steps}}, "model": {"m": model(["age", "log_bili"])}}
    plan["analysis"] = {"new": external, "own": {"kind": "apparent", "model": "m"}}
    found = plans.run(plan, development=PATIENTS, visits=VISITS, new=PATIENTS, new_visits=VISITS)
    assert_allclose(found["new"]["landmarks"].columns["brier"], found["own"]["landmarks"].columns["brier"])


def test_a_copy_of_the_data_validates_as_the_data_do():
    new = {"new": PATIENTS, "new_visits": VISITS}
    external = run(
        "external", tables=new, data="new", time_unit="days", measurements={"data": "new_visits", "time": "day"}
    )
    apparent = run("apparent")["landmarks"].columns
    for name in ("c", "auc", "brier"):
        assert_allclose(external["landmarks"].columns[name], apparent[name])


@pytest.mark.parametrize("name", ["smooth", "stratified", "separate", "time_dependent"])
def test_a_resample_is_the_model_of_its_repeated_patients(name):
    def developed(patients, visits):
        plan = {"model": {"model": MODELS[name] | {"ties": "breslow"}}}
        return plans.runner(plan, development=patients, visits=visits).dynamic("model", silent)

    whole, counts = developed(PATIENTS, VISITS), np.random.default_rng(3).integers(0, 3, len(PATIENTS["id"]))
    rows = own_landmarks(whole, silent)
    found, faults = DynamicRepeater(whole, rows).refit(counts[None, rows.rows].astype(float), silent)

    def repeated(table):
        times = counts[table["id"].astype(int) - 1]
        copies = [plans.take(table | {"id": table["id"] + 1000 * copy}, times > copy) for copy in range(2)]
        return {name: np.concatenate([each[name] for each in copies]) for name in table}

    assert not faults
    assert_allclose(
        found[0],
        developed(repeated(PATIENTS), repeated(VISITS)).model.hazards(rows.predictors, rows.landmark),
        rtol=1e-4,
    )


@pytest.mark.parametrize("name", ["smooth", "stratified", "separate", "time_dependent"])
@pytest.mark.parametrize("scheme", ["bootstrap", "cross_validation"])
def test_resampling_gives_less_than_the_apparent_performance(scheme, name):
    noise = {f"noise{at}": np.random.default_rng(at).normal(size=len(PATIENTS["id"])) for at in range(8)}
    recipe = MODELS[name] | {"terms": [{"variable": each} for each in ("albumin", *noise)]}
    options, tables = {"resamples": 30} if scheme == "bootstrap" else {"repeats": 1}, {"development": PATIENTS | noise}
    found, apparent = run(scheme, recipe, tables, **options), run("apparent", recipe, tables)
    assert found["landmarks"].columns["c"].mean() < apparent["landmarks"].columns["c"].mean() - 0.01


@pytest.mark.parametrize("kind", ["fit", "trajectories"])
@pytest.mark.parametrize("days", [365.25, 30.4, 7])
def test_visits_in_a_larger_unit_than_follow_up_are_refused(kind, days):
    recipe = model(landmarks={"stop": 2920, "step": 365}) if kind == "fit" else model(landmarks={})
    with pytest.raises(InputError, match="measurements stop at about"):
        run(kind, recipe, {"visits": VISITS | {"day": VISITS["day"] / days}})


def test_visits_may_stop_early_if_the_landmarks_do_or_their_unit_is_stated():
    early = {"visits": plans.take(VISITS, VISITS["day"] < 400)}
    assert run("fit", model(landmarks={"stop": 400, "step": 100}), early)["summary"]["n"]["value"] == 312
    stated = {"visits": {"variables": {"day": {"unit": "days"}}}}
    plan = {"data": stated, "model": {"m": model(PLAIN)}, "analysis": {"fit": {"kind": "fit", "model": "m"}}}
    assert plans.run(plan, development=PATIENTS, **early)["fit"]["summary"]["n"]["value"] == 312


def test_the_mean_of_a_fixed_column_is_refused_before_it_is_ticked():
    with pytest.raises(InputError, match="no history") as refusal:
        run("fit", model(summaries=[{"variable": "age", "statistic": "mean"}]))
    assert refusal.value.field == "summaries"


def test_a_proposal_keeps_the_window_and_the_greatest_age_that_the_user_chose():
    proposal = run("trajectories", model(window=2000, landmarks={}))["proposal"].values()
    assert (proposal["window"], proposal["max_age"]) == (2000, 500)
    assert proposal["stop"] + 2000 <= PATIENTS["futime"].max()
