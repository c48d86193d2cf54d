#pragma once

#include <chrono>
#include <utility>

#include "lowdim/detail/base/function_ref.hpp"

namespace lowdim::detail {

/// Keeps a fit's progress callback alive inside solves that know nothing of it. Until the end of its scope, `check`
/// calls `beat` on the thread that made it, whenever a quarter of a second has passed in silence.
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

}  // namespace lowdim::detail
