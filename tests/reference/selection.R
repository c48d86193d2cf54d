# The eigenvalues that psych's parallel analysis judges, for R's data on Swiss provinces.
write.csv(swiss, "tests/data/swiss.csv", row.names = FALSE, quote = FALSE)
values <- data.frame(components = eigen(cor(swiss))$values, factors = psych::fa(swiss, 1, fm = "minres")$values)
write.csv(values, "tests/data/reference/parallel_swiss.csv", row.names = FALSE, quote = FALSE)
