#pragma once

// The SVD route: T = QR a block of rows at a time, then the singular vectors of R. It works in double.

#include <algorithm>

#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/covariance/products.hpp"
#include "lowdim/detail/linalg/eigensolver/jacobi.hpp"
#include "lowdim/detail/linalg/eigensolver/reflectors.hpp"

namespace lowdim::detail {

/// Hestenes' one-sided Jacobi method: rotates pairs of columns of A until all are orthogonal, so that AV = UΣ. Returns
/// Σ² and V. Eigen's JacobiSVD would add a second to the compile time of every fit.
LOWDIM_LAZY Eigenpairs right_singular_pairs(Matrix<double> a, const FitContext& context) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const Index n = a.cols();
  const auto dot = [&](Index p, Index q) { return detail::dot(&a(0, p), &a(0, q), n); };
  Matrix<double> v = identity<double>(n, n);
  for (bool rotated = true; std::exchange(rotated, false);) {
    for (Index p = 0; p < n; ++p) {
      context.tick("svd", 1);
      for (Index q = p + 1; q < n; ++q) {
        const double first = dot(p, p);
        const double second = dot(q, q);
        const double off = dot(p, q);
        // A's entries are at most about 1, so a column below ε² is rounding's rounding.
        if (off * off <= as_double(n) * epsilon * epsilon * first * second || std::min(first, second) < 1e-64) continue;
        rotated = true;
        const PlaneRotation<double> rotation = PlaneRotation<double>::zeroing(first, second, off);
        rotation.apply(&a(0, p), &a(0, q), n);
        rotation.apply(&v(0, p), &v(0, q), n);
      }
    }
  }
  Vector<double> squares(n);
  for (Index j = 0; j < n; ++j) squares(j) = dot(j, j);
  Eigenpairs pairs{Vector<double>(n), Matrix<double>(n, n)};
  for (Index k = 0; const Index j : falling_order(squares)) {
    pairs.values(k) = squares(j);
    std::copy_n(&v(0, j), n, &pairs.vectors(0, k++));
  }
  return pairs;
}

LOWDIM_LAZY Eigenpairs svd_route(const Data& t, const FitContext& context) {
  const Index n = t.cols();
  const Index height = std::min(t.rows(), std::max<Index>(4 * n, 512));
  Matrix<double> r = Matrix<double>::Zero(n, n);
  const auto tick = [&](double fraction) { context.tick("svd", fraction); };
  t.for_each_slab(1, height, tick, [&](const Batch& slab) {
    Matrix<double> stacked(n + slab.rows(), n);
    copy_to(r, stacked.data(), stacked.rows());
    copy_to(slab.x, &stacked(n, 0), stacked.rows());
    triangularize(stacked);
    copy_to(MatrixView(stacked).row_range({0, n}), r.data(), n);
  });
  return right_singular_pairs(std::move(r), context);
}

}  // namespace lowdim::detail
