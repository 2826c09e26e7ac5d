"""Multiple imputation, beside mice."""

import numpy as np
import pandas as pd

from prognosa_models.progress import silent
from tests.benchmarks.cohorts import write_markers, write_plan


def with_gaps(bench, rows):
    """Fifteen predictors, of which three are binary and two have four levels. Each lacks a tenth of its values."""
    path = write_markers(rows, 15, bench.folder / f"gaps{rows}.csv")
    data = pd.read_csv(path).drop(columns="level")
    for at in range(10, 15):
        data[f"x{at}"] = np.array([*"abcd"])[np.digitize(data[f"x{at}"], [0] if at < 13 else [-0.7, 0, 0.7])]
    blank = np.random.default_rng(rows).random(data.shape) < 0.1 * (np.arange(17) < 15)
    data.mask(blank).to_csv(path, index=False, na_rep="NA")
    return path


def imputation(bench):
    terms = [{"variable": f"x{at}"} for at in range(15)]
    for rows in (700, 10_000):
        data = with_gaps(bench, rows)
        plan = write_plan(data, {"fit": {}}, terms, missing="impute", iterations=5)
        ours, job = bench.ours(plan, lambda runner: runner.run("fit", silent)), f"20 imputations of {rows:,} rows × 15"
        setup = "suppressMessages(library(mice)); d$hazard <- nelsonaalen(d, 'days', 'status'); d$days <- NULL"
        theirs = bench.r_seconds(data, setup, "mice(d, m = 20, maxit = 5, method = 'pmm', printFlag = FALSE)", 1)
        bench.beside(f"{job}, with the pooled fit", ours, theirs, "`mice`, all by `pmm`, without a fit")
    plan = write_plan(
        with_gaps(bench, 700), {"bootstrap": {"resamples": 200, "horizon": 1825}}, terms, missing="impute"
    )
    print(f"200 resamples of 700 rows, each imputed: {bench.ours(plan, lambda r: r.run('bootstrap', silent)):.3g} s")
