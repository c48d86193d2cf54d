#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <ostream>
#include <string>

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/table.hpp"
#include "lowdim/types.hpp"

namespace lowdim {

/// Entry i tests that canonical correlation i and all later ones are zero, for independent normal rows.
struct Significance {
  Vector<double> wilks_lambda;         ///< Π (1 - ρ²) over those correlations.
  Vector<double> f_statistic;          ///< Rao's approximation, which is exact for one or two columns in a view.
  Vector<double> numerator_degrees;    ///< Of F: the product of the views' ranks, each less i.
  Vector<double> denominator_degrees;  ///< Of F; they need not be whole.
  Vector<double> p_value;              ///< A small one says that pair i is real.
};

/// Prints a table with a row for each pair, counted from 1.
inline std::ostream& operator<<(std::ostream& out, const Significance& tests) {
  detail::Table table({"from pair", "Wilks' lambda", "F", "df1", "df2", "p"});
  for (Index i = 0; i < tests.p_value.size(); ++i) {
    table.add({std::to_string(i + 1), detail::concat(tests.wilks_lambda(i)), detail::concat(tests.f_statistic(i)),
               detail::concat(tests.numerator_degrees(i)), detail::concat(tests.denominator_degrees(i)),
               detail::concat(tests.p_value(i))});
  }
  return out << table;
}

namespace detail {

/// Tests the first `count` of all the `correlations` between views of these ranks, which add up to under `samples`.
inline Significance wilks_tests(const Vector<double>& correlations, Index count, Index x_rank, Index y_rank,
                                double samples) {
  const Vector<double> empty(count);
  Significance tests{empty, empty, empty, empty, empty};
  const double spare = samples - 1 - volume(x_rank + y_rank + 1) / 2;
  double log_lambda = 0;
  for (Index i = correlations.size() - 1; i >= 0; --i) {
    log_lambda += std::log1p(-std::min(correlations(i) * correlations(i), 1 - std::numeric_limits<double>::epsilon()));
    if (i >= count) continue;
    const double p = volume(x_rank - i);
    const double q = volume(y_rank - i);
    const double root = p * q > 2 ? std::sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) : 1;
    const double top = tests.numerator_degrees(i) = p * q;
    const double bottom = tests.denominator_degrees(i) = spare * root - p * q / 2 + 1;
    tests.wilks_lambda(i) = std::exp(log_lambda);
    tests.f_statistic(i) = std::expm1(-log_lambda / root) * bottom / top;
    tests.p_value(i) = f_upper_tail(tests.f_statistic(i), top, bottom);
  }
  return tests;
}

}  // namespace detail
}  // namespace lowdim
