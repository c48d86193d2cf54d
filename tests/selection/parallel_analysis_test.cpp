#include "csv.hpp"
#include "lowdim/detail/validation/shuffled_columns.hpp"
#include "lowdim/validation/parallel_analysis.hpp"
#include "selection/planted.hpp"

namespace lowdim::test {
namespace {

MatrixXd with_gaps(MatrixXd X, double share, std::uint64_t seed) {
  detail::Random random(seed);
  for (double& cell : X.reshaped()) {
    if (random.uniform() < share) cell = std::numeric_limits<double>::quiet_NaN();
  }
  return X;
}

TEST_CASE("Parallel analysis judges the eigenvalues that psych does") {
  const MatrixXd X = read_csv("tests/data/swiss.csv").values;
  const MatrixXd expected = read_csv("tests/data/reference/parallel_swiss.csv").values;
  CHECK(distance(parallel_analysis(X).curve, expected.col(0)) <= 1e-12);
  CHECK(distance(parallel_analysis(X, {.factors = true}).curve, expected.col(1)) <= 1e-4);  // psych's optimiser
  CHECK(relative_distance(parallel_analysis(X, {.standardize = false}).curve, spectrum_of_data(X).values) <= 1e-12);
}

TEST_CASE("Parallel analysis finds five traits and one more in a questionnaire with gaps", "[.exported]") {
  const MatrixXd X = read_csv(".build/data/bfi.csv").values;
  CHECK(parallel_analysis(X, {.factors = true}).n_components == 6);
}

TEST_CASE("Parallel analysis finds planted ranks, with and without gaps") {
  for (const auto& [rows, cols] : {std::pair{400, 30}, {40, 120}}) {
    for (const double missing : {0.0, 0.2}) {
      for (const bool factors : {false, true}) {
        CAPTURE(rows, cols, missing, factors);
        const MatrixXd X = with_gaps(planted(rows, cols, 3, 1, 4), missing, 5);
        CHECK(parallel_analysis(X, {.factors = factors, .replicates = 30}).n_components == 3);
      }
    }
  }
}

TEST_CASE("Parallel analysis finds one weak factor in a large sample") {
  // Loadings of 0.33 give the eigenvalue 0.65, and correlations that are five standard errors from zero.
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    const MatrixXd X = normal(2000, 6, seed).colwise() + 0.35 * normal(2000, 1, seed + 10).col(0);
    CHECK(parallel_analysis(X, {.factors = true}).n_components >= 1);
  }
}

TEST_CASE("On noise, parallel analysis keeps a component as rarely as its quantile says") {
  for (const double missing : {0.0, 0.3}) {
    int alarms = 0;
    for (std::uint64_t seed = 0; seed < 500; ++seed) {
      const MatrixXd skewed = with_gaps(normal(30, 5, seed).array().exp(), missing, seed + 1000);
      alarms += parallel_analysis(skewed, {.replicates = 19, .quantile = 0.8, .seed = seed}).n_components > 0 ? 1 : 0;
    }
    CHECK(std::abs(alarms - 100) <= 27);  // Three standard deviations.
  }
}

TEST_CASE("Shuffling keeps each column's values and gaps") {
  const MatrixXd X = with_gaps(normal(25, 40, 1), 0.4, 2);
  const detail::ShuffledColumns columns(X, true, {});
  MatrixXd before = columns.values();
  MatrixXd after = columns.shuffled(3);
  CHECK(((after.array() == 0) == X.array().isNaN()).all());
  CHECK(distance(before, after) > 0.1);
  for (MatrixXd* matrix : {&before, &after}) {
    for (auto column : matrix->colwise()) std::sort(column.begin(), column.end());
  }
  CHECK(distance(before, after) == 0);
}

TEST_CASE("With gaps, a covariance is an average over the rows that have both columns") {
  const double gap = std::numeric_limits<double>::quiet_NaN();
  const MatrixXd X{{1, 2}, {-1, -2}, {0, 0}, {3, gap}, {-3, gap}};
  CHECK(distance(parallel_analysis(X, {.standardize = false}).curve, eigenvalues(MatrixXd{{5, 2}, {2, 4}})) <= 1e-14);
}

TEST_CASE("Parallel analysis ignores units, layout, threads and columns without information") {
  const MatrixXd X = planted(200, 12, 2, 1, 1);
  const Selection plain = parallel_analysis(X, {.n_threads = 1});
  RowMajorMatrix<double> other(200, 14);
  other << VectorXd::Constant(200, 0.1), 1e200 * X.leftCols(6), (X.rightCols(6).array() + 1e3) * 1e-200,
      VectorXd::Constant(200, std::numeric_limits<double>::quiet_NaN());
  const Selection same = parallel_analysis(other, {.n_threads = 2});
  CHECK(distance(same.curve, plain.curve) <= 1e-11);
  CHECK(distance(same.threshold, plain.threshold) <= 1e-11);
  CHECK(distance(parallel_analysis(X, {.seed = 1}).threshold, plain.threshold) > 0);
  for (const bool factors : {false, true}) {
    CHECK(parallel_analysis(MatrixXd::Ones(5, 3), {.factors = factors}).n_components == 0);
    CHECK(parallel_analysis(normal(50, 1, 1), {.factors = factors}).n_components == 0);
    CHECK(parallel_analysis(normal(50, 1, 1).replicate(1, 4), {.factors = factors}).n_components == 1);
    CHECK(parallel_analysis(orthonormal(50, 4, 1, true), {.factors = factors}).n_components == 0);
  }
}

TEST_CASE("Parallel analysis refuses bad input, and can be cancelled") {
  MatrixXd X = normal(20, 3, 1);
  check_error<InvalidOption>([&] { return parallel_analysis(X, {.replicates = 0}); }, {"replicates is 0"});
  check_error<InvalidOption>([&] { return parallel_analysis(X, {.quantile = 95}); }, {"quantile is 95"});
  check_error<InvalidData>([&] { return parallel_analysis(X.topRows(1)); }, {"parallel_analysis", "1 row"});
  check_error<InvalidData>([&] { return parallel_analysis(X * 1e200, {.standardize = false}); }, {"rescale"});
  check_error<Cancelled>([&] { return parallel_analysis(X, {.progress = [](const Progress&) { return false; }}); });
  X(4, 2) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return parallel_analysis(X); }, {"row 4, column 2"});
}

TEST_CASE("With few copies, parallel analysis errs towards keeping nothing") {
  // Noise exceeds both of two copies a third of the time, and one of them more often than the median allows.
  int alarms = 0;
  for (std::uint64_t seed = 0; seed < 300; ++seed) {
    const Selection choice = parallel_analysis(normal(30, 5, seed), {.replicates = 2, .quantile = 0.5, .seed = seed});
    alarms += choice.n_components > 0 ? 1 : 0;
  }
  CHECK(std::abs(alarms - 100) <= 25);  // Three standard deviations.
}

}  // namespace
}  // namespace lowdim::test
