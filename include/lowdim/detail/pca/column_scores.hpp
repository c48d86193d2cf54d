#pragma once

#include <cmath>

#include "lowdim/detail/covariance/column_route.hpp"

namespace lowdim::detail {

/// The training rows' scores after `decompose_columns`. They are the Gram matrix's eigenvectors times the singular
/// values. Rows of weight zero have no part in those, so weighted rows take another pass.
template <Real Scalar>
Matrix<Scalar> column_scores(const ColumnReader<Scalar>& reader, const Decomposition<Scalar>& found, bool whiten,
                             const FitContext& context) {
  const Index rows = reader.rows();
  const Index count = found.directions.cols();
  const Vector<double> inverse_scale = inverse_or_zero(found.scale);
  Matrix<double> sums = Matrix<double>::Zero(reader.is_weighted() ? rows : 0, count);
  if (reader.is_weighted()) {
    reader.later_pass([&](const MatrixView& block, Index start) {
      context.tick("scores", as_double(start) / as_double(reader.cols()));
      const MatrixView x = block.weighted(nullptr)
                               .shifted(&found.mean(start))
                               .scaled(inverse_scale.size() > 0 ? &inverse_scale(start) : nullptr);
      multiply<Scalar>(into(sums), x, MatrixView(found.directions).row_range({start, block.cols()}),
                       {.accumulate = true});
    });
  }
  Matrix<Scalar> scores = Matrix<Scalar>::Zero(rows, count);
  for (Index l = 0; l < count; ++l) {
    const double deviation = l < found.spectrum.values.size() ? std::sqrt(found.spectrum.values(l)) : 0;
    if (deviation == 0 && (whiten || !reader.is_weighted())) break;
    const double* values = reader.is_weighted() ? &sums(0, l) : &found.row_vectors(0, l);
    const double factor =
        (reader.is_weighted() ? 1 : deviation * std::sqrt(as_double(rows - 1))) / (whiten ? deviation : 1);
    for (Index i = 0; i < rows; ++i) scores(i, l) = static_cast<Scalar>(values[i] * factor);
  }
  if (!all_finite(scores))
    context.fail<InvalidData>("the result overflows; the input is too large for this model's scalar type");
  return scores;
}

}  // namespace lowdim::detail
