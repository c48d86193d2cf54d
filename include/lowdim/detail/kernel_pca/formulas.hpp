#pragma once

// Steps for `elementwise` that turn a line of inner products or distances into kernel values.

#include "lowdim/detail/simd/elementwise.hpp"

namespace lowdim::detail {

/// exp(-gamma d) - 1. If there are `squares`, the values are x · y and d = ‖x‖² + ‖y‖² - 2 x · y; else they are d.
struct DecayFormula {
  double* values;
  double gamma;
  const double* squares = nullptr;
  double own_square = 0;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    Lanes<double, Count> value;
    load_lanes(value, values + i);
    if (squares != nullptr) {
      Lanes<double, Count> square;
      load_lanes(square, squares + i);
      value = (square + own_square) - 2 * value;
    }
    value *= gamma;
    LaneMath<double, Count>::decay_minus_one(value);
    store_lanes(values + i, value);
  }
};

/// (gamma x · y + coef0) ^ degree by repeated squaring, or its tanh if the degree is 0.
struct ProductFormula {
  double* values;
  double gamma;
  double coef0;
  int degree;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    Lanes<double, Count> base;
    load_lanes(base, values + i);
    base = gamma * base + coef0;
    Lanes<double, Count> value = base;
    if (degree == 0) LaneMath<double, Count>::tanh(value);
    for (int left = degree - 1; left > 0; left /= 2, base *= base) {
      if (left % 2 == 1) value *= base;
    }
    store_lanes(values + i, value);
  }
};

}  // namespace lowdim::detail
