# Writes varying.json: effects that change over time. Run it in this folder: Rscript varying.R
source("common.R")
cohort$id <- seq_len(n)
cohort$x <- cbind(basis(cohort$age, age_knots), cohort$size, cohort$grade == 2, cohort$grade == 3)

# Age (a spline) and grade vary. Follow-up is split at every event time.
reference <- function(options, horizon, resamples = 0) {
  data <- cohort
  data$stop <- data[[options$time]]
  data$start <- if (is.null(options$entry)) 0 else data$entry
  data$o <- if (is.null(options$offset)) 0 else data$known - mean(data$known)
  data$s <- if (is.null(options$strata)) "all" else data$site
  times <- sort(unique(data$stop[data$status == 1]))
  knots <- knots_of(data$stop[data$status == 1], options$time_knots)
  k <- length(knots) - 1
  split <- function(rows) {
    long <- survSplit(Surv(start, stop, status) ~ ., rows[c("id", "start", "stop", "status", "o", "s")], cut = times)
    x <- data$x[long$id, ]
    long$z <- cbind(x, x[, rep(c(1:3, 5:6), each = k)] * basis(long$stop, knots)[, rep(1:k, 5)])
    long
  }
  cox <- function(rows) coxph(Surv(start, stop, status) ~ z + strata(s) + offset(o), rows, ties = options$ties, eps = 1e-12, toler.chol = 1e-14, iter.max = 50, model = TRUE)
  pairs <- function(rows, b) {
    rows$eta <- round(drop(rows$z %*% b) + rows$o, 9)
    concordance(Surv(start, stop, status) ~ eta + strata(s), rows, reverse = TRUE, cluster = id)
  }
  long <- split(data)
  fit <- cox(long)
  b <- unname(coef(fit))
  v <- vcov(fit)
  age <- 6 + 1:(3 * k)
  grade <- 6 + 3 * k + 1:(2 * k)
  curve <- matrix(0, 5, length(b))
  curve[, c(6, tail(grade, k))] <- cbind(1, basis(seq(min(times), max(times), length.out = 5), knots))
  risks <- sapply(1:5, function(patient) {
    path <- split(transform(data[patient, ], start = 0, stop = horizon))
    at <- summary(survfit(fit, path, id = id, conf.type = "log-log"), times = horizon, extend = TRUE)
    1 - c(at$surv, at$upper, at$lower)
  })
  judge <- function(rows, b, size) {
    concordant <- pairs(rows, b)$concordance
    rows$z <- drop(rows$z %*% b)
    again <- cox(rows)
    unname(c(concordant, coef(again), nagelkerke(again$loglik, size)))
  }
  found <- lapply(seq_len(resamples), function(at) {
    resample <- split(data[rep(seq_len(n), draws("row")[at, ]), ])
    b <- coef(cox(resample))
    rbind(judge(resample, b, n), judge(long, b, n))
  })
  list(
    options = options, horizon = horizon, knots = knots, estimate = b, se = unname(sqrt(diag(v))), log_likelihood = fit$loglik[2], lr_chi2 = 2 * diff(fit$loglik),
    chi2 = sapply(list(c(1:3, age), 4, c(5:6, grade), age, grade), wald, b = b, v = v),
    nonlinear_chi2 = sapply(list(c(2:3, age[-(1:k)]), age[-(1 + k * 0:2)], grade[-(1 + k * 0:1)]), wald, b = b, v = v),
    curve = drop(curve %*% b), curve_se = sqrt(rowSums(curve %*% v * curve)),
    c = pairs(long, b)$concordance, c_se = sqrt(c(pairs(long, b)$var)), risks = risks, resamples = found
  )
}

extras <- list(entry = "entry", strata = "site", offset = "known")
save_json(list(
  efron = reference(list(time = "time", ties = "efron", time_knots = 3), 6, 3),
  breslow = reference(list(time = "time", ties = "breslow", time_knots = 4), 6),
  untied = reference(list(time = "exact_time", ties = "efron", time_knots = 3, strata = "site"), 5.5),
  `efron all` = reference(c(list(time = "time", ties = "efron", time_knots = 3), extras), 6, 3),
  `breslow all` = reference(c(list(time = "time", ties = "breslow", time_knots = 3), extras), 6)
), "varying.json")
