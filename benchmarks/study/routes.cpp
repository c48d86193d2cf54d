// Gram against covariance against iteration, and how near `automatic` comes to the best of them.

#include <array>
#include <cmath>

#include "lowdim/pca.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// Reports `automatic`'s time, and each route's beside it. The routes take turns, so drift affects all alike.
void compare_routes(benchmark::State& state, const Eigen::MatrixXd& X, Index count) {
  constexpr std::array solvers{Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative};
  Eigen::Array4d best = Eigen::Array4d::Constant(std::numeric_limits<double>::max());
  for (int round = 0; round < 6; ++round) {
    for (Index i = 0; i < best.size(); ++i) {
      if (round > 1 && best(i) > 3 * best.minCoeff()) continue;
      PCA<double> model({.n_components = count, .solver = solvers.at(static_cast<std::size_t>(i))});
      const auto fit = [&] { model.fit(X); };
      best(i) = std::min(best(i), round < 2 ? seconds_of(fit) : best_seconds(fit, 0.1));
      if (i == 0) state.SetLabel(detail::concat(model.report().solver));
    }
  }
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(best(0));
  state.counters["covariance_ms"] = 1000 * best(1);
  state.counters["gram_ms"] = 1000 * best(2);
  state.counters["iterative_ms"] = 1000 * best(3);
  state.counters["automatic/best"] = best(0) / best.tail(3).minCoeff();
}

/// A million values, with N / D from 1/100 to 100.
void crossover(benchmark::State& state) {
  compare_routes(state, synthetic(state.range(0), 1'000'000 / state.range(0)), 10);
}
BENCHMARK(crossover)
    ->ArgName("N")
    ->ArgsProduct({{100, 180, 320, 560, 800, 1000, 1250, 1800, 3200, 5600, 10000}})
    ->Apply(self_timed);

/// Shapes where iteration may or may not pay, on a falling spectrum and on pure noise.
void choice(benchmark::State& state) {
  const Index rows = state.range(0);
  const Index cols = state.range(1);
  compare_routes(state, state.range(3) == 0 ? synthetic(rows, cols) : detail::Random(0).normal(rows, cols),
                 state.range(2));
}
BENCHMARK(choice)
    ->ArgNames({"N", "D", "k", "flat"})
    ->ArgsProduct({{700, 2300}, {450, 1500, 4100}, {2, 30, 150}, {0, 1}})
    ->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
