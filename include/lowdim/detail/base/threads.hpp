#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <mutex>
#include <optional>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/base/range.hpp"
#include "lowdim/types.hpp"

#ifdef _OPENMP
#include <omp.h>
#if __has_include(<pthread.h>)
#include <pthread.h>
#endif
#if __has_include(<sys/single_threaded.h>)
#include <sys/single_threaded.h>
#endif
#endif

namespace lowdim::detail {

/// Whether this process was forked from one that had threads. They are gone, and GNU OpenMP would wait for them.
inline bool lost_threads_in_fork = false;

#if defined(_OPENMP) && !defined(_WIN32) && __has_include(<pthread.h>)
inline const int watches_forks = pthread_atfork(nullptr, nullptr, [] {
#if __has_include(<sys/single_threaded.h>)
  if (__libc_single_threaded != 0) return;
#endif
  lost_threads_in_fork = true;
});
#endif

/// Sets the calling thread's OpenMP thread count, which Eigen follows too, until the end of a scope.
/// Zero leaves it as it is.
class ThreadScope {
 public:
#ifdef _OPENMP
  explicit ThreadScope(int threads) : previous_(threads > 0 || lost_threads_in_fork ? omp_get_max_threads() : 0) {
    if (previous_ > 0) omp_set_num_threads(lost_threads_in_fork ? 1 : threads);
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

/// How many threads repay their start on `work`, counted in multiply-adds of the dense product.
LOWDIM_OUTLINE inline Index threads_for([[maybe_unused]] double work) {
#ifdef _OPENMP
  constexpr double work_per_thread = 4e5;  // About ten microseconds.
  if (work < 2 * work_per_thread || omp_in_parallel() != 0 || lost_threads_in_fork) return 1;
  return static_cast<Index>(std::min<double>(omp_get_max_threads(), work / work_per_thread));
#else
  return 1;
#endif
}

/// What one value costs to stream from memory, in the units of `threads_for`.
inline constexpr double work_per_value = 12;

/// Reaches a fit's progress callback from inside solves that know nothing of it. Until the end of its scope, `check`
/// calls `beat` on the thread that made it, at most once every quarter of a second.
class Heartbeat {
 public:
  explicit Heartbeat(FunctionRef<void()> beat) : beat_(beat), outer_(std::exchange(current_, this)) {}
  ~Heartbeat() { current_ = outer_; }
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;

  /// Work calls this between its tasks.
  static void check() {
    Heartbeat* own = current_;
    if (own == nullptr || !own->beat_ || Clock::now() - own->last_ < std::chrono::milliseconds(250)) return;
    own->beat_();
    own->last_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;
  static inline thread_local Heartbeat* current_ = nullptr;

  FunctionRef<void()> beat_;
  Heartbeat* outer_;
  Clock::time_point last_ = Clock::now();
};

/// Whether a thread's teams save time. On a busy machine they can lose far more than they gain, as each waits for a
/// member that has no core. Once they have, the thread works alone for many times that loss, and then tries again.
class TeamRecord {
 public:
  using Clock = std::chrono::steady_clock;

  bool is_resting() const { return credit_.count() == 0 && Clock::now() < resting_until_; }

  /// A team did the `work` of all its members together in the time `taken`.
  void add(Clock::duration work, Clock::duration taken) {
    using namespace std::chrono_literals;
    credit_ = std::min<Clock::duration>(credit_ + work - taken, 20ms);
    if (credit_ > -1ms) return;  // Waking a team takes a fraction of that, and a lost core a few times as long.
    resting_until_ = Clock::now() + std::min<Clock::duration>(-16 * credit_, 500ms);
    credit_ = {};
  }

 private:
  Clock::duration credit_{};
  Clock::time_point resting_until_{};
};

inline thread_local TeamRecord team_record;

/// Runs task(0) .. task(count - 1) in any order. Results are reproducible as long as each task writes only
/// what its number gives it. The first exception is carried out of the parallel region and thrown again.
LOWDIM_OUTLINE inline void parallel_for(Index count, Index threads, FunctionRef<void(Index)> task) {
  const bool rests = std::min(count, threads) > 1 && team_record.is_resting();
  if (std::min(count, threads) <= 1 || rests) {
    const ThreadScope alone(rests ? 1 : 0);  // As within a team, so that the tasks give the same bits.
    for (Index i = 0; i < count; ++i, Heartbeat::check()) task(i);
    return;
  }
  std::exception_ptr failure;
  std::atomic<bool> failed = false;
  // The first round is dealt in order, so that a thread meets the same data in its cache from call to call.
  const Index team = std::min(count, threads);
  std::atomic<Index> next = team;
  using Clock = TeamRecord::Clock;
  std::atomic<Clock::rep> work = 0;
  const Clock::time_point start = Clock::now();
#ifdef _OPENMP
#pragma omp parallel for schedule(static, 1) num_threads(static_cast <int>(team))
#endif
  for (Index first = 0; first < team; ++first) {
    const Clock::time_point joined = Clock::now();
    try {
      for (Index i = first; i < count && !failed; i = next++, Heartbeat::check()) task(i);
    } catch (...) {
      if (!failed.exchange(true)) failure = std::current_exception();
    }
    work += (Clock::now() - joined).count();
  }
  team_record.add(Clock::duration(work), Clock::now() - start);
  if (failure) std::rethrow_exception(failure);
}

/// Cuts 0 .. total - 1 into runs of `length` and visits them in parallel; `work` is that of all together.
LOWDIM_LAZY void parallel_ranges(Index total, Index length, double work, FunctionRef<void(Range)> visit) {
  if (total > 0 && total <= length) return visit({0, total});
  parallel_for(ceil_div(total, length), threads_for(work), [&](Index i) { visit(nth_range(i, length, total)); });
}

/// A value that a fitted model computes when it is first needed, whichever threads ask. A copy starts empty.
template <class Value>
class Once {
 public:
  Once() = default;
  Once(const Once& /*other*/) noexcept {}
  Once& operator=(const Once& /*other*/) noexcept {
    value_.reset();
    is_ready_ = false;
    return *this;
  }

  const Value& get(FunctionRef<Value()> compute) const {
    if (is_ready_) return *value_;
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(compute());
    is_ready_ = true;
    return *value_;
  }

 private:
  mutable std::mutex mutex_;
  mutable std::atomic<bool> is_ready_ = false;
  mutable std::optional<Value> value_;
};

}  // namespace lowdim::detail
