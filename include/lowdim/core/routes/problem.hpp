#pragma once

#include "lowdim/core/eigen/eigenpairs.hpp"
#include "lowdim/core/fit_context.hpp"
#include "lowdim/core/routes/tall_matrix.hpp"

namespace lowdim::detail {

/// What every route solves: the leading eigenpairs of TᵀT.
template <Real Scalar>
struct Problem {
  const TallMatrix<Scalar>& t;
  PairsNeeded needed;
  FitContext& context;
  double slowness = 1;  ///< Of iteration, once an attempt has given way.
};

}  // namespace lowdim::detail
