#pragma once

// What a figure holds until it is drawn.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace lowdim::detail {

struct Point {
  double x = 0;
  double y = 0;
};

/// 0xRRGGBB.
using Colour = std::uint32_t;

inline constexpr Colour ink = 0x222222;

struct Interval {
  double low = std::numeric_limits<double>::max();
  double high = std::numeric_limits<double>::lowest();

  void include(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }

  double length() const { return high - low; }
  double magnitude() const { return std::max(std::abs(low), std::abs(high)); }

  /// Longer by `share` at each end. One that is empty, or too short to divide, gets a length of its own.
  Interval padded(double share) const {
    if (low > high) return {0, 1};
    const bool flat = length() <= std::max(1e-13 * magnitude(), 1e-300);
    const double padding = !flat ? share * length() : magnitude() > 1e-290 ? magnitude() / 2 : 1;
    return {low - padding, high + padding};
  }
};

/// One direction of a chart.
struct Scale {
  std::string label = {};
  double size = 0;                      ///< In pixels.
  bool whole = false;                   ///< Ticks only at whole numbers.
  bool logarithmic = false;             ///< `range` is then of log₁₀.
  std::vector<std::string> names = {};  ///< Written at 0, 1, ... in place of numbers.
  Interval range = {};

  /// Pixels from the low end. On a logarithmic scale, zero and below lie there.
  double offset(double value) const {
    if (logarithmic) value = value > 0 ? std::log10(value) : range.low;
    return (value - range.low) / range.length() * size;
  }

  /// Widens the range to show `value`.
  void include(double value) {
    if (!logarithmic || value > 0) range.include(logarithmic ? std::log10(value) : value);
  }
};

/// Marks of one kind and look, with one line in the legend.
struct Layer {
  enum class Kind {
    points,
    line,        ///< Through the points; `breaks` cuts it into pieces.
    bars,        ///< Two opposite corners for each.
    error_bars,  ///< Two ends for each.
    arrows,      ///< From the origin, each with one of `texts`.
    rule,        ///< Upright across the whole chart, at a point's x.
    level,       ///< Level across the whole chart, at a point's y.
    names,       ///< One of `texts` beside each point, as far as they have room.
  };

  Kind kind = Kind::line;
  std::string name = {};  ///< Empty keeps it out of the legend.
  Colour colour = ink;
  std::size_t variant = 0;  ///< The points' shape or the line's dashes, which tell layers apart without colour.
  std::vector<Point> points = {};
  std::vector<std::size_t> breaks = {};  ///< Where each piece of a line ends. Empty for a single piece.
  std::vector<std::string> texts = {};
  bool is_share = false;  ///< y belongs to the scale on the right.
};

/// Everything that a figure shows, in the data's coordinates.
struct Chart {
  std::string title = {};
  Scale x = {.size = 480};
  Scale y = {.size = 320};
  std::string share_label = {};
  std::vector<std::string> remarks = {};  ///< Lines under the chart, such as what it leaves out.
  bool equal_scales = false;
  bool from_zero = false;  ///< A linear y starts at exactly zero.
  double padding = 0.04;   ///< The share of each range that is left free at either end.
  std::vector<Layer> layers = {};
};

}  // namespace lowdim::detail
