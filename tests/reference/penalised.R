# Writes penalised.json, after folds.py. Run it in this folder: Rscript penalised.R
source("common.R")
suppressMessages(library(glmnet))
glmnet.control(fdev = 0, devmax = 1)
exact <- list(thresh = 1e-15, maxit = 1e7)

folds <- read.csv("folds.csv")
x <- as.matrix(cohort[c("age", "size", "marker", "family", "weight", "known")])
# Sixty columns that any language can make again, for the first forty rows.
wide <- outer(1:40, 1:60, function(i, j) sin(i * i * j + j * j))
family <- c(cox = "cox", logistic = "binomial", linear = "gaussian")
outcome <- function(kind) switch(kind, cox = Surv(cohort$time, cohort$status), logistic = cohort$status, linear = cohort$exact_time)

given <- function(kind, method, penalty, variant) {
  columns <- if (variant == "wide") wide else x
  factor <- c(variant != "forced", rep(1, ncol(columns) - 1))
  y <- outcome(kind)[seq_len(nrow(columns))]
  # glmnet scales the penalty factors to a mean of 1, so a forced term strengthens the penalty on the others.
  fit <- glmnet(columns, y, family[[kind]],
    alpha = +(method == "lasso"), lambda = penalty * mean(factor) * 2^(6:0), penalty.factor = factor, control = exact,
    weights = if (variant == "weights") cohort$weight, offset = if (variant == "offset") cohort$entry / 10,
    cox.ties = if (variant == "breslow") "breslow" else "efron"
  )
  list(kind = kind, method = method, penalty = penalty, variant = variant, estimate = unname(coef(fit)[, 7]))
}

validated <- function(kind, method, time = "exact_time") {
  y <- if (kind == "cox") Surv(cohort[[time]], cohort$status) else outcome(kind)
  largest <- glmnet(x, y, family[[kind]], cox.ties = "efron")$lambda[1]
  penalties <- largest * 10^(if (method == "lasso") seq(0, -4, length.out = 100) else seq(3, -3, length.out = 100))
  cv <- function(columns, ...) cv.glmnet(columns, y, family = family[[kind]], alpha = +(method == "lasso"), lambda = penalties, foldid = folds[[kind]], control = exact, cox.ties = "efron", ...)
  # The program scales the columns once. By default glmnet scales them again in each fold.
  z <- scale(x) * sqrt(n / (n - 1))
  once <- cv(z, standardize = FALSE)
  # cv.glmnet judges tied times by Breslow's likelihood whatever it fitted, and divides a linear ridge penalty by each
  # fold's own outcome SD. For those two, glmnet only fits the folds.
  if (time == "time" || (kind == "linear" && method == "ridge")) {
    spread <- function(rows) if (kind == "linear") sqrt(mean((y[rows] - mean(y[rows]))^2)) else 1
    losses <- sapply(1:10, function(fold) {
      train <- folds[[kind]] != fold
      fit <- glmnet(z[train, ], y[train], family[[kind]], alpha = +(method == "lasso"), lambda = penalties * spread(train) / spread(TRUE), standardize = FALSE, control = exact, cox.ties = "efron")
      apply(predict(fit, z), 2, function(eta) {
        if (kind == "linear") mean((y - eta)[!train]^2) else 2 * (coxph(y ~ offset(eta), subset = train)$loglik - coxph(y ~ offset(eta))$loglik) / sum(!train)
      })
    })
    once <- list(cvm = unname(rowMeans(losses)), cvsd = unname(apply(losses, 1, sd)) / sqrt(10))
    best <- which.min(once$cvm)
    once[c("lambda.min", "lambda.1se")] <- penalties[c(best, which(once$cvm <= once$cvm[best] + once$cvsd[best])[1])]
  }
  usual <- cv(x)
  list(
    kind = kind, method = method, time = time, penalties = penalties, deviance = once$cvm, se = once$cvsd,
    best = once$lambda.min, one_se = once$lambda.1se, usual = c(usual$lambda.min, usual$lambda.1se)
  )
}

fits <- paths <- list()
for (kind in names(family)) for (method in c("lasso", "ridge")) {
  paths[[paste(kind, method)]] <- validated(kind, method)
  if (kind == "cox") paths[[paste(kind, method, "tied")]] <- validated(kind, method, "time")
  for (variant in c("plain", "forced", "wide", "weights", "offset", if (kind == "cox") "breslow")) {
    fits[[paste(kind, method, variant)]] <- given(kind, method, if (method == "lasso") 0.04 else 0.3, variant)
  }
}
save_json(list(fits = fits, paths = paths), "penalised.json")
