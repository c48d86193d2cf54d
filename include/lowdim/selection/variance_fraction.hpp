#pragma once

#include <algorithm>
#include <cmath>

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
    if (count > spectrum.values.size()) {
      call().fail<InvalidOption>("the spectrum is partial, and its ", spectrum.values.size(), " values do not reach ",
                                 fraction, " of the variance; fit more components");
    }
    return {count, scree(spectrum).cumulative, "cumulative share"};
  }

  /// One more than it keeps, so that a fit also settles whether the next variance is zero.
  LOWDIM_LAZY [[nodiscard]] Index values_needed(const Spectrum& known) const { return least_count(known) + 1; }

 private:
  static detail::Call call() { return {"", "VarianceFraction"}; }

  /// The answer if the spectrum decides it, else a lower bound: no later value exceeds the last one known.
  LOWDIM_LAZY [[nodiscard]] Index least_count(const Spectrum& spectrum) const {
    if (!detail::is_finite(fraction) || fraction <= 0 || fraction > 1) {
      call().fail<InvalidOption>("the fraction is ", fraction, "; it must be above 0 and at most 1");
    }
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

}  // namespace lowdim
