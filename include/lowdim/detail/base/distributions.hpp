#pragma once

// Upper tails, P(X > x), and upper quantiles, the x with P(X > x) = tail. Working from the upper end keeps the digits
// of a small p-value. Degrees of freedom are positive and need not be whole; a `tail` lies strictly between 0 and 1.

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// log Γ(x) for x > 0, by Stirling's series from 15 on. std::lgamma writes a global, so threads may not call it; nor,
/// outside glibc, Eigen's incomplete gamma and beta functions, which do.
inline double log_gamma(double x) {
  double skipped = 1;  // Γ(x + 1) = x Γ(x).
  while (x < 15) skipped *= std::exchange(x, x + 1);
  const double s = 1 / (x * x);
  const double series = (1.0 / 12 - s * (1.0 / 360 - s * (1.0 / 1260 - s * (1.0 / 1680 - s / 1188)))) / x;
  return (x - 0.5) * std::log(x) - x + std::log(2 * std::numbers::pi) / 2 + series - std::log(skipped);
}

/// b₀ + a₁ / (b₁ + a₂ / (b₂ + ...)) by Lentz's method, where `term(n)` is the pair aₙ, bₙ.
inline double continued_fraction(double b0, FunctionRef<std::pair<double, double>(double)> term) {
  const auto nonzero = [](double value) { return std::abs(value) < 1e-150 ? 1e-150 : value; };
  double value = nonzero(b0);
  double numerators = value;  // The ratio of each approximant's to the last one's.
  double denominators = 0;    // The same, inverted.
  for (int n = 1; n < 100'000; ++n) {
    const auto [a, b] = term(n);
    numerators = nonzero(b + a / numerators);
    denominators = 1 / nonzero(b + a * denominators);
    value *= numerators * denominators;
    if (std::abs(numerators * denominators - 1) < 1e-15) break;
  }
  return value;
}

/// The regularised upper incomplete gamma function: by the lower one's series up to its mean, and beyond that by
/// Legendre's continued fraction.
inline double gamma_upper_tail(double x, double a) {
  const double front = std::exp(a * std::log(x) - x - log_gamma(a));
  if (x >= a + 1) {
    return front / continued_fraction(x + 1 - a, [&](double n) { return std::pair(n * (a - n), x + 1 - a + 2 * n); });
  }
  double term = 1 / a;
  double sum = term;
  for (int n = 1; term > 1e-17 * sum; ++n) sum += term *= x / (a + n);
  return std::max(0.0, 1 - front * sum);
}

/// The regularised incomplete beta function at x = 1 / (1 + odds), which keeps the digits of both x and 1 - x.
inline double beta_lower_tail(double odds, double a, double b) {
  // The continued fraction converges quickly below the mean, and I(x; a, b) = 1 - I(1 - x; b, a).
  const bool mirrored = odds * (a + 1) < b + 1;
  if (mirrored) std::swap(a, b), odds = 1 / std::max(odds, 1e-300);
  const double x = 1 / (1 + odds);
  const double log_beta = log_gamma(a) + log_gamma(b) - log_gamma(a + b);
  const double front = std::exp(-a * std::log1p(odds) - b * std::log1p(1 / odds) - log_beta) / a;
  const double tail = front / continued_fraction(1, [&](double n) {
                        const double m = std::floor(n / 2);
                        const double factor = n == 2 * m ? m * (b - m) : -(a + m) * (a + b + m);
                        return std::pair(factor * x / ((a + n - 1) * (a + n)), 1.0);
                      });
  return mirrored ? 1 - tail : tail;
}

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
  if (a < 2e4) return gamma_upper_tail(x / 2, a);
  // The series grows long here. The first term of Temme's uniform expansion is good to about 1e-8.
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
  return beta_lower_tail(x * (top / bottom), bottom / 2, top / 2);
}

LOWDIM_LAZY double f_upper_quantile(double tail, double top, double bottom) {
  return invert_falling([&](double x) { return f_upper_tail(x, top, bottom); }, tail, 1);
}

}  // namespace lowdim::detail
