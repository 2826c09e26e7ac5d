# Writes regression.json: logistic and linear models, and interactions. Run it in this folder: Rscript regression.R
source("common.R")
cohort$x <- cbind(basis(cohort$age, age_knots), cohort$size, cohort$grade == 2, cohort$grade == 3)

prepared <- function(kind, options) {
  data <- cohort
  data$y <- if (kind == "linear") data$exact_time else data$status
  data$w <- if (is.null(options$weights)) 1 else data$weight / mean(data$weight)
  data$o <- if (is.null(options$offset)) 0 else data$known
  data
}
regress <- function(kind, formula, data) {
  environment(formula) <- environment()
  if (kind == "linear") lm(formula, data, weights = w, offset = o)
  else suppressWarnings(glm(formula, binomial, data, weights = w, offset = o, control = exactly))
}
# R's own logLik rounds a binomial model's weights, and takes a linear model's to be precisions.
log_likelihood <- function(fit) if (inherits(fit, "glm")) -deviance(fit) / 2 else -n / 2 * (log(2 * pi * deviance(fit) / n) + 1)

fitted_case <- function(kind, options) {
  data <- prepared(kind, options)
  fit <- regress(kind, y ~ x, data)
  robust <- !is.null(options$weights) || !is.null(options$cluster)
  b <- unname(coef(fit))
  v <- if (!robust) vcov(fit) else sandwich::vcovCL(fit, if (is.null(options$cluster)) seq_len(n) else data$family, type = "HC0", cadjust = FALSE)
  df <- if (kind == "linear" && !robust) fit$df.residual else Inf
  limits <- function(rows, shift = 0) {
    se <- sqrt(rowSums(rows %*% v * rows))
    ends <- t(drop(rows %*% b) + shift + outer(se, c(0, -1, 1) * qt(0.975, df)))
    unname(ends)
  }
  sets <- list(2:4, 5, 6:7, 3:4)
  chi2 <- sapply(sets, wald, b = b, v = v)
  ages <- basis(quantile(data$age, c(0.25, 0.75, 0.5)), age_knots)
  effects <- limits(rbind(cbind(0, sweep(ages[1:2, ], 2, ages[3, ]), 0, 0, 0), diag(7)[6:7, ]))
  predictions <- limits(cbind(1, data$x[1:6, ]), data$o[1:6])
  l <- c(log_likelihood(regress(kind, y ~ 1, data)), log_likelihood(fit))
  summary <- list(log_likelihood = if (is.null(options$weights)) c(logLik(fit)) else l[2], lr_chi2 = 2 * diff(l), wald_chi2 = wald(b, v, 2:7))
  if (is.null(options$weights)) summary$aic <- AIC(fit)
  if (kind == "linear") {
    shown <- summary(lm(y - o ~ x, data, weights = w))
    summary <- c(summary, r2 = shown$r.squared, adjusted_r2 = shown$adj.r.squared, residual_sd = shown$sigma)
  } else {
    data$eta <- round(fit$linear.predictors, 11)
    pairs <- if (is.null(options$cluster)) concordance(y ~ eta, data, weights = w) else concordance(y ~ eta, data, weights = w, cluster = family)
    summary <- c(summary, nagelkerke_r2 = nagelkerke(l, n), c = pairs$concordance)
  }
  list(
    kind = kind, options = options, summary = summary, c_se = if (kind == "logistic") sqrt(c(pairs$var)) else 0,
    estimate = b, se = unname(sqrt(diag(v))), p = unname(2 * pt(-abs(b / sqrt(diag(v))), df)), limits = limits(diag(7))[2:3, ],
    chi2 = chi2, test_p = pf(chi2 / lengths(sets), lengths(sets), df, lower.tail = FALSE),
    effects = if (kind == "linear") effects else exp(effects), predictions = if (kind == "linear") predictions else plogis(predictions)
  )
}

