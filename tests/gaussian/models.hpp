#pragma once

#include "csv.hpp"
#include "lowdim/bayesian_pca.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"
#include "support/dense_gaussian.hpp"
#include "support/notes.hpp"

namespace lowdim::test {

/// Normal factors with normal loadings, plus spherical noise.
inline MatrixXd factor_data(Index rows, Index cols, Index factors, std::uint64_t seed, double noise = 1) {
  return Truth{normal(cols, factors, seed), VectorXd::Constant(cols, noise)}.draw(rows, seed);
}

/// A fitted model's parameters, for the oracle.
template <class Model>
Truth parameters_of(const Model& model) {
  Truth truth{model.loadings(), VectorXd::Ones(model.n_features()), model.mean()};
  if constexpr (requires { model.factor_correlations(); }) {
    truth.noise = model.noise_variance();
    truth.phi = model.factor_correlations();
  } else {
    truth.noise *= model.noise_variance();
  }
  return truth;
}

inline MatrixXd reference_values(const std::string& name) {
  return read_csv("tests/data/reference/" + name + ".csv").values;
}

}  // namespace lowdim::test
