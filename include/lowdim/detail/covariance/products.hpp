#pragma once

// The products that the routes need of a matrix T, in one pass each. T is the standardised data, or on the Gram side
// its transpose, so that one piece of code serves both. `Scalar` is that of the arithmetic; long sums are in double.

#include <algorithm>
#include <limits>

#include "lowdim/detail/data/data.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"

namespace lowdim::detail {

/// Told the share of a pass that is done.
using Tick = FunctionRef<void(double)>;

inline constexpr Index any_height = std::numeric_limits<Index>::max();

/// The lower triangle of TᵀT.
template <Real Scalar>
Matrix<double> cross_products(const Data& t, Tick tick) {
  if (!t.has_rows()) return t.cross_products_of_moments();
  Matrix<double> lower = allocate<double>(t.cols(), t.cols());
  lower.setZero();
  t.for_each_slab(product_of(t.cols(), t.cols()) / 2, any_height, tick,
                  [&](const Batch& slab) { slab.add_cross_products<Scalar>(into(lower)); });
  t.combine(lower);
  return lower;
}

/// XᵀY, for T = [X Y].
LOWDIM_LAZY Matrix<double> between_views(const Data& t, Tick tick) {
  if (!t.has_rows()) return t.cross_products_of_moments(true).transpose();
  Matrix<double> sum = Matrix<double>::Zero(t.x_cols(), t.y_cols());
  t.for_each_slab(as_double(sum.size()), any_height, tick,
                  [&](const Batch& slab) { slab.add_between_views(into(sum)); });
  t.combine(sum);
  return sum;
}

/// out = TV, for this process's rows.
template <Real Scalar>
void project(const Target<Scalar>& out, const Data& t, const MatrixView& v, Tick tick) {
  t.for_each_slab(product_cost(as_double(t.cols()), v.cols()), any_height, tick, [&](const Batch& slab) {
    slab.times<Scalar>(out.block({slab.start, slab.rows()}, {0, out.cols}), v);
  });
}

/// Visits slabs of T that stay in the cache, each with a function that gives slab * V.
template <Real Scalar>
void for_each_projection(const Data& t, const MatrixView& v, Tick tick,
                         FunctionRef<void(const Batch& slab, FunctionRef<MatrixView()> scores)> visit) {
  // About 4 MB a thread stays in the cache for the visitor, but a slab must repay packing V again.
  const Index most_rows =
      threads_for(product_of(t.rows(), t.cols()) * work_per_value) *
      std::max<Index>(4 * v.cols(), (Index{1} << 22) / Index{sizeof(Scalar)} / (t.cols() + v.cols()));
  Matrix<Scalar> scores;
  t.for_each_slab(product_of(t.cols(), v.cols()), most_rows, tick, [&](const Batch& slab) {
    visit(slab, [&] {
      if (scores.rows() < slab.rows()) resize_safely(scores, slab.rows(), v.cols());
      const Target<Scalar> used = into(scores).block({0, slab.rows()}, {0, v.cols()});
      slab.times<Scalar>(used, v);
      return used.view();
    });
  });
}

/// The lower triangle of (TV)ᵀ(TV).
template <Real Scalar>
Matrix<double> projected_cross_products(const Data& t, const MatrixView& v, Tick tick) {
  Matrix<double> lower = Matrix<double>::Zero(v.cols(), v.cols());
  for_each_projection<Scalar>(t, v, tick, [&](const Batch& /*slab*/, FunctionRef<MatrixView()> scores) {
    cross_product<Scalar>(into(lower), scores(), {.accumulate = true});
  });
  t.combine(lower);
  return lower;
}

/// image = Tᵀ(TV). Sparse rows need only one sweep for both products.
template <Real Scalar>
void normal_product(Matrix<double>& image, const Data& t, const MatrixView& v, Tick tick) {
  image.setZero();
  for_each_projection<Scalar>(t, v, tick, [&](const Batch& slab, FunctionRef<MatrixView()> scores) {
    if (slab.x.sparse() == nullptr || slab.is_paired() || !LineBlock(slab.x).by_row)
      return slab.add_transposed_times<Scalar>(into(image), scores());
    slab.x.sparse()->multiply({.a = slab.x, .b = v, .out = into(image), .accumulate = true, .normal = true});
  });
  t.combine(image);
}

/// What every route solves: the leading eigenpairs of TᵀT.
struct Problem {
  const Data& t;
  ProductCosts costs;
  PairsNeeded needed;
  FitContext& context;
  double slowness = 1;                               ///< Of iteration, once an attempt has given way.
  FunctionRef<void(const Eigenpairs&)> review = {};  ///< As in `KrylovSettings`.
};

/// What one product with TᵀT reads, in values of `product_cost`. Sparse products are always in double.
template <Real Scalar>
double values_read(const Problem& problem) {
  return 2 * problem.costs.values * (problem.costs.sparse > 0 ? 1 : cost_of_scalar<Scalar>);
}

}  // namespace lowdim::detail
