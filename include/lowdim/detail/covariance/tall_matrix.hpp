#pragma once

#include <algorithm>
#include <limits>

#include "lowdim/detail/data/row_source.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// Told the share of a pass that is done.
using Tick = FunctionRef<void(double)>;

/// The matrix T whose TᵀT a route decomposes, known by the products that routes need. T is the standardised data, or
/// on the Gram side its transpose, so that one piece of code serves both.
template <Real Scalar>
class TallMatrix {
 public:
  TallMatrix() = default;
  TallMatrix(const TallMatrix&) = delete;
  TallMatrix& operator=(const TallMatrix&) = delete;
  virtual ~TallMatrix() = default;

  [[nodiscard]] virtual Index cols() const = 0;

  /// The size of a dense matrix whose products would cost as much.
  [[nodiscard]] virtual double values_read() const = 0;
  [[nodiscard]] virtual double cross_products_cost() const = 0;

  /// The lower triangle of TᵀT, with the rounding of double.
  [[nodiscard]] virtual Matrix<double> cross_products(Tick tick) const = 0;

  /// The same with the rounding of `Scalar`, if that is faster.
  [[nodiscard]] virtual Matrix<double> quick_cross_products(Tick tick) const { return cross_products(tick); }

  /// The lower triangle of (TV)ᵀ(TV).
  [[nodiscard]] virtual Matrix<double> projected_cross_products(const MatrixView& v, Tick tick) const = 0;

  /// image = Tᵀ(TV).
  virtual void apply(const MatrixView& v, Matrix<double>& image, Tick tick) const = 0;

  /// out = TV.
  virtual void project(const Target<Scalar>& out, const MatrixView& v, Tick tick) const = 0;

  [[nodiscard]] virtual bool is_sparse() const { return false; }

  /// T as one dense matrix, if it is one.
  [[nodiscard]] virtual const MatrixView* whole() const { return nullptr; }
};

/// The lower triangle of TᵀT, summed in double.
template <Real Scalar>
Matrix<double> sum_cross_products(const RowSource& t, Index rows, Tick tick) {
  Matrix<double> lower = allocate<double>(t.cols(), t.cols());
  lower.setZero();
  for_each_slab(t, rows, volume(t.cols(), t.cols()) / 2, std::numeric_limits<Index>::max(), tick,
                [&](const MatrixView& slab) { cross_product<Scalar>(into(lower), slab, {.accumulate = true}); });
  t.combine_matrix(lower);
  return lower;
}

/// T as dense rows.
template <Real Scalar>
class DenseTallMatrix final : public TallMatrix<Scalar> {
 public:
  DenseTallMatrix(const RowSource& t, Index rows) : t_(t), rows_(rows) {}

  [[nodiscard]] Index cols() const override { return t_.cols(); }
  [[nodiscard]] double values_read() const override { return volume(rows_, cols()); }
  [[nodiscard]] double cross_products_cost() const override { return product_cost(values_read(), cols() / 2); }
  [[nodiscard]] const MatrixView* whole() const override { return t_.whole(); }

  [[nodiscard]] Matrix<double> cross_products(Tick tick) const override {
    return sum_cross_products<double>(t_, rows_, tick);
  }

  [[nodiscard]] Matrix<double> quick_cross_products(Tick tick) const override {
    return sum_cross_products<Scalar>(t_, rows_, tick);
  }

  [[nodiscard]] Matrix<double> projected_cross_products(const MatrixView& v, Tick tick) const override {
    Matrix<double> lower = Matrix<double>::Zero(v.cols(), v.cols());
    for_each_projection(v, tick, [&](const MatrixView& /*slab*/, const MatrixView& scores) {
      cross_product<Scalar>(into(lower), scores, {.accumulate = true});
    });
    t_.combine_matrix(lower);
    return lower;
  }

  void apply(const MatrixView& v, Matrix<double>& image, Tick tick) const override {
    image.setZero();
    for_each_projection(v, tick, [&](const MatrixView& slab, const MatrixView& scores) {
      multiply<Scalar>(into(image), slab.transposed(), scores, {.accumulate = true});
    });
    t_.combine_matrix(image);
  }

  void project(const Target<Scalar>& out, const MatrixView& v, Tick tick) const override {
    Index done = 0;
    for_each_slab(t_, rows_, product_cost(volume(cols()), v.cols()), rows_, tick, [&](const MatrixView& slab) {
      multiply<Scalar>(out.block({done, slab.rows()}, {0, out.cols}), slab, v);
      done += slab.rows();
    });
  }

 private:
  /// Visits each slab of T together with slab * V, a product that stays small.
  void for_each_projection(const MatrixView& v, Tick tick,
                           FunctionRef<void(const MatrixView& slab, const MatrixView& scores)> visit) const {
    // About 4 MB a thread stays in the cache for the visitor, but a slab must repay packing V again.
    const Index most_rows =
        threads_for(values_read() * work_per_value) *
        std::max<Index>(4 * v.cols(), (Index{1} << 22) / Index{sizeof(Scalar)} / (cols() + v.cols()));
    Matrix<Scalar> scores;
    for_each_slab(t_, rows_, volume(cols(), v.cols()), most_rows, tick, [&](const MatrixView& slab) {
      if (scores.rows() < slab.rows()) resize_safely(scores, slab.rows(), v.cols());
      const Target<Scalar> used = into(scores.topRows(slab.rows()));
      multiply<Scalar>(used, slab, v);
      visit(slab, used.view());
    });
  }

  const RowSource& t_;
  Index rows_;
};

}  // namespace lowdim::detail
