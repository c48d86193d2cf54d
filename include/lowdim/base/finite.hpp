#pragma once

// Tests on the bits of a number, because -ffast-math may fold std::isfinite and std::isnan away.

#include <bit>
#include <cstdint>

#include "lowdim/base/types.hpp"

namespace lowdim::detail {

template <Real Scalar>
using Bits = std::conditional_t<sizeof(Scalar) == 8, std::uint64_t, std::uint32_t>;

template <Real Scalar>
inline constexpr auto infinity_bits = static_cast<Bits<Scalar>>(sizeof(Scalar) == 8 ? 0x7ffULL << 52 : 0xffULL << 23);

template <Real Scalar>
Bits<Scalar> magnitude_bits(const Scalar& value) {
  return std::bit_cast<Bits<Scalar>>(value) & (~Bits<Scalar>{0} >> 1);
}

template <Real Scalar>
bool is_finite(const Scalar& value) {
  return magnitude_bits(value) < infinity_bits<Scalar>;
}

template <Real Scalar>
bool is_nan(const Scalar& value) {
  return magnitude_bits(value) > infinity_bits<Scalar>;
}

template <Real Scalar>
bool all_finite(const Scalar* values, Index count, Index stride = 1) {
  bool finite = true;
  for (Index i = 0; i < count; ++i) finite &= is_finite(values[i * stride]);
  return finite;
}

template <class Derived>
bool all_finite(const Eigen::PlainObjectBase<Derived>& values) {
  return all_finite(values.data(), values.size());
}

}  // namespace lowdim::detail
