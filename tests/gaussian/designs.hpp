#pragma once

// Data whose holes follow a design.

#include <bit>

#include "gaussian/models.hpp"

namespace lowdim::test {

/// Entry i of the Walsh function c. Those functions are orthogonal over any power of two of rows.
inline double walsh(Index i, Index c) { return std::popcount(static_cast<unsigned>(i & c)) % 2 == 0 ? 1 : -1; }

/// Every row keeps the first `anchors` columns. The others form `blocks` runs, of which a row keeps `kept` neighbours.
inline MatrixXd in_booklets(MatrixXd X, Index anchors, Index blocks, Index kept = 1) {
  for (Index i = 0; i < X.rows(); ++i) {
    for (Index j = anchors; j < X.cols(); ++j) {
      const Index block = (j - anchors) * blocks / (X.cols() - anchors);
      if ((block + blocks - i * blocks / X.rows()) % blocks >= kept) X(i, j) = missing;
    }
  }
  return X;
}

/// X with a row of NaN before each of its own.
inline MatrixXd with_empty_rows(const MatrixXd& X) {
  MatrixXd result = MatrixXd::Constant(2 * X.rows(), X.cols(), missing);
  for (Index i = 0; i < X.rows(); ++i) result.row(2 * i + 1) = X.row(i);
  return result;
}

}  // namespace lowdim::test
