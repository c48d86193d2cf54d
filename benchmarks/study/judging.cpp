// How often each method finds a planted rank.
// The counters are percentages; the times mean nothing.

#include <cmath>
#include <cstdint>
#include <string>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/pca.hpp"
#include "lowdim/ppca.hpp"
#include "lowdim/validation/compare_rules.hpp"
#include "lowdim/validation/cross_validate.hpp"
#include "measure.hpp"

namespace lowdim::bench {
namespace {

enum class Noise { equal, unequal, heavy_tailed };

/// Rows of five normal factors with standard deviations from 2 down to 1, normal loadings, and noise.
class PlantedRows {
 public:
  static constexpr Index rank = 5;

  PlantedRows(Index cols, Noise kind, double deviation, std::uint64_t seed)
      : random_(detail::Random(seed).bits()),
        kind_(kind),
        loadings_(Vector<double>::LinSpaced(rank, 2, 1).asDiagonal() * random_.normal(rank, cols)),
        deviations_(Vector<double>::Constant(cols, deviation)) {
    if (kind == Noise::unequal) deviations_.setLinSpaced(0.5 * deviation, 1.5 * deviation);
  }

  Matrix<double> draw(Index rows) {
    Matrix<double> noise = random_.normal(rows, loadings_.cols()) * deviations_.asDiagonal();
    if (kind_ == Noise::heavy_tailed) {
      // Student's t with 4 degrees of freedom, scaled to unit variance.
      for (double& cell : noise.reshaped())
        cell /= std::sqrt(-std::log((1 - random_.uniform()) * (1 - random_.uniform())));
    }
    return noise + detail::product<double>(random_.normal(rows, rank), loadings_);
  }

 private:
  detail::Random random_;
  Noise kind_;
  Matrix<double> loadings_;
  Vector<double> deviations_;
};

void add_percent(benchmark::State& state, const std::string& name, double share) {
  benchmark::Counter& counter = state.counters[name];
  counter = {counter.value + 100 * share, benchmark::Counter::kAvgIterations};
}

void rank_found(benchmark::State& state, Index rows, Index cols, Noise kind) {
  std::uint64_t seed = 0;
  for ([[maybe_unused]] auto iteration : state) {
    const Matrix<double> X = PlantedRows(cols, kind, static_cast<double>(state.range(0)), ++seed).draw(rows);
    Comparison comparison = compare_rules(X);
    comparison.answers.push_back({"cross-validation", cross_validate(PPCA<double>(), X, {.max_components = 12})});
    for (const Comparison::Answer& answer : comparison.answers) {
      add_percent(state, answer.method, answer.selection.n_components == PlantedRows::rank ? 1 : 0);
    }
  }
}

void noise_levels(benchmark::internal::Benchmark* entry) {
  entry->ArgName("noise")->Arg(1)->Arg(3)->Arg(5)->Arg(7)->Iterations(100);
}
BENCHMARK_CAPTURE(rank_found, tall, 300, 30, Noise::equal)->Apply(noise_levels);
BENCHMARK_CAPTURE(rank_found, wide, 60, 300, Noise::equal)->Apply(noise_levels);
BENCHMARK_CAPTURE(rank_found, unequal, 300, 30, Noise::unequal)->Apply(noise_levels);
BENCHMARK_CAPTURE(rank_found, heavy_tailed, 300, 30, Noise::heavy_tailed)->Apply(noise_levels);

}  // namespace
}  // namespace lowdim::bench
