#pragma once

#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim::detail {

/// The eigenvalues of a covariance matrix of that `rank` without `dependent` columns that the others determine, from
/// all its `pairs` and its diagonal, `variances`.
///
/// Each null vector is a relation among the columns. In standard units a total or a mean has the largest part in its
/// relation, so the column with the largest part goes, and of equals the later.
LOWDIM_LAZY Vector<double> without_dependent_columns(const Eigenpairs& pairs, const Vector<double>& variances,
                                                     Index rank, Index dependent) {
  const Index cols = variances.size();
  const Index size = cols - rank;
  Vector<double> deviations = variances;
  const double largest = largest_magnitude(variances.data(), cols);
  for (double& value : deviations) value = std::sqrt(value / largest);
  const MatrixView vectors = pairs.vectors;
  Matrix<double> parts = to_matrix<double>(vectors.col_range({rank, size}).weighted(deviations.data()).transposed());
  Vector<double> kept = Vector<double>::Constant(cols, 1);
  for (Index dropped = 0; dropped < dependent; ++dropped) {
    Index pivot = 0;
    double most = 0;
    for (Index j = 0; j < cols; ++j) {
      const double square = kept(j) * dot(&parts(0, j), &parts(0, j), size);
      if (square >= (1 - 1e-5) * most) pivot = j, most = square;
    }
    kept(pivot) = 0;
    for (Index j = 0; j < cols && most > 0; ++j) {
      if (kept(j) > 0)
        add_multiple(&parts(0, j), -dot(&parts(0, j), &parts(0, pivot), size) / most, &parts(0, pivot), size);
    }
  }
  Vector<double> roots(rank);
  for (Index i = 0; i < rank; ++i) roots(i) = std::sqrt(pairs.values(i));
  Matrix<double> lower = Matrix<double>::Zero(rank, rank);
  cross_product<double>(into(lower), vectors.col_range({0, rank}).scaled(roots.data()).weighted(kept.data()));
  Vector<double> values = SymmetricEigensolver<double>(std::move(lower)).values();
  for (double& value : values) value = std::max(value, 0.0);
  return values;
}

}  // namespace lowdim::detail
