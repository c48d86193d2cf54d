#include <Eigen/SparseCore>
#include <vector>

#include "lowdim/pca.hpp"
#include "lowdim/principal_axes.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

template <class Scalar>
void pca_fit(benchmark::State& state, Scalar /*type*/, Index count) {
  const auto X = load<Scalar>("X");
  race(
      state,
      [&] {
        PCA<Scalar> model({.n_components = count});
        model.fit(X);
        return model;
      },
      [](const PCA<Scalar>& model) { return model.explained_variance().sum(); });
}

void tiny_axes(benchmark::State& state) {
  const Eigen::Matrix<double, Eigen::Dynamic, 3, Eigen::RowMajor> X = load("X");
  race(
      state, [&] { return principal_axes(X); }, [](const auto& axes) { return axes->explained_variance.sum(); });
}

void pca_transform(benchmark::State& state) {
  const auto X = load("X");
  const auto model = PCA<double>({.n_components = 50}).fit(X);
  race(
      state, [&] { return model.transform(X); }, [](const Eigen::MatrixXd& Z) { return Z.squaredNorm(); });
}

void pca_bytes(benchmark::State& state) {
  const auto X = load<std::uint8_t>("X");
  race(
      state, [&] { return PCA<double>({.n_components = 50}).fit(X); },
      [](const PCA<double>& model) { return model.explained_variance().sum(); });
}

void pca_serve(benchmark::State& state, Index rows) {
  const auto X = load<float>("X");
  const auto model = PCA<float>({.n_components = 128}).fit(X);
  race(
      state, [&] { return model.transform(X.topRows(rows)); },
      [](const Eigen::MatrixXf& Z) { return Z.squaredNorm(); });
}

void pca_sparse(benchmark::State& state, Index cols, Index count) {
  const auto listed = load("entries");
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(static_cast<std::size_t>(listed.rows()));
  for (const auto& entry : listed.rowwise())
    entries.emplace_back(static_cast<int>(entry(0)), static_cast<int>(entry(1)), entry(2));
  Eigen::SparseMatrix<double, Eigen::RowMajor> X(100'000, cols);
  X.setFromTriplets(entries.begin(), entries.end());
  race(
      state, [&] { return PCA<double>({.n_components = count}).fit(X); },
      [](const PCA<double>& model) { return model.explained_variance().sum(); });
}

void pca_streaming(benchmark::State& state) {
  const auto X = load("X");
  const auto fit = [&] {
    Moments<double> moments;
    for (Index start = 0; start < X.rows(); start += 4000) moments.add(X.middleRows(start, 4000));
    return PCA<double>({.n_components = 50}).fit(moments);
  };
  race(state, fit, [](const PCA<double>& model) { return model.explained_variance().sum(); });
}

BENCHMARK_CAPTURE(pca_fit, , 0.0, 50)->Name("tall")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0F, 50)->Name("tall float")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0, 8)->Name("skinny")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0, 50)->Name("wide")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0, 20)->Name("square")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0, 1000)->Name("all components")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_fit, , 0.0, 3)->Name("tiny")->Apply(self_timed);
BENCHMARK(pca_bytes)->Name("bytes")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_sparse, , 10'000, 30)->Name("sparse")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_sparse, , 2000, 50)->Name("sparse counts")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_serve, , 1)->Name("serve 1")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_serve, , 16)->Name("serve 16")->Apply(self_timed);
BENCHMARK_CAPTURE(pca_serve, , 256)->Name("serve 256")->Apply(self_timed);
BENCHMARK(tiny_axes)->Name("tiny axes")->Apply(self_timed);
BENCHMARK(pca_transform)->Name("transform")->Apply(self_timed);
BENCHMARK(pca_streaming)->Name("streaming")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
