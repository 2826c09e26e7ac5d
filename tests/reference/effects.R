# Writes effects.json from cohort.csv. Run it in this folder: Rscript effects.R
library(survival)

cohort <- transform(read.csv("cohort.csv"), grade = factor(grade), site = factor(site), w = weight / mean(weight))
knots <- c(40, 55, 70)
basis <- function(age) Hmisc::rcspline.eval(age, knots, inclx = TRUE)
cohort[c("a1", "a2")] <- basis(cohort$age)
cases <- list(
  cox = list(kind = "cox"), strata = list(kind = "cox", strata = TRUE), cox_robust = list(kind = "cox", robust = TRUE),
  logistic = list(kind = "logistic"), logistic_robust = list(kind = "logistic", robust = TRUE),
  linear = list(kind = "linear"), linear_robust = list(kind = "linear", robust = TRUE)
)

# The coefficients that are not aliased, their covariance, the residual df and the log likelihood.
fit <- function(case, terms, rows = cohort) {
  robust <- isTRUE(case$robust)
  if (!robust) rows$w <- 1
  if (case$kind == "cox") {
    left <- if (isTRUE(case$strata)) "Surv(entry, time, status) ~ strata(site) +" else "Surv(time, status) ~"
    formula <- as.formula(paste(left, terms, if (robust) "+ cluster(family)"))
    model <- coxph(formula, rows, weights = w, eps = 1e-11, model = TRUE)
    known <- !is.na(coef(model))
    return(list(b = coef(model)[known], v = vcov(model)[known, known, drop = FALSE], df = Inf, l = model$loglik[2], model = model))
  }
  linear <- case$kind == "linear"
  formula <- as.formula(paste(if (linear) "exact_time ~" else "status ~", terms))
  model <- glm(formula, if (linear) gaussian else quasibinomial, rows, weights = w, epsilon = 1e-13, maxit = 100)
  v <- summary(model)$cov.unscaled
  if (robust) {
    scores <- rowsum(model.matrix(model)[, colnames(v)] * rows$w * (model$y - fitted(model)), rows$family)
    v <- v %*% crossprod(scores) %*% v
  } else if (linear) v <- v * summary(model)$dispersion
  list(b = coef(model)[colnames(v)], v = v, df = if (linear && !robust) model$df.residual else Inf, l = -deviance(model), model = model)
}
effect <- function(case, f, weights) {
  at <- names(weights)
  se <- sqrt(drop(weights %*% f$v[at, at, drop = FALSE] %*% weights))
  ends <- sum(weights * f$b[at]) + c(0, -1, 1) * qt(0.975, f$df) * se
  c(if (case$kind == "linear") ends else exp(ends), 2 * pt(-abs(ends[1] / se), f$df))
}
wald <- function(f, pattern) {
  at <- grep(pattern, names(f$b))
  pf(drop(f$b[at] %*% solve(f$v[at, at], f$b[at])) / length(at), length(at), f$df, lower.tail = FALSE)
}
against <- function(value, reference) setNames(drop(basis(value) - basis(reference)), c("a1", "a2"))

robust_score <- function(at, case, line) {
  rows <- transform(cohort, hinge = pmax(age - at, 0))
  influence <- if (case$kind == "cox") {
    null <- coxph(Surv(time, status) ~ hinge + age + size + grade, rows, weights = w, init = c(0, line$b), iter.max = 0, model = TRUE)
    residuals(null, "dfbeta", weighted = TRUE)[, 1]
  } else {
    rest <- lm.wfit(model.matrix(line$model), rows$hinge, line$model$weights)$residuals
    rest * rows$w * (line$model$y - fitted(line$model))
  }
  sum(influence) / sqrt(sum(rowsum(influence, rows$family)^2))
}

reference <- function(case) {
  full <- fit(case, "a1 + a2 + size + grade")
  crossed <- fit(case, "(a1 + a2) * site + size + grade")
  change <- against(65, 50)
  patient <- data.frame(a1 = 65, a2 = basis(65)[2], size = median(cohort$size), grade = factor(1, 1:3), site = "b")
  absolute <- if (case$kind == "cox") NULL else predict(crossed$model, patient, type = "response")
  if (case$kind == "cox" && !isTRUE(case$robust)) {
    model <- if (isTRUE(case$strata)) {
      coxph(Surv(entry, time, status) ~ strata(site) + a1 + a2 + I(a1 * (site == "b")) + I(a2 * (site == "b")) +
        I(a1 * (site == "c")) + I(a2 * (site == "c")) + size + grade, cohort)
    } else coxph(Surv(time, status) ~ (a1 + a2) * site + size + grade, cohort)
    patient$site <- factor("b", levels(cohort$site))
    curve <- summary(survfit(model, patient, conf.type = "log-log"), times = 6)
    absolute <- 1 - c(curve$surv, curve$upper, curve$lower)
  }
  pieces <- function(at) fit(case, "below + above + size + grade", transform(cohort, below = pmin(age - at, 0), above = pmax(age - at, 0)))
  inner <- Filter(function(at) min(mean(cohort$age < at), mean(cohort$age > at)) >= 0.05, sort(unique(cohort$age)))
  grid <- seq(min(inner), max(inner), 0.5)
  fits <- lapply(grid, pieces)
  top <- grid[which.max(sapply(fits, `[[`, "l"))]
  at <- optimize(function(at) pieces(at)$l, pmin(pmax(top + c(-0.5, 0.5), min(inner)), max(inner)), maximum = TRUE, tol = 1e-6)$maximum
  line <- fit(case, "age + size + grade")
  z <- if (isTRUE(case$robust)) sapply(grid, robust_score, case, line) else sapply(fits, function(f) {
    size <- if (case$kind == "linear") {
      -qnorm(effect(case, f, c(below = -1, above = 1))[4] / 2)
    } else sqrt((f$l - line$l) * if (case$kind == "cox") 2 else 1)
    sign(f$b[["above"]] - f$b[["below"]]) * size
  })
  m <- max(abs(z))
  within <- function(level, terms, weights) effect(case, fit(case, terms, cohort[level, ]), weights)
  list(
    spline = effect(case, full, change), spline_tests = c(wald(full, "^a[12]"), wald(full, "^a2")),
    grouped = effect(case, crossed, c(change, setNames(change, c("a1:siteb", "a2:siteb")))),
    grouped_tests = c(wald(crossed, "^a[12]"), wald(crossed, "^a2"), wald(crossed, ":")), absolute = as.list(unname(absolute)),
    alone = effect(case, fit(case, "grade"), c(grade3 = 1)), alone_p = wald(fit(case, "a1 + a2"), "^a[12]"),
    together = effect(case, full, c(grade3 = 1)),
    site_b = within(cohort$site == "b", "a1 + a2 + size + grade", c(size = 10)),
    grade_2 = within(cohort$grade == 2, "a1 + a2 + size", c(size = 10)),
    interactions = c(wald(fit(case, "a1 + a2 + size * site + grade"), ":"), wald(fit(case, "a1 + a2 + size * grade"), ":")),
    breakpoint = at, slopes = unname(pieces(at)$b[c("below", "above")]),
    davies = min(1, 2 * pnorm(-m) + sum(abs(diff(z))) * exp(-m^2 / 2) / sqrt(2 * pi))
  )
}
jsonlite::write_json(lapply(cases, reference), "effects.json", digits = 10, auto_unbox = TRUE, pretty = TRUE)
