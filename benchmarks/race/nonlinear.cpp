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

BENCHMARK(kernel_pca_fit)->Name("kernel PCA")->Apply(self_timed);
BENCHMARK(kernel_pca_transform)->Name("kernel transform")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
