# The values with which `prognosa self-test` compares the worked examples. Run it in this folder: Rscript self_test.R
source("common.R")
suppressMessages({library(riskRegression); library(cmprsk)})
resources <- "../../resources/prognosa_resources"
example <- function(name) read.csv(file.path(resources, "examples", name))
cox <- function(formula, rows, ...) coxph(formula, rows, model = TRUE, x = TRUE, eps = 1e-11, ...)

# Rows of an expected.csv. `value` is named by the table's rows.
cells <- function(analysis, table, column, value, tolerance = pmax(1e-5 * abs(value), 1e-7)) {
  data.frame(analysis, table, row = names(value), column, value = signif(unname(value), 10), tolerance = signif(tolerance, 2))
}
save_cells <- function(name, ...) {
  file <- file.path(resources, "self_test", name)
  write.csv(rbind(...), file, row.names = FALSE, quote = FALSE, fileEncoding = "UTF-8")
}
coefficients <- function(analysis, ids, b, v) rbind(
  cells(analysis, "coefficients", "estimate", setNames(b, ids)),
  cells(analysis, "coefficients", "se", setNames(sqrt(diag(v)), ids))
)
# Rounded, or the last bit of a matrix product would break the tie between patients with the same predictors.
link_of <- function(fit) round(fit$linear.predictors, 12)
cox_summary <- function(analysis, fit) cells(analysis, "summary", "value", c(
  n = fit$n, events = fit$nevent, parameters = length(coef(fit)), log_likelihood = fit$loglik[2],
  lr_chi2 = 2 * diff(fit$loglik), nagelkerke_r2 = nagelkerke(fit$loglik, fit$n),
  c = concordance(fit$y ~ link_of(fit), reverse = TRUE)$concordance
))
risk_of <- function(fit, rows, time) 1 - as.vector(summary(survfit(fit, rows, se.fit = FALSE), times = time)$surv)
cut_at <- function(rows, horizon) Surv(pmin(rows$time, horizon), rows$status * (rows$time <= horizon))
ranking <- function(link, outcome) c(
  c = concordance(outcome ~ link, reverse = TRUE)$concordance, calibration_slope = unname(coef(coxph(outcome ~ link)))
)
measures <- function(fit, rows, horizon) {
  risk <- risk_of(fit, rows, horizon)
  observed <- 1 - summary(survfit(Surv(time, status) ~ 1, rows), times = horizon)$surv
  c(ranking(round(log(-log(1 - risk)), 12), cut_at(rows, horizon)), oe = observed / mean(risk))
}
# Score takes a patient who is censored exactly at the horizon as unknown, and we as free of the event.
scores <- function(fit, rows, horizon) {
  risks <- list(m = risk_of(fit, rows, horizon))
  rows$time <- rows$time + 1e-6 * (rows$time == horizon & rows$status == 0)
  scored <- Score(risks, Hist(time, status) ~ 1, rows[c("time", "status")], times = horizon, cens.model = "km", se.fit = FALSE)
  c(auc = scored$AUC$score$AUC, brier = scored$Brier$score$Brier[2])
}

# spline-cox
gbsg <- transform(example("gbsg.csv"), time = rfstime)
knots <- Map(knots_of, gbsg[c("age", "nodes", "pgr", "er")], c(4, 5, 4, 5))
curved <- gbsg
curved[names(knots)] <- Map(basis, gbsg[names(knots)], knots)
spline <- cox(Surv(time, status) ~ age + size + factor(grade) + nodes + pgr + er + hormon, curved)
parts <- function(name) paste0(name, strrep("'", seq_len(length(knots[[name]]) - 1) - 1))
ids <- c(parts("age"), "size", "grade=2", "grade=3", parts("nodes"), parts("pgr"), parts("er"), "hormon=1")
tests <- function(leaving) sapply(names(knots), function(name) {
  wald(coef(spline), vcov(spline), match(setdiff(parts(name), name[leaving]), ids))
})
set.seed(1)
outcome <- cut_at(gbsg, 1825)
optimism <- replicate(1000, {
  drawn <- sample(nrow(gbsg), replace = TRUE)
  link <- drop(spline$x %*% coef(coxph(spline$y[drawn] ~ spline$x[drawn, ])))
  ranking(link[drawn], outcome[drawn]) - ranking(link, outcome)
})
apparent <- measures(spline, curved, 1825)
save_cells(
  "spline-cox.csv",
  cox_summary("fit", spline),
  coefficients("fit", ids, coef(spline), vcov(spline)),
  do.call(rbind, lapply(names(knots), function(name) {
    cells("fit", "knots", seq_along(knots[[name]]), setNames(knots[[name]], rep(name, length(knots[[name]]))))
  })),
  cells("fit", "tests", "chi2", tests(FALSE)),
  cells("fit", "tests", "nonlinear_chi2", tests(TRUE)),
  cells("fit", "proportional_hazards", "chi2", c(global = cox.zph(spline)$table["GLOBAL", "chisq"])),
  cells("risks", "predictions", "risk", setNames(risk_of(spline, curved[1:5, ], 1825), 1:5)),
  cells("bootstrap", "performance", "apparent", apparent),
  # The resamples differ from ours, so the tolerance is four standard errors of the difference.
  cells("bootstrap", "performance", "corrected", apparent[1:2] - rowMeans(optimism), 4 * apply(optimism, 1, sd) * sqrt(2 / 1000))
)

