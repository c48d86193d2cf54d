#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <cstdint>

#include "lowdim/pca.hpp"
#include "lowdim/selection/comparison.hpp"
#include "lowdim/validation/parallel_analysis.hpp"

namespace lowdim {

/// For `compare_rules` on data.
struct CompareRulesOptions {
  bool standardize = false;        ///< As in PCA. Parallel analysis works on the correlations either way.
  Index replicates = 100;          ///< Of parallel analysis, which takes nearly all the time; 0 leaves it out.
  std::uint64_t seed = 0;          ///< For the shuffles.
  int n_threads = 0;               ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};  ///< Told each stage; returning false cancels.
};

/// How many components the rows of X have, by every rule and by parallel analysis.
LOWDIM_LAZY Comparison compare_rules(const detail::Rows& X, const CompareRulesOptions& options = {}) {
  const auto unless_done = [&](const Progress& at) {
    return (at.stage == "done" && options.replicates != 0) || options.progress(at);
  };
  PCA<double> pca({.n_components = [](const Spectrum& /*complete*/) { return 1; },
                   .standardize = options.standardize,
                   .n_threads = options.n_threads,
                   .progress = options.progress ? unless_done : ProgressCallback()});
  Comparison comparison = compare_rules(pca.fit(X.view()).spectrum());
  if (options.replicates == 0) return comparison;
  comparison.answers.push_back({"parallel analysis", parallel_analysis(X, {.replicates = options.replicates,
                                                                           .seed = options.seed,
                                                                           .n_threads = options.n_threads,
                                                                           .progress = options.progress})});
  return comparison;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
