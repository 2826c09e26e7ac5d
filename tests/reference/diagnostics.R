# Writes diagnostics.json from cohort.csv. Run it in this folder: Rscript diagnostics.R
suppressMessages(library(rms))
library(survival)

cohort <- transform(read.csv("cohort.csv"), grade = factor(grade))
basis <- function(x, count) if (count) Hmisc::rcspline.eval(x, nk = count, inclx = TRUE) else x
# Every tenth point, in the order in which the program keeps them, within the range that it plots.
sampled <- function(x, y, limits = range(x)) {
  y <- y[order(x, y)][sort(x) >= limits[1] & sort(x) <= limits[2]]
  unname(y[seq(1, length(y), 10)])
}

# A weighted line with tricube weights at one place, and its HC3 error summed within clusters.
local_line <- function(x, y, w, id, place) {
  distance <- abs(x - place) / sort(abs(x - place))[floor(2 / 3 * length(x) + 1e-7)]
  kernel <- w * ifelse(distance <= 0.001, 1, ifelse(distance > 0.999, 0, (1 - distance^3)^3))
  used <- kernel > 0
  fit <- lm(y ~ I(x - place), weights = kernel, subset = used)
  scores <- rowsum(model.matrix(fit) * kernel[used] * residuals(fit) / (1 - hatvalues(fit)), id[used])
  list(value = place, estimate = coef(fit)[[1]], se = sqrt(sum((scores %*% summary(fit)$cov.unscaled[, 1])^2)))
}

reference <- function(kind, options = list(), interaction = FALSE) {
  has <- function(option) !is.null(options[[option]])
  data <- cohort
  data$w <- if (has("weights")) data$weight / mean(data$weight) else 1
  data$id <- if (has("cluster")) data$family else seq_len(nrow(data))
  data$y <- switch(kind, logistic = data$status, linear = data$exact_time,
    cox = if (has("entry")) Surv(data$entry, data$time, data$status) else Surv(data$time, data$status))
  robust <- has("weights") || has("cluster")
  model <- function(terms, age = 0, size = 0) {
    data$a <- basis(data$age, age)
    data$s <- basis(data$size, size)
    formula <- reformulate(c(terms, "grade", if (has("strata")) "strata(site)", if (has("offset")) "offset(known)"), "y")
    if (kind == "cox") {
      coxph(formula, data, weights = w, cluster = id, robust = TRUE, ties = if (has("ties")) options$ties else "efron",
        eps = 1e-11, toler.chol = 1e-13, model = TRUE, x = TRUE)
    } else {
      glm(formula, if (kind == "linear") gaussian else quasibinomial, data, weights = w, epsilon = 1e-14)
    }
  }
  terms <- c("a", "s", if (interaction) "a:s")

  fit <- model(terms, 4)
  variance <- if (kind == "cox") {
    if (robust) fit$var else fit$naive.var
  } else if (robust) {
    crossprod(rowsum(model.matrix(fit) * fit$weights * fit$residuals, data$id) %*% summary(fit)$cov.unscaled)
  } else {
    vcov(fit, dispersion = if (kind == "logistic") 1)
  }
  columns <- grep("^a", names(coef(fit)))
  curved <- columns[-c(1, 4)]
  found <- list(kind = kind, options = options, interaction = interaction,
    chi2 = drop(coef(fit)[curved] %*% solve(variance[curved, curved], coef(fit)[curved])))

  plain <- model(if (kind == "cox") "s" else c("a", "s"))
  y <- if (kind == "cox") residuals(plain, "martingale") else residuals(plain, "partial")[, "a"]
  found$residuals <- sampled(data$age, y, quantile(data$age, c(0.01, 0.99)))
  found$smoother <- local_line(data$age, y, if (kind == "cox") data$w else plain$weights, data$id, median(data$age))

  found$forms <- t(sapply(c(0, 3:7), function(count) {
    fit <- model(terms, count, 4)
    n <- nrow(data)
    if (kind == "linear") {
      return(c(1 - fit$deviance / fit$null.deviance, n * (log(2 * pi * fit$deviance / n) + 1) + 2 * fit$rank + 2))
    }
    loglik <- if (kind == "cox") fit$loglik else -c(fit$null.deviance, fit$deviance) / 2
    c <- if (kind == "cox") concordance(fit) else concordance(data$y ~ round(fit$linear.predictors, 10), weights = data$w)
    c(expm1(-2 * diff(loglik) / n) / expm1(2 * loglik[1] / n), 2 * length(coef(fit)) - 2 * loglik[2], 2 * c$concordance - 1)
  }))

  if (kind == "cox") {
    zph <- cox.zph(fit, terms = TRUE)
    # cox.zph scales by the number of deaths. With weights, the program scales by their total weight.
    constant <- sapply(fit$assign, function(at) if (length(at) == 1) coef(fit)[[at]] else 1)
    y <- t(constant + (t(zph$y) - constant) * mean(data$w[data$status == 1]))
    found$schoenfeld <- list(chi2 = unname(zph$table[, "chisq"]), constant = unname(constant),
      value = sampled(zph$x, zph$x), residuals = t(apply(y, 2, sampled, x = zph$x)))
  }
  found
}

shared <- list(weights = "weight", offset = "known", cluster = "family")
cases <- list()
for (kind in c("cox", "logistic", "linear")) {
  cases[[kind]] <- reference(kind)
  cases[[paste(kind, "with everything")]] <-
    reference(kind, c(shared, if (kind == "cox") list(strata = "site", entry = "entry")), TRUE)
}
cases$breslow <- reference("cox", list(ties = "breslow", strata = "site"))

smoothed <- function(x, span) {
  x <- if (x == "mostly_zero") pmax(cohort$age - 65, 0) else cohort[[x]]
  curve <- lowess(x, cohort$exact_time, span, iter = 0, delta = 0)
  curve$y[!duplicated(curve$x)]
}
lowess <- sapply(c("age", "size", "marker", "mostly_zero"), function(x) t(sapply(c(0.1, 2 / 3), smoothed, x = x)), simplify = FALSE)

versions <- sapply(c("survival", "Hmisc"), function(name) format(packageVersion(name)), simplify = FALSE)
jsonlite::write_json(list(versions = versions, lowess = lowess, cases = cases), "diagnostics.json", digits = I(11), auto_unbox = TRUE, pretty = TRUE)
