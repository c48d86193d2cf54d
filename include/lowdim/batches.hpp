#pragma once

#include <atomic>
#include <functional>
#include <utility>

#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/data/row_source.hpp"

namespace lowdim {

/// Rows that can be read again and again, a batch at a time: for data that does not fit in memory and has too many
/// columns for `Moments`. `fit(batches)` calls `read` once for each pass, and `read` hands the same rows, in any
/// batches, to its argument.
class Batches final : public detail::RowSource {
 public:
  /// Takes each batch of a pass. It is valid only during that call of `read`.
  class Sink {
   public:
    /// The batch is not kept.
    template <DenseInput Data>
    void operator()(const Data& batch) const {
      take_(detail::Input<Data>(batch).samples(cols_, call()));
    }

   private:
    friend class Batches;
    Sink(Index cols, Visitor take) : cols_(cols), take_(take) {}

    Index cols_;
    Visitor take_;
  };

  /// Every batch must have `n_features` columns. `read` is first called by a fit.
  Batches(Index n_features, std::function<void(const Sink&)> read) : cols_(n_features), read_(std::move(read)) {
    if (n_features < 1) call().fail<InvalidData>("n_features is ", n_features, "; it must be at least 1");
  }

  /// For estimators: the width, and one pass, which throws if it has another count of rows than the last.
  [[nodiscard]] Index cols() const override { return cols_; }

  void for_each_batch(Visitor visit) const override {
    Index rows = 0;
    const auto take = [&](const detail::MatrixView& batch) {
      rows += batch.rows();
      visit(batch);
    };
    read_(Sink(cols_, take));
    if (rows_ >= 0 && rows != rows_) {
      call().fail<InvalidData>("one pass gave ", rows_.load(), " rows and a later one ", rows,
                               "; each pass must start again from the first row");
    }
    rows_ = rows;
  }

 private:
  static detail::Call call() { return {"", "Batches"}; }

  Index cols_;
  std::function<void(const Sink&)> read_;
  mutable std::atomic<Index> rows_ = -1;
};

}  // namespace lowdim
