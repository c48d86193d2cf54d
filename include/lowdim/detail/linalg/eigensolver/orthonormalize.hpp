#pragma once

#include <cmath>
#include <limits>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// Subtracts from some columns of `basis` their parts along others, which must be orthonormal.
/// Returns the squared length that each column lost.
template <Real Scalar>
Vector<double> project_out(Matrix<Scalar>& basis, Range cols, Range along) {
  if (along.size == 0) return Vector<double>::Zero(cols.size);
  const MatrixView others = MatrixView(basis).col_range(along);
  const Target<Scalar> block = into(basis).block({0, basis.rows()}, cols);
  const Matrix<double> parts = product<Scalar, double>(others.transposed(), block.view());
  multiply<Scalar>(block, others, parts, {.alpha = -1, .accumulate = true});
  Vector<double> lost(cols.size);
  for (Index j = 0; j < cols.size; ++j) lost(j) = dot(&parts(0, j), &parts(0, j), along.size);
  return lost;
}

/// Makes the columns `cols` of `basis` orthonormal, and orthogonal to all earlier ones, which must be so already.
/// Each keeps its direction as far as it can. One that depends on earlier ones, or is zero, becomes a random direction.
///
/// This is block Gram-Schmidt, repeated while any column loses most of its length, since only then is the
/// rounding error large next to what remains.
template <Real Scalar>
void orthonormalize(Matrix<Scalar>& basis, Range cols, Random& random) {
  constexpr Index width = 16;
  constexpr double dependent = 8 * std::numeric_limits<Scalar>::epsilon();
  for (Index start = cols.start; start < cols.end(); start += width) {
    const Range block{start, std::min(width, cols.end() - start)};
    for (bool settled = false; !settled;) {
      settled = true;
      const Vector<double> lost_to_earlier = project_out(basis, block, {0, start});
      for (Index j = start; j < block.end(); ++j) {
        const double lost = lost_to_earlier(j - start) + project_out(basis, {j, 1}, {start, j - start})(0);
        const MatrixView column = MatrixView(basis).col_range({j, 1});
        const double left = product<Scalar, double>(column.transposed(), column)(0);
        settled = settled && left > lost;
        if (left > dependent * dependent * lost && left > std::numeric_limits<Scalar>::min()) {
          scale_values(&basis(0, j), basis.rows(), static_cast<Scalar>(1 / std::sqrt(left)));
        } else {
          for (Index i = 0; i < basis.rows(); ++i) basis(i, j) = static_cast<Scalar>(random.uniform() - 0.5);
          scale_values(&basis(0, j), basis.rows(), 1 / std::sqrt(dot(&basis(0, j), &basis(0, j), basis.rows())));
          settled = false;
        }
      }
    }
  }
}

}  // namespace lowdim::detail
