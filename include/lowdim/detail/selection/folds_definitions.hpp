#pragma once

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim::detail {

/// 0 .. count - 1 in a random order.
LOWDIM_LAZY Vector<Index> shuffled_order(Index count, Random random) {
  Vector<Index> order(count);
  for (Index i = 0; i < count; ++i) {
    order(i) = i;
    std::swap(order(i), order(random.below(i + 1)));
  }
  return order;
}

LOWDIM_LAZY void check_groups(const std::vector<Index>& labels, Index rows, const Call& call) {
  if (!labels.empty() && length_of(labels) != rows)
    call.fail<InvalidOption>("groups has ", labels.size(), " labels but the data has ", rows,
                             " rows; give one for each");
}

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

/// The class of each group: of its rows' classes, the one with the fewest rows in all. Without classes, 0.
LOWDIM_LAZY Vector<Index> classes_of_groups(const Vector<Index>& group, const std::vector<Index>& samples,
                                            const Vector<Index>& classes) {
  Vector<Index> found = Vector<Index>::Constant(group.maxCoeff() + 1, classes.size() > 0 ? -1 : 0);
  if (classes.size() == 0) return found;
  Vector<Index> sizes = Vector<Index>::Zero(classes.maxCoeff() + 1);
  for (const Index row : samples) ++sizes(classes(row));
  for (Index i = 0; const Index row : samples) {
    Index& own = found(group(i++));
    if (own < 0 || sizes(classes(row)) < sizes(own)) own = classes(row);
  }
  return found;
}

/// Gives each group, class by class, largest first and otherwise at random, to the fold that has the fewest rows of its
/// class so far, and among those the fewest in all.
LOWDIM_LAZY Vector<Index> deal_shuffled(const Vector<Index>& sizes, const Vector<Index>& classes, Index folds,
                                        std::uint64_t seed) {
  Vector<Index> order = shuffled_order(sizes.size(), Random(seed));
  if (sizes.maxCoeff() > 1) order = order(falling_order(sizes(order).cast<double>())).eval();
  if (classes.maxCoeff() > 0) order = order(falling_order(classes(order).cast<double>())).eval();
  using Load = std::array<Index, 3>;  // Rows of the class, all rows, and the fold that has them.
  std::vector<Load> loads;            // A heap.
  for (Index fold = 0; fold < folds; ++fold) loads.push_back({0, 0, fold});
  Vector<Index> fold_of(sizes.size());
  for (Index current = -1; const Index group : order) {
    if (std::exchange(current, classes(group)) != classes(group)) {
      for (Load& load : loads) load[0] = 0;
      std::make_heap(loads.begin(), loads.end(), std::greater{});
    }
    std::pop_heap(loads.begin(), loads.end(), std::greater{});
    Load& lightest = loads.back();
    lightest = {lightest[0] + sizes(group), lightest[1] + sizes(group), fold_of(group) = lightest[2]};
    std::push_heap(loads.begin(), loads.end(), std::greater{});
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

/// Cuts each class into runs by itself, unless none has enough groups to fill the folds.
LOWDIM_LAZY Vector<Index> deal_classes_in_runs(const Vector<Index>& classes, Index folds) {
  Vector<Index> sizes = Vector<Index>::Zero(classes.maxCoeff() + 1);
  for (const Index own : classes) ++sizes(own);
  if (sizes.maxCoeff() < folds) return deal_in_runs(classes.size(), folds);
  std::vector<Vector<Index>> runs;
  for (const Index size : sizes) runs.push_back(deal_in_runs(size, folds));
  Vector<Index> fold_of(classes.size());
  for (Index i = classes.size() - 1; i >= 0; --i) fold_of(i) = runs.data()[classes(i)](--sizes(classes(i)));
  return fold_of;
}

/// The folds of `samples`, which are some or all of so many `rows`. Each row may have a class, counted from 0.
LOWDIM_LAZY Vector<Index> deal_folds(Index rows, const std::vector<Index>& samples,
                                     const CrossValidationOptions& options, const Call& call,
                                     const Vector<Index>& classes = {}) {
  if (samples.size() < 3)
    call.fail<InvalidData>("the data has ", samples.size(), " rows", length_of(samples) < rows ? " with a value" : "",
                           "; cross-validation needs at least 3");
  check_groups(options.groups, rows, call);
  Vector<Index> group = number_groups(samples, options.groups);
  const Index groups = group.maxCoeff() + 1;
  const Index folds = options.split == Split::leave_one_out ? groups : options.folds;
  if (folds < 2 || folds > groups)
    call.fail<InvalidOption>("folds is ", folds, " and the data has ", groups,
                             options.groups.empty() ? " rows" : " groups",
                             "; there must be at least 2 folds, and none may be empty");
  Vector<Index> sizes = Vector<Index>::Zero(groups);
  for (const Index number : group) ++sizes(number);
  if (options.split == Split::leave_one_out) return group;
  const Vector<Index> strata = classes_of_groups(group, samples, classes);
  const Vector<Index> fold_of = options.split == Split::shuffled ? deal_shuffled(sizes, strata, folds, options.seed)
                                                                 : deal_classes_in_runs(strata, folds);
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
