#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/monitoring/monitored_estimator.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PCAOptions {
  /// An integer or a rule. Unset keeps min(N - 1, D), or min(N, D) without centring.
  ComponentCount n_components = {};
  bool center = true;                    ///< Subtract each column's mean.
  bool standardize = false;              ///< Divide each column by its standard deviation: PCA of the correlations.
  bool whiten = false;                   ///< Scale the scores to unit variance.
  Solver solver = Solver::automatic;     ///< Or `covariance`, `gram`, `iterative` or `svd`.
  std::optional<double> tolerance = {};  ///< Iteration's bound on residuals, relative to the largest variance.
  Index max_iterations = 1000;           ///< Of the iterative route; each reads the data twice.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting vectors and directions that have no variance.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

/// What else `PCA::from_components` can be told. Give any of these by name, in this order.
struct FromComponentsOptions {
  /// What each column was divided by after centring, if anything: any Eigen vector, which must outlive the call.
  detail::Rows scale = {};
  /// The sum of the columns' variances, after any scaling and with the divisor N - 1. Ratios and rules need it.
  std::optional<double> total_variance = {};
  bool whiten = false;  ///< Scale the scores to unit variance.
};

namespace detail {
template <Real Scalar>
struct PCAState;
}

/// Principal component analysis: the orthonormal directions along which the rows vary most.
template <Real Scalar = double>
class PCA : public detail::MonitoredEstimator<Scalar, PCAOptions, detail::PCAState> {
  using Base = typename PCA::MonitoredEstimator;

 public:
  /// An unfitted model with the default options.
  PCA(detail::Defaults = {}) : PCA(PCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit PCA(PCAOptions given) : Base("PCA", std::move(given)) {}

  /// A model that was fitted elsewhere to `n_samples` rows. `components` is D x L, the transpose of scikit-learn's,
  /// with columns that are orthonormal to float precision; their signs are kept. The variances have the divisor N - 1.
  /// A call that needs more than was given throws `InvalidOption`, and says what.
  [[nodiscard]] static PCA from_components(const detail::Rows& mean, const detail::Rows& components,
                                           const detail::Rows& explained_variance, Index n_samples,
                                           const FromComponentsOptions& given = {});

  /// Fits X, whose rows are samples: a dense or sparse matrix, `Batches` or `Moments`.
  PCA& fit(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, false), *this;
  }
  void fit(const detail::Input&, const DenseInput auto&) = delete;  // There is no Y; give weights as Weights{w}.

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, true);
  }

  /// The same for wide data that comes in blocks of columns.
  PCA& fit(const ColumnBatches& X, const std::optional<Weights>& weights = {}) {
    return learn_columns(X, weights, false), *this;
  }
  /// Fits that, and returns the scores of its rows. Only weights make this take another pass.
  Matrix<Scalar> fit_transform(const ColumnBatches& X, const std::optional<Weights>& weights = {}) {
    return learn_columns(X, weights, true);
  }

  using Base::transform;          ///< `(X)`: the scores of dense or sparse rows, N x L.
  using Base::inverse_transform;  ///< `(Z)`: the rows that scores stand for, in the data's units.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.

  /// The rows whitened and turned back to the data's own axes: N x D. `epsilon` is added to each variance, so that
  /// small ones do not magnify noise. It is the same with or without `whiten`.
  [[nodiscard]] Matrix<Scalar> zca(const detail::Rows& X, double epsilon = 0) const;

  /// The mean squared distance of a row from its reconstruction, in the data's units.
  [[nodiscard]] Scalar reconstruction_error(const detail::Rows& X) const;

  /// The same for every count at once: entry l is the error with the first l components, from 0 to L.
  [[nodiscard]] Vector<Scalar> reconstruction_errors(const detail::Rows& X) const;

  using Base::hotelling_t2;  ///< `(X)`: each row's squared Mahalanobis distance from the centre, within the components.
  using Base::q_residual;  ///< `(X)`: each row's squared distance from their span, in standardised units if so fitted.
  using Base::t2_contributions, Base::q_contributions;  ///< `(X)`: N x D, where a row adds up to its T² or Q.
  using Base::t2_limit, Base::q_limit;  ///< `(alpha = 0.05)`: what a new row exceeds with that probability.
  using Base::has_calibrated_limits;    ///< `()`: whether those are from the training rows, or only from normal theory.

  [[nodiscard]] const Matrix<Scalar>& components() const;          ///< The directions: D x L, with orthonormal columns.
  [[nodiscard]] const Vector<Scalar>& mean() const;                ///< What is subtracted from each column.
  [[nodiscard]] const Vector<Scalar>& scale() const;               ///< What each column is divided by.
  [[nodiscard]] const Vector<Scalar>& explained_variance() const;  ///< Of each component, with the divisor N - 1.
  [[nodiscard]] const Vector<Scalar>& explained_variance_ratio() const;  ///< As shares of the data's total variance.
  [[nodiscard]] const Vector<Scalar>& singular_values() const;           ///< Of the centred and scaled data.
  [[nodiscard]] const Spectrum& spectrum() const;             ///< All the variances that the fit found, kept or not.
  [[nodiscard]] Matrix<Scalar> feature_correlations() const;  ///< D x L: with the training rows' scores.

  /// The same model with only its leading components: so many, or as many as a rule chooses.
  [[nodiscard]] PCA truncated(const ComponentCount& count) const;

  /// The same model, with each component's sign chosen to agree with the component in the same place of `other`.
  [[nodiscard]] PCA aligned_with(const PCA& other) const;

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] PCA<Other> cast() const {
    return this->template converted<PCA<Other>>();
  }

  /// As for every estimator. `<<` prints the variance table, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;

 private:
  Matrix<Scalar> learn_columns(const ColumnBatches& X, const std::optional<Weights>& weights, bool scores);
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/pca/pca_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
