#pragma once

// The rules for choosing a dimension from a spectrum. The two long ones have their own headers.

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/selection/component_count.hpp"
#include "lowdim/selection/gavish_donoho.hpp"
#include "lowdim/selection/minka.hpp"
#include "lowdim/selection/scree.hpp"

namespace lowdim {

/// Keeps the fewest components whose share of the total variance reaches `fraction`.
/// The curve is the cumulative share.
struct VarianceFraction {
  double fraction = 0.95;  ///< Above 0 and at most 1; 1 keeps every component that has variance.

  /// A partial spectrum will do if its values reach the fraction; else this throws.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    detail::check_spectrum(spectrum, call());
    const Index count = least_count(spectrum);
    if (count > spectrum.values.size())
      call().fail<InvalidOption>("the spectrum is partial, and its ", spectrum.values.size(), " values do not reach ",
                                 fraction, " of the variance; fit more components");
    return {count, scree(spectrum).cumulative, "cumulative share"};
  }

  /// One more than it keeps, so that a fit also settles whether the next variance is zero.
  LOWDIM_LAZY [[nodiscard]] Index values_needed(const Spectrum& known) const { return least_count(known) + 1; }

 private:
  static detail::Call call() { return {"", "VarianceFraction"}; }

  /// The answer if the spectrum decides it, else a lower bound: no later value exceeds the last one known.
  LOWDIM_LAZY [[nodiscard]] Index least_count(const Spectrum& spectrum) const {
    if (!detail::is_finite(fraction) || fraction <= 0 || fraction > 1)
      call().fail<InvalidOption>("the fraction is ", fraction, "; it must be above 0 and at most 1");
    const Index rank = spectrum.rank();
    const Index size = spectrum.values.size();
    double missing = (fraction - spectrum.rounding) * spectrum.total_variance;
    for (Index i = 0; i < rank; ++i) {
      missing -= spectrum.values(i);
      if (missing <= 0 && fraction < 1) return i + 1;
    }
    if (spectrum.complete || rank < size || size == 0) return std::max<Index>(rank, 1);
    return size + static_cast<Index>(std::clamp(std::ceil(missing / spectrum.values(size - 1)), 1.0, 1e15));
  }
};

/// Keeps the components before the elbow of the scree plot: the point that lies furthest below the line from the
/// first value to the last. `curve(i)` is that depth for value i + 1, as a share of the whole fall.
struct ScreeElbow {
  Index max_components = 0;  ///< How many values to look at; 0 for all.

  /// Throws if the spectrum lacks any of the values to look at.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    const Vector<double> values = detail::leading_values(spectrum, max_components, {"", "ScreeElbow"});
    const Index last = values.size() - 1;
    const double fall = values(0) - values(last);
    Vector<double> depth = Vector<double>::Zero(last);
    for (Index i = 1; i < last && fall > spectrum.rounding * values(0); ++i)
      depth(i - 1) = (values(0) - values(i)) / fall - detail::as_double(i) / detail::as_double(last);
    return detail::select_peak(std::move(depth), "depth of the next point");
  }

  /// Lets a fit stop after `max_components` values.
  [[nodiscard]] Index values_needed(const Spectrum& /*known*/) const { return max_components; }
};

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
    const double count = detail::as_double(size);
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
      mean += deviation / detail::as_double(i + 1);
      result(i) = squares += deviation * (values(i) - mean);
    }
    return result;
  }
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
