# rrcov's ROBPCA on the octane spectra, whose six samples with alcohol are known outliers, and on Hawkins, Bradu and Kass's data.
suppressMessages(library(rrcov))
set.seed(1)
save <- function(values, name) {
  write.csv(signif(values, 8), sprintf("tests/data/reference/robpca_%s.csv", name), row.names = FALSE, quote = FALSE)
}
data(octane)
data(hbk, package = "robustbase")
for (name in c("octane", "hbk")) {
  fit <- PcaHubert(if (name == "octane") octane[, -1] else hbk, k = 2, mcd = FALSE)
  if (name == "octane") save(fit@loadings, name)
  save(cbind(flagged = !fit@flag, orthogonal_distance = fit@od), paste0(name, "_rows"))
}
