#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

/// Whether a spectrum counts as independent some columns that others determine. A rank of half the columns or less is
/// data without noise, not a few columns too many.
inline bool has_dependent_columns(const Spectrum& spectrum) {
  const Index rank = spectrum.rank();
  return spectrum.n_samples > spectrum.n_features && rank < spectrum.n_independent && 2 * rank > spectrum.n_independent;
}

/// Gives such a spectrum the eigenvalues that it would have without those columns, from all the covariance's
/// eigenvectors and its diagonal, `variances`.
///
/// Each null vector is a relation among the columns. In standard units a total or a mean has the largest part in its
/// relation, so the column with the largest part goes, and of equals the later.
LOWDIM_LAZY void leave_out_dependent_columns(Spectrum& spectrum, const MatrixView& vectors,
                                             const Vector<double>& variances) {
  const Index rank = spectrum.rank();
  const Index cols = variances.size();
  const Index size = cols - rank;
  Vector<double> deviations = variances;
  const double largest = largest_magnitude(variances.data(), cols);
  for (double& value : deviations) value = std::sqrt(value / largest);
  Matrix<double> parts = to_matrix<double>(vectors.col_range({rank, size}).weighted(deviations.data()).transposed());
  Vector<double> kept = Vector<double>::Constant(cols, 1);
  for (Index dropped = 0; dropped < spectrum.n_independent - rank; ++dropped) {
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
  for (Index i = 0; i < rank; ++i) roots(i) = std::sqrt(spectrum.values(i) / spectrum.values(0));
  Matrix<double> lower = Matrix<double>::Zero(rank, rank);
  cross_product<double>(into(lower), vectors.col_range({0, rank}).scaled(roots.data()).weighted(kept.data()));
  Vector<double> values = SymmetricEigensolver<double>(std::move(lower)).values();
  for (double& value : values) value = std::max(value, 0.0) * spectrum.values(0);
  spectrum.independent_values = std::move(values);
  spectrum.n_independent = rank;
}

}  // namespace lowdim::detail
