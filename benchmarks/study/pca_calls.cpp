// PCA's other calls, and its memory.

#include <cstdint>

#include "lowdim/pca.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// Each call on N rows of D values with k components, as its speedup over the obvious Eigen expression.
template <class Data>
void pca_calls(benchmark::State& state) {
  using Scalar = typename Data::Scalar;
  const Index cols = state.range(1);
  const Data X = synthetic<Scalar>(state.range(0), cols);
  const auto model = PCA<Scalar>({.n_components = state.range(2)}).fit(synthetic<Scalar>(200, cols));
  const Matrix<Scalar>& W = model.components();
  const Matrix<Scalar> Z = model.transform(X);
  // A tiny call is repeated, so that reading the clock does not count.
  const Index repeats = 1 + 100'000 / X.size();
  const auto seconds = [&](const auto& call) {
    const auto run = [&] {
      for (Index i = 0; i < repeats; ++i) benchmark::DoNotOptimize(call());
    };
    return best_seconds(run, 0.1) / detail::volume(repeats);
  };
  const auto encode = [&] { return Matrix<Scalar>((X.rowwise() - model.mean().transpose()) * W); };
  const auto decode = [&](const Matrix<Scalar>& scores) {
    return Matrix<Scalar>((scores * W.transpose()).rowwise() + model.mean().transpose());
  };
  const double transform = seconds([&] { return model.transform(X); });
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(transform);
  state.counters["transform"] = seconds(encode) / transform;
  state.counters["inverse"] = seconds([&] { return decode(Z); }) / seconds([&] { return model.inverse_transform(Z); });
  state.counters["error"] = seconds([&] { return (X - decode(encode())).squaredNorm(); }) /
                            seconds([&] { return model.reconstruction_error(X); });
}

void call_shapes(benchmark::internal::Benchmark* entry) {
  self_timed(entry);
  entry->ArgNames({"N", "D", "k"})->Unit(benchmark::kMicrosecond);
  entry->Args({1, 13, 3})->Args({1, 777, 41})->Args({3, 777, 41})->Args({67, 13, 3})->Args({1'000'003, 5, 2});
  entry->Args({20'011, 777, 41})->Args({53, 90'001, 7});
}
BENCHMARK(pca_calls<Matrix<double>>)->Apply(call_shapes);
BENCHMARK(pca_calls<RowMajorMatrix<float>>)->Apply(call_shapes);

/// 300 images of three million bytes each, with k = 10.
void huge_images(benchmark::State& state) {
  RowMajorMatrix<std::uint8_t> images(300, 3'000'000);
  detail::Random random(0);
  for (std::uint8_t& pixel : images.reshaped<Eigen::RowMajor>()) pixel = static_cast<std::uint8_t>(random.bits());
  const auto fit = [&] { PCA<double>({.n_components = 10}).fit(images); };
  state.counters["added_MB"] = peak_megabytes(fit);
  state.counters["components_and_mean_MB"] = detail::volume(images.cols(), 11, sizeof(double)) / 1e6;
  report_best(state, fit);
}
BENCHMARK(huge_images)->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
