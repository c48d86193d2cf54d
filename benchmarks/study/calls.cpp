// Every estimator's calls beside the obvious Eigen expressions, and PCA's memory.

#include <cstdint>
#include <limits>
#include <random>
#include <sstream>
#include <string>

#include "lowdim/io.hpp"
#include "lowdim/lowdim.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// A matrix stored by column or by row. One type serves both, so each call is compiled once.
template <Real Scalar>
class Stored {
 public:
  using Map = Eigen::Map<const Matrix<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

  Stored(const Matrix<Scalar>& values, bool by_row) : by_row_(by_row), values_(values) {
    if (by_row) values_ = values.transpose();
  }

  Map operator*() const {
    if (by_row_) return {values_.data(), values_.cols(), values_.rows(), {1, values_.rows()}};
    return {values_.data(), values_.rows(), values_.cols(), {values_.rows(), 1}};
  }

 private:
  bool by_row_;
  Matrix<Scalar> values_;
};

/// N rows of D values for a model with k components, and a second view of k + 1 values. The model for
/// one row is fitted to 301.
template <Real Scalar>
struct CallInputs {
  explicit CallInputs(const benchmark::State& state)
      : rows(state.range(0)),
        cols(state.range(1)),
        count(state.range(2)),
        by_row(state.range(3) != 0),
        both(synthetic<Scalar>(rows > 1 ? rows : 301, cols + count + 1)) {}

  [[nodiscard]] Matrix<Scalar> holed() const {
    Matrix<Scalar> values = both.topLeftCorner(rows, cols);
    for (Index i = 0; i < values.size(); i += 11) values(i) = std::numeric_limits<Scalar>::quiet_NaN();
    return values;
  }

  Index rows, cols, count;
  bool by_row;
  Matrix<Scalar> both;
  Stored<Scalar> training_x{both.leftCols(cols), by_row};
  Stored<Scalar> training_y{both.rightCols(count + 1), by_row};
  Stored<Scalar> X{both.topLeftCorner(rows, cols), by_row};
  Stored<Scalar> Y{both.topRightCorner(rows, count + 1), by_row};
  Stored<Scalar> with_holes{holed(), by_row};
};

/// Adds a column with the microseconds of a call. A short one is repeated, so that reading the clock does not count.
void add_call(benchmark::State& state, const std::string& name, detail::FunctionRef<void()> call) {
  double seconds = seconds_of(call);
  const int repeats = seconds < 1e-4 ? 30 : 1;
  const auto run = [&] {
    for (int i = 0; i < repeats; ++i) call();
  };
  if (seconds < 0.1) seconds = best_seconds(run, 0.01) / repeats;
  state.counters[name] = 1e6 * seconds;
}

/// Options that make every model possible, and its fit short, at every shape. The race times whole fits.
template <class Options>
Options short_fit(Options options, Index count) {
  options.n_components = count;
  if constexpr (requires { options.n_landmarks; }) options.n_landmarks = 301;
  if constexpr (requires { options.ridge; }) options.ridge = 0.1;
  if constexpr (requires { options.epochs; }) options.epochs = 1;
  if constexpr (requires { options.hidden; }) options.hidden = {64};
  if constexpr (requires { options.n_private_x; }) options.n_private_x = 1;
  if constexpr (requires { options.n_private_y; }) options.n_private_y = 1;
  if constexpr (requires { options.accept_unconverged; }) options.accept_unconverged = true;
  if constexpr (requires { options.max_iterations; }) options.max_iterations = 20;
  if constexpr (requires { options.n_starts; }) options.n_starts = 1;
  return options;
}

/// Times the expression if the model has that call.
#define LOWDIM_TIME(name, ...) \
  if constexpr (requires { __VA_ARGS__; }) add_call(state, name, [&] { benchmark::DoNotOptimize(__VA_ARGS__); })

template <template <Real> class Estimator, Real Scalar>
void calls(benchmark::State& state) {
  const CallInputs<Scalar> inputs(state);
  const auto X = *inputs.X;
  const auto Y = *inputs.Y;
  Estimator<Scalar> model(short_fit(Estimator<Scalar>().options(), inputs.count));
  LOWDIM_TIME("fit", &model.fit(*inputs.training_x));
  LOWDIM_TIME("fit", &model.fit(*inputs.training_x, *inputs.training_y));
  const Stored<Scalar> scores(model.transform(X), inputs.by_row);
  const auto Z = *scores;
  LOWDIM_TIME("transform", model.transform(X));
  LOWDIM_TIME("inverse", model.inverse_transform(Z));
  LOWDIM_TIME("error", model.reconstruction_error(X));
  LOWDIM_TIME("predict", model.predict(X));
  LOWDIM_TIME("transform_y", model.transform_y(Y));
  LOWDIM_TIME("T2", model.hotelling_t2(X));
  LOWDIM_TIME("Q", model.q_residual(X));
  LOWDIM_TIME("posterior", model.posterior(X));
  LOWDIM_TIME("posterior", model.posterior(X, Y));
  LOWDIM_TIME("likelihood", model.log_likelihood(X));
  LOWDIM_TIME("likelihood", model.log_likelihood(X, Y));
  LOWDIM_TIME("impute", model.impute(*inputs.with_holes));
  LOWDIM_TIME("sample", model.sample(X.rows()));
  [[maybe_unused]] const CrossValidationOptions folds{.max_components = 2};
  LOWDIM_TIME("select", cross_validate(model, *inputs.training_x, folds));
  LOWDIM_TIME("select", cross_validate(model, *inputs.training_x, *inputs.training_y, folds));
  if constexpr (std::same_as<Estimator<Scalar>, PCA<Scalar>>) {
    LOWDIM_TIME("select", parallel_analysis(*inputs.training_x, {.replicates = 20}));
  }
  std::stringstream file;
  add_call(state, "save", [&] { save(model, file.seekp(0)); });
  add_call(state, "load", [&] { load<Estimator<Scalar>>(file.seekg(0)); });
  state.counters["file_MB"] = static_cast<double>(file.tellp()) / 1e6;
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(state.counters["transform"] / 1e6);
}

