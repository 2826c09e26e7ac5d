import json
import tomllib

import numpy as np
import pytest
from numpy.testing import assert_allclose

from prognosa_models.messages import InputError
from prognosa_models.modelling.fitting import FEWEST_TOLD
from prognosa_models.modelling.model_file import _checksum, parse_model
from prognosa_models.progress import silent
from prognosa_resources import EXAMPLES
from tests.plans import cox, read_columns, run, runner, take
from tests.sharing.models import MODELS, PATIENTS, attached, elsewhere, opened, plan_of

NEW = take(PATIENTS, np.arange(0, 686, 2))
FILE = {"kind": "model_file"}


def assert_same_tables(here, there, **tolerance):
    assert here.keys() == there.keys()
    for id, table in here.items():
        assert table.ids == there[id].ids
        for name, values in table.columns.items():
            assert_allclose(there[id].columns[name], values, err_msg=f"{id}.{name}", **tolerance)


def file_of(model, patients=PATIENTS, **data):
    plan = plan_of(model, file=FILE)
    plan["data"]["development"] |= data
    return attached(runner(plan, development=patients), "file")


@pytest.mark.parametrize("name", MODELS)
def test_an_empty_project_gives_the_same_predictions_and_validation(name):
    model, text = MODELS[name], file_of(MODELS[name])
    for horizon in (1825, 777.7) if model["kind"] == "cox" else (None,):
        asked = {kind: {"kind": kind, "data": "new", "horizon": horizon} for kind in ("predict", "external")}
        asked["external"] |= {"time_unit": "days"} if "time_unit" in model else {}
        here = run(plan_of(model, **asked), development=PATIENTS, new=NEW)
        there = {kind: elsewhere(text, options, new=NEW).tables for kind, options in asked.items()}
        assert_same_tables(here["external"], there["external"], rtol=1e-9, atol=1e-12)
        ours, theirs = (each["predict"]["predictions"].columns for each in (here, there))
        estimate = next(iter(ours))
        assert np.isfinite(ours[estimate]).all() and (ours[estimate] == theirs[estimate]).all()
        exact = horizon is None or (horizon == 1825 and "time_unit" in model and name != "cause-specific")
        for end in ("lower", "upper"):
            assert_allclose(theirs[end], ours[end], rtol=0, atol=1e-8 if exact else 0.002)


def test_a_model_from_a_file_is_updated_and_sent_on_unchanged():
    text, external = (
        file_of(MODELS["derived"]),
        {"kind": "external", "data": "new", "horizon": 1825, "time_unit": "days"},
    )
    plan = plan_of(MODELS["derived"], external=external, file=FILE)
    plan["analysis"]["update"] = {"kind": "update", "validation": "external"}
    here = run(plan, development=PATIENTS, new=NEW)
    there = runner({"model": {"model": opened(text)}, "analysis": plan["analysis"]}, new=NEW)
    assert_same_tables(here["update"], there.run("update", silent).result.tables, rtol=1e-7, atol=1e-10)
    assert attached(there, "file") == text


@pytest.mark.parametrize("kind", ["fit", "bootstrap", "nomogram", "linearity"])
def test_what_needs_the_patients_says_so(kind):
    with pytest.raises(InputError, match="came from a model file"):
        elsewhere(file_of(MODELS["splines"]), {"kind": kind})


