// Gram against covariance against iteration, and how near `automatic` comes to the best of them.

#include <cmath>
#include <map>
#include <string>

#include "lowdim/pca.hpp"
#include "lowdim/plot.hpp"
#include "study/compare_routes.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

void compare_pca_routes(benchmark::State& state, const Eigen::MatrixXd& X, Index count) {
  compare_routes(state, {Solver::covariance, Solver::gram, Solver::iterative}, [&](Solver solver) {
    return PCA<double>({.n_components = count, .solver = solver}).fit(X).report().solver;
  });
}

/// A million values, with N / D from 1/100 to 100. The chart so far goes to crossover.svg.
void crossover(benchmark::State& state) {
  const Index rows = state.range(0);
  compare_pca_routes(state, synthetic(rows, 1'000'000 / rows), 10);
  static std::map<std::string, Eigen::MatrixX2d> curves;
  plot::Figure chart;
  for (const std::string route : {"covariance", "gram", "iterative"}) {
    Eigen::MatrixX2d& curve = curves[route];
    curve.conservativeResize(curve.rows() + 1, 2);
    curve.bottomRows(1) << std::log10(detail::product_of(rows, rows) / 1e6), state.counters[route + "_ms"].value;
    chart.line(curve, route);
  }
  chart.log_y().title("PCA of a million values, 10 components").x_label("log10 of N / D").y_label("milliseconds");
  chart.save("crossover.svg");
}
BENCHMARK(crossover)
    ->ArgName("N")
    ->ArgsProduct({{100, 180, 320, 560, 800, 1000, 1250, 1800, 3200, 5600, 10000}})
    ->Apply(self_timed);

/// Shapes where iteration may or may not pay, on a falling spectrum and on pure noise.
void choice(benchmark::State& state) {
  const Index rows = state.range(0);
  const Index cols = state.range(1);
  compare_pca_routes(state, state.range(3) == 0 ? synthetic(rows, cols) : detail::Random(0).normal(rows, cols),
                     state.range(2));
}
BENCHMARK(choice)
    ->ArgNames({"N", "D", "k", "flat"})
    ->ArgsProduct({{700, 2300}, {450, 1500, 4100}, {2, 10, 30, 150}, {0, 1}})
    ->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
