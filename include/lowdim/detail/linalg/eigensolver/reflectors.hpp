#pragma once

// Householder reflectors H = I - τvvᵀ, where v starts with 1.

#include <cmath>
#include <limits>
#include <utility>

#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct Reflector {
  Scalar tau;
  Scalar beta;  ///< H x = (beta, 0, ..., 0).
};

/// Overwrites x, whose entries must be far from overflow when squared, by the v that reflects it onto the first axis.
template <Real Scalar>
Reflector<Scalar> make_reflector(Scalar* x, Index size) {
  constexpr Scalar negligible = std::numeric_limits<Scalar>::min() / std::numeric_limits<Scalar>::epsilon();
  const Scalar head = std::exchange(x[0], Scalar{1});
  const Scalar tail_norm2 = dot(x + 1, x + 1, size - 1);
  if (tail_norm2 <= negligible) return {0, head};
  const Scalar beta = -std::copysign(std::sqrt(head * head + tail_norm2), head);
  scale_values(x + 1, size - 1, 1 / (head - beta));
  return {(beta - head) / beta, beta};
}

/// Replaces a tall matrix by the R of its QR decomposition. Eigen's HouseholderQR would add three seconds to
/// every user's compile time.
template <Real Scalar>
void triangularize(Matrix<Scalar>& a) {
  for (Index j = 0; j < a.cols(); ++j) {
    Scalar* v = &a(j, j);
    const Index size = a.rows() - j;
    const Reflector<Scalar> reflector = make_reflector(v, size);
    for (Index i = j + 1; i < a.cols(); ++i) add_multiple(&a(j, i), -reflector.tau * dot(v, &a(j, i), size), v, size);
    std::fill_n(v, size, Scalar{0});
    v[0] = reflector.beta;
  }
}

/// `apply_reflectors` for a Z too small to repay forming blocks.
template <Real Scalar>
void apply_reflectors_singly(const MatrixView& stored, const Vector<Scalar>& tau, const Target<Scalar>& z) {
  for (Index j = tau.size() - 1; j >= 0; --j) {
    const Scalar* v = stored.plain_data<Scalar>() + j * stored.col_axis().stride;
    for (Index col = 0; col < z.cols && tau(j) != 0; ++col) {
      Scalar part = 0;
      for (Index i = j; i < z.rows; ++i) part += v[i] * z(i, col);
      for (Index i = j; i < z.rows; ++i) z(i, col) -= tau(j) * part * v[i];
    }
  }
}

/// Z = H_0 H_1 ... Z, where column j of `stored` holds v_j from the diagonal down. Both are column-major.
///
/// A block of reflectors is I - V T Vᵀ, with T upper triangular, which takes three products to apply.
template <Real Scalar>
void apply_reflectors(const MatrixView& stored, const Vector<Scalar>& tau, const Target<Scalar>& z) {
  if (z.rows * z.cols <= 200) return apply_reflectors_singly(stored, tau, z);
  const Index width = z.cols < 128 ? 32 : 96;
  for (Index block = ceil_div(tau.size(), width) - 1; block >= 0; --block) {
    const Range cols = nth_range(block, width, tau.size());
    const Range rows{cols.start, stored.rows() - cols.start};
    Matrix<Scalar> v = to_matrix<Scalar>(stored.block(rows, cols));
    for (Index j = 0; j < cols.size; ++j) {
      std::fill_n(&v(0, j), j, Scalar{0});
      v(j, j) = 1;
    }
    const Matrix<Scalar> overlaps = product<Scalar>(MatrixView(v).transposed(), v);
    Matrix<Scalar> t = Matrix<Scalar>::Zero(cols.size, cols.size);
    for (Index j = 0; j < cols.size; ++j) {
      add_weighted_columns(t.data(), j, j, cols.size, &overlaps(0, j), &t(0, j));
      scale_values(&t(0, j), j, -tau(cols.start + j));
      t(j, j) = tau(cols.start + j);
    }
    const Target<Scalar> active = z.block(rows, {0, z.cols});
    multiply<Scalar>(active, v, product<Scalar>(t, product<Scalar>(MatrixView(v).transposed(), active.view())),
                     {.alpha = -1, .accumulate = true});
  }
}

}  // namespace lowdim::detail
