#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <benchmark/benchmark.h>
#include <chrono>
#include <fstream>
#include <limits>
#include <malloc.h>
#include <string>

namespace lowdim::bench {

template <class Scalar>
using RowMajorMatrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

template <class Action>
double seconds_of(const Action& action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

/// The best of at least three runs, and of as many more as fit in `budget` seconds; one run if that takes over five.
template <class Action>
double best_seconds(const Action& action, double budget = 1) {
  double best = std::numeric_limits<double>::max();
  double spent = 0;
  for (int run = 0; (run < 3 && spent < 5) || spent < budget; ++run) {
    const double seconds = seconds_of(action);
    best = std::min(best, seconds);
    spent += seconds;
  }
  return best;
}

/// A line of Linux's /proc/self/status, in megabytes.
inline double status_megabytes(const std::string& key) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != key) continue;
  double kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024 / 1e6;
}

/// The most resident memory that `action` adds to the process.
template <class Action>
double peak_megabytes(const Action& action) {
  malloc_trim(0);
  std::ofstream("/proc/self/clear_refs") << "5";  // Resets the high-water mark.
  const double before = status_megabytes("VmRSS:");
  action();
  return status_megabytes("VmHWM:") - before;
}

/// Reports the best time of `action` as the benchmark's time, and returns it.
template <class Action>
double report_best(benchmark::State& state, const Action& action, double budget = 1) {
  const double best = best_seconds(action, budget);
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(best);
  return best;
}

/// For benchmarks that use `report_best`: `BENCHMARK(name)->Apply(self_timed)`.
inline void self_timed(benchmark::internal::Benchmark* entry) {
  entry->UseManualTime()->Iterations(1)->Unit(benchmark::kMillisecond);
}

}  // namespace lowdim::bench
