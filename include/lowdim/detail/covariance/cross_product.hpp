#pragma once

// The covariance and Gram routes: form TᵀT, and decompose it.

#include <string_view>

#include "lowdim/detail/covariance/products.hpp"
#include "lowdim/detail/linalg/eigensolver/leading_eigenpairs.hpp"

namespace lowdim::detail {

/// Finds again the pairs that lie below the resolution of TᵀT. With V their vectors, (TV)ᵀ(TV) holds only small
/// numbers, so its noise is small too. Each pass resolves the same range again, further down.
template <Real Scalar>
void refine(Eigenpairs& pairs, const Problem& problem, const Precision& precision) {
  const Index count = pairs.vectors.cols();
  const double null_level = precision.null * pairs.values(0);
  const auto tick = [&](double fraction) { problem.context.tick("refinement", fraction); };
  for (Index first = 0; pairs.values(first) > null_level;) {
    first += count_above(to_vector(&pairs.values(first), count - first), precision.resolution * pairs.values(first));
    if (first >= problem.needed(pairs.values) || first == count) break;
    const Index size = count - first;
    const MatrixView trailing = MatrixView(pairs.vectors).col_range({first, size});
    const SymmetricEigensolver<double> solver(projected_cross_products<Scalar>(problem.t, trailing, tick), tick);
    std::copy_n(solver.values().data(), size, &pairs.values(first));
    copy_to(product<double>(trailing, solver.vectors()), &pairs.vectors(0, first), trailing.rows());
  }
}

/// Whether a float problem should form TᵀT in double. That takes twice as long, but resolves all that a float can hold,
/// where refinement could take several eigensolves.
template <Real Scalar>
bool forms_in_double(const Problem& problem) {
  if constexpr (std::same_as<Scalar, double>) return false;
  const double solving = leading_eigenpairs_cost(problem.t.cols(), problem.needed({}));
  // Integers cost the same in both, and are exact.
  const Batch* rows = problem.t.whole();
  if (rows != nullptr && looks_integer(rows->x)) return true;
  return problem.costs.sparse > 0 || problem.costs.squaring / 2 < solving;
}

/// The eigenpairs of `lower`, which is TᵀT formed in `Formed`, as a model in `Scalar` needs them.
template <Real Scalar, Real Formed>
Eigenpairs refined_eigenpairs(Matrix<double> lower, const Problem& problem) {
  Precision precision = precision_of<Scalar>;
  if (!std::same_as<Scalar, Formed>) {
    precision.rounding = precision_of<double>.rounding;
    precision.resolution = -1;  // Nothing that a float can hold lies below it.
  }
  Eigenpairs pairs = leading_eigenpairs(std::move(lower), problem.needed, precision, problem.context, problem.slowness);
  refine<Scalar>(pairs, problem, precision);
  for (Index i = pairs.vectors.cols(); i < pairs.values.size(); ++i) {
    if (pairs.values(i) <= precision_of<Scalar>.rounding * pairs.values(0)) pairs.values(i) = 0;
  }
  return pairs;
}

template <Real Scalar>
Eigenpairs cross_product_route(const Problem& problem, bool gram_side) {
  const auto tick = [&](double fraction) { problem.context.tick(gram_side ? "Gram matrix" : "covariance", fraction); };
  const bool in_double = forms_in_double<Scalar>(problem);
  Matrix<double> lower = in_double ? cross_products<double>(problem.t, tick) : cross_products<Scalar>(problem.t, tick);
  Vector<double> diagonal(gram_side ? lower.rows() : 0);
  for (Index i = 0; i < diagonal.size(); ++i) diagonal(i) = lower(i, i);
  Eigenpairs pairs = in_double ? refined_eigenpairs<Scalar, double>(std::move(lower), problem)
                               : refined_eigenpairs<Scalar, Scalar>(std::move(lower), problem);
  pairs.diagonal = std::move(diagonal);
  return pairs;
}

/// The cost up to which iterating on T beats this route. Once TᵀT is formed, the same iterations could run on it, or
/// the dense solver could take over.
template <Real Scalar>
double break_even_cost(const Problem& problem) {
  const Index n = problem.t.cols();
  const Index count = problem.needed({});
  const double squaring = problem.costs.squaring * (forms_in_double<Scalar>(problem) ? 1 : cost_of_scalar<Scalar>);
  const double forming = squaring + square_matrix_cost(n);
  const double on_t = BlockKrylov::expected_cost(n, values_read<Scalar>(problem), count);
  const double saving = 1 - BlockKrylov::expected_cost(n, plain_values(n), count) / on_t;
  const double direct = forming + dense_eigensolver_cost(n);
  return forming < saving * direct ? forming / saving : direct;
}

}  // namespace lowdim::detail
