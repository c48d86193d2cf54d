#pragma once

// Loops that treat each value alike, and the functions that they need, a register at a time.

#include <cstdint>
#include <limits>
#include <numbers>

#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

template <Real Scalar, class Step>
struct ElementwiseLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run(const Step step, Index count) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    Index i = 0;
    for (; i + lanes <= count; i += lanes) step.template at<lanes>(i);
    for (; i < count; ++i) step.template at<1>(i);
  }
};

/// Covers 0 .. count - 1 with calls of `step.at<Count>(i)`, an always-inlined method that treats `Count` values from i.
template <Real Scalar, class Step>
void elementwise(Index count, const Step& step) {
  dispatch<ElementwiseLoop<Scalar, Step>>(step, count);
}

inline constexpr double inverse_factorials[] = {
    1,         1,          1. / 2,      1. / 6,       1. / 24,       1. / 120,       1. / 720,
    1. / 5040, 1. / 40320, 1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800};

/// Functions that change `Count` values in place. They choose by sign bits, because GCC splits a comparison into
/// single lanes when the registers are wider than those of the compiler's own flags.
template <Real Scalar, Index Count>
struct LaneMath {
  using Value = Lanes<Scalar, Count>;
  using Integer = std::conditional_t<sizeof(Scalar) == 8, std::int64_t, std::int32_t>;
  using Integers = Lanes<Integer, Count>;

  /// x = test < 0 ? replacement : x, where -0 counts as negative.
  LOWDIM_INLINE static void replace_if_negative(Value& x, const Value& test, const Value& replacement) {
    Integers mask;
    Integers kept;
    Integers other;
    load_lanes(mask, &test);
    load_lanes(kept, &x);
    load_lanes(other, &replacement);
    mask >>= 8 * sizeof(Scalar) - 1;
    kept = (kept & ~mask) | (other & mask);
    load_lanes(x, &kept);
  }

  LOWDIM_INLINE static void abs(Value& x) {
    Integers bits;
    load_lanes(bits, &x);
    bits &= std::numeric_limits<Integer>::max();
    load_lanes(x, &bits);
  }

  /// x = exp(-|x|) - 1, which keeps its digits for a small x. NaN gives -1.
  ///
  /// With -|x| = n ln 2 + r and |r| ≤ ln 2 / 2, this is 2ⁿ (eʳ - 1) + (2ⁿ - 1), and eʳ - 1 is its Taylor series.
  LOWDIM_INLINE static void decay_minus_one(Value& x) {
    constexpr int terms = sizeof(Scalar) == 8 ? 13 : 7;
    constexpr Scalar vanishes = 40;  // Past this, the exponential is lost next to 1.
    abs(x);
    Integers room;
    Integers bits;
    Value limit{};  // nvcc crashes on a register that is a constant expression.
    limit += vanishes;
    load_lanes(room, &limit);
    load_lanes(bits, &x);
    room -= bits;
    bits += room & (room >> (8 * sizeof(Scalar) - 1));
    load_lanes(x, &bits);

    Lanes<std::int32_t, Count> halvings;
    convert_lanes<std::int32_t, Scalar, Count>(halvings, x * std::numbers::log2e_v<Scalar> + Scalar{0.5});
    Value r;
    convert_lanes<Scalar, std::int32_t, Count>(r, halvings);
    r = r * std::numbers::ln2_v<Scalar> - x;
    convert_lanes<Integer, std::int32_t, Count>(bits, halvings);
    bits = (std::numeric_limits<Scalar>::max_exponent - 1 - bits) << (std::numeric_limits<Scalar>::digits - 1);
    Value power;
    load_lanes(power, &bits);
    Value series{};
    LOWDIM_UNROLL
    for (int k = terms; k > 0; --k) series = series * r + static_cast<Scalar>(inverse_factorials[k]);
    x = power * (series * r) + (power - 1);
  }

  LOWDIM_INLINE static void tanh(Value& x) {
    Value decay = x + x;
    decay_minus_one(decay);
    const Value negative = decay / (decay + 2);
    Value result = -negative;
    replace_if_negative(result, x, negative);
    x = result;
  }

  LOWDIM_INLINE static void sigmoid(Value& x) {
    x *= Scalar{0.5};
    tanh(x);
    x = Scalar{0.5} * x + Scalar{0.5};
  }

  /// x = log(1 + eˣ), which is max(x, 0) + 2 artanh(s) with s = e / (2 + e) ≤ 1/3 and e = exp(-|x|).
  LOWDIM_INLINE static void softplus(Value& x) {
    constexpr int terms = sizeof(Scalar) == 8 ? 16 : 7;
    Value s = x;
    decay_minus_one(s);
    s = (s + 1) / (s + 3);
    Value series{};
    LOWDIM_UNROLL
    for (int k = terms - 1; k >= 0; --k) series = series * (s * s) + 2 / static_cast<Scalar>(2 * k + 1);
    replace_if_negative(x, x, Value{});
    x += s * series;
  }

  /// x = 1 / √x to five digits, for a positive normal x: halving the exponent gives a guess for two Newton steps.
  LOWDIM_INLINE static void rough_inverse_sqrt(Value& x) {
    constexpr auto guess = static_cast<Integer>(sizeof(Scalar) == 8 ? 0x5fe6eb50c7b537a9 : 0x5f375a86);
    Integers bits;
    load_lanes(bits, &x);
    bits = guess - (bits >> 1);
    Value y;
    load_lanes(y, &bits);
    y *= Scalar{1.5} - Scalar{0.5} * (x * y) * y;
    x = y * (Scalar{1.5} - Scalar{0.5} * (x * y) * y);
  }
};

}  // namespace lowdim::detail
