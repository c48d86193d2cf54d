#pragma once

// Whether the relation that PLS, PLSDA or CCA finds between two views is more than chance.

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/validation/cross_validate_paired.hpp"

namespace lowdim {

/// For `permutation_test`. CCA holds out no rows, so it ignores `max_components`, `folds` and `split`.
struct PermutationOptions {
  Index permutations = 999;        ///< Up to a million. The least possible p-value is 1 / (permutations + 1).
  Index max_components = 10;       ///< If the model gives no count, the statistic is the best Q² up to this one.
  Index folds = 5;                 ///< As for `cross_validate`, but never stratified.
  Split split = Split::shuffled;   ///< Likewise.
  std::vector<Index> groups = {};  ///< Any label for each row; rows with the same one are held out and moved together.
  std::uint64_t seed = 0;          ///< For the folds and the permutations.
  int n_threads = 0;               ///< 0 takes the model's.
  ProgressCallback progress = {};  ///< Told of the whole run; the model's own is not called.
};

/// What `permutation_test` finds.
struct PermutationTest {
  double statistic = 0;          ///< Of the real pairing: Q² for PLS and PLSDA, and the first correlation for CCA.
  double p_value = 1;            ///< The share of all the pairings, the real one too, whose statistic is as large.
  Vector<double> permuted = {};  ///< The statistic under each permutation.
  std::string criterion = {};    ///< What the statistic is.
};

/// Prints the statistic, the median and the largest under permutation, and the p-value.
LOWDIM_LAZY std::ostream& operator<<(std::ostream& out, const PermutationTest& test) {
  std::vector<double> sorted(test.permuted.data(), test.permuted.data() + test.permuted.size());
  std::sort(sorted.begin(), sorted.end());
  out << test.criterion << ": " << detail::with_decimals(test.statistic, 4) << '\n';
  if (!sorted.empty())
    out << detail::concat("in ", sorted.size(), " permutations: median ",
                          detail::with_decimals(sorted[sorted.size() / 2], 4), ", largest ",
                          detail::with_decimals(sorted.back(), 4), '\n');
  return out << detail::concat("p-value: ", test.p_value, '\n');
}

namespace detail {

/// The tests of the models that have these options, with their fits in `Scalar`.
template <Real Scalar>
class Permuted {
 public:
  static PermutationTest test(const PLSOptions& model, const Rows& x, const Rows& y, const PermutationOptions& options);
  static PermutationTest test(const PLSDAOptions& model, const Rows& x, const ClassLabels& labels,
                              const PermutationOptions& options);
  static PermutationTest test(const CCAOptions& model, const Rows& x, const Rows& y, const PermutationOptions& options);
};

}  // namespace detail

/// Tests that Y is unrelated to X, by comparing the Q² of held-out predictions with what it is when Y's rows are
/// permuted. `model` gives the options; it need not be fitted, and is not changed.
template <Real Scalar>
PermutationTest permutation_test(const PLS<Scalar>& model, const detail::Rows& X, const detail::Rows& Y,
                                 const PermutationOptions& options = {}) {
  return detail::Permuted<Scalar>::test(model.options(), X, Y, options);
}

/// The same for labels, by the Q² of the classes' indicators.
template <Real Scalar>
PermutationTest permutation_test(const PLSDA<Scalar>& model, const detail::Rows& X, const detail::ClassLabels& labels,
                                 const PermutationOptions& options = {}) {
  return detail::Permuted<Scalar>::test(model.options(), X, labels, options);
}

/// The same by the first canonical correlation. A ridge that the model would choose is 1 here, since one that was
/// chosen on the real pairing would favour it.
template <Real Scalar>
PermutationTest permutation_test(const CCA<Scalar>& model, const detail::Rows& X, const detail::Rows& Y,
                                 const PermutationOptions& options = {}) {
  return detail::Permuted<Scalar>::test(model.options(), X, Y, options);
}

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/validation/permutation_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
