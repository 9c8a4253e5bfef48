# Writes irt_polytomous_*.csv and tests/reading/samples/mirt_mixed_*.csv.
# Run from the project's root, with R mirt and plink.
suppressMessages({library(mirt); library(plink)})
booklet <- function(n) {
  answers <- read.csv(sprintf("data/pisa/booklet_%02d.csv", n))
  answers[names(answers) %in% read.csv("data/pisa/items.csv")$item]
}
run <- function(f, ...) f(..., quadpts = 61, TOL = 1e-6, verbose = FALSE,
                          technical = list(NCYCLES = 5000))
one_slope <- function(x) mirt.model(sprintf("F = 1-%1$d\nCONSTRAIN = (1-%1$d, a1)", ncol(x)))
fits <- NULL
keep <- function(name, fit, estimates = coef(fit, simplify = TRUE)) {
  fits <<- rbind(fits, data.frame(fit = name, loglik = extract.mirt(fit, "logLik"),
                                  mean = estimates$means[1], sd = sqrt(estimates$cov[1])))
  invisible(fit)
}
for (n in c(1, 6)) {
  x <- booklet(n)
  keep(paste0("gpcm_", n), run(mirt, x, 1, "gpcm"))
  keep(paste0("graded_", n), run(mirt, x, 1, "graded"))
  keep(paste0("pcm_", n), run(mirt, x, one_slope(x), "gpcm"))
}

# Items of up to five categories: sums of neighbouring ADM items, with some answers blanked.
adm <- read.csv("data/adm/new.csv")[1:800, sprintf("x%02d", 1:24)]
sums <- as.data.frame(sapply(split(1:24, rep(1:10, c(1, 1, 1, 1, 2, 3, 3, 4, 4, 4))),
                             function(at) rowSums(adm[at])))
names(sums) <- paste0("s", 1:10)
sums[(row(sums) + 3 * col(sums)) %% 11 == 0] <- NA
types <- c(rep("2PL", 4), rep(c("gpcm", "graded"), 3))
mixed <- keep("mixed", run(mirt, sums, 1, types, SE = TRUE))
empty <- within(sums, s8[s8 == 1] <- 0)
keep("empty_category", suppressMessages(run(mirt, empty, 1, "gpcm")))
values <- mirt(sums, 1, types, pars = "values")
held <- values$item == "s1" & values$name == "g"
values$value[held] <- 0.2
keep("one_c_fixed", run(mirt, sums, 1, types, pars = values))
group <- factor(rep(c("b", "c", "a"), c(250, 250, 300)))
three <- run(multipleGroup, sums, 1, group, itemtype = types,
             invariance = c(names(sums), "free_means", "free_var"))
for (g in c("b", "c")) keep(paste0("three_groups_", g), three, coef(three, simplify = TRUE)[[g]])