# splines-or-groups
cuts <- list(age = c(45, 60), size = c(20, 30), nodes = c(3, 9), pgr = 19, er = 19)
classed <- gbsg
classed[names(cuts)] <- Map(function(x, at) cut(x, c(-Inf, at, Inf)), gbsg[names(cuts)], cuts)
grouped <- cox(formula(spline), classed)
ids <- c("age=45–60", "age=>60", "size=20–30", "size=>30", "grade=2", "grade=3", "nodes=3–9", "nodes=>9", "pgr=>19", "er=>19", "hormon=1")
both <- list(c(apparent, scores(spline, curved, 1825)), c(measures(grouped, classed, 1825), scores(grouped, classed, 1825)))
save_cells(
  "splines-or-groups.csv",
  cox_summary("grouped", grouped),
  coefficients("grouped", ids, coef(grouped), vcov(grouped)),
  cells("compare", "performance:model=grouped", "apparent", both[[2]]),
  cells("compare", "differences", "estimate", (both[[1]] - both[[2]])[c("c", "auc", "brier")], 1e-5)
)

# external-validation
dutch <- function(name) {
  rows <- transform(example(name), time = years, status = event, size = factor(size, c("<=20", "20-50", ">50")))
  rows$nodes <- basis(rows$nodes, c(0, 1, 9))
  rows
}
rotterdam <- dutch("rotterdam_5y.csv")
german <- dutch("gbsg_validation.csv")
built <- function(rows) cox(Surv(time, status) ~ size + nodes + grade3, rows)
model <- built(rotterdam)
ids <- c("size=20-50", "size=>50", "nodes", "nodes'", "grade3=1")
periods <- sapply(sort(unique(rotterdam$period)), function(period) {
  measures(built(rotterdam[rotterdam$period != period, ]), rotterdam[rotterdam$period == period, ], 3)
})
external <- c(measures(model, german, 5), scores(model, german, 5))
save_cells(
  "external-validation.csv",
  cox_summary("fit", model),
  coefficients("fit", ids, coef(model), vcov(model)),
  cells("external", "performance", "estimate", external),
  do.call(rbind, lapply(rownames(periods), function(name) cells("periods", "clusters", name, periods[name, ]))),
  cells("update", "updates", "slope", c(recalibration = external[["calibration_slope"]]))
)

# landmark
visits <- transform(example("pbcseq.csv"), years = futime / 365.25, visit = day / 365.25)
stacked <- do.call(rbind, lapply(split(visits, visits$id), function(own) do.call(rbind, lapply(seq(0, 6, 0.5), function(s) {
  last <- tail(own[own$visit <= s, ], 1)
  if (last$years <= s || s - last$visit > 2) return(NULL)
  cbind(last, s, u = s / 6, stop = min(last$years, s + 3), event = last$status == 2 && last$years <= s + 3)
}))))
smooth <- cox(Surv(s, stop, event) ~ age + log(bili) + albumin + protime + edema + I(log(bili) * u) + u + I(u^2) + cluster(id), stacked)
ids <- c("age", "log_bili", "albumin", "protime", "edema", "log_bili*landmark", "landmark", "landmark^2")
patient <- stacked[stacked$id == 21 & stacked$s <= 3, ]
risks <- sapply(split(patient, patient$s), function(row) {
  curve <- survfit(smooth, row, se.fit = FALSE)
  1 - exp(-diff(c(0, curve$cumhaz)[findInterval(row$s + c(0, 3), curve$time) + 1]))
})
save_cells(
  "landmark.csv",
  cells("fit", "summary", "value", c(n = length(unique(stacked$id)), rows = nrow(stacked), events = sum(stacked$event))),
  coefficients("fit", ids, coef(smooth), vcov(smooth)),
  cells("fit", "landmarks", "n", c(table(stacked$s))),
  cells("fit", "landmarks", "events", c(tapply(stacked$event, stacked$s, sum))),
  cells("patient", "risk", "risk", risks),
  cells("compare", "performance:landmark=2:model=landmark", "apparent", c(c = with(
    stacked[stacked$s == 2, ], ranking(predict(smooth)[stacked$s == 2], Surv(stop, event))[["c"]]
  )))
)

# methods
curve <- summary(survfit(Surv(time, status) ~ 1, gbsg, conf.type = "log-log"), times = c(365, 1825))
logistic <- glm(status ~ age + size + nodes, binomial, gbsg, control = exactly)
linear <- lm(size ~ age + nodes, gbsg)
first <- visits[visits$day == 0, ]
fine_gray <- crr(first$futime, first$status, first[c("age", "bili", "albumin")], failcode = 2, gtol = 1e-12, maxiter = 50)
slopes <- function(analysis, fit) coefficients(analysis, names(coef(fit))[-1], coef(fit)[-1], vcov(fit)[-1, -1])
save_cells(
  "methods.csv",
  cells("curves", "estimates:overall", "survival", setNames(curve$surv, curve$time)),
  cells("curves", "estimates:overall", "lower", setNames(curve$lower, curve$time)),
  cells("curves", "log_rank", "chi2", c(test = survdiff(Surv(time, status) ~ hormon, gbsg)$chisq)),
  slopes("logistic", logistic),
  slopes("linear", linear),
  coefficients("fine_gray", c("age", "bili", "albumin"), fine_gray$coef, fine_gray$var)
)
