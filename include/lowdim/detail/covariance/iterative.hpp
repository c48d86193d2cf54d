#pragma once

// The iterative route: block Krylov on v -> Tᵀ(Tv), which never forms TᵀT.

#include <optional>

#include "lowdim/detail/covariance/products.hpp"
#include "lowdim/detail/linalg/eigensolver/block_krylov.hpp"

namespace lowdim::detail {

template <Real Scalar>
double iterative_route_cost(const Problem& problem) {
  return BlockKrylov::expected_cost(problem.t.cols(), values_read<Scalar>(problem), problem.needed({}));
}

/// With a `budget` this is an attempt, which returns nothing if it does not converge within it.
template <Real Scalar>
std::optional<Eigenpairs> iterative_route(Problem& problem, std::optional<double> budget) {
  constexpr Precision precision = precision_of<Scalar>;
  FitContext& context = problem.context;
  double share_converged = 0;
  const auto record = [&](double share) { share_converged = share; };
  const auto tick = [&](double /*share of one pass*/) { context.tick("iteration", share_converged); };
  const auto apply = [&](const MatrixView& block, Matrix<double>& image) {
    normal_product<Scalar>(image, problem.t, block, tick);
  };
  KrylovSettings settings{.precision = precision,
                          .tolerance = context.tolerance.value_or(precision.residual),
                          .factored = true,
                          .max_iterations = context.max_iterations,
                          .seed = context.seed,
                          .tick = record,
                          .review = problem.review};
  settings.max_cost = budget.value_or(settings.max_cost);
  BlockKrylov krylov({problem.t.cols(), values_read<Scalar>(problem), apply, problem.costs.sparse > 0}, settings);
  Eigenpairs pairs = krylov.solve(problem.needed);
  if (!krylov.converged()) {
    problem.slowness = krylov.slowness();
    if (budget) return std::nullopt;
    context.give_up();
  }
  context.report.iterations = krylov.iterations();
  return pairs;
}

}  // namespace lowdim::detail
