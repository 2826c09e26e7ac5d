"""The threshold analysis's type I error and coverage: `python -m tests.reference.effects_threshold [NULL [BENT]]`.

Each cohort has 300 patients, a normal predictor and one adjuster. NULL cohorts have one slope, and BENT cohorts two.
"""

import prognosa  # noqa: F401, I001

import sys

import numpy as np

from prognosa_models.analyses.effects.threshold_search import Search
from prognosa_models.progress import silent
from tests import plans

PATIENTS, RESAMPLES, BREAKPOINT = 300, 200, 0.3
EVENT = {"event": "status", "event_value": 1}
OUTCOMES = {"cox": {"time": "time", **EVENT}, "logistic": EVENT, "linear": {"outcome": "y"}}


def search(random, kind, below, above, weighted=False):
    x, other = random.normal(size=(2, PATIENTS))
    eta = below * np.minimum(x - BREAKPOINT, 0) + above * np.maximum(x - BREAKPOINT, 0) + 0.5 * other
    death, censoring = random.exponential(np.exp(-eta)), random.exponential(2, PATIENTS)
    status = death < censoring if kind == "cox" else random.logistic(size=PATIENTS) < eta - 0.5
    columns = {"x": x, "other": other, "time": np.minimum(death, censoring), "status": status * 1.0}
    columns |= {"y": eta + random.normal(size=PATIENTS), "w": random.uniform(0.5, 2, PATIENTS)}
    model = {"kind": kind, "data": "cohort", "terms": [{"variable": "x"}, {"variable": "other"}], **OUTCOMES[kind]}
    plan = {"model": {"model": model | ({"weights": "w"} if weighted else {})}}
    return Search(plans.runner(plan, cohort=columns).development("model", silent).fitting, 0)


def main(null=50, bent=10):
    for kind in OUTCOMES:
        random = np.random.default_rng(1)
        for weighted in (False, True) if null else ():
            p = np.array([search(random, kind, 0.4, 0.4, weighted).find(silent).p for _ in range(null)])
            print(f"{kind}, weighted {weighted}: P < 0.05 in {(p < 0.05).sum()} of {null}", flush=True)
        truth, held = np.array([BREAKPOINT, -0.5, 1.0]), np.zeros(3, int)
        for seed in range(bent):
            searching = search(random, kind, *truth[1:])
            drawn = searching.resample(searching.find(silent), RESAMPLES, seed, silent)
            lower, upper = np.quantile(drawn, [0.025, 0.975], axis=0)
            held += (lower <= truth) & (truth <= upper)
        if bent:
            print(f"{kind}: limits hold the breakpoint, lower slope and upper slope in {held} of {bent}", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
