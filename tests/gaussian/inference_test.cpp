#include "gaussian/models.hpp"
#include "lowdim/batches.hpp"
#include "support/instruction_sets.hpp"

namespace lowdim::test {
namespace {

template <class Model>
void check_against_dense(const Model& model, MatrixXd X) {
  const Index cols = X.cols();
  const Index count = model.n_components();
  X.row(3).setConstant(missing);
  const DenseGaussian joint = parameters_of(model).joint();
  CHECK(distance(model.covariance(), joint.covariance.topLeftCorner(cols, cols)) < 1e-12);
  const VectorXd densities = model.log_likelihood(X);
  const Posterior<double> posterior = model.posterior(X);
  const MatrixXd filled = model.impute(X);
  const MatrixXd variances = model.imputation_variance(X);
  // The uncertainty of the fit widens all of a column's variances alike. tests/defaults checks by how much.
  const VectorXd widening = variances.row(3).transpose().cwiseQuotient(joint.covariance.diagonal().head(cols));
  CHECK(widening.minCoeff() > 1);
  double worst = 0;
  for (Index i = 0; i < X.rows(); ++i) {
    const DenseGaussian expected = joint.given(X.row(i));
    worst = std::max(
        {worst, std::abs(densities(i) - expected.log_density),
         distance(posterior.mean.row(i).transpose(), expected.mean.tail(count)),
         distance(posterior.covariance(i), expected.covariance.bottomRightCorner(count, count)),
         distance(filled.row(i).transpose(), expected.mean.head(cols)),
         distance(variances.row(i).transpose().cwiseQuotient(widening), expected.covariance.diagonal().head(cols))});
  }
  CHECK(worst < 1e-10);
  CHECK(distance(model.transform(X), posterior.mean) < 1e-12);
  const auto samples = static_cast<double>(X.array().isFinite().rowwise().any().count());
  CHECK(std::abs(model.score(X) - densities.sum() / samples) < 1e-12);
  CHECK((X.array().isNaN() || (X.array() == filled.array() && variances.array() == 0)).all());
}

TEST_CASE("Densities, posteriors and imputations match a dense Gaussian") {
  const MatrixXd X = factor_data(200, 9, 3, 1);
  const auto rows = [](double share) { return with_holes(factor_data(523, 9, 3, 1), share, 2); };
  for_each_instruction_set([&] {
    for (const double share : {0.0, 0.05, 0.7}) {
      check_against_dense(PPCA<double>({.n_components = 5}).fit(X), rows(share));
      check_against_dense(BayesianPCA<double>().fit(X), rows(share));
      check_against_dense(FactorAnalysis<double>({.n_components = 3, .rotation = Rotation::oblimin}).fit(X),
                          rows(share));
    }
  });
  const auto empty = BayesianPCA<double>().fit(normal(200, 9, 5));
  REQUIRE(empty.n_components() == 0);
  check_against_dense(empty, rows(0.1));
  CHECK(empty.sample(4).allFinite());
}

TEST_CASE("A row gets the same answers alone as among many") {
  const auto model = PPCA<double>({.n_components = 13}).fit(factor_data(200, 37, 13, 1));
  const MatrixXd X = with_holes(factor_data(60, 37, 13, 1), GENERATE(0.0, 0.03, 0.5), 2);
  for (const Index count : {1, 3}) {
    const MatrixXd few = X.topRows(count);
    CHECK(distance(model.log_likelihood(few), model.log_likelihood(X).head(count)) < 1e-10);
    CHECK(distance(model.impute(few), model.impute(X).topRows(count)) < 1e-10);
    CHECK(distance(model.imputation_variance(few), model.imputation_variance(X).topRows(count)) < 1e-10);
  }
}

TEST_CASE("Samples have the model's moments, and depend on the seed alone") {
  const auto model =
      FactorAnalysis<double>({.n_components = 2, .rotation = Rotation::promax}).fit(factor_data(300, 6, 2, 3));
  const MatrixXd drawn = model.sample(100'000, 7);
  CHECK(distance(drawn.colwise().mean().transpose(), model.mean()) < 0.03);
  CHECK(relative_distance(ml_covariance(drawn), model.covariance()) < 0.015);
  CHECK(distance(model.sample(10, 7), drawn.topRows(10)) < 1e-13);
  CHECK(distance(model.sample(10, 8), drawn.topRows(10)) > 1);
  CHECK(model.sample(0).rows() == 0);
  check_error<InvalidOption>([&] { return model.sample(-1); }, {"sample", "-1"});

  const VectorXd z = vector_of({1, -2});
  const MatrixXd given = model.sample_given(z.transpose().replicate(100'000, 1), 7);
  CHECK(distance(given.colwise().mean(), model.inverse_transform(z)) < 0.02);
  CHECK(distance(ml_covariance(given), MatrixXd(model.noise_variance().asDiagonal())) < 0.03);
}

TEMPLATE_TEST_CASE("Weights, moments and batches give the fit of the rows", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  const Index rows = GENERATE(12, 80);
  const auto same = [](const TestType& a, const TestType& b) {
    return std::max(relative_distance(a.covariance(), b.covariance()), distance(a.mean(), b.mean())) < 1e-6;
  };
  const TestType unfitted({.n_components = 2});
  const MatrixXd X = factor_data(rows, 20, 2, 4, 0.3);
  const TestType plain = TestType(unfitted).fit(X);
  CHECK(same(TestType(unfitted).fit(Moments<double>().add(X.topRows(5)).add(X.bottomRows(rows - 5))), plain));
  CHECK(same(TestType(unfitted).fit(Batches(20, [&](const Batches::Sink& take) { take(X); })), plain));
  VectorXd weights = VectorXd::Ones(rows);
  weights.head(2) << 0, 2;
  for (const MatrixXd& data : {X, with_holes(X, 0.1, 5)}) {
    MatrixXd repeated = data;
    repeated.row(0) = data.row(1);
    CHECK(same(TestType(unfitted).fit(data, Weights{weights}), TestType(unfitted).fit(repeated)));
  }
}

TEMPLATE_TEST_CASE("The holes of a row of weight zero do not count", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  const Index rows = GENERATE(12, 700);
  MatrixXd X = factor_data(rows, 20, 2, 4, 0.3).array() + 1e6;
  VectorXd weights = VectorXd::Ones(rows);
  weights(0) = weights(rows - 1) = 0;
  X(0, 3) = X(rows - 1, 0) = missing;
  const TestType dropped = TestType().fit(X.middleRows(1, rows - 2));
  const TestType weighted = TestType().fit(X, Weights{weights});
  CHECK(weighted.report().solver == dropped.report().solver);
  CHECK(distance(weighted.loadings(), dropped.loadings()) < 1e-6);
  X(rows - 2, 1) = missing;
  CHECK(TestType({.n_components = 2}).fit(X, Weights{weights}).report().solver == Solver::em);
  X(0, 4) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return TestType().fit(X, Weights{weights}); }, {"row 0, column 4"});
}

TEMPLATE_TEST_CASE("Holes are handled whatever their pattern", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  const MatrixXd X = with_holes(factor_data(1500, 12, 3, 6), 0.25, 7);
  const TestType model = TestType({.n_components = 3}).fit(X);
  CHECK(model.report().solver == Solver::em);
  const auto gap = [&](const TestType& other) { return relative_distance(other.covariance(), model.covariance()); };
  CHECK(gap(TestType({.n_components = 3, .n_threads = 3}).fit(MatrixXd(X.colwise().reverse()))) < 1e-7);
  CHECK(gap(TestType({.n_components = 3}).fit(X.array() + 1.7e9)) < 1e-6);
  CHECK(relative_distance(TestType({.n_components = 3}).fit(X * 1e-100).loadings() * 1e100, model.loadings()) < 1e-6);

  MatrixXd changed(1502, 12);
  changed << X, MatrixXd::Constant(2, 12, missing);
  CHECK(gap(TestType({.n_components = 3}).fit(changed)) < 1e-7);
  changed.col(0).setConstant(0.3);
  changed.col(1) = changed.col(2);
  changed.col(4).tail(1501).setConstant(missing);
  changed(0, 4) = 1;
  const TestType awkward = TestType({.n_components = 3}).fit(changed);
  CHECK(noted(awkward.report(), Note::Kind::constant_column) == Indices{0, 4});
  CHECK(awkward.impute(changed).allFinite());

  changed(0, 4) = missing;
  std::vector<std::string> names(12, "x");
  names[4] = "age";
  check_error<InvalidData>([&] { return TestType({.feature_names = names}).fit(changed); },
                           {"column 4 (age)", "no observed value"});
  changed(900, 7) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return model.impute(changed); }, {"impute", "row 900", "column 7", "infinite"});
  check_error<InvalidOption>([&] { return TestType({.solver = Solver::covariance}).fit(X); }, {"covariance", "em"});
  check_error<NotConverged>([&] { return TestType({.n_components = 3, .max_iterations = 1}).fit(X); });
  check_error<InvalidData>([&] { return TestType().fit(MatrixXd::Ones(9, 5)); }, {"constant"});
}

TEMPLATE_TEST_CASE("With holes the fit is a maximum of the exact likelihood, reached uphill", "", PPCA<double>,
                   FactorAnalysis<double>) {
  // Whether a cell is missing depends on another column, so the observed means are biased.
  MatrixXd X = with_holes(factor_data(150, 7, 2, 8), 0.15, 9);
  X.col(1) = (X.col(0).array() > -3).select(missing, X.col(1));
  const TestType model = TestType({.n_components = 2}).fit(X);
  REQUIRE(model.report().notes.empty());
  const VectorXd noise_change = std::same_as<TestType, PPCA<double>> ? MatrixXd::Ones(7, 1) : normal(7, 1, 1);
  CHECK(largest_slope(parameters_of(model), X, noise_change) < 1e-6);
  double last = -1e300;
  for (Index limit = 1; limit < 10; ++limit) {
    const TestType early = TestType({.n_components = 2, .max_iterations = limit, .accept_unconverged = true}).fit(X);
    CHECK(!early.report().converged);
    CHECK(early.score(X) > std::exchange(last, early.score(X)));
  }
  CHECK(model.score(X) >= last);
}

TEMPLATE_TEST_CASE("Wide data needs nothing of size D x D", "", PPCA<double>, BayesianPCA<double>,
                   FactorAnalysis<double>) {
  MatrixXd X = factor_data(10, 65'536, 1, 10);
  TestType model({.n_components = 1});
  CHECK(model.fit(X).report().solver == Solver::gram);
  X(3, 5) = missing;
  CHECK(model.log_likelihood(X).allFinite());
  CHECK(model.fit(X).impute(X).allFinite());
  check_error<InvalidData>([&] { return model.covariance(); }, {"65536 x 65536"});
}

}  // namespace
}  // namespace lowdim::test
