#include <Eigen/SparseCore>

#include "lowdim/moments.hpp"
#include "support/accuracy.hpp"
#include "support/instruction_sets.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("Moments give the model of one fit, however the rows are split", "", float, double) {
  MatrixXd raw = normal(700, 6, 1) * vector_of({5, 3, 2, 1, 0.5, 0}).asDiagonal();
  raw.array() += by_scalar<TestType>(1.7e9, 2e4);
  const Matrix<TestType> X = raw.cast<TestType>();
  const bool standardize = GENERATE(false, true);
  for (const Index batch : {1, 2, 7, 95, 96, 300, 700}) {
    CAPTURE(batch, standardize);
    std::array<Moments<TestType>, 2> halves;
    for (Index start = 0; start < X.rows(); start += batch) {
      halves[start < 250 ? 0 : 1].add(X.middleRows(start, std::min(batch, X.rows() - start)));
    }
    halves[0].merge(halves[1]);
    CHECK(halves[0].n_samples() == 700);
    const MatrixXd T = centred(X.template cast<double>());
    CHECK(relative_distance(halves[0].covariance(), times(T.transpose(), T) / 699) <= by_scalar<TestType>(1e-13, 1e-7));
    PCA<TestType> pca({.standardize = standardize});
    check_accuracy(pca.fit(halves[0]), X);
    CHECK(noted(pca.report(), Note::Kind::constant_column) == Indices{5});
    CHECK(noted(pca.report(), Note::Kind::unresolved).empty());
    CHECK(relative_distance(pca.mean(), PCA<TestType>().fit(X).mean()) <= 1e-15);
  }
}

TEST_CASE("Moments fit without centring") {
  const MatrixXd X = normal(50, 4, 2).array() + 3;
  check_accuracy(PCA<double>({.center = false}).fit(Moments<double>().add(X)), X);
}

TEMPLATE_TEST_CASE("Moments count past 2^31 rows", "", float, double) {
  const Matrix<TestType> X = (normal(40, 3, 3) * vector_of({3, 2, 1}).asDiagonal()).cast<TestType>();
  Moments<TestType> moments;
  for (const auto& row : X.rowwise()) moments.add(row);
  for (int doubling = 0; doubling < 26; ++doubling) moments.merge(moments);
  CHECK(moments.n_samples() == Index{40} << 26);
  const auto once = PCA<TestType>().fit(X);
  const auto repeated = PCA<TestType>().fit(moments);
  CHECK(distance(repeated.components(), once.components()) <= by_scalar<TestType>(1e-12, 1e-5));
  CHECK(relative_distance(repeated.explained_variance(), once.explained_variance() * 0.975) <=
        by_scalar<TestType>(1e-9, 1e-6));
}

TEST_CASE("Moments report the components that they cannot resolve") {
  const VectorXd singular = geometric(7, 1e-6);
  const auto pca = PCA<double>().fit(Moments<double>().add(with_singular_values(200, 7, singular, 4)));
  CHECK(distance(pca.singular_values().cwiseQuotient(singular).head(5), VectorXd::Ones(5)) <= 5e-7);
  CHECK(noted(pca.report(), Note::Kind::unresolved) == Indices{5});
}

TEST_CASE("A refused batch leaves moments as they were") {
  Moments<double> moments;
  check_error<InvalidData>([&] { return PCA<double>().fit(moments); }, {"0 rows"});
  moments.add(normal(5, 3, 5));
  const MatrixXd before = moments.covariance();
  MatrixXd bad = normal(200, 3, 6);
  bad(150, 2) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return moments.add(bad); }, {"Moments::add", "row 150", "column 2"});
  check_error<InvalidData>([&] { return moments.add(normal(2, 4, 7)); }, {"4", "3"});
  check_error<InvalidData>([&] { return moments.merge(Moments<double>().add(normal(2, 4, 7))); }, {"4", "3"});
  check_error<InvalidData>([&] { return moments.add(MatrixXd::Constant(1, 3, 1e200)); }, {"overflow"});
  check_error<InvalidOption>([&] { return PCA<double>({.solver = Solver::gram}).fit(moments); }, {"gram"});
  moments.add(MatrixXd(0, 3)).merge({});
  CHECK(moments.n_samples() == 5);
  CHECK(distance(moments.covariance(), before) == 0);
}

