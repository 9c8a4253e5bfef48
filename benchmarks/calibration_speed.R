# Times R mirt. Arguments: the responses' CSV, the parameters' CSV, the repeats, the model.
# The 3PL has our default priors, and the other models none. Prints the processor seconds.
suppressMessages(library(mirt))
arguments <- commandArgs(trailingOnly = TRUE)
responses <- read.csv(arguments[1], header = FALSE, na.strings = "-1")
extra <- switch(arguments[4], "",
  "3pl" = "\nPRIOR = (ALL, a1, lnorm, 0.530628251062, 0.5), (ALL, g, norm, -1.4, 0.5)",
  pcm = "\nCONSTRAIN = (ALL, a1)")
model <- mirt.model(gsub("ALL", paste0("1-", ncol(responses)), paste0("F = ALL", extra)))
type <- switch(arguments[4], "3pl" = "3PL", graded = "graded", "gpcm")
seconds <- Inf
for (run in seq_len(as.integer(arguments[3]))) {
  took <- system.time(fit <- mirt(responses, model, type, quadpts = 61, verbose = FALSE))
  seconds <- min(seconds, took[["user.self"]] + took[["sys.self"]])
}
write.csv(mod2values(fit), arguments[2])
cat(seconds)
