# Usage: Rscript mgcv.R MODEL REPEATS CELLS.csv OUT.csv
# Fits each `set` of cells, and predicts all its rows. Rows with no trials are only predicted.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
cells <- read.csv(arguments[3])
cells$age <- cells$year - cells$cohort
cells$share <- cells$successes / cells$trials

additive <- share ~ s(cohort, bs = "ps", k = 40) + s(year, bs = "ps", k = 20) + s(wave, bs = "re")
full <- update(additive, ~ . + s(age, bs = "ps", k = 15) + ti(cohort, year, k = c(8, 7)))
fitter <- switch(arguments[1],
  gam = function(d) gam(additive, binomial, d, weights = trials, method = "REML"),
  bam = function(d) bam(additive, binomial, d, weights = trials, discrete = TRUE),
  tensor = function(d) gam(full, binomial, d, weights = trials, method = "REML")
)

cells$chance <- cells$seconds <- NA
for (rows in split(seq_len(nrow(cells)), cells$set)) {
  all <- transform(cells[rows, ], wave = factor(year))
  seen <- all[all$trials > 0, c("cohort", "year", "age", "wave", "share", "trials")]
  # The binomial family warns of fractional counts, and fits them correctly.
  fit <- suppressWarnings(fitter(seen))
  cells$chance[rows] <- as.vector(predict(fit, all, type = "response"))
  seconds <- vapply(seq_len(as.integer(arguments[2])), function(...) {
    start <- Sys.time()
    suppressWarnings(fitter(seen))
    as.numeric(Sys.time() - start, units = "secs")
  }, 0)
  cells$seconds[rows] <- median(seconds)
}
write.csv(cells[c("chance", "seconds")], arguments[4], row.names = FALSE)
