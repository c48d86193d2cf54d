# Upper quantiles, and the upper tails at them, from R. `bottom` is 0 for chi-square; both degrees are 0 for the normal.
tails <- c(0.9, 0.5, 0.05, 1e-4, 1e-12)
normal <- data.frame(top = 0, bottom = 0, tail = tails, x = qnorm(tails, lower.tail = FALSE))
chi <- expand.grid(top = c(0.3, 1, 4, 57.5, 3000, 39000, 41000, 2e6, 1e10), bottom = 0, tail = tails)
chi$x <- qchisq(chi$tail, chi$top, lower.tail = FALSE)
f <- expand.grid(top = c(1, 3, 50, 20000), bottom = c(1, 7.5, 1000, 3e5, 4e9), tail = tails)
f$x <- qf(f$tail, f$top, f$bottom, lower.tail = FALSE)
# qf is approximate when `bottom` is large, and pf is not.
f$tail <- pf(f$x, f$top, f$bottom, lower.tail = FALSE)
write.csv(rbind(normal, chi, f), "tests/data/reference/distributions.csv", row.names = FALSE, quote = FALSE)
