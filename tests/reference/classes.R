# PLS-DA as R does it: pls's scores for the classes' indicators, then MASS's lda with equal priors. Also held-out
# predictions, Q², and CCA with a ridge for each view.
suppressMessages(library(pls))
save <- function(values, name) {
  write.csv(signif(values, 13), sprintf("tests/data/reference/%s.csv", name), row.names = FALSE, quote = FALSE)
}

classify <- function(X, labels, new, k) {
  classes <- factor(labels)
  model <- plsr(model.matrix(~ classes - 1) ~ X, ncomp = k, method = "kernelpls")
  rule <- MASS::lda(unclass(model$scores), classes, prior = rep(1 / nlevels(classes), nlevels(classes)), tol = 1e-9)
  predict(rule, sweep(new, 2, model$Xmeans) %*% model$projection)
}
label_of <- function(result) as.numeric(as.character(result$class))

digits <- as.matrix(read.csv("examples/data/digits.csv"))
pixels <- digits[, 1:64]
digit <- digits[, 65]
save(classify(pixels[1:400, ], digit[1:400], pixels[401:420, ], 6)$posterior, "plsda_digits")

# Leave-one-out on wide rows with unequal classes: the error and the balanced error of 1 to 5 components, and each
# row's label with 5.
rows <- c(which(digit == 3)[1:24], which(digit == 8)[1:10], which(digit == 9)[1:6])
found <- sapply(1:5, function(k) sapply(seq_along(rows), function(i) {
  label_of(classify(pixels[rows[-i], ], digit[rows[-i]], pixels[rows[i], , drop = FALSE], k))
}))
wrong <- found != digit[rows]
save(cbind(colMeans(wrong), colMeans(rowsum(wrong + 0, digit[rows]) / c(table(digit[rows])))), "plsda_digits_errors")
save(cbind(row = rows - 1, label = found[, 5]), "plsda_digits_held_out")

data(mayonnaise)
spectra <- unclass(mayonnaise$NIR)
train <- mayonnaise$train
save(classify(spectra[train, ], mayonnaise$oil.type[train], spectra[!train, ], 12)$posterior, "plsda_mayonnaise")

# Held-out predictions over five runs of consecutive rows; the last row is each response's Q².
savings <- as.matrix(read.csv("tests/data/savings.csv"))
model <- plsr(savings[, 1:2] ~ savings[, 3:5], ncomp = 2, scale = TRUE, validation = "CV", segments = 5,
              segment.type = "consecutive")
save(rbind(model$validation$pred[, , 2], R2(model, estimate = "CV", intercept = FALSE)$val[1, , 2]), "held_out_savings")

whiten <- function(Z, ridge) solve(chol(cor(Z) + ridge * diag(ncol(Z))))
X <- savings[, 1:2]
Y <- savings[, 3:5]
save(svd(t(whiten(X, 0.05)) %*% cor(X, Y) %*% whiten(Y, 2))$d, "cca_savings_ridges")
