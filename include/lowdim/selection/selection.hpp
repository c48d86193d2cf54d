#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <concepts>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/base/table.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim {

/// A choice of dimension, with the evidence for it.
struct Selection {
  Index n_components = 0;               ///< The choice. A rule keeps at least 1; a test of the data may keep 0.
  Vector<double> curve = {};            ///< `curve(i)` is the criterion for `first` + i components.
  std::string criterion = {};           ///< What the curve measures.
  Vector<double> standard_errors = {};  ///< One for each point of the curve, or empty.
  Index first = 1;  ///< The count that `curve(0)` is for: 1, or 0 where a model without components is judged too.
  Vector<double> threshold = {};  ///< What each point of the curve has to exceed, or empty.
};

/// A callable that takes a `Spectrum` and returns a `Selection` or a count.
template <class T>
concept Rule = std::invocable<const T&, const Spectrum&> &&
    (std::same_as<std::invoke_result_t<const T&, const Spectrum&>, Selection> ||
     std::integral<std::invoke_result_t<const T&, const Spectrum&>>);

namespace detail {

LOWDIM_LAZY void check_spectrum(const Spectrum& spectrum, const Call& call) {
  const Vector<double>& values = spectrum.values;
  if (values.size() == 0) call.fail<InvalidData>("the spectrum has no values");
  for (Index i = 0; i < values.size(); ++i) {
    if (!is_finite(values(i)) || values(i) < 0 || (i > 0 && values(i) > values(i - 1)))
      call.fail<InvalidData>("value ", i, " of the spectrum is ", values(i),
                             "; variances must be finite, not negative, and largest first");
  }
  if (!is_finite(spectrum.total_variance) || spectrum.total_variance < 0.99 * values.sum())
    call.fail<InvalidData>("total_variance is ", spectrum.total_variance, " but the values add up to ", values.sum(),
                           "; set it, or use Spectrum::from_values");
}

/// For rules that use N and D as well as the values.
LOWDIM_LAZY void check_shape(const Spectrum& spectrum, const Call& call) {
  if (spectrum.sample_size() <= 1 || spectrum.n_features < spectrum.values.size())
    call.fail<InvalidData>("the spectrum has ", spectrum.values.size(), " values, but a sample size of ",
                           spectrum.sample_size(), " and ", spectrum.n_features,
                           " features; set n_samples and n_features to the data's");
}

/// The values that a rule looks at: the first `most`, or all of them if that is zero. Throws if some are not known.
LOWDIM_LAZY Vector<double> leading_values(const Spectrum& spectrum, Index most, const Call& call) {
  check_spectrum(spectrum, call);
  if (most < 0) call.fail<InvalidOption>("max_components is ", most, "; give a positive count, or 0 for all");
  const Index known = spectrum.values.size();
  if (!spectrum.complete && (most == 0 || most > known))
    call.fail<InvalidOption>("the spectrum is partial: it has only the first ", known,
                             " values; give the rule as n_components, or fit with n_components unset");
  return spectrum.values.head(most == 0 ? known : std::min(most, known));
}

/// The selection at the first largest value of a curve; one component if the curve is empty.
inline Selection select_peak(Vector<double> curve, std::string criterion) {
  const auto peak = static_cast<Index>(std::max_element(curve.data(), curve.data() + curve.size()) - curve.data());
  return {peak + 1, std::move(curve), std::move(criterion)};
}

}  // namespace detail

/// Applies a rule to a spectrum.
template <Rule Chooser>
Selection select(const Spectrum& spectrum, const Chooser& rule) {
  detail::check_spectrum(spectrum, {"", "select"});
  if constexpr (std::integral<decltype(rule(spectrum))>) {
    return {.n_components = static_cast<Index>(rule(spectrum))};
  } else {
    return rule(spectrum);
  }
}

/// Prints the count, then the curve as a table with the choice marked.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const Selection& selection) {
  out << "n_components: " << std::to_string(selection.n_components) << '\n';
  if (selection.curve.size() == 0) return out;
  std::vector<std::string> header{"components", selection.criterion};
  if (selection.standard_errors.size() > 0) header.emplace_back("standard error");
  if (selection.threshold.size() > 0) header.emplace_back("threshold");
  detail::Table table(std::move(header));
  for (Index i = 0; i < selection.curve.size(); ++i) {
    std::vector<std::string> row{std::to_string(selection.first + i)};
    for (const Vector<double>* column : {&selection.curve, &selection.standard_errors, &selection.threshold}) {
      if (i < column->size()) row.push_back(detail::concat((*column)(i)));
    }
    if (selection.first + i == selection.n_components) row.emplace_back("<- chosen");
    table.add(std::move(row));
  }
  return out << table;
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
