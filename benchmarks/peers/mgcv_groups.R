# Usage: Rscript mgcv_groups.R REPEATS CELLS.csv OUT.csv COLUMN...
# bam with factor smooths of year and cohort for each column. Rows with no trials are only predicted.
suppressMessages(library(mgcv))
arguments <- commandArgs(trailingOnly = TRUE)
cells <- read.csv(arguments[2])
columns <- arguments[-(1:3)]
cells[columns] <- lapply(cells[columns], factor)
cells$wave <- factor(cells$year)
cells$share <- cells$successes / cells$trials
seen <- cells[cells$trials > 0, ]

smooths <- sprintf('s(%s, %s, bs = "fs", k = 5)', c("year", "cohort"), rep(columns, each = 2))
model <- reformulate(c("s(cohort)", "s(year)", 's(wave, bs = "re")', smooths), "share")
seconds <- numeric()
for (run in seq_len(as.integer(arguments[1]))) {
  start <- proc.time()
  # The binomial family warns of fractional counts, and fits them correctly.
  fit <- suppressWarnings(bam(model, binomial, seen, weights = trials, discrete = TRUE))
  seconds[run] <- sum((proc.time() - start)[c("user.self", "sys.self")])
}
chance <- as.vector(predict(fit, cells, type = "response"))
write.csv(data.frame(chance, seconds = median(seconds)), arguments[3], row.names = FALSE)
