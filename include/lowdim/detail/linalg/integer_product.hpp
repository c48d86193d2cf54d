#pragma once

// AᵀA on 16-bit integers, which x86 multiplies about four times as fast as doubles. A lane of the float tile holds a
// column's entries in two neighbouring rows, and one instruction multiplies both and adds them up in 32 bits.

#include <algorithm>
#include <atomic>
#include <cmath>
#include <cstdint>

#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/copy.hpp"
#include "lowdim/detail/linalg/matrix_vector.hpp"
#include "lowdim/detail/linalg/panel_product.hpp"

namespace lowdim::detail {

/// The share of a product's time in double that it takes in integers.
inline constexpr double integer_cost_share = 0.3;

/// Whether a matrix is worth trying as exact integers, by its rows' factors and by the entries of a few rows.
LOWDIM_LAZY bool looks_integer(const MatrixView& a) {
  // Narrower products wait for memory, and shallower ones do not repay their setting up.
  if (a.cols() < 128 || a.rows() < 256 || active_instruction_set() == InstructionSet::baseline) return false;
  const Axis& down = a.row_axis();
  const double common = down.factor != nullptr ? largest_magnitude(down.factor, down.size) : 1;
  for (Index i = 0; down.factor != nullptr && i < down.size; ++i) {
    if (down.factor[i] != 0 && down.factor[i] != common) return false;
  }
  const MatrixView shifted = a.scaled(nullptr).weighted(nullptr).transposed();
  const MatrixView stored = shifted.shifted(nullptr).transposed().shifted(nullptr).transposed();
  const Range cols{std::max<Index>(0, a.cols() - longest_line) / 2, std::min(a.cols(), longest_line)};
  double values[longest_line];
  Index nonzeros = 0;
  for (Index eighth = 1; eighth < 8; eighth += 2) {
    const Range row{a.rows() / 8 * eighth, 1};
    copy_to(stored.block(cols, row), values, cols.size);
    if (std::any_of(values, values + cols.size, [](double value) { return value != std::round(value); })) return false;
    nonzeros += cols.size - static_cast<Index>(std::count(values, values + cols.size, 0.0));
    copy_to(shifted.block(cols, row), values, cols.size);
    if (dot(values, values, cols.size) > 1e6 * as_double(cols.size)) return false;  // Such columns would be too long.
  }
  return nonzeros >= 8;
}

/// Turns a packed panel of doubles into pairs of integers, and adds to `sums` each column's dot product with `along`.
/// Returns whether they are integers, in columns so short that by Cauchy and Schwarz no sum overflows.
struct PairPanelLoop {
  template <class Cpu>
  LOWDIM_INLINE static bool run(const Panel<double> from, const Panel<float> to, const double* along, double* sums) {
    constexpr Index lanes = Cpu::template lanes<double>;
    using Register = Simd<Cpu, double>;
    bool holds = true;
    for (Index j = 0; j < from.width; j += lanes) {
      const double* strip = from.columns({j, lanes}, lanes).data;
      float* pairs = to.data + j / (2 * lanes) * to.strip_step + j % (2 * lanes);
      Register squares[2] = {};
      Register dots[2] = {};
      Lanes<std::uint64_t, lanes> fractions = {};
      for (Index k = 0; k < from.depth; k += 2) {
        Lanes<std::uint64_t, lanes> bits[2];
        LOWDIM_UNROLL
        for (Index half = 0; half < 2; ++half) {
          constexpr double rounder = 0x1.8p52;  // Adding it leaves the nearest integer in the lowest bits.
          Register value;
          load_lanes(value, strip + (k + half) * lanes);
          dots[half] += value * along[k + half];
          squares[half] += value * value;
          Register rounded = value + rounder;
          settle(rounded);
          load_lanes(bits[half], &rounded);
          rounded -= rounder;
          settle(rounded);
          rounded -= value;
          Lanes<std::uint64_t, lanes> fraction;
          load_lanes(fraction, &rounded);
          fractions |= fraction << 1;  // Without the sign.
        }
        Lanes<std::uint32_t, lanes> pair;
        convert_lanes<std::uint32_t, std::uint64_t, lanes>(pair, (bits[0] & 0xffff) | (bits[1] << 16));
        store_lanes(pairs + k * lanes, pair);
      }
      Register sum;
      load_lanes(sum, sums + j);
      store_lanes(sums + j, sum + dots[0] + dots[1]);
      double lengths[lanes];
      std::uint64_t flags[lanes];
      store_lanes(lengths, squares[0] + squares[1]);
      store_lanes(flags, fractions);
      for (Index i = 0; i < lanes; ++i) holds = holds && flags[i] == 0 && lengths[i] < 0x1p30;
    }
    return holds;
  }
};

#ifdef LOWDIM_X86_DISPATCH

// Vector extensions cannot express these instructions, and <immintrin.h> would cost every user's build.

template <bool Fused>
[[gnu::target("avx2")]] inline void add_pairs(Lanes<float, 8>& sum, const Lanes<float, 8>& left,
                                              const Lanes<std::int32_t, 8>& right) {
  Lanes<float, 8> product;
  __asm__("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0" : "+x"(sum), "=x"(product) : "xm"(left), "x"(right));
}

template <bool Fused>
[[gnu::target("avx512f,avx512bw")]] inline void add_pairs(Lanes<float, 16>& sum, const Lanes<float, 16>& left,
                                                          const Lanes<std::int32_t, 16>& right) {
  if constexpr (Fused) {
    __asm__("vpdpwssd %1, %2, %0" : "+v"(sum) : "v"(left), "v"(right));
  } else {
    Lanes<float, 16> product;
    __asm__("vpmaddwd %2, %3, %1\n\tvpaddd %1, %0, %0" : "+v"(sum), "=v"(product) : "v"(left), "v"(right));
  }
}

/// Walks down a tile's columns of pairs, for `TileLoop`. `Fused` takes AVX-512's VNNI.
template <Index Count, bool Fused>
struct PairColumns {
  const float* data;

