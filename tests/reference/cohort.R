# Writes cohort.json from cohort.csv, which cox.R makes. Run it in this folder: Rscript cohort.R
library(survival)

cohort <- read.csv("cohort.csv")
# Four uneven groups, a rare sign, blanks in a variable and in a group, and a variable without ties.
cohort$arm <- c("A", "B", "B", "C", "D", "D", "D")[cohort$family %% 7 + 1]
cohort$sex <- ifelse(cohort$family %% 3 == 0, "f", "m")
cohort$sex[seq(5, 240, 31)] <- NA
cohort$sign <- ifelse(cohort$age > 77, "yes", "no")
cohort$stage <- ifelse(cohort$size > 42, "III", ifelse(cohort$size > 18, "II", "I"))
cohort$size[seq(3, 240, 11)] <- NA
cohort$grade[seq(2, 240, 17)] <- NA

# Yang and Dalton (2012), with the first level left out.
share_smd <- function(a, b) {
  covariance <- function(p) diag(p, length(p)) - p %o% p
  sqrt(drop((a - b)[-1] %*% solve((covariance(a[-1]) + covariance(b[-1])) / 2, (a - b)[-1])))
}
pairwise <- function(groups, smd) {
  values <- combn(length(groups), 2, function(at) smd(groups[[at[1]]], groups[[at[2]]]))
  list(smd = max(values), mean_smd = mean(values))
}

baseline <- function(group, rows = 240) {
  data <- head(cohort, rows)
  by <- factor(data[[group]])
  two <- nlevels(by) == 2
  continuous <- function(x) {
    groups <- lapply(split(x, by), na.omit)
    describe <- function(v) list(
      n = length(v), mean = mean(v), sd = sd(v), r = quantile(v, 1:3 / 4), spss = quantile(v, 1:3 / 4, type = 6)
    )
    means <- if (two) t.test(x ~ by) else oneway.test(x ~ by, var.equal = TRUE)
    ranks <- if (two) suppressWarnings(wilcox.test(x ~ by)) else kruskal.test(x ~ by)
    c(
      list(overall = describe(na.omit(x)), groups = lapply(groups, describe)),
      list(mean = c(means$statistic, means$p.value), median = c(ranks$statistic, ranks$p.value)),
      pairwise(groups, function(a, b) abs(mean(a) - mean(b)) / sqrt((var(a) + var(b)) / 2))
    )
  }
  categorical <- function(x) {
    counts <- table(x, by)
    pearson <- suppressWarnings(chisq.test(counts, correct = FALSE))
    exact <- min(pearson$expected) < 5
    shares <- lapply(levels(by), function(level) as.numeric(prop.table(counts[, level])))
    c(
      list(counts = lapply(split(factor(x), by), function(v) as.list(table(v))), exact = exact),
      list(p = if (exact) fisher.test(counts, workspace = 2e8)$p.value else pearson$p.value),
      pairwise(shares, function(a, b) share_smd(a[a + b > 0], b[a + b > 0]))
    )
  }
  list(
    group = group, rows = rows,
    continuous = lapply(data[c("age", "size", "exact_time")], continuous),
    categorical = lapply(data[c("grade", "site", "sign", "stage")], categorical)
  )
}

medians <- function(fit) unname(summary(fit)$table[c("median", "0.95LCL", "0.95UCL")])
times <- c(2, 4.5, 6, 12)
curves <- function(time, group, interval, entry = FALSE) {
  data <- cohort[!is.na(cohort[[group]]), ]
  data$t <- data[[time]]
  data$by <- factor(data[[group]])
  outcome <- function(d, event) if (entry) Surv(d$entry, d$t, event) else Surv(d$t, event)
  one <- function(d) {
    fit <- survfit(outcome(d, d$status) ~ 1, conf.type = interval)
    at <- summary(fit, times = times)
    list(
      median = medians(fit), follow_up = medians(survfit(outcome(d, 1 - d$status) ~ 1, conf.type = interval)),
      survival = at$surv, se = at$std.err, lower = at$lower, upper = at$upper, events = cumsum(at$n.event),
      # With delayed entry, summary() gives the number at risk at the next observed time instead.
      at_risk = if (entry) sapply(times, function(t) sum(d$entry < t & t <= d$t)) else at$n.risk
    )
  }
  if (entry) {
    # survdiff takes no entry times. The log-rank test is the score test of the exact partial likelihood.
    sets <- do.call(rbind, lapply(unique(data$t[data$status == 1]), function(at) {
      with(data[data$entry < at & at <= data$t, ], data.frame(set = at, by, died = t == at & status == 1))
    }))
    chi2 <- coxph(Surv(rep(1, nrow(sets)), died) ~ by + strata(set), sets, ties = "exact")$score
  } else {
    chi2 <- survdiff(Surv(t, status) ~ by, data)$chisq
  }
  list(
    time = time, group = group, interval = interval, entry = entry, times = times, overall = one(data),
    groups = lapply(split(data, data$by), one), chi2 = chi2, p = pchisq(chi2, nlevels(data$by) - 1, lower.tail = FALSE)
  )
}

# Tiny samples, in which curves often sit at exactly one half, fall to zero or have an event at time zero.
set.seed(3)
tiny <- replicate(60, simplify = FALSE, {
  n <- sample(c(2, 4, 6, 8, 12), 1)
  time <- c(sample(0:9, n - 1, TRUE), sample(9, 1))
  status <- c(1, rbinom(n - 1, 1, 0.75))
  interval <- sample(c("log", "log-log"), 1)
  fit <- survfit(Surv(time, status) ~ 1, conf.type = interval)
  list(time = time, status = status, interval = interval, median = medians(fit))
})

tables <- list(
  matrix(c(3, 1, 1, 3), 2), matrix(c(0, 12, 5, 2), 2), matrix(c(2, 5, 499000, 501000), 2),
  matrix(c(1, 4, 0, 6, 2, 3, 2, 2, 7), 3), matrix(c(1, 30, 3, 25, 0, 41, 5, 19), 2),
  matrix(c(1, 9, 12, 8, 2, 14, 6, 9, 0, 5, 15, 12, 3, 10, 7, 4), 4)
)
fisher <- lapply(tables, function(counts) list(counts = counts, p = fisher.test(counts, workspace = 2e8)$p.value))

reference <- list(
  columns = cohort[c("arm", "sex", "sign", "stage", "size", "grade")],
  baseline = list(baseline("sex"), baseline("arm"), baseline("sex", 60)),
  curves = list(
    curves("time", "arm", "log-log"), curves("exact_time", "sex", "log"), curves("time", "site", "log-log", TRUE)
  ),
  tiny = tiny, fisher = fisher
)
jsonlite::write_json(reference, "cohort.json", auto_unbox = TRUE, digits = NA, na = "null", dataframe = "columns")