save <- function(frame, name, ...) {
  numeric <- sapply(frame, is.numeric)
  frame[numeric] <- round(frame[numeric], 7)
  write.csv(frame, sprintf("tests/reference/irt_polytomous_%s.csv", name), row.names = FALSE,
            quote = FALSE, na = "")
}
save(fits, "fits")
# The delta method on mirt's covariance of slopes and intercepts.
estimates <- coef(mixed, IRTpars = TRUE)
free <- subset(mod2values(mixed), est)
save(do.call(rbind, Map(function(item, type) {
  own <- free$item == item
  slope <- free$value[own][1]
  d <- free$value[own][-1]
  steps <- diag(length(d))
  if (type == "gpcm") steps[row(steps) == col(steps) + 1] <- -1
  jacobian <- rbind(c(1 / 1.7, 0 * d), cbind(steps %*% d / slope^2, -steps / slope))
  e <- estimates[[item]][1, !colnames(estimates[[item]]) %in% c("g", "u")]
  data.frame(item = item, parameter = names(e), estimate = e / ifelse(names(e) == "a", 1.7, 1),
             se = sqrt(diag(jacobian %*% vcov(mixed)[own, own] %*% t(jacobian))))
}, names(sums), types)), "items")
save(do.call(rbind, lapply(c("eap", "map", "wle", "ml"), function(method) {
  s <- fscores(mixed, method = toupper(method), response.pattern = sums[1:12, ], quadpts = 201)
  information <- sapply(1:12, function(i) {
    testinfo(mixed, matrix(s[i, "F1"]), which.items = which(!is.na(sums[i, ])))
  })
  se <- if (method == "eap") s[, "SE_F1"] else 1 / sqrt(information + (method == "map"))
  data.frame(method = method, row = 0:11, theta = s[, "F1"], se = se)
})), "abilities")
theta <- c(-2, 0, 1.5)
save(data.frame(theta = theta, probtrace(mixed, matrix(theta))), "curves")
to <- function(name) file.path("tests/reading/samples", name)
write.csv(coef(mixed, simplify = TRUE)$items, to("mirt_mixed_slopes.csv"))
write.csv(coef(mixed, simplify = TRUE, IRTpars = TRUE)$items, to("mirt_mixed_irtpars.csv"))
write.csv(mod2values(mixed), to("mirt_mixed_values.csv"))

# Linking and equating of two constructed forms: four 3PL, two gpcm and two graded items each.
form <- function(a, b, c, gpcm, graded) {
  p <- rbind(cbind(a[1:4], b, c, NA), cbind(a[5:6], gpcm), cbind(a[7:8], graded))
  list(p = p, cat = c(rep(2, 4), rowSums(!is.na(rbind(gpcm, graded))) + 1))
}
x <- form(c(1.0, 0.8, 1.3, 0.7, 0.9, 0.6, 1.1, 0.8), c(-1, 0.2, 0.8, -0.3), c(0.2, 0.15, 0.25, 0.1),
          rbind(c(-0.5, 0.7, NA), c(0.3, -0.6, 1.1)), rbind(c(-1.2, 0, 1.3), c(-0.4, 0.9, NA)))
y <- form(c(0.85, 0.75, 1.0, 1.2, 0.7, 0.8, 1.0, 0.6), c(-0.7, 0.6, -0.2, 1.2), c(0.22, 0.12, 0.2, 0.2),
          rbind(c(-0.2, 1.3, NA), c(-1, 0.5, 0.2)), rbind(c(-1.1, 0.45, 1.8), c(0, 1.5, NA)))
models <- as.poly.mod(8, c("drm", "gpcm", "grm"), list(1:4, 5:6, 7:8))
common <- c(1, 2, 5, 7)
both <- as.irt.pars(list(x$p, y$p), cbind(common, common), list(x$cat, y$cat), list(models, models))
grid <- as.weight(theta = seq(-4, 4, length = 161), weight = rep(1, 161))
linked <- plink(both, rescale = "SL", base.grp = 2, D = 1.7, weights.t = grid, weights.f = grid)
constants <- link.con(linked)
save(data.frame(method = c("mean_mean", "mean_sigma", "haebara", "stocking_lord"),
                slope = constants[, "A"], intercept = constants[, "B"]), "links")
save(do.call(rbind, Map(function(f, name) data.frame(
  form = name, item = ifelse(1:8 %in% common, paste0("v", 1:8), paste0(name, 1:8)),
  model = rep(c("3pl", "gpcm", "graded"), c(4, 2, 2)), a = f$p[, 1],
  b = c(f$p[1:4, 2], rep(NA, 4)), c = c(f$p[1:4, 3], rep(0, 4)),
  setNames(data.frame(rbind(matrix(NA, 4, 3), f$p[5:8, 2:4])), paste0("b", 1:3))
), list(x, y), c("x", "y"))), "forms")
true <- equate(linked, method = "TSE", base.grp = 1, D = 1.7, ts.low = TRUE)
save(data.frame(score = true[, 2], true_score = true[, 3]), "equating")
