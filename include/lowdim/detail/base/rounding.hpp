#pragma once

// Differences such as (x - high) - low keep their digits only in that order, which -ffast-math may change.

#include "lowdim/detail/base/compiler.hpp"

namespace lowdim::detail {

/// Makes the compiler finish computing `value`, a number or a register, before it is used. Free without -ffast-math.
template <class Value>
LOWDIM_INLINE void settle([[maybe_unused]] Value& value) {
#if defined(LOWDIM_GNU_EXTENSIONS) && (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__))
  __asm__("" : "+m"(value));
#endif
}

/// a - b, which is not regrouped with what is added to it.
template <class Number>
Number difference(Number a, Number b) {
  Number result = a - b;
  settle(result);
  return result;
}

}  // namespace lowdim::detail
