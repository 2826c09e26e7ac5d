"""The sample-size part of `tests.benchmarks.run`. The peers are the packages on PyPI."""

import os
import subprocess

from prognosa_models.progress import silent
from tests import plans

PEERS = {
    "pmsampsize": "pmsampsize(type='b', cstatistic=0.89, parameters=24, prevalence=0.174)",
    "pmvalsampsize": "pmvalsampsize(type='b', prevalence=0.43, cstatistic=0.77, lpbeta=(1.33, 1.75), oeciwidth=0.22)",
}
SURVIVAL = {"outcome": "survival", "horizon": 3, "event_risk": 0.17, "censoring_rate": 0.418, "c": 0.69}
BINARY = {"outcome": "binary", "prevalence": 0.43, "c": 0.77, "risks": {"kind": "beta", "a": 1.33, "b": 1.75}}
CALCULATORS = {
    "development": [
        {"outcome": "binary", "parameters": 24, "prevalence": 0.174, "c": 0.89},
        {"outcome": "survival", "parameters": 30, "event_rate": 0.065, "mean_follow_up": 2.07, "horizon": 2, "c": 0.69},
        {"outcome": "continuous", "parameters": 25, "r2": 0.2, "mean": 1.9, "sd": 0.6},
    ],
    "validation": [
        options | {"curves": curves}
        for curves in (0, 200)
        for options in (BINARY, SURVIVAL, {"outcome": "continuous", "r2": 0.9, "variance": 0.089})
    ],
}


def calculators(bench, seconds):
    for (purpose, cases), (peer, call) in zip(CALCULATORS.items(), PEERS.items(), strict=True):
        code = f"import timeit; from {peer}.{peer} import *; print(sorted(timeit.repeat(lambda: {call}, number=1))[2])"
        done = subprocess.run(
            [bench.python, "-c", code], capture_output=True, text=True, env=os.environ | {"MPLBACKEND": "agg"}
        )
        assert done.returncode == 0, done.stderr
        for options in cases:
            runner = plans.runner({"analysis": {"it": {"kind": f"{purpose}_sample_size", **options}}})
            ours = seconds(lambda runner=runner: runner.run("it", silent), 9)
            job = f"Sample size for {purpose}, {options['outcome']}{', 200 curves' * bool(options.get('curves'))}"
            bench.beside(job, ours, float(done.stdout.split()[-1]), peer)
