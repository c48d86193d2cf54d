#pragma once

#include "lowdim/detail/data/column_summary.hpp"

namespace lowdim::detail {

/// One fit's passes over `Batches`. It is virtual so that only a program with batches compiles the reader.
class RowStream {
 public:
  RowStream() = default;
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  virtual ~RowStream() = default;

  /// The views that are read together. One that has no stream lies in memory.
  struct Plan {
    const Batch& views;  ///< How each is centred and scaled, and the rows of one in memory.
    std::array<RowStream*, 2> streams;
    const Vector<double>* roots;  ///< Of the rows' weights, or null.
    const Call& call;
  };

  /// One pass over all of a plan's views: batch by batch, summed up, or copied side by side.
  virtual void in_step(const Plan& plan, FunctionRef<void(const Batch&)> visit) const = 0;
  virtual ColumnSummary summary(const Plan& plan) const = 0;
  virtual Matrix<double> gather(const Plan& plan) const = 0;

  /// Visits each of this stream's batches that has rows, with the number of its first.
  virtual void pass(FunctionRef<void(const MatrixView& batch, Index start)> visit) = 0;

  /// Any rows, for reading in step with another stream. They are valid until the next call, and are fewer if it ends.
  virtual MatrixView rows_at(Range range) = 0;

  // What the first pass found.
  Index rows = -1;
  ProductCosts costs;
  bool has_floats = false;
};

}  // namespace lowdim::detail
