#pragma once

#include <vector>

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/base/text.hpp"
#include "lowdim/report.hpp"
#include "measure.hpp"

namespace lowdim::bench {

/// Reports `automatic`'s time, and each route's beside it. The routes take turns, so drift affects all alike.
/// `fit` fits by the solver that it is given, and returns the one that was used.
inline void compare_routes(benchmark::State& state, std::vector<Solver> solvers,
                           detail::FunctionRef<Solver(Solver)> fit) {
  solvers.insert(solvers.begin(), Solver::automatic);
  const auto solver = [&](Index i) { return solvers.at(static_cast<std::size_t>(i)); };
  Eigen::ArrayXd best = Eigen::ArrayXd::Constant(std::ssize(solvers), std::numeric_limits<double>::max());
  for (int round = 0; round < 6; ++round) {
    for (Index i = 0; i < best.size(); ++i) {
      if (round > 1 && best(i) > 3 * best.minCoeff()) continue;
      Solver used = Solver::automatic;
      const auto run = [&] { used = fit(solver(i)); };
      best(i) = std::min(best(i), round < 2 ? seconds_of(run) : best_seconds(run, 0.1));
      if (i == 0) state.SetLabel(detail::concat(used));
    }
  }
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(best(0));
  for (Index i = 1; i < best.size(); ++i) state.counters[detail::concat(solver(i), "_ms")] = 1000 * best(i);
  state.counters["automatic/best"] = best(0) / best.tail(best.size() - 1).minCoeff();
}

}  // namespace lowdim::bench
