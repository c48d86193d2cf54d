#pragma once

#include <cmath>
#include <cstdint>

#include "lowdim/base/types.hpp"

namespace lowdim::detail {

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
  Vector<Index> subset(Index total, Index count) {
    Vector<Index> chosen(count);
    for (Index i = 0, taken = 0; taken < count; ++i) {
      if (below(total - i) < count - taken) chosen(taken++) = i;
    }
    return chosen;
  }

  /// Standard normal, by Marsaglia's polar method, which makes two at a time.
  double normal() {
    has_spare_ = !has_spare_;
    if (!has_spare_) return spare_;
    while (true) {
      const double u = 2 * uniform() - 1;
      const double v = 2 * uniform() - 1;
      const double radius2 = u * u + v * v;
      if (radius2 >= 1 || radius2 == 0) continue;
      const double stretch = std::sqrt(-2 * std::log(radius2) / radius2);
      spare_ = v * stretch;
      return u * stretch;
    }
  }

  /// Standard normal entries, drawn column by column.
  Matrix<double> normal(Index rows, Index cols) {
    Matrix<double> draws(rows, cols);
    for (Index i = 0; i < draws.size(); ++i) draws(i) = normal();
    return draws;
  }

 private:
  std::uint64_t state_;
  double spare_ = 0;
  bool has_spare_ = false;
};

}  // namespace lowdim::detail
