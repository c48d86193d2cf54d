#pragma once

// Changes to a problem that give it zeros, weights or holes with a pattern. Each returns its name, for the log.

#include <algorithm>
#include <cmath>

#include "lowdim/detail/base/random.hpp"
#include "stress/facts.hpp"
#include "support/dense_gaussian.hpp"

namespace lowdim::test {

/// A stream of random choices.
struct Dice : detail::Random {
  using detail::Random::Random;

  bool one_in(Index count) { return below(count) == 0; }
  double power_of_ten(double from, double to) { return std::pow(10.0, from + (to - from) * uniform()); }
};

/// Zeroes most cells. Some columns may stay full and move up to 10^`digits` spreads from zero, where centring after
/// multiplying would cancel.
inline const char* thin_out(MatrixXd& X, double digits, Dice& dice) {
  const double density = dice.power_of_ten(X.rows() > 100 ? -2 : -0.8, 0);
  const bool has_full_columns = dice.one_in(2);
  for (Index j = 0; j < X.cols(); ++j) {
    if (has_full_columns && dice.one_in(4)) {
      X.col(j).array() += (X.col(j).maxCoeff() - X.col(j).minCoeff()) * dice.power_of_ten(0, digits);
      continue;
    }
    for (double& cell : X.col(j)) cell = dice.uniform() < density ? cell : 0;
  }
  return has_full_columns ? "zeros and full columns" : "zeros";
}

/// Counts, fractions on any scale, or values on both sides of 1. Some may be zero.
inline const char* draw_weights(VectorXd& weights, Dice& dice) {
  const Index kind = dice.below(3);
  const double scale = kind == 1 ? dice.power_of_ten(-12, 0) : 10;
  const bool has_zeros = dice.one_in(2);
  for (double& weight : weights) {
    weight = kind == 0 ? std::floor(dice.power_of_ten(0, 2)) : scale * dice.power_of_ten(-2, 0);
    if (has_zeros && dice.one_in(5)) weight = 0;
  }
  return kind == 0 ? "counts" : kind == 1 ? "fractions" : "mixed weights";
}

/// Moves a run of rows, often the first, up to 10^`digits` spreads away, and leaves them so little weight that they
/// add at most 1e-6 to a variance. The spreads are those of the other rows, which must be at least three.
inline const char* banish_rows(MatrixXd& rows, VectorXd& weights, double digits, Dice& dice) {
  const Index count = 1 + dice.below(dice.one_in(2) ? 2 : rows.rows() / 2 + 1);
  if ((weights.array() > 0).count() < count + 3) return "no far rows";
  const Index first = dice.one_in(2) ? 0 : dice.below(rows.rows() - count + 1);
  const double reach = dice.power_of_ten(digits / 2, digits);
  weights.segment(first, count).setZero();
  const double most = weights.maxCoeff();
  const MatrixXd others = Facts(rows, weights).centred / std::sqrt(most);
  for (Index j = 0; j < rows.cols(); ++j) {
    const double spread = largest(others.col(j));
    double origin = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
      if (weights(i) > 0 && !std::isnan(rows(i, j))) origin = rows(i, j);
    }
    for (double& cell : rows.col(j).segment(first, count)) {
      if (!std::isnan(cell)) cell = origin + reach * spread * (0.5 + dice.uniform());
    }
  }
  if (dice.one_in(5)) return "far rows of weight zero";
  weights.segment(first, count).setConstant(most * std::pow(10.0, -2 * digits - 6) / static_cast<double>(count));
  return "far weightless rows";
}

inline const char* cut_holes(MatrixXd& rows, Dice& dice) {
  const Index height = rows.rows();
  const Index width = rows.cols();
  switch (dice.below(4)) {
    case 0: {  // Beyond some common columns, each run of rows has its own, so some pairs are never seen together.
      const Index booklets = 2 + dice.below(2);
      for (Index j = dice.below(width / 2 + 1); j < width; ++j) {
        for (Index i = 0; i < height; ++i) {
          if (i * booklets / height != j % booklets) rows(i, j) = missing;
        }
      }
      return "booklets";
    }
    case 1:
      for (Index i = 0; i < height; ++i) {
        if (dice.one_in(4)) rows.row(i).setConstant(missing);
      }
      return "empty rows";
    case 2:
      for (Index i = 0; i < height; ++i) {
        if (dice.one_in(2)) rows.row(i).tail(dice.below(width)).setConstant(missing);
      }
      return "drop-out";
    default: {
      const Index tall = 1 + dice.below(height / 2 + 1);
      const Index wide = 1 + dice.below(width);
      const Index top = dice.below(height - tall + 1);
      rows.block(top, dice.below(width - wide + 1), tall, wide).setConstant(missing);
      return "a block of holes";
    }
  }
}

}  // namespace lowdim::test
