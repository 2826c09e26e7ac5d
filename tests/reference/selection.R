# Writes selection.json: Firth's correction, backward elimination and forms by AIC. Run it here: Rscript selection.R
source("common.R")
library(logistf)

# `sign` marks five patients who all had the event, `single` one who had not, and `score` separates completely.
cohort$sign <- as.integer(seq_len(n) %in% which(cohort$status == 1)[1:5])
cohort$single <- as.integer(seq_len(n) == which(cohort$status == 0)[1])
cohort$score <- cohort$status * 2 + cohort$age / 100
cohort$spared <- as.integer(seq_len(n) %in% which(cohort$status == 0)[1:8])

firth_logistic <- function(name) {
  formula <- as.formula(paste("status ~ size +", name))
  fit <- logistf(formula, cohort,
    control = logistf.control(maxit = 5000, lconv = 1e-11, gconv = 1e-10, xconv = 1e-10),
    plcontrol = logistpl.control(maxit = 5000, lconv = 1e-9, xconv = 1e-9)
  )
  eta <- drop(as.matrix(cohort[c("size", name)]) %*% coef(fit)[-1])
  intercept <- uniroot(function(a) sum(plogis(a + eta) - cohort$status), c(-100, 100), tol = 1e-13)$root
  # The program inverts the plain information. logistf weights each row by 1 + its leverage, which gives smaller errors.
  x <- cbind(1, as.matrix(cohort[c("size", name)]))
  covariance <- solve(crossprod(x, x * dlogis(intercept + eta)))
  list(
    kind = "logistic", name = name, estimate = unname(c(intercept, coef(fit)[-1])), se = unname(sqrt(diag(covariance))),
    limits = unname(c(fit$ci.lower[3], fit$ci.upper[3])), p = unname(fit$prob[3])
  )
}

firth_cox <- function(name, ties) {
  x <- as.matrix(cohort[c("size", name)])
  y <- Surv(cohort$time, cohort$status)
  at <- function(b) coxph.fit(x, y, NULL, NULL, b, coxph.control(iter.max = 0), NULL, ties, NULL, resid = FALSE)
  penalised <- function(b) with(at(b), loglik[1] - determinant(var)$modulus[1] / 2)
  best_size <- function(b) optimize(function(a) penalised(c(a, b)), c(-0.2, 0.2), maximum = TRUE, tol = 1e-11)
  top <- optimize(function(b) best_size(b)$objective, c(-8, 8), maximum = TRUE, tol = 1e-10)
  drop <- function(b) 2 * (top$objective - best_size(b)$objective)
  limit <- function(side) uniroot(function(b) drop(b) - qchisq(0.95, 1), sort(top$maximum + c(0, side * 6)), tol = 1e-10)$root
  b <- c(best_size(top$maximum)$maximum, top$maximum)
  list(kind = "cox", name = name, ties = ties, estimate = b, se = sqrt(diag(at(b)$var)), limits = c(limit(-1), limit(1)), p = pchisq(drop(0), 1, lower.tail = FALSE))
}

regress <- function(kind, terms) {
  formula <- as.formula(paste(c(cox = "Surv(time, status)", logistic = "status", linear = "exact_time")[kind], "~", terms))
  eval(switch(kind, cox = bquote(coxph(.(formula), curved)), logistic = bquote(glm(.(formula), binomial, curved, control = exactly)), linear = bquote(lm(.(formula), curved))))
}
curved <- cohort
curved$age <- basis(cohort$age, age_knots)

backward <- function(kind, forced) {
  full <- regress(kind, "age + size + grade + site + weight + known + family + age:grade + size:site")
  fit <- step(full, list(lower = reformulate(c("1", forced))), direction = "backward", trace = 0)
  list(
    kind = kind, forced = I(forced), removed = I(sub(":", "*", sub("- ", "", fit$anova$Step[-1]))),
    aic = fit$anova$AIC - fit$anova$AIC[1] + AIC(full), estimate = unname(coef(fit))
  )
}

forms <- function(kind) {
  form <- function(name, count) if (count == 0) sprintf("cohort$%s", name) else sprintf("basis(cohort$%1$s, knots_of(cohort$%1$s, %2$d))", name, count)
  aic <- function(age, size) AIC(regress(kind, paste(form("age", age), "+", form("size", size), "+ grade")))
  counts <- c(0, 3:7)
  table <- list(age = sapply(counts, aic, size = 4), size = sapply(counts, aic, age = 4))
  chosen <- counts[sapply(table, which.min)]
  list(aics = table, chosen = chosen, aic = aic(chosen[1], chosen[2]))
}

kinds <- setNames(nm = c("cox", "logistic", "linear"))
save_json(list(
  firth = c(lapply(c("known", "sign", "single", "score"), firth_logistic), Map(firth_cox, c("known", "spared", "spared", "single"), c("efron", "efron", "breslow", "efron"), USE.NAMES = FALSE)),
  backward = unname(c(lapply(kinds, backward, character()), lapply(kinds, backward, "family"))),
  forms = lapply(kinds, forms)
), "selection.json")
