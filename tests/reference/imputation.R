# Multiple imputation: writes imputation.csv (simulated, missing at random) and imputation.json. Run it in this folder.
suppressMessages(library(mice))
source("common.R")

set.seed(4)
n <- 800
age <- rnorm(n, 60, 10)
marker <- 0.05 * (age - 60) + rnorm(n)
grade <- cut(marker + rnorm(n), c(-Inf, -0.7, 0.7, Inf), c("a", "b", "c"))
smoker <- rbinom(n, 1, plogis(0.5 * marker))
lp <- 0.03 * (age - 60) + 0.5 * marker + 0.3 * (grade == "b") + 0.6 * (grade == "c") + 0.4 * smoker
event <- rexp(n, 0.01 * exp(lp))
censored <- runif(n, 10, 100)
d <- data.frame(age = round(age), marker = round(marker, 2), grade, smoker, time = round(pmin(event, censored), 3),
                status = as.integer(event < censored), score = round(lp + rnorm(n), 2))
d$marker[runif(n) < plogis(-1.6 + d$status + 0.04 * (d$age - 60))] <- NA
d$grade[runif(n) < plogis(-1.8 + 0.6 * d$status)] <- NA
d$smoker[runif(n) < 0.1] <- NA
write.csv(d, "imputation.csv", row.names = FALSE, na = "")

d$hazard <- nelsonaalen(d, "time", "status")
d$smoker <- factor(d$smoker)
predictors <- c("age", "marker", "grade", "smoker")
kinds <- list(
  cox = list(c("status", "hazard"), function(x, f) coxph(update(f, Surv(d$time, status) ~ .), x)),
  logistic = list("status", function(x, f) glm(update(f, status ~ .), binomial, x)),
  linear = list("score", function(x, f) lm(update(f, score ~ .), x)))
out <- list()
for (kind in names(kinds)) {
  imputed <- mice(d[c(predictors, kinds[[kind]][[1]])], m = 200, maxit = 10, seed = 1, printFlag = FALSE)
  fits <- lapply(complete(imputed, "all"), kinds[[kind]][[2]], ~ age + marker + grade + smoker)
  pooled <- summary(pool(fits))
  out[[kind]] <- list(estimate = pooled$estimate, se = pooled$std.error)
}

# Rubin's rules themselves, on five given imputations. Their values are in the order of the file.
five <- complete(imputed, "all")[1:5]
out$draws <- lapply(c(marker = "marker", grade = "grade", smoker = "smoker"), function(name)
  t(sapply(five, function(x) (as.numeric(x[[name]]) - (name != "marker"))[is.na(d[[name]])])))
for (kind in names(kinds)) {
  fits <- lapply(five, function(x) kinds[[kind]][[2]](cbind(x, status = d$status), ~ age + marker + grade + smoker))
  pooled <- pool(fits, dfcom = if (kind == "linear") n - 6 else 1e12)
  table <- summary(pooled)
  grade <- grep("grade", names(coef(fits[[1]])))
  d1 <- mitml:::.D1(sapply(fits, function(f) coef(f)[grade]), sapply(fits, function(f) vcov(f)[grade, grade], simplify = "array"), NULL)
  out$rules[[kind]] <- list(estimate = table$estimate, se = table$std.error, p = table$p.value, df = table$df,
                            missing_information = pooled$pooled$fmi, d1 = d1$F, d1_df = d1$v)
}
zph <- sapply(five, function(x) {
  x <- cbind(x, status = d$status, time = d$time)
  cox.zph(coxph(Surv(time, status) ~ age + marker + grade + smoker, x))$table["GLOBAL", "chisq"]
})
d2 <- mitml:::.D2(zph, 5)
out$rules$d2_p <- pf(d2$F, 5, d2$v, lower.tail = FALSE)
save_json(out, "imputation.json")