# Each resample as repeated rows: the three measures on itself, then on the original rows.
resampled_case <- function(kind, options) {
  data <- prepared(kind, options)
  judge <- function(rows, b) {
    rows$x <- apply(rows$x, 1, function(x) sum(x * b[-1])) + b[1]
    again <- regress(kind, y ~ x, rows)
    null <- regress(kind, y ~ 1, rows)
    squares <- with(rows, sum(w * (y - x - o)^2))
    rows$eta <- round(rows$x + rows$o, 11)
    unname(if (kind == "linear") c(1 - squares / deviance(null), coef(again)[2], squares / sum(rows$w))
    else c(concordance(y ~ eta, rows, weights = w)$concordance, coef(again)[2], nagelkerke(-c(deviance(null), deviance(again)) / 2, nrow(rows))))
  }
  found <- t(apply(draws(options$cluster), 1, function(counts) {
    resample <- data[rep(seq_len(n), counts), ]
    b <- coef(regress(kind, y ~ x, resample))
    c(judge(resample, b), judge(data, b))
  }))
  list(kind = kind, options = options, apparent = judge(data, coef(regress(kind, y ~ x, data))), training = found[, 1:3], test = found[, 4:6])
}

validated <- function(fit, rows) {
  set.seed(3)
  table <- unclass(validate(fit, B = 20))
  set.seed(3)
  counts <- replicate(20, paste(tabulate(sample(n, replace = TRUE), n), collapse = ""))
  list(counts = counts, means = unname(table[rows, c("index.orig", "training", "test")]))
}

interaction_case <- function(kind, partner, options = setNames(list(), character())) {
  second <- if (partner == "grade") "rcs(size, size_knots) + grade + rcs(age, age_knots):grade" else "rcs(size, size_knots) + grade + rcs(age, age_knots):rcs(size, size_knots)"
  outcome <- c(cox = "Surv(time, status)", logistic = "status", linear = "exact_time")[kind]
  formula <- as.formula(paste(outcome, "~ rcs(age, age_knots) +", second, if (length(options)) "+ strat(site)"))
  fit <- switch(kind, cox = cph(formula, cohort, eps = 1e-12, tol = 1e-14), logistic = lrm(formula, cohort, eps = 1e-12), linear = ols(formula, cohort))
  table <- unclass(anova(fit, test = "Chisq", tol = 1e-15))
  labels <- trimws(rownames(table))
  starts <- sapply(c("age ", "size", "grade", "age * "), function(name) which(startsWith(paste0(labels, " "), name))[1])
  curved <- sapply(starts[-3], function(start) which(startsWith(labels, "Nonlinear") & seq_along(labels) > start)[1])
  held <- list(size = median(cohort$size), grade = "1", site = "a")[c(TRUE, TRUE, length(options) > 0)]
  held[[partner]] <- if (partner == "grade") levels(cohort$grade) else unname(quantile(cohort$size, 1:3 / 4))
  change <- contrast(fit, c(age = unname(quantile(cohort$age, 0.25)), held), c(age = median(cohort$age), held))
  list(
    kind = kind, partner = partner, options = options, chi2 = unname(table[starts, "Chi-Square"]), df = unname(table[starts, "d.f."]),
    nonlinear_chi2 = unname(table[curved, "Chi-Square"]), linear = unname(change$Contrast), se = unname(change$SE)
  )
}

extras <- list(weights = "weight", cluster = "family", offset = "known")
settings <- c(list(plain = extras[0], all = extras), lapply(setNames(nm = names(extras)), function(name) extras[name]))
fits <- resamples <- interactions <- list()
for (kind in c("logistic", "linear")) {
  for (name in names(settings)) fits[[paste(kind, name)]] <- fitted_case(kind, settings[[name]])
  resamples[[kind]] <- resampled_case(kind, list(cluster = "row"))
  resamples[[paste(kind, "all")]] <- resampled_case(kind, extras)
}
for (partner in c("grade", "size")) {
  for (kind in c("cox", "logistic", "linear")) interactions[[paste(kind, partner)]] <- interaction_case(kind, partner)
  interactions[[paste("strata", partner)]] <- interaction_case("cox", partner, list(strata = "site"))
}
validate <- list(
  logistic = validated(lrm(status ~ rcs(age, age_knots) + size + grade, cohort, x = TRUE, y = TRUE), c("Dxy", "Slope", "R2")),
  linear = validated(ols(exact_time ~ rcs(age, age_knots) + size + grade, cohort, x = TRUE, y = TRUE), c("R-square", "Slope", "MSE"))
)
save_json(list(fits = fits, resamples = resamples, validate = validate, interactions = interactions), "regression.json")
