#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>

#include "lowdim/selection/selection.hpp"

namespace lowdim {

/// The scree table. Entry i of each column is about component i + 1.
struct Scree {
  Vector<double> variance;    ///< The spectrum's values, largest first.
  Vector<double> share;       ///< Of the total variance, from 0 to 1.
  Vector<double> cumulative;  ///< The share of the components up to this one.
  Vector<double> residual;    ///< The variance that the components up to this one leave unexplained.
};

/// Shares are of the data's total variance. With `max_components`, only that many values are listed, and shares
/// and residuals are of their sum.
LOWDIM_LAZY Scree scree(const Spectrum& spectrum, Index max_components = 0) {
  const detail::Call call{"", "scree"};
  detail::check_spectrum(spectrum, call);
  const Spectrum shown =
      max_components == 0 ? spectrum : Spectrum::from_values(detail::leading_values(spectrum, max_components, call));
  const Index size = shown.values.size();
  Scree table{shown.values, Vector<double>(size), Vector<double>(size), Vector<double>(size)};
  double explained = 0;
  for (Index i = 0; i < size; ++i) {
    explained += shown.values(i);
    table.share(i) = shown.share(shown.values(i));
    table.cumulative(i) = std::min(1.0, shown.share(explained));
  }
  // Summed from the small end, a tiny residual keeps its digits.
  double residual = shown.complete ? 0 : std::max(0.0, shown.total_variance - explained);
  for (Index i = size - 1; i >= 0; --i) {
    table.residual(i) = residual;
    residual += shown.values(i);
  }
  return table;
}

namespace detail {

/// Prints the first `count` rows.
LOWDIM_LAZY void print_scree(std::ostream& out, const Scree& scree, Index count) {
  Table table({"component", "std dev", "variance", "share", "cumulative", "residual"});
  for (Index i = 0; i < std::min(count, scree.variance.size()); ++i)
    table.add({std::to_string(i + 1), concat(std::sqrt(scree.variance(i))), concat(scree.variance(i)),
               with_decimals(100 * scree.share(i), 2) + '%', with_decimals(100 * scree.cumulative(i), 2) + '%',
               concat(scree.residual(i))});
  out << table;
}

}  // namespace detail

/// Prints every row, with standard deviations too and shares in percent.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const Scree& scree) {
  detail::print_scree(out, scree, scree.variance.size());
  return out;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
