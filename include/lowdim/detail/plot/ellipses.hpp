#pragma once

// An ellipse around each class of points.

#include <numbers>

#include "lowdim/detail/plot/figure_definitions.hpp"

namespace lowdim::detail {

/// The closed line at a Mahalanobis distance of `radius` from the mean of at least two points.
LOWDIM_LAZY std::vector<Point> ellipse_around(const std::vector<Point>& points, double radius) {
  // Lengths are summed with hypot, so that no square overflows.
  const double count = as_double(points.size());
  Point mean;
  for (const Point& point : points) mean = {mean.x + point.x / count, mean.y + point.y / count};
  Point length;
  for (const Point& point : points)
    length = {std::hypot(length.x, point.x - mean.x), std::hypot(length.y, point.y - mean.y)};
  double correlation = 0;
  if (length.x > 0 && length.y > 0) {
    for (const Point& point : points) correlation += (point.x - mean.x) / length.x * ((point.y - mean.y) / length.y);
  }
  // Two waves a phase of arccos r apart trace the ellipse of unit variances and correlation r.
  const double phase = std::acos(std::clamp(correlation, -1.0, 1.0));
  const double reach = radius / std::sqrt(count - 1);
  constexpr int steps = 96;
  std::vector<Point> line;
  for (int step = 0; step <= steps; ++step) {
    const double angle = 2 * std::numbers::pi * step / steps;
    line.push_back({mean.x + reach * length.x * std::cos(angle), mean.y + reach * length.y * std::cos(angle + phase)});
  }
  return line;
}

/// For a chart that has only points so far: each layer gets the ellipse that holds the share `level` of a normal with
/// its mean and covariance. The squared distance is χ² with two degrees of freedom, whose quantile is -2 ln(1 - level).
LOWDIM_LAZY void add_ellipses(Chart& chart, double level, const Call& call) {
  if (!is_finite(level) || level <= 0 || level >= 1)
    call.fail<InvalidOption>("ellipse_level is ", level, "; it must be above 0 and below 1, such as 0.95");
  const std::size_t classes = chart.layers.size();
  for (std::size_t number = 0; number < classes; ++number) {
    const Layer& members = chart.layers[number];
    if (members.points.size() < 3) continue;
    Layer ellipse{.colour = members.colour,
                  .variant = members.variant / 7,  // Dashes begin where the colours repeat.
                  .points = ellipse_around(members.points, std::sqrt(-2 * std::log1p(-level)))};
    ellipse.breaks = {ellipse.points.size()};
    chart.layers.push_back(std::move(ellipse));
  }
  if (const std::size_t missing = 2 * classes - chart.layers.size(); missing > 0)
    chart.remarks.push_back(concat(missing, " of ", classes, " classes have too few points for an ellipse"));
}

}  // namespace lowdim::detail
