#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim {

/// Minka's rule: keeps the L under which probabilistic PCA has the most evidence, by Laplace's approximation. The
/// curve is the log of that evidence. All D variances count, the zeros too when N < D.
struct Minka {
  /// Throws unless the spectrum is complete, and has its N and D.
  LOWDIM_LAZY Selection operator()(const Spectrum& spectrum) const {
    const detail::Call call{"", "Minka"};
    Vector<double> values = detail::leading_values(spectrum, 0, call);
    detail::check_shape(spectrum, call);
    const double unit = values(0) > 0 ? values(0) : 1;
    values /= unit;
    const double n = spectrum.sample_size();
    const double d = detail::as_double(spectrum.n_features);
    const double log_n = std::log(n);
    const LogGaps log_gaps{std::max(1e-8, 10 * spectrum.rounding), std::sqrt(d / n)};

    Vector<double> discarded = Vector<double>::Zero(values.size());
    for (Index i = values.size() - 1; i > 0; --i) discarded(i - 1) = discarded(i) + values(i);

    // The Hessian has N (λᵢ - λⱼ)(1/λ̂ⱼ - 1/λᵢ) for each kept i and each j > i, where λ̂ is the noise variance if j is
    // discarded. Only the part with the noise is summed anew for each L, so the whole curve takes quadratic time.
    Vector<double> curve(largest_count(spectrum));
    double log_prior = 0;
    double log_kept = 0;
    double log_hessian = 0;
    for (Index i = 0; i < curve.size(); ++i) {
      const double kept = detail::as_double(i + 1);
      const double log_value = std::log(values(i));
      const double half = (d - kept + 1) / 2;
      log_prior += detail::log_gamma(half) - half * std::log(std::numbers::pi) - std::numbers::ln2;
      log_kept += log_value;
      log_hessian += (d - kept) * log_value + log_gaps.below(values(i), values, i + 1) +
                     log_gaps.above(values(i), values, i) - (kept - 1) * log_value;
      const double noise = discarded(i) > 0 ? discarded(i) / (d - kept) : 1e-15 * values(i);
      const double with_noise = (d - kept) * (log_gaps.above(noise, values, i + 1) - kept * std::log(noise));
      const double angles = d * kept - kept * (kept + 1) / 2;
      const double log_likelihood = -n / 2 * (log_kept + (d - kept) * std::log(noise) + d * std::log(unit));
      curve(i) = log_prior + log_likelihood + (angles + kept) / 2 * (std::log(2 * std::numbers::pi) - log_n) -
                 (log_hessian + with_noise) / 2;
    }
    return detail::select_peak(std::move(curve), "log evidence");
  }

 private:
  /// Sums of log(1 - smaller / larger). Between tied values the likelihood is flat and Laplace's Gaussian would be
  /// infinitely wide, so their gap is set to √(D/N), which gives it the spread of a direction drawn at random.
  struct LogGaps {
    double tie;
    double gap_of_ties;

    /// Between `value` and the values from `first` on.
    LOWDIM_LAZY [[nodiscard]] double below(double value, const Vector<double>& values, Index first) const {
      return sum(values.size() - first, [&](Index j) { return values(first + j) / value; });
    }

    /// Between `value` and the first `count` values.
    LOWDIM_LAZY [[nodiscard]] double above(double value, const Vector<double>& values, Index count) const {
      return sum(count, [&](Index j) { return value / values(j); });
    }

    /// One logarithm serves 16 gaps, whose product stays in range.
    template <class Ratio>
    [[nodiscard]] double sum(Index count, const Ratio& ratio) const {
      double total = 0;
      for (Index start = 0; start < count; start += 16) {
        double product = 1;
        for (Index j = start; j < std::min(count, start + 16); ++j) {
          const double gap = 1 - ratio(j);
          product *= gap > tie ? gap : gap_of_ties;
        }
        total += std::log(product);
      }
      return total;
    }
  };

  /// Keeping the whole rank leaves no noise, and so has unbounded evidence. That is right if the features depend on
  /// each other exactly, but not if the rank is only what the number of distinct rows allows.
  LOWDIM_LAZY static Index largest_count(const Spectrum& spectrum) {
    const Index rank = spectrum.rank();
    const Index size = spectrum.values.size();
    const bool exact = size == spectrum.n_features ? rank < size : 2 * rank <= size;
    return exact ? rank : rank - 1;
  }
};

}  // namespace lowdim
