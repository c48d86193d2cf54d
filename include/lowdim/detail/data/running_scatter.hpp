#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>
#include <vector>

#include "lowdim/detail/data/bit_sums.hpp"
#include "lowdim/detail/data/scatter.hpp"

namespace lowdim::detail {

/// What tells whether rows can be taken out of a scatter again.
struct RemovalRecord {
  /// The most that each column's sum of squares has been. Its rounding errors are that large, whatever it is now.
  Vector<double> peak_squares = {};
  double peak_weight = 0;
  BitSums bits = {};
};

/// The scatter of `Moments`, which can also forget. Each call does all that can fail before it changes anything.
class RunningScatter {
 public:
  Scatter scatter;
  RemovalRecord record;

  LOWDIM_LAZY void add(const Batch& batch, const Call& call) {
    if (batch.rows() == 0) return;
    scatter.check_width(batch.cols(), call);
    const ColumnSummary group = summarize(batch, call);
    if (group.count == 0) return;
    BitSums bits = BitSums::of(batch);
    prepare(batch.cols());
    scatter.add(batch, group, call);
    note_join(group, std::move(bits));
  }

  /// Joins a group that is known by its summary, its scatter's lower triangle and its record, which may be empty.
  LOWDIM_LAZY void add_group(const ColumnSummary& group, const Matrix<double>& lower, RemovalRecord own,
                             const Call& call) {
    prepare(group.mean.size());
    scatter.add_group(group, lower, call);
    for (Index j = 0; j < own.peak_squares.size(); ++j)
      record.peak_squares(j) = std::max(record.peak_squares(j), own.peak_squares(j));
    record.peak_weight = std::max(record.peak_weight, own.peak_weight);
    note_join(group, std::move(own.bits));
  }

  LOWDIM_LAZY void decay(double factor) {
    constexpr double least_weight = 1e-150;  // Its square is still a normal number.
    const ColumnSummary& columns = scatter.columns();
    if (columns.weight * factor < least_weight) return clear();
    scatter.scale_weights(factor);
    record.peak_weight *= factor;
    for (Index j = 0; j < scatter.width(); ++j) {
      record.peak_squares(j) *= factor;
      // A column that has stopped varying would shrink until it underflows. It is constant once the rows that differ
      // have less weight than rounding gives them.
      double& earlier = weight_before_run_(j);
      if ((earlier *= factor) == 0 || earlier > epsilon * epsilon * columns.weight) continue;
      make_constant(j, run_value_(j));
    }
  }

  LOWDIM_LAZY void remove(const Batch& batch, const Call& call) {
    if (batch.rows() == 0) return;
    scatter.check_width(batch.cols(), call);
    const ColumnSummary group = summarize(batch, call);
    const ColumnSummary& all = scatter.columns();
    if (group.count == 0) return;
    if (group.count > all.count)
      call.fail<InvalidData>("there are ", group.count, " rows to remove, but the moments have only ", all.count);
    if (group.count == all.count) return check_same(group, call), clear();
    if (all.weight - group.weight < half_digits * record.peak_weight || group.own_weight >= all.own_weight)
      call.fail<InvalidData>("the rows weigh ", group.weight, " of ", all.weight,
                             ", which leaves too little for the others; ",
                             "give the weights that they have now, after any decay");
    ColumnSummary rest = without(all, group);
    const BitSums bits = BitSums::of(batch);
    std::vector<std::pair<Index, double>> constants;
    for (Index j = 0; j < scatter.width(); ++j) {
      const double least = half_digits * record.peak_squares(j);
      if (!is_finite(rest.squares(j)) || rest.squares(j) < -least) reject_strangers(j, call);
      if (rest.squares(j) >= least) continue;
      const std::optional<double> value = record.bits.common_value(bits, j, rest.count);
      if (!value || !is_finite(*value))
        call.fail<InvalidData>("removing the rows would leave ", call.column(j),
                               " too few digits: its sum of squares would fall from a peak of ", record.peak_squares(j),
                               " to ", rest.squares(j), "; add the remaining rows to new moments");
      constants.emplace_back(j, *value);
    }
    scatter.remove(batch, group, std::move(rest));
    record.bits.join(bits, true);
    for (const auto& [j, value] : constants) make_constant(j, value);
  }

 private:
  static constexpr double epsilon = std::numeric_limits<double>::epsilon();
  static constexpr double half_digits = 1e-8;

  LOWDIM_LAZY void clear() { *this = RunningScatter(); }

  LOWDIM_LAZY void prepare(Index width) {
    if (scatter.count() > 0) return;
    for (Vector<double>* values : {&record.peak_squares, &run_value_, &weight_before_run_})
      resize_safely(*values, width).setZero();
  }

  /// After `group` has joined the scatter.
  LOWDIM_LAZY void note_join(const ColumnSummary& group, BitSums bits) noexcept {
    const ColumnSummary& all = scatter.columns();
    all.count == group.count ? void(record.bits = std::move(bits)) : record.bits.join(bits, false);
    record.peak_weight = std::max(record.peak_weight, all.weight);
    for (Index j = 0; j < scatter.width(); ++j) {
      record.peak_squares(j) = std::max(record.peak_squares(j), all.squares(j));
      if (group.squares(j) > 0 || group.mean(j) != run_value_(j)) weight_before_run_(j) = all.weight;
      run_value_(j) = group.mean(j);
    }
  }

  LOWDIM_LAZY void make_constant(Index j, double value) {
    scatter.make_constant(j, value);
    record.peak_squares(j) = weight_before_run_(j) = 0;
    run_value_(j) = value;
  }

  /// Rows that are as many as all must also have their weight, mean and spread.
  LOWDIM_LAZY void check_same(const ColumnSummary& group, const Call& call) const {
    const ColumnSummary& all = scatter.columns();
    if (std::abs(all.weight - group.weight) > half_digits * record.peak_weight)
      call.fail<InvalidData>("the rows are as many as were added, but weigh ", group.weight, " and not ", all.weight,
                             "; give the weights that they have now, after any decay");
    for (Index j = 0; j < scatter.width(); ++j) {
      const double gap = group.mean_above(j, all.mean(j), all.mean_low(j));
      if (all.weight * gap * gap + std::abs(all.squares(j) - group.squares(j)) > half_digits * record.peak_squares(j))
        reject_strangers(j, call);
    }
  }

  LOWDIM_LAZY [[noreturn]] static void reject_strangers(Index j, const Call& call) {
    call.fail<InvalidData>("the rows would take more from ", call.column(j),
                           " than was added; remove only rows that were added, with their weights");
  }

  Vector<double> run_value_;          ///< The latest value of each column.
  Vector<double> weight_before_run_;  ///< At least that of the rows that have another.
};

}  // namespace lowdim::detail
