#pragma once

#include <algorithm>
#include <map>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// A count from 1 to `most` with a low `cost`, where each cost takes a fit. From `guess` it walks downhill in steps
/// that double, then halves them until they are under an eighth of the count. A good guess takes three fits.
LOWDIM_LAZY Index best_count(Index guess, Index most, FunctionRef<double(Index)> cost) {
  std::map<Index, double> known;
  const auto cost_of = [&](Index count) { return known.contains(count) ? known[count] : known[count] = cost(count); };
  Index best = std::clamp<Index>(guess, 1, most);
  bool is_bracketed = false;
  for (Index step = std::max<Index>(1, best / 8); step > 0 && (!is_bracketed || step >= best / 8);) {
    const Index from = best;
    // Fewer components are the cheaper fit, unless the walk is already going up.
    for (const Index way : {from > guess ? 1 : -1, from > guess ? -1 : 1}) {
      const Index count = std::clamp<Index>(from + way * step, 1, most);
      if (best == from && count != from && cost_of(count) < cost_of(from)) best = count;
    }
    is_bracketed = is_bracketed || best == from;
    step = !is_bracketed ? 2 * step : best == from ? step / 2 : std::max<Index>(1, step / 2);
  }
  return best;
}

}  // namespace lowdim::detail
