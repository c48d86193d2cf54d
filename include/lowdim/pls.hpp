#pragma once

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/monitoring/monitored_estimator.hpp"
#include "lowdim/detail/paired/paired_estimator.hpp"
#include "lowdim/detail/paired/pls_state.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct PLSOptions {
  /// An integer. Unset takes all, at most min(N - 1, Dx), which is least squares; `cross_validate` chooses better.
  ComponentCount n_components = {};
  bool standardize = false;           ///< Divide each column of X by its standard deviation. Y is only centred.
  Solver solver = Solver::automatic;  ///< Or `covariance`, `gram` or `iterative`.
  int n_threads = 0;                  ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};     ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

/// Partial least squares regression, for one response or many: Y is regressed on the few uncorrelated combinations of
/// X's columns that have the most covariance with it.
template <Real Scalar = double>
class PLS : public detail::PairedEstimator<
                PLS<Scalar>, Scalar, PLSOptions, detail::PLSState<Scalar, PLSOptions>,
                detail::MonitoredEstimator<Scalar, PLSOptions, detail::PLSState<Scalar, PLSOptions>>> {
 public:
  /// An unfitted model, with default options or the given ones.
  PLS(detail::Defaults = {}) : PLS(PLSOptions{}) {}
  explicit PLS(PLSOptions options) : PLS::PairedEstimator(std::move(options)) {}

  using PLS::PairedEstimator::predict;

  /// What a fit with only the first `n_components` would predict.
  template <detail::DenseOrSparse Data>
  [[nodiscard]] Matrix<Scalar> predict(const Data& X, Index n_components) const {
    const Index found = this->state("predict").n_components();
    // A fit that stopped early is also the fit for the counts that it was asked for and did not need.
    const Index most = std::max(found, this->options().n_components.count().value_or(1));
    if (n_components < 1 || n_components > most) {
      this->call("predict").template fail<InvalidOption>("asked for ", n_components,
                                                         " components but the model allows 1 to ", most);
    }
    return this->predict_from(this->scores_of("predict", X, std::min(n_components, found)));
  }

  /// Dx x Dy, in the data's units: `predict(X)` is X * coefficients + intercept.
  [[nodiscard]] const Matrix<Scalar>& coefficients() const { return this->state("coefficients").coefficients; }
  /// One for each column of Y, in its units.
  [[nodiscard]] const Vector<Scalar>& intercept() const { return this->state("intercept").intercept; }
  /// Each feature's importance in the projection. The squares average 1.
  [[nodiscard]] const Vector<Scalar>& vip() const { return this->state("vip").vip; }

  /// W, Dx x L and orthonormal: each is the direction of most covariance once the earlier scores are removed from X.
  [[nodiscard]] const Matrix<Scalar>& x_weights() const { return this->state("x_weights").weights; }
  /// R, Dx x L: the scores are the centred and scaled X times R.
  [[nodiscard]] const Matrix<Scalar>& x_rotations() const { return this->state("x_rotations").x_rotations; }
  /// P, Dx x L: the regression of the centred and scaled X on the scores.
  [[nodiscard]] const Matrix<Scalar>& x_loadings() const { return this->state("x_loadings").x_loadings; }
  /// Q, Dy x L: the regression of Y on the scores.
  [[nodiscard]] const Matrix<Scalar>& y_loadings() const { return this->state("y_loadings").y_loadings; }
  /// What each column of X is divided by.
  [[nodiscard]] const Vector<Scalar>& x_scale() const { return this->state("x_scale").x_scale; }

  /// Each component's share of the total variance of X, after any scaling.
  [[nodiscard]] const Vector<Scalar>& x_explained_variance_ratio() const {
    return this->state("x_explained_variance_ratio").x_ratio;
  }
  /// Each component's share of the total variance of Y.
  [[nodiscard]] const Vector<Scalar>& y_explained_variance_ratio() const {
    return this->state("y_explained_variance_ratio").y_ratio;
  }

  /// The variance explained in each view, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const PLS& model) {
    if (!model.is_fitted()) return out << "PLS, not fitted\n";
    model.print_summary(
        out, model.options().standardize ? ", standardised" : "",
        {"component", "% of X", "cumulative", "% of Y", "cumulative"}, [&](Index i) {
          std::vector<std::string> cells;
          for (const auto* shares : {&model.x_explained_variance_ratio(), &model.y_explained_variance_ratio()}) {
            cells.push_back(detail::with_decimals(100 * (*shares)(i), 2));
            cells.push_back(detail::with_decimals(100 * shares->head(i + 1).sum(), 2));
          }
          return cells;
        });
    return out;
  }
};

}  // namespace lowdim
