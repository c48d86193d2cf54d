#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/gaussian/gaussian_estimator.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PPCAOptions {
  /// An integer below the data's rank, a rule, or `CrossValidated{}`. Unset keeps the count that is expected to give
  /// new rows the highest likelihood.
  ComponentCount n_components = {};
  bool standardize = false;  ///< Give each column noise in proportion to its variance, so that units do not matter.
  Solver solver = Solver::automatic;            ///< Any of PCA's, or `em`, which missing values need.
  std::optional<double> tolerance = {};         ///< On EM's last step, in standard deviations. Unset is 1e-8.
  Index max_iterations = 10'000;                ///< Steps of EM, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For starting points.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

/// Probabilistic PCA: x = Wz + μ + ε with z ~ N(0, I) and ε ~ N(0, σ²I), by maximum likelihood. NaN means missing.
template <Real Scalar = double>
class PPCA : public detail::GaussianEstimator<Scalar, PPCAOptions, detail::SphericalState> {
  using Base = typename PPCA::GaussianEstimator;

 public:
  /// An unfitted model with the default options.
  PPCA(detail::Defaults = {}) : PPCA(PPCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit PPCA(PPCAOptions given) : Base("PPCA", std::move(given)) {}

  /// Fits X, whose rows are samples: a dense or sparse matrix, `Batches` or `Moments`. Only a matrix may have holes.
  PPCA& fit(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, false), *this;
  }
  void fit(const detail::Input&, const DenseInput auto&) = delete;  // There is no Y; give weights as Weights{w}.

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, true);
  }

  using Base::transform, Base::posterior;  ///< `(X)`: the factors' mean given each row, N x L; their distribution.
  using Base::inverse_transform;           ///< `(Z)`: Wz + μ for each row z.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.
  using Base::log_likelihood, Base::score;  ///< `(X)`: of each row's observed entries; its mean over rows with any.
  using Base::impute;                       ///< `(X)`: X with each NaN replaced by its mean given the rest of its row.
  using Base::imputation_variance;          ///< `(X)`: the variance of its error, the fit's included; zero if observed.
  using Base::sample;        ///< `(count, seed = 0)`: rows drawn from the model, the same on every platform.
  using Base::sample_given;  ///< `(Z, seed = 0)`: a row drawn from N(Wz + μ, σ²I) for each row z.
  using Base::loadings, Base::covariance;  ///< `()`: W, D x L, in the data's units; WWᵀ + σ²I.
  using Base::mean;  ///< `()`: μ. With holes it is the model's estimate, not the observed cells' mean.

  /// σ², which all columns share. Column j has the noise variance σ² `scale()(j)`² in the data's units.
  [[nodiscard]] Scalar noise_variance() const;
  [[nodiscard]] const Vector<Scalar>& scale() const;  ///< Each column's standard deviation if standardising, else 1.

  /// The model with only its first `count` components; the variance of the others becomes noise. For complete data
  /// that is the fit with that count. It takes no rule.
  [[nodiscard]] PPCA truncated(const ComponentCount& count) const;

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] PPCA<Other> cast() const {
    return this->template converted<PPCA<Other>>();
  }

  /// As for every estimator. `<<` prints the components' variances, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/spherical_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
