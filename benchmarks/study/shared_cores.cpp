// Two threads against one, while another program keeps a core busy.

#include <csignal>
#include <sys/wait.h>
#include <unistd.h>

#include "lowdim/pca.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// Times are means, since the best run is one that happened to have both cores.
void shared_cores(benchmark::State& state) {
  const Eigen::MatrixXd X = synthetic(state.range(0), state.range(1));
  const pid_t rival = fork();
  if (rival < 0) return state.SkipWithError("cannot start another process");
  if (rival == 0) {
    // It also ends if this process does.
    for (const pid_t parent = getppid(); getppid() == parent;) continue;
    _exit(0);
  }
  const auto mean_seconds = [&](int threads) {
    PCA<double> pca({.n_components = state.range(2), .n_threads = threads});
    double spent = 0;
    int runs = 0;
    for (; spent < 1; ++runs) spent += seconds_of([&] { pca.fit(X); });
    return spent / runs;
  };
  const double one = mean_seconds(1);
  const double two = mean_seconds(2);
  kill(rival, SIGKILL);
  waitpid(rival, nullptr, 0);
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(two);
  state.counters["two/one"] = two / one;
}
BENCHMARK(shared_cores)
    ->ArgNames({"N", "D", "k"})
    ->Args({900, 130, 10})
    ->Args({1500, 600, 600})
    ->Args({2500, 2500, 10})
    ->Args({30000, 300, 10})
    ->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
