// Variances that include the uncertainty of the fit.

#include "accuracy/measures.hpp"
#include "selection/planted.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("Intervals for imputed cells hold with 20 rows", "", PPCA<>, BayesianPCA<>, FactorAnalysis<>) {
  accuracy::Errors errors;
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    const MatrixXd all = planted(70, 30, 4, 0.5, seed);
    const auto model = TestType({.n_components = 4}).fit(all.topRows(20));
    MatrixXd rows = all.bottomRows(50);
    rows.leftCols(3).setConstant(std::numeric_limits<double>::quiet_NaN());
    const MatrixXd missed = model.impute(rows) - all.bottomRows(50);
    const MatrixXd variances = model.imputation_variance(rows);
    for (Index i = 0; i < 150; ++i) errors.add(missed(i), variances(i));
  }
  CHECK(errors.coverage() > 92);
  CHECK(errors.coverage() < 99);
}

TEMPLATE_TEST_CASE("Intervals for predictions hold with 20 rows", "", SupervisedPCA<>, ProbabilisticPLS<>,
                   ProbabilisticCCA<>) {
  accuracy::Errors errors;
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    const MatrixXd all = planted(70, 31, 4, 0.5, seed);
    const auto model = TestType().fit(all.topLeftCorner(20, 30), all.col(30).head(20));
    const VectorXd missed = model.predict(all.bottomLeftCorner(50, 30)) - all.col(30).tail(50);
    for (const double error : missed) errors.add(error, model.predictive_covariance()(0, 0));
  }
  CHECK(errors.coverage() > 88);
  CHECK(errors.coverage() < 99);
}

TEST_CASE("With many rows, the fit adds next to nothing to a variance") {
  const MatrixXd X = planted(20'000, 6, 2, 0.5, 1);
  const auto model = PPCA<double>({.n_components = 2}).fit(X);
  const MatrixXd empty = MatrixXd::Constant(1, 6, std::numeric_limits<double>::quiet_NaN());
  CHECK(relative_distance(model.imputation_variance(empty).transpose(), model.covariance().diagonal()) < 1e-3);
}

TEST_CASE("Pre-images denoise digits better than PCA does") {
  const MatrixXd digits = read_csv("examples/data/digits.csv").values.topLeftCorner(900, 64) / 16;
  const MatrixXd noisy = digits + 0.25 * normal(900, 64, 1);
  const auto error_of = [&](auto model) {
    model.fit(noisy.topRows(700));
    return (model.inverse_transform(model.transform(noisy.bottomRows(200))) - digits.bottomRows(200)).squaredNorm();
  };
  CHECK(error_of(KernelPCA<double>({.n_components = 32})) < 0.9 * error_of(PCA<double>({.n_components = 32})));
}

}  // namespace
}  // namespace lowdim::test
