// Control limits that are calibrated on the training rows.

#include <algorithm>
#include <sstream>

#include "lowdim/pls.hpp"
#include "selection/planted.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

/// The documented quantile, by sorting: the rank-th largest of the training rows' Q / (1 - h)².
double corrected_q_of_rank(const auto& model, const MatrixXd& X, Index rank) {
  const auto n = static_cast<double>(X.rows());
  VectorXd values = model.q_residual(X).array() / (1 - 1 / n - model.hotelling_t2(X).array() / (n - 1)).square();
  std::sort(values.begin(), values.end());
  return values(X.rows() - rank);
}

/// Three factors, and noise whose size differs from row to row by a lognormal factor.
MatrixXd heavy_tailed(Index rows, Index cols, std::uint64_t seed) {
  const VectorXd sizes = (0.6 * normal(rows, 1, seed)).array().exp();
  return times(normal(rows, 3, seed + 1), normal(3, cols, 77)) +
         0.3 * sizes.asDiagonal() * normal(rows, cols, seed + 2);
}

TEST_CASE("Q's limit is a quantile of the training rows' corrected Q, on every route and after truncating") {
  const auto [rows, cols] = GENERATE(table<Index, Index>({{199, 20}, {59, 90}}));
  const MatrixXd X = heavy_tailed(rows, cols, 1).array() + 50;
  const VectorXd y = X.leftCols(5).rowwise().sum();
  const auto check = [&X](const auto& model) {
    REQUIRE(model.has_calibrated_limits());
    for (const Index rank : {1, 2, 8, 12}) {
      const double alpha = static_cast<double>(rank) / static_cast<double>(X.rows() + 1);
      CHECK(std::abs(model.q_limit(alpha) / corrected_q_of_rank(model, X, rank) - 1) < 1e-7);
    }
    CHECK(model.q_limit(1e-4) > model.q_limit(1e-3));
  };
  for (const Solver solver : {Solver::covariance, Solver::gram, Solver::iterative}) {
    for (const bool standardize : {false, true}) {
      CAPTURE(rows, solver, standardize);
      const auto pca = PCA<double>({.n_components = 6, .standardize = standardize, .solver = solver}).fit(X);
      const auto pls = PLS<double>({.n_components = 4, .standardize = standardize, .solver = solver}).fit(X, y);
      check(pca);
      check(pca.truncated(3));
      check(pls);
      check(pls.truncated(2));
    }
  }
}

TEST_CASE("Limits hold on heavy tails, where normal theory fails") {
  const MatrixXd fresh = heavy_tailed(4000, 30, 100);
  double calibrated = 0;
  double theory = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    const MatrixXd X = heavy_tailed(300, 30, 200 + 3 * seed);
    const auto rate = [&](const PCA<double>& model) {
      return (model.q_residual(fresh).array() > model.q_limit(0.01)).cast<double>().mean();
    };
    calibrated += rate(PCA<double>({.n_components = 3}).fit(X)) / 40;
    theory += rate(PCA<double>({.n_components = 3}).fit(Moments<double>().add(X))) / 40;
  }
  CHECK(std::abs(calibrated - 0.01) < 0.003);
  CHECK(theory > 0.1);
}

TEST_CASE("Limits are the same from sparse rows and batches, and close for a count that was not measured") {
  const MatrixXd X = heavy_tailed(700, 40, 5).cwiseMax(0);
  const VectorXd y = X.col(0) + X.col(7);
  const auto pca = [](const auto& form) { return PCA<double>({.n_components = 10}).fit(form); };
  const auto pls = [&](const auto& form) { return PLS<double>({.n_components = 3}).fit(form, y); };
  const auto check_same = [](const auto& a, const auto& b, double bound) {
    CHECK(std::abs(a.q_limit(0.02) / b.q_limit(0.02) - 1) < bound);
    CHECK(std::abs(a.t2_limit(0.02) / b.t2_limit(0.02) - 1) < bound);
  };
  const Eigen::SparseMatrix<double> sparse = X.sparseView();
  check_same(pca(sparse), pca(X), 1e-8);
  check_same(pca(in_batches(X, 64)), pca(X), 1e-8);
  check_same(pls(sparse), pls(X), 1e-8);
  check_same(pls(in_batches(X, 64)), pls(X), 1e-8);
  check_same(PCA<double>().fit(X).truncated(10), pca(X), 0.1);
}

TEST_CASE("Rows without weight, and the order of a long stream, do not move the limits") {
  MatrixXd X = heavy_tailed(30'000, 8, 9);
  X.bottomRows(15'000) *= 2;  // A sample of the first rows alone would give a limit that is far too low.
  const auto pca = PCA<double>({.n_components = 3}).fit(in_batches(X, 1000));
  CHECK(std::abs((pca.q_residual(X).array() > pca.q_limit(0.05)).cast<double>().mean() - 0.05) < 0.02);

  VectorXd weights = VectorXd::Zero(X.rows());
  weights.head(400).setOnes();
  const auto few = PCA<double>({.n_components = 3}).fit(X, Weights{weights});
  CHECK(std::abs(few.q_limit() / PCA<double>({.n_components = 3}).fit(X.topRows(400)).q_limit() - 1) < 1e-9);
}

TEST_CASE("A model from moments says that its limits are from theory") {
  const MatrixXd X = planted(50, 6, 2, 1, 1);
  const auto pca = PCA<double>({.n_components = 2}).fit(Moments<double>().add(X));
  CHECK(!pca.has_calibrated_limits());
  CHECK((std::ostringstream() << pca).str().find("normal theory") != std::string::npos);
  CHECK(!PLS<double>({.n_components = 2}).fit(PairedMoments<double>().add(X, X.col(0))).has_calibrated_limits());
}

TEMPLATE_TEST_CASE("All the components of wide data leave no residual to judge by", "", float, double) {
  const MatrixXd X = normal(12, 40, 1);
  const auto pca = PCA<TestType>().fit(X);
  check_error<InvalidOption>([&] { return pca.q_limit(); }, {"11 components", "no residual"});
  CHECK(pca.truncated(3).q_limit() > 10);
  const auto pls = PLS<TestType>({.n_components = 11}).fit(X, normal(12, 6, 2));
  check_error<InvalidOption>([&] { return pls.q_limit(); }, {"no residual"});
}

}  // namespace
}  // namespace lowdim::test
