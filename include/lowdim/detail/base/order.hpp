#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The positions of `keys` from the largest to the smallest, with ties in their own order. This avoids
/// std::stable_sort, in whose libstdc++ 12 code Clang 19 warns.
LOWDIM_LAZY std::vector<Index> falling_order(const Vector<double>& keys) {
  std::vector<Index> order(static_cast<std::size_t>(keys.size()));
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(),
            [&](Index a, Index b) { return keys(a) > keys(b) || (keys(a) == keys(b) && a < b); });
  return order;
}

}  // namespace lowdim::detail
