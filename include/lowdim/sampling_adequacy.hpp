#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <iomanip>
#include <string>
#include <vector>

#include "lowdim/detail/base/table.hpp"
#include "lowdim/moments.hpp"

namespace lowdim {

/// For `sampling_adequacy`.
struct SamplingAdequacyOptions {
  std::vector<std::string> feature_names = {};  ///< One for each column, for the summary and errors.
};

/// Whether some columns have enough in common for a factor analysis.
struct SamplingAdequacy {
  /// Kaiser, Meyer and Olkin's measure, Σr² / (Σr² + Σp²) over the pairs' correlations r and partial correlations p.
  /// Unrelated columns give about 0.5; over 0.8 is good.
  double kmo = 0;
  Vector<double> item_kmo = {};                 ///< The same over each column's own pairs. A constant column has 0.
  double chi_square = 0;                        ///< Bartlett's test of the hypothesis that no columns correlate.
  Index degrees_of_freedom = 0;                 ///< D (D - 1) / 2 for the varying columns.
  double p_value = 1;                           ///< A small one says that some do.
  std::vector<std::string> feature_names = {};  ///< As they were given.
};

/// Prints the overall measure and the lowest of a column on one line, and the test on another.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const SamplingAdequacy& result) {
  using detail::concat, detail::with_decimals;
  out << "KMO " << with_decimals(result.kmo, 3);
  if (Index j = 0; result.item_kmo.size() > 0) {
    const double lowest = result.item_kmo.minCoeff(&j);
    out << concat(", lowest ", with_decimals(lowest, 3), " for ", detail::Call{"", "", result.feature_names}.column(j));
  }
  return out << concat("\nBartlett's chi-square ", with_decimals(result.chi_square, 2), " on ",
                       result.degrees_of_freedom, " degrees of freedom, p = ", std::setprecision(3), result.p_value,
                       '\n');
}

namespace detail {
LOWDIM_LAZY SamplingAdequacy adequacy_of(const Matrix<double>& covariance, Index count,
                                         const SamplingAdequacyOptions& options);
}

/// Judges the columns of dense or sparse rows. NaN is missing: each correlation is over the rows that have both values.
LOWDIM_LAZY SamplingAdequacy sampling_adequacy(const detail::Rows& X, const SamplingAdequacyOptions& options = {});

/// The same from moments, such as those of `polychoric` or of a published table.
template <Real Scalar>
SamplingAdequacy sampling_adequacy(const Moments<Scalar>& moments, const SamplingAdequacyOptions& options = {}) {
  const Index count = moments.n_samples();
  return detail::adequacy_of(count > 1 ? moments.covariance().template cast<double>().eval() : Matrix<double>(), count,
                             options);
}

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/adequacy_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
