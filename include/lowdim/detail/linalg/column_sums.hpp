#pragma once

#include <algorithm>

#include "lowdim/detail/linalg/copy.hpp"

namespace lowdim::detail {

/// Adds each column's sum to `sums` and its sum of squares to `squares`, weighted by the squares of the rows' factors.
LOWDIM_LAZY void add_column_sums(const MatrixView& rows, double* sums, double* squares) {
  // Summing blocks first keeps rounding from growing with the count of rows.
  constexpr Index height = 4096;
  const Index threads = threads_for(work_per_value * product_of(rows.rows(), rows.cols()));
  if ((threads == 1 && rows.rows() <= height) || rows.sparse() != nullptr) return rows.add_sums(sums, squares);
  // Rows are shared out only as far as there are too few columns, since each share keeps its own sums.
  const Index groups = ceil_div(rows.cols(), longest_line);
  const Index parts = std::min(threads, ceil_div(8 * threads, groups));
  Matrix<double> part_sums = Matrix<double>::Zero(rows.cols(), 2 * (parts - 1));
  parallel_for(groups * parts, threads, [&](Index task) {
    const Index part = task % parts;
    const Range cols = nth_range(task / parts, longest_line, rows.cols());
    const Range share = nth_range(part, ceil_div(rows.rows(), parts), rows.rows());
    for (Index number = 0; number * height < share.size; ++number) {
      alignas(64) double totals[2][longest_line] = {};
      rows.block(nth_part(number, height, share), cols).add_sums(totals[0], totals[1]);
      for (Index j = 0; j < cols.size; ++j) {
        (part == 0 ? sums[cols.start + j] : part_sums(cols.start + j, 2 * part - 2)) += totals[0][j];
        (part == 0 ? squares[cols.start + j] : part_sums(cols.start + j, 2 * part - 1)) += totals[1][j];
      }
    }
  });
  for (Index part = 1; part < parts; ++part) {
    for (Index j = 0; j < rows.cols(); ++j) {
      sums[j] += part_sums(j, 2 * part - 2);
      squares[j] += part_sums(j, 2 * part - 1);
    }
  }
}

}  // namespace lowdim::detail
