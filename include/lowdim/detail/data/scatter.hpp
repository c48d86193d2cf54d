#pragma once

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
    Matrix<double> sum = to_matrix<double>(MatrixView(settled_).block(cols, cols));
    add_waiting_to(sum, cols);
    return sum;
  }
  LOWDIM_LAZY Matrix<double> lower() const { return lower({0, width()}); }

  /// The block between the columns from `split` on and those before.
  LOWDIM_LAZY Matrix<double> between(Index split) const {
    const Range later{split, width() - split};
    const MatrixView waiting = MatrixView(waiting_).col_range({0, n_waiting_});
    Matrix<double> sum = to_matrix<double>(MatrixView(settled_).block(later, {0, split}));
    if (n_waiting_ == 0) return sum;
    multiply<double>(into(sum), waiting.row_range(later), waiting.row_range({0, split}).transposed(),
                     {.accumulate = true});
    return sum;
  }

  LOWDIM_LAZY void add(const Batch& batch, const Call& call) {
    if (batch.rows() == 0) return;
    check_width(batch.cols(), call);
    const ColumnSummary group = summarize(batch, call);
    if (group.count == 0) return;
    ColumnSummary joined = prepare_join(group, call);
    const Batch centred = batch.adjusted(group.mean.data(), group.mean_low.data(), nullptr);
    if (n_waiting_ + batch.rows() >= buffer_rows) {
      Owners copies;
      centred.centred(copies).add_cross_products<double>(into(settled_));
    } else if (batch.rows() > 1) {
      centred.for_each_view([&](const MatrixView& view, Range place) {
        copy_to(view.transposed(), &waiting_(place.start, n_waiting_), waiting_.rows());
      });
      n_waiting_ += batch.rows();
    }
    finish_join(group, std::move(joined));
  }

  /// Joins a group that is known by its summary and the lower triangle of its scatter matrix.
  LOWDIM_LAZY void add_group(const ColumnSummary& group, const Matrix<double>& lower, const Call& call) {
    check_width(group.mean.size(), call);
    ColumnSummary joined = prepare_join(group, call);
    settled_ += lower;
    finish_join(group, std::move(joined));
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

  LOWDIM_LAZY void add_waiting_to(Matrix<double>& sum, Range cols) const {
    if (n_waiting_ > 0)
      cross_product<double>(into(sum), MatrixView(waiting_).block(cols, {0, n_waiting_}).transposed(),
                            {.accumulate = true});
  }

  /// Does all that can fail, changing nothing that shows, and returns the summary after the join.
  LOWDIM_LAZY ColumnSummary prepare_join(const ColumnSummary& group, const Call& call) {
    if (count() == 0) {
      resize_safely(settled_, group.mean.size(), group.mean.size()).setZero();
      resize_safely(waiting_, group.mean.size(), buffer_rows);
      return group;
    }
    if (n_waiting_ == buffer_rows) {
      add_waiting_to(settled_, {0, width()});
      n_waiting_ = 0;
    }
    return join(columns_, group, call);
  }

  LOWDIM_LAZY void finish_join(const ColumnSummary& group, ColumnSummary joined) {
    if (count() > 0) {
      const double root = std::sqrt(columns_.weight * (group.weight / joined.weight));
      for (Index j = 0; j < width(); ++j)
        waiting_(j, n_waiting_) = root * group.mean_above(j, columns_.mean(j), columns_.mean_low(j));
      ++n_waiting_;
    }
    columns_ = std::move(joined);
  }

  ColumnSummary columns_;
  Matrix<double> settled_;  ///< Only the lower triangle means anything.
  Matrix<double> waiting_;  ///< Columns w, each owing wwᵀ to the scatter.
  Index n_waiting_ = 0;
};

}  // namespace lowdim::detail
