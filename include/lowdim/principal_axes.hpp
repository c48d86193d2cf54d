#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <Eigen/LU>
#include <algorithm>
#include <optional>

#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/pca/small_axes.hpp"
#include "lowdim/weights.hpp"

namespace lowdim {

/// The result of `principal_axes`.
template <Real Scalar, int D>
struct PrincipalAxes {
  Eigen::Matrix<Scalar, D, 1> mean;                ///< The centroid, which the axes pass through.
  Eigen::Matrix<Scalar, D, D> components;          ///< A rotation. The last column is a point cloud's normal.
  Eigen::Matrix<Scalar, D, 1> explained_variance;  ///< Largest first, with the divisor N - 1.
};

namespace detail {

/// Float points give a float result, and all others double.
template <DenseInput Points>
using ScalarFor = std::conditional_t<std::same_as<typename Points::Scalar, float>, float, double>;

template <DenseInput Points>
using AxesOf = std::optional<PrincipalAxes<ScalarFor<Points>, Points::ColsAtCompileTime>>;

/// Reads the entries of any expression. Its `row` and `coeff` would copy or evaluate it again for each.
template <DenseInput Values>
using EntryReader = Eigen::internal::evaluator<std::remove_cvref_t<decltype(std::declval<const Values&>().derived())>>;

/// The arguments after `points` are those of `SmallAxes::fit`.
template <DenseInput Points>
AxesOf<Points> weighted_axes(const Points& points, const auto& weight, Index heaviest, double total, double divisor) {
  constexpr int D = Points::ColsAtCompileTime;
  using Scalar = ScalarFor<Points>;
  const EntryReader<Points> reader(points.derived());
  const auto coordinate = [&](Index i, Index c) { return static_cast<double>(reader.coeff(i, c)); };
  SmallAxes<D> found;
  if (!found.fit(points.rows(), coordinate, weight, heaviest, total, divisor)) return {};
  PrincipalAxes<Scalar, D> result{found.mean.template cast<Scalar>(), found.axes.template cast<Scalar>(),
                                  found.variances.template cast<Scalar>()};
  if (!all_finite(result.explained_variance)) return {};
  fix_signs(result.components);
  // The last axis gives up the sign rule, so that the axes are a rotation and never a reflection.
  if (result.components.determinant() < 0) result.components.col(D - 1) *= -1;
  return result;
}

}  // namespace detail

/// PCA of points whose dimension is known at compile time, one point a row. It neither allocates nor throws, and
/// is empty for fewer than two points or a coordinate that is not finite. Float points give a float result and
/// all others double; the sums are always in double.
template <DenseInput Points>
requires(Points::ColsAtCompileTime > 0) detail::AxesOf<Points> principal_axes(const Points& points)
noexcept {
  if (points.rows() < 2) return {};
  const double count = detail::as_double(points.rows());
  return detail::weighted_axes(
      points, [](Index /*row*/) { return 1.0; }, 0, count, count - 1);
}

/// The same with a vector of one weight for each point, which means what it does in `Weights`. It is also empty unless
/// there are so many, each is from 0 to 1e30, and at least two are above zero.
template <DenseInput Points, DenseInput Values>
requires(Points::ColsAtCompileTime > 0) detail::AxesOf<Points> principal_axes(const Points& points,
                                                                              const Values& weights)
noexcept {
  if (weights.size() != points.rows() || (weights.rows() > 1 && weights.cols() > 1)) return {};
  const detail::EntryReader<Values> reader(weights.derived());
  const bool is_column = weights.cols() == 1;
  const auto weight = [&](Index i) { return static_cast<double>(reader.coeff(is_column ? i : 0, is_column ? 0 : i)); };
  Index heaviest = 0;
  double largest = 0;
  double total = 0;
  double pairs = 0;  // W² - Σ w min(w, 1), in terms that do not cancel. Over W it is the divisor.
  Index counted = 0;
  for (Index i = 0; i < points.rows(); ++i) {
    const double own = weight(i);
    if (!detail::is_finite(own) || own < 0 || own > 1e30) return {};
    if (own > largest) heaviest = i, largest = own;
    counted += own > 0 ? 1 : 0;
    pairs += own * (2 * total + std::max(own - 1, 0.0));
    total += own;
  }
  if (counted < 2 || pairs < 1e-290) return {};
  return detail::weighted_axes(points, weight, heaviest, total, pairs / total);
}

/// The same with `Weights`, as a fit takes them. This form allocates, and throws `InvalidData` for a bad weight.
template <DenseInput Points>
requires(Points::ColsAtCompileTime > 0) detail::AxesOf<Points> principal_axes(const Points& points,
                                                                              const Weights& weights) {
  const Vector<double> roots = weights.roots(points.rows(), {"", "principal_axes"});
  return principal_axes(points, roots.cwiseAbs2());
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
