#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <utility>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/data/column_summary.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// Columns that stand side by side: X alone, or X and Y.
template <class Part>
using SideBySide = std::initializer_list<Part>;

/// The call as it speaks of part `number` of `count` that stand side by side.
inline Call call_for_part(const Call& call, std::size_t number, std::size_t count) {
  if (count == 1) return call;
  return number == 0 ? Call{call.owner, call.method, call.feature_names, "X"} : Call{call.owner, call.method, {}, "Y"};
}

inline void check_same_rows(Index x_rows, Index y_rows, const Call& call) {
  if (x_rows != y_rows)
    call.fail<InvalidData>("X has ", x_rows, " rows but Y has ", y_rows, "; they must be the same samples");
}

/// Refuses an X and a Y that no model can be fitted to.
inline void check_paired_shape(Index x_rows, Index x_cols, Index y_rows, Index y_cols, const FitContext& context) {
  check_same_rows(x_rows, y_rows, context);
  context.check_shape(x_rows, x_cols);
  if (y_cols == 0) context.fail<InvalidData>("Y has 0 columns; a fit needs at least 1");
}

/// One summary of the columns of all the sources, which must have the same rows.
inline ColumnSummary summarize_together(SideBySide<const RowSource*> sources, const Call& call) {
  ColumnSummary all;
  for (std::size_t number = 0; number < sources.size(); ++number) {
    ColumnSummary part = summarize_columns(*sources.begin()[number], call_for_part(call, number, sources.size()));
    if (number == 0) {
      all = std::move(part);
      continue;
    }
    check_same_rows(all.count, part.count, call);
    if (part.vanishing >= 0) all.vanishing = all.mean.size() + part.vanishing;
    for (const auto field : {&ColumnSummary::mean, &ColumnSummary::mean_low, &ColumnSummary::squares}) {
      (all.*field).conservativeResize((all.*field).size() + (part.*field).size());
      (all.*field).tail((part.*field).size()) = part.*field;
    }
  }
  return all;
}

/// Some of a summary's columns.
inline ColumnSummary columns_of(const ColumnSummary& all, Range cols) {
  ColumnSummary part = all;
  for (const auto field : {&ColumnSummary::mean, &ColumnSummary::mean_low, &ColumnSummary::squares}) {
    resize_safely(part.*field, cols.size) = (all.*field).segment(cols.start, cols.size);
  }
  part.vanishing = all.vanishing >= cols.start && all.vanishing < cols.end() ? all.vanishing - cols.start : -1;
  return part;
}

/// Visits each part centred by its share of `columns`, with the range of that share.
inline void for_each_centred(SideBySide<MatrixView> parts, const ColumnSummary& columns,
                             FunctionRef<void(const MatrixView&, Range)> visit) {
  Index start = 0;
  for (const MatrixView& part : parts) {
    visit(part.shifted(columns.mean.data() + start, columns.mean_low.data() + start), {start, part.cols()});
    start += part.cols();
  }
}

/// Adds the parts' centred cross products to the lower triangle of `sum`.
inline void add_centred_products(Matrix<double>& sum, SideBySide<MatrixView> parts, const ColumnSummary& columns) {
  for_each_centred(parts, columns, [&](const MatrixView& left, Range cols) {
    cross_product<double>(into(sum).block(cols, cols), left, {.accumulate = true});
    for_each_centred(parts, columns, [&](const MatrixView& right, Range rows) {
      if (rows.start > cols.start)
        multiply<double>(into(sum).block(rows, cols), right.transposed(), left, {.accumulate = true});
    });
  });
}

/// The summary and scatter matrix Σ w (x - mean)(x - mean)ᵀ of rows that arrive in groups.
///
/// Joining groups of weight a and b adds their scatters and ab / (a + b) δδᵀ, where δ is the difference of their
/// means (Chan, Golub and LeVeque). These terms of rank one, and the rows of small batches, wait in a buffer so that
/// the D x D matrix is updated by products and not once a row.
class Scatter {
 public:
  [[nodiscard]] Index count() const { return columns_.count; }
  [[nodiscard]] Index width() const { return columns_.mean.size(); }
  [[nodiscard]] const ColumnSummary& columns() const { return columns_; }

  /// The lower triangle of the scatter matrix.
  [[nodiscard]] Matrix<double> lower() const {
    Matrix<double> sum = settled_;
    add_waiting_to(sum);
    return sum;
  }

  /// Adds rows that are given as one view, or as two side by side.
  void add(SideBySide<MatrixView> parts, const Call& call) {
    const MatrixSource first(*parts.begin());
    const MatrixSource last(*(parts.end() - 1));
    const Index rows = first.whole()->rows();
    check_same_rows(rows, last.whole()->rows(), call);
    if (rows == 0) return;
    const bool paired = parts.size() == 2;
    check_width(first.cols() + (paired ? last.cols() : 0), call);
    const ColumnSummary batch = paired ? summarize_together({&first, &last}, call) : summarize_columns(first, call);
    if (batch.count == 0) return;
    ColumnSummary joined = prepare_join(batch, call);
    if (n_waiting_ + rows >= buffer_rows) {
      add_centred_products(settled_, parts, batch);
    } else if (rows > 1) {
      for_each_centred(parts, batch, [&](const MatrixView& part, Range cols) {
        copy_to(part.transposed(), &waiting_(cols.start, n_waiting_), waiting_.rows());
      });
      n_waiting_ += rows;
    }
    finish_join(batch, std::move(joined));
  }

