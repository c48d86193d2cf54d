#pragma once

// Packed panels, and C = alpha AᵀB or C += alpha AᵀB for two of them.

#include <algorithm>

#include "lowdim/detail/linalg/copy.hpp"
#include "lowdim/detail/linalg/tile.hpp"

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
  Panel columns(Range range, Index lanes) const {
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

/// Writes a block's columns as strips that are `step` apart.
template <Real Scalar>
void read_strips(const MatrixView& block, Scalar* to, Index step, Index lanes) {
  if (block.reads_by_column(lanes)) return block.read_columns<Scalar>({to, step, lanes, lanes * lanes, true});
  block.transposed().read_columns<Scalar>({to, lanes * lanes, lanes, step, false});
}

/// Packs `block`, of at most `longest_line` rows and columns, into `buffer`. Columns past the width are zero.
template <Real Scalar>
Panel<Scalar> pack(const MatrixView& block, Scalar* buffer, const TileShape& tile) {
  const Index lanes = tile.lanes;
  const Index step = strip_step_for(block.rows(), tile);
  std::fill(buffer + block.cols() / lanes * step, buffer + panel_size(block.rows(), block.cols(), tile), Scalar{0});
  read_strips(block, buffer, step, lanes);
  return {buffer, block.rows(), block.cols(), step};
}

template <Real Scalar, Real Out>
struct PanelProduct {
  Panel<Scalar> a;
  Panel<Scalar> b;
  Target<Out> c;
  Out alpha;
  bool accumulate;
  Index diagonal;       ///< Entries (i, j) with i < j + diagonal may be skipped.
  Prefetcher upcoming;  ///< What will be packed next.
};

#ifdef LOWDIM_EIGEN_PRODUCT

template <Real Scalar, Real Out>
void multiply_panels(const PanelProduct<Scalar, Out>& job) {
  const auto matrix = [](const Panel<Scalar>& panel) {
    using Map = Eigen::Map<const Matrix<Scalar>, 0, Eigen::OuterStride<>>;
    return Map(panel.data, panel.depth, panel.width, Eigen::OuterStride<>(panel.strip_step));
  };
  const Matrix<Scalar> product = matrix(job.a).transpose() * matrix(job.b);
  for (Index j = 0; j < job.c.cols; ++j) {
    for (Index i = 0; i < job.c.rows; ++i)
      job.c(i, j) = (job.accumulate ? job.c(i, j) : 0) + job.alpha * static_cast<Out>(product(i, j));
  }
}

#else

/// The steps of a tile between two bursts of prefetching.
inline constexpr Index burst_depth = 16;

/// Walks down a tile's columns of a packed B, for `TileLoop`.
template <class Cpu, Real Scalar>
struct PackedColumns {
  static constexpr Index lanes = Cpu::template lanes<Scalar>;

  const Scalar* data;
  Index strip_step;
  Prefetcher* upcoming;
  Index until_burst;

  LOWDIM_INLINE void prefetch(Index /*k*/) {
    if (--until_burst == 0) [[unlikely]] {
      upcoming->fetch_burst();
      until_burst = burst_depth;
    }
  }
  LOWDIM_INLINE Scalar at(Index j) const { return data[j / lanes * strip_step + j % lanes]; }
  LOWDIM_INLINE void next() { data += lanes; }
};

template <Real Scalar, Real Out>
struct PanelProductLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run(const PanelProduct<Scalar, Out> job) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    constexpr Index height = lanes * Cpu::tile_vectors;
    constexpr Index cache_line = 64 / Index{sizeof(Out)};
    const Index step = job.a.strip_step;
    Prefetcher upcoming = job.upcoming;
    const Index tiles = ceil_div(job.c.rows, height) * ceil_div(job.c.cols, Cpu::tile_columns);
    upcoming.spread_over(tiles * ceil_div(job.a.depth, burst_depth));
    alignas(64) Scalar tile[height * Cpu::tile_columns];
    for (Index j = 0; j < job.c.cols; j += Cpu::tile_columns) {
      const Index columns = std::min(Cpu::tile_columns, job.c.cols - j);
      const Scalar* b = job.b.data + j / lanes * job.b.strip_step + j % lanes;
      for (Index i = std::max<Index>(0, j + job.diagonal) / lanes * lanes; i < job.c.rows; i += height) {
        const Index rows = std::min(height, job.c.rows - i);
        for (Index col = 0; col < columns; ++col) {
          for (Index row = 0; row < rows; row += cache_line) LOWDIM_PREFETCH(&job.c(i + row, j + col), 3);
        }
        const Tile<Scalar> sums{job.a.data + i / lanes * step, step, job.a.depth, tile};
        const PackedColumns<Cpu, Scalar> walker{b, job.b.strip_step, &upcoming, upcoming.is_done() ? -1 : 1};
        if (rows > height - lanes && 2 * columns <= Cpu::tile_columns) {
          run_on<TileLoop<Scalar, Cpu::tile_vectors, Cpu::tile_columns / 2>>(Cpu{}, sums, walker);
        } else {
          sum_tile<Cpu>(ceil_div(rows, lanes), sums, walker);
        }
        for (Index col = 0; col < columns; ++col)
          StoreColumnLoop<Scalar, Out>::template run<Cpu>(tile + col * height, rows, job.alpha, job.accumulate,
                                                          &job.c(i, j + col), job.c.row_stride);
      }
    }
  }
};

template <Real Scalar, Real Out>
void multiply_panels(const PanelProduct<Scalar, Out>& job) {
  dispatch<PanelProductLoop<Scalar, Out>>(job);
}

#endif

}  // namespace lowdim::detail
