// Point clouds against Eigen's closed form, moments that forget, blocks of columns, and the calls for serving.

#include <Eigen/Eigenvalues>
#include <vector>

#include "lowdim/normals.hpp"
#include "lowdim/pca.hpp"
#include "measure.hpp"
#include "study/data.hpp"

namespace lowdim::bench {
namespace {

/// A rough, wavy sheet of 400 x 400 points, and for each the `side` x `side` points around it.
template <class Scalar>
struct Sheet {
  static constexpr int width = 400;
  Eigen::Matrix<Scalar, Eigen::Dynamic, 3, Eigen::RowMajor> points{width * width, 3};
  RowMajorMatrix<int> neighbours;

  explicit Sheet(int side) : neighbours(width * width, side * side) {
    detail::Random random(0);
    for (int i = 0; i < width * width; ++i) {
      const int row = i / width;
      const int col = i % width;
      const Eigen::RowVector3d point(row, col, 20 * std::sin(row / 30.0) * std::cos(col / 20.0));
      points.row(i) = (point + 0.2 * random.normal(1, 3)).cast<Scalar>();
      const auto first = [&](int centre) { return std::clamp(centre - side / 2, 0, width - side); };
      for (int k = 0; k < side * side; ++k) neighbours(i, k) = (first(row) + k / side) * width + first(col) + k % side;
    }
  }

  /// What a user of Eigen alone would write, in the points' own scalar.
  Eigen::Matrix<Scalar, 3, 1> direct_normal(Index i) const {
    using Point = Eigen::Matrix<Scalar, 3, 1>;
    Point mean = Point::Zero();
    for (const int j : neighbours.row(i)) mean += points.row(j).transpose();
    mean /= static_cast<Scalar>(neighbours.cols());
    Eigen::Matrix<Scalar, 3, 3> scatter = Eigen::Matrix<Scalar, 3, 3>::Zero();
    for (const int j : neighbours.row(i)) {
      const Point deviation = points.row(j).transpose() - mean;
      scatter.noalias() += deviation * deviation.transpose();
    }
    return Eigen::SelfAdjointEigenSolver<Eigen::Matrix<Scalar, 3, 3>>().computeDirect(scatter).eigenvectors().col(0);
  }
};

/// Nanoseconds a point: the whole cloud on all threads, and a loop over `principal_axes` on one.
template <class Scalar>
void normals(benchmark::State& state) {
  const Sheet<Scalar> sheet(static_cast<int>(state.range(0)));
  const Index count = sheet.points.rows();
  auto found = sheet.points;
  const auto loop_ns = [&](Index threads, const auto& normal_of) {
    const auto task = [&](Index part) {
      for (Index i = part * 1000; i < (part + 1) * 1000; ++i) found.row(i) = normal_of(i);
    };
    return 1e9 * best_seconds([&] { detail::parallel_for(count / 1000, threads, task); }, 0.2) /
           detail::as_double(count);
  };
  const auto direct = [&](Index i) { return sheet.direct_normal(i); };
  const auto whole = [&] { benchmark::DoNotOptimize(estimate_normals(sheet.points, sheet.neighbours)); };
  state.counters["cloud_ns"] = 1e9 * report_best(state, whole, 0.2) / detail::as_double(count);
  state.counters["direct_threads_ns"] = loop_ns(detail::threads_for(1e9), direct);
  state.counters["direct_ns"] = loop_ns(1, direct);
  state.counters["axes_ns"] = loop_ns(1, [&](Index i) {
    const auto axes = principal_axes(sheet.points(sheet.neighbours.row(i), Eigen::indexing::all));
    benchmark::DoNotOptimize(axes);
    return axes ? axes->components.col(2).eval() : Eigen::Matrix<Scalar, 3, 1>::Zero().eval();
  });
}
BENCHMARK(normals<float>)->DenseRange(3, 5)->Apply(self_timed);
BENCHMARK(normals<double>)->DenseRange(3, 5)->Apply(self_timed);

/// Microseconds a call, for D columns and so many rows a batch.
void forgetting(benchmark::State& state) {
  constexpr Index rows = 2000;
  const RowMajorMatrix<double> X = synthetic(2 * rows, state.range(0));
  const Index batch = state.range(1);
  Moments<double> full;
  full.add(X);
  const auto each_us = [&](const auto& step) {
    double best = 1e9;
    for (int run = 0; run < 5; ++run) {
      Moments<double> moments = full;
      best = std::min(best, seconds_of([&] {
                        for (Index start = 0; start < rows; start += batch) step(moments, X.middleRows(start, batch));
                      }));
    }
    return 1e6 * best * detail::as_double(batch) / rows;
  };
  report_best(
      state, [&] { benchmark::DoNotOptimize(Moments<double>().add(X)); }, 0.1);
  state.counters["add_us"] = each_us([](Moments<double>& moments, const auto& some) { moments.add(some); });
  state.counters["remove_us"] = each_us([](Moments<double>& moments, const auto& some) { moments.remove(some); });
  state.counters["decay_us"] = each_us([](Moments<double>& moments, const auto& /*some*/) { moments.decay(0.999); });
}
BENCHMARK(forgetting)->ArgsProduct({{10, 784}, {1, 500}})->Apply(self_timed);

/// Ten components of 2000 x 100,000 genotypes, in blocks of columns and as one matrix.
void column_batches(benchmark::State& state) {
  detail::Random random(0);
  Matrix<std::uint8_t> X(2000, 100'000);
  for (std::uint8_t& call : X.reshaped()) call = static_cast<std::uint8_t>(random.below(3));
  int passes = 0;
  const ColumnBatches columns(X.rows(), [&](const ColumnBatches::Sink& take) {
    ++passes;
    for (Index start = 0; start < X.cols(); start += 2000) take(X.middleCols(start, 2000));
  });
  PCA<double> pca({.n_components = 10});
  double seconds = 0;
  state.counters["peak_MB"] = peak_megabytes([&] { seconds = seconds_of([&] { pca.fit(columns); }); });
  for ([[maybe_unused]] auto iteration : state) state.SetIterationTime(seconds);
  state.counters["passes"] = passes;
  state.counters["one_matrix_ms"] = 1000 * seconds_of([&] { pca.fit(X); });
}
BENCHMARK(column_batches)->Apply(self_timed);

/// `zca` of 10,000 x 784 floats, beside `transform`, and `from_components` for the same model.
void serving(benchmark::State& state) {
  const Matrix<float> X = synthetic<float>(10'000, 784);
  const PCA<float> pca = PCA<float>().fit(X);
  const auto ms = [](const auto& call) { return 1000 * best_seconds([&] { benchmark::DoNotOptimize(call()); }, 0.2); };
  report_best(
      state, [&] { benchmark::DoNotOptimize(pca.zca(X, 1e-3)); }, 0.3);
  state.counters["transform_ms"] = ms([&] { return pca.transform(X); });
  state.counters["from_components_ms"] =
      ms([&] { return PCA<float>::from_components(pca.mean(), pca.components(), pca.explained_variance(), X.rows()); });
  state.counters["aligned_with_ms"] = ms([&] { return pca.aligned_with(pca); });
}
BENCHMARK(serving)->Apply(self_timed);

}  // namespace
}  // namespace lowdim::bench
