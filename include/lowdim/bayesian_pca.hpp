#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/gaussian/gaussian_estimator.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct BayesianPCAOptions {
  ComponentCount n_components = {};  ///< An upper bound, which may be left unset. It takes no rule.
  bool standardize = false;  ///< Give each column noise in proportion to its variance, so that units do not matter.
  Solver solver = Solver::automatic;     ///< `covariance`, `gram`, `svd`, or `em`, which missing values need.
  std::optional<double> tolerance = {};  ///< The largest step, in standard deviations, that ends EM. Unset is 1e-8.
  Index max_iterations = 10'000;         ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting points.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< For notes and errors: one for each column.
};

/// Probabilistic PCA with a prior on each column of W that switches off those that the data does not support.
/// `n_components()` is how many are left, which is zero for pure noise. NaN means missing.
template <Real Scalar = double>
class BayesianPCA : public detail::GaussianEstimator<Scalar, BayesianPCAOptions, detail::SphericalState> {
  using Base = typename BayesianPCA::GaussianEstimator;

 public:
  /// An unfitted model with the default options.
  BayesianPCA(detail::Defaults = {}) : BayesianPCA(BayesianPCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit BayesianPCA(BayesianPCAOptions given) : Base("BayesianPCA", std::move(given)) {}

  /// Fits X, whose rows are samples: a dense or sparse matrix, `Batches` or `Moments`. Only a matrix may have holes.
  BayesianPCA& fit(const detail::Input& X, const std::optional<Weights>& weights = {}) {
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

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] BayesianPCA<Other> cast() const {
    return this->template converted<BayesianPCA<Other>>();
  }

  /// As for every estimator. `<<` prints the components that were kept, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/spherical_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
