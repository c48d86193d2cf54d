#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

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
  Index max_components = 0;         ///< Where the curve ends, if the rows allow. 0 goes on until it has turned.
  Index folds = 5;                  ///< From 2 to the count of rows, or of groups.
  Split split = Split::shuffled;    ///< Use `contiguous` for a time series.
  std::vector<Index> groups = {};   ///< Any label for each row; rows with the same one are held out together.
  bool one_standard_error = false;  ///< Choose the fewest components within one standard error of the best.
  std::uint64_t seed = 0;           ///< For dealing the folds; the fits keep the model's.
  int n_threads = 0;                ///< 0 takes the model's.
  ProgressCallback progress = {};   ///< Told of the folds; the model's own is not called.
};

/// As `n_components`, it has a fit choose the count as `cross_validate` would with these options, and at least 1.
using CrossValidated = CrossValidationOptions;

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
