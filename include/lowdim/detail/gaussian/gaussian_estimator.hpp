#pragma once

// The calls that the linear-Gaussian estimators share. Their public headers describe them.

#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/posterior.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct SphericalState;
template <Real Scalar>
struct FactorState;
template <Real Scalar>
struct PairedGaussianState;

/// A model of one view.
template <Real Scalar, class Options, template <class> class StateOf>
class GaussianEstimator : public Estimator<Scalar, Options, StateOf> {
 public:
  [[nodiscard]] Posterior<Scalar> posterior(const Rows& X) const;
  [[nodiscard]] Vector<Scalar> log_likelihood(const Rows& X) const;
  [[nodiscard]] Scalar score(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> impute(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> imputation_variance(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> sample(Index count, std::uint64_t seed = 0) const;
  [[nodiscard]] Matrix<Scalar> sample_given(const Rows& Z, std::uint64_t seed = 0) const;
  [[nodiscard]] Matrix<Scalar> covariance() const;
  [[nodiscard]] const Matrix<Scalar>& loadings() const;
  [[nodiscard]] const Vector<Scalar>& mean() const;

 protected:
  using GaussianEstimator::Estimator::Estimator;
};

/// A model of two views.
template <Real Scalar, class Options, template <class> class StateOf>
class PairedGaussianEstimator : public Estimator<Scalar, Options, StateOf> {
 public:
  [[nodiscard]] Matrix<Scalar> transform_y(const Rows& Y) const;
  [[nodiscard]] Matrix<Scalar> predict(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> predictive_covariance() const;
  [[nodiscard]] Matrix<Scalar> predictive_covariance(const Rows& X) const;
  [[nodiscard]] Posterior<Scalar> posterior(const Rows& X, const Rows& Y) const;
  [[nodiscard]] Vector<Scalar> log_likelihood(const Rows& X, const Rows& Y) const;
  [[nodiscard]] Scalar score(const Rows& X, const Rows& Y) const;
  [[nodiscard]] Matrix<Scalar> sample(Index count, std::uint64_t seed = 0) const;
  [[nodiscard]] Matrix<Scalar> covariance() const;
  [[nodiscard]] const Matrix<Scalar>& x_loadings() const;
  [[nodiscard]] const Matrix<Scalar>& y_loadings() const;
  [[nodiscard]] const Matrix<Scalar>& x_private_loadings() const;
  [[nodiscard]] const Matrix<Scalar>& y_private_loadings() const;
  [[nodiscard]] Scalar x_noise_variance() const;
  [[nodiscard]] Scalar y_noise_variance() const;
  [[nodiscard]] const Vector<Scalar>& x_mean() const;
  [[nodiscard]] const Vector<Scalar>& y_mean() const;
  [[nodiscard]] Index n_y_features() const;

 protected:
  using PairedGaussianEstimator::Estimator::Estimator;
};

}  // namespace lowdim::detail
