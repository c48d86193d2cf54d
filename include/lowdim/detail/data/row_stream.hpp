#pragma once

#include "lowdim/detail/data/batch.hpp"

namespace lowdim::detail {

/// One fit's passes over `Batches`. It is virtual so that only a program with batches compiles the reader.
class RowStream {
 public:
  RowStream() = default;
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  virtual ~RowStream() = default;

  /// Visits each batch that has rows, with the number of its first.
  virtual void pass(FunctionRef<void(const MatrixView& batch, Index start)> visit) = 0;

  /// Any rows, for reading in step with another stream. They are valid until the next call, and are fewer if it ends.
  virtual MatrixView rows_at(Range range) = 0;

  // What the first pass found.
  Index rows = -1;
  ProductCosts costs;
  bool has_floats = false;
};

}  // namespace lowdim::detail
