#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/model/estimator.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct CCAOptions {
  ComponentCount n_components = {};    ///< An integer, or `CrossValidated{}`. Unset keeps every pair.
  double ridge = 0;                    ///< Each view's covariance S becomes S + ridge diag(S). Wide views need it.
  std::optional<double> x_ridge = {};  ///< X's own, in place of `ridge`.
  std::optional<double> y_ridge = {};  ///< Likewise Y's.
  bool choose_ridges = false;          ///< Cross-validation chooses the ridge of each view that has none of its own.
  Solver solver = Solver::automatic;   ///< Or `covariance` or `gram`.
  int n_threads = 0;                   ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};      ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

/// Entry i tests that canonical correlation i and all later ones are zero, for independent normal rows.
struct Significance {
  Vector<double> wilks_lambda;         ///< Π (1 - ρ²) over those correlations.
  Vector<double> f_statistic;          ///< Rao's approximation, which is exact for one or two columns in a view.
  Vector<double> numerator_degrees;    ///< Of F: the product of the views' ranks, each less i.
  Vector<double> denominator_degrees;  ///< Of F; they need not be whole.
  Vector<double> p_value;              ///< A small one says that pair i is real.
};

/// Prints a table with a row for each pair, counted from 1.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const Significance& tests) {
  detail::Table table({"from pair", "Wilks' lambda", "F", "df1", "df2", "p"});
  for (Index i = 0; i < tests.p_value.size(); ++i)
    table.add({std::to_string(i + 1), detail::concat(tests.wilks_lambda(i)), detail::concat(tests.f_statistic(i)),
               detail::concat(tests.numerator_degrees(i)), detail::concat(tests.denominator_degrees(i)),
               detail::concat(tests.p_value(i))});
  return out << table;
}

namespace detail {
template <Real Scalar>
struct CCAState;
}

/// Canonical correlation analysis: pairs of variates, one from each view's columns, with the highest correlation.
template <Real Scalar = double>
class CCA : public detail::Estimator<Scalar, CCAOptions, detail::CCAState> {
  using Base = typename CCA::Estimator;

 public:
  /// An unfitted model with the default options.
  CCA(detail::Defaults = {}) : CCA(CCAOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit CCA(CCAOptions given) : Base("CCA", std::move(given)) {}

  /// Fits two views of the same samples, which are rows. Each is dense, sparse or `Batches`, and Y may be a vector.
  CCA& fit(const detail::Input& X, const detail::Input& Y, const std::optional<Weights>& weights = {}) {
    return this->learn(X, &Y, weights, false), *this;
  }

  /// Fits the rows that `PairedMoments` have seen.
  CCA& fit(const detail::PairedInput& moments) { return this->learn(moments.both, nullptr, {}, false), *this; }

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

  /// Of each pair, largest first. With a ridge they are the regularised values, which lie below the variates' own.
  [[nodiscard]] const Vector<Scalar>& correlations() const;

  /// The ridge that each view was fitted with, whether it was given or chosen.
  [[nodiscard]] double x_ridge() const;
  /// The same for Y.
  [[nodiscard]] double y_ridge() const;

  /// Wilks' lambda and its test, for each pair. There is none with a ridge, or with too few rows.
  [[nodiscard]] Significance significance() const;

  /// Dx x L, in the data's units: centred X times these gives its variates, of unit variance.
  [[nodiscard]] const Matrix<Scalar>& x_weights() const;
  /// The same for Y.
  [[nodiscard]] const Matrix<Scalar>& y_weights() const;

  /// Dx x L: the correlation of each column with its own view's variates; zero for a constant column.
  [[nodiscard]] const Matrix<Scalar>& x_structure() const;
  /// The same for Y.
  [[nodiscard]] const Matrix<Scalar>& y_structure() const;

  [[nodiscard]] const Vector<Scalar>& x_mean() const;  ///< What is subtracted from each column of X.
  [[nodiscard]] const Vector<Scalar>& y_mean() const;  ///< Likewise of Y.
  [[nodiscard]] Index n_y_features() const;            ///< The columns of Y; `n_features` counts those of X.

  /// The same model with only so many leading components.
  [[nodiscard]] CCA truncated(const ComponentCount& count) const;

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] CCA<Other> cast() const {
    return this->template converted<CCA<Other>>();
  }

  /// As for every estimator. `<<` prints the correlations with any tests, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/paired/cca_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
