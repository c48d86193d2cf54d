#pragma once

#include <array>
#include <map>
#include <utility>

#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The lines along which a function equals a level, by marching squares. Node i + side * j of the square grid is at
/// row i + side * j of `nodes`, and has that entry of `values`.
class LevelLines {
 public:
  LOWDIM_LAZY LevelLines(const Matrix<double>& nodes, const double* values, Index side, double level)
      : nodes_(nodes), values_(values), level_(level) {
    for (Index j = 0; j + 1 < side; ++j) {
      for (Index i = j * side; i + 1 < (j + 1) * side; ++i) cross_cell({i, i + 1, i + 1 + side, i + side});
    }
  }

  /// Joins the crossings into lines: first those that start at the border, then the closed ones.
  LOWDIM_LAZY void trace_into(Layer& layer) {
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
  LOWDIM_LAZY void cross_cell(const std::array<Index, 4>& corners) {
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

  LOWDIM_LAZY void follow(Edge edge, Layer& layer) {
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

}  // namespace lowdim::detail
