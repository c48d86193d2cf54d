#pragma once

#include <algorithm>
#include <cstddef>

#include "lowdim/detail/simd/cpu.hpp"

namespace lowdim::detail {

/// Brings a block of memory into the cache in short bursts. The dense product fetches the next block while it
/// multiplies this one, so that waiting for memory and arithmetic overlap.
class Prefetcher {
 public:
  Prefetcher() = default;

  /// `count` lines of `length` bytes, `stride` bytes apart.
  Prefetcher(const std::byte* start, Index length, Index stride, Index count)
      : start_(start),
        length_(stride == length ? length * count : length),
        stride_(stride),
        lines_(stride == length ? 1 : count) {}

  /// Sizes the bursts so that so many of them cover the block, as far as the memory system keeps up.
  LOWDIM_INLINE void spread_over(Index bursts) {
    if (is_done()) return;
    burst_ =
        std::min<Index>(ceil_div(lines_ * ceil_div(length_, cache_line), std::max<Index>(bursts, 1)), longest_burst);
  }

  bool is_done() const { return line_ >= lines_; }

  LOWDIM_INLINE void fetch_burst() {
    for (Index bytes = burst_ * cache_line; bytes > 0 && !is_done();) {
      const std::byte* line = start_ + line_ * stride_;
      const Index end = std::min(length_, offset_ + bytes);
      bytes -= end - offset_;
      Index offset = offset_;
      for (; offset < end; offset += cache_line) LOWDIM_PREFETCH(line + offset, 2);
      offset_ = offset < length_ ? offset : 0;
      if (offset >= length_) ++line_;
    }
  }

 private:
  static constexpr Index cache_line = 64;
  static constexpr Index longest_burst = 32;

  const std::byte* start_ = nullptr;
  Index length_ = 0;
  Index stride_ = 0;
  Index lines_ = 0;
  Index line_ = 0;
  Index offset_ = 0;
  Index burst_ = 0;
};

}  // namespace lowdim::detail
