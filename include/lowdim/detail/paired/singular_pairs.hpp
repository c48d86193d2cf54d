#pragma once

#include "lowdim/detail/linalg/eigensolver/leading_eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/orthonormalize.hpp"

namespace lowdim::detail {

/// Leading singular values, largest first, with their orthonormal vectors.
struct SingularPairs {
  Vector<double> values;
  Matrix<double> left;
  Matrix<double> right;
};

/// From the eigenvectors v of MᵀM, or of MMᵀ if that is smaller. A value is ‖Mv‖, which keeps more digits of a small
/// one than its square does.
LOWDIM_LAZY SingularPairs leading_singular_pairs(const Matrix<double>& matrix, Index count, const FitContext& context) {
  const bool is_wide = matrix.rows() < matrix.cols();
  const MatrixView tall = is_wide ? MatrixView(matrix).transposed() : MatrixView(matrix);
  Matrix<double> lower = Matrix<double>::Zero(tall.cols(), tall.cols());
  cross_product<double>(into(lower), tall);
  const auto needed = [&](const Vector<double>& /*known*/) { return count; };
  Matrix<double> right = leading_eigenpairs(std::move(lower), needed, precision_of<double>, context).vectors;
  right.conservativeResize(Eigen::NoChange, count);
  Matrix<double> left = product<double>(tall, right);
  Vector<double> values = left.colwise().norm().transpose();
  for (Index i = 1; i < count; ++i) values(i) = std::min(values(i), values(i - 1));
  Random random(context.seed);
  orthonormalize(left, {0, count}, random);
  if (is_wide) left.swap(right);
  return {std::move(values), std::move(left), std::move(right)};
}

}  // namespace lowdim::detail
