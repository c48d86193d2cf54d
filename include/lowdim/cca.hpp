#pragma once

#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/paired/cca_state.hpp"
#include "lowdim/detail/paired/paired_estimator.hpp"
#include "lowdim/detail/paired/significance.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct CCAOptions {
  ComponentCount n_components = {};   ///< An integer. Unset keeps every pair: the smaller of the views' ranks.
  double ridge = 0;                   ///< Each view's covariance S becomes S + ridge diag(S). Wide views need it.
  Solver solver = Solver::automatic;  ///< Or `covariance` or `gram`.
  int n_threads = 0;                  ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};     ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column of X, for notes and errors.
};

/// Canonical correlation analysis: pairs of variates, one from each view's columns, with the highest correlation.
template <Real Scalar = double>
class CCA : public detail::PairedEstimator<CCA<Scalar>, Scalar, CCAOptions, detail::CCAState<Scalar, CCAOptions>> {
 public:
  /// An unfitted model, with default options or the given ones.
  CCA(detail::Defaults = {}) : CCA(CCAOptions{}) {}
  explicit CCA(CCAOptions options) : CCA::PairedEstimator(std::move(options)) {}

  /// Of each pair, largest first. With a ridge they are the regularised values, which lie below the variates' own.
  [[nodiscard]] const Vector<Scalar>& correlations() const { return this->state("correlations").correlations; }

  /// Dx x L, in the data's units: the centred X times these gives variates of unit variance.
  [[nodiscard]] const Matrix<Scalar>& x_weights() const { return this->state("x_weights").x_rotations; }
  /// Dy x L, likewise.
  [[nodiscard]] const Matrix<Scalar>& y_weights() const { return this->state("y_weights").y_rotations; }

  /// Dx x L: the correlation of each column of X with each of X's variates; zero for a constant column.
  [[nodiscard]] const Matrix<Scalar>& x_structure() const { return this->state("x_structure").x_structure; }
  /// Dy x L, likewise.
  [[nodiscard]] const Matrix<Scalar>& y_structure() const { return this->state("y_structure").y_structure; }

  /// Wilks' lambda and its test, for each pair. There is none with a ridge, or with too few rows.
  [[nodiscard]] Significance significance() const {
    const detail::Call call = this->call("significance");
    const auto& fitted = this->state(call.method);
    if (this->options().ridge > 0) {
      call.fail<InvalidOption>("ridge is ", this->options().ridge,
                               ", and Wilks' test holds only without one; judge the pairs with cross_validate");
    }
    if (!has_enough_samples()) {
      call.fail<InvalidData>("the views have ranks ", fitted.x_rank, " and ", fitted.y_rank, " on ", fitted.sample_size,
                             " samples; the test needs more samples than the ranks add up to");
    }
    return detail::wilks_tests(fitted.all_correlations, fitted.n_components(), fitted.x_rank, fitted.y_rank,
                               fitted.sample_size);
  }

  /// The correlations, their tests if there are any, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const CCA& model) {
    if (!model.is_fitted()) return out << "CCA, not fitted\n";
    const double ridge = model.options().ridge;
    const bool tested = ridge == 0 && model.has_enough_samples();
    const Significance tests = tested ? model.significance() : Significance{};
    std::vector<std::string> header{"pair", "correlation"};
    if (tested) header.insert(header.end(), {"Wilks' lambda", "p"});
    model.print_summary(out, ridge > 0 ? detail::concat(", ridge ", ridge) : "", std::move(header), [&](Index i) {
      std::vector<std::string> cells{detail::with_decimals(model.correlations()(i), 4)};
      if (tested) cells.insert(cells.end(), {detail::concat(tests.wilks_lambda(i)), detail::concat(tests.p_value(i))});
      return cells;
    });
    return out;
  }

 private:
  [[nodiscard]] bool has_enough_samples() const {
    const auto& fitted = this->state("significance");
    return fitted.sample_size >= detail::volume(fitted.x_rank + fitted.y_rank + 1);
  }
};

}  // namespace lowdim
