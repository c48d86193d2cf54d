#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <cstdint>

#include "lowdim/detail/data/rows.hpp"
#include "lowdim/progress.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim {

/// For `parallel_analysis`.
struct ParallelAnalysisOptions {
  bool factors = false;     ///< Count common factors, not components: the diagonal holds one factor's communalities.
  bool standardize = true;  ///< Work on correlations. Factors always do.
  Index replicates = 100;   ///< How many shuffled copies of the data to compare with.
  double quantile = 0.95;   ///< Which of the copies' eigenvalues the data's must exceed.
  std::uint64_t seed = 0;   ///< For the shuffles.
  int n_threads = 0;        ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};  ///< Told each stage; returning false cancels.
};

/// Horn's parallel analysis: keeps the leading eigenvalues that exceed those of the same data with each column
/// shuffled. It may keep none. NaN is missing, and constant columns are left out.
LOWDIM_LAZY Selection parallel_analysis(const detail::Rows& X, const ParallelAnalysisOptions& options = {});

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/validation/shuffles_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
