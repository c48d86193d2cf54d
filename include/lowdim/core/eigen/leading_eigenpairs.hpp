#pragma once

#include <utility>

#include "lowdim/core/eigen/block_krylov.hpp"
#include "lowdim/core/eigen/symmetric_eigensolver.hpp"
#include "lowdim/core/fit_context.hpp"

namespace lowdim::detail {

/// The share of a direct method's cost that an iterative attempt may spend before it gives way.
inline constexpr double attempt_budget = 0.6;

/// Runs block Krylov on a symmetric matrix, which must be stored whole. The result's `values` are empty if
/// `settings` ran out before convergence.
inline Eigenpairs krylov_eigenpairs(const Matrix<double>& matrix, PairsNeeded needed, const KrylovSettings& settings) {
  const auto apply = [&](const MatrixView& block, Matrix<double>& image) {
    multiply<double>(into(image), matrix, block);
  };
  BlockKrylov krylov({matrix.rows(), volume(matrix.size()), apply}, settings);
  Eigenpairs pairs = krylov.solve(needed);
  return krylov.converged() ? std::move(pairs) : Eigenpairs{};
}

/// The leading eigenpairs of a symmetric matrix given by its lower triangle: by Krylov iteration for a few of a large
/// one, else by the dense solver, which finds all the values.
///
/// If the last needed value is below the resolution, noise may have mixed its vector with those of its
/// neighbours, so these are returned too, for refinement.
inline Eigenpairs leading_eigenpairs(Matrix<double> lower, PairsNeeded needed, const Precision& precision,
                                     const FitContext& context) {
  const Index n = lower.rows();
  const auto tick = [&](double fraction) { context.tick("eigenpairs", fraction); };
  const auto is_resolved = [&](const Vector<double>& values, Index count) {
    return values(count - 1) > precision.resolution * values(0);
  };
  // The estimate is for a kind spectrum, so an attempt starts only with room to spare.
  const double budget = attempt_budget * dense_eigensolver_cost(n);
  if (BlockKrylov::expected_cost(n, volume(n, n), needed({})) < budget / 1.5) {
    mirror_lower(lower);
    Eigenpairs pairs = krylov_eigenpairs(lower, needed,
                                         {.precision = precision,
                                          .tolerance = precision.residual / 10,
                                          .factored = false,
                                          .max_cost = budget,
                                          .seed = context.seed,
                                          .tick = tick});
    if (pairs.values.size() > 0 && is_resolved(pairs.values, needed(pairs.values))) return pairs;
  }
  const SymmetricEigensolver<double> solver(std::move(lower), tick);
  const Vector<double>& values = solver.values();
  Index count = needed(values);
  if (!is_resolved(values, count)) {
    count = std::max(count, count_above(values, values(count - 1) - precision.resolution / 16 * values(0)));
  }
  return {values, solver.vectors(count)};
}

}  // namespace lowdim::detail
