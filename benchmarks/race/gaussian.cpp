#include "lowdim/bayesian_pca.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

/// The peers fill the holes as they fit, so that is timed too.
template <class Model>
void gaussian_impute(benchmark::State& state) {
  const auto X = load("X");
  const auto truth = load("truth");
  race(
      state, [&] { return Model({.n_components = 10}).fit(X).impute(X); },
      [&](const Eigen::MatrixXd& filled) { return (filled - truth).norm(); });
}

void gaussian_factors(benchmark::State& state, Index count) {
  const auto X = load("X");
  race(
      state, [&] { return FactorAnalysis<double>({.n_components = count}).fit(X); },
      [](const FactorAnalysis<double>& model) { return model.uniquenesses().sum(); });
}

BENCHMARK(gaussian_impute<PPCA<double>>)->Name("PPCA, missing")->Apply(self_timed);
BENCHMARK(gaussian_impute<BayesianPCA<double>>)->Name("Bayesian PCA")->Apply(self_timed);
BENCHMARK_CAPTURE(gaussian_factors, , 10)->Name("factor analysis")->Apply(self_timed);
BENCHMARK_CAPTURE(gaussian_factors, , 5)->Name("questionnaire")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
