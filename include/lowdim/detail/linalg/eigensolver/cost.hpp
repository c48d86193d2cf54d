#pragma once

// Estimates of time, in multiply-adds of the dense product. They only choose between routes to the same answer.

#include "lowdim/detail/simd/cpu.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The largest symmetric matrix that is formed and decomposed whole: 3.2 GB a copy.
inline constexpr Index largest_dense_order = 20'000;

/// A register holds twice as many floats, and they are half as much to read.
template <Real Scalar>
inline constexpr double cost_of_scalar = sizeof(Scalar) / 8.0;

/// The constants below are for work that waits on memory or on single numbers. They were timed beside a tile with
/// eight lanes. A narrower tile does fewer multiply-adds in the same time.
inline double waiting_cost(double beside_eight_lanes) {
  const double lanes = std::max(2.0, as_double(tile_shape<double>().lanes));
  return beside_eight_lanes * std::sqrt(lanes / 8);  // The root, as many CPUs take two steps for the widest registers.
}

/// Multiplying a matrix of `values` entries by `columns` vectors. The constant is the cost of reading and centring it.
inline double product_cost(double values, Index columns) { return values * (as_double(columns) + waiting_cost(11)); }

/// What an n x n matrix counts as in `product_cost`, if it needs no centring.
inline double plain_values(Index n) { return 0.85 * product_of(n, n); }

/// Allocating, clearing and mirroring an n x n matrix.
inline double square_matrix_cost(Index n) { return waiting_cost(300) * product_of(n, n); }

inline double dense_eigensolver_cost(Index n) {
  // Half of the cubic term is in the dense product.
  return 1.4 * product_of(n, n, n) + waiting_cost(as_double(n) * (as_double(n) * (1.4 * as_double(n) + 2700) + 5e4));
}

}  // namespace lowdim::detail
