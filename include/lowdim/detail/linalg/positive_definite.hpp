#pragma once

// A large positive definite system, solved in blocks so that nearly all the work is in `multiply`.

#include <utility>

#include "lowdim/detail/linalg/cholesky.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// L⁻¹, where L Lᵀ is the small positive definite matrix whose lower triangle is given.
LOWDIM_LAZY Matrix<double> inverse_cholesky_factor(Matrix<double> lower) {
  const Index n = lower.rows();
  lower = cholesky(std::move(lower));
  Matrix<double> inverse = Matrix<double>::Identity(n, n);
  for (Index j = 0; j < n; ++j) {
    for (Index k = j; k < n; ++k) {
      const double entry = inverse(k, j) /= lower(k, k);
      inverse.col(j).tail(n - k - 1) -= entry * lower.col(k).tail(n - k - 1);
    }
  }
  return inverse;
}

/// Replaces B by A⁻¹B, for a well-conditioned positive definite A that is given by its lower triangle.
LOWDIM_LAZY void solve_positive_definite(Matrix<double> lower, Matrix<double>& b) {
  constexpr Index width = 192;
  const Index n = lower.rows();
  const Index blocks = ceil_div(n, width);
  const Target<double> factor = into(lower);  // Becomes L, with each diagonal block inverted.
  const MatrixView l = factor.view();
  const auto solve_block = [&](Range block, const MatrixView& row, Range known, const MatrixView& inverse) {
    const Target<double> part = into(b).block(block, {0, b.cols()});
    multiply<double>(part, row, MatrixView(b).row_range(known), {.alpha = -1, .accumulate = true});
    multiply<double>(part, inverse, to_matrix<double>(part.view()));
  };
  for (Index k = 0; k < blocks; ++k) {
    const Range block = nth_range(k, width, n);
    const Range before{0, block.start};
    const Range rest{block.start, n - block.start};
    const Range below{block.end(), n - block.end()};
    auto diagonal = lower.block(block.start, block.start, block.size, block.size);
    diagonal.triangularView<Eigen::StrictlyUpper>().setZero();
    multiply<double>(factor.block(rest, block), l.block(rest, before), l.block(block, before).transposed(),
                     {.alpha = -1, .accumulate = true});
    diagonal = inverse_cholesky_factor(diagonal);
    multiply<double>(factor.block(below, block), to_matrix<double>(l.block(below, block)), diagonal.transpose());
    solve_block(block, l.block(block, before), before, diagonal);
  }
  for (Index k = blocks - 1; k >= 0; --k) {
    const Range block = nth_range(k, width, n);
    const Range below{block.end(), n - block.end()};
    solve_block(block, l.block(below, block).transposed(), below, l.block(block, block).transposed());
  }
}

}  // namespace lowdim::detail
