#pragma once

// Tests on the bits of a number, because -ffast-math may fold std::isfinite and std::isnan away.

#include <bit>
#include <cstdint>

#include "lowdim/types.hpp"

namespace lowdim::detail {

template <Real Scalar>
using Bits = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;

template <Real Scalar>
inline constexpr auto infinity_bits = static_cast<Bits<Scalar>>(sizeof(Scalar) == 8 ? 0x7ffULL << 52 : 0xffULL << 23);

template <Real Scalar>
Bits<Scalar> magnitude_bits(const Scalar& value) {
  return std::bit_cast<Bits<Scalar>>(value) & (~Bits<Scalar>{0} >> 1);
}

/// Hides where bits or an address came from. With -ffast-math, Clang 19 takes every floating-point argument and result
/// to be finite, and folds even tests on its bits. Free without that flag.
template <class Word>
Word untraced(Word word) {
#if defined(LOWDIM_GNU_EXTENSIONS) && __FINITE_MATH_ONLY__
  __asm__("" : "+r"(word) : : "memory");
#endif
  return word;
}

template <Real Scalar>
bool is_finite(const Scalar& value) {
  return untraced(magnitude_bits(value)) < infinity_bits<Scalar>;
}

template <Real Scalar>
bool is_nan(const Scalar& value) {
  return untraced(magnitude_bits(value)) > infinity_bits<Scalar>;
}

template <Real Scalar>
bool all_finite(const Scalar* values, Index count) {
  values = untraced(values);
  bool finite = true;
  for (Index i = 0; i < count; ++i) finite &= magnitude_bits(values[i]) < infinity_bits<Scalar>;
  return finite;
}

template <class Derived>
bool all_finite(const Eigen::PlainObjectBase<Derived>& values) {
  return all_finite(values.data(), values.size());
}

}  // namespace lowdim::detail
