#pragma once

#include <algorithm>
#include <atomic>
#include <exception>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/types.hpp"

#ifdef _OPENMP
#include <omp.h>
#endif

namespace lowdim::detail {

/// Sets the calling thread's OpenMP thread count, which Eigen follows too, until the end of a scope.
/// Zero leaves it as it is.
class ThreadScope {
 public:
#ifdef _OPENMP
  explicit ThreadScope(int threads) : previous_(threads > 0 ? omp_get_max_threads() : 0) {
    if (previous_ > 0) omp_set_num_threads(threads);
  }
  ~ThreadScope() {
    if (previous_ > 0) omp_set_num_threads(previous_);
  }
#else
  explicit ThreadScope(int /*threads*/) {}
#endif
  ThreadScope(const ThreadScope&) = delete;
  ThreadScope& operator=(const ThreadScope&) = delete;

 private:
  [[maybe_unused]] int previous_ = 0;
};

/// How many threads repay their start on `work`, counted in multiply-adds of the product kernel.
inline Index threads_for([[maybe_unused]] double work) {
#ifdef _OPENMP
  constexpr double work_per_thread = 4e5;  // About ten microseconds.
  if (work < 2 * work_per_thread || omp_in_parallel() != 0) return 1;
  return static_cast<Index>(std::min<double>(omp_get_max_threads(), work / work_per_thread));
#else
  return 1;
#endif
}

/// What one value costs to stream from memory, in the units of `threads_for`.
inline constexpr double work_per_value = 12;

/// Runs task(0) .. task(count - 1) in any order. Results are reproducible as long as each task writes only
/// what its number gives it. The first exception is carried out of the parallel region and thrown again.
inline void parallel_for(Index count, Index threads, FunctionRef<void(Index)> task) {
  if (std::min(count, threads) <= 1) {
    for (Index i = 0; i < count; ++i) task(i);
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  // The first round is dealt in order, so that a thread meets the same data in its cache from call to call.
  const Index team = std::min(count, threads);
  std::atomic<Index> next = team;
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(static_cast <int>(team))
#endif
  for (Index first = 0; first < team; ++first) {
    try {
      for (Index i = first; i < count && !failed; i = next++) task(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
  }
  if (failure) std::rethrow_exception(failure);
}

/// A run of consecutive indices.
struct Range {
  Index start = 0;
  Index size = 0;

  [[nodiscard]] Index end() const { return start + size; }
};

/// The `number`th run when 0 .. total - 1 is cut into runs of `length`.
inline Range nth_range(Index number, Index length, Index total) {
  const Index start = std::min(number * length, total);
  return {start, std::min(length, total - start)};
}

/// The same for any run of indices.
inline Range nth_part(Index number, Index length, Range whole) {
  const Range part = nth_range(number, length, whole.size);
  return {whole.start + part.start, part.size};
}

/// Cuts 0 .. total - 1 into runs of `length` and visits them in parallel; `work` is that of all together.
inline void parallel_ranges(Index total, Index length, double work, FunctionRef<void(Range)> visit) {
  if (total > 0 && total <= length) return visit({0, total});
  parallel_for(ceil_div(total, length), threads_for(work), [&](Index i) { visit(nth_range(i, length, total)); });
}

}  // namespace lowdim::detail
