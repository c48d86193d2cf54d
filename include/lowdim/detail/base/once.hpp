#pragma once

#include <atomic>
#include <mutex>
#include <optional>

#include "lowdim/detail/base/function_ref.hpp"

namespace lowdim::detail {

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
