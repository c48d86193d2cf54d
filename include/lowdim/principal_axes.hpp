#pragma once

#include <Eigen/Eigenvalues>
#include <Eigen/LU>
#include <optional>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"

namespace lowdim {

/// The result of `principal_axes`.
template <Real Scalar, int D>
struct PrincipalAxes {
  Eigen::Matrix<Scalar, D, 1> mean;                ///< The centroid, which the axes pass through.
  Eigen::Matrix<Scalar, D, D> components;          ///< A rotation. The last column is a point cloud's normal.
  Eigen::Matrix<Scalar, D, 1> explained_variance;  ///< Largest first, with the divisor N - 1.
};

/// PCA of points whose dimension is known at compile time, one point a row. It neither allocates nor throws, and
/// is empty for fewer than two points or a coordinate that is not finite. Float points give a float result and
/// all others double; the sums are always in double.
template <DenseInput Points>
requires(Points::ColsAtCompileTime > 0) auto principal_axes(const Points& points) noexcept {
  constexpr int D = Points::ColsAtCompileTime;
  using Scalar = std::conditional_t<std::same_as<typename Points::Scalar, float>, float, double>;
  using Point = Eigen::Matrix<double, D, 1>;
  using Square = Eigen::Matrix<double, D, D>;
  std::optional<PrincipalAxes<Scalar, D>> result;
  const Index count = points.rows();
  if (count < 2) return result;

  // The mean is kept as the first point plus a step, so that an offset costs no digits.
  const auto point = [&](Index i) -> Point { return points.row(i).matrix().transpose().template cast<double>(); };
  const Point origin = point(0);
  Point step = Point::Zero();
  for (Index i = 1; i < count; ++i) step += point(i) - origin;
  step /= detail::as_double(count);
  const auto covariance = [&](const auto& map) {
    Square sum = Square::Zero();
    for (Index i = 0; i < count; ++i) {
      const Point deviation = map((point(i) - origin) - step);
      sum.noalias() += deviation.lazyProduct(deviation.transpose());
    }
    return Square(sum / detail::as_double(count - 1));
  };
  const Square first = covariance([](const Point& deviation) { return deviation; });
  if (!detail::all_finite(first)) return result;
  const Eigen::SelfAdjointEigenSolver<Square> solver(first);
  Point variances = solver.eigenvalues().reverse();
  Square axes = solver.eigenvectors().rowwise().reverse();

  // Variances that the covariance does not resolve, such as a flat cloud's, are measured again along their axes.
  constexpr detail::Precision precision = detail::precision_of<double>;
  for (Index start = 0; variances(start) > precision.null * variances(0);) {
    start += detail::count_above(variances.tail(D - start), precision.resolution * variances(start));
    if (start == D) break;
    using Part = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor, D, D>;
    const Index size = D - start;
    const Square rotated =
        covariance([&](const Point& deviation) -> Point { return axes.transpose().lazyProduct(deviation); });
    const Eigen::SelfAdjointEigenSolver<Part> trailing(rotated.bottomRightCorner(size, size));
    variances.tail(size) = trailing.eigenvalues().reverse();
    axes.rightCols(size) = Part(axes.rightCols(size).lazyProduct(trailing.eigenvectors().rowwise().reverse()));
  }
  variances.tail(D - detail::count_above(variances, precision.null * variances(0))).setZero();

  result = {(origin + step).template cast<Scalar>(), axes.template cast<Scalar>(), variances.template cast<Scalar>()};
  detail::fix_signs(result->components);
  // The last axis gives up the sign rule, so that the axes are a rotation and never a reflection.
  if (result->components.determinant() < 0) result->components.col(D - 1) *= -1;
  if (!detail::all_finite(result->explained_variance)) result.reset();
  return result;
}

}  // namespace lowdim
