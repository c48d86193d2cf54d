# R's figures for each data set, on the splits of measures.hpp: the error of a PLS that is tuned by ten-fold
# cross-validation, and that of pcaMethods' ppca, with its defaults, in a fifth of the cells.
suppressMessages({
  library(pls)
  library(pcaMethods)
})
set.seed(1)
for (path in Sys.glob(".build/data/real/*.csv")) {
  name <- sub(".csv", "", basename(path), fixed = TRUE)
  if (grepl(".", name, fixed = TRUE)) next
  all <- as.matrix(read.csv(path))
  y <- all[, 1]
  x <- all[, -1]
  if (name %in% c("boston", "cars93", "cells", "concrete")) x <- scale(x)
  rows <- seq_along(y) - 1
  repeats <- if (length(y) < 300) 4 else 1

  errors <- unlist(lapply(seq_len(5 * repeats) - 1, function(split) {
    test <- (rows + rows %/% 5 * (split %/% 5)) %% 5 == split %% 5
    most <- min(30, ncol(x), floor(0.9 * sum(!test)) - 2)
    fit <- plsr(y ~ x, most, data = list(y = y[!test], x = x[!test, ]), validation = "CV")
    drop(predict(fit, x[test, ], ncomp = which.min(fit$validation$PRESS))) - y[test]
  }))

  deviations <- apply(x, 2, sd)
  missed <- unlist(lapply(seq_len(repeats), function(again) {
    holes <- matrix(runif(length(x)) < 0.2, nrow(x))
    filled <- completeObs(pca(replace(x, holes, NA), method = "ppca"))
    sweep(filled - x, 2, deviations, "/")[holes & rep(deviations > 0, each = nrow(x))]
  }))
  write.csv(data.frame(tuned = sqrt(mean(errors^2)), imputed = sqrt(mean(missed^2))),
            sub(".csv", ".r.csv", path, fixed = TRUE), row.names = FALSE)
}
