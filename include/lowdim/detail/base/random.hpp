#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Boxes of equal area, stacked to cover exp(-x² / 2). The lowest is widened to stand for the tail too.
struct Ziggurat {
  static constexpr std::size_t count = 256;
  static constexpr double tail_start = 3.6541528853610088;
  static constexpr double area = 0.004928673233974658;

  std::array<double, count + 1> widths = {};
  std::array<double, count + 1> heights = {};  ///< Of each box's floor.

  static const Ziggurat& normal() {
    static const Ziggurat boxes = [] {
      Ziggurat stack;
      stack.heights[1] = std::exp(-tail_start * tail_start / 2);
      stack.widths[0] = area / stack.heights[1];
      for (std::size_t i = 1; i < count; ++i) {
        stack.widths[i] = std::sqrt(-2 * std::log(stack.heights[i]));
        stack.heights[i + 1] = stack.heights[i] + area / stack.widths[i];
      }
      return stack;
    }();
    return boxes;
  }
};

/// Seeded random numbers that are the same with every standard library, which <random>'s distributions are not.
/// The bits are Steele, Lea and Flood's SplitMix64.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t mixed = state_ += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
  }

  /// Uniform on [0, 1).
  double uniform() { return static_cast<double>(bits() >> 11) * 0x1p-53; }

  /// Uniform on 0 .. count - 1.
  Index below(Index count) { return static_cast<Index>(bits() % static_cast<std::uint64_t>(count)); }

  /// `count` of 0 .. total - 1, drawn without replacement, in rising order.
  LOWDIM_LAZY Vector<Index> subset(Index total, Index count) {
    Vector<Index> chosen(count);
    for (Index i = 0, taken = 0; taken < count; ++i) {
      if (below(total - i) < count - taken) chosen(taken++) = i;
    }
    return chosen;
  }

  /// Standard normal, by Marsaglia and Tsang's ziggurat: a point in a random one of its boxes, until it lies under the
  /// density. 99% of draws need only the first test.
  double normal(const Ziggurat& boxes = Ziggurat::normal()) {
    const std::uint64_t draw = bits();
    const std::size_t box = draw % Ziggurat::count;
    const double x = static_cast<double>(static_cast<std::int64_t>(draw) >> 11) * 0x1p-52 * boxes.widths[box];
    return std::abs(x) < boxes.widths[box + 1] ? x : normal_at_edge(boxes, box, x);
  }

  /// Standard normal entries, drawn column by column.
  Matrix<double> normal(Index rows, Index cols) {
    Matrix<double> draws(rows, cols);
    for (Index i = 0; i < draws.size(); ++i) draws(i) = normal();
    return draws;
  }

 private:
  /// For an x where the density cuts through its box. The tail is drawn by rejection from an exponential.
  LOWDIM_OUTLINE double normal_at_edge(const Ziggurat& boxes, std::size_t box, double x) {
    while (box == 0) {
      const double excess = -std::log(1 - uniform()) / Ziggurat::tail_start;
      if (excess * excess < -2 * std::log(1 - uniform())) return std::copysign(Ziggurat::tail_start + excess, x);
    }
    return std::lerp(boxes.heights[box], boxes.heights[box + 1], uniform()) < std::exp(-x * x / 2) ? x : normal(boxes);
  }

  std::uint64_t state_;
};

}  // namespace lowdim::detail
