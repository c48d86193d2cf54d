# LifeCycleSavings, and what R's pls and cancor find in it, in the digits and in the gasoline spectra.
suppressMessages(library(pls))
save <- function(values, name) {
  write.csv(signif(values, 13), sprintf("tests/data/reference/%s.csv", name), row.names = FALSE, quote = FALSE)
}

write.csv(LifeCycleSavings[, c("pop15", "pop75", "sr", "dpi", "ddpi")], "tests/data/savings.csv",
          row.names = FALSE, quote = FALSE)
savings <- as.matrix(read.csv("tests/data/savings.csv"))
digits <- as.matrix(read.csv("examples/data/digits.csv"))
spectra <- unclass(gasoline$NIR)
octane <- gasoline$octane

# One column a component: W, P, Q, the first five rows' scores, and the shares of X's and of Y's variance.
save_pls <- function(X, Y, k, scale, name) {
  model <- plsr(Y ~ X, ncomp = k, scale = scale, method = "kernelpls")
  y_shares <- colSums(model$scores^2) * colSums(model$Yloadings^2) / sum(base::scale(Y, scale = FALSE)^2)
  save(rbind(unclass(model$loading.weights), unclass(model$loadings), unclass(model$Yloadings), model$scores[1:5, ],
             model$Xvar / model$Xtotvar, y_shares), name)
  save(model$fitted.values[1:5, , k], paste0(name, "_fitted"))
}
save_pls(savings[, 3:5], savings[, 1:2], 2, TRUE, "pls_savings")
save_pls(digits[1:400, 1:56], digits[1:400, 58:63], 8, FALSE, "pls_digits_tall")
save_pls(digits[1:30, 1:56], digits[1:30, 58:63], 8, FALSE, "pls_digits_wide")

# The last ten rows' octane under 1 to 40 components, by NIPALS.
model <- plsr(octane ~ NIR, ncomp = 40, data = gasoline[1:50, ], method = "oscorespls")
save(predict(model, newdata = gasoline[51:60, ])[, 1, ], "pls_gasoline")

# Cross-validated RMSEP over five runs of consecutive rows, pooled over the responses.
save_rmsep <- function(X, Y, k, scale, name) {
  model <- plsr(Y ~ X, ncomp = k, scale = scale, validation = "CV", segments = 5, segment.type = "consecutive")
  save(sqrt(colMeans(model$validation$PRESS) / nrow(X)), name)
}
save_rmsep(savings[, 3:5], savings[, 1:2], 3, TRUE, "rmsep_savings")
save_rmsep(digits[1:400, 1:56], digits[1:400, 58:63], 8, FALSE, "rmsep_digits_tall")
save_rmsep(digits[1:30, 1:56], digits[1:30, 58:63], 8, FALSE, "rmsep_digits_wide")

# The correlations, then the weights for unit variance; and Wilks' lambda, F, both degrees of freedom and p.
model <- cancor(savings[, 1:2], savings[, 3:5])
save(rbind(model$cor, sqrt(49) * model$xcoef, sqrt(49) * model$ycoef[, 1:2]), "cancor_savings")
wilks <- function(X, Y) summary(manova(Y ~ X), test = "Wilks")$stats[1, -1]
save(rbind(wilks(savings[, 1:2], savings[, 3:5]), wilks(digits[1:40, 19:22], digits[1:40, 51:55])), "wilks")
save(cancor(digits[1:400, 1:32], digits[1:400, 33:64])$cor, "cancor_digits")

# cancor has no ridge, so this is the definition: the singular values of the whitened cross-correlations.
ridged <- function(X, Y, ridge) {
  whiten <- function(Z) solve(chol(cor(Z) + ridge * diag(ncol(Z))))
  svd(t(whiten(X)) %*% cor(X, Y) %*% whiten(Y))$d
}
save(ridged(spectra[, 1:200], spectra[, 201:401], 0.1)[1:20], "cca_gasoline_ridge")
