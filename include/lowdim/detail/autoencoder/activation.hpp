#pragma once

#include <array>
#include <ostream>

#include "lowdim/detail/simd/elementwise.hpp"

namespace lowdim {

/// What a hidden layer applies to each of its values.
enum class Activation { linear, relu, tanh, sigmoid };

/// Prints the enumerator's name.
inline std::ostream& operator<<(std::ostream& out, Activation activation) {
  constexpr std::array names{"linear", "relu", "tanh", "sigmoid"};
  const auto position = static_cast<std::size_t>(activation);
  return out << (position < names.size() ? names[position] : "unknown");
}

namespace detail {

/// y = f(y), for `elementwise`.
template <Real Scalar>
struct Activate {
  Scalar* values;
  Activation activation;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value y;
    load_lanes(y, values + i);
    if (activation == Activation::relu) Math::replace_if_negative(y, y, typename Math::Value{});
    if (activation == Activation::tanh) Math::tanh(y);
    if (activation == Activation::sigmoid) Math::sigmoid(y);
    store_lanes(values + i, y);
  }
};

/// The chain rule's step back through an activation: delta *= f'(z), given y = f(z).
template <Real Scalar>
struct MultiplyBySlope {
  Scalar* deltas;
  const Scalar* values;
  Activation activation;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value delta;
    typename Math::Value y;
    load_lanes(delta, deltas + i);
    load_lanes(y, values + i);
    if (activation == Activation::relu) {
      Math::replace_if_negative(delta, y - std::numeric_limits<Scalar>::min(), typename Math::Value{});
    }
    if (activation == Activation::tanh) delta *= 1 - y * y;
    if (activation == Activation::sigmoid) delta *= y - y * y;
    store_lanes(deltas + i, delta);
  }
};

}  // namespace detail
}  // namespace lowdim
