#pragma once

// The covariance and Gram routes: form TᵀT, and decompose it.

#include <algorithm>
#include <limits>
#include <string_view>
#include <utility>

#include "lowdim/core/eigen/leading_eigenpairs.hpp"
#include "lowdim/core/routes/problem.hpp"

namespace lowdim::detail {

/// The lower triangle of TᵀT, summed in double.
template <Real Scalar>
Matrix<double> sum_cross_products(const RowSource& t, Index rows, FunctionRef<void(double)> tick) {
  Matrix<double> lower = allocate<double>(t.cols(), t.cols());
  lower.setZero();
  for_each_slab(t, rows, volume(t.cols(), t.cols()) / 2, std::numeric_limits<Index>::max(), tick,
                [&](const MatrixView& slab) { cross_product<Scalar>(into(lower), slab, {.accumulate = true}); });
  t.combine_matrix(lower);
  return lower;
}

/// Finds again the pairs that lie below the resolution of TᵀT. With V their vectors, (TV)ᵀ(TV) holds only small
/// numbers, so its noise is small too. Each pass resolves the same range again, further down.
template <Real Scalar>
void refine(Eigenpairs& pairs, const Problem& problem) {
  constexpr Precision precision = precision_of<Scalar>;
  const Index count = pairs.vectors.cols();
  const double null_level = precision.null * pairs.values(0);
  const auto tick = [&](double fraction) { problem.context.tick("refinement", fraction); };
  for (Index first = 0; pairs.values(first) > null_level;) {
    first += count_above(pairs.values.segment(first, count - first), precision.resolution * pairs.values(first));
    if (first >= problem.needed(pairs.values) || first == count) break;
    const Index size = count - first;
    Matrix<double> lower = Matrix<double>::Zero(size, size);
    for_each_projection<Scalar>(problem, pairs.vectors.rightCols(size), tick,
                                [&](const MatrixView&, const MatrixView& scores) {
                                  cross_product<Scalar>(into(lower), scores, {.accumulate = true});
                                });
    problem.t.combine_matrix(lower);
    const SymmetricEigensolver<double> solver(std::move(lower), tick);
    pairs.values.segment(first, size) = solver.values();
    pairs.vectors.rightCols(size) = product<double>(pairs.vectors.rightCols(size), solver.vectors());
  }
}

template <Real Scalar>
Eigenpairs cross_product_route(const Problem& problem, std::string_view stage) {
  constexpr Precision precision = precision_of<Scalar>;
  const auto tick = [&](double fraction) { problem.context.tick(stage, fraction); };
  Eigenpairs pairs = leading_eigenpairs(sum_cross_products<Scalar>(problem.t, problem.rows, tick), problem.needed,
                                        precision, problem.context);
  refine<Scalar>(pairs, problem);
  for (Index i = pairs.vectors.cols(); i < pairs.values.size(); ++i) {
    if (pairs.values(i) <= precision.rounding * pairs.values(0)) pairs.values(i) = 0;
  }
  return pairs;
}

inline double cross_product_route_cost(const Problem& problem) {
  const Index n = problem.order();
  const double krylov = BlockKrylov::expected_cost(n, volume(n, n), problem.needed({}));
  return product_cost(problem.values(), n / 2) + std::min(krylov, dense_eigensolver_cost(n));
}

}  // namespace lowdim::detail
