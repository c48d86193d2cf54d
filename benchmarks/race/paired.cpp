#include "lowdim/validation/cross_validate_paired.hpp"
#include "race/row.hpp"

namespace lowdim::bench {
namespace {

void pls_fit(benchmark::State& state, Index count) {
  const auto X = load("X");
  const auto Y = load("Y");
  PLS<double> model({.n_components = count});
  race(
      state, [&] { return &model.fit(X, Y); }, [](const PLS<double>* fitted) { return fitted->coefficients().norm(); });
}

void pls_cross_validation(benchmark::State& state, Index count, Split split) {
  const auto X = load("X");
  const auto Y = load("Y");
  const CrossValidationOptions options{.max_components = count, .folds = 10, .split = split};
  race(
      state, [&] { return cross_validate(PLS<double>(), X, Y, options); },
      [](const Selection& selection) { return selection.curve.sum(); });
}

void cca_fit(benchmark::State& state) {
  const auto X = load("X");
  const auto Y = load("Y");
  CCA<double> model;
  race(
      state, [&] { return &model.fit(X, Y); }, [](const CCA<double>* fitted) { return fitted->correlations().sum(); });
}

BENCHMARK_CAPTURE(pls_fit, , 20)->Name("PLS")->Apply(self_timed);
BENCHMARK_CAPTURE(pls_fit, , 10)->Name("PLS wide")->Apply(self_timed);
BENCHMARK_CAPTURE(pls_cross_validation, , 20, Split::contiguous)->Name("PLS cross-validation")->Apply(self_timed);
BENCHMARK_CAPTURE(pls_cross_validation, , 15, Split::leave_one_out)->Name("PLS leave-one-out")->Apply(self_timed);
BENCHMARK(cca_fit)->Name("CCA")->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
