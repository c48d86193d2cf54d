#pragma once

// The product kernel: C = alpha AᵀB, or C += alpha AᵀB, for two packed panels.

#include "lowdim/compute/panel.hpp"

namespace lowdim::detail {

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

/// to = alpha sums, or to += alpha sums.
template <Real Scalar, Real Out>
struct StoreColumnKernel {
  template <class Cpu>
  LOWDIM_INLINE static void run(const Scalar* sums, Index count, Out alpha, bool accumulate, Out* to, Index stride) {
    constexpr Index lanes = Cpu::template lanes<Out>;
    Index i = 0;
    for (; stride == 1 && i + lanes <= count; i += lanes) {
      Simd<Cpu, Out> sum;
      Simd<Cpu, Out> old{};
      load_converted<Out, lanes>(sum, sums + i);
      if (accumulate) load_lanes(old, to + i);
      store_lanes(to + i, old + alpha * sum);
    }
    for (; i < count; ++i) to[i * stride] = (accumulate ? to[i * stride] : 0) + alpha * static_cast<Out>(sums[i]);
  }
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
    for (Index i = 0; i < job.c.rows; ++i) {
      job.c(i, j) = (job.accumulate ? job.c(i, j) : 0) + job.alpha * static_cast<Out>(product(i, j));
    }
  }
}

#else

template <Real Scalar>
struct Tile {
  const Scalar* a;
  const Scalar* b;
  Index strip_step;
  Index depth;
  Scalar* sums;  ///< Column-major, with the height of a whole tile.
  Prefetcher* upcoming;
};

/// The steps of a tile between two bursts of prefetching.
inline constexpr Index burst_depth = 16;

/// One tile of sums, held in registers over the whole depth: `Vectors` strips of A by `Columns` columns of B.
template <Real Scalar, Index Vectors, Index Columns>
struct TileKernel {
  template <class Cpu>
  LOWDIM_INLINE static void run(const Tile<Scalar> tile) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    const Scalar* a = tile.a;
    const Scalar* b = tile.b;
    Simd<Cpu, Scalar> sums[Columns][Vectors];
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) sums[j][v] = Simd<Cpu, Scalar>{};
    }
    Index until_burst = tile.upcoming->is_done() ? -1 : 1;
    for (Index k = 0; k < tile.depth; ++k, a += lanes, b += lanes) {
      if (--until_burst == 0) [[unlikely]] {
        tile.upcoming->fetch_burst();
        until_burst = burst_depth;
      }
      Simd<Cpu, Scalar> left[Vectors];
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) load_lanes(left[v], a + v * tile.strip_step);
      LOWDIM_UNROLL
      for (Index j = 0; j < Columns; ++j) {
        const Scalar right = b[j / lanes * tile.strip_step + j % lanes];
        LOWDIM_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[j][v] += left[v] * right;
      }
    }
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) store_lanes(tile.sums + (j * Cpu::tile_vectors + v) * lanes, sums[j][v]);
    }
  }
};

template <Real Scalar, Real Out>
struct PanelProductKernel {
  /// The smallest tile that covers the given size. Each is a function of its own, or GCC spills its registers.
  template <class Cpu, Index Vectors = Cpu::tile_vectors>
  LOWDIM_INLINE static void sum_tile(Index vectors, Index columns, const Tile<Scalar>& tile) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) return sum_tile<Cpu, Vectors - 1>(vectors, columns, tile);
    }
    if constexpr (Vectors == Cpu::tile_vectors) {
      if (2 * columns <= Cpu::tile_columns)
        return run_on<TileKernel<Scalar, Vectors, Cpu::tile_columns / 2>>(Cpu{}, tile);
    }
    run_on<TileKernel<Scalar, Vectors, Cpu::tile_columns>>(Cpu{}, tile);
  }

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
      const Scalar* b = job.b.data + j / lanes * step + j % lanes;
      for (Index i = std::max<Index>(0, j + job.diagonal) / lanes * lanes; i < job.c.rows; i += height) {
        const Index rows = std::min(height, job.c.rows - i);
        for (Index col = 0; col < columns; ++col) {
          for (Index row = 0; row < rows; row += cache_line) LOWDIM_PREFETCH(&job.c(i + row, j + col), 3);
        }
        sum_tile<Cpu>(ceil_div(rows, lanes), columns,
                      {job.a.data + i / lanes * step, b, step, job.a.depth, tile, &upcoming});
        for (Index col = 0; col < columns; ++col) {
          StoreColumnKernel<Scalar, Out>::template run<Cpu>(tile + col * height, rows, job.alpha, job.accumulate,
                                                            &job.c(i, j + col), job.c.row_stride);
        }
      }
    }
  }
};

template <Real Scalar, Real Out>
void multiply_panels(const PanelProduct<Scalar, Out>& job) {
  dispatch<PanelProductKernel<Scalar, Out>>(job);
}

#endif

}  // namespace lowdim::detail
