#pragma once

#include <cmath>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Whether a direction must be negated to follow the sign rule: its entry of largest magnitude is positive, and
/// among entries tied within rounding, the first.
template <class Derived>
bool points_backwards(const Eigen::MatrixBase<Derived>& direction) {
  using Scalar = typename Derived::Scalar;
  constexpr auto tie = static_cast<Scalar>(sizeof(Scalar) == 4 ? 3e-5 : 1e-8);
  const Scalar threshold = (1 - tie) * direction.cwiseAbs().maxCoeff();
  Index first = 0;
  while (std::abs(direction(first)) < threshold) ++first;
  return direction(first) < 0;
}

/// Applies the sign rule to each column.
template <class Derived>
void fix_signs(Eigen::MatrixBase<Derived>& directions) {
  for (Index j = 0; j < directions.cols(); ++j) {
    if (points_backwards(directions.col(j))) directions.col(j) *= -1;
  }
}

}  // namespace lowdim::detail
