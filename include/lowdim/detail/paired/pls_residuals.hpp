#pragma once

// The spread of what PLS leaves of X, for the limit of Q. The residuals' scatter is E = XᵀX - P diag(‖t‖²) Pᵀ. If its
// trace is lost in the rounding of that difference, the rounding stands in for it.

#include "lowdim/detail/paired/pls_components.hpp"

namespace lowdim::detail {

/// From XᵀX itself.
LOWDIM_LAZY ResidualSpread residual_spread(Matrix<double> scatter, const PLSComponents& found, double samples) {
  const double rounding = precision_of<double>.rounding * scatter.trace();
  multiply<double>(into(scatter), MatrixView(found.x_loadings).scaled(found.squares.data()),
                   found.x_loadings.transpose(), {.alpha = -1, .accumulate = true});
  if (scatter.trace() <= rounding) return {rounding};
  return ResidualSpread::from_covariance(std::move(scatter), found.residual_degrees(samples));
}

/// From two products with XᵀX, whose trace is `total`. The trace of E is exact, and its higher powers are estimates:
/// taken whole on a basis B that holds E's largest part, and by random probes on the rest (Hutch++).
LOWDIM_LAZY ResidualSpread residual_spread(ScatterProduct apply, double total, const PLSComponents& found,
                                           double samples, Random random) {
  const Matrix<double>& loadings = found.x_loadings;
  const double trace = total - loadings.colwise().squaredNorm().transpose().dot(found.squares);
  if (const double rounding = precision_of<double>.rounding * total; trace <= rounding) return {rounding};
  const auto times_residual = [&](const Matrix<double>& v) {
    Matrix<double> image = apply(v);
    multiply<double>(into(image), MatrixView(loadings).scaled(found.squares.data()),
                     product<double>(loadings.transpose(), v), {.alpha = -1, .accumulate = true});
    return Matrix<double>(image / trace);
  };
  const Index width = std::min<Index>(12, loadings.rows());  // Enough for a limit within a few percent.
  Matrix<double> block(loadings.rows(), 2 * width);
  block.leftCols(width) = times_residual(random.normal(block.rows(), width));
  orthonormalize(block, {0, width}, random);
  block.rightCols(width) = random.normal(block.rows(), width);
  project_out(block, {width, width}, {0, width});
  const Matrix<double> image = times_residual(block);
  const Matrix<double> within = product<double>(block.leftCols(width).transpose(), image.leftCols(width));   // BᵀEB
  const Matrix<double> squared = product<double>(image.leftCols(width).transpose(), image.leftCols(width));  // BᵀE²B
  const double rest = image.rightCols(width).squaredNorm() / as_double(width);
  const double rest_cubed = rest * rest / std::max(1 - within.trace(), std::max(std::sqrt(rest), 1e-12));
  return ResidualSpread::from_sample(trace, squared.trace() + rest, within.cwiseProduct(squared).sum() + rest_cubed,
                                     found.residual_degrees(samples));
}

/// The spread of E + AAᵀ from that of E, where A has the dropped loadings, each times its scores' deviation. The trace
/// is exact. E is zero on the `weights`, so the cross terms need only the part of A outside their span. That part is a
/// covariance with the residuals, so it is taken to lie along each eigenvector of E in proportion to its eigenvalue.
LOWDIM_LAZY ResidualSpread spread_without(Matrix<double> dropped, const MatrixView& weights,
                                          const ResidualSpread& spread, double samples) {
  if (dropped.cols() == 0) return spread;
  const double mean = spread.mean + dropped.squaredNorm();
  dropped /= std::sqrt(mean);
  const Matrix<double> whole = product<double>(dropped.transpose(), dropped);
  const Matrix<double> along = product<double>(weights.transposed(), dropped);
  const Matrix<double> outside = whole - product<double>(along.transpose(), along);
  const double degrees = samples - 1 - as_double(weights.cols());
  const ResidualSpread sample = spread.to_sample(degrees);
  const double share = spread.mean / mean;
  const double typical = share * sample.second;  // tr E² / tr E, in units of the new trace.
  const double second = (share + 2 * outside.trace()) * typical + whole.squaredNorm();
  const double third = (share + 3 * outside.trace()) * share * share * sample.third +
                       whole.cwiseProduct(3 * typical * outside + product<double>(whole, whole)).sum();
  return ResidualSpread::from_sample(mean, second, third, degrees + as_double(dropped.cols()));
}

}  // namespace lowdim::detail
