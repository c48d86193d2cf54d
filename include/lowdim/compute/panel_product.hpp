#pragma once

// The product kernel: C = alpha AᵀB, or C += alpha AᵀB, for two packed panels.

#include <cstring>

#include "lowdim/compute/panel.hpp"

namespace lowdim::detail {

template <Real Scalar, Real Out>
struct PanelProduct {
  Panel<Scalar> a;
  Panel<Scalar> b;
  Target<Out> c;
  Out alpha;
  bool accumulate;
  Index diagonal;  ///< Entries (i, j) with i < j + diagonal may be skipped.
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

template <Real Scalar, Real Out>
struct PanelProductKernel {
  /// One tile of sums, held in registers over the whole depth: `Vectors` strips of A by `Columns` columns of B.
  template <class Cpu, Index Vectors, Index Columns>
  LOWDIM_INLINE static void sum_tile(const Scalar* a, const Scalar* b, Index step, Index depth, Scalar* tile) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    Simd<Cpu, Scalar> sums[Columns][Vectors];
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) sums[j][v] = Simd<Cpu, Scalar>{};
    }
    for (Index k = 0; k < depth; ++k, a += lanes, b += lanes) {
      Simd<Cpu, Scalar> left[Vectors];
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) std::memcpy(&left[v], a + v * step, sizeof left[v]);
      LOWDIM_UNROLL
      for (Index j = 0; j < Columns; ++j) {
        const Scalar right = b[j / lanes * step + j % lanes];
        LOWDIM_UNROLL
        for (Index v = 0; v < Vectors; ++v) sums[j][v] += left[v] * right;
      }
    }
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) {
        const Simd<Cpu, Scalar> sum = sums[j][v];
        std::memcpy(tile + (j * Cpu::tile_vectors + v) * lanes, &sum, sizeof sum);
      }
    }
  }

  /// The smallest tile that covers the given size.
  template <class Cpu, Index Vectors = Cpu::tile_vectors>
  LOWDIM_INLINE static void sum_edge_tile(Index vectors, Index columns, const Scalar* a, const Scalar* b, Index step,
                                          Index depth, Scalar* tile) {
    if constexpr (Vectors > 1) {
      if (vectors < Vectors) return sum_edge_tile<Cpu, Vectors - 1>(vectors, columns, a, b, step, depth, tile);
    }
    if constexpr (Vectors == Cpu::tile_vectors) {
      if (2 * columns <= Cpu::tile_columns)
        return sum_tile<Cpu, Vectors, Cpu::tile_columns / 2>(a, b, step, depth, tile);
    }
    sum_tile<Cpu, Vectors, Cpu::tile_columns>(a, b, step, depth, tile);
  }

  template <Index Lanes>
  LOWDIM_INLINE static void store_column(const Scalar* sums, Index count, Out alpha, bool accumulate, Out* to,
                                         Index stride) {
    Index i = 0;
    for (; stride == 1 && i + Lanes <= count; i += Lanes) {
      Out values[Lanes];
      if (accumulate) {
        for (Index l = 0; l < Lanes; ++l) values[l] = to[i + l] + alpha * static_cast<Out>(sums[i + l]);
        std::memcpy(to + i, values, sizeof values);
      } else {
        for (Index l = 0; l < Lanes; ++l) values[l] = alpha * static_cast<Out>(sums[i + l]);
        std::memcpy(to + i, values, sizeof values);
      }
    }
    for (; i < count; ++i) to[i * stride] = (accumulate ? to[i * stride] : 0) + alpha * static_cast<Out>(sums[i]);
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const PanelProduct<Scalar, Out> job) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    constexpr Index height = lanes * Cpu::tile_vectors;
    constexpr Index cache_line = 64 / Index{sizeof(Out)};
    const Index step = job.a.strip_step;
    alignas(64) Scalar tile[height * Cpu::tile_columns];
    for (Index j = 0; j < job.c.cols; j += Cpu::tile_columns) {
      const Index columns = std::min(Cpu::tile_columns, job.c.cols - j);
      const Scalar* b = job.b.data + j / lanes * step + j % lanes;
      for (Index i = std::max<Index>(0, j + job.diagonal) / lanes * lanes; i < job.c.rows; i += height) {
        const Index rows = std::min(height, job.c.rows - i);
        for (Index col = 0; col < columns; ++col) {
          for (Index row = 0; row < rows; row += cache_line) LOWDIM_PREFETCH(&job.c(i + row, j + col));
        }
        sum_edge_tile<Cpu>(ceil_div(rows, lanes), columns, job.a.data + i / lanes * step, b, step, job.a.depth, tile);
        for (Index col = 0; col < columns; ++col) {
          store_column<Cpu::template lanes<Out>>(tile + col * height, rows, job.alpha, job.accumulate,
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
