#pragma once

#include <algorithm>
#include <optional>
#include <utility>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/linalg/eigensolver/block_krylov.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim::detail {

/// What iterating for `count` pairs of a stored matrix may cost before it gives way to the dense solver, or nothing if
/// it should not start.
inline std::optional<double> attempt_budget(Index order, Index count, double slowness = 1) {
  const double budget = dense_eigensolver_cost(order);
  if (slowness * BlockKrylov::expected_cost(order, plain_values(order), count) > 0.8 * budget) return std::nullopt;
  return budget;
}

/// What `leading_eigenpairs` is expected to cost.
inline double leading_eigenpairs_cost(Index order, Index count) {
  return std::min(dense_eigensolver_cost(order), BlockKrylov::expected_cost(order, plain_values(order), count));
}

/// The leading eigenpairs of a symmetric matrix given by its lower triangle: by Krylov iteration for a few of a large
/// one, else by the dense solver, which finds all the values.
///
/// If the last needed value is below the resolution, noise may have mixed its vector with those of its
/// neighbours, so these are returned too, for refinement. `slowness` is that of an earlier attempt on the same
/// spectrum.
LOWDIM_LAZY Eigenpairs leading_eigenpairs(Matrix<double> lower, PairsNeeded needed, const Precision& precision,
                                          const FitContext& context, double slowness = 1) {
  const Index n = lower.rows();
  const auto tick = [&](double fraction) { context.tick("eigenpairs", fraction); };
  const auto with_neighbours = [&](const Vector<double>& known) {
    const Index count = needed(known);
    if (known.size() < count || known(count - 1) > precision.resolution * known(0)) return count;
    const double level = known(count - 1) - precision.resolution / 16 * known(0);
    const Index reached = std::max(count, count_above(known, level));
    return reached < known.size() ? reached : level > 0 ? std::min(n, reached + 1) : n;
  };
  if (const std::optional<double> budget = attempt_budget(n, needed({}), slowness)) {
    mirror_lower(lower);
    const auto apply = [&](const MatrixView& block, Matrix<double>& out) { multiply<double>(into(out), lower, block); };
    const KrylovSettings settings{.precision = precision,
                                  .tolerance = precision.residual / 10,
                                  .factored = false,
                                  .max_cost = *budget,
                                  .seed = context.seed,
                                  .tick = tick};
    BlockKrylov krylov({n, plain_values(n), apply}, settings);
    Eigenpairs pairs = krylov.solve(with_neighbours);
    if (krylov.converged() && pairs.values.size() > 0) return pairs;
  }
  const SymmetricEigensolver<double> solver(std::move(lower), tick);
  return {solver.values(), solver.vectors(with_neighbours(solver.values()))};
}

}  // namespace lowdim::detail
