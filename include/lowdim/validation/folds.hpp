#pragma once

#include <cstdint>
#include <vector>

#include "lowdim/progress.hpp"
#include "lowdim/types.hpp"

namespace lowdim {

/// How rows, or groups of rows, are dealt to folds.
enum class Split {
  shuffled,       ///< At random, from the seed.
  contiguous,     ///< In runs, for rows whose neighbours are alike. The first runs are the longer ones.
  leave_one_out,  ///< Each is a fold by itself; `folds` is not used.
};

/// For `cross_validate` and `assign_folds`.
struct CrossValidationOptions {
  Index max_components = 10;        ///< The curve ends here, or earlier if a fold's training rows allow no more.
  Index folds = 5;                  ///< From 2 to the count of rows, or of groups.
  Split split = Split::shuffled;    ///< Use `contiguous` for a time series.
  std::vector<Index> groups = {};   ///< Any label for each row; rows with the same one are held out together.
  bool one_standard_error = false;  ///< Choose the fewest components within one standard error of the best.
  std::uint64_t seed = 0;           ///< For dealing the folds; the fits keep the model's.
  int n_threads = 0;                ///< 0 takes the model's.
  ProgressCallback progress = {};   ///< Told of the folds; the model's own is not called.
};

/// The fold, counted from 0, in which `cross_validate` holds out each of `n_rows` rows under these options.
LOWDIM_LAZY Vector<Index> assign_folds(Index n_rows, const CrossValidationOptions& options);

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/validation/folds_definitions.hpp"
#endif