TEST_CASE("Paired moments that split their columns differently do not merge") {
  const MatrixXd X = normal(10, 2, 1);
  const MatrixXd Y = normal(10, 3, 2);
  PairedMoments<double> moments;
  moments.add(X, Y);
  check_error<InvalidData>([&] { return moments.merge(PairedMoments<double>().add(Y, X)); }, {"3 and 2", "2 and 3"});
  CHECK(moments.n_samples() == 10);
}

TEMPLATE_TEST_CASE("Smoothing takes the nearest correlations that are positive definite", "", float, double) {
  // By symmetry the answer has a next to its diagonal and b in its corners. It is singular, so b = 2a² - 1, and the
  // least 2 (1 - a)² + b² is where 4a³ - a = 1.
  const Eigen::Matrix3d given{{1, 1, 0}, {1, 1, 1}, {0, 1, 1}};
  double a = 1;
  for (int step = 0; step < 20; ++step) a -= (4 * a * a * a - a - 1) / (12 * a * a - 1);
  const Eigen::Matrix3d nearest{{1, a, 2 * a * a - 1}, {a, 1, a}, {2 * a * a - 1, a, 1}};
  const Eigen::Vector3d units(1e-4, 1, 1e5);
  const Eigen::Matrix3d covariance = units.asDiagonal() * given * units.asDiagonal();
  const auto moments = Moments<TestType>::from_smoothed_covariance(covariance, 50);
  const Matrix<double> found =
      moments.covariance().template cast<double>().cwiseQuotient(Matrix<double>(units * units.transpose()));
  CHECK((found - nearest).cwiseAbs().maxCoeff() < 3e-6);
  CHECK(std::abs(moments.smoothing() - (1 - a)) <= 3e-6);
  CHECK(PairedMoments<TestType>::from_smoothed_covariance(covariance, 50, 1).covariance() == moments.covariance());
  CHECK(Moments<TestType>().merge(moments).smoothing() == moments.smoothing());
  check_error<InvalidData>([&] { return Moments<TestType>::from_covariance(covariance, 50); },
                           {"from_smoothed_covariance"});

  const PCA<TestType> pca = PCA<TestType>({.standardize = true}).fit(moments);
  CHECK(std::abs(pca.explained_variance()(2) / 1e-6 - 1) <= 1e-3);
  REQUIRE(pca.report().notes.size() == 1);
  CHECK(pca.report().notes[0].kind == Note::Kind::smoothed);
}

TEST_CASE("Smoothing leaves valid correlations and constant columns alone") {
  const Eigen::Matrix3d valid{{4, 0, 1}, {0, 0, 0}, {1, 0, 1}};
  CHECK(Moments<>::from_smoothed_covariance(valid, 5).smoothing() == 0);
  CHECK(Moments<>::from_smoothed_covariance(valid, 5).covariance() == valid);
  const Eigen::Matrix3d above_one{{4, 0, 3}, {0, 0, 0}, {3, 0, 1}};
  const Eigen::Matrix3d mended{{4, 0, 2 - 2e-6}, {0, 0, 0}, {2 - 2e-6, 0, 1}};
  CHECK((Moments<>::from_smoothed_covariance(above_one, 5).covariance() - mended).norm() < 1e-9);
  check_error<InvalidData>(
      [&] {
        return Moments<>::from_smoothed_covariance(Eigen::Matrix2d{{1, 50}, {50, 1}}, 5);
      },
      {"too far"});
}

