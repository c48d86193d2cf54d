#pragma once

#include <map>
#include <numeric>
#include <queue>
#include <utility>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim::detail {

/// The group of each of `samples`, numbered in order of appearance. Without labels a row is its own group.
LOWDIM_LAZY Vector<Index> number_groups(const std::vector<Index>& samples, const std::vector<Index>& labels) {
  Vector<Index> group(length_of(samples));
  std::map<Index, Index> numbers;
  for (Index i = 0; const Index row : samples) {
    group(i) =
        labels.empty() ? i : numbers.emplace(labels[static_cast<std::size_t>(row)], length_of(numbers)).first->second;
    ++i;
  }
  return group;
}

/// Gives each group, largest first and otherwise at random, to the fold that has the fewest rows so far.
LOWDIM_LAZY Vector<Index> deal_shuffled(const Vector<Index>& sizes, Index folds, std::uint64_t seed) {
  Vector<Index> order(sizes.size());
  Random random(seed);
  for (Index i = 0; i < order.size(); ++i) {
    order(i) = i;
    std::swap(order(i), order(random.below(i + 1)));
  }
  if (sizes.maxCoeff() > 1) order = order(falling_order(sizes(order).cast<double>())).eval();
  using Load = std::pair<Index, Index>;  // Rows, and the fold that has them.
  std::priority_queue<Load, std::vector<Load>, std::greater<>> loads;
  for (Index fold = 0; fold < folds; ++fold) loads.emplace(0, fold);
  Vector<Index> fold_of(sizes.size());
  for (const Index group : order) {
    const Load lightest = loads.top();
    loads.pop();
    fold_of(group) = lightest.second;
    loads.emplace(lightest.first + sizes(group), lightest.second);
  }
  return fold_of;
}

LOWDIM_LAZY Vector<Index> deal_in_runs(Index groups, Index folds) {
  Vector<Index> fold_of(groups);
  for (Index fold = 0, start = 0; fold < folds; ++fold) {
    const Index length = ceil_div(groups - start, folds - fold);
    fold_of.segment(std::exchange(start, start + length), length).setConstant(fold);
  }
  return fold_of;
}

/// The folds of `samples`, which are some or all of so many `rows`.
LOWDIM_LAZY Vector<Index> deal_folds(Index rows, const std::vector<Index>& samples,
                                     const CrossValidationOptions& options, const Call& call) {
  if (samples.size() < 3)
    call.fail<InvalidData>("the data has ", samples.size(), " rows", length_of(samples) < rows ? " with a value" : "",
                           "; cross-validation needs at least 3");
  if (!options.groups.empty() && length_of(options.groups) != rows)
    call.fail<InvalidOption>("groups has ", options.groups.size(), " labels but the data has ", rows,
                             " rows; give one for each");
  Vector<Index> group = number_groups(samples, options.groups);
  const Index groups = group.maxCoeff() + 1;
  const Index folds = options.split == Split::leave_one_out ? groups : options.folds;
  if (folds < 2 || folds > groups)
    call.fail<InvalidOption>("folds is ", folds, " and the data has ", groups,
                             options.groups.empty() ? " rows" : " groups",
                             "; there must be at least 2 folds, and none may be empty");
  Vector<Index> sizes = Vector<Index>::Zero(groups);
  for (const Index number : group) ++sizes(number);
  const Vector<Index> fold_of =
      options.split == Split::shuffled ? deal_shuffled(sizes, folds, options.seed) : deal_in_runs(groups, folds);
  for (Index& number : group) number = fold_of(number);
  return group;
}

}  // namespace lowdim::detail

template <class>
lowdim::Vector<lowdim::Index> lowdim::assign_folds(Index n_rows, const CrossValidationOptions& options) {
  std::vector<Index> all(static_cast<std::size_t>(std::max<Index>(n_rows, 0)));
  std::iota(all.begin(), all.end(), 0);
  return detail::deal_folds(n_rows, all, options, {"", "assign_folds"});
}
