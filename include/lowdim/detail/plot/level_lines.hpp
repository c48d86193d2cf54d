#pragma once

#include <array>
#include <map>
#include <utility>

#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// A side of a grid's cell that a level crosses, as its node at or below the level and its node above.
using Crossing = std::pair<Index, Index>;

/// For each crossing, the next along its line. Going round a cell, a line leads from each side that rises through the
/// level to one that falls. Where there are two of each, the centre's value says which.
LOWDIM_LAZY std::map<Crossing, Crossing> link_crossings(const double* values, Index side, double level) {
  std::map<Crossing, Crossing> next;
  for (Index j = 0; j + 1 < side; ++j) {
    for (Index i = j * side; i + 1 < (j + 1) * side; ++i) {
      const std::array<Index, 4> corners{i, i + 1, i + 1 + side, i + side};
      const auto corner = [&](std::size_t k) { return corners[k % 4]; };
      const auto above = [&](std::size_t k) { return values[corner(k)] > level; };
      const double centre = (values[corners[0]] + values[corners[1]] + values[corners[2]] + values[corners[3]]) / 4;
      for (std::size_t rise = 0; rise < 4; ++rise) {
        if (above(rise) || !above(rise + 1)) continue;
        std::size_t fall = rise;
        while (!above(fall) || above(fall + 1)) fall += centre > level ? 3 : 1;
        next[{corner(rise), corner(rise + 1)}] = {corner(fall + 1), corner(fall)};
      }
    }
  }
  return next;
}

/// Adds the lines along which a function equals a level, by marching squares: first those that start at the border,
/// then the closed ones. Node i + side * j of the square grid is that row of `nodes`, and has that entry of `values`.
LOWDIM_LAZY void add_level_lines(Layer& layer, const Matrix<double>& nodes, const double* values, Index side,
                                 double level) {
  std::map<Crossing, Crossing> next = link_crossings(values, side, level);
  const auto follow = [&](Crossing crossing) {
    while (true) {
      const auto [low, high] = crossing;
      const double share = (level - values[low]) / (values[high] - values[low]);
      layer.points.push_back(
          {std::lerp(nodes(low, 0), nodes(high, 0), share), std::lerp(nodes(low, 1), nodes(high, 1), share)});
      const auto step = next.extract(crossing);
      if (step.empty()) break;
      crossing = step.mapped();
    }
    layer.breaks.push_back(layer.points.size());
  };
  std::map<Crossing, Crossing> from_border = next;
  for (const auto& step : next) from_border.erase(step.second);
  for (const auto& step : from_border) follow(step.first);
  while (!next.empty()) follow(next.begin()->first);
}

}  // namespace lowdim::detail
