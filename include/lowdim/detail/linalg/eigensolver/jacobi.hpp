#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lowdim/types.hpp"

namespace lowdim::detail {

template <Real Scalar>
LOWDIM_OUTLINE Matrix<Scalar> identity(Index rows, Index cols) {
  Matrix<Scalar> result = Matrix<Scalar>::Zero(rows, cols);
  for (Index j = 0; j < std::min(rows, cols); ++j) result(j, j) = 1;
  return result;
}

/// Takes (x, y) to (cx - sy, cy + sx).
template <Real Scalar>
struct PlaneRotation {
  Scalar cosine;
  Scalar sine;

  /// By the smaller of the two angles that make the symmetric matrix [first off; off second] diagonal.
  static PlaneRotation zeroing(Scalar first, Scalar second, Scalar off) {
    const Scalar half_gap = (second - first) / 2;
    const Scalar radius = std::sqrt(half_gap * half_gap + off * off);
    const Scalar cosine = std::sqrt((radius + std::abs(half_gap)) / (2 * radius));
    return {cosine, cosine * (off / (half_gap + std::copysign(radius, half_gap)))};
  }

  void apply(Scalar* x, Scalar* y, Index count) const {
    const auto [c, s] = *this;
    for (Index i = 0; i < count; ++i) y[i] = c * y[i] + s * std::exchange(x[i], c * x[i] - s * y[i]);
  }
};

/// Up to this order a few sweeps of rotations cost less than reducing a matrix to tridiagonal form.
inline constexpr Index largest_jacobi_order = 4;

/// Jacobi's method. Rotates a symmetric matrix, given by a lower triangle with entries of at most about 1, until it is
/// diagonal, and returns the eigenvectors that go with that diagonal.
template <Real Scalar>
Matrix<Scalar> diagonalize(Matrix<Scalar>& lower) {
  constexpr Scalar epsilon = std::numeric_limits<Scalar>::epsilon();
  const Index n = lower.rows();
  Matrix<Scalar> vectors = identity<Scalar>(n, n);
  const auto a = [&](Index i, Index j) -> Scalar& { return lower.coeffRef(std::max(i, j), std::min(i, j)); };
  for (bool rotated = true; rotated;) {
    rotated = false;
    for (Index p = 0; p < n; ++p) {
      for (Index q = p + 1; q < n; ++q) {
        const Scalar off = a(q, p);
        const bool matters =
            off * off > epsilon * epsilon * (std::abs(a(p, p) * a(q, q)) + epsilon * epsilon * epsilon);
        if (!matters) continue;
        rotated = true;
        const auto rotation = PlaneRotation<Scalar>::zeroing(a(p, p), a(q, q), off);
        const Scalar moved = rotation.sine / rotation.cosine * off;
        a(p, p) -= moved;
        a(q, q) += moved;
        a(q, p) = 0;
        for (Index i = 0; i < n; ++i) {
          if (i != p && i != q) rotation.apply(&a(i, p), &a(i, q), 1);
        }
        rotation.apply(&vectors(0, p), &vectors(0, q), n);
      }
    }
  }
  return vectors;
}

}  // namespace lowdim::detail
