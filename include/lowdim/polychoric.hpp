#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <string>
#include <vector>

#include "lowdim/moments.hpp"
#include "lowdim/progress.hpp"

namespace lowdim {

/// For `polychoric`.
struct PolychoricOptions {
  Index max_levels = 20;                        ///< An item with more different answers is refused. From 2 to 255.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each item, for errors.
};

/// The correlations of the normal variables behind ordered answers, such as ratings from 1 to 5, or right and wrong.
/// X has a row for each person and a column for each item; only the order of an item's values counts, and NaN is
/// missing. The result has zero means and unit variances, for `fit`. Correlations that are not positive definite are
/// replaced by the nearest that are, which its `smoothing()` and the report of a fit tell.
LOWDIM_LAZY Moments<double> polychoric(const detail::Rows& X, const PolychoricOptions& options = {});

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/polychoric_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
