// Every form of two views, and every call on sparse rows, against the dense fit.

#include "paired_gaussian/views.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("Paired Gaussian models take every form of input", "", SupervisedPCA<double>,
                   ProbabilisticPLS<double>, ProbabilisticCCA<double>) {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{200, 9}, std::pair<Index, Index>{40, 70});
  CAPTURE(rows);
  const PairedTruth views(cols, 6, 2, 0);
  const MatrixXd both = views.truth.draw(rows, 1).cwiseMax(0);
  const MatrixXd X = views.x(both), Y = views.y(both);
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse_x = X.sparseView();
  const Eigen::SparseMatrix<double> sparse_y = Y.sparseView();
  const Weights weights{(normal(rows, 1, 2).array() + 2).max(0).round()};
  TestType model({.n_components = 2, .tolerance = 1e-10});
  const MatrixXd expected = model.fit(X, Y, weights).predict(X);
  CHECK(distance(model.fit(sparse_x, Y, weights).predict(X), expected) < 1e-5);
  CHECK(distance(model.fit(X, sparse_y, weights).predict(X), expected) < 1e-5);
  CHECK(distance(model.fit(sparse_x, sparse_y, weights).predict(X), expected) < 1e-5);
  CHECK(distance(model.fit(in_batches(sparse_x, 7), sparse_y, weights).predict(X), expected) < 1e-5);
  CHECK(distance(model.fit(PairedMoments<double>().add(X, Y, weights)).predict(X), expected) < 1e-5);
  int x_passes = 0, y_passes = 0;
  CHECK(distance(model.fit(in_batches(X, 7, &x_passes), in_batches(Y, 11, &y_passes), weights).predict(X), expected) <
        1e-5);
  CHECK((x_passes == 1 && y_passes == 1));
  const MatrixXd scores = model.fit_transform(in_batches(X, 7), Y, weights);
  CHECK(distance(scores, model.transform(X)) < 1e-10);

  CHECK(distance(model.predict(sparse_x), model.predict(X)) < 1e-10);
  CHECK(distance(model.predict(sparse_x.row(3)), model.predict(X.row(3))) < 1e-10);
  CHECK(distance(model.transform_y(sparse_y), model.transform_y(Y)) < 1e-10);
  CHECK(distance(model.posterior(sparse_x, sparse_y).mean, model.posterior(X, Y).mean) < 1e-10);
  CHECK(distance(model.log_likelihood(sparse_x, sparse_y), model.log_likelihood(X, Y)) < 1e-9);
  CHECK(distance(model.predictive_covariance(sparse_x.row(3)), model.predictive_covariance()) < 1e-10);
  CHECK(distance(model.template cast<float>().predict(X).template cast<double>(), expected) < 1e-4);
}

TEST_CASE("SupervisedPCA's prior keeps the noise finite when columns have under one sample") {
  MatrixXd rows = PairedTruth(4, 4, 0, 0).truth.draw(40, 1);
  rows.topRightCorner(2, 6).setConstant(missing);
  VectorXd weights = VectorXd::Constant(40, 0.005);
  weights.head(2).setOnes();
  const auto model = SupervisedPCA<double>({.prior = true}).fit(rows.leftCols(4), rows.rightCols(4), Weights{weights});
  CHECK((model.y_noise_variance() > 0 && model.y_noise_variance() < 1e4));
}

}  // namespace
}  // namespace lowdim::test
