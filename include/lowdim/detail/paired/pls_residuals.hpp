#pragma once

// The spread of what PLS leaves of X, for the limit of Q. The residuals' scatter is E = XᵀX - P diag(‖t‖²) Pᵀ.

#include <algorithm>
#include <optional>
#include <utility>

#include "lowdim/detail/monitoring/limits.hpp"
#include "lowdim/detail/paired/pls_components.hpp"

namespace lowdim::detail {

/// If the trace of E is lost in the rounding of that difference: a spread that is sure to cover it.
inline std::optional<ResidualSpread> spread_below_rounding(double trace, double total) {
  const double rounding = precision_of<double>.rounding * total;
  return trace <= rounding ? std::optional(ResidualSpread{rounding}) : std::nullopt;
}

/// From XᵀX itself. The residuals have `degrees` degrees of freedom.
inline ResidualSpread residual_spread(Matrix<double> scatter, const PLSComponents& found, double degrees) {
  const double total = scatter.trace();
  multiply<double>(into(scatter), MatrixView(found.x_loadings).scaled(found.squares.data()),
                   found.x_loadings.transpose(), {.alpha = -1, .accumulate = true});
  if (const auto bound = spread_below_rounding(scatter.trace(), total)) return *bound;
  return ResidualSpread::from_covariance(std::move(scatter), degrees);
}

/// From two products with XᵀX, whose trace is `total`. The trace of E is exact, and its higher powers are estimates:
/// taken whole on a basis B that holds E's largest part, and by random probes on the rest (Hutch++).
inline ResidualSpread residual_spread(ScatterProduct apply, double total, const PLSComponents& found, double degrees) {
  const Matrix<double>& loadings = found.x_loadings;
  const double trace = total - loadings.colwise().squaredNorm().transpose().dot(found.squares);
  if (const auto bound = spread_below_rounding(trace, total)) return *bound;
  const auto times_residual = [&](const Matrix<double>& v) {
    Matrix<double> image(v.rows(), v.cols());
    apply(v, image);
    multiply<double>(into(image), MatrixView(loadings).scaled(found.squares.data()),
                     product<double>(loadings.transpose(), v), {.alpha = -1, .accumulate = true});
    return Matrix<double>(image / trace);
  };
  const Index width = std::min<Index>(12, loadings.rows());
  Random random(0);
  Matrix<double> block(loadings.rows(), 2 * width);
  block.leftCols(width) = times_residual(random.normal(block.rows(), width));
  orthonormalize(block, {0, width}, random);
  block.rightCols(width) = random.normal(block.rows(), width);
  project_out(block, {width, width}, {0, width});
  const Matrix<double> image = times_residual(block);
  const Matrix<double> within = product<double>(block.leftCols(width).transpose(), image.leftCols(width));   // BᵀEB
  const Matrix<double> squared = product<double>(image.leftCols(width).transpose(), image.leftCols(width));  // BᵀE²B
  const double rest = image.rightCols(width).squaredNorm() / volume(width);
  const double rest_cubed = rest * rest / std::max(1 - within.trace(), std::max(std::sqrt(rest), 1e-12));
  return ResidualSpread::from_sample(trace, squared.trace() + rest, within.cwiseProduct(squared).sum() + rest_cubed,
                                     degrees);
}

}  // namespace lowdim::detail
