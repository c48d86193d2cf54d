// Gram against covariance against iteration, and how near `automatic` comes to the best of them.

#include <Eigen/SparseCore>
#include <cmath>
#include <map>
#include <string>

#include "lowdim/pca.hpp"
#include "lowdim/plot.hpp"
#include "study/compare_routes.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

template <class Scalar = double>
void compare_pca_routes(benchmark::State& state, const auto& X, Index count) {
  // The larger of the two direct routes is far behind, but for the figure near N = D.
  std::vector solvers{Solver::covariance, Solver::gram, Solver::iterative};
  if (X.size() > 1'000'000) std::erase(solvers, X.rows() < X.cols() ? Solver::covariance : Solver::gram);
  compare_routes(state, solvers, [&](Solver solver) {
    return PCA<Scalar>({.n_components = count, .solver = solver}).fit(X).report().solver;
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

enum class Kind { doubles, floats, avx2, sparse };

/// Shapes where iteration may or may not pay, on a falling spectrum and on pure noise. Sparse rows keep a twentieth.
void choice(benchmark::State& state, Kind kind) {
  const Index rows = state.range(0);
  const Index cols = state.range(1);
  const Index count = state.range(2);
  detail::Random random(0);
  const Eigen::MatrixXd X = state.range(3) == 0 ? synthetic(rows, cols) : random.normal(rows, cols);
  if (kind == Kind::floats) return compare_pca_routes<float>(state, Eigen::MatrixXf(X.cast<float>()), count);
  if (kind == Kind::sparse) {
    const Eigen::MatrixXd few = X.unaryExpr([&](double value) { return random.below(20) == 0 ? value : 0; });
    return compare_pca_routes(state, Eigen::SparseMatrix<double, Eigen::RowMajor>(few.sparseView()), count);
  }
  auto& active = detail::active_instruction_set();
  const auto before =
      std::exchange(active, kind == Kind::avx2 ? std::min(active, detail::InstructionSet::avx2) : active);
  compare_pca_routes(state, X, count);
  active = before;
}

void choice_shapes(benchmark::internal::Benchmark* entry) {
  for (const auto& [rows, cols] : {std::pair(700, 2900), {2300, 450}, {2300, 1500}, {15000, 900}}) {
    for (const int count : {3, 20, 90}) {
      for (const int flat : {0, 1}) entry->Args({rows, cols, count, flat});
    }
  }
  self_timed(entry->ArgNames({"N", "D", "k", "flat"}));
}
BENCHMARK_CAPTURE(choice, double, Kind::doubles)->Apply(choice_shapes);
BENCHMARK_CAPTURE(choice, float, Kind::floats)->Apply(choice_shapes);
BENCHMARK_CAPTURE(choice, avx2, Kind::avx2)->Apply(choice_shapes);
BENCHMARK_CAPTURE(choice, sparse, Kind::sparse)->Apply(choice_shapes);

}  // namespace
}  // namespace lowdim::bench
