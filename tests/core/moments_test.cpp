#include "lowdim/moments.hpp"
#include "support/accuracy.hpp"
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
  CHECK(moments.smoothing() == Approx(1 - a).margin(3e-6));
  CHECK(PairedMoments<TestType>::from_smoothed_covariance(covariance, 50, 1).covariance() == moments.covariance());
  CHECK(Moments<TestType>().merge(moments).smoothing() == moments.smoothing());
  CHECK_THROWS_WITH(Moments<TestType>::from_covariance(covariance, 50), Catch::Contains("from_smoothed_covariance"));

  const PCA<TestType> pca = PCA<TestType>({.standardize = true}).fit(moments);
  CHECK(pca.explained_variance()(2) == Approx(1e-6).epsilon(1e-3));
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
  CHECK_THROWS_WITH(Moments<>::from_smoothed_covariance(Eigen::Matrix2d{{1, 50}, {50, 1}}, 5),
                    Catch::Contains("too far"));
}

}  // namespace
}  // namespace lowdim::test
