#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <concepts>
#include <functional>
#include <memory>
#include <optional>

#include "lowdim/selection/cross_validated.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim {

struct VarianceFraction;

/// The type of `n_components`: unset, an integer, a rule on the spectrum, or `CrossValidated{}`.
///
/// A rule sees the complete spectrum, unless it has `Index values_needed(const Spectrum& known) const`, which says
/// how many leading values it needs at least (0 for all). A fit may then stop early.
class ComponentCount {
 public:
  /// Unset, which leaves the count to the estimator.
  ComponentCount() = default;

  /// So many. A fit throws `InvalidOption` for fewer than 1, or more than the data allows.
  template <std::integral Integer>
  requires(!std::same_as<Integer, bool>) ComponentCount(Integer count) : count_(static_cast<Index>(count)) {}

  /// Keeps a copy of the rule, which each fit applies to its spectrum.
  template <Rule Chooser>
  ComponentCount(Chooser rule)
      : choose_([rule](const Spectrum& spectrum) { return select(spectrum, rule).n_components; }) {
    if constexpr (std::same_as<Chooser, VarianceFraction>) share_ = rule.fraction;
    if constexpr (requires { rule.values_needed(Spectrum{}); }) {
      values_needed_ = [rule](const Spectrum& known) { return rule.values_needed(known); };
    }
  }

  /// For the models that `cross_validate` takes.
  ComponentCount(CrossValidated plan) : plan_(std::make_shared<const CrossValidated>(std::move(plan))) {}

  /// The integer, if it is one.
  [[nodiscard]] std::optional<Index> count() const { return count_; }

  /// If so, `count` is empty, and only a fit knows the number.
  [[nodiscard]] bool is_rule() const { return choose_ || plan_; }
  /// Whether it is neither an integer nor a rule.
  [[nodiscard]] bool is_unset() const { return !count_ && !is_rule(); }

  /// The options of `CrossValidated`, if it is that; else null.
  [[nodiscard]] const CrossValidated* cross_validated() const { return plan_.get(); }

  /// For estimators: the same request in the core's terms, where unset is a count of zero.
  LOWDIM_LAZY [[nodiscard]] detail::Wanted wanted(const detail::Call& call) const {
    if (count_ && *count_ < 1)
      call.fail<InvalidOption>("n_components is ", *count_, "; it must be at least 1, or unset");
    if (plan_) {
      call.fail<InvalidOption>("CrossValidated is for fitting PPCA, FactorAnalysis and the models of two views",
                               "; give a number, or for PCA a rule such as Minka{}");
    }
    const bool stops_early = values_needed_ && values_needed_(Spectrum{.complete = false}) > 0;
    return {count_.value_or(0), choose_, stops_early ? values_needed_ : nullptr, share_};
  }

 private:
  // Private, not deleted: within braces Clang shows the advice only so.
  template <class Other>
  requires(std::same_as<Other, bool> || !(std::integral<Other> || Rule<Other> || std::same_as<Other, CrossValidated> ||
                                          requires(Other other) { other.operator ComponentCount(); }))
      ComponentCount(Other);  // Give an integer, or a rule such as lowdim::VarianceFraction{0.95} or lowdim::Minka{}.

  std::optional<Index> count_;
  std::shared_ptr<const CrossValidated> plan_;
  double share_ = 0;
  std::function<Index(const Spectrum&)> choose_;
  std::function<Index(const Spectrum&)> values_needed_;
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
