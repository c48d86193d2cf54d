#pragma once

#include <cstdint>

#include "lowdim/detail/covariance/decompose.hpp"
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
template <DenseInput Data>
Comparison compare_rules(const Data& X, const CompareRulesOptions& options = {}) {
  detail::FitContext context({"", "compare_rules"}, options);
  const detail::Input<Data> input(X);
  const detail::Wanted all_values{.choose = [](const Spectrum&) { return Index{1}; }};
  Comparison comparison = compare_rules(
      detail::decompose<double>(detail::MatrixSource(input.view()), {true, options.standardize}, all_values, context)
          .spectrum);
  if (options.replicates == 0) {
    context.tick("done", 1);
    return comparison;
  }
  const ParallelAnalysisOptions shuffles{.replicates = options.replicates, .seed = options.seed};
  comparison.answers.push_back({"parallel analysis", detail::parallel_analysis(input.view(), shuffles, context)});
  return comparison;
}

}  // namespace lowdim
