#pragma once

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/covariance/tall_matrix.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"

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
