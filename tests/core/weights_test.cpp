#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

/// Each row of X as many times as its weight.
MatrixXd repeated(const MatrixXd& X, const Eigen::VectorXi& counts) {
  MatrixXd result(counts.sum(), X.cols());
  for (Index i = 0, filled = 0; i < X.rows(); filled += counts(i++)) {
    result.middleRows(filled, counts(i)) = X.row(i).replicate(counts(i), 1);
  }
  return result;
}

Eigen::VectorXi some_counts(Index rows) {
  return Eigen::VectorXi::NullaryExpr(rows, [](Index i) { return static_cast<int>(i * 7 % 4); });
}

TEMPLATE_TEST_CASE("An integer weight repeats its row, and zero drops it", "", float, double) {
  const Index cols = GENERATE(6, 90);
  const bool standardize = GENERATE(false, true);
  Matrix<TestType> X = (normal(40, cols, 1).array() + 1000).cast<TestType>();
  X.col(2).setConstant(4);
  X.row(0).setConstant(1e12F);  // Its weight is zero.
  const Eigen::VectorXi counts = some_counts(40);
  const Matrix<TestType> expanded = repeated(X.template cast<double>(), counts).template cast<TestType>();
  for (const Solver solver : every_route) {
    CAPTURE(cols, standardize, solver);
    PCA<TestType> pca({.n_components = 5, .standardize = standardize, .solver = solver});
    check_accuracy(pca.fit(X, Weights{counts}), expanded);
    CHECK(noted(pca.report(), Note::Kind::constant_column) == Indices{2});
    CHECK(
        relative_distance(pca.explained_variance(), PCA<TestType>(pca.options()).fit(expanded).explained_variance()) <=
        by_scalar<TestType>(1e-12, 1e-5));
  }
  Moments<TestType> moments;
  for (Index i = 0; i < 10; ++i) moments.add(X.row(i), Weights{counts.segment(i, 1)});
  moments.add(X.bottomRows(30), Weights{counts.tail(30)});
  check_accuracy(PCA<TestType>({.n_components = 5, .standardize = standardize}).fit(moments), expanded);
}

TEST_CASE("Fractional weights give the unbiased covariance, whatever they add up to") {
  const MatrixXd X = normal(30, 4, 2);
  VectorXd w = normal(30, 1, 3).cwiseAbs();
  w /= w.sum();
  const MatrixXd deviations = X.rowwise() - times(w.transpose(), X).row(0);
  const MatrixXd expected = times(deviations.transpose(), w.asDiagonal() * deviations) / (1 - w.squaredNorm());
  for (const double total : {1.0, 1e-12, 3.0}) {
    CHECK(distance(Moments<double>().add(X, Weights{total * w}).covariance(), expected) <= 1e-14);
    CHECK(distance(PCA<double>().fit(X, Weights{total * w}).explained_variance(), eigenvalues(expected)) <= 1e-14);
  }
}

TEST_CASE("Bad weights are refused") {
  const auto fit = [](std::initializer_list<double> w) {
    return [w] { return PCA<double>().fit(normal(3, 2, 4), Weights{vector_of(w)}); };
  };
  check_error<InvalidData>(fit({1, -2, 1}), {"row 1", "-2"});
  check_error<InvalidData>(fit({1, 1, std::numeric_limits<double>::quiet_NaN()}), {"row 2"});
  check_error<InvalidData>(fit({1, 1}), {"2 x 1", "3 rows"});
  check_error<InvalidData>(fit({0, 0, 0}), {"0 rows", "weight"});
  check_error<InvalidData>(fit({1, 1e-20, 0}), {"one row"});
}

TEST_CASE("Paired moments are the moments of both views side by side") {
  const MatrixXd both = normal(300, 7, 5).array() + 1e6;
  const Eigen::VectorXi counts = some_counts(300);
  PairedMoments<double> moments;
  PairedMoments<double> rest;
  moments.add(both.row(1).head(5), both.row(1).tail(2), Weights{counts.segment(1, 1)});
  moments.add(both.block(2, 0, 8, 5), both.block(2, 5, 8, 2), Weights{counts.segment(2, 8)});
  moments.merge(rest.add(both.bottomLeftCorner(290, 5), both.bottomRightCorner(290, 2), Weights{counts.tail(290)}));
  const MatrixXd T = centred(repeated(both, counts));
  const MatrixXd expected = times(T.transpose(), T) / static_cast<double>(T.rows() - 1);
  CHECK(distance(moments.covariance(), expected) <= 1e-13);
  CHECK(moments.n_x_features() == 5);
  check_error<InvalidData>([&] { return moments.add(both.leftCols(4), both.rightCols(3)); }, {"4 and 3", "5 and 2"});
  check_error<InvalidData>([&] { return moments.add(both.leftCols(5), both.topRightCorner(9, 2)); }, {"300", "9"});
  check_error<InvalidData>([&] { return moments.add(both.leftCols(5), both.rightCols(2) / 0.0); }, {"column 0 of Y"});
  CHECK(distance(moments.covariance(), expected) <= 1e-13);
  CHECK(PairedMoments<double>().add(both.leftCols(5), both.col(6)).n_y_features() == 1);
}

TEST_CASE("Moments from a covariance matrix go on like the rows they stand for") {
  const MatrixXd X = normal(50, 3, 6).array() + 2;
  const auto first = Moments<double>().add(X.topRows(20));
  auto moments = Moments<double>::from_covariance(first.covariance(), 20, first.mean());
  check_accuracy(PCA<double>().fit(moments.add(X.bottomRows(30))), X);
  CHECK(PairedMoments<double>::from_covariance(first.covariance(), 20, 2).n_y_features() == 1);
  const auto from = [](const MatrixXd& S, Index n = 9) {
    return [=] { return Moments<double>::from_covariance(S, n); };
  };
  check_error<InvalidData>(from(MatrixXd::Identity(2, 3)), {"square"});
  check_error<InvalidData>(from(MatrixXd::Identity(2, 2), 1), {"count is 1"});
  check_error<InvalidData>(from(MatrixXd{{1, 0.5}, {0, 1}}), {"symmetric"});
  check_error<InvalidData>(from(MatrixXd{{1, 0.9, -0.9}, {0.9, 1, 0.9}, {-0.9, 0.9, 1}}), {"eigenvalue"});
}

TEST_CASE("Moments that were moved from are empty") {
  const MatrixXd X = normal(30, 5, 1);
  auto single = Moments<double>().add(X);
  auto paired = PairedMoments<double>().add(X.leftCols(3), X.rightCols(2));
  const std::pair taken(std::move(single), std::move(paired));
  // NOLINTBEGIN(bugprone-use-after-move)
  CHECK(single.n_samples() + paired.n_samples() + paired.n_x_features() + paired.n_y_features() == 0);
  CHECK(distance(single.add(X.leftCols(2)).covariance(), taken.first.covariance().topLeftCorner(2, 2)) <= 1e-14);
  CHECK(paired.add(X.leftCols(1 + 1), X.rightCols(3)).n_y_features() == 3);
  // NOLINTEND(bugprone-use-after-move)
  CHECK(taken.second.n_samples() == 30);
}

}  // namespace
}  // namespace lowdim::test
