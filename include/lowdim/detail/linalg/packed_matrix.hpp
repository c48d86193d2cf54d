#pragma once

#include <memory>

#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/copy.hpp"
#include "lowdim/detail/linalg/panel_product.hpp"

namespace lowdim::detail {

/// All of a matrix as one panel, for products that would otherwise pack it again and again.
struct PackedMatrix {
  Owners owner = {};
  void* data = nullptr;
  Index strip_step = 0;
  Index lanes = 0;
  std::size_t scalar_bytes = 0;

  template <Real Scalar>
  static PackedMatrix of(const MatrixView& matrix) {
    const TileShape tile = tile_shape<Scalar>();
    const Index step = strip_step_for(matrix.rows(), tile);
    Matrix<Scalar> values = allocate<Scalar>(panel_size(matrix.rows(), matrix.cols(), tile) + 16, 1);
    Scalar* data = cache_aligned(values.data());
    std::fill(data + matrix.cols() / tile.lanes * step, values.data() + values.size(), Scalar{0});
    parallel_ranges(matrix.cols(), 64, work_per_value * as_double(values.size()), [&](Range cols) {
      for (Index start = 0; start < matrix.rows(); start += longest_line) {
        read_strips(matrix.block(nth_range(start / longest_line, longest_line, matrix.rows()), cols),
                    data + cols.start / tile.lanes * step + start * tile.lanes, step, tile.lanes);
      }
    });
    PackedMatrix result{{}, data, step, tile.lanes, sizeof(Scalar)};
    result.owner.add(std::move(values));
    return result;
  }

  template <Real Scalar>
  bool suits() const {
    return scalar_bytes == sizeof(Scalar) && lanes == tile_shape<Scalar>().lanes;
  }

  template <Real Scalar>
  Panel<Scalar> block(Range rows, Range cols) const {
    return Panel<Scalar>{static_cast<Scalar*>(data) + rows.start * lanes, rows.size, 0, strip_step}.columns(cols,
                                                                                                            lanes);
  }
};

}  // namespace lowdim::detail
