#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "lowdim/plot/components.hpp"

namespace lowdim {
namespace detail {

/// The lines along which a function equals a level, by marching squares. Node i + side * j of the square grid is at
/// row i + side * j of `nodes`, and has that entry of `values`.
class LevelLines {
 public:
  LevelLines(const Matrix<double>& nodes, const double* values, Index side, double level)
      : nodes_(nodes), values_(values), level_(level) {
    for (Index j = 0; j + 1 < side; ++j) {
      for (Index i = j * side; i + 1 < (j + 1) * side; ++i) cross_cell({i, i + 1, i + 1 + side, i + side});
    }
  }

  /// Joins the crossings into lines: first those that start at the border, then the closed ones.
  void trace_into(Layer& layer) {
    std::map<Edge, bool> is_reached;
    for (const auto& step : next_) is_reached[step.second] = true;
    std::vector<Edge> starts;
    for (const auto& step : next_) {
      if (!is_reached.contains(step.first)) starts.push_back(step.first);
    }
    for (const Edge& start : starts) follow(start, layer);
    while (!next_.empty()) follow(next_.begin()->first, layer);
  }

 private:
  /// A side of a cell, as its node at or below the level and its node above.
  using Edge = std::pair<Index, Index>;

  /// Going round a cell, a line leads from each side that rises through the level to one that falls. Where there are
  /// two of each, the centre's value says which.
  void cross_cell(const std::array<Index, 4>& corners) {
    const auto corner = [&](std::size_t k) { return corners[k % 4]; };
    const auto above = [&](std::size_t k) { return values_[corner(k)] > level_; };
    const double centre = (values_[corners[0]] + values_[corners[1]] + values_[corners[2]] + values_[corners[3]]) / 4;
    for (std::size_t rise = 0; rise < 4; ++rise) {
      if (above(rise) || !above(rise + 1)) continue;
      std::size_t fall = rise;
      while (!above(fall) || above(fall + 1)) fall += centre > level_ ? 3 : 1;
      next_[{corner(rise), corner(rise + 1)}] = {corner(fall + 1), corner(fall)};
    }
  }

  void follow(Edge edge, Layer& layer) {
    while (true) {
      const auto [low, high] = edge;
      const double share = (level_ - values_[low]) / (values_[high] - values_[low]);
      layer.points.push_back(
          {std::lerp(nodes_(low, 0), nodes_(high, 0), share), std::lerp(nodes_(low, 1), nodes_(high, 1), share)});
      const auto step = next_.extract(edge);
      if (step.empty()) break;
      edge = step.mapped();
    }
    layer.breaks.push_back(layer.points.size());
  }

  const Matrix<double>& nodes_;
  const double* values_;
  double level_;
  std::map<Edge, Edge> next_;
};

}  // namespace detail

namespace plot {

/// For `contours`.
struct ContoursOptions {
  Labels labels = {};     ///< One for each point, to colour it by.
  Index column = 0;       ///< Which column of the function's result to draw.
  Index levels = 12;      ///< At most about so many, at round values.
  Index resolution = 80;  ///< Nodes along each side of the grid.
};

/// Contours of a function over the part of the plane that the N x 2 `points` lie in, and those points.
/// The function takes a matrix with a place in each row, and returns a row for each, as `transform` does.
inline Figure contours(const std::function<Numbers(const Matrix<double>&)>& function, const Numbers& points,
                       const ContoursOptions& options = {}) {
  const detail::Call call{"plot", "contours"};
  const Index side = options.resolution;
  if (side < 2 || side > 2000) call.fail<InvalidOption>("resolution is ", side, "; it must be 2 to 2000");
  if (options.levels < 3 || options.levels > 100)
    call.fail<InvalidOption>("levels is ", options.levels, "; it must be 3 to 100");
  std::vector<detail::Point> places = detail::points_of(points, call, "points");
  detail::Chart chart{.padding = 0};
  for (const detail::Point& place : places) {
    chart.x.include(place.x);
    chart.y.include(place.y);
  }
  const detail::Interval x = chart.x.range = chart.x.range.padded(0.12);
  const detail::Interval y = chart.y.range = chart.y.range.padded(0.12);
  detail::add_points(chart, std::move(places), options.labels, 0x999999, call);

  Matrix<double> nodes(side * side, 2);
  for (Index i = 0; i < nodes.rows(); ++i) {
    nodes(i, 0) = std::lerp(x.low, x.high, detail::volume(i % side) / detail::volume(side - 1));
    nodes(i, 1) = std::lerp(y.low, y.high, detail::volume(i / side) / detail::volume(side - 1));
  }
  const Numbers result = function(nodes);
  const Matrix<double>& values = result.checked(call, "function's result");
  if (values.rows() != nodes.rows() || options.column < 0 || options.column >= values.cols()) {
    call.fail<InvalidData>("the function's result is ", values.rows(), " x ", values.cols(),
                           "; it must have a row for each of the ", nodes.rows(), " places, and a column ",
                           options.column);
  }
  const double* heights = &values(0, options.column);
  detail::Interval range;
  std::for_each(heights, heights + nodes.rows(), [&](double height) { range.include(height); });
  range = range.padded(0);
  auto levels = detail::ticks_every(detail::round_step(range.length() / detail::volume(options.levels)), range);
  std::reverse(levels.begin(), levels.end());  // The legend reads from high to low.
  for (const detail::TickMark& level : levels) {
    detail::Layer layer{.name = level.label,
                        .colour = detail::amount_colour((level.value - range.low) / range.length())};
    detail::LevelLines(nodes, heights, side, level.value).trace_into(layer);
    if (!layer.points.empty()) chart.layers.push_back(std::move(layer));
  }
  // Equal scales if the shape allows, since the grid must fill the frame.
  const double aspect = std::clamp(y.length() / x.length(), 0.5, 1.25);
  return Figure(std::move(chart)).size(420, static_cast<int>(420 * aspect)).x_label("column 0").y_label("column 1");
}

}  // namespace plot
}  // namespace lowdim
