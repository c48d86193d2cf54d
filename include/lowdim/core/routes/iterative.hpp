#pragma once

// The iterative route: block Krylov on v -> Tᵀ(Tv), which never forms TᵀT.

#include <optional>

#include "lowdim/core/eigen/block_krylov.hpp"
#include "lowdim/core/routes/problem.hpp"

namespace lowdim::detail {

inline double iterative_route_cost(const Problem& problem) {
  return BlockKrylov::expected_cost(problem.order(), 2 * problem.values(), problem.needed({}));
}

/// With a `budget` this is an attempt, which returns nothing if it does not converge within it.
template <Real Scalar>
std::optional<Eigenpairs> iterative_route(const Problem& problem, std::optional<double> budget) {
  constexpr Precision precision = precision_of<Scalar>;
  FitContext& context = problem.context;
  double share_converged = 0;
  const auto record = [&](double share) { share_converged = share; };
  const auto tick = [&](double /*share of one pass*/) { context.tick("iteration", share_converged); };
  const auto apply = [&](const MatrixView& block, Matrix<double>& image) {
    image.setZero();
    for_each_projection<Scalar>(problem, block, tick, [&](const MatrixView& slab, const MatrixView& scores) {
      multiply<Scalar>(into(image), slab.transposed(), scores, {.accumulate = true});
    });
    problem.t.combine_matrix(image);
  };
  KrylovSettings settings{.precision = precision,
                          .tolerance = context.tolerance.value_or(precision.residual),
                          .factored = true,
                          .max_iterations = context.max_iterations,
                          .seed = context.seed,
                          .tick = record};
  settings.max_cost = budget.value_or(settings.max_cost);
  BlockKrylov krylov({problem.order(), 2 * problem.values(), apply}, settings);
  Eigenpairs pairs = krylov.solve(problem.needed);
  if (!krylov.converged()) {
    if (budget) return std::nullopt;
    context.give_up();
  }
  context.report.iterations = krylov.iterations();
  return pairs;
}

}  // namespace lowdim::detail
