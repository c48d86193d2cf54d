#pragma once

// The SVD route: T = QR a block of rows at a time, then the singular vectors of R. It works in double.

#include <Eigen/SVD>
#include <algorithm>

#include "lowdim/detail/covariance/products.hpp"
#include "lowdim/detail/linalg/eigensolver/reflectors.hpp"

namespace lowdim::detail {

template <Real Scalar>
Eigenpairs svd_route(const Data& t, const FitContext& context) {
  const Index n = t.cols();
  const Index height = std::min(t.rows(), std::max<Index>(4 * n, 512));
  Matrix<Scalar> r = Matrix<Scalar>::Zero(n, n);
  const auto tick = [&](double fraction) { context.tick("svd", fraction); };
  t.for_each_slab(1, height, tick, [&](const Batch& slab) {
    Matrix<Scalar> stacked(n + slab.rows(), n);
    stacked.topRows(n) = r;
    copy_to(slab.x, &stacked(n, 0), stacked.rows());
    triangularize(stacked);
    r = stacked.topRows(n);
  });
#if EIGEN_VERSION_AT_LEAST(3, 4, 90)
  const Eigen::JacobiSVD<Matrix<Scalar>, int{Eigen::NoQRPreconditioner} | int{Eigen::ComputeFullV}> svd(r);
#else
  const Eigen::JacobiSVD<Matrix<Scalar>, Eigen::NoQRPreconditioner> svd(r, Eigen::ComputeFullV);
#endif
  return {svd.singularValues().cwiseAbs2(), svd.matrixV()};
}

}  // namespace lowdim::detail
