#pragma once

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "lowdim/batches.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/data/column_summary.hpp"
#include "lowdim/weights.hpp"

namespace lowdim::detail {

/// One fit's passes over `ColumnBatches`. The blocks that it gives are weighted, and wide enough to multiply quickly.
template <class = void>
class ColumnReader {
 public:
  using Visitor = FunctionRef<void(const MatrixView& block, Index start)>;

  ColumnReader(const ColumnBatches& batches, const std::optional<Weights>& weights, const Call& call)
      : batches_(batches), call_(call) {
    if (rows() > largest_dense_order)
      call.fail<InvalidData>("ColumnBatches has ", rows(), " rows, and its N x N matrix may have ", largest_dense_order,
                             "; use Batches");
    if (weights) roots_ = weights->roots(rows(), call);
    probe_.resize(rows());
    Random random(0);
    for (Index i = 0; i < rows(); ++i) {
      totals_.count_row(weights ? roots_(i) : 1);
      probe_(i) = (weights ? roots_(i) : 1) * (0.5 + random.uniform() / 2);
    }
    totals_.check_enough_rows(call);
  }

  Index rows() const { return batches_.n_rows(); }
  Index cols() const { return length_of(columns_); }  ///< After the first pass.
  bool is_weighted() const { return roots_.size() > 0; }

  /// Visits each block with its summary, which proves every cell finite.
  void first_pass(FunctionRef<void(const MatrixView& block, ColumnSummary summary)> visit) {
    read([&](const MatrixView& block, Index start) {
      ColumnSummary own;
      try {
        own = summarize(Batch{block}, call_);
      } catch (const InvalidData&) {
        reject_bad_cells(block, call_, 0, start);  // By its column in the whole.
        throw;
      }
      const Matrix<double> sums = probe_sums(block, own.mean.data());
      for (Index j = 0; j < block.cols(); ++j)
        columns_.push_back({own.mean(j), own.mean_low(j), own.squares(j), sums(j, 0), sums(j, 1)});
      if (own.vanishing >= 0) totals_.vanishing = start + own.vanishing;
      visit(block, std::move(own));
    });
  }

  /// Of all the columns.
  ColumnSummary summary() const {
    ColumnSummary all = totals_;
    all.mean = gather(&Column::mean, {0, cols()});
    all.mean_low = gather(&Column::mean_low, {0, cols()});
    all.squares = gather(&Column::squares, {0, cols()});
    return all;
  }

  /// Visits the same columns again, or throws.
  void later_pass(Visitor visit) const {
    const Index seen = read([&](const MatrixView& block, Index start) {
      if (start + block.cols() > cols()) reject_count(start + block.cols());
      const Matrix<double> sums = probe_sums(block, gather(&Column::mean, {start, block.cols()}).data());
      for (Index j = 0; j < block.cols(); ++j) {
        constexpr double rounding = 1e-9;  // Far above what other cuts into blocks change.
        const Column& first = columns_.data()[start + j];
        if (is_finite(sums(j, 1)) && std::abs(sums(j, 1) - first.probe_squares) <= rounding * first.probe_squares &&
            std::abs(sums(j, 0) - first.probe_sum) <=
                rounding * std::sqrt(totals_.weight) * std::sqrt(first.probe_squares))
          continue;
        call_.fail<InvalidData>("the values of ", call_.column(start + j),
                                " changed between passes; each pass must give the same columns");
      }
      visit(block, start);
    });
    if (seen != cols()) reject_count(seen);
  }

 private:
  struct Column {
    double mean;
    double mean_low;
    double squares;
    double probe_sum;
    double probe_squares;
  };

  Vector<double> gather(double Column::*member, Range range) const {
    Vector<double> values(range.size);
    for (Index j = 0; j < range.size; ++j) values(j) = columns_.data()[range.start + j].*member;
    return values;
  }

  /// Each column's sum and sum of squares under uneven weights, so that rows which change places show too.
  Matrix<double> probe_sums(const MatrixView& block, const double* means) const {
    Matrix<double> sums = Matrix<double>::Zero(block.cols(), 2);
    add_column_sums(block.shifted(means).weighted(probe_.data()), &sums(0, 0), &sums(0, 1));
    return sums;
  }

  /// Makes a pass, and returns its count of columns. A product with a narrow block would spend its time on the N x N
  /// result, so those are collected in a buffer.
  Index read(Visitor visit) const {
    constexpr Index buffer_cols = 256;
    Matrix<double> buffer;
    Index held = 0;
    Index seen = 0;
    const auto give = [&](const MatrixView& block) {
      if (block.cols() > 0) visit(block.weighted(data_or_null(roots_)), std::exchange(seen, seen + block.cols()));
    };
    const auto flush = [&] {
      if (held > 0) give(MatrixView(buffer).col_range({0, std::exchange(held, 0)}));
    };
    const auto take = [&](const Rows& given) {
      const MatrixView block = given.responses(rows());
      if (block.cols() == 0) return;
      if (block.rows() != rows())
        call_.fail<InvalidData>("the block at column ", seen + held, " is ", block.rows(), " x ", block.cols(),
                                ", but ColumnBatches has ", rows(), " rows; give whole columns");
      if (block.cols() >= buffer_cols / 2) return flush(), give(block);
      if (held + block.cols() > buffer_cols) flush();
      buffer.resize(rows(), buffer_cols);
      copy_to(block, &buffer(0, held), rows());
      held += block.cols();
    };
    batches_.read(take);
    flush();
    return seen;
  }

  [[noreturn]] void reject_count(Index seen) const {
    call_.fail<InvalidData>("one pass gave ", cols(), " columns and a later one ", seen > cols() ? "at least " : "",
                            seen, "; each pass must start again from the first column");
  }

  const ColumnBatches& batches_;
  const Call& call_;
  Vector<double> roots_;
  Vector<double> probe_;
  ColumnSummary totals_;  ///< Of the rows, without any column.
  std::vector<Column> columns_;
};

}  // namespace lowdim::detail
