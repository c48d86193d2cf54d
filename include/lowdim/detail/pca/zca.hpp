#pragma once

#include <algorithm>
#include <cmath>

#include "lowdim/detail/pca/state.hpp"

namespace lowdim::detail {

/// W (Λ + ε)^(-1/2) Wᵀx for each centred and scaled row x. A model that leaves no residual knows that all other
/// directions have no variance, so with an ε they count too: that adds (x - WWᵀx) / √ε.
template <Real Scalar>
Matrix<Scalar> zca(const PCAState<Scalar>& model, const MatrixView& rows, double epsilon, const Call& call) {
  if (!is_finite(epsilon) || epsilon < 0)
    call.fail<InvalidOption>("epsilon is ", epsilon,
                             "; it is added to each variance, and must be finite and not negative");
  const Index count = model.n_varying();
  const double others = epsilon > 0 && !model.has_residual() && count < rows.cols() ? 1 / std::sqrt(epsilon) : 0;
  Vector<double> factors(count);
  for (Index l = 0; l < count; ++l) factors(l) = 1 / std::sqrt(model.learned.spectrum.values(l) + epsilon) - others;
  Vector<double> other_factors(others > 0 ? rows.cols() : 0);
  for (Index j = 0; j < other_factors.size(); ++j) other_factors(j) = others * value_or(model.encoder.scale, j, 1);

  Matrix<Scalar> result = allocate<Scalar>(rows.rows(), rows.cols());
  const MatrixView directions = MatrixView(model.learned.directions).col_range({0, count});
  const Index height = std::max<Index>(2048, (Index{1} << 20) / model.n_components());
  for (Index number = 0; number < ceil_div(rows.rows(), height); ++number) {
    const Range band = nth_range(number, height, rows.rows());
    const MatrixView slab = rows.row_range(band);
    if (others > 0)
      copy_to(slab.shifted(model.encoder.shift).scaled(other_factors.data()), &result(band.start, 0), result.rows());
    const Matrix<Scalar> scores = model.encoder.template product_with<Scalar>(slab, count);
    multiply<Scalar>(into(result).block(band, {0, rows.cols()}), MatrixView(scores).scaled(factors.data()),
                     directions.transposed(), {.accumulate = others > 0});
  }
  if (!all_finite(result)) reject_input(rows, call);
  if (count == 0) reject_bad_cells(rows, call);
  return result;
}

}  // namespace lowdim::detail
