# Writes cohort.csv and cox.json. Run it in this folder: Rscript cox.R
suppressMessages(library(rms))
library(survival)

set.seed(20)
n <- 240
cohort <- data.frame(
  age = round(rnorm(n, 60, 10)),
  size = round(rlnorm(n, 3, 0.4), 1),
  grade = sample(1:3, n, TRUE, c(0.3, 0.5, 0.2)),
  marker = signif(rlnorm(n, 0, 3), 4),
  site = sample(c("a", "b", "c"), n, TRUE),
  family = sample(60, n, TRUE),
  weight = round(runif(n, 0.5, 6), 1),
  known = round(rnorm(n, 1, 0.4), 2)
)
hazard <- with(cohort, exp(0.002 * (age - 55)^2 + 0.02 * size + 0.3 * grade + 0.1 * log(marker) + known + (site == "b")))
death <- rexp(n, hazard / 120)
censoring <- runif(n, 1, 18)
# Whole months: deaths tie with each other, with censoring and with entry.
cohort$time <- ceiling(pmin(death, censoring))
cohort$status <- as.integer(death <= censoring)
cohort$entry <- floor(cohort$time * runif(n) * rbinom(n, 1, 0.5))
cohort$exact_time <- round(pmin(death, censoring), 6)
write.csv(cohort, "cohort.csv", row.names = FALSE, quote = FALSE)
cohort <- read.csv("cohort.csv")

wald <- function(fit, at) drop(coef(fit)[at] %*% solve(vcov(fit)[at, at], coef(fit)[at], tol = 0))

# The first term is a spline of `curved`; `others` is the rest of the formula.
reference <- function(data, curved, count, others, options, horizon, powers = TRUE) {
  has <- function(option) !is.null(options[[option]])
  knots <- Hmisc::rcspline.eval(data[[curved]], nk = count, knots.only = TRUE)
  basis <- function(x) Hmisc::rcspline.eval(x, knots, inclx = TRUE)
  # On a very skewed marker R's truncated powers lose digits. B-splines span the same curves and do not.
  if (!powers) basis <- function(x) cbind(x, splines::ns(x, knots = knots[-c(1, count)], Boundary.knots = range(knots))[, -1, drop = FALSE])
  # Orthogonal columns span the same model, and keep R's own rounding error out of the comparison.
  rotation <- solve(qr.R(qr(scale(basis(data[[curved]]), scale = FALSE), tol = 0)), tol = 0) * sqrt(nrow(data))
  rotated <- function(x) basis(x) %*% rotation
  data$curve <- rotated(data[[curved]])
  data$w <- if (has("weights")) data$weight / mean(data$weight) else 1
  data$id <- if (has("cluster")) data$family else seq_len(nrow(data))
  data$y <- if (has("entry")) Surv(data$entry, data$time, data$status) else Surv(data[[options$time]], data$status)
  formula <- reformulate(c("curve", others, if (has("strata")) "strata(site)", if (has("offset")) "offset(known)"), "y")
  control <- coxph.control(eps = 1e-12, toler.chol = 1e-14, iter.max = 50)
  plain <- coxph(formula, data, weights = w, ties = options$ties, robust = FALSE, control = control, model = TRUE, x = TRUE)
  fit <- plain
  if (has("weights") || has("cluster")) {
    fit <- coxph(formula, data, weights = w, ties = options$ties, cluster = id, control = control, model = TRUE, x = TRUE)
  }

  spline <- seq_len(ncol(rotation))
  back <- diag(length(coef(fit)))
  back[spline, spline] <- rotation
  values <- quantile(data[[curved]], c(0.25, 0.75), names = FALSE)
  change <- sweep(rotated(values), 2, rotated(median(data[[curved]])))
  concordance <- concordance(fit, cluster = data$id)
  ratio <- 2 * diff(fit$loglik)
  scored <- head(data, 8)
  curves <- lapply(seq_len(nrow(scored)), function(row) {
    summary(survfit(fit, scored[row, ], conf.type = "log-log"), times = horizon)
  })
  risks <- function(part) 1 - sapply(curves, `[[`, part)
  list(
    options = options, horizon = horizon, knots = knots,
    estimate = drop(back %*% coef(fit)), se = sqrt(diag(back %*% vcov(fit) %*% t(back))),
    log_likelihood = fit$loglik[2], lr_chi2 = ratio, aic = AIC(fit), wald_chi2 = wald(fit, seq_along(coef(fit))),
    nagelkerke_r2 = (1 - exp(-ratio / nrow(data))) / (1 - exp(2 * fit$loglik[1] / nrow(data))),
    chi2 = unname(sapply(fit$assign, wald, fit = fit)),
    # The first rotated column is the variable itself, so the others are its non-linear part.
    nonlinear_chi2 = wald(fit, spline[-1]),
    values = values, log_ratio = drop(change %*% coef(fit)[spline]),
    log_ratio_se = sqrt(diag(change %*% vcov(fit)[spline, spline] %*% t(change))),
    c = concordance$concordance, c_se = sqrt(drop(concordance$var)),
    proportional_hazards = unname(cox.zph(fit)$table[, "chisq"]),
    risk = risks("surv"), lower = risks("upper"), upper = risks("lower")
  )
}

extras <- list(weights = "weight", entry = "entry", strata = "site", offset = "known", cluster = "family")
choices <- c(list(plain = list()), lapply(setNames(nm = names(extras)), function(name) extras[name]))
choices <- c(choices, list(independent = extras[1:4], all = extras))
cases <- list()
for (ties in c("efron", "breslow")) {
  for (name in names(choices)) {
    options <- c(list(time = "time", ties = ties), choices[[name]])
    cases[[paste(ties, name)]] <- reference(cohort, "age", 4, c("size", "factor(grade)"), options, 6)
  }
}
cases$skewed <- reference(cohort, "marker", 7, c("size", "factor(grade)"), list(time = "exact_time", ties = "efron"), 6, FALSE)
cases$skewed[c("estimate", "se")] <- lapply(cases$skewed[c("estimate", "se")], tail, 3)
gbsg <- read.csv("../../resources/prognosa_resources/examples/gbsg.csv")
cases$gbsg <- reference(gbsg, "er", 7, c("size", "factor(grade)"), list(time = "rfstime", ties = "efron"), 1825)

# The same model in rms, whose anova and R2 are what papers quote.
fit <- cph(Surv(time, status) ~ rcs(age, 4) + size + grade, transform(cohort, grade = factor(grade)), eps = 1e-10)
rms <- list(estimate = unname(coef(fit)), chi2 = unname(anova(fit)[1:4, "Chi-Square"]), r2 = fit$stats[["R2"]], dxy = fit$stats[["Dxy"]])

versions <- sapply(c("survival", "rms", "Hmisc"), function(name) format(packageVersion(name)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, rms = rms, cases = cases), "cox.json", digits = I(13), auto_unbox = TRUE, pretty = TRUE)
