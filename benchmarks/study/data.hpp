#pragma once

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::bench {

/// 100 random directions with strengths 1/j, noise of about 0.1, and an offset.
template <Real Scalar = double>
Matrix<Scalar> synthetic(Index rows, Index cols) {
  detail::Random random(0);
  const Eigen::VectorXd strengths = Eigen::VectorXd::LinSpaced(100, 1, 100).cwiseInverse();
  const Eigen::MatrixXd scores = random.normal(rows, 100) * strengths.asDiagonal();
  Matrix<Scalar> X = detail::product<Scalar>(scores, random.normal(100, cols));
  for (Scalar& value : X.reshaped()) value += static_cast<Scalar>(3 + 0.35 * random.uniform());
  return X;
}

}  // namespace lowdim::bench
