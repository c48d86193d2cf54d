#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/range.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/pca/small_axes.hpp"

namespace lowdim::detail {

/// A matrix that someone else owns, for loops that jump about in it.
template <class Element>
struct Strided {
  const Element* data;
  Index rows;
  Index cols;
  Index row_stride;
  Index col_stride;

  LOWDIM_INLINE Element operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }
};

/// One call of `estimate_normals`.
template <Numeric Element, std::integral Position, Real Scalar>
struct NormalsJob {
  /// How far rounding may have moved a coordinate, as a share of it.
  static constexpr double epsilon = std::integral<Element>                   ? 0
                                    : std::same_as<Element, Eigen::half>     ? 0x1p-10
                                    : std::same_as<Element, Eigen::bfloat16> ? 0x1p-7
                                    : std::same_as<Element, float>           ? 0x1p-23
                                                                             : 0x1p-52;

  Strided<Element> points;
  Strided<Position> neighbours;
  Scalar* normals;  ///< Column-major.
  Scalar* curvature;
  bool* has_normal;

  LOWDIM_INLINE bool is_point(Position position) const {
    return static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(points.rows);  // A negative one wraps.
  }

  LOWDIM_INLINE double coordinate(Position point, Index c) const {
    return static_cast<double>(points(static_cast<Index>(point), c));
  }

  LOWDIM_INLINE void write(Index row, const double* normal, double share, bool found) const {
    for (Index c = 0; c < 3; ++c) normals[row + c * neighbours.rows] = static_cast<Scalar>(normal[c]);
    curvature[row] = static_cast<Scalar>(share > 1e-15 ? share : 0);  // Less is rounding.
    has_normal[row] = found;
  }

  /// For a neighbourhood that the loop left: one that is nearly a line or a ball, or has a bad point.
  void solve_carefully(Index row) const {
    for (Index i = 0; i < neighbours.cols; ++i) {
      if (!is_point(neighbours(row, i))) reject_first_bad_index();
    }
    const double count = as_double(neighbours.cols);
    const auto own = [&](Index i, Index c) { return coordinate(neighbours(row, i), c); };
    SmallAxes<3> found;
    if (neighbours.cols >= 3 && found.fit(
                                    neighbours.cols, own, [](Index /*row*/) { return 1.0; }, 0, count, count - 1)) {
      // Rounding the coordinates gives a line this width, which says nothing of a plane.
      const double width =
          epsilon * (found.axes.col(1).cwiseAbs().dot(found.mean.cwiseAbs()) + std::sqrt(found.variances(0)));
      if (found.variances(1) > width * width) {
        fix_signs(found.axes);
        const Eigen::Vector3d normal = found.axes.col(2);
        return write(row, normal.data(), found.variances(2) / found.variances.sum(), true);
      }
    }
    constexpr double none[3] = {};
    write(row, none, 0, false);
  }

 private:
  /// Whichever thread finds one, the message is the same.
  void reject_first_bad_index() const {
    for (Index row = 0; row < neighbours.rows; ++row) {
      for (Index i = 0; i < neighbours.cols; ++i) {
        if (is_point(neighbours(row, i))) continue;
        Call{"", "estimate_normals"}.fail<InvalidData>(
            "row ", row, ", column ", i, " of the neighbours is ", +neighbours(row, i), ", but there are ", points.rows,
            " points, counted from 0; pad a short list by repeating one of its indices");
      }
    }
  }
};

/// Sums each of some neighbourhoods, and solves a register's worth at once. It clears `has_normal` for those it leaves.
struct NormalsLoop {
  template <class Cpu, class Job>
  LOWDIM_INLINE static void run(const Job& shared, Range rows) {
    constexpr Index lanes = Cpu::template lanes<double>;
    const Job job = shared;  // A copy stays in registers while results are written.
    for (Index start = rows.start; start < rows.end(); start += lanes) {
      const Index count = std::min(lanes, rows.end() - start);
      double entries[6][lanes] = {};
      double least_gap[lanes];
      for (Index lane = 0; lane < count; ++lane) least_gap[lane] = scatter(job, start + lane, &entries[0][lane], lanes);
      Symmetric3<Lanes<double, lanes>> matrices;
      load_lanes(matrices.xx, entries[0]);
      load_lanes(matrices.yy, entries[1]);
      load_lanes(matrices.zz, entries[2]);
      load_lanes(matrices.xy, entries[3]);
      load_lanes(matrices.xz, entries[4]);
      load_lanes(matrices.yz, entries[5]);
      ThinnestAxes<lanes> thinnest;
      thinnest.solve(matrices);
      for (Index lane = 0; lane < count; ++lane) {
        double normal[3] = {};
        const bool found = thinnest.is_trusted(lane) && thinnest.gap(lane) > least_gap[lane];
        if (found) thinnest.write_axis(lane, normal);
        job.write(start + lane, normal, thinnest.lane_of(thinnest.share, lane), found);
      }
    }
  }

 private:
  /// Writes a neighbourhood's scatter matrix over its trace, unless it has none that can be used. Returns the share of
  /// that trace which rounding the coordinates could explain.
  template <class Job>
  LOWDIM_INLINE static double scatter(const Job& job, Index row, double* entries, Index stride) {
    const Index size = job.neighbours.cols;
    if (size < 3 || !job.is_point(job.neighbours(row, 0))) return 1;
    // Sums about the first neighbour lose no digits to an offset.
    double origin[3];
    for (Index c = 0; c < 3; ++c) origin[c] = job.coordinate(job.neighbours(row, 0), c);
    double sums[3] = {};
    Symmetric3<double> s{};
    for (Index i = 1; i < size; ++i) {
      const auto point = job.neighbours(row, i);
      if (!job.is_point(point)) return 1;
      const double x = job.coordinate(point, 0) - origin[0];
      const double y = job.coordinate(point, 1) - origin[1];
      const double z = job.coordinate(point, 2) - origin[2];
      sums[0] += x, sums[1] += y, sums[2] += z;
      s = {s.xx + x * x, s.yy + y * y, s.zz + z * z, s.xy + x * y, s.xz + x * z, s.yz + y * z};
    }
    const double share = 1 / as_double(size);
    const double centred[6] = {s.xx - sums[0] * share * sums[0], s.yy - sums[1] * share * sums[1],
                               s.zz - sums[2] * share * sums[2], s.xy - sums[0] * share * sums[1],
                               s.xz - sums[0] * share * sums[2], s.yz - sums[1] * share * sums[2]};
    const double trace = centred[0] + centred[1] + centred[2];
    if (!is_usable_trace(trace)) return 1;
    const double inverse = 1 / trace;
    LOWDIM_UNROLL
    for (Index k = 0; k < 6; ++k) entries[k * stride] = centred[k] * inverse;
    const double reach = Job::epsilon * (std::abs(origin[0]) + std::abs(origin[1]) + std::abs(origin[2]));
    return 4 * (as_double(size) * reach * reach * inverse + Job::epsilon * Job::epsilon);
  }
};

}  // namespace lowdim::detail
