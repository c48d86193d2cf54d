#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/selection/selection.hpp"

namespace lowdim {

/// Zhu and Ghodsi's rule. It splits the values after each L into two Gaussian groups, with their own means and
/// one pooled variance, and keeps the L that makes them likeliest. The curve is that log-likelihood.
struct ProfileLikelihood {
  Index max_components = 0;  ///< How many values to look at; 0 for all.

  /// Throws if the spectrum lacks any of the values to look at.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    Vector<double> values = detail::leading_values(spectrum, max_components, {"", "ProfileLikelihood"});
    const double unit = values(0) > 0 ? values(0) : 1;  // Keeps the squares in range.
    values /= unit;
    const Index size = values.size();
    const double count = detail::volume(size);
    const Vector<double> before = running_squares(values);
    const Vector<double> after = running_squares(values.reverse());
    Vector<double> curve(size - 1);
    for (Index kept = 1; kept < size; ++kept) {
      const double squares = before(kept - 1) + after(size - kept - 1);
      // Two groups of equal values have no spread, and would be infinitely likely.
      const double pooled = std::max(squares / count, spectrum.rounding * spectrum.rounding);
      curve(kept - 1) =
          -count * (std::log(2 * std::numbers::pi * pooled) / 2 + std::log(unit)) - squares / (2 * pooled);
    }
    return detail::select_peak(std::move(curve), "profile log-likelihood");
  }

  /// Lets a fit stop after `max_components` values.
  [[nodiscard]] Index values_needed(const Spectrum& /*known*/) const { return max_components; }

 private:
  /// Entry i is the sum of squared deviations of values 0 .. i from their mean, by Welford's update.
  LOWDIM_LAZY static Vector<double> running_squares(const Vector<double>& values) {
    Vector<double> result(values.size());
    double mean = 0;
    double squares = 0;
    for (Index i = 0; i < values.size(); ++i) {
      const double deviation = values(i) - mean;
      mean += deviation / detail::volume(i + 1);
      result(i) = squares += deviation * (values(i) - mean);
    }
    return result;
  }
};

}  // namespace lowdim
