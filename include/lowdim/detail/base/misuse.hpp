#pragma once

// Parameters of the overloads that catch a wrong call. Any conversion ranks below a real overload, so these are chosen
// only when none fits. The compiler then quotes one line from here, with its advice, in place of every candidate; and
// unlike with a static_assert, a requires-expression still sees that the call is invalid.

namespace lowdim::detail {

struct NotRows {
  NotRows(const auto&) = delete;  // Give a dense Eigen matrix or vector of real numbers; Eigen::Map wraps other memory.
};

struct NotOneView {
  NotOneView(const auto&) = delete;  // Give one real Eigen matrix. Not all models take Weights{w}, Moments or sparse X.
};

struct NotTwoViews {
  NotTwoViews(const auto&) = delete;  // Give X and Y as real Eigen matrices, or PairedMoments. Only PLS takes sparse X.
};

struct NotValidated {
  NotValidated(const auto&) = delete;  // Give PPCA or FactorAnalysis and a dense X, or PLS or CCA and dense X and Y.
};

/// The other arguments of such a call.
struct Ignored {
  Ignored(const auto&... /*argument*/) {}
};

}  // namespace lowdim::detail
