#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <functional>

#include "lowdim/types.hpp"

namespace lowdim {

/// The variances of the principal components, as far as a fit found them.
struct Spectrum {
  Vector<double> values = {};  ///< Largest first.
  Index n_samples = 0;         ///< N: the rows, without those of weight zero.
  Index n_features = 0;        ///< D, or for kernel PCA the dimension of the feature space.
  double total_variance = 0;   ///< Of the data, so it includes components that `values` lacks.
  bool complete = true;        ///< Whether `values` has every variance that can be above zero.
  double rounding = 1e-12;     ///< Shares of the total that differ by less than this count as equal.
  double weighted_size = 0;    ///< What the rows are worth, if they have weights.
  Index n_independent = 0;     ///< The columns that are neither constant nor known to follow from others; 0 if unknown.
  Vector<double> independent_values = {};  ///< The spectrum of those alone, if some that vary are not among them.

  /// The N of statistics: the count of rows, or with weights Σ w for counts and (Σ w)² / Σ w² for weights of at most 1.
  [[nodiscard]] double sample_size() const { return weighted_size > 0 ? weighted_size : detail::as_double(n_samples); }

  /// A complete spectrum from its values alone.
  LOWDIM_LAZY static Spectrum from_values(const Vector<double>& values) {
    return {
        .values = values, .n_samples = values.size() + 1, .n_features = values.size(), .total_variance = values.sum()};
  }

  /// How many of the values are above zero.
  [[nodiscard]] Index rank() const {
    return static_cast<Index>(
        std::count_if(values.data(), values.data() + values.size(), [](double value) { return value > 0; }));
  }

  /// The share of the total variance that `variance` is; zero if the data has none.
  [[nodiscard]] double share(double variance) const { return total_variance > 0 ? variance / total_variance : 0; }
};

namespace detail {

/// Whether a spectrum that was read from a file could have come from a fit.
inline bool could_be_fitted(const Spectrum& spectrum) {
  const Index size = spectrum.values.size();
  const double* values = spectrum.values.data();
  return spectrum.n_samples >= 2 && spectrum.sample_size() > 1 && size >= 1 && size <= spectrum.n_samples &&
         std::is_sorted(values, values + size, std::greater{}) && values[size - 1] >= 0 &&
         spectrum.total_variance >= 0 && spectrum.n_independent >= spectrum.independent_values.size() &&
         spectrum.n_independent <= spectrum.n_features;
}

/// How many components a fit is to keep: `count`, or what `choose` says if it is set.
struct Wanted {
  Index count = 0;
  std::function<Index(const Spectrum&)> choose = {};
  /// How many leading values `choose` needs, at least, given those known so far. Unset means all of them.
  std::function<Index(const Spectrum&)> values_needed = {};
  double share = 0;  ///< Of the total variance, if `choose` keeps the fewest components that reach it.

  bool is_unset() const { return count == 0 && !choose; }
};

}  // namespace detail
}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
