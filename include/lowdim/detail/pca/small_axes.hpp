#pragma once

// PCA in a dimension that is known at compile time, with nothing on the heap.

#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/pca/thinnest_axis.hpp"

namespace lowdim::detail {

/// The eigenvalues of [a b; b c], whose entries are at most 1, and the vector (x, y) of the larger.
struct PlaneAxes {
  double larger;
  double smaller;
  double x = 1;
  double y = 0;

  PlaneAxes(double a, double b, double c) {
    const double half = (a - c) / 2;
    const double radius = std::sqrt(half * half + b * b);
    larger = (a + c) / 2 + radius;
    smaller = (a + c) / 2 - radius;
    if (radius < 1e-100) return;
    const double along = radius + std::abs(half);
    const double inverse = 1 / std::sqrt(along * along + b * b);
    x = (half >= 0 ? along : b) * inverse;
    y = (half >= 0 ? b : along) * inverse;
  }
};

/// The mean, axes and variances of `count` points, largest first and with any signs.
template <int D>
struct SmallAxes {
  using Point = Eigen::Matrix<double, D, 1>;
  using Square = Eigen::Matrix<double, D, D>;

  Point mean;
  Square axes;
  Point variances;

  /// `coordinate(i, c)` and `weight(i)` give doubles, and point `heaviest` has the largest weight. Returns whether
  /// the sums are finite.
  bool fit(Index count, const auto& coordinate, const auto& weight, Index heaviest, double total, double divisor) {
    // Sums are taken about one of the points, so that an offset costs no digits.
    double origin[D];
    double step[D] = {};
    for (int c = 0; c < D; ++c) origin[c] = coordinate(heaviest, c);
    const auto covariance = [&](const auto& deviation, Point& shift) {
      double sums[D] = {};
      double products[D][D] = {};
      for (Index i = 0; i < count; ++i) {
        double d[D];
        deviation(i, d);
        LOWDIM_UNROLL
        for (int r = 0; r < D; ++r) {
          const double weighted = weight(i) * d[r];
          sums[r] += weighted;
          LOWDIM_UNROLL
          for (int c = 0; c <= r; ++c) products[r][c] += weighted * d[c];
        }
      }
      Square result;
      LOWDIM_UNROLL
      for (int r = 0; r < D; ++r) {
        shift(r) = sums[r] * (1 / total);
        LOWDIM_UNROLL
        for (int c = 0; c <= r; ++c)
          result(r, c) = result(c, r) = (products[r][c] - shift(r) * sums[c]) * (1 / divisor);
      }
      return result;
    };
    const auto from_origin = [&](Index i, double* d) {
      LOWDIM_UNROLL
      for (int c = 0; c < D; ++c) d[c] = coordinate(i, c) - origin[c];
    };
    const auto from_mean = [&](Index i, double* d) {
      LOWDIM_UNROLL
      for (int c = 0; c < D; ++c) d[c] = difference(coordinate(i, c), origin[c]) - step[c];
    };
    Point shift;
    Square first = covariance(from_origin, shift);
    if (!is_finite(first.trace())) return false;
    for (int c = 0; c < D; ++c) mean(c) = origin[c] + (step[c] = shift(c));
    // If that point is an outlier, taking the mean out of the sums cancels.
    if (shift.squaredNorm() > 32 * first.trace()) first = covariance(from_mean, shift);
    if (!solve_directly(first)) solve_generally(first);

    // Variances that the covariance does not resolve, such as a flat cloud's, are measured again along their axes.
    constexpr Precision precision = precision_of<double>;
    if (variances(D - 1) > precision.resolution * variances(0)) return true;
    const auto along_axes = [&](Index i, double* d) {
      Point deviation;
      from_mean(i, deviation.data());
      LOWDIM_UNROLL
      for (int c = 0; c < D; ++c) d[c] = axes.col(c).dot(deviation);
    };
    for (Index start = 0; variances(start) > precision.null * variances(0);) {
      start += count_above(variances.tail(D - start), precision.resolution * variances(start));
      if (start == D) break;
      const Square rotated = covariance(along_axes, shift);
      if (start == D - 1) {
        variances(start) = rotated(start, start);
        break;
      }
      solve_trailing(rotated, D - start);
    }
    variances.tail(D - count_above(variances, precision.null * variances(0))).setZero();
    return true;
  }

 private:
  void solve_generally(const Square& covariance) {
    const Eigen::SelfAdjointEigenSolver<Square> solver(covariance);
    variances = solver.eigenvalues().reverse();
    axes = solver.eigenvectors().rowwise().reverse();
  }

  /// Decomposes the last `size` rows and columns of the covariance along the axes. The others become a diagonal that is
  /// a little larger, so that the one solver of order D serves, and they add no rounding of their own scale.
  void solve_trailing(Square covariance, Index size) {
    covariance.topRows(D - size).setZero();
    covariance.leftCols(D - size).setZero();
    const double bound = covariance.cwiseAbs().sum();
    for (Index c = 0; c < D - size; ++c) covariance(c, c) = bound > 0 ? 2 * bound : 1;
    const Eigen::SelfAdjointEigenSolver<Square> solver(covariance);
    const Square turned = axes.lazyProduct(solver.eigenvectors());
    for (Index k = 0; k < size; ++k) {
      variances(D - 1 - k) = solver.eigenvalues()(k);
      axes.col(D - 1 - k) = turned.col(k);
    }
  }

  /// In two or three dimensions, a few dozen products do it, unless the last two variances nearly tie.
  bool solve_directly([[maybe_unused]] const Square& covariance) {
    if constexpr (D == 2 || D == 3) {
      const double trace = covariance.trace();
      if (!is_usable_trace(trace)) return false;
      const Square a = covariance * (1 / trace);
      if constexpr (D == 2) {
        const PlaneAxes plane(a(0, 0), a(0, 1), a(1, 1));
        axes << plane.x, -plane.y, plane.y, plane.x;
        variances << plane.larger * trace, plane.smaller * trace;
      } else {
        ThinnestAxes<1> thinnest;
        thinnest.solve({a(0, 0), a(1, 1), a(2, 2), a(0, 1), a(0, 2), a(1, 2)});
        if (!thinnest.is_trusted(0)) return false;
        double n[3];
        thinnest.write_axis(0, n);
        // The other two lie in the plane of u and w, which a reflection that takes the z axis to n gives.
        const double sign = std::copysign(1.0, n[2]);
        const double k = -1 / (sign + n[2]);
        const double u[3] = {1 + sign * n[0] * n[0] * k, sign * n[0] * n[1] * k, -sign * n[0]};
        const double w[3] = {n[0] * n[1] * k, sign + n[1] * n[1] * k, -n[1]};
        double uu = 0;
        double uw = 0;
        LOWDIM_UNROLL
        for (int c = 0; c < 3; ++c) {
          const double image = a(c, 0) * u[0] + a(c, 1) * u[1] + a(c, 2) * u[2];
          uu += image * u[c];
          uw += image * w[c];
        }
        const PlaneAxes plane(uu, uw, 1 - thinnest.share - uu);
        LOWDIM_UNROLL
        for (int c = 0; c < 3; ++c) {
          axes(c, 0) = plane.x * u[c] + plane.y * w[c];
          axes(c, 1) = plane.x * w[c] - plane.y * u[c];
          axes(c, 2) = n[c];
        }
        variances << plane.larger * trace, plane.smaller * trace, thinnest.share * trace;
      }
      return true;
    } else {
      return false;
    }
  }
};

}  // namespace lowdim::detail
