// Every form of input, and every call on sparse rows, against the dense fit.

#include "gaussian/models.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

using SparseRows = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Factor data with about half its cells zero, and one column far from the origin.
MatrixXd half_empty(Index rows, Index cols) {
  MatrixXd X =
      factor_data(rows, cols, 2, 1, 0.1).cwiseMax(0) + 0.3 * (normal(rows, cols, 7).array() - 1).max(0).matrix();
  X.col(1).array() += 1e4 + normal(rows, 1, 3).array();
  return X;
}

TEMPLATE_TEST_CASE("Gaussian models fit every form of input", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{200, 12}, std::pair<Index, Index>{40, 90});
  const Solver solver = GENERATE(Solver::automatic, Solver::covariance, Solver::gram, Solver::em);
  CAPTURE(rows, solver);
  const MatrixXd X = half_empty(rows, cols);
  const SparseRows by_row = X.sparseView();
  const Eigen::SparseMatrix<double> by_column = by_row;
  const Weights weights{(normal(rows, 1, 2).array() + 2).max(0).round()};
  TestType model({.n_components = 2, .solver = solver});
  const MatrixXd expected = model.fit_transform(X, weights);
  CHECK(distance(model.fit_transform(by_row, weights), expected) < 1e-5);
  CHECK(distance(model.fit_transform(by_column, weights), expected) < 1e-5);
  CHECK(distance(model.fit_transform(in_batches(X, 17), weights), expected) < 1e-5);
  CHECK(distance(model.fit_transform(in_batches(by_row, 17), weights), expected) < 1e-5);
  if (solver != Solver::gram)
    CHECK(distance(model.fit(Moments<double>().add(X, weights)).transform(X), expected) < 1e-5);
}

TEMPLATE_TEST_CASE("Gaussian models take sparse rows in every call", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  MatrixXd X = half_empty(100, 12);
  if (GENERATE(false, true)) X(3, 4) = X(50, 0) = missing;
  const SparseRows sparse = X.sparseView();
  auto model = TestType({.n_components = 2}).fit(X);
  CHECK(distance(TestType(model.options()).fit(sparse).covariance(), model.covariance()) < 1e-6);
  CHECK(distance(model.transform(sparse.row(5)), model.transform(X.row(5))) < 1e-10);
  CHECK(distance(model.posterior(sparse).mean, model.transform(X)) < 1e-10);
  CHECK(distance(model.log_likelihood(sparse), model.log_likelihood(X)) < 1e-9);
  CHECK(std::abs(model.score(sparse) - model.score(X)) < 1e-9);
  CHECK(distance(model.impute(sparse), model.impute(X)) < 1e-10);
  CHECK(distance(model.imputation_variance(sparse), model.imputation_variance(X)) < 1e-10);
  if constexpr (requires { model.fit_test(); }) {
    CHECK(distance(model.bartlett_scores(sparse), model.bartlett_scores(X)) < 1e-10);
    CHECK(std::abs(model.fit_test(sparse).chi_square - model.fit_test(X).chi_square) < 1e-5);
  }
  MatrixXd scores, back;
  model.set_n_threads(1);
  model.transform_into(sparse, scores);
  model.inverse_transform_into(scores, back);
  CHECK(distance(back, model.inverse_transform(model.transform(X))) < 1e-10);
  CHECK(distance(model.template cast<float>().transform(X).template cast<double>(), scores) < 1e-4);
}

TEMPLATE_TEST_CASE("Narrow batches are read once", "", BayesianPCA<double>, FactorAnalysis<double>) {
  const MatrixXd X = factor_data(200, 12, 2, 1);
  int passes = 0;
  TestType({.n_components = 2, .solver = GENERATE(Solver::automatic, Solver::em)}).fit(in_batches(X, 7, &passes));
  CHECK(passes == 1);
}

TEST_CASE("Factor analysis takes batches that are too wide for moments") {
  const MatrixXd X = factor_data(20, 20'500, 2, 1);
  FactorAnalysis<double> model({.n_components = 2, .n_starts = 1});
  const MatrixXd expected = model.fit_transform(X);
  CHECK(distance(model.fit_transform(in_batches(X, 6)), expected) < 1e-6);
}

TEST_CASE("Bayesian PCA by EM sets constant columns aside in every form") {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{60, 10}, std::pair<Index, Index>{20, 50});
  const MatrixXd varying = factor_data(rows, cols, 2, 1, 0.2);
  MatrixXd X = MatrixXd::Constant(rows, cols + 8, 3);
  X.middleCols(5, cols) = varying;
  BayesianPCA<double> model({.solver = Solver::em});
  const MatrixXd expected = model.fit_transform(varying);
  REQUIRE(expected.cols() == 2);
  CHECK(distance(model.fit_transform(X), expected) < 1e-6);
  CHECK(distance(model.fit_transform(SparseRows(X.sparseView())), expected) < 1e-6);
  CHECK(distance(model.fit_transform(in_batches(X, 7)), expected) < 1e-6);
  CHECK(distance(model.fit(Moments<double>().add(X)).transform(X), expected) < 1e-6);
  CHECK(model.mean()(0) == 3);
  X(2, 1) = missing;
  CHECK(distance(model.fit_transform(X), expected) < 1e-6);
}

TEST_CASE("A noise variance under the prior stays finite when columns have under one sample") {
  MatrixXd X = factor_data(40, 8, 1, 1);
  for (Index j = 0; j < X.cols(); ++j) X(j % 2, j) = missing;
  VectorXd weights = VectorXd::Constant(40, 0.005);
  weights.head(2).setOnes();
  X.topRightCorner(2, 6).setConstant(missing);
  const double noise = BayesianPCA<double>().fit(X, Weights{weights}).noise_variance();
  CHECK((noise > 0 && noise < 1e3));
}

TEST_CASE("Bayesian PCA by EM notes data that has no noise") {
  const MatrixXd X = times(normal(23, 4, 1), normal(4, 10, 2));
  CHECK(noted(BayesianPCA<double>({.solver = Solver::em}).fit(X).report(), Note::Kind::heywood_case).size() == 1);
}

TEST_CASE("Progress reaches the eigenproblems inside factor analysis, and cancels them") {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{400, 300}, std::pair<Index, Index>{300, 400});
  const auto progress = [](const Progress& at) { return at.stage != "eigenpairs" && at.stage != "iteration"; };
  FactorAnalysis<double> model({.n_components = 3, .progress = progress});
  CHECK_THROWS_AS(model.fit(factor_data(rows, cols, 3, 1)), Cancelled);
}

}  // namespace
}  // namespace lowdim::test