  void merge(const Scatter& other, const Call& call) {
    if (other.count() > 0) add_group(other.columns_, other.lower(), call);
  }

  /// Joins a group that is known by its summary and the lower triangle of its scatter matrix.
  void add_group(const ColumnSummary& group, const Matrix<double>& lower, const Call& call) {
    check_width(group.mean.size(), call);
    ColumnSummary joined = prepare_join(group, call);
    settled_ += lower;
    finish_join(group, std::move(joined));
  }

  void check_width(Index cols, const Call& call) const {
    if (count() > 0 && cols != width())
      call.fail<InvalidData>("the new rows have ", cols, " columns but earlier ones had ", width());
    if (cols < 1 || cols > largest_dense_order) {
      call.fail<InvalidData>("the rows have ", cols, " columns; moments hold a D x D matrix, and take 1 to ",
                             largest_dense_order);
    }
  }

 private:
  static constexpr Index buffer_rows = 96;

  void add_waiting_to(Matrix<double>& sum) const {
    if (n_waiting_ > 0)
      cross_product<double>(into(sum), waiting_.leftCols(n_waiting_).transpose(), {.accumulate = true});
  }

  [[nodiscard]] double mean_difference(const ColumnSummary& group, Index j) const {
    return difference(group.mean(j), columns_.mean(j)) + (group.mean_low(j) - columns_.mean_low(j));
  }

  [[nodiscard]] double join_weight(const ColumnSummary& group) const {
    return columns_.weight * (group.weight / (columns_.weight + group.weight));
  }

  /// Does all that can fail, changing nothing that shows, and returns the summary after the join.
  ColumnSummary prepare_join(const ColumnSummary& group, const Call& call) {
    if (count() == 0) {
      settled_ = Matrix<double>::Zero(group.mean.size(), group.mean.size());
      waiting_ = Matrix<double>(group.mean.size(), buffer_rows);
      return group;
    }
    if (group.count > std::numeric_limits<Index>::max() - count())
      call.fail<InvalidData>("the count of rows would overflow");
    ColumnSummary joined = columns_;
    joined.count += group.count;
    joined.weight += group.weight;
    joined.own_weight += group.own_weight;
    joined.vanishing = std::max(joined.vanishing, group.vanishing);
    const double weight = join_weight(group);
    for (Index j = 0; j < width(); ++j) {
      const double gap = mean_difference(group, j);
      joined.move_mean(j, gap * (group.weight / joined.weight));
      joined.squares(j) += group.squares(j) + weight * gap * gap;
      if (gap != 0 && joined.squares(j) == 0) joined.vanishing = j;
    }
    if (!all_finite(joined.squares)) call.fail<InvalidData>("the sum of squares would overflow; rescale the data");
    if (n_waiting_ == buffer_rows) {
      add_waiting_to(settled_);
      n_waiting_ = 0;
    }
    return joined;
  }

  void finish_join(const ColumnSummary& group, ColumnSummary joined) {
    if (count() > 0) {
      const double root_weight = std::sqrt(join_weight(group));
      for (Index j = 0; j < width(); ++j) waiting_(j, n_waiting_) = root_weight * mean_difference(group, j);
      ++n_waiting_;
    }
    columns_ = std::move(joined);
  }

  ColumnSummary columns_;
  Matrix<double> settled_;  ///< Only the lower triangle means anything.
  Matrix<double> waiting_;  ///< Columns w, each owing wwᵀ to the scatter.
  Index n_waiting_ = 0;
};

/// The scatter of one source, or of X and Y side by side, in two passes. Y should come in few batches.
inline Scatter scatter_of(SideBySide<const RowSource*> sources, const FitContext& context) {
  const RowSource& x = **sources.begin();
  const RowSource& y = **(sources.end() - 1);
  if (x.whole() != nullptr && y.whole() != nullptr) check_same_rows(x.whole()->rows(), y.whole()->rows(), context);
  context.tick("means", 0);
  const ColumnSummary columns = summarize_together(sources, context);
  columns.check_enough_rows(context);
  check_paired_shape(columns.count, x.cols(), columns.count, y.cols(), context);
  const Index width = columns.mean.size();
  Scatter scatter;
  scatter.check_width(width, context);
  Matrix<double> lower = Matrix<double>::Zero(width, width);
  const auto tick = [&](double fraction) { context.tick("covariance", fraction); };
  Index x_start = 0;
  for_each_slab(
      x, columns.count, volume(width, width) / 2, std::numeric_limits<Index>::max(), tick, [&](const MatrixView& slab) {
        if (sources.size() == 1) return add_centred_products(lower, {slab}, columns);
        Index y_start = 0;
        y.for_each_batch([&](const MatrixView& batch) {
          const Index start = std::max(x_start, y_start);
          const Index size = std::min(x_start + slab.rows(), y_start + batch.rows()) - start;
          if (size > 0)
            add_centred_products(
                lower, {slab.row_range({start - x_start, size}), batch.row_range({start - y_start, size})}, columns);
          y_start += batch.rows();
        });
        x_start += slab.rows();
      });
  x.combine_matrix(lower);
  scatter.add_group(columns, lower, context);
  return scatter;
}

}  // namespace lowdim::detail