def landmark_plan(model, **changes):
    plan = tomllib.loads((EXAMPLES / "landmark.toml").read_text())
    recipe = plan["model"][model] | changes
    if changes.get("baseline") == "separate":
        recipe["terms"] = [{"variable": term["variable"]} for term in recipe["terms"][:3]]
    history = [{"variable": "age", "value": "55"}] * (model == "landmark") or [
        {"variable": "age", "time": 0, "value": "55"}
    ]
    history[0]["time"] = 0
    for time, bili in ((0, 1.5), (1.3, 3), (2, 6)):
        values = {"bili": bili, "albumin": 3.4, "protime": 11, "edema": 0.5}
        used = [*values][: len(recipe["terms"]) - 1]
        history += [{"variable": name, "time": time, "value": values[name]} for name in used]
    analyses = {
        "file": FILE,
        "patient": {"kind": "dynamic_patient", "history": history},
        "external": {"kind": "external", "data": "new", "time_unit": "years"},
    }
    analyses = {name: {"model": "model", **options} for name, options in analyses.items()}
    analyses["update"] = {"kind": "update", "validation": "external"}
    old = plan["data"]["pbcseq"]
    new = {"steps": old["steps"][:2], "variables": old["variables"]}
    return {"data": {"pbcseq": old, "new": new}, "model": {"model": recipe}, "analysis": analyses}


@pytest.mark.parametrize(
    ("model", "changes"),
    [("landmark", {"baseline": kind}) for kind in ("smooth", "stratified", "separate")] + [("time-dependent", {})],
)
def test_a_dynamic_model_travels_too(model, changes):
    table = read_columns(EXAMPLES / "pbcseq.csv")
    table = {
        name: table[name] for name in ("id", "futime", "status", "day", "age", "bili", "albumin", "protime", "edema")
    }
    plan, new = landmark_plan(model, **changes), take(table, table["id"] % 3 > 0)
    here = runner(plan, pbcseq=table, new=new)
    plan = plan | {"data": {"new": plan["data"]["new"]}, "model": {"model": opened(attached(here, "file"))}}
    there = runner(plan, new=new)
    for name in ("external", "update"):
        assert_same_tables(*(each.run(name, silent).result.tables for each in (here, there)), rtol=1e-8, atol=1e-11)
    ours, theirs = (each.run("patient", silent).result.tables["risk"].columns for each in (here, there))
    assert len(ours["risk"]) >= 5 and (ours["risk"] == theirs["risk"]).all()
    at_landmark = ours["time"] % 0.5 == 0
    for end in ("lower", "upper"):
        assert_allclose(theirs[end][at_landmark], ours[end][at_landmark], rtol=1e-7)
        assert_allclose(theirs[end], ours[end], atol=0.005)


def test_the_file_is_small_and_holds_no_rows():
    names = np.array([f"patient-{at}" for at in range(686)])
    steps = [{"kind": "keep", "conditions": [{"column": "name", "test": "not_in", "levels": ["patient-7"]}]}]
    text = file_of(MODELS["splines"], PATIENTS | {"name": names}, steps=steps)
    assert "patient-" not in text and "pid" not in text and len(text) < 40_000
    (hazard,) = parse_model(text).fits[0].baseline
    starts = np.append(hazard.times, np.inf)[[0, *(each.steps for each in hazard.stretches)]]
    assert np.diff(np.searchsorted(np.sort(np.delete(PATIENTS["time"], 7)), starts)).min() >= FEWEST_TOLD


def test_an_identifier_never_leaves_as_a_level():
    with pytest.raises(InputError, match="is an identifier"):
        file_of(cox(["age"], strata="stage"), variables={"stage": {"kind": "identifier"}}, steps=[])


def test_a_changed_or_newer_file_is_refused_and_a_reformatted_one_is_not():
    text = file_of(MODELS["splines"])
    content = json.loads(text)
    assert parse_model(json.dumps(content, indent=4, sort_keys=True)).fits == parse_model(text).fits
    content["fits"][0]["coefficients"][0] *= 1.001
    for damaged in (json.dumps(content), text[:5000], "[]", "{}", ""):
        with pytest.raises(InputError, match="changed after it was saved"):
            parse_model(damaged)
    with pytest.raises(InputError, match="newer Prognosa"):
        parse_model(json.dumps(content | {"version": 99}))


