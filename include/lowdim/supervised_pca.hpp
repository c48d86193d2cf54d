#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/gaussian/gaussian_estimator.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct SupervisedPCAOptions {
  ComponentCount n_components = {};        ///< An integer, or `CrossValidated{}`. Unset is as many as predict Y best.
  std::optional<double> noise_ratio = {};  ///< Fixes σy² / σx². A small one makes the factors serve Y.
  bool prior = false;  ///< Bayesian factor regression: priors on W and the noise, which switch spare factors off.
  Solver solver = Solver::automatic;     ///< `covariance`, `gram`, or `em`, which missing values and the prior need.
  std::optional<double> tolerance = {};  ///< On the scaled gradient, or on EM's last step. Unset is 1e-8.
  Index max_iterations = 10'000;         ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting points.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

/// Supervised PCA: x = Wx z + μx + εx and y = Wy z + μy + εy, with one noise variance for each view. NaN means missing.
template <Real Scalar = double>
class SupervisedPCA
    : public detail::PairedGaussianEstimator<Scalar, SupervisedPCAOptions, detail::PairedGaussianState> {
  using Base = typename SupervisedPCA::PairedGaussianEstimator;

 public:
  /// An unfitted model with the default options.
  SupervisedPCA(detail::Defaults = {}) : SupervisedPCA(SupervisedPCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit SupervisedPCA(SupervisedPCAOptions given) : Base("SupervisedPCA", std::move(given)) {}

  /// Fits two views of the same samples: dense or sparse matrices, `Batches`, or one `PairedMoments`. Y may be a
  /// vector, and a row whose Y is NaN still teaches the model about X.
  SupervisedPCA& fit(const detail::Input& X, const detail::Input& Y, const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, false), *this;
  }
  /// Fits the rows that `PairedMoments` have seen.
  SupervisedPCA& fit(const detail::PairedInput& moments) {
    return this->learn(moments.both, nullptr, {}, false), *this;
  }

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Input& X, const detail::Input& Y,
                               const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, true);
  }

  using Base::transform, Base::transform_y;  ///< `(X)`, `(Y)`: the shared factors' mean given that view alone, N x L.
  using Base::inverse_transform;             ///< `(Z)`: Wx z + μx for each row z.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.
  using Base::predict;                                       ///< `(X)`: E[y | x] for each row, N x Dy.
  using Base::predictive_covariance;  ///< `()`, `(x)`: of `predict`'s error, for complete rows or one with holes.
  using Base::posterior;              ///< `(X, Y)`: the shared factors' distribution given both views of each row.
  using Base::log_likelihood, Base::score;   ///< `(X, Y)`: of each row's observed entries; its mean over rows with any.
  using Base::sample, Base::covariance;      ///< `(count, seed = 0)`: rows [x, y] drawn from the model; `()`: of those.
  using Base::x_loadings, Base::y_loadings;  ///< `()`: Wx, Dx x L, and Wy, Dy x L, in each view's units.
  using Base::x_private_loadings, Base::y_private_loadings;  ///< `()`: Bx and By, a column for each private factor.
  using Base::x_noise_variance, Base::y_noise_variance;      ///< `()`: σx² and σy², which a view's columns share.
  using Base::x_mean, Base::y_mean;  ///< `()`: μx and μy. With holes they are the model's estimates.
  using Base::n_y_features;          ///< `()`: the columns of Y; `n_features` counts those of X.

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] SupervisedPCA<Other> cast() const {
    return this->template converted<SupervisedPCA<Other>>();
  }

  /// As for every estimator. `<<` prints each view's shares of variance, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/paired_gaussian_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
