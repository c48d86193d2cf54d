#pragma once

#include <bit>
#include <optional>
#include <utility>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/base/threads.hpp"
#include "lowdim/detail/data/column_summary.hpp"
#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/io/schema.hpp"
#include "lowdim/detail/mpi/ranks.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// A number that differs, all but surely, between different values of an option. Rules all have the same.
template <class Value>
Index fingerprint(const Value& value) {
  if constexpr (std::same_as<Value, ComponentCount>) {
    return value.is_rule() ? -2 : fingerprint(value.count());
  } else if constexpr (is_instance<Value, std::optional>) {
    return value ? fingerprint(*value) : -1;
  } else if constexpr (std::same_as<Value, double>) {
    return fingerprint(std::bit_cast<std::uint64_t>(value));
  } else if constexpr (Atom<Value>) {
    return Random(static_cast<std::uint64_t>(value)).below(INT_MAX);
  } else {
    return 0;  // Names change no number.
  }
}

/// The summary of the rows of all processes, from each one's own. `sum` adds numbers over the processes.
LOWDIM_LAZY ColumnSummary join_ranks(const ColumnSummary& own, FunctionRef<void(std::span<double>)> sum,
                                     const Call& call) {
  const Index cols = own.mean.size();
  const auto total = [&](FunctionRef<double(Index)> term) {
    Vector<double> values(cols);
    for (Index j = 0; j < cols; ++j) values(j) = own.count > 0 ? term(j) : 0;
    sum({values.data(), static_cast<std::size_t>(cols)});
    return values;
  };
  std::array counts{as_double(own.count), own.weight, own.own_weight};
  sum(counts);
  ColumnSummary all{static_cast<Index>(counts[0]), {}, Vector<double>::Zero(cols), {}, -1, counts[1], counts[2]};
  const auto gap = [&](Index j) { return own.mean_above(j, all.mean(j), all.mean_low(j)); };
  all.mean = total([&](Index j) { return own.weight / all.weight * own.mean(j); });
  const Vector<double> rest = total([&](Index j) { return own.weight / all.weight * gap(j); });
  for (Index j = 0; j < cols; ++j) all.move_mean(j, rest(j));
  all.squares = total([&](Index j) { return own.squares(j) + own.weight * gap(j) * gap(j); });
  if (!all_finite(all.squares)) reject_overflow(call);
  const Vector<double> marks = total([&](Index j) { return j == own.vanishing ? 1.0 : 0.0; });
  for (Index j = 0; j < cols; ++j) all.vanishing = marks(j) > 0 ? j : all.vanishing;
  return all;
}

/// Makes `input` this rank's share. One that has no rows need not know the width.
LOWDIM_LAZY Input shared(Input input, const Ranks& ranks, const OtherRanks& others) {
  ranks.require_same(input.moments != nullptr ? 2 : input.stream ? 1 : 0, "the kind of their input");
  const bool knows = input.moments != nullptr ? input.cols > 0 : input.stream || input.rows.view().rows() > 0;
  for (Index* cols : {&input.cols, &input.y_cols}) {
    const Index own = std::exchange(*cols, ranks.range_of(knows ? *cols : 0)[1]);
    if (knows && own != *cols)
      Ranks::call().fail<InvalidData>("the rows have ", own, " columns but another rank's have ", *cols);
  }
  input.ranks = &others;
  return input;
}

/// Each rank repeats the small computations, so they must round alike: on the same instruction set and thread count.
/// `fit` gets a new model, and a function that makes an input this rank's share.
template <class Model, class Fit>
Model& fit_on_ranks(Model& model, MPI_Comm communicator, const Fit& fit) {
  const Ranks ranks(communicator);
  const auto join = [&](const ColumnSummary& own, const Call& call) { return join_ranks(own, ranks, call); };
  const OtherRanks others{ranks, join, ranks.own(), ranks.count()};
  std::optional<Model> fitted;
  ranks.together([&] {
    fitted.emplace(model.options());
    ranks.require_same(static_cast<Index>(active_instruction_set()), "their CPUs' instruction sets");
    ranks.require_same(model.options().n_threads, "n_threads");
    for_each_member(model.options(),
                    [&](const char* name, const auto& value) { ranks.require_same(fingerprint(value), name); });
    const ThreadScope threads(static_cast<int>(ranks.range_of(threads_for(1e18))[0]));
    fit(*fitted, [&](const Input& input) { return shared(input, ranks, others); });
    ranks.require_same(fitted->n_components(), "their rules for n_components");
  });
  return model = std::move(*fitted);
}

}  // namespace lowdim::detail
