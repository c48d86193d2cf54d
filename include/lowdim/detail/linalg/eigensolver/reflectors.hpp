#pragma once

// Householder reflectors H = I - τvvᵀ, where v starts with 1, and the factorisations made of them.

#include <cmath>
#include <limits>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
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

/// A = Q T Qᵀ for a symmetric A, with T tridiagonal and Q a product of Householder reflectors.
///
/// A reflector I - τvvᵀ changes A by -vwᵀ - wvᵀ. A panel of these updates is collected and applied as one
/// product (Dongarra, Hammarling and Sorensen), which leaves only the products A v outside the dense product.
template <Real Scalar>
class Tridiagonalization {
 public:
  Vector<Scalar> diagonal;
  Vector<Scalar> subdiagonal;

  /// Reads the lower triangle, whose entries must be at most about 1. `tick`, if given, is told the share done.
  Tridiagonalization(Matrix<Scalar> lower, FunctionRef<void(double)> tick)
      : diagonal(lower.rows()), subdiagonal(lower.rows() - 1), a_(std::move(lower)), tau_(order() - 1) {
    const Index n = order();
    const Index width = std::min(panel_width, n);
    Matrix<Scalar> vw(n, 2 * width);  // Columns v0, w0, v1, w1, ...
    Matrix<Scalar> wv(n, 2 * width);  // Columns w0, v0, w1, v1, ...
    Matrix<Scalar> shares(n, threads_for(symmetric_work(n)) - 1);
    for (Index start = 0; start < n; start += width) {
      const Index end = std::min(start + width, n);
      for (Index j = start; j < end; ++j) reduce_column(j, 2 * (j - start), vw, wv, shares);
      const Index rest = n - end;
      if (rest == 0) break;
      multiply<Scalar>(into(a_).block({end, rest}, {end, rest}), MatrixView(vw).row_range({end, rest}),
                       MatrixView(wv).row_range({end, rest}).transposed(),
                       {.alpha = -1, .accumulate = true, .lower = true});
      if (tick) tick(1 - product_of(rest, rest, rest) / product_of(n, n, n));
    }
  }

  /// Replaces eigenvectors of T by those of A, which are H_0 H_1 ... times them.
  ///
  /// A block of reflectors is I - V U Vᵀ, with U upper triangular, which takes three products to apply.
  void apply_q(Matrix<Scalar>& vectors) const {
    const Target<Scalar> z = into(vectors).block({1, order() - 1}, {0, vectors.cols()});
    if (z.rows * z.cols <= 200) return apply_singly(z);
    const Index width = z.cols < 128 ? 32 : 96;
    for (Index block = ceil_div(tau_.size(), width) - 1; block >= 0; --block) {
      const Range cols = nth_range(block, width, tau_.size());
      const Range rows{cols.start, z.rows - cols.start};
      Matrix<Scalar> v = to_matrix<Scalar>(MatrixView(a_).block({rows.start + 1, rows.size}, cols));
      for (Index j = 0; j < cols.size; ++j) {
        std::fill_n(&v(0, j), j, Scalar{0});
        v(j, j) = 1;
      }
      const Matrix<Scalar> overlaps = product<Scalar>(MatrixView(v).transposed(), v);
      Matrix<Scalar> u = Matrix<Scalar>::Zero(cols.size, cols.size);
      for (Index j = 0; j < cols.size; ++j) {
        add_weighted_columns(u.data(), j, j, cols.size, &overlaps(0, j), &u(0, j));
        scale_values(&u(0, j), j, -tau_(cols.start + j));
        u(j, j) = tau_(cols.start + j);
      }
      const Target<Scalar> active = z.block(rows, {0, z.cols});
      multiply<Scalar>(active, v, product<Scalar>(u, product<Scalar>(MatrixView(v).transposed(), active.view())),
                       {.alpha = -1, .accumulate = true});
    }
  }

 private:
  static constexpr Index panel_width = 24;

  Index order() const { return a_.rows(); }

  static double symmetric_work(Index n) { return work_per_value * product_of(n, n); }

  /// Applies one reflector at a time, for a Z too small to repay forming blocks.
  void apply_singly(const Target<Scalar>& z) const {
    for (Index j = tau_.size() - 1; j >= 0; --j) {
      const Scalar* v = &a_(1, j);
      const Scalar tau = tau_(j);
      for (Index col = 0; col < z.cols && tau != 0; ++col) {
        Scalar part = 0;
        for (Index i = j; i < z.rows; ++i) part += v[i] * z(i, col);
        for (Index i = j; i < z.rows; ++i) z(i, col) -= tau * part * v[i];
      }
    }
  }

  /// Zeroes column j below its subdiagonal. The first `pending` columns of vw and wv hold the panel's updates.
  void reduce_column(Index j, Index pending, Matrix<Scalar>& vw, Matrix<Scalar>& wv, Matrix<Scalar>& shares) {
    const Index n = order();
    const Index below = n - j - 1;
    Scalar weights[2 * panel_width] = {};
    for (Index p = 0; p < pending; ++p) weights[p] = -wv(j, p);
    add_weighted_columns(&vw(j, 0), below + 1, pending, n, weights, &a_(j, j));
    diagonal(j) = a_(j, j);
    if (below == 0) return;

    const Reflector<Scalar> reflector = make_reflector(&a_(j + 1, j), below);
    subdiagonal(j) = reflector.beta;
    tau_(j) = reflector.tau;
    Scalar* v = &vw(j + 1, pending);
    Scalar* w = &vw(j + 1, pending + 1);
    std::copy_n(&a_(j + 1, j), below, v);
    // w = τ (A - pending updates) v, less the part along v that the two-sided update would count twice.
    multiply_trailing(j + 1, v, w, shares);
    std::fill_n(weights, pending, Scalar{0});
    add_column_dots(&wv(j + 1, 0), below, pending, n, v, weights);
    for (Index p = 0; p < pending; ++p) weights[p] = -weights[p];
    add_weighted_columns(&vw(j + 1, 0), below, pending, n, weights, w);
    scale_values(w, below, reflector.tau);
    add_multiple(w, -reflector.tau / 2 * dot(w, v, below), v, below);
    std::copy_n(w, below, &wv(j + 1, pending));
    std::copy_n(v, below, &wv(j + 1, pending + 1));
  }

  /// y = A x for the block of A from (first, first) on. Threads take runs of columns of equal area.
  void multiply_trailing(Index first, const Scalar* x, Scalar* y, Matrix<Scalar>& shares) const {
    const Index n = order() - first;
    const Index threads = threads_for(symmetric_work(n));
    const auto boundary = [&](Index part) {
      return n - static_cast<Index>(as_double(n) * std::sqrt(as_double(threads - part) / as_double(threads)));
    };
    parallel_for(threads, threads, [&](Index part) {
      Scalar* sum = part == 0 ? y : &shares(0, part - 1);
      std::fill_n(sum, n, Scalar{0});
      add_symmetric_columns(&a_(first, first), n, order(), boundary(part), boundary(part + 1), x, sum);
    });
    for (Index part = 1; part < threads; ++part) add_multiple(y, Scalar{1}, &shares(0, part - 1), n);
  }

  Matrix<Scalar> a_;  ///< Column j holds its reflector below the diagonal.
  Vector<Scalar> tau_;
};

}  // namespace lowdim::detail
