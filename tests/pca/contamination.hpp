#pragma once

// Clean rows with a known subspace, and ways to spoil some of them.

#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

/// Three factors with the standard deviations 12, 6 and 3, plus noise whose largest component has about 0.5.
struct Planted {
  MatrixXd axes;  ///< The three directions, and a fourth that has only noise.
  double noise;
  MatrixXd X;

  Planted(Index rows, Index cols, std::uint64_t seed)
      : axes(orthonormal(cols, 4, seed)),
        noise(0.5 / (1 + std::sqrt(static_cast<double>(cols) / static_cast<double>(rows)))),
        X(draw(rows, seed + 1)) {}

  [[nodiscard]] MatrixXd draw(Index rows, std::uint64_t seed) const {
    return times(normal(rows, 4, seed) * vector_of({12, 6, 3, 0}).asDiagonal(), axes.transpose()) +
           noise * normal(rows, axes.rows(), seed + 1000);
  }
};

enum class Spoiling { point, cluster, scattered, one_cell, wide_cloud, two_points };

/// Moves the first `count` rows about `reach` away. A point or a cluster lies off the subspace, and as far along its
/// last direction, so that it would turn that one.
inline MatrixXd spoiled(const Planted& data, Index count, Spoiling kind, double reach, std::uint64_t seed) {
  MatrixXd X = data.X;
  const Eigen::RowVectorXd away = reach * (data.axes.col(3) + data.axes.col(2)).normalized();
  const MatrixXd jumble = normal(count, X.cols(), seed);
  for (Index i = 0; i < count; ++i) {
    if (kind == Spoiling::point) X.row(i) = away;
    if (kind == Spoiling::cluster) X.row(i) += away;
    if (kind == Spoiling::scattered) X.row(i) += reach * jumble.row(i).normalized();
    if (kind == Spoiling::one_cell) X(i, i % 3) += reach;
    if (kind == Spoiling::wide_cloud) X.row(i) += reach * jumble(i, 0) * data.axes.col(3).transpose();
    if (kind == Spoiling::two_points) X.row(i) = (i % 2 == 0 ? reach : -reach) * data.axes.col(3);
  }
  return X;
}

/// The largest angle between the spans of two sets of orthonormal columns, in degrees.
inline double degrees_between(const MatrixXd& a, const MatrixXd& b) {
  return std::acos(std::min(1.0, singular_values(times(a.transpose(), b)).minCoeff())) * 57.29578;
}

}  // namespace lowdim::test
