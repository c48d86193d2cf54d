// Gram against covariance for PLS and CCA, on a million values with N / D from 1/10 to 10.

#include "lowdim/cca.hpp"
#include "lowdim/pls.hpp"
#include "study/compare_routes.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// Five responses.
void pls_crossover(benchmark::State& state) {
  const Index cols = 1'000'000 / state.range(0);
  const Eigen::MatrixXd both = synthetic(state.range(0), cols + 5);
  compare_routes(state, {Solver::covariance, Solver::gram, Solver::iterative}, [&](Solver solver) {
    PLS<double> model({.n_components = state.range(1), .solver = solver});
    return model.fit(both.leftCols(cols), both.rightCols(5)).report().solver;
  });
}
BENCHMARK(pls_crossover)->ArgNames({"N", "k"})->ArgsProduct({{320, 560, 1000, 1800, 3200}, {3, 20}})->Apply(self_timed);

/// Each view has the million values; ten pairs, with a ridge.
void cca_crossover(benchmark::State& state) {
  const Index cols = 1'000'000 / state.range(0);
  const Eigen::MatrixXd both = synthetic(state.range(0), 2 * cols);
  compare_routes(state, {Solver::covariance, Solver::gram}, [&](Solver solver) {
    CCA<double> model({.n_components = 10, .ridge = 0.1, .solver = solver});
    return model.fit(both.leftCols(cols), both.rightCols(cols)).report().solver;
  });
}
BENCHMARK(cca_crossover)->ArgName("N")->ArgsProduct({{320, 560, 1000, 1800, 3200}})->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
