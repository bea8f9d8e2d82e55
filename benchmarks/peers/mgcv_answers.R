# Usage: Rscript mgcv_answers.R FAMILY ROWS.csv OUT.csv
# multinom takes respondents, with answers from 0. gaussian takes cells' means and sizes.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
rows <- transform(read.csv(arguments[2]), wave = factor(year), age = year - cohort)
terms <- ~ s(cohort, bs = "ps", k = 20) + s(year, bs = "ps", k = 12) + s(wave, bs = "re") +
  s(age, bs = "ps", k = 14) + ti(cohort, year, k = c(8, 6))
first <- update(terms, answer ~ .)

start <- Sys.time()
fit <- if (arguments[1] == "gaussian") {
  gam(first, data = rows, weights = trials, method = "REML")
} else {
  others <- max(rows$answer)
  # The Fellner-Schall update is much faster here than Newton's method.
  gam(c(first, rep(list(terms), others - 1)), multinom(K = others), rows, optimizer = "efs")
}
seconds <- as.numeric(Sys.time() - start, units = "secs")
fitted <- as.matrix(predict(fit, rows, type = "response"))
write.csv(data.frame(mean = fitted[, ncol(fitted)], seconds), arguments[3], row.names = FALSE)
