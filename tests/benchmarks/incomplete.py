"""Missing values and competing risks, beside mice, cmprsk and riskRegression."""

import numpy as np
import pandas as pd

from prognosa_models.progress import silent
from tests.benchmarks.cohorts import PLAIN, SPLINES, write_markers, write_plan

STRAIGHT = [*({"variable": name} for name in (*SPLINES, *PLAIN)), {"variable": "stage", "form": "categorical"}]
FORMULA = " + ".join(term["variable"] for term in STRAIGHT)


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
    for rows in (700, 10_000, 100_000):
        data = with_gaps(bench, rows)
        plan = write_plan(data, {"fit": {}}, terms, missing="impute", iterations=5)
        ours, job = bench.ours(plan, lambda runner: runner.run("fit", silent)), f"20 imputations of {rows:,} rows × 15"
        if rows > 10_000:
            print(f"{job}, with the pooled fit: {ours:.3g} s")
            continue
        setup = "suppressMessages(library(mice)); d$hazard <- nelsonaalen(d, 'days', 'status'); d$days <- NULL"
        theirs = bench.r_seconds(data, setup, "mice(d, m = 20, maxit = 5, method = 'pmm', printFlag = FALSE)", 1)
        bench.beside(f"{job}, with the pooled fit", ours, theirs, "`mice`, all by `pmm`, without a fit")
    plan = write_plan(
        with_gaps(bench, 700), {"bootstrap": {"resamples": 200, "horizon": 1825}}, terms, missing="impute"
    )
    print(f"200 resamples of 700 rows, each imputed: {bench.ours(plan, lambda r: r.run('bootstrap', silent)):.3g} s")


def with_competing(bench, rows):
    data, path = pd.read_csv(bench.cohort(rows)), bench.folder / f"competing{rows}.csv"
    other = np.ceil(np.random.default_rng(rows).exponential(5000 * np.exp(-0.05 * (data.age - 62))))
    data["status"], data["days"] = np.where(other < data.days, 2, data.status), np.minimum(other, data.days)
    data.to_csv(path, index=False)
    return path


def competing(bench):
    fine_gray = {"competing_values": [2], "hazard": "subdistribution"}
    for rows in (10_000, 100_000, 1_000_000):
        data = with_competing(bench, rows)
        ours = bench.ours(
            write_plan(data, {"fit": {}}, STRAIGHT, **fine_gray), lambda runner: runner.run("fit", silent)
        )
        if rows > 10_000:
            print(f"The whole Fine-Gray fit result, {rows:,} rows: {ours:.3g} s")
            continue
        setup = f"library(cmprsk); x <- model.matrix(~ {FORMULA}, d)[, -1]"
        theirs = bench.r_seconds(data, setup, "crr(d$days, d$status, x)", 1)
        bench.beside(f"The whole Fine-Gray fit result, {rows:,} rows", ours, theirs, "`cmprsk::crr`")
        plan = write_plan(data, {"predict": {"data": "cohort", "horizon": 1825}}, STRAIGHT, competing_values=[2])
        ours = bench.ours(plan, lambda runner: runner.run("predict", silent))
        setup = "suppressMessages({library(riskRegression); library(prodlim)})"
        theirs = bench.r_seconds(
            data, setup, f"predictRisk(CSC(Hist(days, status) ~ {FORMULA}, data = d), d, 1825, 1)", 1
        )
        bench.beside(f"Cause-specific fit and risks, {rows:,} rows", ours, theirs, "`CSC` and `predictRisk`, no limits")
    for name, model in (("Fine-Gray", fine_gray), ("cause-specific", {"competing_values": [2]})):
        plan = write_plan(with_competing(bench, 686), {"bootstrap": {"horizon": 1825}}, STRAIGHT, **model)
        print(f"1,000 resamples of 686 rows, {name}: {bench.ours(plan, lambda r: r.run('bootstrap', silent)):.3g} s")