  LOWDIM_INLINE void prefetch(Index /*k*/) const {}
  LOWDIM_INLINE void next() { data += Count; }
  LOWDIM_INLINE void add_product(Lanes<float, Count>& sum, const Lanes<float, Count>& left, Index j) const {
    std::int32_t pair = 0;
    load_lanes(pair, data + j);
    add_pairs<Fused>(sum, left, Lanes<std::int32_t, Count>{} + pair);
  }
};

#endif

/// Adds a block of the lower triangle of alpha AᵀA, from a panel of pairs and its columns' factors.
struct PairProductLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run([[maybe_unused]] const Panel<float>& a, [[maybe_unused]] const double* factors,
                                [[maybe_unused]] double alpha, [[maybe_unused]] const Target<double>& c,
                                [[maybe_unused]] Range rows, [[maybe_unused]] Range cols) {
#ifdef LOWDIM_X86_DISPATCH
    if constexpr (std::same_as<Cpu, Avx512>) {
      if (uses_vnni()) return multiply<Cpu, true>(a, factors, alpha, c, rows, cols);
    }
    if constexpr (!std::same_as<Cpu, Baseline>) multiply<Cpu, false>(a, factors, alpha, c, rows, cols);
#endif
  }

#ifdef LOWDIM_X86_DISPATCH
  /// Tests switch it off to reach the other path.
  static bool& uses_vnni() {
    static bool active = has_avx512_vnni();
    return active;
  }

