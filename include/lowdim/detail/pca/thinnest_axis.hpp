#pragma once

// The smallest eigenpair of a 3 x 3 covariance matrix, for one matrix or for one in each lane of a register. It needs
// no root, cosine or choice that differs between lanes.

#include <cmath>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

/// A symmetric 3 x 3 matrix of numbers or registers.
template <class Value>
struct Symmetric3 {
  Value xx, yy, zz, xy, xz, yz;
};

/// The adjugate of A - λI. If λ is an eigenvalue with the unit vector v, that is vvᵀ times the product of the other
/// eigenvalues' distances from it.
template <class Value>
LOWDIM_INLINE void shifted_adjugate(Symmetric3<Value>& b, const Symmetric3<Value>& a, const Value& shift) {
  const Value xx = a.xx - shift;
  const Value yy = a.yy - shift;
  const Value zz = a.zz - shift;
  b.xx = yy * zz - a.yz * a.yz;
  b.yy = xx * zz - a.xz * a.xz;
  b.zz = xx * yy - a.xy * a.xy;
  b.xy = a.xz * a.yz - a.xy * zz;
  b.xz = a.xy * a.yz - a.xz * yy;
  b.yz = a.xy * a.xz - a.yz * xx;
}

/// The smallest eigenvalue of `Count` matrices whose trace is 1, and what gives its vector.
template <Index Count>
struct ThinnestAxes {
  using Value = Lanes<double, Count>;

  Symmetric3<Value> adjugate;  ///< At `share`.
  Value share;                 ///< The eigenvalue.
  Value correction;            ///< Its last change.

  LOWDIM_INLINE void solve(const Symmetric3<Value>& a) {
    constexpr double tiny = 1e-30;  // Keeps a lane that has no answer from dividing by zero.
    constexpr int most_steps = 12;
    // det(A - λI) = c0 - c1 λ + λ² - λ³ has only real roots, so Halley's iteration rises from 0 to the smallest.
    Symmetric3<Value>& b = adjugate;
    share = Value{};
    shifted_adjugate(b, a, share);
    const Value c1 = b.xx + b.yy + b.zz;
    const Value c0 = a.xx * b.xx + a.xy * b.xy + a.xz * b.xz;
    for (int step = 0; step < most_steps; ++step) {
      const Value height = (c0 - c1 * share) + share * share * (1.0 - share);
      const Value fall = c1 - share * (2.0 - 3.0 * share);
      const Value ratio = height / (fall * fall - height * (1.0 - 3.0 * share) + tiny);
      share += ratio * fall;
      // The ratio is about the step as a share of the gap to the next root, and what is left is about its cube.
      if (sum_lanes<double, Count>(ratio * ratio) < 1e-5) break;
    }

    // Rounding in the determinant moves the root. The Rayleigh quotient tr(AB²) / tr(B²) squares that error.
    shifted_adjugate(b, a, share);
    const Value xx = b.xx * b.xx + b.xy * b.xy + b.xz * b.xz;
    const Value yy = b.xy * b.xy + b.yy * b.yy + b.yz * b.yz;
    const Value zz = b.xz * b.xz + b.yz * b.yz + b.zz * b.zz;
    const Value xy = b.xy * (b.xx + b.yy) + b.xz * b.yz;
    const Value xz = b.xz * (b.xx + b.zz) + b.xy * b.yz;
    const Value yz = b.yz * (b.yy + b.zz) + b.xy * b.xz;
    correction =
        (a.xx * xx + a.yy * yy + a.zz * zz + 2.0 * (a.xy * xy + a.xz * xz + a.yz * yz)) / (xx + yy + zz + tiny) - share;
    share += correction;
    shifted_adjugate(b, a, share);
  }

  /// One lane of a member.
  LOWDIM_INLINE static double lane_of(const Value& value, [[maybe_unused]] Index lane) {
    if constexpr (Count == 1) {
      return value;
    } else {
      return value[lane];
    }
  }

  /// (λ₁ - λ₃)(λ₂ - λ₃), which is at most the gap λ₂ - λ₃.
  LOWDIM_INLINE double gap(Index lane) const {
    return lane_of(adjugate.xx, lane) + lane_of(adjugate.yy, lane) + lane_of(adjugate.zz, lane);
  }

  /// Whether the root is the smallest, stands apart, and was reached. The vector is then good to about 1e-12.
  LOWDIM_INLINE bool is_trusted(Index lane) const {
    const double change = lane_of(correction, lane);
    return is_finite(change) && gap(lane) > 1e-4 && lane_of(share, lane) < 1.0 / 3 &&
           std::abs(change) < 1e-6 * gap(lane);
  }

  /// The unit vector of a trusted lane, from the adjugate's longest column. Its entry of largest magnitude is positive.
  LOWDIM_INLINE void write_axis(Index lane, double* axis) const {
    constexpr double tie = 1 + 2e-8;  // As in the sign rule, on squares.
    const double xy = lane_of(adjugate.xy, lane);
    const double xz = lane_of(adjugate.xz, lane);
    const double yz = lane_of(adjugate.yz, lane);
    const double b[3][3] = {{lane_of(adjugate.xx, lane), xy, xz},
                            {xy, lane_of(adjugate.yy, lane), yz},
                            {xz, yz, lane_of(adjugate.zz, lane)}};
    const int first_two = b[1][1] > tie * b[0][0] ? 1 : 0;
    const double* column = b[b[2][2] > tie * b[first_two][first_two] ? 2 : first_two];
    const double inverse = 1 / std::sqrt(column[0] * column[0] + column[1] * column[1] + column[2] * column[2]);
    for (int c = 0; c < 3; ++c) axis[c] = column[c] * inverse;
  }
};

/// Whether a sum of squares can be divided by, and multiplied back, with no loss. NaN cannot.
LOWDIM_INLINE bool is_usable_trace(double trace) { return is_finite(trace) && trace > 1e-280 && trace < 1e280; }

}  // namespace lowdim::detail
