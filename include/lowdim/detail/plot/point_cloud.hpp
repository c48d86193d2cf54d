#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>
#include <vector>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/plot/layers.hpp"

namespace lowdim::detail {

/// Draws all the point layers of a chart. Beyond a few thousand points, each cell of a grid shows one of its own,
/// picked at random and darker the more it stands for. So no class covers another, and no outlier is lost.
class PointCloud {
 public:
  PointCloud(const std::vector<Layer>& layers, const Axes& axes) : layers_(layers) {
    for (std::size_t layer = 0; layer < layers.size(); ++layer) {
      if (layers[layer].kind != Layer::Kind::points) continue;
      for (const Point& point : layers[layer].points) marks_.push_back({axes.at(point), layer, 1});
    }
    total_ = marks_.size();
    for (int cell = 3; marks_.size() > most_marks; ++cell) merge(cell, axes.bottom_right());
  }

  void draw(Svg& svg) const {
    const double size = total_ <= 300 ? 6 : 4;
    const Index mean_count = ceil_div(static_cast<Index>(total_), std::max<Index>(1, std::ssize(marks_)));
    constexpr std::array opacities{0.45, 0.7, 1.0};
    std::vector<std::vector<Point>> places(opacities.size() * layers_.size());
    for (const Mark& mark : marks_) {
      const std::size_t level = total_ <= most_marks || mark.count > mean_count ? 2 : mark.count > 1 ? 1 : 0;
      places[level * layers_.size() + mark.layer].push_back(mark.place);
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
      draw_markers(svg, places[i], layers_[i % layers_.size()], size, opacities[i / layers_.size()]);
    }
  }

 private:
  static constexpr std::size_t most_marks = 8000;

  struct Mark {
    Point place;
    std::size_t layer;
    Index count;
  };

  /// Leaves one mark in each square of side `cell`, if that leaves few enough.
  void merge(double cell, Point extent) {
    const auto width = static_cast<std::size_t>(extent.x / cell) + 2;
    std::vector<Mark> cells(width * (static_cast<std::size_t>(extent.y / cell) + 2), Mark{{}, 0, 0});
    Random random(0);
    for (const Mark& mark : marks_) {
      Mark& shown =
          cells[static_cast<std::size_t>(mark.place.y / cell) * width + static_cast<std::size_t>(mark.place.x / cell)];
      if (random.below(++shown.count) > 0) continue;
      shown = {{std::round(mark.place.x), std::round(mark.place.y)}, mark.layer, shown.count};
    }
    std::erase_if(cells, [](const Mark& mark) { return mark.count == 0; });
    if (cells.size() <= most_marks) marks_ = std::move(cells);
  }

  const std::vector<Layer>& layers_;
  std::vector<Mark> marks_;
  std::size_t total_ = 0;
};

}  // namespace lowdim::detail