/// What a user would write for a linear model. `predict` costs about what `transform` does, and `likelihood` about
/// what `error` does.
template <Real Scalar, class Rows>
void time_in_eigen(benchmark::State& state, const Rows& X) {
  const Matrix<Scalar> W = Matrix<Scalar>::Random(X.cols(), state.range(2));
  const Vector<Scalar> mean = X.row(0);
  const auto encode = [&] { return Matrix<Scalar>((X.rowwise() - mean.transpose()) * W); };
  const auto decode = [&](const Matrix<Scalar>& Z) {
    return Matrix<Scalar>((Z * W.transpose()).rowwise() + mean.transpose());
  };
  std::mt19937_64 bits;
  std::normal_distribution<Scalar> normal;
  const auto draw = [&](Index cols) {
    return Matrix<Scalar>(Matrix<Scalar>::NullaryExpr(X.rows(), cols, [&] { return normal(bits); }));
  };
  const Matrix<Scalar> Z = encode();
  LOWDIM_TIME("transform", encode());
  LOWDIM_TIME("inverse", decode(Z));
  LOWDIM_TIME("error", (X - decode(encode())).squaredNorm());
  LOWDIM_TIME("sample", Matrix<Scalar>(decode(draw(W.cols())) + draw(W.rows())));
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(state.counters["transform"] / 1e6);
}

template <Real Scalar>
void calls_in_eigen(benchmark::State& state) {
  const CallInputs<Scalar> inputs(state);
  if (inputs.by_row) return time_in_eigen<Scalar>(state, RowMajorMatrix<Scalar>(*inputs.X));
  time_in_eigen<Scalar>(state, Matrix<Scalar>(*inputs.X));
}

void call_shapes(benchmark::internal::Benchmark* entry) {
  self_timed(entry);
  entry->ArgNames({"N", "D", "k", "by_row"})->Unit(benchmark::kMicrosecond);
  for (const Index by_row : {0, 1}) {
    entry->Args({1, 13, 3, by_row})->Args({1, 777, 41, by_row})->Args({67, 13, 3, by_row});
    entry->Args({200'003, 5, 2, by_row})->Args({5'003, 777, 41, by_row})->Args({53, 90'001, 7, by_row});
  }
}

#define LOWDIM_CALLS(Estimator)                            \
  BENCHMARK(calls<Estimator, double>)->Apply(call_shapes); \
  BENCHMARK(calls<Estimator, float>)->Apply(call_shapes)

BENCHMARK(calls_in_eigen<double>)->Apply(call_shapes);
BENCHMARK(calls_in_eigen<float>)->Apply(call_shapes);
LOWDIM_CALLS(PCA);
LOWDIM_CALLS(KernelPCA);
LOWDIM_CALLS(Autoencoder);
LOWDIM_CALLS(PPCA);
LOWDIM_CALLS(BayesianPCA);
LOWDIM_CALLS(FactorAnalysis);
LOWDIM_CALLS(PLS);
LOWDIM_CALLS(CCA);
LOWDIM_CALLS(SupervisedPCA);
LOWDIM_CALLS(ProbabilisticPLS);
LOWDIM_CALLS(ProbabilisticCCA);

/// 300 images of three million bytes each, with k = 10.
void huge_images(benchmark::State& state) {
  RowMajorMatrix<std::uint8_t> images(300, 3'000'000);
  detail::Random random(0);
  for (std::uint8_t& pixel : images.reshaped<Eigen::RowMajor>()) pixel = static_cast<std::uint8_t>(random.bits());
  const auto fit = [&] { PCA<double>({.n_components = 10}).fit(images); };
  state.counters["added_MB"] = peak_megabytes(fit);
  state.counters["components_and_mean_MB"] = detail::product_of(images.cols(), 11, sizeof(double)) / 1e6;
  report_best(state, fit);
}
BENCHMARK(huge_images)->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
