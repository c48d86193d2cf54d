#pragma once

// The normal distribution with covariance WWᵀ + Ψ, as the least-squares problem min |z|² + |Ψ^(-1/2) (x - Wz)|².
// Plane rotations solve it without forming the covariance, in which a tiny noise would be lost to rounding.

#include <cmath>
#include <numbers>
#include <vector>

#include "stress/laws.hpp"

namespace lowdim::test {

class FactorDensity {
 public:
  struct Given {
    VectorXd factors;     ///< The posterior mean.
    double distance = 0;  ///< The squared Mahalanobis distance.
    double log_density = 0;
  };

  FactorDensity(const MatrixXd& loadings, const VectorXd& noise)
      : deviations_(noise.cwiseSqrt()), scaled_(loadings.transpose() * deviations_.cwiseInverse().asDiagonal()) {}

  /// Given the entries of a centred row that are not NaN. The row may be only the first columns.
  Given given(const VectorXd& row) {
    std::vector<Index> seen;
    for (Index j = 0; j < row.size(); ++j) {
      if (!detail::is_nan(row(j))) seen.push_back(j);
    }
    if (seen != seen_ || seen.empty()) factorize(std::move(seen));
    Given result{VectorXd::Zero(scaled_.rows())};
    VectorXd& z = result.factors;
    for (const Index j : seen_) {
      double left = row(j) / deviations_(j);
      for (Index k = 0; k < z.size(); ++k) rotate(z(k), left, k, j);
      result.distance += left * left;
    }
    for (Index k = z.size() - 1; k >= 0; --k) {
      for (Index later = k + 1; later < z.size(); ++later) z(k) -= triangle_(later, k) * z(later);
      z(k) /= triangle_(k, k);
    }
    result.log_density = log_peak_ - result.distance / 2;
    return result;
  }

 private:
  void factorize(std::vector<Index> seen) {
    const Index count = scaled_.rows();
    seen_ = std::move(seen);
    triangle_.setIdentity(count, count);
    log_peak_ = 0;
    for (const Index j : seen_) {
      VectorXd line = scaled_.col(j);
      for (Index k = 0; k < count; ++k) {
        const double length = std::sqrt(triangle_(k, k) * triangle_(k, k) + line(k) * line(k));
        cosines_(k, j) = triangle_(k, k) / length;
        sines_(k, j) = line(k) / length;
        for (Index later = k; later < count; ++later) rotate(triangle_(later, k), line(later), k, j);
      }
      log_peak_ -= std::log(std::sqrt(2 * std::numbers::pi) * deviations_(j));
    }
    for (Index k = 0; k < count; ++k) log_peak_ -= std::log(triangle_(k, k));
  }

  void rotate(double& kept, double& left, Index k, Index j) const {
    const double before = kept;
    kept = cosines_(k, j) * before + sines_(k, j) * left;
    left = cosines_(k, j) * left - sines_(k, j) * before;
  }

  VectorXd deviations_;
  MatrixXd scaled_;  ///< Wᵀ Ψ^(-1/2).

  // The factorisation for the last row's pattern of holes.
  std::vector<Index> seen_;
  MatrixXd triangle_;
  MatrixXd cosines_ = scaled_;
  MatrixXd sines_ = scaled_;
  double log_peak_ = 0;
};

}  // namespace lowdim::test
