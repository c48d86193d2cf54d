#pragma once

// How far values and rows lie from the majority, by measures that a minority cannot move.

#include <algorithm>
#include <cmath>
#include <vector>

#include "lowdim/detail/linalg/algebra.hpp"

namespace lowdim::detail {

/// The value that the `share` of `values` lie below. It reorders them.
LOWDIM_LAZY double quantile_in_place(Vector<double>& values, double share) {
  const Index rank = std::min(static_cast<Index>(share * as_double(values.size())), values.size() - 1);
  std::nth_element(values.data(), values.data() + rank, values.data() + values.size());
  return values(rank);
}

/// The mean and standard deviation of the majority of some values, if that is normal.
struct Majority {
  double centre = 0;
  double spread = 0;  ///< Zero if the share `coverage` of the values lie within `least` of their median.

  /// The moments of the values within 2.5 deviations of the median, by the median absolute deviation. Outliers widen
  /// that first estimate, and the second undoes it.
  LOWDIM_LAZY static Majority of(Vector<double> values, double coverage, double least) {
    constexpr double reach = 2.5 / 0.6745;  // A normal's median absolute deviation is 0.6745.
    constexpr double trimmed = 0.9546;      // Its standard deviation within ±2.5.
    const double median = quantile_in_place(values, 0.5);
    Vector<double> gaps = values;
    for (double& gap : gaps) gap = std::abs(gap - median);
    double typical = quantile_in_place(gaps, 0.5);
    if (typical <= least) typical = quantile_in_place(gaps, coverage);  // Half are tied, as counts can be.
    if (typical <= least) return {median, 0};
    double count = 0, sum = 0, squares = 0;
    for (const double value : values) {
      const double gap = value - median;
      if (std::abs(gap) <= reach * typical) count += 1, sum += gap, squares += gap * gap;
    }
    const double variance = std::max(0.0, squares - sum * sum / count) / std::max(1.0, count - 1);
    return {median + sum / count, std::max(std::sqrt(variance) / trimmed, typical / 2)};
  }
};

/// Directions to look along, and the rows that each was made from.
struct Probes {
  Matrix<double> directions;                 ///< As columns, of unit length or zero.
  std::vector<std::array<Index, 2>> makers;  ///< -1 stands for none.

  Probes(Index width, Index count)
      : directions(Matrix<double>::Zero(width, count)), makers(static_cast<std::size_t>(count), {-1, -1}) {}

  /// Points probe k from row `from`, or from the origin if that is -1, to row `to`.
  LOWDIM_LAZY void aim(Index k, const Matrix<double>& rows, Index from, Index to) {
    double* direction = &directions(0, k);
    for (Index j = 0; j < rows.cols(); ++j) direction[j] = rows(to, j) - (from >= 0 ? rows(from, j) : 0);
    normalize(k);
    makers[static_cast<std::size_t>(k)] = {from, to};
  }

  /// Turns each of some probes to the mean of the whitened `rows` that lie far along it, a few times over. If those are
  /// a cluster, that is Fisher's discriminant, the direction that best parts it from the rest.
  LOWDIM_LAZY void turn_to_clusters(Range which, const Matrix<double>& rows) {
    constexpr double beyond = 0.9;  // A cluster of a third or less lies beyond 1.4, and the rest below 0.
    const Target<double> turning = into(directions).block({0, rows.cols()}, which);
    for (int step = 0; step < 6; ++step) {
      Matrix<double> weights = product<double>(rows, turning.view());
      // Squares climb the skewness, which finds a loose cluster from further away, but strays from a tight one.
      const Index climbing = step < 3 ? weights.rows() * (which.size / 2) : 0;
      for (Index i = 0; i < weights.size(); ++i)
        weights(i) = i < climbing ? weights(i) * weights(i) : weights(i) > beyond ? 1 : 0;
      multiply<double>(turning, MatrixView(rows).transposed(), weights);
      for (Index k = which.start; k < which.end(); ++k) normalize(k);
    }
    std::fill_n(makers.begin() + which.start, which.size, std::array<Index, 2>{-1, -1});
  }

 private:
  LOWDIM_LAZY void normalize(Index k) {
    double* direction = &directions(0, k);
    const double length = std::sqrt(dot(direction, direction, directions.rows()));
    if (length > 0) scale_values(direction, directions.rows(), 1 / length);
  }
};

/// Raises each row's `outlyingness` to its largest distance from the majority along any probe, in the majority's
/// standard deviations (Stahel and Donoho). The majority is measured on the rows in `sample`. Along a probe where it
/// has no spread beyond rounding, a distance of 1 counts as `weight_if_flat`.
///
/// In many dimensions any row stands out along a direction that was made from it, so it is not judged there.
LOWDIM_LAZY void raise_outlyingness(Vector<double>& outlyingness, const Matrix<double>& rows, const Probes& probes,
                                    const std::vector<Index>& sample, double coverage, double weight_if_flat) {
  constexpr double rounding = 1e-10;  // Of rows whose spread is about 1.
  const Index count = probes.directions.cols();
  const bool is_whole = length_of(sample) == rows.rows();
  Matrix<double> sampled = is_whole ? product<double>(rows, probes.directions)
                                    : product<double>(gather_rows(rows, sample), probes.directions);
  Vector<double> centres(count);
  Vector<double> weights(count);
  for (Index k = 0; k < count; ++k) {
    const Majority majority = Majority::of(to_vector(&sampled(0, k), sampled.rows()), coverage, rounding);
    centres(k) = majority.centre;
    weights(k) = majority.spread > 0 ? 1 / majority.spread : weight_if_flat;
  }
  const auto judge = [&](Matrix<double> along, Index first) {
    double* largest = &outlyingness(first);
    for (Index k = 0; k < count; ++k) {
      const double centre = centres(k);
      const double weight = weights(k);
      double* values = &along(0, k);
      for (const Index maker : probes.makers[static_cast<std::size_t>(k)]) {
        if (maker >= first && maker < first + along.rows()) values[maker - first] = centre;
      }
      for (Index i = 0; i < along.rows(); ++i) largest[i] = std::max(largest[i], std::abs(values[i] - centre) * weight);
    }
  };
  if (is_whole) return judge(std::move(sampled), 0);
  parallel_ranges(rows.rows(), 384, product_of(rows.rows(), rows.cols() + 12, count), [&](Range band) {
    judge(product<double>(MatrixView(rows).row_range(band), probes.directions), band.start);
  });
}

}  // namespace lowdim::detail