/// The largest error of a covariance, as a share of the product of the two columns' deviations. A constant column must
/// be exact.
template <class Sums>
double covariance_error(const Sums& moments, const MatrixXd& X, VectorXd w = {}) {
  if (w.size() == 0) w.setOnes(X.rows());
  MatrixXd T = X.rowwise() - X.row(X.rows() - 1);
  T.rowwise() -= times(w.transpose(), T).row(0) / w.sum();
  const MatrixXd expected = times(T.transpose() * w.asDiagonal(), T) / (w.sum() - w.squaredNorm() / w.sum());
  const VectorXd deviations = expected.diagonal().cwiseSqrt().cwiseMax(1e-100);
  const MatrixXd units = times(deviations, deviations.transpose());
  const MatrixXd found = moments.covariance().template cast<double>();
  return distance(found.cwiseQuotient(units), expected.cwiseQuotient(units));
}

TEMPLATE_TEST_CASE("Decay gives the moments of rows with falling weights", "", float, double) {
  const MatrixXd X = normal(900, 5, 1).array() + 1e9;
  const Index batch = GENERATE(1, 7, 150);
  Moments<TestType> moments;
  PairedMoments<TestType> paired;
  VectorXd w = VectorXd::Ones(X.rows());
  for (Index start = 0; start < X.rows(); start += batch) {
    const MatrixXd rows = X.middleRows(start, std::min(batch, X.rows() - start));
    moments.decay(0.97).add(rows);
    paired.decay(0.97).add(rows.leftCols(3), rows.rightCols(2));
    w.head(start) *= 0.97;
  }
  constexpr double tolerance = by_scalar<TestType>(1e-13, 1e-7);
  CHECK(covariance_error(moments, X, w) <= tolerance);
  CHECK(covariance_error(paired, X, w) <= tolerance);
  Moments<TestType> twice = moments.decay(0.5);
  CHECK(covariance_error(twice.merge(moments).decay(1), X.replicate(2, 1), w.replicate(2, 1)) <= tolerance);
  CHECK(std::abs(moments.sample_size() / (w.sum() * w.sum() / w.squaredNorm()) - 1) <= 1e-12);
  CHECK(PCA<TestType>().fit(moments).spectrum().sample_size() == moments.sample_size());
  for (const double bad : {-0.1, 1.5, std::numeric_limits<double>::quiet_NaN()})
    check_error<InvalidOption>([&] { return moments.decay(bad); }, {"Moments::decay", "0 to 1"});
  CHECK(moments.decay(0).add(X.topRows(3)).sample_size() == 3);
  CHECK(paired.decay(1e-100).decay(1e-100).n_samples() == 0);
}

TEST_CASE("Under decay, a column that stops varying becomes constant and never underflows") {
  MatrixXd X = normal(3000, 3, 2);
  X.bottomRows(2900).col(0).setZero();
  X.bottomRows(2900).col(2).setConstant(0.1);
  Moments<float> moments;
  PCA<float> pca({.standardize = true});
  for (Index i = 0; i < X.rows(); ++i) {
    moments.decay(0.5).add(X.row(i));
    if (i % 20 == 19) pca.fit(moments);
  }
  CHECK(noted(pca.report(), Note::Kind::constant_column) == Indices{0, 2});
  CHECK(moments.mean()(0) == 0);
  CHECK(std::abs(moments.sample_size() - 3) <= 1e-14);
}

TEMPLATE_TEST_CASE("A sliding window has the moments of its rows, as columns stop and start varying", "", float,
                   double) {
  MatrixXd X = normal(1500, 5, 3);
  X.col(0) += VectorXd::LinSpaced(1500, 1e9, 1e9 + 300);
  X.col(1).segment(150, 600).setConstant(0.3);
  X.col(2) = (X.col(2).array() > 2.8).cast<double>().array() * X.col(3).array().sign();  // Zeros of both signs.
  const Index batch = GENERATE(1, 10, 100);
  constexpr Index window = 200;
  for_each_instruction_set([&] {
    Moments<TestType> moments;
    PairedMoments<TestType> paired;
    moments.add(X.topRows(150)).merge(Moments<TestType>().add(X.middleRows(150, 50)));
    paired.add(X.topLeftCorner(window, 2), X.topRightCorner(window, 3));
    for (Index start = 0; start + window < X.rows(); start += batch) {
      const MatrixXd fresh = X.middleRows(start + window, batch);
      const MatrixXd old = X.middleRows(start, batch);
      moments.add(fresh).remove(Eigen::SparseMatrix<double>(old.sparseView()));
      paired.remove(old.leftCols(2), old.rightCols(3)).add(fresh.leftCols(2), fresh.rightCols(3));
      if (start % 100 != 0) continue;
      CAPTURE(batch, start);
      CHECK(covariance_error(moments, X.middleRows(start + batch, window)) <= by_scalar<TestType>(1e-12, 1e-7));
      CHECK(covariance_error(paired, X.middleRows(start + batch, window)) <= by_scalar<TestType>(1e-12, 1e-7));
    }
    CHECK(moments.sample_size() == window);
    moments.remove(X.bottomRows(window - 1));
    CHECK(distance(moments.mean(), X.row(X.rows() - window).transpose().cast<TestType>()) == 0);
    CHECK(moments.remove(X.row(X.rows() - window)).n_features() == 0);
  });
}

