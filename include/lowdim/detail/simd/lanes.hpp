#pragma once

// Registers for loops, on GCC's and Clang's vector extensions. With one lane they are plain numbers, so the same
// code handles the end of a loop. They go by reference, because their calling convention depends on the target.

#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "lowdim/detail/simd/cpu.hpp"

namespace lowdim::detail {

template <class Element, Index Count>
struct LanesOf {
#ifdef LOWDIM_GNU_EXTENSIONS
  using Type [[gnu::vector_size(Count * sizeof(Element))]] = Element;
#endif
};

template <class Element>
struct LanesOf<Element, 1> {
  using Type = Element;
};

/// `Count` numbers with arithmetic lane by lane.
template <class Element, Index Count>
using Lanes = typename LanesOf<Element, Count>::Type;

/// One whole register.
template <class Cpu, Real Scalar>
using Simd = Lanes<Scalar, Cpu::template lanes<Scalar>>;

/// Loads and stores go through this, since memcpy makes GCC pass registers through the stack.
template <class Value>
struct LOWDIM_ATTRIBUTES(gnu::packed, gnu::may_alias) Unaligned {
  Value value;
};

template <class Value, class Element>
LOWDIM_INLINE void load_lanes(Value& value, const Element* from) {
  value = reinterpret_cast<const Unaligned<Value>*>(from)->value;
}

template <class Value, class Element>
LOWDIM_INLINE void store_lanes(Element* to, const Value& value) {
  reinterpret_cast<Unaligned<Value>*>(to)->value = value;
}

/// GCC has vector code only for a conversion that at most doubles the width, so short integers go in steps.
template <class To, class From, Index Count>
LOWDIM_INLINE void convert_lanes(Lanes<To, Count>& to, const Lanes<From, Count>& from) {
  if constexpr (Count == 1) {
    to = static_cast<To>(from);
  } else if constexpr (sizeof(From) < 4 && std::floating_point<To>) {
    using Wider = std::conditional_t<sizeof(From) == 1, std::int16_t, std::int32_t>;
    Lanes<Wider, Count> wider;
    convert_lanes<Wider, From, Count>(wider, from);
    convert_lanes<To, Wider, Count>(to, wider);
  } else {
#ifdef LOWDIM_GNU_EXTENSIONS
    to = __builtin_convertvector(from, Lanes<To, Count>);
#endif
  }
}

/// Loads 16-bit floating-point numbers by moving their bits, since GCC converts them one at a time.
template <Index Count, class Element>
LOWDIM_INLINE void load_short_floats(Lanes<float, Count>& to, const Element* from) {
  Lanes<std::uint16_t, Count> stored;
  Lanes<std::uint32_t, Count> bits;
  load_lanes(stored, from);
  convert_lanes<std::uint32_t, std::uint16_t, Count>(bits, stored);
  if constexpr (std::same_as<Element, Eigen::half>) {
    constexpr std::uint32_t bias = (127 - 15) << 23;
    const auto magnitude = bits & 0x7fff;
    const auto is_subnormal = -((magnitude - 0x400) >> 31);  // All ones or zero.
    const auto is_special = -((0x7bff - magnitude) >> 31);
    const auto wide = (magnitude << 13) + bias + (is_special & bias);
    // A subnormal is its integer times 2⁻²⁴.
    Lanes<std::int32_t, Count> integer;
    load_lanes(integer, &magnitude);
    convert_lanes<float, std::int32_t, Count>(to, integer);
    to *= 0x1p-24F;
    Lanes<std::uint32_t, Count> subnormal;
    load_lanes(subnormal, &to);
    bits = (wide & ~is_subnormal) | (subnormal & is_subnormal) | (bits >> 15 << 31);
  } else {
    bits <<= 16;
  }
  load_lanes(to, &bits);
}

/// The sum of a register's lanes, by halves.
template <Real Scalar, Index Count>
LOWDIM_INLINE Scalar sum_lanes(const Lanes<Scalar, Count>& value) {
  if constexpr (Count == 1) {
    return value;
  } else {
    Lanes<Scalar, Count / 2> halves[2];
    store_lanes(halves, value);
    return sum_lanes<Scalar, Count / 2>(halves[0] + halves[1]);
  }
}

/// Takes the lanes with these numbers from a and b, laid end to end.
template <std::size_t... Lane, class Row>
LOWDIM_INLINE void pick_lanes([[maybe_unused]] Row& to, [[maybe_unused]] const Row& a, [[maybe_unused]] const Row& b) {
#if defined(__clang__)
  to = __builtin_shufflevector(a, b, Lane...);
#elif defined(LOWDIM_GNU_EXTENSIONS)
  // nvcc and GCC 11 know only this form.
  using Number = std::conditional_t<sizeof(Row) == 8 * sizeof...(Lane), std::int64_t, std::int32_t>;
  const Lanes<Number, sizeof...(Lane)> numbers = {Lane...};
  to = __builtin_shuffle(a, b, numbers);
#endif
}

/// Interleaves the first half of `rows` with the second.
template <class Row, std::size_t... Lane>
LOWDIM_INLINE void interleave(Row* rows, std::index_sequence<Lane...> /*lanes*/) {
  constexpr std::size_t lanes = sizeof...(Lane);
  constexpr std::size_t half = lanes / 2;
  Row mixed[lanes];
  LOWDIM_UNROLL
  for (std::size_t i = 0; i < half; ++i) {
    pick_lanes<(Lane / 2 + Lane % 2 * lanes)...>(mixed[2 * i], rows[i], rows[half + i]);
    pick_lanes<(half + Lane / 2 + Lane % 2 * lanes)...>(mixed[2 * i + 1], rows[i], rows[half + i]);
  }
  LOWDIM_UNROLL
  for (std::size_t i = 0; i < lanes; ++i) rows[i] = mixed[i];
}

/// Transposes a square whose rows are `stride` apart into a contiguous one, by interleaving log2(Side) times.
template <Index Side, Real Scalar>
LOWDIM_INLINE void transpose_square(const Scalar* from, Index stride, Scalar* to) {
  Lanes<Scalar, Side> rows[Side];
  LOWDIM_UNROLL
  for (Index i = 0; i < Side; ++i) load_lanes(rows[i], from + i * stride);
  LOWDIM_UNROLL
  for (Index done = 1; done < Side; done *= 2) interleave(rows, std::make_index_sequence<std::size_t{Side}>{});
  LOWDIM_UNROLL
  for (Index i = 0; i < Side; ++i) store_lanes(to + i * Side, rows[i]);
}

/// Loads `Count` elements of any type as `To`.
template <Real To, Index Count, Numeric Element>
LOWDIM_INLINE void load_converted(Lanes<To, Count>& to, const Element* from) {
  if constexpr (Count == 1) {
    to = static_cast<To>(*from);
  } else if constexpr (Real<Element> || (std::integral<Element> && !std::same_as<Element, bool>)) {
    Lanes<Element, Count> stored;
    load_lanes(stored, from);
    convert_lanes<To, Element, Count>(to, stored);
  } else if constexpr (sizeof(Element) == 2) {
    Lanes<float, Count> values;
    load_short_floats<Count>(values, from);
    convert_lanes<To, float, Count>(to, values);
  } else {
    To values[Count];
    for (Index i = 0; i < Count; ++i) values[i] = static_cast<To>(from[i]);
    load_lanes(to, values);
  }
}

}  // namespace lowdim::detail
