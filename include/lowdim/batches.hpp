#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <functional>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/data/rows.hpp"

namespace lowdim {

/// Rows that can be read again and again, a batch at a time: for data that does not fit in memory and has too many
/// columns for `Moments`. `fit(batches)` calls `read` once for each pass, and `read` hands the same rows, in any
/// batches, to its argument. A pass that differs from that fit's first is an error.
class Batches {
 public:
  /// Takes each batch of a pass: a dense or sparse matrix, which is not kept. It is valid only during that call of
  /// `read`.
  using Sink = detail::FunctionRef<void(const detail::Rows& batch)>;

  /// Every batch must have `n_features` columns. `read` is first called by a fit.
  Batches(Index n_features, std::function<void(const Sink&)> read) : n_features_(n_features), read_(std::move(read)) {
    if (n_features < 1)
      detail::Call{"", "Batches"}.fail<InvalidData>("n_features is ", n_features, "; it must be at least 1");
  }

  /// The count of columns.
  [[nodiscard]] Index n_features() const { return n_features_; }

  /// Makes one pass.
  void read(const Sink& take) const { read_(take); }

 private:
  Index n_features_;
  std::function<void(const Sink&)> read_;
};

/// The same by blocks of columns, for a `PCA` of data that has few rows and does not fit in memory. A fit calls `read`
/// twice as a rule, and `read` hands the same columns, in the same order and in any blocks, to its argument.
class ColumnBatches {
 public:
  /// Takes each block of a pass: a dense or sparse matrix with all the rows, or a vector for one column.
  using Sink = Batches::Sink;

  /// Every block must have `n_rows` rows. `read` is first called by a fit.
  ColumnBatches(Index n_rows, std::function<void(const Sink&)> read) : n_rows_(n_rows), read_(std::move(read)) {
    if (n_rows < 1)
      detail::Call{"", "ColumnBatches"}.fail<InvalidData>("n_rows is ", n_rows, "; it must be at least 1");
  }

  /// The count of samples.
  [[nodiscard]] Index n_rows() const { return n_rows_; }

  /// Makes one pass.
  void read(const Sink& take) const { read_(take); }

 private:
  Index n_rows_;
  std::function<void(const Sink&)> read_;
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
