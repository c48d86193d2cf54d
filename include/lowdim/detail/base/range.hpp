#pragma once

#include <algorithm>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// A run of consecutive indices.
struct Range {
  Index start = 0;
  Index size = 0;

  Index end() const { return start + size; }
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

}  // namespace lowdim::detail
