#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/data/row_source.hpp"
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

  /// The N of statistics: Σ w for counts, and Kish's (Σ w)² / Σ w² for weights of at most 1.
  [[nodiscard]] double sample_size() const { return weight * (weight / own_weight); }

  /// What makes a variance unbiased: N - 1 without weights.
  [[nodiscard]] double divisor() const { return weight - own_weight / weight; }

  /// Whether a summary that was read from a file could have come from rows.
  [[nodiscard]] bool is_consistent() const {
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

  void check_enough_rows(const Call& call) const {
    if (count < 2) {
      call.fail<InvalidData>("the data has ", count, count == 1 ? " row" : " rows",
                             " with a weight above zero; a fit needs at least 2");
    }
    if (weight < 1e-30 || divisor() <= 1e-9 * weight) {
      call.fail<InvalidData>("the weights add up to ", weight,
                             ", nearly all on one row or too little to use; rescale or even them out");
    }
  }

  /// Adds `step` to the mean of column j, keeping what rounding drops.
  void move_mean(Index j, double step) {
    step += mean_low(j);
    settle(step);
    double moved = mean(j) + step;
    settle(moved);
    mean_low(j) = step - difference(moved, mean(j));
    mean(j) = moved;
  }

  /// Finishes a summary whose `squares`, like the given `sums`, were taken about a point that `mean` holds.
  void centre_sums(const Vector<double>& sums) {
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

[[noreturn]] inline void reject_overflow(const Call& call) {
  call.fail<InvalidData>(
      "the data's sum of squares is not finite; values must differ by less than about 1e150, so rescale them");
}

/// Explains sums that are not finite: a bad cell, or else overflow.
[[noreturn]] inline void reject_source(const RowSource& source, const Call& call) {
  Index seen = 0;
  source.for_each_batch([&](const MatrixView& batch) {
    reject_bad_cells(batch.weighted(nullptr), call, seen);
    seen += batch.rows();
  });
  reject_overflow(call);
}

/// One pass over the data, which also proves every cell finite.
///
/// Sums are taken about the first row, or with weights the heaviest of the first batch. That lies among the data, so an
/// offset cancels nothing and a constant column sums to exactly zero.
inline ColumnSummary summarize_columns(const RowSource& source, const Call& call) {
  const Index cols = source.cols();
  ColumnSummary summary{0, Vector<double>::Zero(cols), Vector<double>::Zero(cols), Vector<double>::Zero(cols)};
  Vector<double> sums = Vector<double>::Zero(cols);
  bool has_origin = false;
  // Where the rows are shared out, the origin is the average of the shares' first rows.
  const auto agree_on_origin = [&](double votes) {
    source.combine({&votes, 1});
    source.combine_matrix(summary.mean);
    if (votes > 1) summary.mean /= votes;
    has_origin = true;
  };
  source.for_each_batch([&](const MatrixView& batch) {
    const double* roots = batch.row_axis().factor;
    if (roots != nullptr) {
      for (Index i = 0; i < batch.rows(); ++i) summary.count_row(roots[i]);
    } else {
      summary.count += batch.rows();
      summary.weight += volume(batch.rows());
      summary.own_weight += volume(batch.rows());
    }
    if (batch.rows() == 0 || summary.count == 0 || cols == 0) return;
    if (!has_origin) {
      const Index origin = roots != nullptr ? std::max_element(roots, roots + batch.rows()) - roots : 0;
      copy_to(batch.weighted(nullptr).row_range({origin, 1}).transposed(), summary.mean.data(), cols);
      if (!all_finite(summary.mean)) reject_bad_cells(batch.weighted(nullptr), call);
      agree_on_origin(1);
    }
    add_column_sums(batch.shifted(summary.mean.data()), sums, summary.squares);
  });
  // Checked before the sums are shared, so that the process with the bad cell is the one to name it.
  if (!all_finite(summary.squares)) reject_source(source, call);
  if (!has_origin) agree_on_origin(0);
  std::array totals{volume(summary.count), summary.weight, summary.own_weight};
  source.combine(totals);
  summary.count = static_cast<Index>(totals[0]);
  summary.weight = totals[1];
  summary.own_weight = totals[2];
  source.combine_matrix(sums);
  source.combine_matrix(summary.squares);
  if (!all_finite(summary.squares)) reject_overflow(call);

  summary.centre_sums(sums);
  return summary;
}

}  // namespace lowdim::detail