  template <class Cpu, bool Fused>
  LOWDIM_INLINE static void multiply(const Panel<float> a, const double* factors, double alpha, const Target<double> c,
                                     Range rows, Range cols) {
    constexpr Index lanes = Cpu::template lanes<float>;
    constexpr Index height = lanes * Cpu::tile_vectors;
    alignas(64) float tile[height * Cpu::tile_columns];
    for (Index j = cols.start; j < cols.end(); j += Cpu::tile_columns) {
      const PairColumns<lanes, Fused> walker{a.data + j / lanes * a.strip_step + j % lanes};
      for (Index i = std::max(rows.start, j / lanes * lanes); i < rows.end(); i += height) {
        const Index size = std::min(height, rows.end() - i);
        sum_tile<Cpu>(ceil_div(size, lanes),
                      Tile<float>{a.data + i / lanes * a.strip_step, a.strip_step, a.depth, tile}, walker);
        for (Index col = j; col < std::min(j + Cpu::tile_columns, cols.end()); ++col) {
          const float* sums = tile + (col - j) * height;
          double* to = &c(i, col);
          Index row = 0;
          for (; row + lanes / 2 <= size; row += lanes / 2)
            add<lanes / 2>(to + row, sums + row, factors + i + row, alpha * factors[col]);
          for (; row < size; ++row) add<1>(to + row, sums + row, factors + i + row, alpha * factors[col]);
        }
      }
    }
  }

  template <Index Count>
  LOWDIM_INLINE static void add(double* to, const float* sums, const double* row_factors, double col_factor) {
    Lanes<std::int32_t, Count> integers;
    Lanes<double, Count> sum;
    Lanes<double, Count> factor;
    Lanes<double, Count> old;
    load_lanes(integers, sums);
    convert_lanes<double, std::int32_t, Count>(sum, integers);
    load_lanes(factor, row_factors);
    load_lanes(old, to);
    store_lanes(to, old + sum * (factor * col_factor));
  }
#endif
};

/// AᵀA for a matrix that `looks_integer`, a slab at a time: all threads turn the slab into pairs, and then all
/// multiply.
///
/// Only the whole part of each shift is taken off first. With W those integers, A is W - uvᵀ times the factors, where
/// one of u and v has the shifts' fractions and the other ones. That takes hvᵀ + vhᵀ off WᵀW, for h = Wᵀu - (uᵀu / 2)
/// v.
template <class = void>
class IntegerProduct {
 public:
  explicit IntegerProduct(const MatrixView& a)
      : a_(a),
        width_(round_up(a.cols(), side)),
        height_(depth * std::clamp<Index>((Index{1} << 21) / depth / width_, 1,
                                          ceil_div(std::min<Index>(a.rows(), 4096), depth))),
        pairs_(height_ / depth * panel_size(depth / 2, width_, tile_shape<float>()) + 16),
        by_row_(height_, 3),
        by_column_(Matrix<double>::Zero(width_, 5)) {
    const Axis& down = a.row_axis();
    const double common = down.factor != nullptr ? largest_magnitude(down.factor, down.size) : 1;
    split(a.col_axis(), down, by_column_);
    for (Index j = 0; j < a.cols(); ++j) by_column_(j, factor) = common * value_or(a.col_axis().factor, j, 1);
  }

  /// Adds to a column-major lower triangle `alpha` times the products of as many leading rows as hold small integers,
  /// and returns how many those are.
  Index add_to(const Target<double>& lower, double alpha) {
    const Index cols = a_.cols();
    double* h = &by_column_(0, total);
    double* v = &by_column_(0, term);
    Index done = 0;
    for (Range slab; (slab = nth_range(done / height_, height_, a_.rows())).end() > done && read(slab);
         done = slab.end()) {
      multiply(lower, alpha, slab.size);
      add_multiple(h, 1.0, &by_column_(0, slab_sum), cols);
      add_multiple(h, -dot(&by_row_(0, term), &by_row_(0, term), slab.size) / 2, v, cols);
    }
    for (Index j = cols - 1; j >= 0 && done > 0; --j) {
      h[j] *= by_column_(j, factor);
      v[j] *= by_column_(j, factor);
      add_multiple(&lower(j, j), -alpha * v[j], h + j, cols - j);
      add_multiple(&lower(j, j), -alpha * h[j], v + j, cols - j);
    }
    return done;
  }

 private:
  static constexpr Index depth = 512;  ///< Of a panel, whose sums stay in 32 bits.
  static constexpr Index side = 96;    ///< Of a task's block: a multiple of every tile's sides.

