#pragma once

#include <utility>

#include "lowdim/selection/selection.hpp"

namespace lowdim {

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
    for (Index i = 1; i < last && fall > spectrum.rounding * values(0); ++i) {
      depth(i - 1) = (values(0) - values(i)) / fall - detail::volume(i) / detail::volume(last);
    }
    return detail::select_peak(std::move(depth), "depth of the next point");
  }

  /// Lets a fit stop after `max_components` values.
  [[nodiscard]] Index values_needed(const Spectrum& /*known*/) const { return max_components; }
};

}  // namespace lowdim
