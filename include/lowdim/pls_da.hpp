#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/detail/paired/labels.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PLSDAOptions {
  /// An integer up to min(N - 1, D), or `CrossValidated{}`. Unset, the balanced error of five stratified folds chooses.
  ComponentCount n_components = {};
  bool standardize = false;                     ///< Divide each column of X by its standard deviation.
  Solver solver = Solver::automatic;            ///< Or `covariance`, `gram` or `iterative`.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

namespace detail {
template <Real Scalar>
struct PLSDAState;
}

/// Partial least squares discriminant analysis, a classifier for many correlated columns. PLS finds the components that
/// covary most with the classes, and linear discriminants on their scores tell the classes apart. Every class counts
/// the same there, however few rows it has.
template <Real Scalar = double>
class PLSDA : public detail::Estimator<Scalar, PLSDAOptions, detail::PLSDAState> {
  using Base = typename PLSDA::Estimator;

 public:
  /// An unfitted model with the default options.
  PLSDA(detail::Defaults = {}) : PLSDA(PLSDAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit PLSDA(PLSDAOptions given) : Base("PLSDA", std::move(given)) {}

  /// Fits dense or sparse rows and their labels: any integers of magnitude below 2^53, in 2 to 1000 classes.
  PLSDA& fit(const detail::Rows& X, const detail::ClassLabels& labels, const std::optional<Weights>& weights = {}) {
    return learn_classes(X, labels, weights, false), *this;
  }

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Rows& X, const detail::ClassLabels& labels,
                               const std::optional<Weights>& weights = {}) {
    return learn_classes(X, labels, weights, true);
  }

  /// The likeliest label of each row. It throws `InvalidOption` unless `Label` can hold every class's.
  template <std::integral Label = int>
  [[nodiscard]] Vector<Label> predict(const detail::Rows& X) const {
    return detail::labels_as<Label>(likeliest(X), labels("predict"), this->call("predict"));
  }

  /// N x C: each row's probability of each of `classes()`, if all are equally likely beforehand.
  [[nodiscard]] Matrix<Scalar> class_scores(const detail::Rows& X) const;

  /// The C labels that the fit saw, in rising order.
  template <std::integral Label = int>
  [[nodiscard]] Vector<Label> classes() const {
    return detail::labels_as<Label>(labels("classes"), labels("classes"), this->call("classes"));
  }

  using Base::transform;          ///< `(X)`: the scores of dense or sparse rows, N x L.
  using Base::inverse_transform;  ///< `(Z)`: the least-squares estimate of X's rows, in the data's units.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.

  [[nodiscard]] const Vector<Scalar>& vip() const;          ///< Each feature's importance. The squares average 1.
  [[nodiscard]] const Matrix<Scalar>& x_weights() const;    ///< W, D x L and orthonormal, as in `PLS`.
  [[nodiscard]] const Matrix<Scalar>& x_rotations() const;  ///< R, D x L: the scores are the scaled X times R.
  [[nodiscard]] const Matrix<Scalar>& x_loadings() const;   ///< P, D x L: the scaled X regressed on the scores.
  [[nodiscard]] const Vector<Scalar>& x_mean() const;       ///< What is subtracted from each column of X.
  [[nodiscard]] const Vector<Scalar>& x_scale() const;      ///< What each column of X is divided by, after centring.

  /// Each component's share of the total variance of X, after any scaling.
  [[nodiscard]] const Vector<Scalar>& x_explained_variance_ratio() const;
  /// The same of the classes' indicators.
  [[nodiscard]] const Vector<Scalar>& y_explained_variance_ratio() const;

  /// The same model with only so many leading components.
  [[nodiscard]] PLSDA truncated(const ComponentCount& count) const;

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] PLSDA<Other> cast() const {
    return this->template converted<PLSDA<Other>>();
  }

  /// As for every estimator. `<<` prints the variance explained, the classes, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;

 private:
  Matrix<Scalar> learn_classes(const detail::Rows& X, const detail::ClassLabels& given,
                               const std::optional<Weights>& weights, bool scores);
  const Vector<double>& labels(std::string_view method) const;
  Vector<double> likeliest(const detail::Rows& X) const;
};

/// What `cross_validate` finds for PLSDA. `curve` is the balanced error: the share of a class's held-out rows that are
/// misclassified, averaged over the classes.
struct ClassSelection : Selection {
  Vector<double> error = {};  ///< The share of all rows that are misclassified, for each point of the curve.
};

/// Prints the count, then both errors as a table with the choice marked.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const ClassSelection& selection) {
  detail::Table table({"components", "error", selection.criterion, "standard error"});
  for (Index i = 0; i < std::min({selection.curve.size(), selection.error.size(), selection.standard_errors.size()});
       ++i)
    table.add({std::to_string(i + 1), detail::with_decimals(selection.error(i), 4),
               detail::with_decimals(selection.curve(i), 4), detail::with_decimals(selection.standard_errors(i), 4),
               i + 1 == selection.n_components ? "<- chosen" : ""});
  return out << "n_components: " << std::to_string(selection.n_components) << '\n' << table;
}

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/paired/pls_da_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
