"""Prognosa beside R, in one go: `python -m tests.benchmarks.run [--rscript PATH] [PART ...]`.

Linux, with a display or under xvfb-run. docs/performance.md gives the method and the current figures.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import prognosa  # noqa: F401  (pins BLAS to one thread before NumPy loads)
from prognosa_models.progress import silent
from prognosa_models.project.runner import Runner, load_plan
from prognosa_models.report.writing import write_report
from prognosa_resources import EXAMPLES
from tests.benchmarks import incomplete, landmark, sample_size, validation
from tests.benchmarks.cohorts import GBSG_R, GBSG_TERMS, R_TERMS, write_cohort, write_markers, write_plan


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


class Bench:
    def __init__(self, rscript, python, folder):
        self.rscript, self.python, self.folder = rscript, python, folder

    def r(self, code):
        done = subprocess.run([self.rscript, "-e", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def r_seconds(self, data, setup, timed, repeats=3):
        """Processor time, which other programs disturb least. Reading the file and `setup` are not timed."""
        path, key = self.folder / "r-times.json", f"{data.name}: {timed}"
        known = json.loads(path.read_text()) if path.exists() else {}
        if key not in known:
            read = (
                f"suppressMessages(library(rms)); library(survival); d <- read.csv('{data}', stringsAsFactors = TRUE)"
            )
            timing = f"cat(median(replicate({repeats}, min(sum((t <- system.time({timed}))[1:2]), t[[3]]))))"
            known[key] = float(self.r(f"{read}; {setup}; {timing}"))
            path.write_text(json.dumps(known, indent=1))
        return known[key]

    def cohort(self, rows):
        path = self.folder / f"cohort{rows}.csv"
        return path if path.exists() else write_cohort(rows, path)

    def ours(self, plan, work):
        """From the data in memory. Nothing is kept from one repeat to the next but the typed columns."""
        project = load_plan(plan, silent)
        work(Runner(project))
        return seconds(lambda: work(Runner(project)))

    def beside(self, job, ours, theirs, peer):
        print(f"| {job} | {ours:.3g} s | {theirs:.3g} s, {peer} | {theirs / ours:.1f}× |", flush=True)

    def bootstrap(self):
        gbsg = Path(shutil.copy(EXAMPLES / "gbsg.csv", self.folder))
        for data, rows, resamples in ((gbsg, 686, 1000), (None, 686, 1000), (None, 10_000, 200), (None, 100_000, 48)):
            terms, formula, time_column = ({"terms": GBSG_TERMS}, GBSG_R, "rfstime") if data else ({}, R_TERMS, "days")
            name, data = "gbsg" if data else "generated", data or self.cohort(rows)
            plan = write_plan(data, {"bootstrap": {"resamples": resamples}}, time=time_column, **terms)
            ours = self.ours(plan, lambda runner: runner.run("bootstrap", silent))
            setup = "if (!is.null(d$grade)) d$grade <- factor(d$grade); "
            setup += f"f <- cph(Surv({time_column}, status) ~ {formula}, d, x = TRUE, y = TRUE)"
            theirs = self.r_seconds(data, setup, f"validate(f, B = {resamples})", 3 if rows < 1000 else 1)
            self.beside(
                f"Cox bootstrap, {name}, {rows:,} rows, {resamples:,} resamples", ours, theirs, "`rms::validate`"
            )

    def fit(self):
        def fit_and_c(runner):
            return runner.development("m", silent).fitting.concordance()

        data = self.cohort(1_000_000)
        plan = write_plan(data, {"fit": {}})
        model = f"f <- coxph(Surv(days, status) ~ {R_TERMS}, d)"
        self.beside(
            "Cox fit with C, 1,000,000 rows",
            self.ours(plan, fit_and_c),
            self.r_seconds(data, "invisible()", model),
            "`coxph`",
        )
        ours = self.ours(plan, lambda runner: runner.run("fit", silent))
        theirs = self.r_seconds(data, "invisible()", f"{{ {model}; cox.zph(f) }}", 1)
        self.beside("The whole fit result, 1,000,000 rows", ours, theirs, "`coxph` and `cox.zph`")
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "prognosa", "run", plan, "--out", self.folder], stdout=subprocess.DEVNULL
        )
        peak = os.wait4(process.pid, 0)[2].ru_maxrss / 2**20
        print(f"`prognosa run` from that CSV file: {time.perf_counter() - started:.1f} s, peak memory {peak:.2f} GB")

    def methods(self):
        self.logistic()
        self.lasso()
        self.varying()

    def logistic(self):
        def plan(rows, analyses):
            return write_plan(self.cohort(rows), analyses, kind="logistic", time=None)

        for rows, resamples in ((686, 1000), (10_000, 200), (100_000, 48)):
            job = plan(rows, {"bootstrap": {"resamples": resamples}})
            ours = self.ours(job, lambda runner: runner.run("bootstrap", silent))
            setup = f"f <- lrm(status ~ {R_TERMS}, d, x = TRUE, y = TRUE)"
            theirs = self.r_seconds(self.cohort(rows), setup, f"validate(f, B = {resamples})", 3 if rows < 1000 else 1)
            self.beside(f"Logistic bootstrap, {rows:,} rows, {resamples:,} resamples", ours, theirs, "`rms::validate`")
        ours = self.ours(plan(1_000_000, {"fit": {}}), lambda runner: runner.run("fit", silent))
        theirs = self.r_seconds(self.cohort(1_000_000), "invisible()", f"lrm(status ~ {R_TERMS}, d)", 1)
        self.beside("The whole logistic fit result, 1,000,000 rows", ours, theirs, "`rms::lrm`")

    def lasso(self):
        data = write_markers(2000, 50, self.folder / "markers.csv")
        terms = [{"variable": f"x{at}"} for at in range(50)]
        for kind, family, y, model in (
            ("logistic", "binomial", "d$status", {"time": None}),
            ("cox", "cox", "Surv(d$days, d$status)", {}),
            ("linear", "gaussian", "d$level", {"outcome": "level", "time": None, "event": None, "event_value": None}),
        ):
            plan = write_plan(data, {"fit": {}}, terms, kind=kind, method="lasso", **model)
            ours = self.ours(plan, lambda runner: runner.development("m", silent).model)
            setup = f"suppressMessages(library(glmnet)); x <- as.matrix(d[1:50]); y <- {y}"
            theirs = self.r_seconds(data, setup, f"cv.glmnet(x, y, family = '{family}', cox.ties = 'efron')", 5)
            self.beside(f"Cross-validated LASSO, {kind}, 2,000 rows × 50", ours, theirs, "`cv.glmnet`")

    def varying(self):
        for rows in (10_000, 100_000):
            plan = write_plan(self.cohort(rows), {"fit": {}}, time_varying=["stage", "treated"])
            runner = Runner(load_plan(plan, silent))
            fit = seconds(lambda runner=runner: runner.development("m", silent).model, 1)
            rest = seconds(lambda runner=runner: runner.run("fit", silent), 1)
            print(f"Two effects that vary over time, {rows:,} rows: {fit:.3g} s to fit, {fit + rest:.3g} s with C")

    def validation(self):
        validation.scores(self, seconds)
        validation.resampling(self)

    def sample_size(self):
        sample_size.calculators(self, seconds)

    def landmark(self):
        landmark.stacking(self)
        landmark.resampling(self)

    def imputation(self):
        incomplete.imputation(self)

    def competing(self):
        incomplete.competing(self)

    def growth(self):
        validation.growth(self, seconds)

    def child(self, *arguments, **environment):
        environment |= {"PROGNOSA_HOME": tempfile.mkdtemp(dir=self.folder)}
        command = [sys.executable, "-m", "tests.benchmarks.window", *map(str, arguments)]
        return subprocess.run(
            command, env=os.environ | environment, check=True, stdout=subprocess.PIPE, text=True
        ).stdout

    def report(self):
        runner = Runner(load_plan(EXAMPLES / "spline-cox.toml", silent))
        runner = runner.on(runner.up_to_date([*runner.project.plan.analysis], silent))
        folder = self.folder / "report"
        first, later = (seconds(lambda: write_report(runner, folder, silent), repeats) for repeats in (1, 3))
        figures = len([*(folder / "figures").iterdir()])
        print(f"The spline example's report, {figures} figures: {first:.3g} s the first time, then {later:.3g} s")
        print(f"Through the window:\n{self.child('report', tempfile.mkdtemp(dir=self.folder))}", end="", flush=True)

    def window(self):
        child = self.child
        first = median(float(child("start", time.time())) for _ in range(5))
        self.beside("Start to the first window", first, seconds(lambda: self.r("library(rms)"), 5), "`library(rms)`")
        print("First start:", child("warm-up", NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=self.folder)), end="")
        print("Later starts:", child("warm-up"), end="")
        print(child("drag"), end="")
        for rows in (10_000, 1_000_000):
            print(f"{rows:,} rows:\n{child('jobs', self.cohort(rows))}", end="", flush=True)


def main():
    parts = (
        "bootstrap",
        "fit",
        "methods",
        "validation",
        "growth",
        "sample_size",
        "landmark",
        "imputation",
        "competing",
        "report",
        "window",
    )
    parser = argparse.ArgumentParser()
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--python", default="python", help="one that has pmsampsize and pmvalsampsize")
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="a folder in which the data and R's times stay for the next run")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.rscript, options.python, options.keep or Path(folder))
        if {*options.parts} != {"report"}:
            print(
                bench.r(
                    "cat(R.version.string); for (name in c('rms', 'survival', 'glmnet')) "
                    "cat('', name, format(packageVersion(name)))"
                )
            )
        print(f"{os.cpu_count()} cores")
        for part in options.parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
