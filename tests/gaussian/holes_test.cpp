#include "gaussian/designs.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "lowdim/validation/parallel_analysis.hpp"

namespace lowdim::test {
namespace {

MatrixXd one_factor_in_booklets() {
  return in_booklets(MatrixXd::NullaryExpr(600, 6, [](Index i, Index j) { return walsh(i, 1) + walsh(i, j + 2); }), 3,
                     3);
}

void check_counts(const MatrixXd& X, Index count) {
  CHECK(parallel_analysis(X, {.replicates = 30}).n_components == count);
  CHECK(parallel_analysis(X, {.factors = true, .replicates = 30}).n_components == count);
  CHECK(FactorAnalysis<double>().fit(X).n_components() == count);
  CHECK(PPCA<double>().fit(X).n_components() == count);
  CHECK(PPCA<double>({.n_components = Minka{}}).fit(X).n_components() == count);
  CHECK(BayesianPCA<double>().fit(X).n_components() == count);
}

TEST_CASE("Items that are never asked together add no factors") {
  check_counts(one_factor_in_booklets(), 1);
  CHECK(PPCA<double>({.n_components = VarianceFraction{0.55}}).fit(one_factor_in_booklets()).n_components() == 1);
  FactorAnalysis<double> by_rule({.n_components = GavishDonoho{}});
  CHECK(by_rule.fit(one_factor_in_booklets()).n_components() == 1);
  for (const Index count : {1, 2, 3}) {
    CAPTURE(count);
    const MatrixXd X = factor_data(600, 30, count, 1);
    check_counts(in_booklets(X, 6, 3), count);
    check_counts(in_booklets(X, 0, 5, 2), count);
    const Index without_holes = by_rule.fit(X).n_components();
    CHECK(by_rule.fit(in_booklets(X, 6, 3)).n_components() == without_holes);
    MatrixXd hardly = in_booklets(X, 6, 3);
    hardly.topRows(2) = X.topRows(2);
    check_counts(hardly, count);
  }
}

TEST_CASE("A factor is fitted in booklets that share no item") {
  const MatrixXd X = in_booklets(factor_data(600, 18, 1, 2, 0.1), 0, 3);
  CHECK(std::abs(PPCA<double>({.n_components = 1}).fit(X).noise_variance() - 0.1) < 0.01);
  CHECK(PPCA<double>().fit(X).n_components() == 1);
}

TEST_CASE("Pairs that are never observed together are no degrees of freedom") {
  const MatrixXd X = one_factor_in_booklets();
  const FitTest test = FactorAnalysis<double>({.n_components = 1}).fit(X).fit_test(X);
  CHECK(test.degrees_of_freedom == 6);
  CHECK(std::abs(test.aic + 2 * test.log_likelihood - 2 * 18) < 1e-9);
  CHECK(std::abs(test.bic + 2 * test.log_likelihood - 18 * std::log(600.0)) < 1e-9);
  // Each row has four items that correlate by 1/2, whose determinant is 5/16. The baseline has 12 pairs.
  const double baseline = -(599 - 17.0 / 6) * std::log(5.0 / 16) / 12;
  CHECK(std::abs(test.tli - baseline / (baseline - 1)) < 1e-4);
  check_error<InvalidOption>([&] { return FactorAnalysis<double>({.n_components = 3}).fit(X); },
                             {"factors is 2", "3 pairs of columns are never observed together"});
}

TEST_CASE("Paired models take booklets, and refuse views that never meet") {
  const MatrixXd all = factor_data(600, 14, 1, 3, 0.2);
  const MatrixXd X = in_booklets(all.leftCols(12), 0, 3);
  const MatrixXd Y = all.rightCols(2);
  const MatrixXd apart = in_booklets(all.leftCols(8), 0, 2);
  const auto check = [&](auto model) {
    const MatrixXd from_all = model.fit(all.leftCols(12), Y).predict(X);
    CHECK(relative_distance(model.fit(X, Y).predict(X), from_all) < 0.05);
    const double score = model.score(X, Y);
    CHECK(std::abs(model.fit(with_empty_rows(X), with_empty_rows(Y)).score(with_empty_rows(X), with_empty_rows(Y)) -
                   score) < 1e-7);
    check_error<InvalidData>([&] { return model.fit(apart.leftCols(4), apart.rightCols(4)); }, {"both X and Y"});
  };
  check(SupervisedPCA<double>({.n_components = 1}));
  check(ProbabilisticPLS<double>({.n_components = 1, .n_private_x = 0}));
  check(ProbabilisticCCA<double>({.n_components = 1, .n_private_x = 0, .n_private_y = 0}));
}

TEST_CASE("Rows with nothing observed change nothing") {
  const double share = GENERATE(0.0, 0.1);
  CAPTURE(share);
  const MatrixXd X = with_holes(factor_data(80, 9, 2, 4), share, 5);
  const MatrixXd padded = with_empty_rows(X);
  const auto check = [&](auto model) {
    const auto plain = model.fit(X);
    model.fit(padded);
    CHECK(model.n_components() == plain.n_components());
    CHECK(model.report().solver == plain.report().solver);
    CHECK(relative_distance(model.covariance(), plain.covariance()) < 1e-7);
    CHECK(std::abs(plain.score(padded) - plain.score(X)) < 1e-12);
    check_error<InvalidData>([&] { return plain.score(padded.topRows(1)); }, {"0 rows with a value"});
  };
  check(PPCA<double>());
  check(BayesianPCA<double>());
  check(FactorAnalysis<double>());

  const FactorAnalysis<double> factors = FactorAnalysis<double>({.n_components = 2}).fit(padded);
  CHECK(std::abs(factors.fit_test(padded).chi_square - factors.fit_test(X).chi_square) < 1e-4);
  if (share == 0) CHECK(std::abs(factors.fit_test().chi_square - factors.fit_test(X).chi_square) < 1e-8);
  for (const MatrixXd& rows : {X, MatrixXd(X.topRows(6))}) {
    const Selection plain = parallel_analysis(rows);
    const Selection same = parallel_analysis(with_empty_rows(rows));
    CHECK(distance(same.curve, plain.curve) < 1e-12);
    CHECK(distance(same.threshold, plain.threshold) < 1e-12);
  }
}

TEST_CASE("Distant rows of next to no weight change no fit with holes") {
  MatrixXd X = factor_data(700, 6, 2, 6);
  X(600, 1) = missing;
  X.topRows(500).array() += 1e9;
  VectorXd weights = VectorXd::Ones(700);
  weights.head(500).setConstant(1e-30);
  const auto check = [&](auto model) {
    const MatrixXd expected = model.fit(X.bottomRows(200)).covariance();
    CHECK(relative_distance(model.fit(X, Weights(weights)).covariance(), expected) < 1e-6);
  };
  check(PPCA<double>({.n_components = 2}));
  check(PPCA<double>());
  check(BayesianPCA<double>());
  check(FactorAnalysis<double>({.n_components = 2}));
}

}  // namespace
}  // namespace lowdim::test
