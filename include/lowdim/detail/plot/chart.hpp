#pragma once

// Laying out a whole chart: ranges, axes, layers and legend.

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "lowdim/detail/plot/point_cloud.hpp"

namespace lowdim::detail {

/// Everything that a figure shows, in the data's coordinates.
struct Chart {
  std::string title = {};
  Scale x = {.size = 480};
  Scale y = {.size = 320};
  std::string share_label = {};
  bool equal_scales = false;
  bool from_zero = false;  ///< A linear y starts at exactly zero.
  double padding = 0.04;   ///< The share of each range that is left free at either end.
  std::vector<Layer> layers = {};
};

/// Makes the ranges hold every layer.
inline void settle_ranges(const Chart& chart, Scale& x, Scale& y) {
  for (const Layer& layer : chart.layers) {
    for (const Point& point : layer.points) {
      x.include(point.x);
      if (layer.kind != Layer::Kind::rule && !layer.is_share) y.include(point.y);
    }
  }
  const bool from_zero = chart.from_zero && !y.logarithmic && y.range.low >= 0;
  if (from_zero) y.include(0);
  x.range = x.range.padded(chart.padding);
  y.range = y.range.padded(chart.padding);
  if (from_zero) y.range.low = 0;
  if (!chart.equal_scales || y.logarithmic) return;
  const double per_pixel = std::max(x.range.length() / x.size, y.range.length() / y.size);
  for (Scale* scale : {&x, &y}) {
    const double more = std::max(0.0, per_pixel * scale->size - scale->range.length()) / 2;
    scale->range = {scale->range.low - more, scale->range.high + more};
  }
}

/// Draws the legend in columns to the right of the axes, and returns where it ends.
inline double draw_legend(Svg& svg, const std::vector<Layer>& layers, const Axes& axes) {
  Point at{axes.end().x, axes.top_left().y + 8};
  double right = at.x;
  for (const Layer& layer : layers) {
    if (layer.name.empty()) continue;
    if (at.y > axes.bottom_right().y) at = {right, axes.top_left().y + 8};
    draw_key(svg, at, layer);
    right = std::max(right, at.x + 34 + text_width(layer.name));
    at.y += 18;
  }
  return right;
}

inline std::string render(const Chart& chart) {
  Scale x = chart.x;
  Scale y = chart.y;
  settle_ranges(chart, x, y);
  const Axes axes(x, y, chart.share_label, chart.title.empty() ? 14 : 36);
  Svg svg;
  svg.title({axes.top_left().x, 18}, chart.title);
  axes.draw(svg);
  PointCloud(chart.layers, axes).draw(svg);
  for (const Layer& layer : chart.layers) {
    if (layer.kind == Layer::Kind::points) continue;
    std::vector<Point> places;
    for (const Point& point : layer.points) places.push_back(layer.is_share ? axes.at_share(point) : axes.at(point));
    draw_layer(svg, places, layer, axes);
  }
  const double width =
      std::max(draw_legend(svg, chart.layers, axes), axes.top_left().x + Svg::title_width(chart.title));
  return svg.document({std::ceil(width), std::ceil(axes.end().y)});
}

}  // namespace lowdim::detail
