#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <vector>

#include "lowdim/detail/base/call.hpp"

namespace lowdim {

/// The normal distribution of the factors given each row.
template <Real Scalar>
struct Posterior {
  Matrix<Scalar> mean = {};                      ///< N x L.
  std::vector<Matrix<Scalar>> covariances = {};  ///< The distinct ones: complete rows all have the first.
  Vector<Index> covariance_index = {};           ///< Which of them each row has.

  /// L x L.
  [[nodiscard]] const Matrix<Scalar>& covariance(Index row = 0) const {
    if (row < 0 || row >= mean.rows())
      detail::Call{"Posterior", "covariance"}.fail<InvalidData>("there is no row ", row, " among ", mean.rows());
    return covariances[static_cast<std::size_t>(covariance_index(row))];
  }
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
