"""Any analysis of any recipe, on small and awkward data, either gives a document or is refused with a message."""

import os
import re

import numpy as np
import pytest

from prognosa_models.analyses.registry import ANALYSES
from prognosa_models.document.blocks import Table
from prognosa_models.document.figures import Figure, Plate
from prognosa_models.document.styling import FigureStyle
from prognosa_models.export.drawing import Layout
from prognosa_models.messages import InputError, render
from prognosa_models.progress import silent
from prognosa_models.report.composing import Composer
from tests import plans

SEEDS = int(os.environ.get("PROGNOSA_RANDOM_SEEDS", 12))
NUMBERS, LEVELS = ["normal", "skewed", "zeros", "few", "tiny"], ["two", "rare", "many"]


def awkward(random):
    n = int(random.choice([12, 30, 80, 250]))
    data = {
        "normal": random.normal(60, 10, n).round(),
        "skewed": random.lognormal(3, 2, n),
        "zeros": np.where(random.random(n) < 0.7, 0, random.integers(1, 60, n)),
        "few": random.integers(0, 7, n),
        "tiny": np.where(random.random(n) < 0.1, np.nan, random.normal(0.01, 0.002, n)),
        "two": random.choice(["男", "女"], n),
        "rare": random.choice(["a", "b", "c"], n, p=[0.6, 0.35, 0.05]),
        "many": random.choice(list("pqrstu"), n),
        "weight": random.uniform(0.2, 5, n),
        "family": random.integers(0, n // 2, n),
    }
    eta = random.choice([0, 0.05, 0.3]) * (data["normal"] - 60) + random.choice([0, 1, 5]) * (data["two"] == "男")
    time = random.exponential(np.exp(-eta)) * 100
    data["time"] = np.ceil(time / 50) if random.random() < 0.3 else np.minimum(time, 400)
    data["status"] = (random.random(n) < random.choice([0.1, 0.5, 0.95])) * 1
    data["risk"] = (1 / (1 + np.exp(-eta))).round(1)
    return data | {"y": (eta + random.normal(size=n)) * random.choice([1e-4, 1, 1e6])}


def recipe(random):
    names = [str(name) for name in random.choice(NUMBERS + LEVELS, random.integers(1, 5), replace=False)]
    forms = ["linear", "spline", "auto", "groups"]
    terms = [{"variable": name, "form": random.choice(forms) if name in NUMBERS else "categorical"} for name in names]
    kind, method = (
        random.choice(["cox", "logistic", "linear"]),
        random.choice(["likelihood"] * 4 + ["firth", "backward", "ridge", "lasso"]),
    )
    outcome = {"outcome": "y"} if kind == "linear" else {"event": "status", "event_value": 1}
    model = {
        "kind": kind,
        "data": "d",
        "terms": terms,
        **outcome,
        "method": "likelihood" if (kind, method) == ("linear", "firth") else method,
    }
    extras = [{"weights": "weight"}, {"cluster": "family"}]
    extras += [{"interactions": [{"first": names[0], "second": names[-1]}]}] * (len(names) > 1)
    extras += [{"shrinkage": True, "resamples": 20}] * (method == "likelihood")
    extras += [{"forced": names[:1]}] * (method in ("backward", "ridge", "lasso"))
    if kind == "cox":
        model["time"] = "time"
        extras += [{"strata": "many"}, {"time_varying": names[:1]}]
    for extra in extras:
        model |= extra if random.random() < 0.2 else {}
    return model


def options_for(kind, model, data):
    first = model["terms"][0]["variable"]
    known = {
        "model": "m",
        "data": "d",
        "time": "time",
        "event": "status",
        "event_value": 1,
        "horizon": float(np.median(data["time"])) if model["kind"] == "cox" else None,
        "resamples": 100 if kind == "threshold" else 20,
        "calibration_groups": 4,
        "cluster": "many" if kind == "internal_external" else None,
        "split": "random",
        "repeats": 1,
        "reference": "simple" if kind == "compare" else None,
        "validation": "external",
        "regression": model["kind"],
        "prediction": "risk",
        "predictor": first,
        "group": "rare",
        "tests": True,
        "population": "Adults",
        "values": {name: str(cells[0]) for name, cells in data.items()},
    }
    if kind == "subgroups":
        known["by"] = ["two", "rare"]
    elif "by" in ANALYSES[kind].model_fields and kind != "risk_groups":
        known["by"] = "two"
    if kind.startswith("external"):
        known |= {"data": "new", "time": None, "event": None, "event_value": None}
        known |= {name: model[name] for name in ("time", "event", "event_value", "outcome") if name in model}
        known["terms"] = [{"variable": "normal", "centre": 60, "coefficients": [0.1]}]
        known |= {"baseline_survival": [0.6]} if model["kind"] == "cox" else {"intercept": 0}
    if kind.endswith("sample_size"):
        risk = {"prevalence": float(data["status"].mean().clip(0.01, 0.99)), "outcome": "binary"}
        return {"kind": kind, **risk} | ({"parameters": 3} if "development" in kind else {"c": 0.7, "curves": 20})
    if kind == "compare":
        known["data"] = None
    if kind == "dynamic_patient":
        known |= {"time": None, "patient": "1"}
    if kind != "patient":
        del known["values"]
    return {"kind": kind} | {
        name: value for name, value in known.items() if name in ANALYSES[kind].model_fields and value is not None
    }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_document_or_a_refusal(seed):
    random = np.random.default_rng(seed)
    check_fixed(awkward(random), recipe(random), awkward(random))


def check_fixed(data, model, new, **options):
    simple = {name: value for name, value in model.items() if name not in ("interactions", "forced", "time_varying")}
    models = {"m": model, "simple": simple | {"terms": model["terms"][:1]}}
    analyses = {kind: options_for(kind, model, data) | options.get(kind, {}) for kind in ANALYSES}
    check_all(plans.runner({"model": models, "analysis": analyses}, d=data, new=new))


def with_competing(data, random):
    return data | {
        "status": np.where(random.random(len(data["status"])) < random.choice([0.03, 0.3]), 2, data["status"])
    }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_document_or_a_refusal_with_missing_values_or_a_competing_event(seed):
    random = np.random.default_rng([9, seed])
    tables, model, options = [awkward(random), awkward(random)], recipe(random), {}
    if model["kind"] == "cox":
        tables, marks = [with_competing(each, random) for each in tables], {"competing_values": [2]}
        model |= marks | {
            "hazard": "subdistribution" if seed % 2 or model["method"] != "likelihood" else "cause_specific"
        }
        options = dict.fromkeys(("kaplan_meier", "external", "external_equation", "external_risks"), marks)
    if model["kind"] != "cox" or seed % 3 == 0:
        for data in tables:
            for name in random.choice(NUMBERS + LEVELS, 5):
                data[name] = np.where(
                    random.random(len(data[name])) < 0.2, "" if name in LEVELS else np.nan, data[name]
                )
        model |= {"missing": "impute", "imputations": 5, "iterations": 5, "auxiliary": ["normal"] * (seed % 2)}
        model.pop("shrinkage", None), model.pop("resamples", None)
        rule = {"if_missing": random.choice(["impute", "expected"])}
        options |= {"external": options.get("external", {}) | rule, "predict": {"if_missing": "expected"}}
    check_fixed(tables[0], model, tables[1], **options)


def with_visits(random):
    data = awkward(random)
    n = len(data["time"])
    id = np.concatenate([np.arange(n), random.integers(0, n + 2, 4 * n)])
    visits = {"id": id, "at": np.concatenate([np.zeros(n), random.uniform(0, np.median(data["time"]), 4 * n)])}
    visits["level"] = np.where(random.random(5 * n) < 0.2, np.nan, random.normal(size=5 * n))
    return data | {"id": np.arange(n)}, visits | {"stage": random.choice(["I", "II"], 5 * n)}


@pytest.mark.parametrize("seed", range(SEEDS))
def test_a_document_or_a_refusal_of_a_dynamic_model(seed):
    random = np.random.default_rng(seed)
    (data, visits), (new, new_visits) = with_visits(random), with_visits(random)
    reach = float(np.median(data["time"]))
    terms = [
        {"variable": "level", "form": random.choice(["linear", "spline", "groups"])},
        {"variable": random.choice(["stage", "two", "normal", "mean(level)"])},
    ]
    marks = {"competing_values": [2]} if seed % 4 == 3 else {}
    data, new = (with_competing(each, random) if marks else each for each in (data, new))
    simple = plans.cox(terms[:1], data="d", **marks) | {"kind": "time_dependent_cox", "id": "id", "window": reach / 2}
    simple |= {"landmarks": {"stop": reach / 2, "step": reach / 8}, "measurements": {"data": "visits", "time": "at"}}
    model = simple | {"terms": terms, "summaries": [{"variable": "level", "statistic": "mean", "history": reach}]}
    if baseline := [None, "smooth", "smooth", "stratified", "separate"][seed % 5]:
        model |= {"kind": "landmark", "baseline": baseline}
        model["terms"] = [terms[0], terms[1] | {"landmark_degree": seed % 3 * (baseline != "separate")}]
    analyses = {kind: options_for(kind, model | {"kind": "cox"}, data) for kind in ANALYSES}
    for options in analyses.values():
        if "landmarks" in ANALYSES[options["kind"]].model_fields and "model" in options:
            options.pop("horizon", None)
    analyses["external"] |= {"measurements": {"data": "new_visits", "time": "at"}, **marks}
    plan = {"model": {"m": model, "simple": simple}, "analysis": analyses}
    check_all(plans.runner(plan, d=data, visits=visits, new=new, new_visits=new_visits))


def check_all(runner):
    for kind, analysis in ANALYSES.items():
        try:
            stored = runner.run(kind, silent)
        except InputError as error:
            assert "{" not in render(error.message, "zh")
            continue
        manuscript = Composer(runner.on(runner.project.with_result(stored)), [kind]).manuscript(silent)
        assert not re.search(r"\b(nan|inf)\b", " ".join(getattr(item, "text", "") for item in manuscript.items)), kind
        for block in analysis.present(stored.result).blocks:
            if isinstance(block, Table):
                for row in map(block.row, range(block.rows)):
                    assert len(row) == len(block.headings) and not {"nan", "inf"} & {
                        *" ".join(map(str, row)).split()
                    }, kind
            elif isinstance(block, Figure):
                axes = [axis for panel in block.panels for axis in (panel.x, panel.y)]
                assert all(np.isfinite([axis.low, axis.high]).all() and axis.low != axis.high for axis in axes), kind
                assert Layout.of(Plate((block,)), FigureStyle()).size >= 6, kind
            else:
                assert " nan" not in str(getattr(block, "text", "")), kind
