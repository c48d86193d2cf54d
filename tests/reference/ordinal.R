# psych's polychoric correlations, measures of sampling adequacy and rotated principal components.
suppressMessages({library(psych); library(GPArotation)})
save <- function(values, name) {
  write.csv(signif(values, 8), sprintf("tests/data/reference/%s.csv", name), row.names = FALSE, quote = FALSE)
}
data(bock)
items <- bfi[, 1:25]
save(polychoric(items)$rho, "polychoric_bfi")
save(tetrachoric(lsat6)$rho, "tetrachoric_lsat6")

# Each row is a 2 x 2 table by columns, with an empty cell, and its correlation.
tables <- rbind(c(40, 10, 0, 50), c(0, 30, 25, 45), c(700, 0, 200, 100))
save(cbind(tables, apply(tables, 1, function(counts) {
  suppressMessages(tetrachoric(cbind(rep(c(0, 1, 0, 1), counts), rep(c(0, 0, 1, 1), counts))))$rho[1, 2]
})), "tetrachoric_empty_cell")

# The overall measure, Bartlett's statistic and its p-value, then the measure of each column.
adequacy <- function(x) {
  test <- suppressMessages(cortest.bartlett(x))
  cbind(value = c(KMO(x)$MSA, test$chisq, test$p.value, KMO(x)$MSAi))
}
save(adequacy(items), "adequacy_bfi")
save(adequacy(swiss), "adequacy_swiss")

# Four principal components of Harman's 24 tests, under each rotation in turn.
plain <- unclass(principal(Harman74.cor$cov, 4, rotate = "none")$loadings)
simple <- unclass(varimax(plain, eps = 1e-14)$loadings)
save(cbind(simple, quartimax(plain, eps = 1e-8, maxit = 1e4)$loadings, unclass(promax(simple)$loadings),
           oblimin(plain, eps = 1e-7, maxit = 1e4)$loadings), "rotated_pca_harman74")
