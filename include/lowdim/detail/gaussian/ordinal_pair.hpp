#pragma once

// The polychoric correlation of two items, by Olsson's two steps: each item's own answers say where its normal variable
// is cut into levels, and the correlation is then the one under which the table of both answers is likeliest.

#include <algorithm>
#include <limits>
#include <utility>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/gaussian/bivariate_normal.hpp"

namespace lowdim::detail {

/// How an item's normal variable is cut into levels.
struct Levels {
  Vector<double> shares;  ///< Of the answers at each level, all above zero.
  Vector<double> cuts;    ///< Between one level and the next.

  LOWDIM_LAZY static Levels from_counts(const Vector<double>& counts) {
    const double total = counts.sum();
    Levels levels{counts, Vector<double>(counts.size() - 1)};
    for (double& share : levels.shares) share /= total;
    double below = 0;
    for (Index level = 0; level < levels.cuts.size(); ++level) {
      below += counts(level);
      const double tail = std::min(below, total - below) / total;
      const double cut = tail < 0.5 ? invert_falling([](double x) { return normal_upper_tail(x); }, tail, 1) : 0;
      levels.cuts(level) = 2 * below < total ? -cut : cut;
    }
    return levels;
  }
};

/// The table of how often each two answers came together, with a row for each level of the first item.
template <class Double = double>
class OrdinalPair {
 public:
  OrdinalPair(Matrix<Double> counts, const Levels& first, const Levels& second)
      : counts_(std::move(counts)), first_(first), second_(second) {}

  double correlation() {
    const bool rises = has_step(1);
    const bool falls = has_step(-1);
    if (!rises && !falls) return 0;  // One item is constant among those who answered both.
    if (!rises || !falls) {
      // The likelihood rises all the way to ±1. That is right for an item and its copy, and else only an accident.
      const Index used = (counts_.array() > 0).count();
      if (used == (counts_.rowwise().sum().array() > 0).count() &&
          used == (counts_.colwise().sum().array() > 0).count())
        return rises ? 1 : -1;
      fill_empty_cells();
    }
    return maximize();
  }

 private:
  /// Whether one person answered the first item higher than another, and the second higher too, or for -1 lower.
  bool has_step(Index direction) const {
    Index lowest = std::numeric_limits<Index>::max();  // Of `direction` times the column, in the rows so far.
    for (Index a = 0; a < counts_.rows(); ++a) {
      const Index before = lowest;
      for (Index b = 0; b < counts_.cols(); ++b) {
        if (counts_(a, b) == 0) continue;
        if (direction * b > before) return true;
        lowest = std::min(lowest, direction * b);
      }
    }
    return false;
  }

  /// The usual correction for continuity: the empty cells share half an answer. They get no more than independent items
  /// would give them, or it would make two rare answers that never met look related.
  void fill_empty_cells() {
    const Matrix<Double> independent = first_.shares.lazyProduct(second_.shares.transpose());
    const Matrix<Double> empty = (counts_.array() > 0).select(0, independent);
    counts_ += std::min(counts_.sum(), 0.5 / empty.sum()) * empty;
  }

  /// The derivative of the log-likelihood by ρ, and Fisher's information.
  std::pair<double, double> score(double rho) const {
    constexpr double resolved = 1e-11;  // A smaller probability is mostly the error of the four that it is made from.
    const BivariateNormal normal(rho);
    Matrix<Double> excess = Matrix<Double>::Zero(counts_.rows() + 1, counts_.cols() + 1);  // Zero at infinite cuts.
    Matrix<Double> density = excess;
    for (Index b = 1; b < counts_.cols(); ++b) {
      for (Index a = 1; a < counts_.rows(); ++a) {
        excess(a, b) = normal.excess(first_.cuts(a - 1), second_.cuts(b - 1));
        density(a, b) = normal.density(first_.cuts(a - 1), second_.cuts(b - 1));
      }
    }
    double slope = 0;
    double information = 0;
    for (Index b = 0; b < counts_.cols(); ++b) {
      for (Index a = 0; a < counts_.rows(); ++a) {
        const auto in_cell = [&](const Matrix<Double>& at) {
          return at(a + 1, b + 1) - at(a, b + 1) - at(a + 1, b) + at(a, b);
        };
        const double independent = first_.shares(a) * second_.shares(b);
        const double probability = independent + in_cell(excess);
        if (probability > std::min(resolved, independent / 2)) {
          slope += counts_(a, b) * in_cell(density) / probability;
          information += in_cell(density) * in_cell(density) / probability;
        } else if (counts_(a, b) > 0) {
          slope += counts_(a, b) * tail_log_slope(normal, a, b);
        }
      }
    }
    return {slope, information * counts_.sum()};
  }

  /// A distant cell has all its probability at its nearest corner.
  double tail_log_slope(const BivariateNormal& normal, Index a, Index b) const {
    std::pair nearest{std::numeric_limits<double>::max(), 0.0};
    for (Index i = std::max<Index>(a - 1, 0); i < std::min(a + 1, first_.cuts.size()); ++i) {
      for (Index j = std::max<Index>(b - 1, 0); j < std::min(b + 1, second_.cuts.size()); ++j) {
        const double h = first_.cuts(i);
        const double k = second_.cuts(j);
        nearest = std::min(nearest, {normal.squared_distance(h, k), normal.tail_log_slope(h, k)});
      }
    }
    return nearest.second;
  }

  /// The root of the score, by a step of Fisher's scoring and then secants. A step that would leave the bracket, or
  /// that comes too late to be converging, halves it instead.
  double maximize() const {
    constexpr double tolerance = 1e-9;
    double low = tolerance - 1;
    double high = 1 - tolerance;
    double rho = 0;
    double last_rho = 0;
    double last_slope = 0;
    for (int step = 0; high - low > tolerance; ++step) {
      const auto [slope, information] = score(rho);
      (slope > 0 ? low : high) = rho;
      const double curvature = step == 0 ? information : (last_slope - slope) / (rho - last_rho);
      const double move = curvature > 0 ? slope / curvature : 2;
      if (std::abs(move) <= tolerance * (1 - std::abs(rho))) return rho + move;
      last_slope = slope;
      last_rho = rho;
      rho = rho + move > low && rho + move < high && step < 30 ? rho + move : (low + high) / 2;
    }
    return rho;
  }

  Matrix<Double> counts_;
  const Levels& first_;
  const Levels& second_;
};

}  // namespace lowdim::detail
