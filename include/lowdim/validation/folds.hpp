#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/selection/cross_validated.hpp"

namespace lowdim {

/// The fold, counted from 0, in which `cross_validate` holds out each of `n_rows` rows under these options.
LOWDIM_LAZY Vector<Index> assign_folds(Index n_rows, const CrossValidationOptions& options);

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/selection/folds_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
