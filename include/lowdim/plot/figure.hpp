#pragma once

// What plots take and return.

#include "lowdim/detail/base/hide_macros.hpp"

#include <filesystem>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/errors.hpp"
#include "lowdim/types.hpp"

namespace lowdim::plot {

/// The type of a plot's numeric arguments: any dense Eigen matrix, vector or expression.
struct Numbers {
  /// None.
  Numbers() = default;
  /// A copy in double.
  template <DenseInput Data>
  Numbers(const Data& data) : values(data.template cast<double>()) {}

  Matrix<double> values;  ///< Empty for none.
};

/// What to colour points by: a name or a number for each. Names and up to 28 different numbers are classes, each with
/// its own colour and shape. More numbers are an amount, shown in bands from dark to light.
struct Labels {
  /// None.
  Labels() = default;
  /// A name for each point.
  Labels(std::vector<std::string> given) : names(std::move(given)) {}

  /// A number for each point, from an Eigen vector.
  template <DenseInput Data>
  Labels(const Data& given) : numbers(given) {}

  /// A number for each point.
  template <Numeric Number>
  Labels(const std::vector<Number>& given)
      : numbers(Vector<double>::NullaryExpr(detail::length_of(given), [&](Index i) {
          return static_cast<double>(given[static_cast<std::size_t>(i)]);
        })) {}

  std::vector<std::string> names;  ///< Empty unless names were given.
  Numbers numbers;                 ///< Empty unless numbers were given.
};

/// A finished SVG document, which refers to nothing outside itself.
class Picture {
 public:
  /// Takes a document as it is.
  explicit Picture(std::string svg) : svg_(std::move(svg)) {}

  /// The whole document. `<<` writes the same.
  [[nodiscard]] const std::string& svg() const { return svg_; }
  friend std::ostream& operator<<(std::ostream& out, const Picture& picture) { return out << picture.svg_; }

  /// Writes the document to a path or a string that names one, over any old file. Throws `FileError` if it cannot.
  LOWDIM_LAZY void save(const std::filesystem::path& path) const;

 private:
  std::string svg_;
};

/// A chart that can still be changed. Every plot with axes returns one; write it with `save` or `<<`.
class Figure {
 public:
  /// Empty axes of 480 x 320 pixels, to add points and lines to.
  Figure() = default;
  /// For the functions that plot.
  explicit Figure(detail::Chart chart) : chart_(std::move(chart)) {}

  /// Texts are UTF-8, and an empty one is left out. Like all the setters, these return the figure itself.
  Figure& title(std::string text) { return set(chart_.title, std::move(text)); }
  /// The text under the x axis.
  Figure& x_label(std::string text) { return set(chart_.x.label, std::move(text)); }
  /// The text beside the y axis.
  Figure& y_label(std::string text) { return set(chart_.y.label, std::move(text)); }

  /// A logarithmic y axis. Values of zero or less lie on its lower edge.
  Figure& log_y(bool on = true) { return set(chart_.y.logarithmic, on); }

  /// Gives a unit the same length along both axes, so that angles and distances are true.
  Figure& equal_scales(bool on = true) { return set(chart_.equal_scales, on); }

  /// Of the area within the axes, in pixels.
  LOWDIM_LAZY Figure& size(int width, int height);

  /// Adds the rows of an N x 2 matrix as points.
  LOWDIM_LAZY Figure& points(const Numbers& xy, std::string name = "");

  /// Adds a line through the rows of an N x 2 matrix.
  LOWDIM_LAZY Figure& line(const Numbers& xy, std::string name = "");

  /// Adds a line through values that belong to the counts `first`, `first` + 1, and so on.
  LOWDIM_LAZY Figure& curve(const Numbers& values, std::string name = "", Index first = 0);

  /// Adds a straight line from each row of `from` to the same row of `to`.
  LOWDIM_LAZY Figure& segments(const Numbers& from, const Numbers& to, std::string name = "");

  /// The whole document, drawn anew on each call. `<<` writes the same.
  LOWDIM_LAZY [[nodiscard]] std::string svg() const;

  /// As for a `Picture`.
  LOWDIM_LAZY void save(const std::filesystem::path& path) const { Picture(svg()).save(path); }

 private:
  template <class Field>
  Figure& set(Field& field, Field value) {
    field = std::move(value);
    return *this;
  }

  detail::Chart chart_;
};

/// Writes the figure's SVG.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const Figure& figure) { return out << figure.svg(); }

}  // namespace lowdim::plot

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/plot/figure_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
