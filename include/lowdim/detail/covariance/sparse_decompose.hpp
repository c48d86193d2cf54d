#pragma once

// Sparse data on the core's routes, and through a fitted map.

#include <algorithm>
#include <utility>

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/data/sparse_input.hpp"
#include "lowdim/detail/model/affine_map.hpp"

namespace lowdim::detail {

template <Real Scalar>
class SparseTallMatrix final : public TallMatrix<Scalar> {
 public:
  explicit SparseTallMatrix(SparseRows t) : t_(std::move(t)) {}

  [[nodiscard]] Index cols() const override { return t_.cols(); }
  [[nodiscard]] bool is_sparse() const override { return true; }
  [[nodiscard]] double values_read() const override { return 6 * volume(t_.values.size() + t_.rows() + t_.cols()); }

  [[nodiscard]] double cross_products_cost() const override {
    double pairs = 0;
    for (Index i = 0; i < t_.rows(); ++i)
      pairs += volume(t_.starts(i + 1) - t_.starts(i), t_.starts(i + 1) - t_.starts(i));
    return 30 * pairs;
  }

  /// TᵀT = SᵀS - gvᵀ - vgᵀ, where g = Tᵀu + (uᵀu / 2) v. Each task owns some of the columns.
  [[nodiscard]] Matrix<double> cross_products(Tick tick) const override {
    Vector<double> g(cols());
    multiply_sparse(into(g), t_, t_.u, SparseProduct::transposed);
    g += t_.u.squaredNorm() / 2 * t_.v;
    Matrix<double> lower = allocate<double>(cols(), cols());
    lower.setZero();
    const Index threads = threads_for(cross_products_cost());
    constexpr Index band = 16384;
    for (Index number = 0; number < ceil_div(t_.rows(), band); ++number) {
      const Range rows = nth_range(number, band, t_.rows());
      tick(volume(rows.start) / volume(t_.rows()));
      parallel_for(threads, threads, [&](Index part) { add_products(lower, rows, part, threads); });
    }
    for (Index j = 0; j < cols(); ++j) {
      const Index below = cols() - j;
      lower.col(j).tail(below) -= t_.v(j) * g.tail(below) + g(j) * t_.v.tail(below);
    }
    return lower;
  }

  [[nodiscard]] Matrix<double> projected_cross_products(const MatrixView& v, Tick tick) const override {
    Matrix<double> lower = Matrix<double>::Zero(v.cols(), v.cols());
    const Index band = std::max<Index>(cols(), (Index{1} << 20) / v.cols());
    for (Index number = 0; number < ceil_div(t_.rows(), band); ++number) {
      const Range rows = nth_range(number, band, t_.rows());
      tick(volume(rows.start) / volume(t_.rows()));
      Matrix<double> scores(rows.size, v.cols());
      multiply_sparse(into(scores), t_, v, SparseProduct::plain, rows.start);
      cross_product<double>(into(lower), scores, {.accumulate = true});
    }
    return lower;
  }

  void apply(const MatrixView& v, Matrix<double>& image, Tick tick) const override {
    tick(0);
    multiply_sparse(into(image), t_, v, SparseProduct::normal);
  }

  void project(const Target<Scalar>& out, const MatrixView& v, Tick tick) const override {
    tick(0);
    multiply_sparse(out, t_, v);
  }

 private:
  /// Adds SᵀS over `rows` to every `parts`th column, starting at `part`.
  void add_products(Matrix<double>& lower, Range rows, Index part, Index parts) const {
    for (Index i = rows.start; i < rows.end(); ++i) {
      for (Index a = t_.starts(i); a < t_.starts(i + 1); ++a) {
        if (t_.columns(a) % parts != part) continue;
        double* column = &lower(0, t_.columns(a));
        const double value = t_.values(a);
        for (Index b = a; b < t_.starts(i + 1); ++b) column[t_.columns(b)] += value * t_.values(b);
      }
    }
  }

  SparseRows t_;
};

/// The leading principal directions of sparse rows.
template <Real Scalar>
Decomposition<Scalar> decompose(const SparseSource& source, Preprocessing steps, const Wanted& wanted,
                                FitContext& context) {
  context.check_shape(source.rows(), source.cols());
  context.tick("means", 0);
  Standardization data = standardization_for<Scalar>(source.summary(context), steps, context);
  const bool gram_side = takes_gram_side(source.rows(), source.cols(), true, context);
  const SparseTallMatrix<Scalar> t(
      source.centred(data.mean.data(), data.mean_low.data(), data.factor.data(), gram_side));
  return decompose_tall<Scalar>(t, gram_side, data, wanted, context);
}

/// (X - mean) diag(inverse_scale) map diag(factor), where null pointers do nothing.
template <Real Scalar>
Matrix<Scalar> map_sparse(const SparseSource& x, const double* mean, const double* inverse_scale, const MatrixView& map,
                          const double* factor, const Call& call) {
  Matrix<Scalar> result = allocate<Scalar>(x.rows(), map.cols());
  multiply_sparse(into(result), x.centred(mean, nullptr, inverse_scale, false), map);
  if (!adjust_columns(into(result), factor, nullptr)) reject_input(Matrix<double>(), call);
  return result;
}

}  // namespace lowdim::detail
