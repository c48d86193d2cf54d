#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim::detail {

/// Adds to a symmetric matrix, given by its lower triangle, the least that lifts every eigenvalue to `floor`.
LOWDIM_LAZY Matrix<double> lift_eigenvalues(Matrix<double> lower, double floor) {
  // The solver finds the vectors of the largest values, and those of the negated matrix are the few that are needed.
  Matrix<double> negated = lower;
  scale_values(negated.data(), negated.size(), -1.0);
  const SymmetricEigensolver<double> solver(std::move(negated));
  Vector<double> roots(count_above(solver.values(), -floor));
  if (roots.size() == 0) return lower;
  for (Index i = 0; i < roots.size(); ++i) roots(i) = std::sqrt(solver.values()(i) + floor);
  const Matrix<double> vectors = solver.vectors(roots.size());
  cross_product<double>(into(lower), MatrixView(vectors).scaled(roots.data()).transposed(), {.accumulate = true});
  return lower;
}

/// The matrix with a unit diagonal and no eigenvalue below 1e-6 that is nearest to a given one, in the sum of squared
/// differences. Both are lower triangles.
///
/// This is Higham's (2002) alternation between the two conditions, with Dykstra's correction. That leaves the given
/// correlations as they are, and only seeks the diagonal from which lifting the eigenvalues leads to ones.
LOWDIM_LAZY Matrix<double> nearest_correlations(Matrix<double> given) {
  constexpr double floor = 1e-6;
  constexpr double tolerance = 1e-10;
  constexpr int most_steps = 5000;  // Tables take tens of steps.
  const Index width = given.rows();
  Matrix<double> lifted;
  double gap = 1;
  for (int step = 0; step < most_steps && gap > tolerance; ++step) {
    lifted = lift_eigenvalues(given, floor);
    gap = 0;
    for (Index j = 0; j < width; ++j) {
      gap = std::max(gap, std::abs(1 - lifted(j, j)));
      given(j, j) += 1 - lifted(j, j);
    }
  }
  // Scaling removes what is left of the gap, and keeps the matrix positive definite.
  for (Index j = 0; j < width; ++j) {
    for (Index i = j + 1; i < width; ++i) lifted(i, j) /= std::sqrt(lifted(i, i) * lifted(j, j));
    lifted(j, j) = 1;
  }
  return lifted;
}

}  // namespace lowdim::detail
