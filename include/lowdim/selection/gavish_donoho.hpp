#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim {
namespace detail {

/// The median of the Marchenko-Pastur law, which the variances of unit noise follow, for an aspect ratio β in (0, 1].
inline double marchenko_pastur_median(double beta) {
  const double root = std::sqrt(beta);
  // With x = 1 + β + 2√β cos θ, the density is (2/π) sin²θ / x, which has this integral.
  const auto upper_tail = [&](double x) {
    const double angle = std::acos(std::clamp((x - 1 - beta) / (2 * root), -1.0, 1.0));
    const double bend = std::atan2((1 - root) * std::sin(angle / 2), (1 + root) * std::cos(angle / 2));
    return ((1 + beta) * angle - 2 * root * std::sin(angle) - 2 * (1 - beta) * bend) / (2 * std::numbers::pi * beta);
  };
  return invert_falling(upper_tail, 0.5, 1);
}

}  // namespace detail

/// Gavish and Donoho's hard threshold: keeps the components that improve the estimate of a low-rank matrix under
/// white noise. The curve is the variances. Like every rule it keeps at least one, even if none passes the threshold.
struct GavishDonoho {
  /// Of one cell. Unset, it comes from the median of the spectrum, over half of which must then be noise.
  std::optional<double> noise_variance = {};

  /// Throws unless the spectrum is complete, and has its N and D.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    const detail::Call call{"", "GavishDonoho"};
    const Vector<double> values = detail::leading_values(spectrum, 0, call);
    detail::check_shape(spectrum, call);
    if (noise_variance && !(detail::is_finite(*noise_variance) && *noise_variance >= 0))
      call.fail<InvalidOption>("noise_variance is ", *noise_variance, "; give zero or more, or leave it unset");
    // A few zeros are constant or repeated columns or rows, and no noise. A majority of them says that there is none.
    const Index rank = spectrum.rank();
    const Index size = 2 * rank > values.size() ? rank : values.size();
    const double degrees = spectrum.sample_size() - 1;
    const double longer = std::max(degrees, detail::as_double(spectrum.n_features));
    const double beta = std::min(1.0, detail::as_double(size) / longer);
    const double median = std::pow((std::sqrt(values((size - 1) / 2)) + std::sqrt(values(size / 2))) / 2, 2);
    const double level =
        noise_variance ? *noise_variance * longer / degrees : median / detail::marchenko_pastur_median(beta);
    const double threshold = level * (2 * (beta + 1) + 8 * beta / (beta + 1 + std::sqrt(beta * (beta + 14) + 1)));
    return {.n_components = std::max<Index>(1, (values.array() > threshold).count()),
            .curve = values,
            .criterion = "variance",
            .threshold = Vector<double>::Constant(values.size(), threshold)};
  }
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
