#pragma once

// The accuracy that the manual promises under default options.

#include "lowdim/pca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

template <class Scalar>
struct Promise {
  static constexpr double residual = by_scalar<Scalar>(1e-9, 1e-5);
  static constexpr double variance = by_scalar<Scalar>(1e-6, 1e-3);
  static constexpr double smallest_deviation = by_scalar<Scalar>(1e-8, 1e-3);
  static constexpr double orthonormality = by_scalar<Scalar>(1e-10, 1e-5);
};

/// Checks a model against T, the data as the model should have centred and scaled it, and T's singular values.
template <class Scalar>
void check_accuracy(const PCA<Scalar>& model, const MatrixXd& T, const VectorXd& singular) {
  const MatrixXd W = model.components().template cast<double>();
  CHECK(orthonormality_error(W) <= Promise<Scalar>::orthonormality);
  const double unit = singular(0) > 0 ? singular(0) : 1;
  const VectorXd found = (model.singular_values().template cast<double>() / unit).cwiseAbs2();
  const MatrixXd residuals = times(T.transpose() / unit, times(T / unit, W)) - W * found.asDiagonal();
  CHECK(residuals.colwise().norm().maxCoeff() <= Promise<Scalar>::residual);
  double worst = 0;
  for (Index i = 0; i < found.size(); ++i) {
    const double deviation = std::max(singular(i) / unit, Promise<Scalar>::smallest_deviation);
    worst = std::max(worst, std::abs(found(i) - std::pow(singular(i) / unit, 2)) / (deviation * deviation));
  }
  CHECK(found.allFinite());
  CHECK(worst <= Promise<Scalar>::variance);
}

template <class Scalar>
void check_accuracy(const PCA<Scalar>& model, const Matrix<Scalar>& X) {
  const MatrixXd& raw = X.template cast<double>();
  const MatrixXd T = model.options().center ? centred(raw, model.options().standardize) : raw;
  check_accuracy(model, T, singular_values(T));
}

inline constexpr std::array every_route{Solver::covariance, Solver::gram, Solver::iterative, Solver::svd};

}  // namespace lowdim::test
