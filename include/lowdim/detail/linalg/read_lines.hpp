#pragma once

// Reads a block of any element type line by line, and converts, centres and scales it on the way to a buffer.

#include <bit>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

/// One dimension of a matrix in memory, and what reading does at each of its indices:
/// value = (stored - shift - shift_low) * factor. A null pointer does nothing; only one axis may have a shift.
struct Axis {
  Index size = 0;
  Index stride = 0;  ///< In elements.
  const double* shift = nullptr;
  const double* shift_low = nullptr;  ///< What rounding `shift` to a double left out.
  const double* factor = nullptr;
  Index start = 0;  ///< Within the matrix that it was cut from.

  bool is_plain() const { return shift == nullptr && factor == nullptr; }

  Axis part(Index first, Index count) const {
    const auto advanced = [first](const double* values) { return values != nullptr ? values + first : nullptr; };
    return {count, stride, advanced(shift), advanced(shift_low), advanced(factor), start + first};
  }
};

/// Where lines go. With L lanes, value j of line i lands at
/// (i / L) * group_step + (i % L) * line_step + (j / L) * vector_step + j % L.
template <Real Scalar>
struct LineLayout {
  Scalar* data;
  Index group_step;
  Index line_step;
  Index vector_step;
  bool transpose_tiles;  ///< Then transpose each L x L tile, which must be contiguous.
};

template <Real Scalar>
struct TransposeTilesLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run(Scalar* tiles, Index count) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    if constexpr (lanes > 1) {
      for (Index tile = 0; tile < count; ++tile, tiles += lanes * lanes) transpose_square<lanes>(tiles, lanes, tiles);
    }
  }
};

/// The longest line that one call of `ReadLinesLoop` takes.
inline constexpr Index longest_line = 1024;

template <Numeric Element, Real Scalar>
struct ReadLinesLoop {
  /// Centring comes before any rounding, so an element that a float cannot hold is centred in double.
  using Work = std::conditional_t<std::same_as<Element, float> || sizeof(Element) <= 2, Scalar, double>;

  /// An axis's effect at `Count` indices. Two terms give the shift twice the digits of `Work`.
  template <Index Count>
  struct EffectLanes {
    Lanes<Work, Count> high = {};
    Lanes<Work, Count> low = {};
    Lanes<Work, Count> factor = Lanes<Work, Count>{} + 1;

    LOWDIM_INLINE EffectLanes(const Axis& axis, Index i) {
      if (axis.shift != nullptr) {
        Lanes<double, Count> rest;
        Lanes<double, Count> term;
        load_lanes(rest, axis.shift + i);
        convert_lanes<Work, double, Count>(high, rest);
        settle(high);
        convert_lanes<double, Work, Count>(term, high);
        rest -= term;
        settle(rest);
        if (axis.shift_low != nullptr) {
          load_lanes(term, axis.shift_low + i);
          rest += term;
        }
        convert_lanes<Work, double, Count>(low, rest);
      }
      if (axis.factor != nullptr) load_converted<Work, Count>(factor, axis.factor + i);
    }
  };
  using Effect = EffectLanes<1>;

  struct Effects {
    alignas(64) Work high[longest_line];
    alignas(64) Work low[longest_line];
    alignas(64) Work factor[longest_line];

    template <class Cpu>
    LOWDIM_INLINE void fill(const Axis& axis) {
      fill_from<1>(axis, fill_from<Cpu::template lanes<double>>(axis, 0));
    }

    /// Fills in `Count` indices at a time from `j`, and returns where it stopped.
    template <Index Count>
    LOWDIM_INLINE Index fill_from(const Axis axis, Index j) {
      for (; j + Count <= axis.size; j += Count) {
        const EffectLanes<Count> effect(axis, j);
        store_lanes(high + j, effect.high);
        store_lanes(low + j, effect.low);
        store_lanes(factor + j, effect.factor);
      }
      return j;
    }
  };

  /// Converts a register's worth of values, or one. The first is value `j` of its line.
  template <bool ByValue, Index Count>
  LOWDIM_INLINE static void convert(const Element* from, const Effect& line, const Effects& along, Index j,
                                    Scalar* to) {
    Lanes<Work, Count> value;
    load_converted<Work, Count>(value, from);
    value -= line.high;
    settle(value);
    value -= line.low;
    if constexpr (ByValue) {
      Lanes<Work, Count> high;
      Lanes<Work, Count> low;
      Lanes<Work, Count> factor;
      load_lanes(high, along.high + j);
      load_lanes(low, along.low + j);
      load_lanes(factor, along.factor + j);
      value -= high;
      settle(value);
      value = (value - low) * factor;
    }
    value *= line.factor;
    Lanes<Scalar, Count> result;
    convert_lanes<Scalar, Work, Count>(result, value);
    store_lanes(to, result);
  }

  template <class Cpu, bool ByValue>
  LOWDIM_INLINE static void read_line(const Element* from, Index ahead, Index size, Index stride, const Effect line,
                                      const Effects& effects, Scalar* to, Index vector_step) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    constexpr Index piece = Cpu::template lanes<Work>;
    Index j = 0;
    if (stride == 1) {
      for (; j + lanes <= size; j += lanes, to += vector_step) {
        LOWDIM_PREFETCH(from + ahead + j, 3);
        LOWDIM_UNROLL
        for (Index i = 0; i < lanes; i += piece) convert<ByValue, piece>(from + j + i, line, effects, j + i, to + i);
      }
    }
    for (; j < size; j += lanes, to += vector_step) {
      for (Index i = 0; i < std::min(lanes, size - j); ++i)
        convert<ByValue, 1>(from + (j + i) * stride, line, effects, j + i, to + i);
    }
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const void* data, const Axis& across, const Axis& along, const LineLayout<Scalar>& to) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    const bool by_value = !along.is_plain();
    Effects effects;
    if (by_value) effects.template fill<Cpu>(along);
    // Lines are too short for the hardware to see the next one coming, so fetch about 4 kB ahead.
    const Index lines_ahead = 1 + (4096 >> std::bit_width(static_cast<std::size_t>(along.size) * sizeof(Element) / 2));
    for (Index i = 0; i < across.size; ++i) {
      const Element* from = static_cast<const Element*>(data) + i * across.stride;
      const Index ahead = i + lines_ahead < across.size ? lines_ahead * across.stride : 0;
      Scalar* group = to.data + i / lanes * to.group_step;
      Scalar* line = group + i % lanes * to.line_step;
      const Effect effect(across, i);
      if (by_value) {
        read_line<Cpu, true>(from, ahead, along.size, along.stride, effect, effects, line, to.vector_step);
      } else {
        read_line<Cpu, false>(from, ahead, along.size, along.stride, effect, effects, line, to.vector_step);
      }
      if (to.transpose_tiles && ((i + 1) % lanes == 0 || i + 1 == across.size))
        run_on<TransposeTilesLoop<Scalar>>(Cpu{}, group, ceil_div(along.size, lanes));
    }
  }
};

template <Real Scalar>
using LineReader = void (*)(const void* data, const Axis& across, const Axis& along, const LineLayout<Scalar>& to);

template <Numeric Element, Real Scalar>
void read_lines(const void* data, const Axis& across, const Axis& along, const LineLayout<Scalar>& to) {
  dispatch<ReadLinesLoop<Element, Scalar>>(data, across, along, to);
}

}  // namespace lowdim::detail
