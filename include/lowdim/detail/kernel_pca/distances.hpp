#pragma once

// Distances summed from differences, for when inner products cannot give them.

#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/detail/simd/elementwise.hpp"

namespace lowdim::detail {

template <int Power>
struct PanelDistanceKernel {
  template <class Cpu>
  LOWDIM_INLINE static void run(const Panel<double> a, const Panel<double> b, const Target<double> out,
                                bool accumulate) {
    constexpr Index lanes = Cpu::template lanes<double>;
    constexpr Index columns = Cpu::tile_columns;
    for (Index j = 0; j < out.cols; j += columns) {
      for (Index i = 0; i < out.rows; i += lanes) {
        const double* left = a.data + i / lanes * a.strip_step;
        const double* right = b.data + j / lanes * b.strip_step;
        Simd<Cpu, double> sums[columns] = {};
        for (Index k = 0; k < a.depth; ++k, left += lanes, right += lanes) {
          Simd<Cpu, double> values;
          load_lanes(values, left);
          LOWDIM_UNROLL
          for (Index c = 0; c < columns; ++c) {
            Simd<Cpu, double> difference = values - right[c / lanes * b.strip_step + c % lanes];
            if constexpr (Power == 1) LaneMath<double, lanes>::abs(difference);
            if constexpr (Power == 2) difference *= difference;
            sums[c] += difference;
          }
        }
        double tile[columns][lanes];
        LOWDIM_UNROLL
        for (Index c = 0; c < columns; ++c) store_lanes(tile[c], sums[c]);
        for (Index c = 0; c < std::min(columns, out.cols - j); ++c) {
          for (Index r = 0; r < std::min(lanes, out.rows - i); ++r) {
            out(i + r, j + c) = (accumulate ? out(i + r, j + c) : 0) + tile[c][r];
          }
        }
      }
    }
  }
};

/// out(i, j) = Σ |a(k, i) - b(k, j)| ^ Power. Of `options`, this follows `lower` and `finish`.
template <int Power>
void sum_differences(const Target<double>& out, const MatrixView& a, const MatrixView& b,
                     const ProductOptions& options) {
  constexpr Index side = 192;  // Two panels of this side stay in the second-level cache.
  const TileShape tile = tile_shape<double>();
  const Index down = ceil_div(out.rows, side);
  const Index threads = threads_for(volume(out.rows, out.cols) * (3 * volume(a.rows()) + work_per_value));
  parallel_for(down * ceil_div(out.cols, side), threads, [&](Index task) {
    const Range rows = nth_range(task % down, side, out.rows);
    const Range cols = nth_range(task / down, side, out.cols);
    if (options.lower && rows.end() <= cols.start) return;
    const Index size = panel_size(side, side, tile);
    const Scratch scratch(bytes_for<double>(2 * size));
    auto* buffer = scratch.data<double>();
    for (Index step = 0; step * side < a.rows(); ++step) {
      const Range slice = nth_range(step, side, a.rows());
      dispatch<PanelDistanceKernel<Power>>(pack(a.block(slice, rows), buffer, tile),
                                           pack(b.block(slice, cols), buffer + size, tile), out.block(rows, cols),
                                           step > 0);
    }
    if (options.finish) options.finish(rows, cols);
  });
}

}  // namespace lowdim::detail
