#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

#include "lowdim/detail/data/column_summary.hpp"

namespace lowdim::detail {

/// The summary and scatter matrix Σ w (x - mean)(x - mean)ᵀ of rows that arrive in groups.
///
/// Joining groups of weight a and b adds their scatters and ab / (a + b) δδᵀ, where δ is the difference of their
/// means (Chan, Golub and LeVeque). These terms of rank one, and the rows of small batches, wait in a buffer so that
/// the D x D matrix is updated by products and not once a row.
class Scatter {
 public:
  double smoothing = 0;  ///< The most that a given correlation was changed, to make the matrix positive definite.

  Index count() const { return columns_.count; }
  Index width() const { return columns_.mean.size(); }
  const ColumnSummary& columns() const { return columns_; }

  /// The lower triangle of the scatter matrix of some columns.
  LOWDIM_LAZY Matrix<double> lower(Range cols) const {
    Matrix<double> sum = settled_block(cols, cols);
    add_waiting_to(sum, cols, cols);
    return sum;
  }
  LOWDIM_LAZY Matrix<double> lower() const { return lower({0, width()}); }

  /// The block between the columns from `split` on and those before.
  LOWDIM_LAZY Matrix<double> between(Index split) const {
    const Range later{split, width() - split};
    Matrix<double> sum = settled_block(later, {0, split});
    add_waiting_to(sum, later, {0, split});
    return sum;
  }

  LOWDIM_LAZY void add(const Batch& batch, const Call& call) {
    if (batch.rows() == 0) return;
    check_width(batch.cols(), call);
    add(batch, summarize(batch, call), call);
  }

  /// The same for a batch whose summary is known.
  LOWDIM_LAZY void add(const Batch& batch, const ColumnSummary& group, const Call& call) {
    if (group.count == 0) return;
    ColumnSummary joined = prepare_join(group, call);
    add_own_scatter(batch, group, 1);
    finish_join(group, std::move(joined));
  }

  /// Joins a group that is known by its summary and the lower triangle of its scatter matrix.
  LOWDIM_LAZY void add_group(const ColumnSummary& group, const Matrix<double>& lower, const Call& call) {
    check_width(group.mean.size(), call);
    ColumnSummary joined = prepare_join(group, call);
    rescale_settled(1);
    settled_ += lower;
    finish_join(group, std::move(joined));
  }

  /// Takes out a batch with the summary `group`, which leaves rows with the summary `rest`.
  LOWDIM_LAZY void remove(const Batch& batch, const ColumnSummary& group, ColumnSummary rest) {
    make_room();
    add_own_scatter(batch, group, -1);
    wait_with_gap(group, -columns_.weight * (group.weight / rest.weight));
    columns_ = std::move(rest);
  }

  /// Multiplies every row's weight, without touching the matrix.
  LOWDIM_LAZY void scale_weights(double factor) {
    columns_.weight *= factor;
    columns_.own_weight *= factor * factor;
    scale_values(columns_.squares.data(), width(), factor);
    scale_values(waiting_factors_.data(), n_waiting_, factor);
    settled_factor_ *= factor;
  }

  /// Gives every row this value in column j.
  LOWDIM_LAZY void make_constant(Index j, double value) {
    columns_.mean(j) = value;
    columns_.mean_low(j) = columns_.squares(j) = 0;
    if (columns_.vanishing == j) columns_.vanishing = -1;
    for (Index i = 0; i < width(); ++i) settled_(std::max(i, j), std::min(i, j)) = 0;
    for (Index i = 0; i < n_waiting_; ++i) waiting_(j, i) = 0;
  }

  LOWDIM_LAZY void check_width(Index cols, const Call& call) const {
    if (count() > 0 && cols != width())
      call.fail<InvalidData>("the new rows have ", cols, " columns but earlier ones had ", width());
    if (cols < 1 || cols > largest_dense_order)
      call.fail<InvalidData>("the rows have ", cols, " columns; moments hold a D x D matrix, and take 1 to ",
                             largest_dense_order);
  }

