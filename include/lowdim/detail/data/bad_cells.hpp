#pragma once

// Calls do not search their input for NaN or infinity. Those survive the arithmetic, and are then explained here.

#include <algorithm>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/copy.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

LOWDIM_LAZY [[noreturn]] void reject_cell(Index row, Index col, double value, const Call& call) {
  const char* missing = " is NaN; remove or fill it, or give PPCA the rows as one matrix, where NaN means missing";
  call.fail<InvalidData>("row ", row, ", ", call.column(col),
                         is_nan(value) ? missing : " is infinite; remove or replace it");
}

/// Throws for the first bad cell of `rows`, if it has one. It starts at `first_row` and `start_col` of the user's
/// data.
LOWDIM_LAZY void reject_bad_cells(MatrixView rows, const Call& call, Index first_row = 0, Index start_col = 0) {
  rows = rows.shifted(nullptr).scaled(nullptr).weighted(nullptr);
  Index first_col = 0;
  if (rows.sparse() != nullptr) {  // Only one column is worth filling in.
    Vector<double> zeros = Vector<double>::Zero(rows.cols());
    rows.scaled(Vector<double>(zeros).data()).add_sums(nullptr, zeros.data());
    while (first_col < rows.cols() && is_finite(zeros(first_col))) ++first_col;
    rows = rows.col_range({first_col, std::min<Index>(1, rows.cols() - first_col)});
  }
  const Index height = std::max<Index>(1, 65536 / std::max<Index>(1, rows.cols()));
  for (Index start = 0; start < rows.rows(); start += height) {
    const Matrix<double> cells =
        to_matrix<double>(rows.row_range({start, std::min(height, rows.rows() - start)}).transposed());
    for (Index i = 0; i < cells.size(); ++i) {
      if (!is_finite(cells(i)))
        reject_cell(first_row + start + i / rows.cols(), start_col + first_col + i % rows.cols(), cells(i), call);
    }
  }
}

/// Explains a result that is not finite: a bad cell of the input, or else overflow.
LOWDIM_LAZY [[noreturn]] void reject_input(const MatrixView& rows, const Call& call) {
  reject_bad_cells(rows, call);
  call.fail<InvalidData>("the result overflows; the input is too large for this model's scalar type");
}

}  // namespace lowdim::detail
