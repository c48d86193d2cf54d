# Factor analysis by factanal and GPArotation, and imputation by pcaMethods.
suppressMessages({
  library(GPArotation)
  library(pcaMethods)
})
save <- function(values, path) write.csv(signif(values, 10), path, row.names = FALSE, quote = FALSE, na = "NaN")
reference <- function(name) sprintf("tests/data/reference/%s.csv", name)

save(ability.cov$cov, "tests/data/ability.csv")
save(Harman74.cor$cov, "tests/data/harman74.csv")

# Factors in order of their sums of squares, each with its largest loading positive. Their correlations go below.
arranged <- function(loadings, phi = diag(ncol(loadings))) {
  order <- order(-colSums(loadings^2))
  signs <- apply(loadings[, order], 2, function(column) sign(column[which.max(abs(column))]))
  rbind(sweep(loadings[, order], 2, signs, "*"), phi[order, order] * outer(signs, signs))
}

# The first column has the uniquenesses, then chi-square and its p. Each rotation's block follows.
factors <- function(name, covariance, n, count) {
  fit <- factanal(covmat = covariance, n.obs = n, factors = count, rotation = "none",
                  control = list(opt = list(factr = 1e3, maxit = 5000)))
  plain <- unclass(fit$loadings)
  simple <- unclass(varimax(plain, eps = 1e-15)$loadings)
  pro <- promax(simple)
  oblique <- oblimin(plain, eps = 1e-7, maxit = 1e5)
  save(cbind(c(fit$uniquenesses, fit$STATISTIC, fit$PVAL, rep(0, count - 2)), arranged(plain), arranged(simple),
             arranged(quartimax(plain, eps = 1e-7, maxit = 1e5)$loadings),
             arranged(unclass(pro$loadings), solve(crossprod(pro$rotmat))), arranged(oblique$loadings, oblique$Phi)),
       reference(paste0("factanal_", name)))
}
data(bfi, package = "psych")
answers <- na.omit(bfi[, 1:25])
factors("ability", ability.cov$cov, 112, 2)
factors("harman74", Harman74.cor$cov, 145, 4)
factors("swiss", cov(swiss), 47, 2)
factors("bfi", cov(answers), nrow(answers), 5)

# The likelihood has more maxima the more factors there are: factanal's chi-square for 1 to 10.
save(cbind(chi_square = sapply(1:10, function(count) factanal(covmat = Harman74.cor, factors = count)$STATISTIC)),
     reference("factanal_harman74_counts"))

# Rank 4 plus noise, then which 30% are removed; and the root mean squared error of each method on those.
set.seed(1)
truth <- round(matrix(rnorm(150 * 4), 150) %*% matrix(rnorm(4 * 20), 4) + 0.3 * rnorm(150 * 20) + 5, 3)
removed <- matrix(runif(length(truth)) < 0.3, 150)
save(cbind(truth, removed), reference("pcamethods_data"))
methods <- c(ppca = "ppca", bpca = "bpca", svdImpute = "svdImpute", nipals = "nipals")
save(t(sapply(methods, function(method) {
  filled <- completeObs(pca(replace(truth, removed, NA), method = method, nPcs = 4, verbose = FALSE))
  sqrt(mean((filled - truth)[removed]^2))
})), reference("pcamethods_errors"))
