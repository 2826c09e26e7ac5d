# Writes knots.json: default knots for vectors with every kind of tie. Run it in this folder: Rscript knots.R
set.seed(4)
shapes <- list(
  smooth = function(x, n) x,
  zeros = function(x, n) x * (runif(n) > runif(1, 0.02, 0.95)),
  ceiling = function(x, n) pmin(x, round(quantile(x, runif(1, 0.1, 0.98)))),
  both_ends = function(x, n) pmax(pmin(x, round(quantile(x, runif(1, 0.55, 0.98)))), round(quantile(x, runif(1, 0.02, 0.45)))),
  inside = function(x, n) ifelse(runif(n) < runif(1, 0.02, 0.95), 200, x),
  zeros_and_inside = function(x, n) ifelse(runif(n) < 0.12, 200, x) * (runif(n) > runif(1, 0.4, 0.85)),
  few_values = function(x, n) sample(sample(2:13, 1), n, TRUE),
  counts = function(x, n) rgeom(n, runif(1, 0.03, 0.7))
)
lines <- character()
for (shape in names(shapes)) {
  for (n in c(12, 20, 40, 99, 100, 130)) {
    for (count in 3:7) {
      x <- shapes[[shape]](round(rlnorm(n, 5.3, 1)), n)
      # R's refusals are recorded as no knots.
      knots <- tryCatch(
        { capture.output(found <- suppressWarnings(Hmisc::rcspline.eval(x, nk = count, knots.only = TRUE))); found },
        error = function(error) numeric()
      )
      runs <- rle(sort(unname(x)))
      case <- list(shape = shape, count = count, knots = I(unname(knots)), values = I(runs$values), repeats = I(runs$lengths))
      lines <- c(lines, jsonlite::toJSON(case, auto_unbox = TRUE, digits = I(13)))
    }
  }
}
writeLines(c("[", paste(lines, collapse = ",\n"), "]"), "knots.json")
