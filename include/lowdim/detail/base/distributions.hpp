#pragma once

// Upper tails, P(X > x), and upper quantiles, the x with P(X > x) = tail. Working from the upper end keeps the digits
// of a small p-value. Degrees of freedom are positive and need not be whole; a `tail` lies strictly between 0 and 1.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <unsupported/Eigen/SpecialFunctions>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// log Γ(x). Unlike std::lgamma it writes no global, so threads may call it.
LOWDIM_LAZY double log_gamma(double x) { return Eigen::numext::lgamma(x); }

/// Where a function that falls on (0, ∞) comes down to `level`, by bisection on log x from `guess`.
inline double invert_falling(FunctionRef<double(double)> function, double level, double guess) {
  double low = guess;
  double high = guess;
  while (high < 1e300 && function(high) > level) low = std::exchange(high, 4 * high);
  while (low > 1e-300 && function(low) <= level) high = std::exchange(low, low / 4);
  for (int step = 0; step < 52; ++step) {
    const double middle = std::sqrt(low) * std::sqrt(high);
    (function(middle) > level ? low : high) = middle;
  }
  return high;
}

inline double normal_upper_tail(double x) { return std::erfc(x / std::numbers::sqrt2) / 2; }

LOWDIM_LAZY double chi_square_upper_tail(double x, double degrees) {
  if (x <= 0) return 1;
  if (x > 1e300) return 0;
  const double a = degrees / 2;
  if (a < 2e4) return Eigen::numext::igammac(a, x / 2);
  // Eigen's series would stop short here. The first term of Temme's uniform expansion is good to about 1e-8.
  const double excess = std::max(x / degrees - 1, -0.5);
  const double eta = std::copysign(std::sqrt(2 * std::max(0.0, excess - std::log1p(excess))), excess);
  const double term = std::abs(eta) < 1e-2 ? -1.0 / 3 + eta / 12 - 2 * eta * eta / 135 : 1 / excess - 1 / eta;
  const double density = std::exp(-a * eta * eta / 2) / std::sqrt(2 * std::numbers::pi * a);
  return std::clamp(normal_upper_tail(eta * std::sqrt(a)) + term * density, 0.0, 1.0);
}

LOWDIM_LAZY double chi_square_upper_quantile(double tail, double degrees) {
  return invert_falling([&](double x) { return chi_square_upper_tail(x, degrees); }, tail, degrees);
}

/// Of F with `top` and `bottom` degrees of freedom.
LOWDIM_LAZY double f_upper_tail(double x, double top, double bottom) {
  if (x <= 0) return 1;
  if (x > 1e300) return 0;
  // From here on the chi-square limit is closer than the beta function, whose log Γ terms cancel.
  if (bottom > 1e8 * std::max(1.0, top)) return chi_square_upper_tail(x * top, top);
  return Eigen::numext::betainc(bottom / 2, top / 2, 1 / (1 + x * (top / bottom)));
}

LOWDIM_LAZY double f_upper_quantile(double tail, double top, double bottom) {
  return invert_falling([&](double x) { return f_upper_tail(x, top, bottom); }, tail, 1);
}

}  // namespace lowdim::detail
