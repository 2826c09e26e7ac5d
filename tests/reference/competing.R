# Competing risks: writes competing.csv (simulated, with tied times) and competing.json. Run it in this folder.
suppressMessages({library(survival); library(cmprsk); library(riskRegression); library(prodlim); library(pec)})
source("common.R")

set.seed(9)
n <- 600
d <- data.frame(age = round(rnorm(n, 62, 10)), size = round(rlnorm(n, 1, 0.4), 2), grade = sample(1:3, n, TRUE))
first <- rexp(n, 0.012 * exp(0.02 * (d$age - 62) + 0.3 * (d$size - 3) + 0.35 * (d$grade - 2)))
second <- rexp(n, 0.010 * exp(0.06 * (d$age - 62) - 0.2 * (d$grade - 2)))
censored <- runif(n, 5, 120)
d$exact_time <- round(pmin(first, second, censored), 6)
d$time <- ceiling(d$exact_time)
d$status <- ifelse(censored < pmin(first, second), 0, ifelse(first < second, 1, 2))
write.csv(d, "competing.csv", row.names = FALSE)
d$grade <- factor(d$grade)
horizon <- 48
times <- c(12, 48, 72)
out <- list()

curves <- cuminc(d$time, d$status, d$grade)
multi <- summary(survfit(Surv(time, factor(status)) ~ grade, d), times = times)
out$curves <- list(gray = unname(curves$Tests[, "stat"]), cuminc = unname(timepoints(curves, times)$est),
                   se = matrix(multi$std.err[, 2], 3, byrow = TRUE))

columns <- function(data) cbind(basis(data$age, c(50, 62, 75)), data$size, data$grade == 2, data$grade == 3)
for (time in c("time", "exact_time")) {
  fit <- crr(d[[time]], d$status, columns(d), gtol = 1e-12, maxiter = 50)
  risk <- predict(fit, columns(d[1:5, ]))
  out$fine_gray[[time]] <- list(coefficients = unname(fit$coef), se = sqrt(diag(fit$var)),
                                risk = risk[max(which(risk[, 1] <= horizon)), -1])
}

formula <- ~ age + size + grade
both <- coxph(update(formula, Surv(time, factor(status)) ~ .), d, id = seq_len(n), ties = "breslow")
states <- summary(survfit(both, d[1:5, ]), times = horizon)
untied <- d[names(d) != "time"]
csc <- CSC(Hist(exact_time, status) ~ age + size + grade, data = untied)
predicted <- predict(csc, untied[1:5, ], times = horizon, cause = 1, se = TRUE)
out$cause_specific <- list(
  survival_coefficients = unname(coef(both)), survival_risk = drop(states$pstate[, , 2]),
  coefficients = unname(unlist(coef(csc))), risk = drop(predicted$absRisk), se = drop(predicted$absRisk.se))

# A Fine-Gray model of the first half, judged in the second. Score takes a patient censored at the horizon itself as
# unknown and we as free of the event, so the horizon lies between two times.
horizon <- 48.5
old <- d[1:300, ]
new <- d[301:600, ]
for (time in c("time", "exact_time")) {
  new$t <- new[[time]]
  risk <- predict(crr(old[[time]], old$status, columns(old), gtol = 1e-12, maxiter = 50), columns(new))
  risk <- risk[max(which(risk[, 1] <= horizon)), -1]
  score <- Score(list(model = risk), formula = Hist(t, status) ~ 1, data = new[c("t", "status")], times = horizon, cause = 1, summary = "ipa")
  observed <- function(rows) summary(survfit(Surv(t, factor(status, 0:2)) ~ 1, new[rows, ]), times = horizon)$pstate[2]
  cut <- ifelse(new$t > horizon, 0, new$status)
  slope <- crr(new$t, cut, log(-log(1 - risk)), gtol = 1e-12, maxiter = 50)
  outlasting <- ifelse(cut == 2, 1e6, new$t)
  # pec also pairs events at the same time, which Harrell's and Uno's C do not. With ties the pairs are listed by hand.
  uncensored <- prodlim(Hist(t, status != 0) ~ 1, new, reverse = TRUE)
  g <- sapply(new$t - 0.5, function(before) predict(uncensored, times = before))
  later <- outer(new$t, new$t + 0.5 * (new$status == 0), "<")
  gone <- outer(new$t, new$t, ">=") & rep(new$status == 2, each = nrow(new))
  pairs <- (cut == 1) / g * (later / g + gone / rep(g, each = nrow(new)))
  benefit <- sapply(c(0.3, 0.4), function(at) {
    treated <- risk >= at
    mean(treated) * (observed(treated) - (1 - observed(treated)) * at / (1 - at))
  })
  out$external[[time]] <- list(
    auc = score$AUC$score$AUC, auc_se = score$AUC$score$se,
    brier = score$Brier$score$Brier[2], brier_se = score$Brier$score$se[2], scaled_brier = score$Brier$score$IPA[2],
    oe = observed(TRUE) / mean(risk), calibration_slope = unname(slope$coef), calibration_slope_se = sqrt(drop(slope$var)),
    c = concordance(Surv(outlasting, cut == 1) ~ risk, reverse = TRUE)$concordance,
    uno_c = if (time == "time") sum(pairs * outer(risk, risk, ">")) / sum(pairs) else
      cindex(list(m = matrix(risk)), formula = Hist(t, status) ~ 1, data = new, eval.times = horizon, cause = 1,
             verbose = FALSE)$AppCindex$m,
    net_benefit = benefit)
}
save_json(out, "competing.json")
