# The best optima that R's rotations reach from the unrotated loadings and from random starts, where there are several.
suppressMessages(library(GPArotation))
set.seed(1)

# Each criterion is to be small.
criteria <- list(
  varimax = function(l) { l <- l^2 / rowSums(l^2); sum(colSums(l)^2) / nrow(l) - sum(l^2) },
  quartimax = function(l) -sum(l^4),
  oblimin = function(l) sum(rowSums(l^2)^2) - sum(l^4))
rotations <- list(
  varimax = function(l) varimax(l, eps = 1e-14),
  quartimax = function(l) quartimax(l, eps = 1e-6, maxit = 1e4),
  oblimin = function(l) oblimin(l, eps = 1e-6, maxit = 1e4))

# The loadings of a correlation matrix that they fit exactly, by columns, and then the best value of each criterion.
optima <- function(w) {
  plain <- w %*% eigen(crossprod(w / sqrt(1 - rowSums(w^2))))$vectors
  starts <- c(list(plain), replicate(15, plain %*% Random.Start(ncol(w)), simplify = FALSE))
  c(w, sapply(names(criteria), function(name) {
    min(sapply(starts, function(start) criteria[[name]](unclass(rotations[[name]](start)$loadings))))
  }))
}
save <- function(rows, name) {
  write.csv(signif(rows, 10), sprintf("tests/data/reference/rotations_%s.csv", name), row.names = FALSE, quote = FALSE)
}
save(t(optima(rbind(c(.5, -.5, 0), c(-.5, 0, .3), c(-.5, .5, -.5), c(.3, -.5, .7), c(.7, 0, 0), c(-.5, 0, -.5), c(.5, 0, 0)))),
     "3")
# Two for which quartimax from the unrotated loadings stops short, then random ones.
hard <- list(c(4, 0, 4, 3, 0, 0, 2, 1, 1, -2, -4, 4, -4, 3, 4, -3, 2, -2, -4, 4, 2, 0, -5, 0,
               -1, 5, -1, 1, -3, 1, 4, -2, -3, 4, -3, -4, 0, 1, 0, -1, 1, 4, 3, 0, -2, 5, -4, 1) / 10,
             c(-4, 2, 0, -3, -2, -4, -3, 5, 3, -1, 3, -2, 3, 3, 1, 2, 2, 1, -2, -3, 2, 2, 1, 2,
               1, 4, 3, 2, -2, -3, 1, -4, -3, -3, -4, 4, -1, -3, -4, 2, -2, 0, -1, 1, -1, 0, -2, 4) / 10)
random <- replicate(10, round(runif(12 * 4, -0.48, 0.48), 2), simplify = FALSE)
save(t(sapply(c(hard, random), function(w) optima(matrix(w, 12)))), "4")
