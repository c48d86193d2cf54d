#pragma once

#include <algorithm>
#include <filesystem>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/plot/labels.hpp"
#include "lowdim/plot/picture.hpp"

namespace lowdim {
namespace detail {

/// The first two columns as points.
inline std::vector<Point> points_of(const plot::Numbers& numbers, const Call& call, const char* what) {
  const Matrix<double>& values = numbers.checked(call, what);
  if (values.cols() != 2) call.fail<InvalidData>("the ", what, " have ", values.cols(), " columns; give two, x and y");
  std::vector<Point> points;
  for (Index i = 0; i < values.rows(); ++i) points.push_back({values(i, 0), values(i, 1)});
  return points;
}

/// Each value of a vector at its number, counted from `first`.
inline std::vector<Point> numbered(const plot::Numbers& numbers, Index first, const Call& call, const char* what) {
  const Matrix<double>& values = numbers.checked(call, what);
  if (std::min(values.rows(), values.cols()) > 1) {
    call.fail<InvalidData>("the ", what, " is ", values.rows(), " x ", values.cols(), "; give a vector");
  }
  std::vector<Point> points;
  for (Index i = 0; i < values.size(); ++i) points.push_back({volume(first + i), values(i)});
  return points;
}

}  // namespace detail

namespace plot {

/// A chart that can still be changed. Every plot with axes returns one; write it with `save` or `<<`.
class Figure {
 public:
  /// Empty axes of 480 x 320 pixels, to add points and lines to.
  Figure() = default;
  explicit Figure(detail::Chart chart) : chart_(std::move(chart)) {}

  /// Texts are UTF-8, and an empty one is left out. Like all the setters, these return the figure itself.
  Figure& title(std::string text) { return set(chart_.title, std::move(text)); }
  Figure& x_label(std::string text) { return set(chart_.x.label, std::move(text)); }
  Figure& y_label(std::string text) { return set(chart_.y.label, std::move(text)); }

  /// A logarithmic y axis. Values of zero or less lie on its lower edge.
  Figure& log_y(bool on = true) { return set(chart_.y.logarithmic, on); }

  /// Gives a unit the same length along both axes, so that angles and distances are true.
  Figure& equal_scales(bool on = true) { return set(chart_.equal_scales, on); }

  /// Of the area within the axes, in pixels.
  Figure& size(int width, int height) {
    if (std::min(width, height) < 50 || std::max(width, height) > 5000) {
      detail::Call{"plot", "size"}.fail<InvalidOption>("the size is ", width, " x ", height,
                                                       "; each must be 50 to 5000");
    }
    chart_.x.size = width;
    return set(chart_.y.size, detail::volume(height));
  }

  /// Adds the rows of an N x 2 matrix as points.
  Figure& points(const Numbers& xy, std::string name = "") {
    return add(detail::Layer::Kind::points, detail::points_of(xy, {"plot", "points"}, "points"), std::move(name));
  }

  /// Adds a line through the rows of an N x 2 matrix.
  Figure& line(const Numbers& xy, std::string name = "") {
    return add(detail::Layer::Kind::line, detail::points_of(xy, {"plot", "line"}, "points"), std::move(name));
  }

  /// Adds a line through values that belong to the counts `first`, `first` + 1, and so on.
  Figure& curve(const Numbers& values, std::string name = "", Index first = 0) {
    add(detail::Layer::Kind::line, detail::numbered(values, first, {"plot", "curve"}, "curve"), std::move(name));
    return set(chart_.x.whole, true);
  }

  /// Adds a straight line from each row of `from` to the same row of `to`.
  Figure& segments(const Numbers& from, const Numbers& to, std::string name = "") {
    const detail::Call call{"plot", "segments"};
    const std::vector<detail::Point> starts = detail::points_of(from, call, "starts");
    const std::vector<detail::Point> ends = detail::points_of(to, call, "ends");
    if (starts.size() != ends.size()) {
      call.fail<InvalidData>("there are ", starts.size(), " starts and ", ends.size(), " ends; give as many of each");
    }
    detail::Layer& layer = chart_.layers.emplace_back(detail::Layer{.name = std::move(name), .colour = 0x888888});
    for (std::size_t i = 0; i < starts.size(); ++i) {
      layer.points.insert(layer.points.end(), {starts[i], ends[i]});
      layer.breaks.push_back(layer.points.size());
    }
    return *this;
  }

  /// The whole document, drawn anew on each call. `<<` writes the same.
  [[nodiscard]] std::string svg() const { return detail::render(chart_); }
  /// Writes the document, over any old file. Throws `FileError` if it cannot.
  void save(const std::filesystem::path& path) const { Picture(svg()).save(path); }
  friend std::ostream& operator<<(std::ostream& out, const Figure& figure) { return out << figure.svg(); }

 private:
  template <class Field>
  Figure& set(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }

  /// The new layer takes the first colour that is still free, and the next shape or dashes.
  Figure& add(detail::Layer::Kind kind, std::vector<detail::Point> points, std::string name) {
    std::vector<detail::Layer>& layers = chart_.layers;
    std::size_t number = 0;
    const auto has_colour = [&](const detail::Layer& layer) { return layer.colour == detail::category_colour(number); };
    while (number < layers.size() && std::any_of(layers.begin(), layers.end(), has_colour)) ++number;
    const auto alike = std::count_if(layers.begin(), layers.end(), [&](const detail::Layer& layer) {
      return layer.kind == kind && layer.breaks.empty();
    });
    layers.push_back(
        {kind, std::move(name), detail::category_colour(number), static_cast<std::size_t>(alike), std::move(points)});
    return *this;
  }

  detail::Chart chart_;
};

}  // namespace plot
}  // namespace lowdim
