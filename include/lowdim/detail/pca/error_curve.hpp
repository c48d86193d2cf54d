#pragma once

#include <algorithm>

#include "lowdim/detail/pca/state.hpp"

namespace lowdim::detail {

/// What leaving out each component adds to the summed squared error, in the data's units, once the later ones are out.
///
/// With z the scores, B = diag(scale) W and e the residual of the whole model, the residual of the first l components
/// is e + Σ bᵢzᵢ over i ≥ l. Without standardising these terms are orthogonal, and each adds just zᵢ².
template <Real Scalar>
Vector<double> error_steps(const PCAState<Scalar>& model, const MatrixView& rows, const MatrixView& directions) {
  const Index count = directions.cols();
  const bool orthogonal = model.learned.scale.size() == 0;
  const MatrixView b = directions.transposed().scaled(data_or_null(model.learned.scale)).transposed();
  Vector<double> steps = Vector<double>::Zero(count);
  Matrix<double> score_products = Matrix<double>::Zero(orthogonal ? 0 : count, count);
  const Index height = std::max<Index>(256, (Index{1} << 20) / (orthogonal ? count : rows.cols()));
  for (Index number = 0; number < ceil_div(rows.rows(), height); ++number) {
    const MatrixView slab = rows.row_range(nth_range(number, height, rows.rows()));
    const Matrix<Scalar> scores = model.encoder.template product_with<Scalar>(slab, count);
    if (orthogonal) {
      steps += scores.template cast<double>().colwise().squaredNorm().transpose();
      continue;
    }
    cross_product<Scalar>(into(score_products), scores, {.accumulate = true});
    Matrix<Scalar> residuals = to_matrix<Scalar>(slab.shifted(model.learned.mean.data()));
    multiply<Scalar>(into(residuals), scores, b.transposed(), {.alpha = -1, .accumulate = true});
    const Matrix<double> overlaps = product<Scalar, double>(residuals, b);
    steps += 2 * overlaps.cwiseProduct(scores.template cast<double>()).colwise().sum().transpose();
  }
  if (orthogonal) return steps;
  Matrix<double> overlaps(count, count);
  cross_product<double>(into(overlaps), b);
  for (Index l = 0; l < count; ++l)
    steps(l) += 2 * overlaps.col(l).tail(count - l).dot(score_products.col(l).tail(count - l)) -
                overlaps(l, l) * score_products(l, l);
  return steps;
}

/// The mean squared error of `rows` with 0, 1, ... L components. It is summed from the small end, to keep its digits.
template <Real Scalar>
Vector<Scalar> error_curve(const PCAState<Scalar>& model, const MatrixView& rows, const Call& call) {
  Vector<double> errors = Vector<double>::Constant(model.n_components() + 1, model.reconstruction_error(rows, call));
  if (const Index used = model.n_decoded(); used > 0) {
    const Vector<double> steps = error_steps(model, rows, MatrixView(model.learned.directions).col_range({0, used}));
    for (Index l = used - 1; l >= 0; --l) errors(l) = errors(l + 1) + steps(l) / as_double(rows.rows());
  }
  Vector<Scalar> result = errors.cast<Scalar>();
  if (!all_finite(result)) reject_input(rows, call);
  return result.cwiseMax(0);
}

}  // namespace lowdim::detail
