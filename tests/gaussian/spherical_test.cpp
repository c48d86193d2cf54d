#include "gaussian/models.hpp"
#include "lowdim/detail/gaussian/em.hpp"
#include "lowdim/pca.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("PPCA has its closed form by every route, and EM reaches it") {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{6, 60}, std::pair<Index, Index>{150, 14});
  const MatrixXd X = factor_data(rows, cols, 3, 1);
  const VectorXd values = eigenvalues(ml_covariance(X));
  const double noise = values.tail(cols - 2).mean();
  const MatrixXd directions = PCA<double>({.n_components = 2}).fit(X).components();
  const MatrixXd loadings = directions * (values.head(2).array() - noise).sqrt().matrix().asDiagonal();
  for (const Solver solver :
       {Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative, Solver::svd, Solver::em}) {
    CAPTURE(rows, solver);
    const auto model = PPCA<double>({.n_components = 2, .solver = solver}).fit(X);
    CHECK(std::abs(model.noise_variance() / noise - 1) < 1e-8);
    CHECK(relative_distance(model.loadings(), loadings) < 1e-7);
    CHECK(distance(model.mean(), X.colwise().mean().transpose()) < 1e-12);
  }
  CHECK(relative_distance(PPCA<double>({.n_components = 4}).fit(X).truncated(2).loadings(), loadings) < 1e-10);

  // A fit starts EM at the closed form, so give it a random start here.
  detail::FitContext context({"", "test"});
  const detail::TrainingSet data(detail::Data(detail::Batch{X}), {}, context);
  const detail::Constraints constraints{.ties = data.views()};
  const auto start = detail::Parameters::centred(normal(cols, 2, 5), VectorXd::Constant(cols, 1e-6));
  auto reached = detail::Em(data, constraints, context).finish(start).parameters.model();
  reached.align({0, 2}, {0, cols});
  reached = data.in_data_units(reached);
  CHECK(context.report.iterations > 3);
  CHECK(std::abs(reached.noise(0) / noise - 1) < 1e-8);
  CHECK(relative_distance(reached.loadings, loadings) < 1e-7);
}

TEST_CASE("PPCA stays below the rank") {
  const MatrixXd X = times(normal(50, 4, 1), normal(4, 9, 2));
  for (const Solver solver : {Solver::automatic, Solver::iterative, Solver::em}) {
    for (const Index count : {4, 9, 500}) {
      check_error<InvalidOption>([&] { return PPCA<double>({.n_components = count, .solver = solver}).fit(X); },
                                 {"largest usable value is 3"});
    }
  }
  CHECK(PPCA<double>().fit(X).n_components() == 3);
  CHECK(PPCA<float>().fit(X.cast<float>()).n_components() == 3);
  CHECK(PPCA<double>({.n_components = VarianceFraction{1}}).fit(X).n_components() == 3);
  check_error<InvalidOption>([&] { return PPCA<double>().fit(X.col(0)); }, {"rank 1"});
  check_error<InvalidOption>([&] { return PPCA<double>().fit(X).truncated(4); }, {"4", "3"});
  const MatrixXd noisy = X + 0.1 * normal(50, 9, 3);
  CHECK(PPCA<double>({.n_components = Minka{}}).fit(noisy).n_components() == 4);
  CHECK(PPCA<double>().fit(with_holes(factor_data(300, 30, 4, 4), 0.1, 5)).n_components() == 4);
}

TEST_CASE("Tiny noise keeps its digits, and the scores become PCA's whitened ones") {
  const MatrixXd X = factor_data(400, 300, 3, 2, 1e-12);
  const double noise = singular_values(centred(X)).tail(297).squaredNorm() / 400 / 297;
  const MatrixXd whitened = PCA<double>({.n_components = 3, .whiten = true}).fit_transform(X) * std::sqrt(400.0 / 399);
  for (const Solver solver : {Solver::automatic, Solver::covariance}) {
    const auto model = PPCA<double>({.n_components = 3, .solver = solver}).fit(X);
    CHECK(std::abs(model.noise_variance() / noise - 1) < 1e-6);
    CHECK(distance(model.transform(X), whitened) < 1e-8);
    const double log_determinant = 297 * std::log(noise) + model.loadings().colwise().squaredNorm().array().log().sum();
    CHECK(std::abs(model.score(X) + (300 * (1 + std::log(2 * std::numbers::pi)) + log_determinant) / 2) < 1e-4);
  }
}

TEST_CASE("Imputation is as accurate as pcaMethods on the same holes") {
  const MatrixXd table = reference_values("pcamethods_data");
  const MatrixXd truth = table.leftCols(20);
  const MatrixXd X = (table.rightCols(20).array() > 0).select(missing, truth);
  const auto error = [&](auto model) {
    return std::sqrt((model.fit(X).impute(X) - truth).squaredNorm() / table.rightCols(20).sum());
  };
  const VectorXd theirs = reference_values("pcamethods_errors").transpose();
  CHECK(error(PPCA<double>({.n_components = 4})) <= theirs(0));
  CHECK(error(BayesianPCA<double>()) <= theirs.minCoeff());
}

