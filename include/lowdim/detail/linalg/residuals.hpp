#pragma once

#include <algorithm>

#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// Each row's squared distance from its reconstruction, scores * map, a tile at a time.
template <Real Scalar>
Vector<double> squared_residuals(const MatrixView& rows, const MatrixView& scores, const MatrixView& map) {
  constexpr Index height = 192;
  constexpr Index width = 512;
  Vector<double> squares = Vector<double>::Zero(rows.rows());
  const bool by_column = rows.reads_by_column(tile_shape<Scalar>().lanes);
  parallel_ranges(
      rows.rows(), height, product_of(rows.rows(), rows.cols()) * (work_per_value + as_double(map.rows())),
      [&](Range band) {
        Vector<Scalar> buffer(band.size * std::min(width, rows.cols()));
        for (Index start = 0; start < rows.cols(); start += width) {
          const Range cols{start, std::min(width, rows.cols() - start)};
          // The tile's columns are the input's best lines to read.
          Eigen::Map<Matrix<Scalar>> tile(buffer.data(), by_column ? band.size : cols.size,
                                          by_column ? cols.size : band.size);
          const MatrixView block = rows.block(band, cols);
          copy_to(by_column ? block : block.transposed(), tile.data(), tile.rows());
          multiply<Scalar>(by_column ? into(tile) : into(tile).transposed(), scores.row_range(band),
                           map.col_range(cols), {.alpha = -1, .accumulate = true});
          (by_column ? MatrixView(tile).transposed() : MatrixView(tile)).add_sums(nullptr, &squares(band.start));
        }
      });
  return squares;
}

}  // namespace lowdim::detail
