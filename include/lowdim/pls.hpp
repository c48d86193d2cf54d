#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/monitoring/monitored_estimator.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PLSOptions {
  /// An integer up to min(N - 1, Dx), which is least squares, or `CrossValidated{}`. Unset, five-fold cross-validation
  /// chooses, or an information criterion where no rows can be held out.
  ComponentCount n_components = {};
  bool standardize = false;           ///< Divide each column of X by its standard deviation. Y is only centred.
  Solver solver = Solver::automatic;  ///< Or `covariance`, `gram` or `iterative`.
  int n_threads = 0;                  ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};     ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

namespace detail {
template <Real Scalar>
struct PLSState;
}

/// Partial least squares regression, for one response or many: Y is regressed on the few uncorrelated combinations of
/// X's columns that have the most covariance with it.
template <Real Scalar = double>
class PLS : public detail::MonitoredEstimator<Scalar, PLSOptions, detail::PLSState> {
  using Base = typename PLS::MonitoredEstimator;

 public:
  /// An unfitted model with the default options.
  PLS(detail::Defaults = {}) : PLS(PLSOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit PLS(PLSOptions given) : Base("PLS", std::move(given)) {}

  /// Fits two views of the same samples, which are rows. Each is dense, sparse or `Batches`, and Y may be a vector.
  PLS& fit(const detail::Input& X, const detail::Input& Y, const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, false), *this;
  }

  /// Fits the rows that `PairedMoments` have seen.
  PLS& fit(const detail::PairedInput& moments) { return this->learn(moments.both, nullptr, {}, false), *this; }

  /// Fits, and returns `transform(X)`. Moments keep no rows to transform, so they throw `InvalidData`.
  Matrix<Scalar> fit_transform(const detail::Input& X, const detail::Input& Y,
                               const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, true);
  }
  /// Throws, as moments keep no rows to score.
  Matrix<Scalar> fit_transform(const detail::PairedInput& moments) {
    return this->learn(moments.both, nullptr, {}, true);
  }

  using Base::transform;          ///< `(X)`: the scores of dense or sparse rows, N x L.
  using Base::inverse_transform;  ///< `(Z)`: the least-squares estimate of X's rows, in the data's units.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.
  [[nodiscard]] Matrix<Scalar> transform_y(const detail::Rows& Y) const;  ///< Y's own scores, N x L.
  [[nodiscard]] Matrix<Scalar> predict(const detail::Rows& X) const;  ///< Y, by least squares on X's scores: N x Dy.

  /// What a fit with only the first `count` components would predict.
  [[nodiscard]] Matrix<Scalar> predict(const detail::Rows& X, Index count) const;

  /// Monitoring of new rows of X, as in `PCA`.
  using Base::hotelling_t2, Base::q_residual, Base::t2_contributions, Base::q_contributions, Base::t2_limit,
      Base::q_limit, Base::has_calibrated_limits;

  [[nodiscard]] const Matrix<Scalar>& coefficients() const;  ///< Dx x Dy: `predict(X)` is X times these + intercept.
  [[nodiscard]] const Vector<Scalar>& intercept() const;     ///< One for each column of Y, in its units.
  [[nodiscard]] const Vector<Scalar>& vip() const;           ///< Each feature's importance. The squares average 1.

  /// W, Dx x L and orthonormal: each is the direction of most covariance once the earlier scores are removed from X.
  [[nodiscard]] const Matrix<Scalar>& x_weights() const;
  [[nodiscard]] const Matrix<Scalar>& x_rotations() const;  ///< R, Dx x L: the scores are the scaled X times R.
  [[nodiscard]] const Matrix<Scalar>& x_loadings() const;   ///< P, Dx x L: the scaled X regressed on the scores.
  [[nodiscard]] const Matrix<Scalar>& y_loadings() const;   ///< Q, Dy x L: Y regressed on the scores.

  /// Each component's share of the total variance of X, after any scaling.
  [[nodiscard]] const Vector<Scalar>& x_explained_variance_ratio() const;
  /// Each component's share of the total variance of Y.
  [[nodiscard]] const Vector<Scalar>& y_explained_variance_ratio() const;

  [[nodiscard]] const Vector<Scalar>& x_scale() const;  ///< What each column of X is divided by, after centring.
  [[nodiscard]] const Vector<Scalar>& x_mean() const;   ///< What is subtracted from each column of X.
  [[nodiscard]] const Vector<Scalar>& y_mean() const;   ///< Likewise of Y.
  [[nodiscard]] Index n_y_features() const;             ///< The columns of Y; `n_features` counts those of X.

  /// The same model with only so many leading components.
  [[nodiscard]] PLS truncated(const ComponentCount& count) const;

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] PLS<Other> cast() const {
    return this->template converted<PLS<Other>>();
  }

  /// As for every estimator. `<<` prints the variance explained in each view, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/paired/pls_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
