#pragma once

// Estimates of time, in multiply-adds of the dense product. They only choose between routes to the same answer.

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The largest symmetric matrix that is formed and decomposed whole: 3.2 GB a copy.
inline constexpr Index largest_dense_order = 20'000;

/// Multiplying a matrix of `values` entries by `columns` vectors. The constant is the cost of reading and centring it.
inline double product_cost(double values, Index columns) { return values * (as_double(columns) + 11); }

/// What an n x n matrix counts as in `product_cost`, if it needs no centring.
inline double plain_values(Index n) { return 0.85 * product_of(n, n); }

/// Allocating, clearing and mirroring an n x n matrix.
inline double square_matrix_cost(Index n) { return 300 * product_of(n, n); }

inline double dense_eigensolver_cost(Index n) {
  return as_double(n) * (as_double(n) * (2.8 * as_double(n) + 2700) + 5e4);
}

}  // namespace lowdim::detail
