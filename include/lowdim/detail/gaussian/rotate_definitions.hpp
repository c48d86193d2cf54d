#pragma once

// The choice of a rotation, and the order and signs of its result.

#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/gaussian/rotation.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/rotate.hpp"

namespace lowdim::detail {

LOWDIM_LAZY void check_rotation(Rotation rotation, const Call& call) {
  if (rotation < Rotation::none || rotation > Rotation::oblimin)
    call.fail<InvalidOption>("rotation is unknown; give one of Rotation's enumerators");
}

/// The sum of squares up to which a column of standardised loadings is empty, and takes no part in a rotation.
inline constexpr double empty_factor = 1e-12;

/// Rotates standardised loadings whose empty columns come last, then orders the factors by their sums of squares and
/// applies the sign rule.
LOWDIM_LAZY_MATH Rotated rotate_and_order(Matrix<Double> loadings, Rotation rotation, std::uint64_t seed) {
  const Index count = loadings.cols();
  const Index used = count_above(loadings.colwise().squaredNorm(), empty_factor);
  Rotated rotated{loadings.leftCols(used)};
  if (used > 1 && rotation == Rotation::varimax) rotated = varimax(rotated.pattern, seed);
  if (used > 1 && rotation == Rotation::quartimax) rotated = orthomax(rotated.pattern, 0, seed);
  if (used > 1 && rotation == Rotation::promax) rotated = promax(rotated.pattern, seed);
  if (used > 1 && rotation == Rotation::oblimin) rotated = oblimin(rotated.pattern, seed);
  loadings.leftCols(used) = rotated.pattern;
  const std::vector<Index> order = falling_order(loadings.colwise().squaredNorm());
  loadings = gather_columns(loadings, {0, loadings.rows()}, order);
  Vector<Double> signs(count);
  for (Index k = 0; k < count; ++k) signs(k) = points_backwards(loadings.col(k)) ? -1 : 1;
  loadings.array().rowwise() *= signs.transpose().array();
  if (rotated.correlations.size() == 0) return {std::move(loadings), {}, rotated.converged};
  Matrix<Double> correlations = Matrix<Double>::Zero(count, count);
  correlations.topLeftCorner(used, used) = rotated.correlations;
  correlations.diagonal().setOnes();
  correlations = matrix_at(submatrices(as_stack(correlations), {0, 1}, order), 0, count);
  correlations.array() *= outer(signs, signs).array();
  return {std::move(loadings), std::move(correlations), rotated.converged};
}

LOWDIM_LAZY_MATH RotatedLoadings rotate_any(const MatrixView& given, Rotation rotation, std::uint64_t seed) {
  const Call call{"", "rotate"};
  check_rotation(rotation, call);
  if (given.cols() < 1 || given.rows() < given.cols())
    call.fail<InvalidData>("the loadings are ", given.rows(), " x ", given.cols(),
                           "; give a row for each feature, and a column for each of at most as many factors");
  reject_bad_cells(given, call);
  Matrix<Double> loadings = to_matrix<double>(given);
  const double unit = std::max(loadings.cwiseAbs().maxCoeff(), std::numeric_limits<double>::min());
  loadings /= unit;
  const Matrix<Double> overlaps = inner(loadings, loadings);
  const Matrix<Double> root = cholesky(overlaps);
  for (Index k = 0; k < root.cols(); ++k) {
    if (overlaps(k, k) > empty_factor && root(k, k) * root(k, k) <= 1e-12 * overlaps(k, k))
      call.fail<InvalidData>("column ", k, " of the loadings is a combination of earlier ones; leave it out");
  }
  const std::vector<Index> order = falling_order(overlaps.diagonal());
  Rotated rotated = rotate_and_order(gather_columns(loadings, {0, loadings.rows()}, order), rotation, seed);
  // T is found by least squares, in which a column of zeros has no part. It is still among the last.
  Matrix<Double> map = divide(inner(rotated.pattern, loadings), overlaps).transpose();
  for (Index k = 0; const Index column : order) {
    if (overlaps(column, column) == 0) map(column, k) = 1;
    ++k;
  }
  if (rotated.correlations.size() == 0) rotated.correlations = Matrix<Double>::Identity(map.cols(), map.cols());
  loadings = rotated.pattern * unit;
  if (!all_finite(loadings)) reject_input(given, call);
  return {std::move(loadings), std::move(rotated.correlations), std::move(map), rotated.converged};
}

}  // namespace lowdim::detail

template <class>
lowdim::RotatedLoadings lowdim::rotate(const detail::Rows& loadings, Rotation rotation, std::uint64_t seed) {
  return detail::rotate_any(loadings.view(), rotation, seed);
}
