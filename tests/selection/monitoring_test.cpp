#include "lowdim/detail/monitoring/limits.hpp"
#include "selection/planted.hpp"

namespace lowdim::test {
namespace {

/// Three strong factors, and noise with the given standard deviation in each column.
MatrixXd process_rows(Index rows, const VectorXd& noise, std::uint64_t seed) {
  const Index cols = noise.size();
  return times(normal(rows, 3, seed), 5 * normal(3, cols, 99)) + normal(rows, cols, seed + 1) * noise.asDiagonal();
}

template <class Scalar>
double share_above(const Vector<Scalar>& values, Scalar limit) {
  return static_cast<double>((values.array() > limit).count()) / static_cast<double>(values.size());
}

TEMPLATE_TEST_CASE("T², Q and their contributions follow their definitions", "", float, double) {
  const double tolerance = by_scalar<TestType>(1e-11, 2e-4);
  const MatrixXd X = planted(300, 9, 3, 0.5, 1) * geometric(9, 0.1).asDiagonal();
  const MatrixXd fresh = X.topRows(20) + 0.1 * normal(20, 9, 7);
  for (const bool standardize : {false, true}) {
    PCA<TestType> pca({.n_components = 3, .standardize = standardize, .whiten = standardize});
    pca.fit(X);
    const MatrixXd W = pca.components().template cast<double>();
    const VectorXd inverse = pca.explained_variance().template cast<double>().cwiseInverse();
    const MatrixXd T =
        (fresh.rowwise() - X.colwise().mean()) * pca.scale().template cast<double>().cwiseInverse().asDiagonal();
    const MatrixXd Z = times(T, W);
    const MatrixXd t2_parts = T.cwiseProduct(times(Z * inverse.asDiagonal(), W.transpose()));
    const MatrixXd q_parts = (T - times(Z, W.transpose())).cwiseAbs2();
    CHECK(relative_distance(pca.hotelling_t2(fresh), times(Z.cwiseAbs2(), inverse)) <= tolerance);
    CHECK(relative_distance(pca.hotelling_t2(fresh), t2_parts.rowwise().sum()) <= tolerance);
    CHECK(relative_distance(pca.t2_contributions(fresh), t2_parts) <= tolerance);
    CHECK(relative_distance(pca.q_residual(fresh), q_parts.rowwise().sum()) <= tolerance);
    CHECK(relative_distance(pca.q_contributions(RowMajorMatrix<double>(fresh)), q_parts) <= tolerance);
    CHECK(relative_distance(pca.q_contributions(fresh.row(4)), q_parts.row(4)) <= tolerance);
    CHECK(pca.q_residual(fresh.topRows(0)).size() == 0);

    const MatrixXd correlations =
        times(centred(X, true).transpose(), centred(pca.transform(X).template cast<double>(), true)) / 299;
    CHECK(distance(pca.feature_correlations(), correlations) <= tolerance);
    CHECK(distance(pca.truncated(2).feature_correlations(), correlations.leftCols(2)) <= tolerance);
  }
}

TEST_CASE("The limits give their false-alarm rate on new rows, from moments and from rows") {
  VectorXd one_loud = VectorXd::Constant(120, 0.1);
  one_loud(5) = 1;
  const std::vector<VectorXd> noises{VectorXd::Ones(120), geometric(120, 0.01), one_loud, VectorXd::Ones(6)};
  for (const VectorXd& noise : noises) {
    const MatrixXd X = process_rows(20'000, noise, 1);
    const MatrixXd fresh = process_rows(60'000, noise, 3);
    const PCA<double> theory = PCA<double>({.n_components = 3}).fit(Moments<double>().add(X));
    const PCA<double> calibrated = PCA<double>({.n_components = 3, .solver = Solver::iterative}).fit(X);
    const VectorXd t2 = theory.hotelling_t2(fresh);
    const VectorXd q = theory.q_residual(fresh);
    for (const double alpha : {0.05, 0.01}) {
      CAPTURE(noise.size(), noise(5), alpha);
      CHECK(std::abs(share_above(t2, theory.t2_limit(alpha)) / alpha - 1) <= 0.2);
      CHECK(std::abs(share_above(q, theory.q_limit(alpha)) / alpha - 1) <= 0.2);
      const double three_errors = 3 * std::sqrt(alpha * (1 - alpha) / 1000);  // Of a quantile of that many draws.
      CHECK(std::abs(share_above(t2, calibrated.t2_limit(alpha)) - alpha) <= three_errors);
      CHECK(std::abs(share_above(q, calibrated.q_limit(alpha)) - alpha) <= three_errors);
    }
  }
}

TEST_CASE("Averaged over small training sets, the limits still hold") {
  for (const auto& [rows, cols] : {std::pair{40, 8}, {40, 200}}) {
    double t2_rate = 0;
    double q_rate = 0;
    const MatrixXd fresh = process_rows(2000, VectorXd::Ones(cols), 1000);
    for (std::uint64_t seed = 0; seed < 200; ++seed) {
      const PCA<double> pca =
          PCA<double>({.n_components = 3}).fit(process_rows(rows, VectorXd::Ones(cols), 2000 + 2 * seed));
      t2_rate += share_above(pca.hotelling_t2(fresh), pca.t2_limit()) / 200;
      q_rate += share_above(pca.q_residual(fresh), pca.q_limit()) / 200;
    }
    CAPTURE(rows, cols, t2_rate, q_rate);
    CHECK(std::abs(t2_rate - 0.05) <= 0.015);
    CHECK(std::abs(q_rate - 0.05) <= 0.025);
  }
}

TEST_CASE("A partial spectrum gives nearly the limit of the complete one") {
  for (const auto& [rows, cols] : {std::pair{900, 500}, {300, 2000}}) {
    for (const double power : {0.0, 0.5, 1.0, 2.0}) {
      const MatrixXd X = process_rows(rows, VectorXd::LinSpaced(cols, 1, cols).array().pow(-power), 1);
      const PCA<double> whole = PCA<double>().fit(X);
      for (const Index count : {3, 12}) {
        const PCA<double> top = PCA<double>({.n_components = count, .solver = Solver::iterative}).fit(X);
        REQUIRE(!top.spectrum().complete);
        CAPTURE(rows, power, count);
        CHECK(std::abs(top.q_limit(0.01) / whole.truncated(count).q_limit(0.01) - 1) <= 0.03);
        CHECK(std::abs(top.truncated(2).q_limit(0.01) / whole.truncated(2).q_limit(0.01) - 1) <= 0.03);
        CHECK(std::abs(top.cast<float>().q_limit(0.01) / top.q_limit(0.01) - 1) <= 1e-6);
      }
    }
  }
}

TEST_CASE("The limits in closed form") {
  // With two components, F has the quantile (m/2)(alpha^(-2/m) - 1), where m = N - 2.
  const PCA<double> pca = PCA<double>({.n_components = 2}).fit(Moments<double>().add(normal(50, 4, 1)));
  CHECK(std::abs(pca.t2_limit(0.01) / (2 * 2499.0 / (50 * 48) * 24 * (std::pow(0.01, -1.0 / 24) - 1)) - 1) <= 1e-12);
  // Two equal residual variances make Q exponential.
  const auto spread = detail::ResidualSpread::from_covariance(3 * MatrixXd::Identity(2, 2), 1e15);
  CHECK(std::abs(detail::q_limit(0.01, spread, 1, 1e15) + 6 * std::log(0.01)) <= 1e-10);
}

TEMPLATE_TEST_CASE("A model that leaves no residual raises no alarm from rounding", "", float, double) {
  for (const double noise : {0.0, by_scalar<TestType>(1e-8, 1e-4)}) {
    const Matrix<TestType> X = (planted(400, 40, 3, noise, 1).array() + 100).cast<TestType>();
    for (const Solver solver : {Solver::covariance, Solver::iterative}) {
      for (const Index count : {3, 40}) {
        CAPTURE(noise, solver, count);
        const PCA<TestType> pca = PCA<TestType>({.n_components = count, .solver = solver}).fit(X);
        CHECK(share_above(pca.q_residual(X), pca.q_limit()) <= 0.08);
        CHECK(pca.q_limit() <= by_scalar<TestType>(1e-9, 1e-3));
        CHECK(pca.hotelling_t2(X).allFinite());
        CHECK(pca.feature_correlations().allFinite());
      }
    }
  }
  const PCA<TestType> flat = PCA<TestType>().fit(MatrixXd::Ones(5, 3));
  CHECK(distance(flat.hotelling_t2(MatrixXd::Zero(1, 3)), vector_of({0})) == 0);
  CHECK(distance(flat.q_residual(MatrixXd::Zero(1, 3)), vector_of({3})) == 0);
  CHECK(distance(flat.t2_contributions(MatrixXd::Zero(1, 3)), MatrixXd::Zero(1, 3)) == 0);
  CHECK(flat.t2_limit() == 0);
  CHECK(flat.feature_correlations().isZero());
}

TEST_CASE("Monitoring refuses bad input") {
  MatrixXd X = normal(30, 4, 1);
  check_error<NotFitted>([] { return PCA<double>().q_limit(); }, {"PCA::q_limit"});
  const PCA<double> pca = PCA<double>({.n_components = 2}).fit(X);
  for (const double alpha : {0.0, 1.0, 95.0, std::numeric_limits<double>::quiet_NaN()}) {
    check_error<InvalidOption>([&] { return pca.t2_limit(alpha); }, {"alpha"});
    check_error<InvalidOption>([&] { return pca.q_limit(alpha); }, {"alpha"});
  }
  check_error<InvalidData>([&] { return pca.q_residual(X.leftCols(3)); }, {"3 columns"});
  X(6, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return pca.hotelling_t2(X); }, {"hotelling_t2", "row 6, column 1"});
  check_error<InvalidData>([&] { return pca.q_contributions(X); }, {"row 6, column 1"});
  check_error<InvalidData>([&] { return pca.reconstruction_errors(X); }, {"row 6, column 1"});
}

TEMPLATE_TEST_CASE("Reconstruction errors by count are those of the truncated models", "", float, double) {
  for (const Index rows : {8, 60}) {
    const MatrixXd X = planted(2 * rows, 12, 3, 0.2, 1) * geometric(12, 1e-2).asDiagonal();
    for (const bool standardize : {false, true}) {
      const auto pca =
          PCA<TestType>({.n_components = 8, .standardize = standardize, .whiten = rows == 8}).fit(X.topRows(rows));
      const MatrixXd test = X.bottomRows(rows);
      const Vector<TestType> errors = pca.reconstruction_errors(test);
      VectorXd expected(9);
      expected(0) = (test.rowwise() - X.topRows(rows).colwise().mean()).rowwise().squaredNorm().mean();
      for (Index l = 1; l <= 8; ++l) expected(l) = pca.truncated(l).reconstruction_error(test);
      CHECK(distance(errors.template cast<double>().cwiseQuotient(expected), VectorXd::Ones(9)) <=
            by_scalar<TestType>(1e-11, 1e-4));
    }
  }
}

TEST_CASE("PCA's limits count a weighted row as often as its weight") {
  const MatrixXd X = planted(20, 6, 2, 1, 1);
  const auto weighted = PCA<double>({.n_components = 2}).fit(X, Weights{VectorXd::Constant(20, 3)});
  const auto repeated = PCA<double>({.n_components = 2}).fit(MatrixXd(X.replicate(3, 1)));
  CHECK(std::abs(weighted.t2_limit() / repeated.t2_limit() - 1) <= 1e-10);
  CHECK(std::abs(weighted.q_limit() / repeated.q_limit() - 1) <= 1e-10);
}

}  // namespace
}  // namespace lowdim::test
