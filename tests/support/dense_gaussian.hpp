#pragma once

// A normal distribution handled directly through its covariance matrix, as an oracle for the linear-Gaussian models.

#include <cmath>
#include <limits>
#include <numbers>
#include <vector>

#include "lowdim/detail/base/random.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

inline constexpr double missing = std::numeric_limits<double>::quiet_NaN();

struct DenseGaussian {
  VectorXd mean;
  MatrixXd covariance;
  double log_density = 0;  ///< Of what it was conditioned on.

  /// Given the first entries of x that are not NaN; `values` may be shorter than x.
  [[nodiscard]] DenseGaussian given(const VectorXd& values) const {
    DenseGaussian result{mean, covariance};
    for (Index j = 0; j < values.size(); ++j) {
      if (std::isnan(values(j))) continue;
      const VectorXd with_others = result.covariance.col(j);
      const double variance = with_others(j);
      const double surprise = values(j) - result.mean(j);
      result.log_density -= (std::log(2 * std::numbers::pi * variance) + surprise * surprise / variance) / 2;
      result.mean += with_others * (surprise / variance);
      // Plain loops, as Eigen is slow where it is not optimised.
      const double* first = with_others.data();
      const double* last = first + with_others.size();
      double* cell = result.covariance.data();
      for (const double* b = first; b < last; ++b) {
        for (const double* a = first; a < last; ++a) *cell++ -= *a / variance * *b;
      }
    }
    return result;
  }

  /// The mean log density of the rows of X.
  [[nodiscard]] double score(const MatrixXd& X) const {
    double sum = 0;
    for (Index i = 0; i < X.rows(); ++i) sum += given(X.row(i)).log_density;
    return sum / static_cast<double>(X.rows());
  }
};

/// x = Wz + μ + ε, with independent factors unless `phi` is given.
struct Truth {
  MatrixXd loadings;
  VectorXd noise;
  VectorXd mean = VectorXd::LinSpaced(noise.size(), -3, 5);
  MatrixXd phi = MatrixXd::Identity(loadings.cols(), loadings.cols());

  /// Of [x, z].
  [[nodiscard]] DenseGaussian joint() const {
    const Index size = noise.size() + phi.rows();
    MatrixXd map(size, phi.rows());
    map << loadings, MatrixXd::Identity(phi.rows(), phi.rows());
    DenseGaussian result{VectorXd::Zero(size), times(times(map, phi), map.transpose())};
    result.mean.head(mean.size()) = mean;
    result.covariance.diagonal().head(noise.size()) += noise;
    return result;
  }

  [[nodiscard]] MatrixXd draw(Index rows, std::uint64_t seed) const {
    const MatrixXd signal = times(normal(rows, loadings.cols(), seed + 1000), loadings.transpose());
    return (signal + normal(rows, noise.size(), seed + 2000) * noise.cwiseSqrt().asDiagonal()).rowwise() +
           mean.transpose();
  }
};

inline MatrixXd with_holes(MatrixXd X, double share, std::uint64_t seed) {
  detail::Random random(seed);
  for (double& cell : X.reshaped()) {
    if (random.uniform() < share) cell = missing;
  }
  return X;
}

/// With the divisor N.
inline MatrixXd ml_covariance(const MatrixXd& X) {
  const MatrixXd T = centred(X);
  return times(T.transpose(), T) / static_cast<double>(X.rows());
}

/// The largest slope of the dense log-likelihood of X along random changes of μ, of W's entries that are not zero, and
/// of the noise by `noise_change`. It is zero at a maximum.
inline double largest_slope(const Truth& model, const MatrixXd& X, const VectorXd& noise_change) {
  constexpr double step = 1e-5;
  const MatrixXd turn = (model.loadings.array() != 0).select(normal(model.noise.size(), model.phi.rows(), 77), 0);
  const VectorXd shift = normal(model.noise.size(), 1, 78);
  double largest = 0;
  for (int part = 0; part < 3; ++part) {
    const auto score = [&](double size) {
      Truth moved = model;
      if (part == 0) moved.loadings += size * turn;
      if (part == 1) moved.mean += size * shift;
      if (part == 2) moved.noise += size * noise_change.cwiseProduct(model.noise);
      return moved.joint().score(X);
    };
    largest = std::max(largest, std::abs(score(step) - score(-step)) / (2 * step));
  }
  return largest;
}

}  // namespace lowdim::test
