#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/gaussian/gaussian_estimator.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct ProbabilisticCCAOptions {
  ComponentCount n_components = {};  ///< Shared factors: an integer, or `CrossValidated{}`. Unset, the data chooses.
  /// Factors of X alone. Unset is Dx - 1, which makes X's noise any covariance, unless fewer predict Y clearly better.
  std::optional<Index> n_private_x = {};
  std::optional<Index> n_private_y = {};        ///< The same for Y.
  Solver solver = Solver::automatic;            ///< `covariance` for the closed form, where there is one, or `em`.
  std::optional<double> tolerance = {};         ///< On EM's last step, in standard deviations. Unset is 1e-8.
  Index max_iterations = 10'000;                ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For starting points.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

/// Probabilistic CCA: two views with shared factors, and private ones for each. NaN means missing.
template <Real Scalar = double>
class ProbabilisticCCA
    : public detail::PairedGaussianEstimator<Scalar, ProbabilisticCCAOptions, detail::PairedGaussianState> {
  using Base = typename ProbabilisticCCA::PairedGaussianEstimator;

 public:
  /// An unfitted model with the default options.
  ProbabilisticCCA(detail::Defaults = {}) : ProbabilisticCCA(ProbabilisticCCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit ProbabilisticCCA(ProbabilisticCCAOptions given) : Base("ProbabilisticCCA", std::move(given)) {}

  /// Fits two views of the same samples: dense or sparse matrices, `Batches`, or one `PairedMoments`. Y may be a
  /// vector, and a row whose Y is NaN still teaches the model about X.
  ProbabilisticCCA& fit(const detail::Input& X, const detail::Input& Y, const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, false), *this;
  }
  /// Fits the rows that `PairedMoments` have seen.
  ProbabilisticCCA& fit(const detail::PairedInput& moments) {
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

  /// The canonical correlations of the model's covariance, largest first. With Dx - 1 and Dy - 1 private factors they
  /// are the data's.
  [[nodiscard]] const Vector<Scalar>& correlations() const;

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] ProbabilisticCCA<Other> cast() const {
    return this->template converted<ProbabilisticCCA<Other>>();
  }

  /// As for every estimator. `<<` prints each view's shares of variance, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/paired_gaussian_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
