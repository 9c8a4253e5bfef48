# Bootstraps the eight learners with R equate: NEW OLD OUT REPS. Called by bootstrap_speed.py.
library(equate)
arguments <- commandArgs(trailingOnly = TRUE)
tables <- lapply(arguments[1:2], function(path) freqtab(read.csv(path), scales = list(0:36, 0:12)))
smoothed <- list(type = "equipercentile", smoothmethod = "loglinear", degrees = list(4, 1))
learners <- list(
  tucker_linear = list(type = "linear", method = "tucker", ws = 1),
  chained_linear = list(type = "linear", method = "chained"),
  frequency_estimation = c(smoothed, method = "frequency estimation", ws = 1),
  chained_equipercentile = c(smoothed, method = "chained"),
  tucker_mean = list(type = "mean", method = "tucker", ws = 1),
  chained_mean = list(type = "mean", method = "chained"),
  tucker_circle_arc = list(type = "circle-arc", method = "tucker", ws = 1),
  chained_circle_arc = list(type = "circle-arc", method = "chained", chainmidp = "linear")
)
equated <- sapply(learners, function(options) do.call(equate, c(tables, options))$concordance$yx)
reps <- as.integer(arguments[4])
set.seed(1)
seconds <- sum(system.time(
  errors <- suppressWarnings(bootstrap(tables[[1]], tables[[2]], reps = reps, args = learners))$se
)[c("user.self", "sys.self")])
write.table(cbind(equated, errors, seconds / reps), arguments[3],
            sep = ",", row.names = FALSE, col.names = FALSE)
