# USArrests, and R's prcomp of it under each choice of centring and scaling.
save <- function(values, path) write.csv(values, path, row.names = FALSE, quote = FALSE)

save(USArrests, "tests/data/usarrests.csv")
for (center in c(TRUE, FALSE)) {
  for (scale in c(TRUE, FALSE)) {
    model <- prcomp(USArrests, center = center, scale. = scale)
    # The standard deviations, then the directions, then the first five rows' scores.
    save(rbind(model$sdev, model$rotation, model$x[1:5, ]),
         sprintf("tests/data/reference/prcomp_center%d_scale%d.csv", center, scale))
  }
}
