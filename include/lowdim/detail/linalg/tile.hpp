#pragma once

// The dense product's innermost loop: one tile of sums that stays in registers.

#include <type_traits>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

/// What a tile subtracts from the entries of B before it multiplies them.
enum class Shift { none, by_row, by_column };

/// The left operand of a tile, packed, and where its sums go.
template <Real Scalar>
struct Tile {
  const Scalar* a;
  Index strip_step;
  Index depth;
  Scalar* sums;                    ///< Column-major, with the height of a whole tile.
  const Scalar* shifts = nullptr;  ///< Each repeated to fill a register.
};

/// `Vectors` strips of A by `Columns` columns of B, over the whole depth. `b` walks down those columns: `at` gives
/// an entry of the current row, and `next` moves on. One whose lanes hold no `Scalar`s has its own `add_product`.
template <Real Scalar, Index Vectors, Index Columns, Shift Kind = Shift::none>
struct TileLoop {
  template <class Cpu, class Walker>
  LOWDIM_INLINE static void run(const Tile<Scalar> tile, Walker b) {
    using Register = Simd<Cpu, Scalar>;
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    const Scalar* a = tile.a;
    Register sums[Columns][Vectors];
    [[maybe_unused]] Register shifts[Columns];
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      if constexpr (Kind == Shift::by_column) load_lanes(shifts[j], tile.shifts + j * lanes);
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) sums[j][v] = Register{};
    }
    for (Index k = 0; k < tile.depth; ++k, a += lanes, b.next()) {
      b.prefetch(k);
      if constexpr (Kind == Shift::by_row) load_lanes(shifts[0], tile.shifts + k * lanes);
      Register left[Vectors];
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) load_lanes(left[v], a + v * tile.strip_step);
      LOWDIM_UNROLL
      for (Index j = 0; j < Columns; ++j) {
        if constexpr (requires { b.add_product(sums[j][0], left[0], j); }) {
          LOWDIM_UNROLL
          for (Index v = 0; v < Vectors; ++v) b.add_product(sums[j][v], left[v], j);
        } else {
          std::conditional_t<Kind == Shift::none, Scalar, Register> right;
          if constexpr (Kind == Shift::none) {
            right = b.at(j);
          } else {
            right = b.at(j) - shifts[Kind == Shift::by_column ? j : 0];
            settle(right);
          }
          LOWDIM_UNROLL
          for (Index v = 0; v < Vectors; ++v) sums[j][v] += left[v] * right;
        }
      }
    }
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      LOWDIM_UNROLL
      for (Index v = 0; v < Vectors; ++v) store_lanes(tile.sums + (j * Cpu::tile_vectors + v) * lanes, sums[j][v]);
    }
  }
};

/// Runs the tile of so many `vectors`. Each size is a function of its own, or GCC spills its registers.
template <class Cpu, Shift Kind = Shift::none, Index Vectors = Cpu::tile_vectors, Real Scalar, class Walker>
LOWDIM_INLINE void sum_tile(Index vectors, const Tile<Scalar>& tile, const Walker& b) {
  if constexpr (Vectors > 1) {
    if (vectors < Vectors) return sum_tile<Cpu, Kind, Vectors - 1>(vectors, tile, b);
  }
  run_on<TileLoop<Scalar, Vectors, Cpu::tile_columns, Kind>>(Cpu{}, tile, b);
}

/// to = alpha sums, or to += alpha sums.
template <Real Scalar, Real Out>
struct StoreColumnLoop {
  template <Index Count>
  LOWDIM_INLINE static void store(const Scalar* sums, Out alpha, bool accumulate, Out* to) {
    Lanes<Out, Count> sum;
    Lanes<Out, Count> old{};
    load_converted<Out, Count>(sum, sums);
    if (accumulate) load_lanes(old, to);
    store_lanes(to, old + alpha * sum);
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const Scalar* sums, Index count, Out alpha, bool accumulate, Out* to, Index stride) {
    constexpr Index lanes = Cpu::template lanes<Out>;
    Index i = 0;
    for (; stride == 1 && i + lanes <= count; i += lanes) store<lanes>(sums + i, alpha, accumulate, to + i);
    for (; i < count; ++i) store<1>(sums + i, alpha, accumulate, to + i * stride);
  }
};

}  // namespace lowdim::detail
