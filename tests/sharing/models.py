"""Models of every shape, with a way to send each to an empty project."""

import numpy as np

from prognosa_models.document.blocks import Attachment
from prognosa_models.modelling.model_file import parse_model
from tests.plans import categorical, cox, gbsg, result, spline

PATIENTS = gbsg()
PATIENTS |= {"shift": PATIENTS["size"] / 100, "stage": np.array(["I", "II", "III"])[PATIENTS["grade"].astype(int) - 1]}
PATIENTS["ending"] = np.where((PATIENTS["status"] == 1) & (np.arange(686) % 3 == 0), 2, PATIENTS["status"])
PATIENTS["patchy"] = np.where(np.arange(686) % 2 & (np.arange(686) % 7 > 0), np.nan, PATIENTS["size"])
COMPETING = {"event": "ending", "competing_values": [2], "time_unit": "days"}
TERMS = [spline("age"), "size", categorical("stage"), spline("nodes", 5), spline("er", 7), "hormon"]
STEPS = [
    {"kind": "log", "name": "log_pgr", "column": "pgr", "add": 1, "base": 2},
    {"kind": "scale", "name": "z", "column": "log_pgr"},
    {"kind": "winsorise", "name": "held", "column": "er", "percent": 5},
    {"kind": "cut", "name": "band", "column": "age", "by": "quantiles", "groups": 3},
    {"kind": "recode", "name": "late", "column": "stage", "recodes": [{"levels": ["I", "II"], "to": "early"}]},
    {
        "kind": "arithmetic",
        "name": "density",
        "column": "nodes",
        "operations": [{"operator": "/", "column": "size", "power": 0.5}, {"operator": "+", "number": 2}],
    },
]
MODELS = {
    "splines": cox(TERMS, time_unit="days"),
    "derived": cox(["z", "held", "band", "late", spline("density", 3)], time_unit="days"),
    "interactions": cox(TERMS[:3], interactions=[{"first": "age", "second": "stage"}], time_unit="days"),
    "strata and offset": cox([spline("nodes"), {"variable": "age", "form": "groups"}], strata="meno", offset="shift"),
    "over time": cox(["nodes", categorical("stage"), "pgr"], time_varying=["pgr", "stage"], strata="meno"),
    "lasso": cox(TERMS, method="lasso"),
    "backward": cox(TERMS, method="backward", weights="size"),
    "cause-specific": cox(TERMS[:3], strata="meno", **COMPETING),
    "Fine-Gray": cox(TERMS[:3], hazard="subdistribution", **COMPETING),
    "imputed": cox([spline("patchy"), "nodes"], missing="impute", imputations=5, time_unit="days"),
    "logistic": cox(TERMS, kind="logistic", offset="shift"),
    "linear": cox(["z", "late", spline("age")], kind="linear", outcome="size"),
}


def plan_of(model, **analyses):
    analyses = {name: {"model": "model", **options} for name, options in analyses.items()}
    return {"data": {"development": {"steps": STEPS}}, "model": {"model": model}, "analysis": analyses}


def attached(working, name):
    found = working.run(name, lambda _: None).result
    return next(b for b in working.analysis(name).present(found).blocks if isinstance(b, Attachment)).content()


def opened(text):
    return parse_model(text).recipe.changed(data="", file=text)


def elsewhere(text, analysis, **tables):
    return result(analysis, opened(text), **tables)
