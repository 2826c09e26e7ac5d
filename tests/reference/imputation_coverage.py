"""Bias and coverage with values missing at random: python -m tests.reference.imputation_coverage [COHORTS]."""

import sys

import numpy as np

from prognosa_models.modelling.effects import contrast
from prognosa_models.modelling.prediction import Patients, predict
from prognosa_models.stats.glm import expit
from tests import plans

TRUTH = {"age": 0.3, "marker": 0.5, "grade=b": 0.3, "grade=c": 0.6, "smoker": 0.4}
TERMS = ["age", "marker", plans.categorical("grade", reference="a"), {"variable": "smoker", "form": "linear"}]
KINDS = {"cox": {}, "logistic": {"kind": "logistic"}, "linear": {"kind": "linear", "outcome": "score"}}


def cohort(seed, kind="cox", n=600, bend=0.0):
    """About half of the patients lack a value, more often if they are old or have the outcome."""
    random = np.random.default_rng(seed)
    age = random.normal(size=n)
    marker = 0.5 * age + random.normal(size=n)
    grade, smoker = np.digitize(marker + random.normal(size=n), [-0.7, 0.7]), random.random(n) < expit(0.5 * marker)
    lp = 0.3 * age + 0.5 * marker + bend * marker**2 + 0.3 * grade + 0.4 * smoker
    event, censored, score = (
        random.exponential(100 * np.exp(-lp)),
        random.uniform(10, 100, n),
        lp + random.normal(size=n),
    )
    status = {"cox": event < censored, "logistic": random.random(n) < expit(lp - 1), "linear": score > 0.5}[kind]

    def blanked(values, odds, blank=np.nan):
        return np.where(random.random(n) < expit(odds), blank, values)

    return {
        "age": age,
        "marker": blanked(marker, -1.8 + 1.2 * status + 0.6 * age * (2 * status - 1)),
        "grade": blanked(np.array([*"abc"])[grade], -2 + 0.6 * status, ""),
        "smoker": blanked(smoker, np.full(n, -2.2)),
        "time": np.minimum(event, censored),
        "status": status * 1,
        "score": score,
    }


def replicate(seed, kind, missing, **options):
    """Truth, estimate, lower and upper limit: of each coefficient and, for Cox, of one patient's risk."""
    model = plans.develop(cohort(seed, kind), TERMS, missing=missing, **KINDS[kind], **options).predictor
    found = model.coefficient_limits()
    rows = np.column_stack([[*TRUTH.values()], found["estimate"], found["lower"], found["upper"]])
    if kind != "cox":
        return rows
    patient = Patients.of(model, model.design.typical({0: 1, 1: 0.5, 2: 1, 3: 0}))
    return np.vstack([rows, [-np.expm1(-0.3 * np.exp(0.85)), *predict(model, patient, 30)[:, 0]]])


def curved(seed, missing):
    """A U-shaped effect, at −1.5 and 1.5 against 0."""
    terms = ["age", plans.spline("marker", [-1.8, -0.6, 0.6, 1.8], reference=0), *TERMS[2:]]
    model = plans.develop(cohort(seed, bend=0.25), terms, missing=missing).model
    found = model.limits(contrast(model.design, 1, [-1.5, 1.5]))
    return np.column_stack([[-0.1875, 1.3125], found["estimate"], found["lower"], found["upper"]])


def summary(replicates):
    truth, estimate, lower, upper = np.array(replicates).T
    return (estimate - truth).mean(axis=1), ((lower <= truth) & (truth <= upper)).mean(axis=1)


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]) if sys.argv[1:] else 500)
    for kind in (*KINDS, "curved"):
        for missing in ("impute", "complete"):
            bias, coverage = summary(
                [curved(s, missing) if kind == "curved" else replicate(s, kind, missing) for s in seeds]
            )
            print(kind, missing, "bias", bias.round(3), "coverage", coverage.round(3), flush=True)
