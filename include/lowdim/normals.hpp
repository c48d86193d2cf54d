#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <concepts>
#include <type_traits>

#include "lowdim/detail/base/threads.hpp"
#include "lowdim/detail/pca/normals.hpp"
#include "lowdim/principal_axes.hpp"

namespace lowdim {

/// The result of `estimate_normals`, with a row for each neighbourhood.
template <Real Scalar>
struct Normals {
  /// The unit direction of least variance, with its entry of largest magnitude positive. Zero if there is none.
  Eigen::Matrix<Scalar, Eigen::Dynamic, 3, Eigen::ColMajor> normals;
  /// That direction's share of the variance: 0 on a plane, up to 1/3 in a ball. Zero if there is no normal.
  Vector<Scalar> curvature;
  /// False for points that lie on a line or coincide, within their rounding, and if one is not finite.
  Eigen::Array<bool, Eigen::Dynamic, 1> has_normal;
};

namespace detail {

/// Calls `use` with a matrix where it lies, or else with a copy.
template <DenseInput Values>
void with_strided(const Values& values, const auto& use) {
  using Derived = std::remove_cvref_t<decltype(values.derived())>;
  const Derived& own = values.derived();
  if constexpr ((int{Derived::Flags} & Eigen::DirectAccessBit) != 0 && requires { own.data(); }) {
    use(Strided<typename Values::Scalar>{own.data(), own.rows(), own.cols(), own.rowStride(), own.colStride()});
  } else {
    with_strided(typename Derived::PlainObject(own), use);
  }
}

}  // namespace detail

/// The surface normals of a point cloud. `points` is N x 3, and each row of `neighbours` lists the rows of `points` in
/// one neighbourhood, as a nearest-neighbour search gives them. Float points give a float result and all others double;
/// the sums are always in double. `n_threads` of 0 takes OpenMP's count. Throws `InvalidData` for an index that is out
/// of range.
template <DenseInput Points, DenseInput Neighbours>
requires std::integral<typename Neighbours::Scalar> Normals<detail::ScalarFor<Points>> estimate_normals(
    const Points& points, const Neighbours& neighbours, int n_threads = 0) {
  using Scalar = detail::ScalarFor<Points>;
  const detail::Call call{"", "estimate_normals"};
  if (points.cols() != 3)
    call.fail<InvalidData>("the points are ", points.rows(), " x ", points.cols(),
                           "; give a row of 3 coordinates for each",
                           points.rows() == 3 ? ", as their transpose has" : "");
  call.check_threads(n_threads);
  const detail::ThreadScope threads(n_threads);
  const Index count = neighbours.rows();
  Normals<Scalar> result;
  result.normals.resize(count, 3);
  result.curvature.resize(count);
  result.has_normal.resize(count);
  detail::with_strided(points, [&](const auto& cloud) {
    detail::with_strided(neighbours, [&](const auto& lists) {
      const detail::NormalsJob<typename Points::Scalar, typename Neighbours::Scalar, Scalar> job{
          cloud, lists, result.normals.data(), result.curvature.data(), result.has_normal.data()};
      constexpr Index rows_per_task = 1024;
      const double work = 3 * detail::work_per_value * detail::product_of(count, neighbours.cols() + 10);
      detail::parallel_ranges(count, rows_per_task, work, [&](detail::Range rows) {
        detail::dispatch<detail::NormalsLoop>(job, rows);
        for (Index row = rows.start; row < rows.end(); ++row) {
          if (!job.has_normal[row]) job.solve_carefully(row);
        }
      });
    });
  });
  return result;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
