#pragma once

#include <cmath>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/linalg/eigensolver/reflectors.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// A = Q T Qᵀ for a symmetric A, with T tridiagonal and Q a product of Householder reflectors.
///
/// A reflector I - τvvᵀ changes A by -vwᵀ - wvᵀ. A panel of these updates is collected and applied as one
/// product (Dongarra, Hammarling and Sorensen), which leaves only the products A v outside the dense product.
template <Real Scalar>
class Tridiagonalization {
 public:
  /// Reads the lower triangle, whose entries must be at most about 1. `tick`, if given, is told the share done.
  Tridiagonalization(Matrix<Scalar> lower, FunctionRef<void(double)> tick)
      : a_(std::move(lower)), diagonal_(order()), subdiagonal_(order() - 1), tau_(order() - 1) {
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

  [[nodiscard]] const Vector<Scalar>& diagonal() const { return diagonal_; }
  [[nodiscard]] const Vector<Scalar>& subdiagonal() const { return subdiagonal_; }

  /// Replaces eigenvectors of T by those of A.
  void apply_q(Matrix<Scalar>& vectors) const {
    const Index n = order();
    apply_reflectors<Scalar>(MatrixView(a_).block({1, n - 1}, {0, n - 1}), tau_,
                             into(vectors).block({1, n - 1}, {0, vectors.cols()}));
  }

 private:
  static constexpr Index panel_width = 24;

  [[nodiscard]] Index order() const { return a_.rows(); }

  static double symmetric_work(Index n) { return work_per_value * product_of(n, n); }

  /// Zeroes column j below its subdiagonal. The first `pending` columns of vw and wv hold the panel's updates.
  void reduce_column(Index j, Index pending, Matrix<Scalar>& vw, Matrix<Scalar>& wv, Matrix<Scalar>& shares) {
    const Index n = order();
    const Index below = n - j - 1;
    Scalar weights[2 * panel_width];
    for (Index p = 0; p < pending; ++p) weights[p] = -wv(j, p);
    add_weighted_columns(&vw(j, 0), below + 1, pending, n, weights, &a_(j, j));
    diagonal_(j) = a_(j, j);
    if (below == 0) return;

    const Reflector<Scalar> reflector = make_reflector(&a_(j + 1, j), below);
    subdiagonal_(j) = reflector.beta;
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
  Vector<Scalar> diagonal_;
  Vector<Scalar> subdiagonal_;
  Vector<Scalar> tau_;
};

}  // namespace lowdim::detail
