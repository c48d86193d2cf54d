// What the defaults cost: choosing a count, and calibrating control limits.

#include <limits>

#include "lowdim/detail/monitoring/calibration.hpp"
#include "lowdim/lowdim.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// A fit with its counts unset, as a multiple of one that is given the counts that it chose.
template <class Model, bool HasHoles = false>
void unset_count(benchmark::State& state) {
  const Matrix<double> both = synthetic(state.range(0), state.range(1) + 1);
  Matrix<double> X = both.leftCols(state.range(1));
  detail::Random random(1);
  for (double& value : X.reshaped()) {
    if (HasHoles && random.uniform() < 0.1) value = std::numeric_limits<double>::quiet_NaN();
  }
  const auto fit = [&](Model& model) {
    if constexpr (requires { model.predict(X); }) {
      model.fit(X, both.rightCols(1));
    } else {
      model.fit(X);
    }
  };
  Model unset;
  const double seconds = report_best(
      state, [&] { fit(unset); }, 0.1);
  auto options = unset.options();
  options.n_components = unset.n_components();
  if constexpr (requires { options.n_private_x; }) options.n_private_x = unset.x_private_loadings().cols();
  if constexpr (requires { options.n_private_y; }) options.n_private_y = unset.y_private_loadings().cols();
  Model given(options);
  state.counters["fits"] = seconds / best_seconds([&] { fit(given); }, 0.1);
  state.counters["count"] = static_cast<double>(unset.n_components());
}

void three_shapes(benchmark::internal::Benchmark* entry) {
  self_timed(entry->Args({150, 12})->Args({3000, 60})->Args({80, 700}));
}
BENCHMARK(unset_count<PPCA<>>)->Apply(three_shapes);
BENCHMARK(unset_count<PPCA<>, true>)->Apply(three_shapes);
BENCHMARK(unset_count<FactorAnalysis<>>)->Apply(three_shapes);
BENCHMARK(unset_count<PLS<>>)->Apply(three_shapes);
BENCHMARK(unset_count<SupervisedPCA<>>)->Apply(three_shapes);
BENCHMARK(unset_count<ProbabilisticPLS<>>)->Apply(three_shapes);
BENCHMARK(unset_count<ProbabilisticCCA<>>)->Apply(three_shapes);

/// The share of a PCA fit that goes to drawing rows for its limits, and to their quantiles.
void calibration(benchmark::State& state) {
  const Matrix<double> X = synthetic(state.range(0), state.range(1));
  PCA<double> model({.n_components = state.range(2)});
  const double seconds = report_best(state, [&] { model.fit(X); });
  const detail::FitContext context({"", "calibration"});
  const auto samples = static_cast<double>(X.rows());
  const bool has_residual = state.range(2) < X.cols();
  const auto calibrate = [&] {
    const auto rows =
        detail::RowStatistics::of<double>(detail::Data(detail::Batch{X}), samples, model.mean().data(), nullptr,
                                          model.components(), model.components(), {}, has_residual, context);
    benchmark::DoNotOptimize(detail::Calibration::of(rows, model.explained_variance().data(), samples, has_residual));
  };
  state.counters["percent"] = 100 * best_seconds(calibrate, 0.2) / seconds;
}
BENCHMARK(calibration)
    ->Args({60'000, 784, 50})
    ->Args({2'000'000, 32, 8})
    ->Args({5000, 5000, 20})
    ->Args({4000, 1000, 1000})
    ->Args({30, 3, 3})
    ->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
