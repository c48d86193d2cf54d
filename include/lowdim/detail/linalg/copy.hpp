#pragma once

#include "lowdim/detail/base/threads.hpp"
#include "lowdim/detail/linalg/view.hpp"

namespace lowdim::detail {

/// Writes what `from` reads as to a column-major buffer whose columns are `col_stride` apart.
template <Real Scalar>
LOWDIM_OUTLINE void copy_to(const MatrixView& from, Scalar* to, Index col_stride) {
  if (from.rows() == 0 || from.cols() == 0) return;  // `to` may be null.
  const Index lanes = tile_shape<Scalar>().lanes;
  if (from.cols() == 1 && from.rows() <= longest_line) return from.read_columns<Scalar>({to, 0, 0, lanes, false});
  const Index height = from.reads_by_column(lanes) ? longest_line : 64;  // Few enough rows to stay in cache.
  parallel_ranges(from.rows(), height, work_per_value * product_of(from.rows(), from.cols()), [&](Range rows) {
    from.row_range(rows).read_columns<Scalar>({to + rows.start, lanes * col_stride, col_stride, lanes, false});
  });
}

template <Real Scalar>
LOWDIM_OUTLINE Matrix<Scalar> to_matrix(const MatrixView& from) {
  Matrix<Scalar> copy(from.rows(), from.cols());
  copy_to(from, copy.data(), copy.rows());
  return copy;
}

}  // namespace lowdim::detail
