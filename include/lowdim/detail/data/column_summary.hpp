#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/data/batch.hpp"
#include "lowdim/detail/linalg/column_sums.hpp"

namespace lowdim::detail {

/// Each column's mean and spread.
struct ColumnSummary {
  Index count = 0;      ///< Rows, without those of weight zero.
  Vector<double> mean;  ///< mean + mean_low has more digits than a double, for data far from the origin.
  Vector<double> mean_low;
  Vector<double> squares;  ///< Σ w (x - mean)²: exactly zero for a constant column.
  Index vanishing = -1;    ///< A column that varies by too little to square, if there is one.
  double weight = 0;       ///< W = Σ w.
  double own_weight = 0;   ///< Σ w min(w, 1).

  LOWDIM_LAZY static ColumnSummary empty(Index cols) {
    return {0, Vector<double>::Zero(cols), Vector<double>::Zero(cols), Vector<double>::Zero(cols)};
  }

  /// The N of statistics: Σ w for counts, and Kish's (Σ w)² / Σ w² for weights of at most 1.
  double sample_size() const { return weight * (weight / own_weight); }

  /// What makes a variance unbiased: N - 1 without weights.
  double divisor() const { return weight - own_weight / weight; }

  /// Whether a summary that was read from a file could have come from rows.
  LOWDIM_LAZY bool is_consistent() const {
    const Index width = mean.size();
    const bool counted = width == 0 ? count == 0 : count > 0 && weight > 0 && own_weight >= 0 && own_weight <= weight;
    return counted && has_shape(mean_low, width) && has_shape(squares, width) && (squares.array() >= 0).all() &&
           vanishing >= -1 && vanishing < width;
  }

  /// Counts a row whose weight is `root` squared.
  void count_row(double root) {
    const double square = root * root;
    count += root > 0 ? 1 : 0;
    weight += square;
    own_weight += square * std::min(square, 1.0);
  }

  LOWDIM_LAZY void check_enough_rows(const Call& call) const {
    if (count < 2)
      call.fail<InvalidData>("the data has ", count, count == 1 ? " row" : " rows",
                             " with a weight above zero; a fit needs at least 2");
    if (weight < 1e-30 || divisor() <= 1e-9 * weight)
      call.fail<InvalidData>("the weights add up to ", weight,
                             ", nearly all on one row or too little to use; rescale or even them out");
  }

  /// Adds `step` to the mean of column j, keeping what rounding drops.
  LOWDIM_LAZY void move_mean(Index j, double step) {
    step += mean_low(j);
    settle(step);
    double moved = mean(j) + step;
    settle(moved);
    mean_low(j) = step - difference(moved, mean(j));
    mean(j) = moved;
  }

  /// How far the mean of column j lies above a point, given with its low part.
  LOWDIM_LAZY double mean_above(Index j, double point, double point_low) const {
    return difference(mean(j), point) + (mean_low(j) - point_low);
  }

  /// Some of the columns.
  LOWDIM_LAZY ColumnSummary columns(Range cols) const {
    const Index own = vanishing >= cols.start && vanishing < cols.end() ? vanishing - cols.start : -1;
    return {count,
            mean.segment(cols.start, cols.size),
            mean_low.segment(cols.start, cols.size),
            squares.segment(cols.start, cols.size),
            own,
            weight,
            own_weight};
  }