TEST_CASE("A matrix of exactly low rank is completed exactly") {
  const MatrixXd truth = factor_data(200, 20, 3, 3, 0);
  const MatrixXd X = with_holes(truth, 0.3, 4);
  for (const Index count : {3, 5}) {
    const auto model = PPCA<double>({.n_components = count}).fit(X);
    CHECK(distance(model.impute(X), truth) < 1e-5);
    CHECK(noted(model.report(), Note::Kind::heywood_case) == Indices{0});
  }
  CHECK(distance(BayesianPCA<double>().fit(X).impute(X), truth) < 1e-5);
  CHECK(BayesianPCA<double>().fit(truth).n_components() == 3);
}

TEST_CASE("Bayesian PCA finds the dimension of tall and wide data, with or without holes") {
  const auto [rows, cols] = GENERATE(std::pair<Index, Index>{500, 30}, std::pair<Index, Index>{60, 60},
                                     std::pair<Index, Index>{40, 200}, std::pair<Index, Index>{20, 2000});
  for (const Index factors : {0, 1, 3, 6}) {
    const MatrixXd X = factor_data(rows, cols, factors, static_cast<std::uint64_t>(factors), 0.5);
    for (const double share : {0.0, 0.2}) {
      CAPTURE(rows, cols, factors, share);
      const auto model = BayesianPCA<double>().fit(with_holes(X, share, 6));
      CHECK(model.n_components() == factors);
      CHECK(std::abs(model.noise_variance() - 0.5) < 0.05);
    }
  }
}

TEST_CASE("Bayesian PCA's closed form agrees with variational EM, and respects its bound") {
  MatrixXd X = factor_data(400, 25, 4, 7);
  const auto direct = BayesianPCA<double>().fit(X);
  const auto iterated = BayesianPCA<double>({.solver = Solver::em}).fit(X);
  // EM counts N factor scores where the closed form counts N - 1, so they differ by about 1 / N.
  CHECK(relative_distance(iterated.loadings(), direct.loadings()) < 1.0 / 400);
  CHECK(std::abs(iterated.noise_variance() / direct.noise_variance() - 1) < 1.0 / 400);
  CHECK(BayesianPCA<double>({.n_components = 2}).fit(X).n_components() == 2);
  CHECK(BayesianPCA<double>({.n_components = 25}).fit(with_holes(X, 0.1, 1)).n_components() == 4);
  check_error<InvalidOption>([&] { return BayesianPCA<double>({.n_components = ScreeElbow{}}).fit(X); }, {"rule"});
  X.col(3).setConstant(2);
  CHECK(BayesianPCA<double>().fit(X).n_components() == 4);
  CHECK(BayesianPCA<double>().fit(with_holes(X, 0.1, 1)).n_components() == 4);
}

TEST_CASE("With holes and no bound, Bayesian PCA goes far only for a clear gap") {
  const auto gap = BayesianPCA<double>().fit(with_holes(factor_data(300, 100, 30, 1, 0.2), 0.1, 2));
  CHECK(gap.n_components() == 30);
  CHECK(gap.report().notes.empty());
  const MatrixXd smooth = with_holes(with_singular_values(300, 60, geometric(60, 1e-3), 3), 0.05, 4);
  CHECK(noted(BayesianPCA<double>().fit(smooth).report(), Note::Kind::unresolved) == Indices{24});
  CHECK(BayesianPCA<double>({.n_components = 28}).fit(smooth).n_components() == 28);
}

TEST_CASE("Bayesian PCA finds weak factors that filling the holes would hide") {
  const MatrixXd loadings = normal(40, 9, 1) * vector_of({30, 1, 1, 1, 1, 1, 1, 1, 1}).asDiagonal();
  const MatrixXd X = Truth{loadings, VectorXd::Constant(40, 0.1)}.draw(400, 2);
  CHECK(BayesianPCA<double>().fit(with_holes(X, 0.4, 3)).n_components() == 9);
}

TEST_CASE("Under strong factors, Bayesian PCA's noise is the residual over its degrees of freedom") {
  const VectorXd values = vector_of({2000, 1000, 1.2, 1.1, 1, 0.9, 0.8, 0.7});
  const auto model = BayesianPCA<double>().fit(with_singular_values(10, 8, values, 1));
  REQUIRE(model.n_components() == 2);
  // Centring leaves 9 x 8 values, of which each factor takes 9 + 8.
  CHECK(std::abs(model.noise_variance() / (values.tail(6).squaredNorm() / (72 - 2 * 17)) - 1) < 1e-4);
}

}  // namespace
}  // namespace lowdim::test
