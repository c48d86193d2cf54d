#pragma once

#include <cmath>
#include <cstring>
#include <limits>

#include "lowdim/detail/base/rounding.hpp"
#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

/// Σ w_i / (d_i - λ) and its derivative in λ, over some of the poles d_i.
template <Real Scalar>
struct PoleSum {
  Scalar value = 0;
  Scalar slope = 0;
};

template <Real Scalar>
struct PoleSumLoop {
  /// λ = origin + offset, never rounded to one number.
  template <class Cpu>
  LOWDIM_INLINE static PoleSum<Scalar> run(const Scalar* poles, const Scalar* weights, Index count, Scalar origin,
                                           Scalar offset) {
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    Simd<Cpu, Scalar> lane_sums[2] = {};
    Index i = 0;
    for (; i + lanes <= count; i += lanes) add(poles + i, weights + i, origin, offset, lane_sums[0], lane_sums[1]);
    PoleSum<Scalar> sum;
    for (; i < count; ++i) add(poles + i, weights + i, origin, offset, sum.value, sum.slope);
    Scalar parts[2][lanes];
    std::memcpy(parts, lane_sums, sizeof parts);
    for (Index lane = 0; lane < lanes; ++lane) {
      sum.value += parts[0][lane];
      sum.slope += parts[1][lane];
    }
    return sum;
  }

  template <class Value>
  LOWDIM_INLINE static void add(const Scalar* poles, const Scalar* weights, Scalar origin, Scalar offset, Value& value,
                                Value& slope) {
    Value pole;
    Value weight;
    load_lanes(pole, poles);
    load_lanes(weight, weights);
    pole -= origin;
    settle(pole);
    const Value inverse = 1 / (pole - offset);
    value += weight * inverse;
    slope += weight * inverse * inverse;
  }
};

/// A root as the nearest pole plus an offset, so that its distance to every pole keeps all its digits.
template <Real Scalar>
struct SecularRoot {
  Scalar origin;
  Scalar offset;
};

/// Root j of f(λ) = 1 + Σ w_i / (d_i - λ), which is eigenvalue j of diag(d) + zzᵀ when w = z². The poles d rise
/// strictly and the weights are positive, so f rises from -∞ to ∞ after pole j, and the last root is within Σw of its
/// pole.
///
/// Each step solves a model of f with the two nearest poles that matches the sums on either side in value and
/// slope (Li's "middle way"). A step that leaves the bracket is replaced by bisection.
template <Real Scalar>
SecularRoot<Scalar> secular_root(const Vector<Scalar>& poles, const Vector<Scalar>& weights, Index j) {
  constexpr int most_steps = 200;
  const Index count = poles.size();
  if (count == 1) return {poles(0), weights(0)};
  const bool last = j + 1 == count;
  const Index split = last ? j : j + 1;
  const Scalar gap = last ? 2 * weights.sum() : poles(j + 1) - poles(j);
  SecularRoot<Scalar> root{poles(j), gap / 2};
  Scalar low = 0;
  Scalar high = gap;
  for (int step = 0; step < most_steps; ++step) {
    const auto sum = [&](Index start, Index size) {
      return dispatch<PoleSumLoop<Scalar>>(poles.data() + start, weights.data() + start, size, root.origin,
                                           root.offset);
    };
    const PoleSum<Scalar> left = sum(0, split);
    const PoleSum<Scalar> right = sum(split, count - split);
    const Scalar f = 1 + left.value + right.value;
    if (step == 0 && !last && f < 0) {
      root = {poles(j + 1), -gap / 2};
      high = 0;
    }
    const Scalar rounding =
        4 * std::numeric_limits<Scalar>::epsilon() * (1 + std::abs(left.value) + std::abs(right.value));
    if (std::abs(f) <= rounding) break;
    (f < 0 ? low : high) = root.offset;

    // The model's root is offset + η, where c η² - a η + b = 0.
    const Scalar to_left = difference(poles(split - 1), root.origin) - root.offset;
    const Scalar to_right = difference(poles(split), root.origin) - root.offset;
    const Scalar c = f - to_left * left.slope - to_right * right.slope;
    const Scalar a = (to_left + to_right) * f - to_left * to_right * (left.slope + right.slope);
    const Scalar b = to_left * to_right * f;
    const Scalar radical = (last ? Scalar{1} : Scalar{-1}) * std::sqrt(std::abs(a * a - 4 * b * c));
    const bool same_sign = a * radical > 0;
    const Scalar denominator = same_sign ? 2 * c : a - radical;
    Scalar next = denominator != 0 ? root.offset + (same_sign ? a + radical : 2 * b) / denominator : low;
    if (next == root.offset && denominator != 0) break;
    if (next <= low || next >= high) next = (low + high) / 2;
    if (next == root.offset) break;
    root.offset = next;
  }
  return root;
}

}  // namespace lowdim::detail
