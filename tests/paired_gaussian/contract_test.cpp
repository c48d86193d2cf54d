#include "paired_gaussian/views.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <template <class> class Estimator, class Scalar>
struct PairedGaussianSubject : PairedSubject<Estimator, Scalar> {
  static constexpr bool nan_is_missing = true;

  static Matrix<Scalar> directions(const Estimator<Scalar>& model) { return model.x_loadings(); }
};

TEMPLATE_TEST_CASE("SupervisedPCA keeps the contract", "", float, double) {
  check_contract<PairedGaussianSubject<SupervisedPCA, TestType>>();
}

TEMPLATE_TEST_CASE("ProbabilisticPLS keeps the contract", "", float, double) {
  check_contract<PairedGaussianSubject<ProbabilisticPLS, TestType>>();
}

TEMPLATE_TEST_CASE("ProbabilisticCCA keeps the contract", "", float, double) {
  check_contract<PairedGaussianSubject<ProbabilisticCCA, TestType>>();
}

TEMPLATE_TEST_CASE("Paired Gaussian fits refuse bad views", "", SupervisedPCA<double>, ProbabilisticPLS<double>,
                   ProbabilisticCCA<double>) {
  const MatrixXd X = normal(30, 5, 1);
  MatrixXd Y = normal(30, 3, 2);
  TestType model({.n_components = 2, .feature_names = {"a", "b", "c", "d", "e"}});
  check_error<InvalidData>([&] { return model.fit(X, MatrixXd(Y.topRows(29))); }, {"30", "29"});
  check_error<InvalidData>([&] { return model.fit(X, MatrixXd(30, 0)); }, {"Y has 0 columns"});
  check_error<InvalidData>([&] { return model.fit(X, MatrixXd(MatrixXd::Ones(30, 3))); }, {"Y is constant"});
  check_error<InvalidData>([&] { return model.fit(PairedMoments<double>()); }, {"0 rows"});
  check_error<InvalidOption>([&] { return TestType({.n_components = 8}).fit(X, Y); }, {"is 8", "allow at most"});
  check_error<InvalidOption>([&] { return TestType({.solver = Solver::svd}).fit(X, Y); }, {"solver svd"});
  check_error<InvalidOption>([&] { return TestType({.n_components = [](const Spectrum&) { return 1; }}).fit(X, Y); },
                             {"rule"});
  check_error<NotFitted>([&] { return model.predict(X); }, {"predict"});
  model.fit(X, Y);
  check_error<InvalidData>([&] { return model.score(X, MatrixXd(Y.topRows(29))); }, {"score", "30", "29"});
  check_error<InvalidData>([&] { return model.predictive_covariance(X); }, {"30 rows"});
  Y.col(0).setConstant(3);
  CHECK(noted(model.fit(X, Y).report(), Note::Kind::constant_y_column) == Indices{0});
  CHECK(distance(model.predict(X).col(0), Y.col(0)) < 1e-6);
  Y.col(1).setConstant(missing);
  check_error<InvalidData>([&] { return model.fit(X, Y); }, {"column 1 of Y", "no observed value"});
  Y(7, 2) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return model.fit(X, Y); }, {"row 7", "column 2 of Y", "infinite"});
  check_error<InvalidData>([&] { return model.transform_y(Y); }, {"transform_y", "row 7", "column 2 of Y"});
}

TEST_CASE("Each paired Gaussian model checks its own options") {
  const MatrixXd X = normal(30, 5, 1);
  const MatrixXd Y = normal(30, 3, 2);
  check_error<InvalidOption>([&] { return SupervisedPCA<double>({.noise_ratio = 0}).fit(X, Y); }, {"noise_ratio"});
  check_error<InvalidOption>([&] { return ProbabilisticPLS<double>({.n_private_x = 5}).fit(X, Y); },
                             {"n_private_x is 5", "0 to 4"});
  check_error<InvalidOption>([&] { return ProbabilisticCCA<double>({.n_private_y = -1}).fit(X, Y); },
                             {"n_private_y is -1", "0 to 2"});
}

}  // namespace
}  // namespace lowdim::test