 private:
  static constexpr Index buffer_rows = 96;

  LOWDIM_LAZY Matrix<double> settled_block(Range rows, Range cols) const {
    Matrix<double> block = to_matrix<double>(MatrixView(settled_).block(rows, cols));
    if (settled_factor_ != 1) scale_values(block.data(), block.size(), settled_factor_);
    return block;
  }

  /// Of a block on the diagonal, only the lower triangle is added.
  LOWDIM_LAZY void add_waiting_to(Matrix<double>& sum, Range rows, Range cols) const {
    if (n_waiting_ == 0) return;
    const MatrixView waiting = MatrixView(waiting_).col_range({0, n_waiting_});
    multiply<double>(into(sum), waiting.row_range(rows),
                     waiting.row_range(cols).scaled(waiting_factors_.data()).transposed(),
                     {.accumulate = true, .lower = rows.start == cols.start});
  }

  /// Changes the factor of the settled matrix to 1 or -1, and the matrix to match.
  LOWDIM_LAZY void rescale_settled(double sign) {
    const double factor = std::exchange(settled_factor_, sign) * sign;
    for (Index j = 0; factor != 1 && j < settled_.cols(); ++j)
      scale_values(&settled_(j, j), settled_.rows() - j, factor);
  }

  LOWDIM_LAZY void make_room() {
    if (n_waiting_ < buffer_rows) return;
    rescale_settled(1);
    add_waiting_to(settled_, {0, width()}, {0, width()});
    n_waiting_ = 0;
  }

  /// Adds a batch's scatter about its own mean, times a `sign`, and leaves room for one more term to wait.
  LOWDIM_LAZY void add_own_scatter(const Batch& batch, const ColumnSummary& group, double sign) {
    const Batch centred = batch.adjusted(group.mean.data(), group.mean_low.data(), nullptr);
    if (n_waiting_ + batch.rows() >= buffer_rows && batch.rows() > 1) {
      Owners copies;
      rescale_settled(sign);
      centred.centred(copies).add_cross_products<double>(into(settled_));
    } else if (batch.rows() > 1) {
      centred.for_each_view([&](const MatrixView& view, Range place) {
        copy_to(view.transposed(), &waiting_(place.start, n_waiting_), waiting_.rows());
      });
      std::fill_n(waiting_factors_.data() + n_waiting_, batch.rows(), sign);
      n_waiting_ += batch.rows();
    }
  }

  /// Adds `factor` δδᵀ, where δ leads from the present mean to the group's.
  LOWDIM_LAZY void wait_with_gap(const ColumnSummary& group, double factor) {
    for (Index j = 0; j < width(); ++j)
      waiting_(j, n_waiting_) = group.mean_above(j, columns_.mean(j), columns_.mean_low(j));
    waiting_factors_.data()[n_waiting_++] = factor;
  }

  /// Does all that can fail, changing nothing that shows, and returns the summary after the join.
  LOWDIM_LAZY ColumnSummary prepare_join(const ColumnSummary& group, const Call& call) {
    if (count() == 0) {
      resize_safely(settled_, group.mean.size(), group.mean.size()).setZero();
      resize_safely(waiting_, group.mean.size(), buffer_rows);
      return group;
    }
    make_room();
    return join(columns_, group, call);
  }

  LOWDIM_LAZY void finish_join(const ColumnSummary& group, ColumnSummary joined) {
    if (count() > 0) wait_with_gap(group, columns_.weight * (group.weight / joined.weight));
    columns_ = std::move(joined);
  }

  ColumnSummary columns_;
  Matrix<double> settled_;     ///< Only the lower triangle means anything.
  double settled_factor_ = 1;  ///< What it is yet to be multiplied by.
  Matrix<double> waiting_;     ///< Columns w, each owing wwᵀ times its factor to the scatter.
  std::array<double, buffer_rows> waiting_factors_ = {};
  Index n_waiting_ = 0;
};

}  // namespace lowdim::detail
