#pragma once

// C = alpha AᵀB for a packed A and a B that is read where it lies. Beside a narrow A, packing B would cost about as
// much as multiplying it, and the wait for memory would not overlap the arithmetic.

#include <algorithm>

#include "lowdim/detail/linalg/panel_product.hpp"
#include "lowdim/detail/linalg/tile.hpp"

namespace lowdim::detail {

/// The most columns that A may have for B to be read in place.
inline constexpr Index widest_beside_stored = 48;

/// Narrower registers always pack: they are bound by arithmetic, and leaving them out saves compile time.
template <Real Scalar>
inline constexpr Index fewest_lanes_in_place = 32 / sizeof(Scalar);

/// Whether `b` can be read in place beside `a`, and is faster so.
template <Real Scalar>
bool suits_in_place(const MatrixView& a, const MatrixView& b) {
  if (a.rows() < 128 || b.stored_data<Scalar>() == nullptr) return false;
  const Axis& down = b.row_axis();
  const Axis& across = b.col_axis();
  const TileShape tile = tile_shape<Scalar>();
  // Floats pack at half the cost, so subtracting shifts in the tile pays only beside more vectors.
  const bool shifted = down.shift != nullptr || across.shift != nullptr;
  const Index fewest = shifted && sizeof(Scalar) == 4 ? tile.rows / 2 + 1 : 2;
  // B's factors are applied to A or to the sums, where an extreme one could underflow.
  const auto has_moderate_factors = [](const Axis& axis) {
    constexpr double limit = sizeof(Scalar) == 4 ? 1e12 : 1e100;
    const auto extreme = [](double factor) { return factor > limit || (factor < 1 / limit && factor != 0); };
    return axis.factor == nullptr || std::none_of(axis.factor, axis.factor + axis.size, extreme);
  };
  return tile.lanes >= fewest_lanes_in_place<Scalar> && a.cols() >= fewest &&
         a.cols() <= std::clamp(tile.rows, widest_beside_stored / 2, widest_beside_stored) &&
         b.cols() >= tile.columns && (down.stride == 1 || across.stride == 1) &&
         (down.factor == nullptr || a.row_axis().factor == nullptr) && has_moderate_factors(down) &&
         has_moderate_factors(across);
}

template <Real Scalar, Real Out>
struct InPlaceProduct {
  Panel<Scalar> a;  ///< Already times the factors of B's rows.
  MatrixView b;     ///< Of at least a tile's columns.
  Target<Out> c;
  Out alpha;
  bool accumulate;
};

/// Walks down `Columns` columns of B, for `TileLoop`.
template <Real Scalar, Index Columns>
struct StoredColumns {
  const Scalar* data;
  const Scalar* upcoming;  ///< The same row of a later tile.
  Index row_stride;
  Index col_stride;

  LOWDIM_INLINE void prefetch(Index k) const { LOWDIM_PREFETCH(upcoming + (k & (Columns - 1)) * col_stride, 2); }
  LOWDIM_INLINE Scalar at(Index j) const { return data[j * col_stride]; }
  LOWDIM_INLINE void next() {
    data += row_stride;
    upcoming += row_stride;
  }
};

/// A shift is high + low, where high is a `Scalar`. Tiles subtract high from each entry before they multiply, so an
/// offset cancels no digits. What low adds to the sums has rank one, and is taken off afterwards.
template <Real Scalar, Real Out>
struct InPlaceProductLoop {
  using Effects = typename ReadLinesLoop<Scalar, Scalar>::Effects;
  using Store = StoreColumnLoop<Scalar, Out>;

  /// Fills a register's worth of `to` with each value.
  template <class Cpu>
  LOWDIM_INLINE static void spread(const Scalar* values, Index count, Scalar* to) {
    for (Index i = 0; i < count; ++i)
      store_lanes(to + i * Cpu::template lanes<Scalar>, Simd<Cpu, Scalar>{} + values[i]);
  }

  /// What the low parts of the shifts multiply, for each column of a strip of A.
  template <class Cpu>
  LOWDIM_INLINE static void sum_strip(const Panel<Scalar>& strip, Shift kind, const Scalar* lows, Scalar* to) {
    Simd<Cpu, Scalar> sum{};
    for (Index k = 0; kind != Shift::none && k < strip.depth; ++k) {
      Simd<Cpu, Scalar> values;
      load_lanes(values, strip.data + k * Cpu::template lanes<Scalar>);
      sum += values * (kind == Shift::by_row ? lows[k] : 1);
    }
    store_lanes(to, sum);
  }

