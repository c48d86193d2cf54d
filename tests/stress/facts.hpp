#pragma once

// What the judges know of weighted rows, by arithmetic that shares nothing with the library's.

#include <algorithm>
#include <cmath>

#include "stress/laws.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

/// The rows that have weight, each times the root of it, so that their cross product is the weighted one.
inline MatrixXd weighed(const MatrixXd& values, const VectorXd& weights) {
  MatrixXd result((weights.array() > 0).count(), values.cols());
  for (Index i = 0, filled = 0; i < values.rows(); ++i) {
    if (weights(i) > 0) result.row(filled++) = std::sqrt(weights(i)) * values.row(i);
  }
  return result;
}

/// The manual's divisor for variances.
inline double divisor_of(const VectorXd& weights) {
  return weights.sum() - weights.dot(weights.cwiseMin(1)) / weights.sum();
}

struct Facts {
  MatrixXd centred;  ///< Weighed, and zero in the holes.
  VectorXd sizes;    ///< The largest magnitude in each weighed column before centring.
  double divisor;
  Index varying = 0;
  bool has_holes = false;
  bool has_empty_column = false;

  Facts(const MatrixXd& view, const VectorXd& weights)
      : centred(MatrixXd::Zero(view.rows(), view.cols())),
        sizes(VectorXd::Zero(view.cols())),
        divisor(divisor_of(weights)) {
    for (Index j = 0; j < view.cols(); ++j) centre_column(view, weights, j);
    centred = weighed(centred, weights);
  }

  [[nodiscard]] MatrixXd standardized() const {
    MatrixXd result = centred;
    for (Index j = 0; j < result.cols(); ++j) {
      const double length = result.col(j).norm();
      if (length > 0) result.col(j) *= std::sqrt(divisor) / length;
    }
    return result;
  }

  /// How many times its spread the view's values are, and so their rounding: about 1 without an offset.
  [[nodiscard]] double offset_ratio() const { return varying > 0 ? sizes.maxCoeff() / largest(centred) : 1; }

  /// The same for the column in which it is highest.
  [[nodiscard]] double worst_offset_ratio() const {
    double worst = 1;
    for (Index j = 0; j < centred.cols(); ++j) {
      const double spread = largest(centred.col(j));
      if (spread > 0) worst = std::max(worst, sizes(j) / spread);
    }
    return worst;
  }

 private:
  /// Sums differences from the heaviest cell, so that a constant column becomes exactly zero.
  void centre_column(const MatrixXd& view, const VectorXd& weights, Index j) {
    std::vector<Index> seen;
    for (Index i = 0; i < view.rows(); ++i) {
      if (weights(i) > 0 && detail::is_finite(view(i, j))) seen.push_back(i);
    }
    has_holes = has_holes || std::ssize(seen) < (weights.array() > 0).count();
    has_empty_column = has_empty_column || seen.empty();
    if (seen.empty()) return;
    const long double origin =
        view(*std::max_element(seen.begin(), seen.end(), [&](Index a, Index b) { return weights(a) < weights(b); }), j);
    long double sum = 0;
    long double total = 0;
    for (const Index i : seen) {
      sum += weights(i) * (view(i, j) - origin);
      total += weights(i);
    }
    for (const Index i : seen) {
      centred(i, j) = static_cast<double>(view(i, j) - origin - sum / total);
      sizes(j) = std::max(sizes(j), std::sqrt(weights(i)) * std::abs(view(i, j)));
    }
    varying += centred.col(j).isZero(0) ? 0 : 1;
  }
};

}  // namespace lowdim::test
