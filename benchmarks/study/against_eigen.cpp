// The two numerical pieces that lowdim owns, against Eigen's under the same compiler flags.

#include <Eigen/Eigenvalues>

#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

template <class Eigens>
void report_against(benchmark::State& state, double ours, const Eigens& eigens) {
  const double theirs = best_seconds(eigens, 0.2);
  state.counters["eigen_ms"] = 1000 * theirs;
  state.counters["speedup"] = theirs / ours;
}

/// The covariance of 20000 x 784 values, on each instruction set: 0 is the baseline, 1 AVX2 and 2 AVX-512.
template <class Scalar>
void kernel(benchmark::State& state) {
  const auto instruction_set = static_cast<detail::InstructionSet>(state.range(0));
  if (instruction_set > detail::best_instruction_set())
    return state.SkipWithError("this CPU lacks the instruction set");
  const Matrix<Scalar> X = synthetic<Scalar>(20000, 784);
  const Eigen::VectorXd mean = X.colwise().mean().template cast<double>();
  Eigen::MatrixXd sum(X.cols(), X.cols());
  detail::active_instruction_set() = instruction_set;
  const double ours = report_best(
      state, [&] { detail::cross_product<Scalar>(detail::into(sum), detail::MatrixView(X).shifted(mean.data())); });
  detail::active_instruction_set() = detail::best_instruction_set();
  state.counters["GFLOP/s"] = detail::product_of(X.size(), X.cols()) / ours / 1e9;
  report_against(state, ours, [&] {
    const Matrix<Scalar> centred = X.rowwise() - mean.transpose().cast<Scalar>();
    benchmark::DoNotOptimize(Matrix<Scalar>(centred.transpose() * centred));
  });
}
BENCHMARK(kernel<double>)->DenseRange(0, 2)->Apply(self_timed);
BENCHMARK(kernel<float>)->DenseRange(0, 2)->Apply(self_timed);

/// All eigenpairs of a covariance matrix of order n.
void eigensolver(benchmark::State& state) {
  const Eigen::MatrixXd X = detail::Random(0).normal(2 * state.range(0), state.range(0));
  const Eigen::MatrixXd S = detail::product<double>(X.transpose(), X);
  const double ours =
      report_best(state, [&] { benchmark::DoNotOptimize(detail::SymmetricEigensolver<double>(S).vectors()); });
  report_against(state, ours, [&] { benchmark::DoNotOptimize(Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd>(S)); });
}
BENCHMARK(eigensolver)->ArgsProduct({{10, 30, 100, 300, 784, 2000}})->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
