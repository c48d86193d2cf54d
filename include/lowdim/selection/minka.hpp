#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim {

/// Minka's rule: keeps the L under which probabilistic PCA has the most evidence, by Laplace's approximation. The
/// curve is the log of that evidence. All D variances count, the zeros too when N < D. Columns that are
/// constant, or that a fit found to follow from others, are left out.
struct Minka {
  /// Throws unless the spectrum is complete, and has its N and D.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    const detail::Call call{"", "Minka"};
    Vector<double> values = detail::leading_values(spectrum, 0, call);
    detail::check_shape(spectrum, call);
    if (spectrum.independent_values.size() > 0) values = spectrum.independent_values;
    Index features = spectrum.n_independent > 0 ? spectrum.n_independent : spectrum.n_features;
    // Keeping the whole rank leaves no noise, and so has unbounded evidence. That is right only if most variances are
    // zero. A few zeros are repeated rows or, if there is a variance for each column, dependent columns.
    const auto rank = static_cast<Index>((values.array() > 0).count());
    const bool is_exact = 2 * rank <= std::min(values.size(), features);
    if (!is_exact && values.size() >= features) features = rank;
    values.conservativeResize(std::min(values.size(), features));
    const double unit = values(0) > 0 ? values(0) : 1;
    values /= unit;
    const double n = spectrum.sample_size();
    const double d = detail::as_double(features);
    const double log_n = std::log(n);

    // Between tied values the likelihood is flat and Laplace's Gaussian would be infinitely wide, so their gap is set
    // to √(D/N), which gives it the spread of a direction drawn at random.
    const double tie = std::max(1e-8, 10 * spectrum.rounding);
    const double gap_of_ties = std::sqrt(d / n);
    // Σ log(1 - ratio(j)) for j in first .. end - 1. One logarithm serves 16 gaps, whose product stays in range.
    const auto log_gaps = [&](Index first, Index end, const auto& ratio) {
      double total = 0;
      for (Index start = first; start < end; start += 16) {
        double product = 1;
        for (Index j = start; j < std::min(end, start + 16); ++j) {
          const double gap = 1 - ratio(j);
          product *= gap > tie ? gap : gap_of_ties;
        }
        total += std::log(product);
      }
      return total;
    };

    Vector<double> discarded = Vector<double>::Zero(values.size());
    for (Index i = values.size() - 1; i > 0; --i) discarded(i - 1) = discarded(i) + values(i);

    // The Hessian has N (λᵢ - λⱼ)(1/λ̂ⱼ - 1/λᵢ) for each kept i and each j > i, where λ̂ is the noise variance if j is
    // discarded. Only the part with the noise is summed anew for each L, so the whole curve takes quadratic time.
    Vector<double> curve(is_exact ? rank : rank - 1);
    double log_prior = 0;
    double log_kept = 0;
    double log_hessian = 0;
    for (Index i = 0; i < curve.size(); ++i) {
      const double kept = detail::as_double(i + 1);
      const double log_value = std::log(values(i));
      const double half = (d - kept + 1) / 2;
      log_prior += detail::log_gamma(half) - half * std::log(std::numbers::pi) - std::numbers::ln2;
      log_kept += log_value;
      const double to_smaller = log_gaps(i + 1, values.size(), [&](Index j) { return values(j) / values(i); });
      const double to_larger = log_gaps(0, i, [&](Index j) { return values(i) / values(j); });
      log_hessian += (d - kept) * log_value + to_smaller + to_larger - (kept - 1) * log_value;
      const double noise = discarded(i) > 0 ? discarded(i) / (d - kept) : 1e-15 * values(i);
      const double to_noise = log_gaps(0, i + 1, [&](Index j) { return noise / values(j); });
      const double with_noise = (d - kept) * (to_noise - kept * std::log(noise));
      const double angles = d * kept - kept * (kept + 1) / 2;
      const double log_likelihood = -n / 2 * (log_kept + (d - kept) * std::log(noise) + d * std::log(unit));
      curve(i) = log_prior + log_likelihood + (angles + kept) / 2 * (std::log(2 * std::numbers::pi) - log_n) -
                 (log_hessian + with_noise) / 2;
    }
    return detail::select_peak(std::move(curve), "log evidence");
  }
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
