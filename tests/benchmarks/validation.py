"""The validation part of `tests.benchmarks.run`."""

import shutil
from pathlib import Path

import numpy as np

from prognosa_models.progress import silent
from prognosa_models.project.runner import Runner, load_plan
from prognosa_models.stats.measures import accuracy, discrimination
from prognosa_models.stats.measures.measure import Estimated
from prognosa_models.stats.measures.sample import Predicted, Sample
from prognosa_resources import EXAMPLES
from tests.benchmarks.cohorts import GBSG_R, GBSG_TERMS, R_TERMS, write_plan

HORIZON = 1825
FACTOR = "if (!is.null(d$grade)) d$grade <- factor(d$grade)"


def scores(bench, seconds):
    data = bench.cohort(100_000)
    for kind, model, formula in (("cox", {}, "Hist(days, status)"), ("logistic", {"time": None}, "status")):
        development = Runner(load_plan(write_plan(data, {}, kind=kind, **model), silent)).development("m", silent)
        eta, horizon = development.fitting.eta[None], HORIZON if kind == "cox" else None

        def ours(cohort=development.cohort, eta=eta, horizon=horizon):
            observed = cohort.take(np.ones(len(cohort), bool)).observed.until(horizon)
            sample = Sample(observed, Predicted.of_hazards(0.6 * np.exp(eta)))
            measures = discrimination.auc(sample.known, sample.predicted.ranks), next(accuracy.of_risks(sample))[1]
            return [Estimated.of(measure, None, False).limits() for measure in measures]

        fit = "coxph(Surv(days, status) ~ %s, d)" if horizon else "glm(status ~ %s, binomial, d)"
        setup = f"suppressMessages(library(riskRegression)); eta <- predict({fit % R_TERMS}); "
        setup += "p <- 1 - exp(-0.6 * exp(eta - mean(eta)))"
        timed = f"Score(list(p), {formula} ~ 1, d, null.model = FALSE{f', times = {horizon}' if horizon else ''})"
        ours()
        bench.beside(
            f"AUC and Brier with intervals, {kind}, 100,000 rows",
            seconds(ours, 5),
            bench.r_seconds(data, setup, timed),
            "`Score`",
        )


def resampling(bench):
    gbsg = Path(shutil.copy(EXAMPLES / "gbsg.csv", bench.folder))
    for data, rows, resamples in ((gbsg, 686, 1000), (bench.cohort(10_000), 10_000, 100)):
        terms, formula, time = ({"terms": GBSG_TERMS}, GBSG_R, "rfstime") if data is gbsg else ({}, R_TERMS, "days")
        plan = write_plan(data, {"bootstrap": {"resamples": resamples, "horizon": HORIZON}}, time=time, **terms)
        ours, size = (
            bench.ours(plan, lambda runner: runner.run("bootstrap", silent)),
            f"{rows:,} rows, {resamples:,} resamples",
        )
        setup = f"{FACTOR}; f <- cph(Surv({time}, status) ~ {formula}, d, x = TRUE, y = TRUE, "
        setup += f"surv = TRUE, time.inc = {HORIZON})"
        timed = f"capture.output(validate(f, B = {resamples}), z <- calibrate(f, u = {HORIZON}, B = {resamples}))"
        bench.beside(
            f"The whole Cox bootstrap result, {size}",
            ours,
            bench.r_seconds(data, setup, timed, 1),
            "`validate` and `calibrate`",
        )
        if data is gbsg:
            setup = f"suppressMessages(library(pec)); {setup}"
            timed = f"cindex(list(f), Surv({time}, status) ~ 1, d, eval.times = seq(200, {HORIZON}, length = 20), "
            timed += f"splitMethod = 'bootcv', B = {resamples}, verbose = FALSE)"
            bench.beside(
                f"The same, with C at 20 times, {size}", ours, bench.r_seconds(data, setup, timed, 1), "`pec::cindex`"
            )
        plan = write_plan(data, {"bootstrap": {"resamples": resamples}}, kind="logistic", time=None, **terms)
        ours = bench.ours(plan, lambda runner: runner.run("bootstrap", silent))
        setup = f"{FACTOR}; f <- lrm(status ~ {formula}, d, x = TRUE, y = TRUE)"
        timed = f"{{ validate(f, B = {resamples}); calibrate(f, B = {resamples}) }}"
        bench.beside(
            f"The whole logistic bootstrap result, {size}",
            ours,
            bench.r_seconds(data, setup, timed, 1),
            "`validate` and `calibrate`",
        )

    plan = Path(bench.folder / "compare.toml")
    plan.write_text(
        (EXAMPLES / "splines-or-groups.toml").read_text().replace("horizon = 1825", "horizon = 1825\nresamples = 300")
    )
    ours = bench.ours(plan, lambda runner: runner.run("compare", silent))
    setup = f"{FACTOR}; f <- cph(Surv(rfstime, status) ~ {GBSG_R}, d, x = TRUE, y = TRUE)"
    theirs = bench.r_seconds(gbsg, setup, "validate(f, B = 1000)")
    bench.beside("Splines against groups, 300 resamples", ours, theirs, "`validate`, 1,000 resamples of one model")
