# Writes bootstrap.json, after cox.R and draws.py. Run it in this folder: Rscript bootstrap.R
suppressMessages(library(rms))
library(survival)

cohort <- transform(read.csv("cohort.csv"), grade = factor(grade))
n <- nrow(cohort)
knots <- Hmisc::rcspline.eval(cohort$age, nk = 4, knots.only = TRUE)
cohort$x <- cbind(Hmisc::rcspline.eval(cohort$age, knots, inclx = TRUE), cohort$size, cohort$grade == 2, cohort$grade == 3)

# Each resample as repeated rows: C, slope and R2 on itself, then on the original rows.
by_resample <- function(options) {
  has <- function(option) !is.null(options[[option]])
  data <- cohort
  data$w <- if (has("weights")) data$weight / mean(data$weight) else 1
  data$o <- if (has("offset")) data$known - mean(data$known) else 0
  data$s <- if (has("strata")) data$site else "all"
  data$y <- if (has("entry")) Surv(data$entry, data$time, data$status) else Surv(data$time, data$status)
  cox <- function(rows) {
    coxph(y ~ x + strata(s) + offset(o), rows, weights = w, ties = options$ties, robust = FALSE, eps = 1e-11)
  }
  judge <- function(rows, coefficients) {
    rows$x <- apply(rows$x, 1, function(x) sum(x * coefficients))
    recalibrated <- cox(rows)
    rows$eta <- round(rows$x + rows$o, 11)
    l <- recalibrated$loglik
    c(
      concordance(y ~ eta + strata(s), rows, weights = w, reverse = TRUE)$concordance,
      unname(coef(recalibrated)),
      (1 - exp(-2 * diff(l) / nrow(rows))) / (1 - exp(2 * l[1] / nrow(rows)))
    )
  }
  draws <- as.matrix(read.csv(sprintf("draws_%s.csv", options$cluster), header = FALSE))
  found <- t(apply(draws, 1, function(counts) {
    resample <- data[rep(seq_len(n), counts), ]
    coefficients <- coef(cox(resample))
    c(judge(resample, coefficients), judge(data, coefficients))
  }))
  list(options = options, apparent = judge(data, coef(cox(data))), training = found[, 1:3], test = found[, 4:6])
}

extras <- list(weights = "weight", entry = "entry", strata = "site", offset = "known", cluster = "family")
cases <- list(
  efron = by_resample(list(ties = "efron", cluster = "row")),
  breslow = by_resample(list(ties = "breslow", cluster = "row")),
  `efron all` = by_resample(c(list(ties = "efron"), extras)),
  `breslow all` = by_resample(c(list(ties = "breslow"), extras))
)

# rms::validate itself, with the resamples that its seed draws.
fit <- cph(Surv(time, status) ~ rcs(age, knots) + size + grade, cohort, x = TRUE, y = TRUE, eps = 1e-10)
set.seed(3)
table <- unclass(validate(fit, B = 20, eps = 1e-10))
set.seed(3)
counts <- replicate(20, paste(tabulate(sample(n, replace = TRUE), n), collapse = ""))
columns <- c(apparent = "index.orig", training = "training", test = "test", corrected = "index.corrected")
rows <- c(dxy = "Dxy", calibration_slope = "Slope", nagelkerke_r2 = "R2")
means <- lapply(rows, function(row) lapply(columns, function(column) table[row, column]))

jsonlite::write_json(
  list(cases = cases, validate = list(counts = counts, means = means)), "bootstrap.json",
  digits = I(11), auto_unbox = TRUE, pretty = TRUE
)
