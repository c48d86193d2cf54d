#pragma once

// Differences such as (x - high) - low keep their digits only in that order, which -ffast-math may change.

namespace lowdim::detail {

/// Makes the compiler finish computing `value`, a number or a register, before it is used. Free without -ffast-math.
template <class Value>
[[gnu::always_inline]] inline void settle([[maybe_unused]] Value& value) {
#if defined(__GNUC__) && (defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__))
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
