"""Prognosa beside R, in one go: `python -m tests.benchmarks.run [--rscript PATH] [PART ...]`.

Linux, with a display or under xvfb-run. docs/performance.md gives the method and the current figures.
"""

import argparse
import json
import os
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
from tests.benchmarks import incomplete, landmark, sample_size, scale, validation
from tests.benchmarks.cohorts import R_TERMS, write_cohort, write_plan


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return median(times)


class Bench:
    def __init__(self, options, folder):
        self.rscript, self.python, self.folder, self.only = options.rscript, options.python, folder, (*options.only,)
        self.limit, self.window_limit = options.limit, options.window_limit

    def kept(self, key, measure):
        path = self.folder / "times.json"
        if key not in (json.loads(path.read_text()) if path.exists() else {}):
            found = {key: measure()}
            path.write_text(json.dumps((json.loads(path.read_text()) if path.exists() else {}) | found, indent=1))
        return json.loads(path.read_text())[key]

    def r(self, code):
        done = subprocess.run([self.rscript, "-e", code], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    def r_seconds(self, data, setup, timed, repeats=3):
        """Processor time, which other programs disturb least. Reading the file and `setup` are not timed."""
        read = f"suppressMessages(library(rms)); library(survival); d <- read.csv('{data}', stringsAsFactors = TRUE)"
        timing = f"cat(median(replicate({repeats}, min(sum((t <- system.time({timed}))[1:2]), t[[3]]))))"
        return self.kept(f"{data.name}: {timed}", lambda: float(self.r(f"{read}; {{{setup}; invisible()}}; {timing}")))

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
        plan = write_plan(data, {"fit": {}}, kind="logistic", time=None)
        ours = self.ours(plan, lambda runner: runner.run("fit", silent))
        theirs = self.r_seconds(data, "invisible()", f"lrm(status ~ {R_TERMS}, d)", 1)
        self.beside("The whole logistic fit result, 1,000,000 rows", ours, theirs, "`rms::lrm`")

    def scale(self):
        scale.table(self)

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


def main():
    parts = ("scale", "fit", "validation", "sample_size", "landmark", "imputation", "report", "window")
    parser = argparse.ArgumentParser()
    parser.add_argument("--rscript", default="Rscript")
    parser.add_argument("--python", default="python", help="one that has pmsampsize and pmvalsampsize")
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--keep", type=Path, help="a folder in which the data and the times stay, to go on later")
    parser.add_argument("--only", nargs="*", default=[""], help="the jobs of `scale` whose titles start so")
    parser.add_argument("--limit", type=int, default=30, help="the seconds after which a command is stopped")
    parser.add_argument("--window-limit", type=int, default=6, help="the same in the window")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, options.keep or Path(folder))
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
