#include <Eigen/SparseCore>

#include "support/accuracy.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Batches that can be read again fit like one matrix") {
  const MatrixXd X = with_singular_values(50, 30000, geometric(20, 1e-3), 7);
  PCA<double> pca({.n_components = 4});
  check_accuracy(pca.fit(in_batches(X, 10)), X, geometric(20, 1e-3));
  CHECK(pca.report().solver == Solver::iterative);
  check_accuracy(PCA<double>({.n_components = 20}).fit(in_batches(X, 10)), X, geometric(20, 1e-3));
  check_error<InvalidData>([&] { return pca.fit(Batches(5, [&](const auto& take) { take(X); })); }, {"30000", "5"});
}

TEST_CASE("A pass that differs from the first is refused, and each fit has its own first") {
  const MatrixXd X = normal(60, 6, 1);
  PCA<double> pca({.n_components = 2, .solver = GENERATE(Solver::covariance, Solver::iterative)});
  int passes = 0;
  const auto later = [&](const MatrixXd& changed) {
    passes = 0;
    return pca.fit(Batches(6, [&](const Batches::Sink& take) { take(passes++ == 0 ? X : changed); }));
  };
  MatrixXd nudged = X;
  nudged(17, 4) += 1e-3;
  check_error<InvalidData>([&] { return later(nudged); }, {"column 4", "changed"});
  nudged(17, 4) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return later(nudged); }, {"column 4", "changed"});
  check_error<InvalidData>([&] { return later(X.topRows(50)); }, {"60", "50"});
  check_error<InvalidData>([&] { return later(X.replicate(2, 1)); }, {"60", "120"});
  CHECK(!pca.is_fitted());
  check_accuracy(later(X.colwise().reverse()), X);

  Index rows = 30;
  const Batches growing(6, [&](const Batches::Sink& take) { take(X.topRows(rows)); });
  pca.fit(growing);
  rows = 60;
  check_accuracy(pca.fit(growing), X);
}

TEST_CASE("Batches take a weight for each row, even if the first lie far away and weigh nearly nothing") {
  MatrixXd X = normal(62, 4, 2);
  X.topRows(2).array() += 1e12;
  VectorXd w = VectorXd::Ones(62);
  w.head(2).setConstant(1e-60);
  const MatrixXd near = X.bottomRows(60);
  check_accuracy(PCA<double>().fit(in_batches(X, 2), Weights{w}), near);
  const auto moments = Moments<double>().add(X.topRows(2), Weights{w.head(2)}).add(near);
  CHECK(distance(moments.mean(), near.colwise().mean().transpose()) <= 1e-14);
  for (const Index count : {61, 63}) {
    check_error<InvalidData>([&] { return PCA<double>().fit(in_batches(X, 7), Weights{VectorXd::Ones(count)}); },
                             {std::to_string(count), "62"});
  }
  check_error<InvalidData>([&] { return PCA<double>().fit(moments, Weights{w}); }, {"weights", "add"});
  check_error<InvalidData>([&] { return PCA<double>().fit_transform(moments); }, {"no rows"});
}

}  // namespace
}  // namespace lowdim::test
