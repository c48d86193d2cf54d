#pragma once

#include <fstream>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/plot/layers.hpp"
#include "lowdim/detail/plot/point_names.hpp"
#include "lowdim/plot/figure.hpp"

namespace lowdim::detail {

/// The values, if all can be drawn. `what` names the argument.
LOWDIM_LAZY const Matrix<double>& checked(const plot::Numbers& numbers, const Call& call, const char* what) {
  const Matrix<double>& values = numbers.values;
  for (Index i = 0; i < values.size(); ++i) {
    if (is_finite(values(i)) && std::abs(values(i)) <= 1e300) continue;
    call.fail<InvalidData>("row ", i % values.rows(), ", column ", i / values.rows(), " of the ", what, " is ",
                           values(i), ", which cannot be drawn; remove or replace it");
  }
  return values;
}

/// The rows of an N x 2 matrix as points.
LOWDIM_LAZY std::vector<Point> points_of(const plot::Numbers& numbers, const Call& call, const char* what) {
  const Matrix<double>& values = checked(numbers, call, what);
  if (values.cols() != 2) call.fail<InvalidData>("the ", what, " have ", values.cols(), " columns; give two, x and y");
  std::vector<Point> points;
  for (Index i = 0; i < values.rows(); ++i) points.push_back({values(i, 0), values(i, 1)});
  return points;
}

/// Each value of a vector at its number, counted from `first`.
LOWDIM_LAZY std::vector<Point> numbered(const plot::Numbers& numbers, Index first, const Call& call, const char* what) {
  const Matrix<double>& values = checked(numbers, call, what);
  if (std::min(values.rows(), values.cols()) > 1)
    call.fail<InvalidData>("the ", what, " is ", values.rows(), " x ", values.cols(), "; give a vector");
  std::vector<Point> points;
  for (Index i = 0; i < values.size(); ++i) points.push_back({as_double(first + i), values(i)});
  return points;
}

/// The new layer takes the first colour that is still free, and the next shape or dashes.
LOWDIM_LAZY void add_layer(std::vector<Layer>& layers, Layer::Kind kind, std::vector<Point> points, std::string name) {
  std::size_t number = 0;
  const auto has_colour = [&](const Layer& layer) { return layer.colour == category_colour(number); };
  while (number < layers.size() && std::any_of(layers.begin(), layers.end(), has_colour)) ++number;
  const auto alike = std::count_if(layers.begin(), layers.end(),
                                   [&](const Layer& layer) { return layer.kind == kind && layer.breaks.empty(); });
  layers.push_back(
      {kind, std::move(name), category_colour(number), static_cast<std::size_t>(alike), std::move(points)});
}

/// Makes the ranges hold every layer.
LOWDIM_LAZY void settle_ranges(const Chart& chart, Scale& x, Scale& y) {
  for (const Layer& layer : chart.layers) {
    for (const Point& point : layer.points) {
      if (layer.kind != Layer::Kind::level) x.include(point.x);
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

LOWDIM_LAZY std::string render(const Chart& chart) {
  Scale x = chart.x;
  Scale y = chart.y;
  settle_ranges(chart, x, y);
  const Frame frame(x, y, chart.share_label, chart.title.empty() ? 14 : 36);
  Svg svg;
  svg.title({frame.top_left().x, 18}, chart.title);
  frame.draw(svg);
  std::vector<std::string> remarks = chart.remarks;
  if (const auto [drawn, total] = draw_points(svg, chart.layers, frame); drawn < total)
    remarks.push_back(concat(drawn, " marks stand for ", total, " points; a darker one for more"));
  for (const Layer& layer : chart.layers) {
    if (layer.kind == Layer::Kind::points) continue;
    std::vector<Point> places;
    for (const Point& point : layer.points) places.push_back(layer.is_share ? frame.at_share(point) : frame.at(point));
    if (layer.kind != Layer::Kind::names) {
      draw_layer(svg, places, layer, frame);
    } else if (const std::size_t written = name_points(svg, places, layer.texts, frame); written < places.size()) {
      remarks.push_back(concat("only ", written, " of ", places.size(), " names have room"));
    }
  }
  double width = std::max(draw_legend(svg, chart.layers, frame), frame.top_left().x + Svg::title_width(chart.title));
  double height = frame.end().y;
  for (const std::string& remark : remarks) {
    svg.text({frame.top_left().x, height + 6}, remark, "start", 0, R"( font-style="italic")");
    width = std::max(width, frame.top_left().x + text_width(remark));
    height += 18;
  }
  return svg.document({std::ceil(width), std::ceil(height)});
}

}  // namespace lowdim::detail

namespace lowdim::plot {

template <class>
void Picture::save(const std::filesystem::path& path) const {
  std::ofstream file(path, std::ios::binary);
  file << svg_;
  file.close();
  if (file) return;
  const std::u8string name = path.u8string();  // On Windows, the narrow encoding cannot hold every name.
  detail::Call{"plot", "save"}.fail<FileError>("cannot write \"", std::string(name.begin(), name.end()),
                                               "\"; check that its folder exists and is writable");
}

template <class>
Figure& Figure::size(int width, int height) {
  if (std::min(width, height) < 50 || std::max(width, height) > 5000)
    detail::Call{"plot", "size"}.fail<InvalidOption>("the size is ", width, " x ", height, "; each must be 50 to 5000");
  chart_.x.size = width;
  return set(chart_.y.size, detail::as_double(height));
}

template <class>
Figure& Figure::points(const Numbers& xy, std::string name) {
  detail::add_layer(chart_.layers, detail::Layer::Kind::points, detail::points_of(xy, {"plot", "points"}, "points"),
                    std::move(name));
  return *this;
}

template <class>
Figure& Figure::line(const Numbers& xy, std::string name) {
  detail::add_layer(chart_.layers, detail::Layer::Kind::line, detail::points_of(xy, {"plot", "line"}, "points"),
                    std::move(name));
  return *this;
}

template <class>
Figure& Figure::curve(const Numbers& values, std::string name, Index first) {
  detail::add_layer(chart_.layers, detail::Layer::Kind::line,
                    detail::numbered(values, first, {"plot", "curve"}, "curve"), std::move(name));
  return set(chart_.x.whole, true);
}

template <class>
Figure& Figure::segments(const Numbers& from, const Numbers& to, std::string name) {
  const detail::Call call{"plot", "segments"};
  const std::vector<detail::Point> starts = detail::points_of(from, call, "starts");
  const std::vector<detail::Point> ends = detail::points_of(to, call, "ends");
  if (starts.size() != ends.size())
    call.fail<InvalidData>("there are ", starts.size(), " starts and ", ends.size(), " ends; give as many of each");
  detail::Layer& layer = chart_.layers.emplace_back(detail::Layer{.name = std::move(name), .colour = 0x888888});
  for (std::size_t i = 0; i < starts.size(); ++i) {
    layer.points.insert(layer.points.end(), {starts[i], ends[i]});
    layer.breaks.push_back(layer.points.size());
  }
  return *this;
}

template <class>
std::string Figure::svg() const {
  return detail::render(chart_);
}

}  // namespace lowdim::plot
