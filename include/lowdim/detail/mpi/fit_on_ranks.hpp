#pragma once

#include <bit>
#include <optional>
#include <utility>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/base/threads.hpp"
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

/// Makes `input` this rank's share. One that has no rows need not know the width.
inline Input shared(Input input, const Ranks& ranks) {
  ranks.require_same(input.moments != nullptr ? 2 : input.stream ? 1 : 0, "the kind of their input");
  const bool knows = input.moments != nullptr ? input.cols > 0 : input.stream || input.rows.view().rows() > 0;
  for (Index* cols : {&input.cols, &input.y_cols}) {
    const Index own = std::exchange(*cols, ranks.range_of(knows ? *cols : 0)[1]);
    if (knows && own != *cols)
      Ranks::call().fail<InvalidData>("the rows have ", own, " columns but another rank's have ", *cols);
  }
  input.sum = ranks;
  return input;
}

/// Each rank repeats the small computations, so they must round alike: on the same instruction set and thread count.
template <class Model>
Model& fit_on_ranks(Model& model, MPI_Comm communicator, FunctionRef<void(Model&, const Ranks&)> fit) {
  const Ranks ranks(communicator);
  std::optional<Model> fitted;
  ranks.together([&] {
    fitted.emplace(model.options());
    ranks.require_same(static_cast<Index>(active_instruction_set()), "their CPUs' instruction sets");
    ranks.require_same(model.options().n_threads, "n_threads");
    for_each_member(model.options(),
                    [&](const char* name, const auto& value) { ranks.require_same(fingerprint(value), name); });
    const ThreadScope threads(static_cast<int>(ranks.range_of(threads_for(1e18))[0]));
    fit(*fitted, ranks);
    ranks.require_same(fitted->n_components(), "their rules for n_components");
  });
  return model = std::move(*fitted);
}

}  // namespace lowdim::detail
