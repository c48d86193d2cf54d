#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Up to this order a few sweeps of rotations cost less than reducing a matrix to tridiagonal form.
inline constexpr Index largest_jacobi_order = 4;

/// Jacobi's method. Rotates a symmetric matrix, given by a lower triangle with entries of at most about 1, until it is
/// diagonal, and returns the eigenvectors that go with that diagonal.
template <Real Scalar>
Matrix<Scalar> diagonalize(Matrix<Scalar>& lower) {
  constexpr Scalar epsilon = std::numeric_limits<Scalar>::epsilon();
  const Index n = lower.rows();
  Matrix<Scalar> vectors = Matrix<Scalar>::Identity(n, n);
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
        // The smaller of the two angles that make a(q, p) zero.
        const Scalar half_gap = (a(q, q) - a(p, p)) / 2;
        const Scalar radius = std::sqrt(half_gap * half_gap + off * off);
        const Scalar tangent = off / (half_gap + std::copysign(radius, half_gap));
        const Scalar cosine = std::sqrt((radius + std::abs(half_gap)) / (2 * radius));
        const auto rotate = [&](Scalar& x, Scalar& y) {
          const Scalar old_x = x;
          x = cosine * (x - tangent * y);
          y = cosine * (y + tangent * old_x);
        };
        a(p, p) -= tangent * off;
        a(q, q) += tangent * off;
        a(q, p) = 0;
        for (Index i = 0; i < n; ++i) {
          if (i != p && i != q) rotate(a(i, p), a(i, q));
          rotate(vectors.coeffRef(i, p), vectors.coeffRef(i, q));
        }
      }
    }
  }
  return vectors;
}

}  // namespace lowdim::detail