@pytest.mark.parametrize("name", ["derived", "over time", "logistic"])
def test_a_file_whose_parts_do_not_fit_is_refused_or_works(name):
    text, generator, refused = file_of(MODELS[name]), np.random.default_rng(1), 0
    for _ in range(60):
        content = place = json.loads(text)
        while True:
            key = generator.choice([*place]) if isinstance(place, dict) else generator.integers(len(place))
            if not (isinstance(place[key], dict | list) and place[key] and generator.random() < 0.85):
                break
            place = place[key]
        place[key] = [None, [], -1, 0, "x", [place[key]] * 2][generator.integers(6)]
        content["checksum"] = _checksum(json.dumps(content))
        try:
            horizon = None if name == "logistic" else 1000
            elsewhere(json.dumps(content), {"kind": "predict", "data": "new", "horizon": horizon}, new=NEW)
        except InputError:
            refused += 1
    assert refused > 30


def test_a_dynamic_update_is_breslows_baseline_at_each_landmark_and_the_stratified_slope():
    table = read_columns(EXAMPLES / "pbcseq.csv")
    table = {
        name: table[name] for name in ("id", "futime", "status", "day", "age", "bili", "albumin", "protime", "edema")
    }
    working = runner(landmark_plan("landmark", ties="breslow"), pbcseq=table, new=take(table, table["id"] % 3 > 0))
    found, applied = working.run("update", silent).result.tables, working.analysis("external").applied(working, silent)
    rows, link = applied.cohort, applied.forecast.at(None).linear[0]
    time, event, b = rows.follow_up.time, rows.follow_up.event, found["updates"]["recalibration"]["slope"]
    score = 0
    for line in found["landmark_updates"].rows():
        own = rows.landmark == line["landmark"]
        at_risk = time[own] >= time[own & event, None]
        for name, slope in (("intercept", 1), ("recalibration", b)):
            totals = at_risk @ np.exp(slope * link[own])
            assert line[name] == pytest.approx(np.log((1 / totals).sum()), abs=2e-3)
        score += (link[own & event] - at_risk @ (link[own] * np.exp(b * link[own])) / totals).sum()
    assert abs(score) < 0.1 and len(found["landmark_updates"]) == 13


def test_the_levels_of_excluded_patients_stay_out():
    patients = PATIENTS | {"site": np.array(["Mrs Wang bed 12", *["A", "B"] * 343][:686])}
    patients["age"] = np.append(np.nan, patients["age"][1:])
    assert "Wang" not in file_of(cox(["age", "site"]), patients)


def test_the_covariances_of_a_rare_level_stay_out():
    rare = np.arange(686) % 100 == 0
    file = parse_model(file_of(cox(["age", "size", "rare"]), PATIENTS | {"rare": rare * 1}))
    covariance = file.portable().model.covariance
    assert_allclose(covariance[:2, :2], np.cov(PATIENTS["age"], PATIENTS["size"], ddof=0))
    assert not covariance[2, :2].any()


def test_a_derived_predictors_source_must_be_in_the_models_unit():
    text = file_of(cox(["density"]), variables={"size": {"unit": "mm"}})
    plan = {"model": {"it": opened(text)}, "data": {"new": {"variables": {"size": {"unit": "cm"}}}}}
    score = {"kind": "predict", "model": "it", "data": "new", "horizon": 1000}
    in_cm = NEW | {"size": NEW["size"] / 10}
    with pytest.raises(InputError, match="expects “size” in mm"):
        run(plan | {"analysis": {"it": score}}, new=in_cm)
    converted = run(
        plan | {"analysis": {"it": score | {"predictors": [{"variable": "size", "factor": 10}]}}}, new=in_cm
    )
    expected = elsewhere(text, {"kind": "predict", "data": "new", "horizon": 1000}, new=NEW).tables
    assert_allclose(converted["it"]["predictions"].columns["risk"], expected["predictions"].columns["risk"])


def test_one_patient_is_entered_as_measured_or_as_derived():
    text, horizon = file_of(cox(["log_pgr", "age"])), {"kind": "patient", "horizon": 1000}
    measured, derived = (
        elsewhere(text, horizon | {"values": {"age": 50, **value}}).tables["prediction"].rows()
        for value in ({"pgr": 31}, {"log_pgr": 5})
    )
    assert measured == derived