  /// The columns of `by_row_` and `by_column_`: the shift's whole part, u or v, the factor, and a slab's Wᵀu and h.
  static constexpr Index whole = 0, term = 1, factor = 2, slab_sum = 3, total = 4;

  static void split(const Axis& axis, const Axis& other, Matrix<double>& parts) {
    for (Index i = 0; i < axis.size; ++i) {
      const double shift = value_or(axis.shift, i, 0);
      parts(i, whole) = std::round(shift);
      parts(i, term) = other.shift != nullptr ? 1 : difference(shift, parts(i, whole)) + value_or(axis.shift_low, i, 0);
    }
  }

  Panel<float> panel(Index step, Index rows) {
    const TileShape tile = tile_shape<float>();
    return {cache_aligned(pairs_.data()) + step * panel_size(depth / 2, width_, tile),
            ceil_div(nth_range(step, depth, rows).size, 2), width_, strip_step_for(depth / 2, tile)};
  }

  /// Returns whether the slab holds small integers. Its rows' factors are all alike, or zero.
  bool read(Range slab) {
    const Axis down = a_.row_axis().part(slab.start, slab.size);
    by_row_.setZero();
    split(down, a_.col_axis(), by_row_);
    for (Index i = 0; i < slab.size; ++i)
      by_row_(i, term) *= by_row_(i, factor) = value_or(down.factor, i, 1) != 0 ? 1 : 0;
    std::fill_n(&by_column_(0, slab_sum), width_, 0.0);
    const auto if_set = [](const double* given, const double* values) { return given != nullptr ? values : nullptr; };
    const MatrixView integers = a_.row_range(slab)
                                    .transposed()
                                    .shifted(if_set(down.shift, &by_row_(0, whole)))
                                    .scaled(if_set(down.factor, &by_row_(0, factor)))
                                    .transposed()
                                    .shifted(if_set(a_.col_axis().shift, &by_column_(0, whole)))
                                    .scaled(nullptr);
    const TileShape tile = tile_shape<double>();
    std::atomic<bool> holds = true;
    parallel_ranges(a_.cols(), side, work_per_value * product_of(slab.size, a_.cols()), [&](Range cols) {
      const Scratch scratch(bytes_for<double>(panel_size(depth, side, tile)));
      for (Index step = 0; step * depth < slab.size && holds; ++step) {
        const Range rows = nth_range(step, depth, slab.size);
        const Panel<double> packed = pack(integers.block(rows, cols), scratch.data<double>(), tile);
        // A last row without a partner gets one of zeros.
        for (Index j = 0; rows.size % 2 == 1 && j < cols.size; j += tile.lanes)
          std::fill_n(packed.columns({j, 1}, tile.lanes).data + rows.size * tile.lanes, tile.lanes, 0.0);
        if (!dispatch<PairPanelLoop>(packed, panel(step, slab.size).columns(cols, 2 * tile.lanes),
                                     &by_row_(rows.start, term), &by_column_(cols.start, slab_sum)))
          holds = false;
      }
    });
    return holds;
  }

  void multiply(const Target<double>& lower, double alpha, Index rows) {
    const Index blocks = width_ / side;
    const Index threads = threads_for(integer_cost_share * product_of(rows, width_, width_) / 2);
    parallel_for(blocks * blocks, threads, [&](Index task) {
      const Range down = nth_range(task % blocks, side, lower.rows);
      const Range across = nth_range(task / blocks, side, lower.rows);
      for (Index step = 0; step * depth < rows && down.start >= across.start; ++step)
        dispatch<PairProductLoop>(panel(step, rows), &by_column_(0, factor), alpha, lower, down, across);
    });
  }

  MatrixView a_;
  Index width_;
  Index height_;  ///< Of a slab, which takes about 4 MB.
  Vector<float> pairs_;
  Matrix<double> by_row_;
  Matrix<double> by_column_;
};

}  // namespace lowdim::detail
