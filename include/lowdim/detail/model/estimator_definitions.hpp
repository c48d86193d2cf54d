#pragma once

#include <functional>
#include <memory>
#include <ostream>
#include <utility>

#include "lowdim/detail/data/data.hpp"
#include "lowdim/detail/model/estimator.hpp"

// Defines an accessor of a model, or of one of its bases, as a member of the fitted state.
#define LOWDIM_ACCESSOR(Model, Type, name, member) \
  template <Real Scalar>                           \
  Type Model<Scalar>::name() const {               \
    return this->state(#name).member;              \
  }

// Defines a model's `truncated`.
#define LOWDIM_TRUNCATED(Model)                                               \
  template <Real Scalar>                                                      \
  Model<Scalar> Model<Scalar>::truncated(const ComponentCount& count) const { \
    Model model = *this;                                                      \
    model.truncate(count);                                                    \
    return model;                                                             \
  }

// Starts the definition of a member of `Estimator`, or of a base with the same parameters.
#define LOWDIM_GENERIC template <Real Scalar, class Options, template <class> class StateOf>

namespace lowdim::detail {

LOWDIM_GENERIC template <class Ask>
auto Estimator<Scalar, Options, StateOf>::with_rows(std::string_view method, const Rows& X, const Ask& ask) const {
  const State& fitted = state(method);
  const ThreadScope threads(options_.n_threads);
  return std::invoke(ask, fitted, X.samples(n_features_, call(method)), call(method));
}

LOWDIM_GENERIC Matrix<Scalar> Estimator<Scalar, Options, StateOf>::learn(const Input& x, const Input* y,
                                                                         const std::optional<Weights>& weights,
                                                                         bool scores) {
  FitContext context(call(scores ? "fit_transform" : "fit"), options_);
  if (x.stream) x.stream->keeps_sample = requires {
      &State::calibration;
    };
  const Data data(x, y, weights, context);
  if (scores && !data.has_rows()) context.fail<InvalidData>("moments keep no rows to transform; call fit");
  if (options_.n_components.is_rule()) context.report.choice = Choice::rule;
  const auto fitted = std::make_shared<State>(State::learn(options_, data, context));
  fitted->derive(options_, context);
  if (x.moments != nullptr && x.moments->smoothing > 0)
    context.note(Note::Kind::smoothed, 0,
                 concat("the correlations were not positive definite, so the nearest that are were used; none changed "
                        "by more than ",
                        x.moments->smoothing));
  Matrix<Scalar> result;
  if (scores) {
    result = allocate<Scalar>(data.rows(), fitted->n_components());
    data.only(false).for_each_batch([&](const Batch& batch) {
      const Target<Scalar> out = into(result).block({batch.start, batch.rows()}, {0, result.cols()});
      if constexpr (requires { &State::encode_training; }) {
        fitted->encode_training(out, batch.x, context);
      } else {
        fitted->encode(out, batch.x.weighted(nullptr), context);
      }
    });
  }
  context.tick("done", 1);
  commit(fitted, std::move(context.report));
  return result;
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::commit(std::shared_ptr<const State> state,
                                                                Report report) noexcept {
  n_features_ = state->n_features();
  n_components_ = state->n_components();
  state_ = std::move(state);
  report_ = std::move(report);
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::take(State state, Report report, std::string_view method) {
  const ThreadScope threads(options_.n_threads);
  const auto fitted = std::make_shared<State>(std::move(state));
  fitted->derive(options_, call(method));
  commit(fitted, std::move(report));
}

LOWDIM_GENERIC template <class Lazy>
void Estimator<Scalar, Options, StateOf>::truncate(const ComponentCount& n_components) {
  const Call caller = call("truncated");
  const State& whole = state(caller.method);
  const Wanted wanted = n_components.wanted(caller);
  Index count = wanted.count > 0 ? wanted.count : n_components_;
  if (wanted.choose) {
    if constexpr (requires { whole.spectrum(); }) {
      if constexpr (requires { whole.require_total(caller); }) whole.require_total(caller);
      count = wanted.choose(whole.spectrum());
    } else {
      caller.fail<InvalidOption>("this model keeps no spectrum to apply a rule to; give a number");
    }
  }
  if (count < 1 || count > n_components_)
    caller.fail<InvalidOption>("asked for ", count, " components but the model has ", n_components_,
                               "; fit more, or keep fewer");
  options_.n_components = count;
  report_.choice = wanted.choose ? Choice::rule : Choice::none;
  std::erase_if(report_.notes, [&](const Note& note) {
    return (note.kind == Note::Kind::lost_rank || note.kind == Note::Kind::unresolved) && note.index >= count;
  });
  take(whole.truncated(count, options_), report_, caller.method);
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::read_fields(FieldVisitor read) const {
  State::fields([&]<class Value>(const char* name, const Value& value) { read(name, const_cast<Value*>(&value)); },
                state("save"));
}

LOWDIM_GENERIC bool Estimator<Scalar, Options, StateOf>::restore(FieldVisitor fill, Report report) {
  State state;
  State::fields([&](const char* name, auto& value) { fill(name, &value); }, state);
  if (state.is_consistent(options_)) take(std::move(state), std::move(report), "load");
  return is_fitted();
}

/// A state with the fields of `from`, in its own scalar.
template <class To, class From>
To state_from(const From& from) {
  const auto copy = []<class Value>(std::string_view /*name*/, const auto& source, Value& target) {
    if constexpr (DenseInput<Value>) {
      target = source.template cast<typename Value::Scalar>();
    } else {
      target = source;
    }
  };
  To state;
  To::fields(copy, from, state);
  return state;
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::take_fields(const Estimator<float, Options, StateOf>& other) {
  take(state_from<State>(other.state("cast")), other.report_, "cast");
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::take_fields(const Estimator<double, Options, StateOf>& other) {
  take(state_from<State>(other.state("cast")), other.report_, "cast");
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::encode(const Target<Scalar>& scores, const MatrixView& rows,
                                                                const Call& caller) const {
  const ThreadScope threads(options_.n_threads);
  state_->encode(scores, rows, caller);
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::decode(const Target<Scalar>& rows, const MatrixView& scores,
                                                                const Call& caller) const {
  const ThreadScope threads(options_.n_threads);
  state_->decode(rows, scores, caller);
}

LOWDIM_GENERIC void Estimator<Scalar, Options, StateOf>::print(std::ostream& out) const {
  if (!is_fitted()) return void(out << name_ << ", not fitted\n");
  state_->print(out, name_, options_);
  out << report_;
}

}  // namespace lowdim::detail
