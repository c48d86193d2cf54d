#pragma once

#include <memory>
#include <span>

#include "lowdim/batches.hpp"
#include "lowdim/moments.hpp"

namespace lowdim::detail {

class RowStream;
LOWDIM_LAZY std::shared_ptr<RowStream> open_stream(const Batches& batches);

struct ColumnSummary;

/// The other processes that hold some of the rows.
struct OtherRanks {
  FunctionRef<void(std::span<double>)> sum;  ///< Replaces sums over this process's rows by sums over all.
  FunctionRef<ColumnSummary(const ColumnSummary& own, const Call& call)> join;
  std::size_t own;    ///< This process's rank.
  std::size_t count;  ///< Of all the processes.
};

/// The parameter of `fit`: a dense or sparse matrix, `Batches` or `Moments`, for the length of that call.
struct Input {
  Rows rows = {};
  std::shared_ptr<RowStream> stream = {};
  const Scatter* moments = nullptr;
  Index cols = 0;
  Index y_cols = 0;  ///< Of paired moments, after the `cols` of X.
  const OtherRanks* ranks = nullptr;

  template <class Matrix>
  requires DenseInput<Matrix> || SparseInput<Matrix> Input(const Matrix& matrix)
      : rows(matrix), cols(rows.view().cols()) {}
  explicit Input(const Rows& given) : rows(given), cols(rows.view().cols()) {}
  template <std::same_as<Batches> Lazy>
  Input(const Lazy& batches) : stream(open_stream<std::void_t<Lazy>>(batches)), cols(batches.n_features()) {}
  template <Real Any>
  Input(const Moments<Any>& sums) : moments(&sums.scatter()), cols(sums.n_features()) {}

  template <class Other>
  Input(const Other&) = delete;  // Give a real Eigen matrix, Batches or Moments; Eigen::Map wraps other memory.

  Input(const MatrixView& view = {}) : rows(view), cols(view.cols()) {}
};

/// The parameter of a `fit` that takes both views in one.
struct PairedInput {
  Input both;

  template <Real Any>
  PairedInput(const PairedMoments<Any>& sums) {
    both.moments = &sums.scatter();
    both.cols = sums.n_x_features();
    both.y_cols = sums.n_y_features();
  }

  explicit PairedInput(Input input) : both(std::move(input)) {}

  template <class Other>
  PairedInput(const Other&) = delete;  // Give X and Y, or PairedMoments.
};

}  // namespace lowdim::detail

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/data/batch_reader.hpp"
#endif
