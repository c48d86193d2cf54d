#include "lowdim/autoencoder.hpp"
#include "lowdim/kernel_pca.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

template <class Scalar>
KernelPCA<Scalar> fashion_kernel_pca(std::optional<Index> landmarks = {}) {
  return KernelPCA<Scalar>({.n_components = 10, .kernel = RBF{.gamma = 0.01}, .n_landmarks = landmarks});
}

template <class Scalar>
void kernel_pca_fit(benchmark::State& state, Scalar /*type*/, std::optional<Index> landmarks) {
  const auto X = load<Scalar>("X");
  race(
      state, [&] { return fashion_kernel_pca<Scalar>(landmarks).fit(X); },
      [](const KernelPCA<Scalar>& model) { return model.explained_variance().sum(); });
}

template <class Scalar>
void kernel_pca_transform(benchmark::State& state) {
  const auto model = fashion_kernel_pca<Scalar>().fit(load<Scalar>("X"));
  const auto X_new = load<Scalar>("X_new");
  race(
      state, [&] { return model.transform(X_new); },
      [](const Matrix<Scalar>& Z) { return Z.template cast<double>().squaredNorm(); });
}

void autoencoder_fit(benchmark::State& state) {
  const auto X = load<float>("X");
  const auto held_out = load<float>("held_out");
  const auto fit = [&] {
    // Like the peer, it trains on every row. It also measures their loss after each epoch, which the peer does not.
    Autoencoder<float> model(
        {.n_components = 16, .hidden = {256}, .epochs = 3, .batch_size = 128, .held_out_fraction = 0});
    model.fit(X);
    return model;
  };
  race(state, fit, [&](const Autoencoder<float>& model) {
    return model.reconstruction_error(held_out) / static_cast<float>(X.cols());
  });
}

BENCHMARK_CAPTURE(kernel_pca_fit, , 0.0, std::nullopt)->Name("kernel PCA")->Apply(self_timed);
BENCHMARK_CAPTURE(kernel_pca_fit, , 0.0F, std::nullopt)->Name("kernel PCA float")->Apply(self_timed);
BENCHMARK_CAPTURE(kernel_pca_fit, , 0.0, 1000)->Name("landmarks")->Apply(self_timed);
BENCHMARK(kernel_pca_transform<double>)->Name("kernel transform")->Apply(self_timed);
BENCHMARK(kernel_pca_transform<float>)->Name("kernel transform float")->Apply(self_timed);
BENCHMARK(autoencoder_fit)->Name("autoencoder")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