  /// Finishes a summary whose `squares`, like the given `sums`, were taken about a point that `mean` holds.
  LOWDIM_LAZY void centre_sums(const Vector<double>& sums) {
    constexpr double epsilon = std::numeric_limits<double>::epsilon();
    constexpr double smallest_square = std::numeric_limits<double>::min() / epsilon;
    for (Index j = 0; j < sums.size() && count > 0; ++j) {
      const double step = sums(j) / weight;
      if (step != 0 && squares(j) < smallest_square) vanishing = j;
      const double noise = std::max(4 * epsilon * squares(j), smallest_square);
      squares(j) -= step * sums(j);
      if (squares(j) <= noise) squares(j) = 0;
      move_mean(j, step);
    }
  }
};

LOWDIM_LAZY [[noreturn]] void reject_overflow(const Call& call) {
  call.fail<InvalidData>(
      "the data's sum of squares is not finite; values must differ by less than about 1e150, so rescale them");
}

/// One pass over a batch, which also proves every cell finite. Sums are taken about its heaviest row. That lies among
/// the data, so an offset cancels nothing and a constant column sums to exactly zero.
LOWDIM_LAZY ColumnSummary summarize(const Batch& batch, const Call& call) {
  ColumnSummary summary = ColumnSummary::empty(batch.cols());
  if (batch.rows() == 0) return summary;
  const double* roots = batch.roots();
  for (Index i = 0; roots != nullptr && i < batch.rows(); ++i) summary.count_row(roots[i]);
  if (roots == nullptr) summary.weight = summary.own_weight = as_double(summary.count = batch.rows());
  const Index origin = roots != nullptr ? static_cast<Index>(std::max_element(roots, roots + batch.rows()) - roots) : 0;
  Vector<double> sums = Vector<double>::Zero(batch.cols());
  batch.for_each_view([&](const MatrixView& view, Range place) {
    double* mean = summary.mean.data() + place.start;
    double* squares = summary.squares.data() + place.start;
    copy_to(view.weighted(nullptr).row_range({origin, 1}).transposed(), mean, place.size);
    add_column_sums(view.shifted(mean), sums.data() + place.start, squares);
    if (all_finite(squares, place.size)) return;
    reject_bad_cells(view, batch.call_for(place, call), batch.start);
    reject_overflow(call);
  });
  summary.centre_sums(sums);
  return summary;
}

/// The summary of two groups of rows, by Chan, Golub and LeVeque's update. The mean moves from the heavier group's,
/// since that of a nearly weightless one may lie anywhere.
LOWDIM_LAZY ColumnSummary join(const ColumnSummary& first, const ColumnSummary& second, const Call& call) {
  const ColumnSummary& light = first.weight < second.weight ? first : second;
  ColumnSummary joined = first.weight < second.weight ? second : first;
  if (light.count == 0) return joined;
  if (light.count > std::numeric_limits<Index>::max() - joined.count)
    call.fail<InvalidData>("the count of rows would overflow");
  const double share = light.weight / (joined.weight + light.weight);
  for (Index j = 0; j < joined.mean.size(); ++j) {
    const double gap = light.mean_above(j, joined.mean(j), joined.mean_low(j));
    // The rounding of `share` would lean the same way on every row of a sliding window, and add up.
    joined.move_mean(j, gap * light.weight / (joined.weight + light.weight));
    joined.squares(j) += light.squares(j) + joined.weight * share * gap * gap;
    if (gap != 0 && joined.squares(j) == 0) joined.vanishing = j;
  }
  if (!all_finite(joined.squares)) call.fail<InvalidData>("the sum of squares would overflow; rescale the data");
  joined.count += light.count;
  joined.weight += light.weight;
  joined.own_weight += light.own_weight;
  joined.vanishing = std::max(joined.vanishing, light.vanishing);
  return joined;
}

/// The inverse of `join`, for a `part` that weighs less than `all`. The squares may cancel, even to below zero.
LOWDIM_LAZY ColumnSummary without(ColumnSummary all, const ColumnSummary& part) {
  const double ratio = part.weight / (all.weight - part.weight);
  for (Index j = 0; j < all.mean.size(); ++j) {
    const double gap = part.mean_above(j, all.mean(j), all.mean_low(j));
    all.move_mean(j, -gap * part.weight / (all.weight - part.weight));
    all.squares(j) -= part.squares(j) + all.weight * ratio * gap * gap;
  }
  all.count -= part.count;
  all.weight -= part.weight;
  all.own_weight = std::min(all.own_weight - part.own_weight, all.weight);
  return all;
}

}  // namespace lowdim::detail
