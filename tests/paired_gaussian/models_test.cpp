#include <Eigen/Cholesky>

#include "csv.hpp"
#include "lowdim/ppca.hpp"
#include "paired_gaussian/views.hpp"

namespace lowdim::test {
namespace {

/// Runs a check on each model, with a truth that has its structure.
template <class Check>
void for_each_model(Index x_cols, const Check& check) {
  SECTION("supervised PCA") { check(PairedTruth(x_cols, 5, 0, 0), SupervisedPCA<double>({.n_components = 2})); }
  SECTION("probabilistic PLS") {
    check(PairedTruth(x_cols, 5, 3, 0), ProbabilisticPLS<double>({.n_components = 2, .n_private_x = 3}));
  }
  SECTION("probabilistic CCA") {
    check(PairedTruth(x_cols, 5, 2, 1),
          ProbabilisticCCA<double>({.n_components = 2, .n_private_x = 2, .n_private_y = 1}));
  }
}

/// The share of Y that lies within the model's 95% intervals.
template <class Model>
double coverage(const Model& model, const MatrixXd& X, const MatrixXd& Y) {
  const VectorXd reach = 1.959964 * model.predictive_covariance().diagonal().cwiseSqrt();
  const MatrixXd errors = (model.predict(X) - Y).cwiseAbs() * reach.cwiseInverse().asDiagonal();
  return (errors.array() <= 1).template cast<double>().mean();
}

TEST_CASE("On data from the model, the fit is a maximum above the truth, and its intervals cover") {
  const double share = GENERATE(0.0, 0.2);
  for_each_model(10, [&](const PairedTruth& source, const auto& unfitted) {
    const MatrixXd rows = with_holes(source.truth.draw(1500, 1), share, 2);
    const auto model = source.fit(unfitted, rows);
    CHECK(model.score(source.x(rows), source.y(rows)) > source.truth.joint().score(rows));
    VectorXd noise_change = VectorXd::Ones(15);
    noise_change.tail(5) *= -2;
    CHECK(largest_slope(assembled(model), rows, noise_change) < 1e-6);
    const MatrixXd fresh = source.truth.draw(10'000, 3);
    CHECK(std::abs(coverage(model, source.x(fresh), source.y(fresh)) - 0.95) < 0.01);
    CHECK(relative_distance(ml_covariance(model.sample(50'000, 4)), model.covariance()) < 0.02);
  });
}

TEST_CASE("Predictions, densities and posteriors match a dense Gaussian") {
  for_each_model(8, [&](const PairedTruth& source, const auto& unfitted) {
    const auto model = source.fit(unfitted, source.truth.draw(100, 1));
    const DenseGaussian joint = assembled(model).joint();
    CHECK(distance(model.covariance(), joint.covariance.topLeftCorner(13, 13)) < 1e-12);
    // The uncertainty of the fit widens every variance alike. tests/defaults checks by how much.
    const MatrixXd given_x = joint.given(VectorXd::Zero(8)).covariance.block(8, 8, 5, 5);
    const double widening = model.predictive_covariance()(0, 0) / given_x(0, 0);
    CHECK(widening > 1);
    CHECK(distance(model.predictive_covariance(), widening * given_x) < 1e-11);
    const MatrixXd rows = with_holes(source.truth.draw(40, 2), 0.1, 3);
    const MatrixXd X = source.x(rows);
    const MatrixXd Y = source.y(rows);
    const Posterior<double> posterior = model.posterior(X, Y);
    double worst = 0;
    for (Index i = 0; i < rows.rows(); ++i) {
      VectorXd only_y = rows.row(i);
      only_y.head(8).setConstant(missing);
      const DenseGaussian both = joint.given(rows.row(i));
      const DenseGaussian from_x = joint.given(X.row(i));
      worst =
          std::max({worst, std::abs(model.log_likelihood(X, Y)(i) - both.log_density),
                    distance(posterior.mean.row(i).transpose(), both.mean.segment(13, 2)),
                    distance(posterior.covariance(i), both.covariance.block(13, 13, 2, 2)),
                    distance(model.transform(X).row(i).transpose(), from_x.mean.segment(13, 2)),
                    distance(model.transform_y(Y).row(i).transpose(), joint.given(only_y).mean.segment(13, 2)),
                    distance(model.predict(X).row(i).transpose(), from_x.mean.segment(8, 5)),
                    distance(model.predictive_covariance(X.row(i)), widening * from_x.covariance.block(8, 8, 5, 5))});
    }
    CHECK(worst < 1e-10);
  });
}

TEST_CASE("Rows without a Y still teach the model") {
  for_each_model(30, [&](const PairedTruth& source, const auto& unfitted) {
    MatrixXd rows = source.truth.draw(600, 1);
    rows.bottomRightCorner(580, 5).setConstant(missing);
    const MatrixXd fresh = source.truth.draw(2000, 2);
    const auto score = [&](const MatrixXd& training) {
      return source.fit(unfitted, training).score(source.x(fresh), source.y(fresh));
    };
    CHECK(score(rows) > score(rows.topRows(20)) + 1);
  });
}

TEST_CASE("Moments, weights, wide views and units give the same fit") {
  const Index count = GENERATE(20, 90);
  for_each_model(30, [&](const PairedTruth& source, auto model) {
    MatrixXd rows = source.truth.draw(count, 1);
    VectorXd weights = VectorXd::Ones(count);
    weights.head(2) << 0, 2;
    const MatrixXd weighted = model.fit(source.x(rows), source.y(rows), Weights{weights}).covariance();
    const Solver solver = model.report().solver;
    rows.row(0).setConstant(std::numeric_limits<double>::quiet_NaN());
    CHECK(relative_distance(model.fit(source.x(rows), source.y(rows), Weights{weights}).covariance(), weighted) < 1e-6);
    CHECK(model.report().solver == solver);
    rows.row(0) = rows.row(1);
    const MatrixXd X = source.x(rows);
    const MatrixXd Y = source.y(rows);
    CHECK(relative_distance(model.fit(X, Y).covariance(), weighted) < 1e-6);
    CHECK(relative_distance(model.fit(PairedMoments<double>().add(X, Y)).covariance(), weighted) < 1e-6);
    const MatrixXd predicted = model.predict(X);
    const MatrixXd tiny = X * 1e-12;
    CHECK(relative_distance(model.fit(tiny, MatrixXd(Y * 1e12)).predict(tiny) * 1e-12, predicted) < 1e-6);
  });
}

TEMPLATE_TEST_CASE("Defaults fit one response from a tall or a wide X", "", SupervisedPCA<double>,
                   ProbabilisticPLS<double>, ProbabilisticCCA<double>) {
  const Truth truth{normal(41, 1, 1).cwiseAbs().array() + 1, VectorXd::Constant(41, 0.1)};
  const MatrixXd rows = truth.draw(GENERATE(25, 400), 2);
  const MatrixXd fresh = truth.draw(500, 3);
  const auto model = TestType().fit(MatrixXd(rows.leftCols(40)), VectorXd(rows.col(40)));
  CHECK((model.predict(MatrixXd(fresh.leftCols(40))) - fresh.col(40)).squaredNorm() / 500 < 0.15);
}

TEST_CASE("With enough private factors, probabilistic CCA is CCA") {
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  const MatrixXd X = savings.leftCols(2);
  const MatrixXd Y = savings.rightCols(3);
  const VectorXd expected = vector_of({0.82479661, 0.36527615});
  for (const Solver solver : {Solver::automatic, Solver::em}) {
    const auto model = ProbabilisticCCA<double>({.n_components = 2, .solver = solver}).fit(X, Y);
    CHECK(distance(model.correlations(), expected) < 1e-6);
    CHECK(relative_distance(model.covariance().bottomRightCorner(3, 3), ml_covariance(Y)) < 1e-6);
    // Wx = Σxx Ux P^(1/2), so the scores are the canonical variates times P^(1/2).
    CHECK(distance(ml_covariance(model.transform(X)), MatrixXd(expected.asDiagonal())) < 1e-6);
    CHECK(distance(ml_covariance(model.transform_y(Y)), MatrixXd(expected.asDiagonal())) < 1e-6);
    const auto first =
        ProbabilisticCCA<double>({.n_components = 1, .n_private_x = 1, .n_private_y = 2, .solver = solver});
    CHECK(distance(ProbabilisticCCA<double>(first).fit(X, Y).correlations(), expected.head(1)) < 1e-6);
  }
  MatrixXd repeated(X.rows(), 4);
  repeated << X, X.col(0), VectorXd::Ones(X.rows());
  const auto singular = ProbabilisticCCA<double>({.n_components = 2}).fit(repeated, Y);
  CHECK(distance(singular.correlations(), expected) < 1e-6);
  CHECK(noted(singular.report(), Note::Kind::heywood_case) == Indices{0});
}

TEST_CASE("A fixed noise ratio makes supervised PCA the PPCA of rescaled views") {
  const PairedTruth source(8, 3, 0, 0);
  const MatrixXd rows = with_holes(source.truth.draw(120, 1), GENERATE(0.0, 0.1), 2);
  const auto model = source.fit(SupervisedPCA<double>({.n_components = 2, .noise_ratio = 0.04}), rows);
  CHECK(std::abs(model.y_noise_variance() / model.x_noise_variance() - 0.04) < 1e-14);
  VectorXd stretch = VectorXd::Ones(11);
  stretch.tail(3).setConstant(5);
  const MatrixXd expected = PPCA<double>({.n_components = 2}).fit(MatrixXd(rows * stretch.asDiagonal())).covariance();
  CHECK(relative_distance(stretch.asDiagonal() * model.covariance() * stretch.asDiagonal(), expected) < 1e-7);
}

TEST_CASE("With few rows, the prior improves held-out likelihood and coverage") {
  const PairedTruth source(20, 3, 0, 0);
  const MatrixXd fresh = source.truth.draw(1000, 99);
  const double share = GENERATE(0.0, 0.1);
  for (const Index count : {2, 5}) {
    double covered = 0;
    for (std::uint64_t seed = 0; seed < 10; ++seed) {
      const MatrixXd rows = with_holes(source.truth.draw(15, seed), share, seed);
      const auto plain = source.fit(SupervisedPCA<double>({.n_components = count}), rows);
      const auto bayesian = source.fit(SupervisedPCA<double>({.n_components = count, .prior = true}), rows);
      CHECK(bayesian.score(source.x(fresh), source.y(fresh)) > plain.score(source.x(fresh), source.y(fresh)));
      CHECK(bayesian.n_components() == count);
      CHECK(noted(bayesian.report(), Note::Kind::lost_rank) == (count > 2 ? Indices{2} : Indices{}));
      covered += coverage(bayesian, source.x(fresh), source.y(fresh)) / 10;
    }
    CHECK(std::abs(covered - 0.95) < 0.03);
  }
}

TEST_CASE("With no factor to find, the prior predicts with Student's variance") {
  // Each view has the sum of squares 8, on 8 x 19 degrees of freedom. The mean adds 1 / 20 of the noise.
  const MatrixXd rows = orthonormal(20, 16, 1, true);
  const MatrixXd X = rows.leftCols(8);
  const MatrixXd Y = rows.rightCols(8);
  const auto model = SupervisedPCA<double>({.n_components = 1, .prior = true}).fit(X, Y);
  const double student = 8.0 / (8 * 19 - 2) * (1 + 1.0 / 20);
  // The variational posterior takes the mean and the noise as independent, which is off by about 1 / 800 here.
  CHECK(relative_distance(model.covariance(), student * MatrixXd::Identity(16, 16)) < 2e-3);
}

TEST_CASE("A noise ratio holds under the prior too") {
  const PairedTruth source(20, 3, 0, 0);
  const auto model = source.fit(SupervisedPCA<double>({.n_components = 2, .noise_ratio = 0.25, .prior = true}),
                                source.truth.draw(15, 1));
  CHECK(std::abs(model.y_noise_variance() / model.x_noise_variance() - 0.25) < 1e-12);
}

TEST_CASE("With few private factors, the correlations are still those of the model's covariance") {
  const PairedTruth source(8, 5, 1, 1);
  const auto model = source.fit(ProbabilisticCCA<double>({.n_components = 2, .n_private_x = 1, .n_private_y = 1}),
                                source.truth.draw(200, 1));
  const MatrixXd joint = model.covariance();
  const auto whiten = [](const MatrixXd& covariance, const MatrixXd& values) -> MatrixXd {
    return covariance.llt().matrixL().solve(values);
  };
  const MatrixXd half = whiten(joint.topLeftCorner(8, 8), joint.topRightCorner(8, 5));
  const VectorXd expected = singular_values(whiten(joint.bottomRightCorner(5, 5), half.transpose()));
  CHECK(distance(model.correlations(), expected.head(2)) < 1e-10);
}

}  // namespace
}  // namespace lowdim::test
