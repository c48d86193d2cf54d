#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/base/misuse.hpp"

namespace lowdim::detail {

/// What `{}` converts to best, so that `Model({})` is the default model and not an ambiguous call.
enum class Defaults {};

/// What every estimator is: its options and, once fitted, a state and the report of the fit.
///
/// A `State` lists what was learned once, in `static void fields(visit, states...)`, which calls
/// `visit(name, states.field...)` for each field. Its `derive(options, call)` computes everything else from those.
/// Fields that were read from a file reach `derive` only if `is_consistent(options)` finds that their shapes agree.
template <class Options, class State>
class Estimator {
 public:
  /// As they were given: a rule stays a rule, and what was unset stays so.
  [[nodiscard]] const Options& options() const { return options_; }

  /// Until it is, whatever needs the fit throws `NotFitted`.
  [[nodiscard]] bool is_fitted() const { return fitted_.has_value(); }

  /// The route that the fit took, and anything worth knowing about it.
  [[nodiscard]] const Report& report() const { return fitted(call("report")).report; }

  /// D: the columns that `transform` expects.
  [[nodiscard]] Index n_features() const { return state("n_features").n_features(); }
  /// L: the columns that `transform` returns.
  [[nodiscard]] Index n_components() const { return state("n_components").n_components(); }

  /// A copy is independent of its original.
  Estimator(const Estimator&) = default;
  Estimator& operator=(const Estimator& other) { return *this = Estimator(other); }

  /// A model that was moved from is not fitted.
  Estimator(Estimator&& other) noexcept
      : options_(std::move(other.options_)), fitted_(std::exchange(other.fitted_, std::nullopt)) {}
  Estimator& operator=(Estimator&& other) noexcept {
    std::swap(options_, other.options_);
    fitted_ = std::exchange(other.fitted_, std::nullopt);
    return *this;
  }

 protected:
  explicit Estimator(Options options) : options_(std::move(options)) {}

  /// For messages about a method of this model.
  [[nodiscard]] Call call(std::string_view method) const { return {State::name, method, options_.feature_names}; }

  [[nodiscard]] const State& state(std::string_view method) const { return fitted(call(method)).state; }

  /// The end of a fit. `use` sees the new state before the model takes it, so the model is unchanged if that throws
  /// too.
  void conclude(State state, FitContext& context, FunctionRef<void(const State&)> use = {}) {
    state.derive(options_, context);
    if (use) use(state);
    context.tick("done", 1);
    commit(std::move(state), std::move(context.report));
  }

  /// The last step of all. It cannot throw, so a fit that does leaves the model as it was.
  void commit(State&& state, Report&& report) noexcept { fitted_ = Fitted{std::move(state), std::move(report)}; }

 private:
  friend struct ModelAccess;
  friend struct ModelFile;

  struct Fitted {
    State state;
    Report report;
  };

  [[nodiscard]] const Fitted& fitted(const Call& caller) const {
    if (!fitted_) caller.fail<NotFitted>("the model is not fitted; call fit first");
    return *fitted_;
  }

  Options options_;
  std::optional<Fitted> fitted_;
};

/// Reaches a model's fitted state, for code that copies it field by field.
struct ModelAccess {
  /// Makes `to`, an unfitted model in another scalar, hold what `from` learned.
  template <class Options, class From, class To>
  static void convert(const Estimator<Options, From>& from, Estimator<Options, To>& to) {
    const auto copy = []<class Field>(std::string_view /*name*/, const auto& source, Field& target) {
      if constexpr (DenseInput<Field>) {
        target = source.template cast<typename Field::Scalar>();
      } else {
        target = source;
      }
    };
    To state;
    To::fields(copy, from.state("cast"), state);
    state.derive(to.options(), to.call("cast"));
    to.commit(std::move(state), Report(from.report()));
  }
};

}  // namespace lowdim::detail
