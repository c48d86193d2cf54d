#pragma once

#include <cstdint>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/gaussian/ordinal_pair.hpp"
#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/polychoric.hpp"

namespace lowdim::detail {

/// A column of answers, each as its place among the column's different values. One past the last place means missing.
struct OrdinalItem {
  std::vector<std::uint8_t> answers;
  Levels levels;

  Index n_levels() const { return levels.shares.size(); }

  LOWDIM_LAZY static OrdinalItem read(const MatrixView& rows, Index column, Index max_levels, const Call& call) {
    const Matrix<double> values = to_matrix<double>(rows.col_range({column, 1}));
    std::vector<double> seen;
    const auto place_of = [&](double value) { return std::lower_bound(seen.begin(), seen.end(), value); };
    for (Index i = 0; i < values.size(); ++i) {
      if (is_nan(values(i)) || std::find(seen.begin(), seen.end(), values(i)) != seen.end()) continue;
      if (!is_finite(values(i))) reject_cell(i, column, values(i), call);
      if (length_of(seen) == max_levels)
        call.fail<InvalidData>(call.column(column), " has more than ", max_levels,
                               " levels, so it is hardly an ordinal item; leave it out, group its values, or raise "
                               "max_levels");
      seen.insert(place_of(values(i)), values(i));
    }
    if (seen.empty()) call.fail<InvalidData>(call.column(column), " has no answers; leave it out");
    std::vector<std::uint8_t> answers(static_cast<std::size_t>(values.size()));
    Vector<double> counts = Vector<double>::Zero(length_of(seen));
    for (Index i = 0; i < values.size(); ++i) {
      const Index level = is_nan(values(i)) ? counts.size() : static_cast<Index>(place_of(values(i)) - seen.begin());
      answers[static_cast<std::size_t>(i)] = static_cast<std::uint8_t>(level);
      if (level < counts.size()) counts(level) += 1;
    }
    return {std::move(answers), Levels::from_counts(counts)};
  }
};

/// Stands for the correlation of two items that nobody answered both of.
inline constexpr double never_together = 2;

LOWDIM_LAZY_MATH double polychoric_of_pair(const OrdinalItem& first, const OrdinalItem& second) {
  if (first.n_levels() == 1 || second.n_levels() == 1) return 0;
  Matrix<Index> counts = Matrix<Index>::Zero(first.n_levels() + 1, second.n_levels() + 1);
  const Index stride = counts.rows();
  for (std::size_t i = 0; i < first.answers.size(); ++i) ++counts.data()[first.answers[i] + stride * second.answers[i]];
  Matrix<Double> both = counts.topLeftCorner(first.n_levels(), second.n_levels()).template cast<Double>();
  return both.sum() == 0 ? never_together
                         : OrdinalPair<Double>(std::move(both), first.levels, second.levels).correlation();
}

/// How many rows have any answer.
LOWDIM_LAZY Index count_respondents(const std::vector<OrdinalItem>& items) {
  Index count = 0;
  for (std::size_t i = 0; i < items.front().answers.size(); ++i) {
    const auto is_answered = [&](const OrdinalItem& item) { return item.answers[i] < item.n_levels(); };
    count += std::any_of(items.begin(), items.end(), is_answered) ? 1 : 0;
  }
  return count;
}

LOWDIM_LAZY_MATH Moments<double> polychoric_moments(const MatrixView& rows, const PolychoricOptions& options) {
  const FitContext context({"", "polychoric", options.feature_names}, options);
  const Index width = rows.cols();
  context.check_shape(rows.rows(), width);
  if (options.max_levels < 2 || options.max_levels > 255)
    context.fail<InvalidOption>("max_levels is ", options.max_levels, "; it must be 2 to 255");
  if (width > largest_dense_order)
    context.fail<InvalidData>("there are ", width, " items, and the limit is ", largest_dense_order,
                              "; rows are people and columns are items");
  std::vector<OrdinalItem> items;
  for (Index j = 0; j < width; ++j) {
    context.tick("levels", as_double(j) / as_double(width));
    items.push_back(OrdinalItem::read(rows, j, options.max_levels, context));
  }
  const Index respondents = count_respondents(items);
  context.check_shape(respondents, width);

  Matrix<Double> correlations = Matrix<Double>::Identity(width, width);
  for (Index j = 1; j < width; ++j) {
    context.tick("correlations", product_of(j, j) / product_of(width, width));
    const OrdinalItem& item = items[static_cast<std::size_t>(j)];
    // A pair takes a pass over the answers, and a few hundred exponentials for each cell of its table.
    const double work = 40 * as_double(rows.rows()) + 2e4 * product_of(item.n_levels(), item.n_levels());
    parallel_for(j, threads_for(work * as_double(j)), [&](Index i) {
      correlations(i, j) = correlations(j, i) = polychoric_of_pair(items[static_cast<std::size_t>(i)], item);
    });
    for (Index i = 0; i < j; ++i) {
      if (correlations(i, j) == never_together)
        context.fail<InvalidData>("nobody answered both ", context.column(i), " and ", context.column(j),
                                  ", so they have no correlation; leave one out, or give FactorAnalysis the rows");
    }
  }
  context.tick("smoothing", 0);
  Moments<Double> result = Moments<Double>::from_smoothed_covariance(correlations, respondents);
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail

template <class>
lowdim::Moments<double> lowdim::polychoric(const detail::Rows& X, const PolychoricOptions& options) {
  return detail::polychoric_moments(X.view(), options);
}
