#pragma once

#include "lowdim/pca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

/// `rank` normal factors with normal loadings, plus normal noise.
inline MatrixXd planted(Index rows, Index cols, Index rank, double noise, std::uint64_t seed) {
  return times(normal(rows, rank, 3 * seed), normal(rank, cols, 3 * seed + 1)) +
         noise * normal(rows, cols, 3 * seed + 2);
}

inline Spectrum spectrum_of_data(const MatrixXd& X) { return PCA<double>().fit(X).spectrum(); }

}  // namespace lowdim::test