TEST_CASE("Columns that a removal leaves constant are known to be, in whatever form the rows came") {
  MatrixXd X = Eigen::RowVectorXd::LinSpaced(141, -70, 70).replicate(300, 1);
  X.bottomRows(21) += normal(21, 141, 1);
  X = X.cast<float>().cast<double>();
  const RowMajorMatrix<double> by_rows = X;
  VectorXd w = VectorXd::Ones(300);
  w(5) = 0;
  for_each_instruction_set([&] {
    std::array<Moments<double>, 4> forms;
    forms[0].add(X);
    forms[1].add(by_rows);
    forms[2].add(X.cast<float>(), Weights{w});
    forms[3].add(by_rows, Weights{w});
    for (Moments<double>& moments : forms) {
      moments.remove(X.bottomRows(20)).remove(X.row(279));
      CHECK(moments.covariance().isZero(0));
      CHECK(distance(moments.mean(), X.row(0).transpose()) == 0);
    }
  });
}

TEST_CASE("Weighted and decayed rows are removed with the weights that they have") {
  const MatrixXd X = normal(40, 3, 4);
  const VectorXd w = VectorXd::LinSpaced(40, 0, 1);
  Moments<double> moments;
  moments.add(X, Weights{w}).decay(0.5).remove(X.topRows(10), Weights{w.head(10) / 2});
  CHECK(moments.n_samples() == 30);
  CHECK(covariance_error(moments, X.bottomRows(30), w.tail(30)) <= 1e-14);
  check_error<InvalidData>([&] { return moments.remove(X.bottomRows(20)); }, {"weigh", "decay"});
}

TEST_CASE("A removal that would lose digits, or of rows that were not added, changes nothing") {
  MatrixXd X = normal(50, 3, 5);
  X(0, 1) = 1e12;
  Moments<double> moments;
  check_error<InvalidData>([&] { return moments.remove(X); }, {"50 rows", "only 0"});
  const MatrixXd before = moments.add(X).covariance();
  check_error<InvalidData>([&] { return moments.remove(X.row(0)); }, {"Moments::remove", "column 1", "digits"});
  check_error<InvalidData>([&] { return moments.remove(X.replicate(2, 1)); }, {"100 rows", "only 50"});
  check_error<InvalidData>([&] { return moments.remove(100 * X.row(3)); }, {"column 0", "than was added"});
  check_error<InvalidData>([&] { return moments.remove(normal(50, 3, 6)); }, {"than was added"});
  check_error<InvalidData>([&] { return moments.remove(normal(2, 4, 6)); }, {"4", "3"});
  CHECK(distance(moments.covariance(), before) == 0);
  CHECK(moments.n_samples() == 50);

  // Each step keeps enough of the digits that the last one left, but not of the first.
  const VectorXd steps = vector_of({1e9, 1e6, 1e3, 1, 2});
  Moments<double> shrinking;
  shrinking.add(MatrixXd(steps)).remove(steps.head(1));
  check_error<InvalidData>([&] { return shrinking.remove(steps.segment(1, 1)); }, {"digits"});
}

}  // namespace
}  // namespace lowdim::test