  /// sums = (sums - low * excess) * factor.
  template <class Cpu>
  LOWDIM_INLINE static void correct(Scalar* sums, Index rows, const Scalar* excess, Scalar low, Scalar factor) {
    for (Index i = 0; i < rows; i += Cpu::template lanes<Scalar>) {
      Simd<Cpu, Scalar> sum;
      Simd<Cpu, Scalar> term;
      load_lanes(sum, sums + i);
      load_lanes(term, excess + i);
      store_lanes(sums + i, (sum - low * term) * factor);
    }
  }

  /// Stores a tile's last `c.cols` columns.
  template <class Cpu>
  LOWDIM_INLINE static void store(const Scalar* tile, const Target<Out>& c, Out alpha, bool accumulate) {
    constexpr Index height = Cpu::template lanes<Scalar> * Cpu::tile_vectors;
    constexpr Index side = Cpu::tile_columns;
    if (c.row_stride == 1 || c.col_stride != 1 || c.cols < side) {
      tile += (side - c.cols) * height;
      for (Index j = 0; j < c.cols; ++j)
        Store::template run<Cpu>(tile + j * height, c.rows, alpha, accumulate, &c(0, j), c.row_stride);
      return;
    }
    for (Index start = 0; start < c.rows; start += side) {
      Scalar square[side * side];
      transpose_square<side>(tile + start, height, square);
      for (Index i = 0; i < std::min(side, c.rows - start); ++i)
        Store::template store<side>(square + i * side, alpha, accumulate, &c(start + i, 0));
    }
  }

  template <class Cpu>
  LOWDIM_INLINE static void multiply(const InPlaceProduct<Scalar, Out> job) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    constexpr Index height = lanes * Cpu::tile_vectors;
    constexpr Index side = Cpu::tile_columns;
    const Axis down = job.b.row_axis();
    const Axis across = job.b.col_axis();

    const Shift kind = down.shift != nullptr ? Shift::by_row : across.shift != nullptr ? Shift::by_column : Shift::none;

    Effects effects;
    alignas(64) Scalar shifts[panel_depth<double>(lanes) * lanes];
    alignas(64) Scalar excess[widest_beside_stored];
    if (kind == Shift::by_row) {
      effects.template fill<Cpu>(down);
      spread<Cpu>(effects.high, down.size, shifts);
    }
    for (Index i = 0; i < job.c.rows; i += lanes)
      sum_strip<Cpu>(job.a.columns({i, lanes}, lanes), kind, effects.low, excess + i);
    const bool corrects = kind != Shift::none || across.factor != nullptr;
    if (corrects) effects.template fill<Cpu>(across);

    const Scalar* b = job.b.template stored_data<Scalar>();
    const Index last = across.size - side;
    const Index lookahead = across.stride == 1 ? 128 / Index{sizeof(Scalar)} : side;
    // The rows are shared evenly among tiles, since a tile of one vector stalls on the latency of its sums.
    const Index share = round_up(ceil_div(job.c.rows, ceil_div(job.c.rows, height)), lanes);
    alignas(64) Scalar tile[height * side + side] = {};
    for (Index done = 0; done < across.size; done += side) {
      const Index j = std::min(done, last);  // The last tile overlaps the one before.
      if (kind == Shift::by_column) spread<Cpu>(effects.high + j, side, shifts);
      const StoredColumns<Scalar, side> walker{b + j * across.stride, b + std::min(j + lookahead, last) * across.stride,
                                               down.stride, across.stride};
      for (Index i = 0; i < job.c.rows; i += share) {
        const Index rows = std::min(share, job.c.rows - i);
        const Index vectors = ceil_div(rows, lanes);
        const Tile<Scalar> sums{job.a.columns({i, rows}, lanes).data, job.a.strip_step, down.size, tile, shifts};
        if (kind == Shift::none) sum_tile<Cpu>(vectors, sums, walker);
        if (kind == Shift::by_row) sum_tile<Cpu, Shift::by_row>(vectors, sums, walker);
        if (kind == Shift::by_column) sum_tile<Cpu, Shift::by_column>(vectors, sums, walker);
        for (Index col = 0; corrects && col < side; ++col)
          correct<Cpu>(tile + col * height, rows, excess + i, kind == Shift::by_column ? effects.low[j + col] : 1,
                       effects.factor[j + col]);
        store<Cpu>(tile, job.c.block({i, rows}, {done, j + side - done}), job.alpha, job.accumulate);
      }
    }
  }

  template <class Cpu>
  LOWDIM_INLINE static void run([[maybe_unused]] const InPlaceProduct<Scalar, Out>& job) {
    if constexpr (Cpu::template lanes<Scalar> >= fewest_lanes_in_place<Scalar>) multiply<Cpu>(job);
  }
};

template <Real Scalar, Real Out>
void multiply_in_place(const InPlaceProduct<Scalar, Out>& job) {
  dispatch<InPlaceProductLoop<Scalar, Out>>(job);
}

}  // namespace lowdim::detail
