"""The cohort that the R scripts in this folder model, and the values that they wrote."""

import json

import numpy as np

from prognosa_models.modelling.resampled import Repeater
from prognosa_models.progress import silent
from tests import plans
from tests.plans import REFERENCE, categorical, spline

# With each row as its own cluster, resamples and folds are drawn in the order of the file.
COHORT = plans.read_columns(REFERENCE / "cohort.csv") | {"row": np.arange(240)}
TERMS = [spline("age"), "size", categorical("grade")]
KINDS = {"cox": {}, "logistic": {"kind": "logistic"}, "linear": {"kind": "linear", "outcome": "exact_time"}}


def from_r(name):
    return json.loads((REFERENCE / f"{name}.json").read_text())


def draws(unit):
    return np.loadtxt(REFERENCE / f"draws_{unit}.csv", delimiter=",")


def by_resample(counts, terms=TERMS, columns=COHORT, **options):
    """The measures of each resample. `counts` has a column for each row of the file."""
    runner = plans.runner({"model": {"model": plans.cox(terms, **options)}}, development=columns)
    developed = runner.development("model", silent)
    counts = counts.take(developed.candidates.rows, axis=1)
    return Repeater(developed.candidates, developed.fitting).optimism(lambda which: counts[which], len(counts), silent)
