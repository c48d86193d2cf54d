#include "lowdim/polychoric.hpp"
#include "lowdim/robust_pca.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

/// R's fit flags the rows too, so that is timed. The first tenth of them are the outliers.
void robust_pca(benchmark::State& state, Index count) {
  const auto X = load("X");
  race(
      state, [&] { return RobustPCA<double>({.n_components = count}).fit(X).outliers(X); },
      [](const Flags& flags) { return flags.head(flags.size() / 10).count(); });
}

void ordinal_items(benchmark::State& state) {
  const auto X = load("X");
  race(
      state, [&] { return polychoric(X); }, [](const Moments<double>& moments) { return moments.covariance().sum(); });
}

BENCHMARK_CAPTURE(robust_pca, , 5)->Name("robust PCA, tall")->Apply(self_timed);
BENCHMARK_CAPTURE(robust_pca, , 3)->Name("robust PCA, wide")->Apply(self_timed);
BENCHMARK(ordinal_items)->Name("polychoric")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
