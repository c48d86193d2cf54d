#include "lowdim/autoencoder.hpp"
#include "lowdim/kernel_pca.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

KernelPCA<double> fashion_kernel_pca() { return KernelPCA<double>({.n_components = 10, .kernel = RBF{.gamma = 0.01}}); }

void kernel_pca_fit(benchmark::State& state) {
  const auto X = load("X");
  const auto fit = [&] {
    KernelPCA<double> model = fashion_kernel_pca();
    model.fit(X);
    return model;
  };
  race(state, fit, [](const KernelPCA<double>& model) { return model.explained_variance().sum(); });
}

void kernel_pca_transform(benchmark::State& state) {
  const auto model = fashion_kernel_pca().fit(load("X"));
  const auto X_new = load("X_new");
  race(
      state, [&] { return model.transform(X_new); }, [](const Eigen::MatrixXd& Z) { return Z.squaredNorm(); });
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

BENCHMARK(kernel_pca_fit)->Name("kernel PCA")->Apply(self_timed);
BENCHMARK(kernel_pca_transform)->Name("kernel transform")->Apply(self_timed);
BENCHMARK(autoencoder_fit)->Name("autoencoder")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
