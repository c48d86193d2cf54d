#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/monitoring/monitored_estimator.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct RobustPCAOptions {
  /// An integer or a rule, which sees the clean rows. Unset takes Minka's rule, up to 10 and a tenth of those rows.
  ComponentCount n_components = {};
  bool standardize = false;  ///< Divide each column by its standard deviation in the clean rows.
  bool whiten = false;       ///< Scale the clean rows' scores to unit variance.
  double coverage = 0.7;     ///< The share of the rows that is sure to be clean, from 0.5 to 1. No fewer are kept.
  Solver solver = Solver::automatic;            ///< For the fit to the clean rows, as in `PCAOptions`.
  std::optional<double> tolerance = {};         ///< As in `PCAOptions`.
  Index max_iterations = 1000;                  ///< As in `PCAOptions`.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For the directions along which outliers are sought.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

/// A flag for each row.
using Flags = Eigen::Array<bool, Eigen::Dynamic, 1>;

namespace detail {
template <Real Scalar>
struct RobustState;
}

/// PCA that outliers cannot turn: it finds the rows that agree with the majority, the clean rows, and fits only those.
/// It follows Hubert, Rousseeuw and Vanden Branden's ROBPCA.
template <Real Scalar = double>
class RobustPCA : public detail::MonitoredEstimator<Scalar, RobustPCAOptions, detail::RobustState> {
  using Base = typename RobustPCA::MonitoredEstimator;

 public:
  /// An unfitted model with the default options.
  RobustPCA(detail::Defaults = {}) : RobustPCA(RobustPCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit RobustPCA(RobustPCAOptions given) : Base("RobustPCA", std::move(given)) {}

  /// Fits X, a dense or sparse matrix whose rows are samples. It works on a dense copy.
  RobustPCA& fit(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, false), *this; }

  /// Fits, and returns `transform(X)`, for the outliers too.
  Matrix<Scalar> fit_transform(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, true); }

  /// Whether each row is beyond `t2_limit(alpha)` or `q_limit(alpha)`, as up to 2 `alpha` of clean rows are.
  /// A finite row is flagged even if it is so large that its T² or Q overflows.
  [[nodiscard]] Flags outliers(const detail::Rows& X, double alpha = 0.01) const;

  using Base::transform;          ///< `(X)`: the scores of dense or sparse rows, N x L.
  using Base::inverse_transform;  ///< `(Z)`: the rows that scores stand for, in the data's units.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.

  /// The rows whitened and turned back to the data's own axes: N x D. `epsilon` is added to each variance.
  [[nodiscard]] Matrix<Scalar> zca(const detail::Rows& X, double epsilon = 0) const;

  /// The mean squared distance of a row from its reconstruction, in the data's units. Outliers in X count too.
  [[nodiscard]] Scalar reconstruction_error(const detail::Rows& X) const;

  /// The same for every count at once: entry l is the error with the first l components, from 0 to L.
  [[nodiscard]] Vector<Scalar> reconstruction_errors(const detail::Rows& X) const;

  using Base::hotelling_t2;  ///< `(X)`: each row's squared Mahalanobis distance from the centre, within the components.
  using Base::q_residual;  ///< `(X)`: each row's squared distance from their span, in standardised units if so fitted.
  using Base::t2_contributions, Base::q_contributions;  ///< `(X)`: N x D, where a row adds up to its T² or Q.
  using Base::t2_limit, Base::q_limit;  ///< `(alpha = 0.05)`: what a new clean row exceeds with that probability.
  using Base::has_calibrated_limits;    ///< `()`: whether those are from the clean rows, or only from normal theory.

  [[nodiscard]] const Matrix<Scalar>& components() const;          ///< The directions: D x L, with orthonormal columns.
  [[nodiscard]] const Vector<Scalar>& mean() const;                ///< Of the clean rows, as is all that follows.
  [[nodiscard]] const Vector<Scalar>& scale() const;               ///< What each column is divided by.
  [[nodiscard]] const Vector<Scalar>& explained_variance() const;  ///< Of each component.
  [[nodiscard]] const Vector<Scalar>& explained_variance_ratio() const;  ///< As shares of the total variance.
  [[nodiscard]] const Vector<Scalar>& singular_values() const;           ///< Of the centred and scaled clean rows.
  [[nodiscard]] const Spectrum& spectrum() const;  ///< All the variances found. Its `n_samples` counts the clean rows.
  [[nodiscard]] Matrix<Scalar> feature_correlations() const;  ///< D x L: with the clean rows' scores.

  /// The same model, of the same clean rows, with only its leading components: so many, or as a rule chooses.
  [[nodiscard]] RobustPCA truncated(const ComponentCount& count) const;

  /// The same model, with each component's sign chosen to agree with the component in the same place of `other`.
  [[nodiscard]] RobustPCA aligned_with(const RobustPCA& other) const;

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] RobustPCA<Other> cast() const {
    return this->template converted<RobustPCA<Other>>();
  }

  /// As for every estimator. `<<` prints what PCA's does, and how many rows were left out.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/pca/robust_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
