#pragma once

#include <algorithm>

#include "lowdim/detail/linalg/copy.hpp"

namespace lowdim::detail {

/// How deep a product's panels may be. It also bounds how long a sum is kept in float before it is added to C. Doubles
/// go deeper on CPUs with the widest registers, which have larger caches too.
template <Real Scalar>
constexpr Index panel_depth(Index lanes) {
  return sizeof(Scalar) == 8 && lanes >= 8 ? 512 : 256;
}

/// A depth x width block, packed as strips of one register's width: with L lanes, entry (k, j) is at
/// (j / L) * strip_step + k * L + j % L. Both operands of a product are packed this way, so XᵀX packs X once.
template <Real Scalar>
struct Panel {
  Scalar* data;
  Index depth;
  Index width;
  Index strip_step;

  /// The columns from `range.start`, a multiple of the lanes.
  [[nodiscard]] Panel columns(Range range, Index lanes) const {
    return {data + range.start / lanes * strip_step, depth, range.size, strip_step};
  }
};

/// One spare vector keeps the strips from sharing cache sets.
inline Index strip_step_for(Index depth, const TileShape& tile) {
  return (round_up(depth, tile.lanes) + 1) * tile.lanes;
}

/// The scalars that packing a depth x width block takes.
inline Index panel_size(Index depth, Index width, const TileShape& tile) {
  return ceil_div(round_up(width, tile.columns), tile.lanes) * strip_step_for(depth, tile);
}

/// Packs `block`, of at most `longest_line` rows and columns, into `buffer`. Columns past the width are zero.
template <Real Scalar>
Panel<Scalar> pack(const MatrixView& block, Scalar* buffer, const TileShape& tile) {
  const Index lanes = tile.lanes;
  const Index step = strip_step_for(block.rows(), tile);
  std::fill(buffer + block.cols() / lanes * step, buffer + panel_size(block.rows(), block.cols(), tile), Scalar{0});
  if (block.reads_by_column(lanes)) {
    block.read_columns<Scalar>({buffer, step, lanes, lanes * lanes, true});
  } else {
    block.transposed().read_columns<Scalar>({buffer, lanes * lanes, lanes, step, false});
  }
  return {buffer, block.rows(), block.cols(), step};
}

}  // namespace lowdim::detail
