#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <ostream>
#include <string>
#include <vector>

#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// What several methods choose for one data set. It prints as a table.
struct Comparison {
  /// One row of the table: a name and what it chose.
  struct Answer {
    std::string method;   ///< The rule's name.
    Selection selection;  ///< Its choice, and the curve behind that.
  };

  Spectrum spectrum;                 ///< What the shares in the table are taken from.
  std::vector<Answer> answers = {};  ///< Add your own, such as a cross-validation, to see it beside the others.
};

/// Applies every rule to a complete spectrum.
LOWDIM_LAZY Comparison compare_rules(const Spectrum& spectrum) {
  detail::leading_values(spectrum, 0, {"", "compare_rules"});
  return {spectrum,
          {{"Minka", Minka{}(spectrum)},
           {"Gavish-Donoho", GavishDonoho{}(spectrum)},
           {"profile likelihood", ProfileLikelihood{}(spectrum)},
           {"scree elbow", ScreeElbow{}(spectrum)},
           {"95% of the variance", VarianceFraction{0.95}(spectrum)}}};
}

/// Prints each method's count, and the share of the variance that it keeps.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const Comparison& comparison) {
  const Spectrum& spectrum = comparison.spectrum;
  detail::Table table({"method", "components", "share of variance"});
  for (const Comparison::Answer& answer : comparison.answers) {
    const Index count = answer.selection.n_components;
    const double kept = spectrum.values.head(std::clamp<Index>(count, 0, spectrum.values.size())).sum();
    table.add({answer.method, std::to_string(count), detail::with_decimals(100 * spectrum.share(kept), 1) + '%'});
  }
  return out << detail::concat(spectrum.n_samples, " samples x ", spectrum.n_features, " features, of rank ",
                               spectrum.rank(), '\n')
             << table;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
