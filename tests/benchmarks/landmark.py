"""The landmark part of `tests.benchmarks.run`."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

from prognosa_models.progress import silent
from prognosa_models.project.runner import Runner, load_plan

LEUKAEMIA = Path(__file__).parents[3] / "shared" / "cases" / "data"
PLAN = """
data.patients.path = '{patients}'
data.counts.path = '{counts}'
analysis.it = {{ model = "m", {analysis} }}
[model.m]
kind = "landmark"
data = "patients"
id = "patnr"
time = "tyears"
event = "d"
event_value = 1
measurements = {{ data = "counts", time = "tyears", max_age = {max_age} }}
landmarks = {{ start = 0, stop = 4, step = 0.1 }}
window = 4
terms = [{{ variable = "sokal" }}, {{ variable = "age" }}, {{ variable = "lwbc", landmark_degree = 2 }}]
"""
FORMULA = "Surv(s, stop, event) ~ sokal + age + lwbc + I(lwbc * u) + I(lwbc * u^2) + u + I(u^2)"
SETUP = f"d$u <- d$s / 4; formula <- {FORMULA}"
# Harrell's C at each landmark, in the resample and in the data: less than the whole result that it is timed against.
LOOP = """{
rows <- split(seq_len(nrow(d)), d$id)
c_of <- function(lp, e) sapply(split(seq_len(nrow(e)), e$s), function(i)
  concordancefit(Surv(e$stop[i], e$event[i]), lp[i], reverse = TRUE, std.err = FALSE)$concordance)
for (b in 1:200) {
  e <- d[unlist(sample(rows, replace = TRUE)), ]
  f <- coxph(formula, e)
  z <- c_of(predict(f), e) - c_of(predict(f, d), d)
}}"""
PEAK = """import resource, sys; from prognosa.cli import main
try: main(sys.argv[1:])
finally: print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20)"""


def prepared(bench, analysis, **settings):
    """The plan, and its stacked rows for R."""
    plan, stacked = bench.folder / "landmark.toml", bench.folder / "stacked.csv"
    plan.write_text(PLAN.format(analysis=analysis, **settings))
    stack = Runner(load_plan(plan, silent)).dynamic("m", silent).stack
    columns = {"id": stack.patient, "s": stack.start, "stop": stack.stop, "event": stack.event.astype(int)}
    columns |= {name: column.numbers() for name, column in stack.predictors.columns.items()}
    pd.DataFrame(columns).to_csv(stacked, index=False)
    return plan, stacked, len(stack.start)


def stacking(bench, n=50_000, visits=20):
    random, paths = np.random.default_rng(1), {name: bench.folder / f"{name}.csv" for name in ("patients", "counts")}
    sokal, age, level = random.lognormal(0, 0.3, n), random.normal(55, 12, n), random.normal(0, 0.3, n)
    death = random.exponential(8 * np.exp(-0.5 * (sokal - 1) - 0.02 * (age - 55) - level))
    end = np.ceil(365 * np.minimum(death, censored := random.uniform(3, 10, n))) / 365
    patients = {"patnr": range(n), "tyears": end, "d": 1 * (death < censored), "sokal": sokal, "age": age}
    when = np.sort(random.random((n, visits)), axis=1) * (np.arange(visits) > 0) * end[:, None]
    counts = {"patnr": np.repeat(np.arange(n), visits), "tyears": when.ravel()}
    counts["lwbc"] = np.repeat(level, visits) + random.normal(0, 0.2, n * visits)
    for name, columns in (("patients", patients), ("counts", counts)):
        pd.DataFrame(columns).round(5).to_csv(paths[name], index=False)
    plan, stacked, rows = prepared(bench, 'kind = "fit"', max_age=2, **paths)
    bench.beside(
        f"Stack and fit, {n:,} patients, {n * visits:,} measurements, {rows:,} rows",
        bench.ours(plan, lambda runner: runner.run("it", silent)),
        bench.r_seconds(stacked, SETUP, "coxph(formula, d, cluster = id)", 1),
        "`coxph` of the ready rows",
    )
    start, command = time.perf_counter(), [sys.executable, "-c", PEAK, "run", plan, "--out", bench.folder / "out"]
    peak = float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])
    print(f"The same from the command line: {time.perf_counter() - start:.3g} s, {peak:.2f} GB", flush=True)


def resampling(bench):
    paths = {"patients": LEUKAEMIA / "cml_patients.csv", "counts": LEUKAEMIA / "cml_wbc.csv"}
    if not LEUKAEMIA.exists():
        print("The leukaemia data are not beside the repository.")
        return
    plan, stacked, rows = prepared(bench, 'kind = "bootstrap", resamples = 200', max_age=0.25, **paths)
    bench.beside(
        f"The whole bootstrap result, leukaemia data, {rows:,} rows, 200 resamples",
        bench.ours(plan, lambda runner: runner.run("it", silent)),
        bench.r_seconds(stacked, SETUP, LOOP, 1),
        "a loop of `coxph` and `concordancefit`",
    )
