#pragma once

// From sums over each fold's held-out rows to a curve, its standard errors and a choice. Every matrix here has a
// row for each fold and a column for each count of components.

#include <cmath>
#include <string>
#include <utility>

#include "lowdim/selection/selection.hpp"

namespace lowdim::detail {

/// The standard error of an estimate, from what each fold adds to it beyond its share. With folds of one size that
/// is the standard deviation of the folds' own estimates over the root of their number.
inline double standard_error(const Vector<double>& excess) {
  return excess.stableNorm() * std::sqrt(as_double(excess.size()) / as_double(excess.size() - 1));
}

/// The mean over all held-out rows.
LOWDIM_LAZY Selection pooled_mean(const Matrix<double>& sums, const Vector<double>& sizes, std::string criterion) {
  Selection result{1, sums.colwise().sum().transpose() / sizes.sum(), std::move(criterion),
                   Vector<double>(sums.cols())};
  for (Index k = 0; k < sums.cols(); ++k)
    result.standard_errors(k) = standard_error(sums.col(k) - sizes * result.curve(k)) / sizes.sum();
  return result;
}

/// Chooses the first count that does as well as the best, or within one standard error of it. `sign` is 1 if larger
/// values are better and -1 if smaller ones are.
LOWDIM_LAZY Selection with_choice(Selection result, double sign, bool one_standard_error) {
  Index best = 0;
  const double peak = (sign * result.curve).maxCoeff(&best);
  const double rounding = 1e-12 * result.curve.cwiseAbs().maxCoeff();
  const double enough = peak - rounding - (one_standard_error ? result.standard_errors(best) : 0);
  while (result.n_components <= best && sign * result.curve(result.n_components - 1) < enough) ++result.n_components;
  return result;
}

/// The root of the pooled mean squared error. `cells` counts each fold's held-out values.
LOWDIM_LAZY Selection pooled_rmsep(const Matrix<double>& squares, const Vector<double>& cells) {
  Selection result = pooled_mean(squares, cells, "RMSEP");
  result.curve = result.curve.cwiseSqrt();
  for (Index k = 0; k < squares.cols(); ++k) {
    if (result.curve(k) > 0) result.standard_errors(k) /= 2 * result.curve(k);
  }
  return result;
}

/// Each pair's correlation Σuv / √(Σu² Σv²) over all held-out rows, which is defined for folds of one row too.
/// Keeps the leading pairs that are more than two standard errors above zero, or three under the stricter rule.
LOWDIM_LAZY Selection select_by_correlation(const Matrix<double>& uv, const Matrix<double>& uu,
                                            const Matrix<double>& vv, double rows, bool one_standard_error) {
  Selection result{0, Vector<double>::Zero(uv.cols()), "held-out correlation", Vector<double>::Zero(uv.cols())};
  for (Index k = 0; k < uv.cols(); ++k) {
    const double u_squares = uu.col(k).sum();
    const double v_squares = vv.col(k).sum();
    if (u_squares == 0 || v_squares == 0) continue;
    const Vector<double> parts = uv.col(k) / std::sqrt(u_squares) / std::sqrt(v_squares);
    result.curve(k) = parts.sum();
    result.standard_errors(k) =
        standard_error(parts - parts.sum() / 2 * (uu.col(k) / u_squares + vv.col(k) / v_squares));
  }
  // The folds understate the error of a pair that is noise. Each is trained on the others, so any two agree by chance
  // in both directions, which can double the variance of 1 / N.
  result.threshold = (one_standard_error ? 3 : 2) * result.standard_errors.cwiseMax(std::sqrt(2 / rows));
  Index& kept = result.n_components;
  while (kept < uv.cols() && result.curve(kept) > result.threshold(kept)) ++kept;
  return result;
}

}  // namespace lowdim::detail
