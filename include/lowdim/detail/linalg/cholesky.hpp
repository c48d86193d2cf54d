#pragma once

#include <cmath>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The lower triangular C with CCᵀ equal to a positive semi-definite matrix, given by its lower triangle.
/// Unlike Eigen's LLT it accepts lost rank, and costs no compile time.
LOWDIM_LAZY Matrix<double> cholesky(Matrix<double> symmetric) {
  const Index order = symmetric.rows();
  for (Index j = 0; j < order; ++j) {
    auto below = symmetric.col(j).tail(order - j);
    const double least = 1e-15 * below(0);
    for (Index k = 0; k < j; ++k) below -= symmetric(j, k) * symmetric.col(k).tail(order - j);
    below *= below(0) > least && least > 0 ? 1 / std::sqrt(below(0)) : 0;
    symmetric.col(j).head(j).setZero();
  }
  return symmetric;
}

}  // namespace lowdim::detail
