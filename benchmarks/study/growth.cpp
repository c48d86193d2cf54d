// How time and memory grow with the rows, the columns and the threads.

#include <thread>

#include "lowdim/pca.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

void growth(benchmark::State& state, Solver solver) {
  const Eigen::MatrixXd X = synthetic(state.range(0), state.range(1));
  const auto fit_on = [&](int threads) {
    return [&X, solver, threads] { PCA<double>({.n_components = 10, .solver = solver, .n_threads = threads}).fit(X); };
  };
  state.counters["added_MB"] = peak_megabytes(fit_on(2));
  state.counters["speedup_on_2"] = best_seconds(fit_on(1), 0.5) / report_best(state, fit_on(2), 0.5);
  // A thread of its own gets a team of its own, which ends with it and so cannot slow what follows.
  state.counters["added_MB_on_64"] = peak_megabytes([&] { std::thread(fit_on(64)).join(); });
}

void sized(benchmark::internal::Benchmark* entry) {
  self_timed(entry);
  entry->ArgNames({"N", "D"});
}

BENCHMARK_CAPTURE(growth, covariance, Solver::covariance)
    ->Args({30'000, 210})
    ->Args({300'000, 210})
    ->Args({30'000, 2100})
    ->Apply(sized);
BENCHMARK_CAPTURE(growth, gram, Solver::gram)
    ->Args({210, 30'000})
    ->Args({2100, 30'000})
    ->Args({210, 300'000})
    ->Apply(sized);
BENCHMARK_CAPTURE(growth, iterative, Solver::iterative)
    ->Args({3000, 3000})
    ->Args({30'000, 3000})
    ->Args({3000, 30'000})
    ->Apply(sized);

}  // namespace
}  // namespace lowdim::bench
