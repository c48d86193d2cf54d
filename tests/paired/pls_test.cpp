#include <sstream>

#include "paired/paired_data.hpp"

namespace lowdim::test {
namespace {

void check_pls_against_r(const MatrixXd& X, const MatrixXd& Y, bool standardize, const std::string& name) {
  const MatrixXd expected = reference(name);
  const Index count = expected.cols();
  for (const Solver solver : pls_routes) {
    CAPTURE(name, solver);
    const auto model = PLS<double>({.n_components = count, .standardize = standardize, .solver = solver}).fit(X, Y);
    CHECK(model.report().solver == solver);
    // R's signs are its eigensolver's.
    const VectorXd signs = times(model.x_weights().transpose(), expected.topRows(X.cols())).diagonal().cwiseSign();
    Index row = 0;
    for (const MatrixXd& part :
         {model.x_weights(), model.x_loadings(), model.y_loadings(), model.transform(X.topRows(5))}) {
      CHECK(relative_distance(part * signs.asDiagonal(), expected.middleRows(row, part.rows())) < 1e-9);
      row += part.rows();
    }
    CHECK(distance(model.x_explained_variance_ratio(), expected.row(row).transpose()) < 1e-11);
    CHECK(distance(model.y_explained_variance_ratio(), expected.row(row + 1).transpose()) < 1e-11);
    CHECK(relative_distance(model.predict(X.topRows(5)), reference(name + "_fitted")) < 1e-10);
  }
}

TEST_CASE("PLS matches R's pls on tall and wide data, by every route") {
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  check_pls_against_r(savings.rightCols(3), savings.leftCols(2), true, "pls_savings");
  const MatrixXd& digits = digit_pixels();
  check_pls_against_r(digits.block(0, 0, 400, 56), digits.block(0, 57, 400, 6), false, "pls_digits_tall");
  check_pls_against_r(digits.block(0, 0, 30, 56), digits.block(0, 57, 30, 6), false, "pls_digits_wide");
}

TEST_CASE("PLS matches R's NIPALS on spectra at up to 40 components", "[.exported]") {
  const MatrixXd gasoline = read_csv(".build/data/gasoline.csv").values;
  const MatrixXd expected = reference("pls_gasoline");
  for (const Solver solver : pls_routes) {
    const auto model = PLS<double>({.n_components = 40, .solver = solver})
                           .fit(gasoline.topRightCorner(50, 401), gasoline.col(0).head(50));
    for (Index count = 1; count <= 40; ++count) {
      CAPTURE(solver, count);
      CHECK(distance(model.predict(gasoline.bottomRightCorner(10, 401), count), expected.col(count - 1)) < 1e-8);
    }
  }
}

TEST_CASE("PLS stays accurate where squaring the data would not") {
  const Index rows = GENERATE(40, 150);
  const double smallest = GENERATE(1e-3, 1e-8);
  const MatrixXd X = with_singular_values(rows, 60, geometric(30, smallest), 5);
  const VectorXd y = normal(rows, 1, 6);
  for (const Solver solver : pls_routes) {
    CAPTURE(rows, smallest, solver);
    const auto model = PLS<double>({.n_components = 28, .solver = solver}).fit(X, y);
    REQUIRE(model.n_components() == 28);
    for (const Index count : {5, 20, 28}) CHECK(distance(model.predict(X, count), nipals(X, y, count)) < 1e-6);
    CHECK(orthonormality_error(model.x_weights()) < 1e-10);
    CHECK(orthonormality_error(model.transform(X).colwise().normalized()) < 1e-6);
  }
  const auto streamed = PLS<double>({.n_components = 28}).fit(PairedMoments<double>().add(X, y));
  CHECK(noted(streamed.report(), Note::Kind::unresolved).size() == (smallest < 1e-4 ? 1 : 0));
}

TEST_CASE("PLS obeys its identities on random shapes") {
  const auto seed = static_cast<std::uint64_t>(GENERATE(range(0, 12)));
  detail::Random random(seed);
  const Index rows = 8 + random.below(40);
  const Views data = related_views(rows, 4 + random.below(40), 1 + random.below(12), 10 * seed);
  const bool standardize = seed % 2 == 0;
  const auto model = PLS<double>({.n_components = 4, .standardize = standardize}).fit(data.X, data.Y);
  CHECK(model.report().solver == (rows < data.X.cols() ? Solver::gram : Solver::covariance));
  const MatrixXd T = model.transform(data.X);
  const MatrixXd predicted = model.predict(data.X);
  CHECK(relative_distance(T, times(centred(data.X, standardize), model.x_rotations())) < 1e-11);
  CHECK(relative_distance(predicted, times(data.X, model.coefficients()).rowwise() + model.intercept().transpose()) <
        1e-11);
  CHECK(relative_distance(predicted, least_squares(T, data.Y)) < 1e-11);
  CHECK(relative_distance(model.inverse_transform(T), least_squares(T, data.X)) < 1e-11);
  const auto smaller = PLS<double>({.n_components = 2, .standardize = standardize}).fit(data.X, data.Y);
  CHECK(relative_distance(model.predict(data.X, 2), smaller.predict(data.X)) < 1e-11);
  // Y's scores regress on X's with slope 1.
  CHECK(relative_distance(times(T.transpose(), model.transform_y(data.Y)).diagonal(),
                          T.colwise().squaredNorm().transpose()) < 1e-11);
  VectorXd importance = VectorXd::Zero(data.X.cols());
  for (Index i = 0; i < 4; ++i) {
    importance += centred(least_squares(T.col(i), data.Y)).squaredNorm() * model.x_weights().col(i).cwiseAbs2();
  }
  CHECK(distance(model.vip(), (importance / importance.mean()).cwiseSqrt()) < 1e-11);
}

TEST_CASE("PLS at full rank is least squares, in any units") {
  Views data = related_views(60, 6, 2, 7);
  data.X *= vector_of({1e-4, 1, 1e4, 1, 10, 1}).asDiagonal();
  data.X.col(3).array() += 1.7e9;
  for (const Solver solver : pls_routes) {
    for (const bool standardize : {false, true}) {
      CAPTURE(solver, standardize);
      const auto model =
          PLS<double>({.n_components = 6, .standardize = standardize, .solver = solver}).fit(data.X, data.Y);
      CHECK(model.n_components() == 6);
      CHECK(distance(model.predict(data.X), least_squares(data.X, data.Y)) < 1e-6);
    }
  }
}

/// Checks each response in its own standard deviations, on every route and from moments.
void check_reaches_least_squares(const MatrixXd& X, const MatrixXd& Y, Index rank) {
  const MatrixXd expected = least_squares(X, Y);
  const VectorXd inverse = centred(Y).colwise().norm().cwiseInverse().transpose() * std::sqrt(X.rows());
  const auto check = [&](const PLS<double>& model) {
    CHECK(model.n_components() == rank);
    CHECK(distance(model.predict(X) * inverse.asDiagonal(), expected * inverse.asDiagonal()) < 1e-9);
    CHECK(orthonormality_error(model.x_weights()) < 1e-12);
  };
  for (const Solver solver : pls_routes) {
    CAPTURE(solver);
    // A Gram matrix of thousands of rows takes seconds.
    if (solver != Solver::gram || X.rows() < 1000)
      check(PLS<double>({.n_components = X.cols(), .solver = solver}).fit(X, Y));
  }
  check(PLS<double>({.n_components = X.cols()}).fit(PairedMoments<double>().add(X, Y)));
}

TEST_CASE("PLS reaches least squares however far apart the units of X's columns are") {
  const auto [rows, cols, largest] = GENERATE(
      table<Index, Index, double>({{3000, 60, 1e7}, {200, 60, 1e7}, {200, 60, 1e30}, {50, 2, 1e7}, {50, 5, 1e20}}));
  CAPTURE(rows, cols, largest);
  const MatrixXd Z = normal(rows, cols, 30);
  const MatrixXd X = Z * (geometric(cols, 1 / largest / largest) * largest).reverse().asDiagonal();
  check_reaches_least_squares(X, Z.rowwise().sum() + normal(rows, 1, 31), cols);
}

TEST_CASE("PLS finds columns in small units beside collinear ones in large units") {
  const Views data = related_views(80, 6, 1, 32);
  MatrixXd X(80, 7);
  X << 1e-7 * data.X.leftCols(3), 1e7 * data.X.rightCols(3), 1e7 * data.X.col(5);
  check_reaches_least_squares(X, data.Y, 6);
}

TEST_CASE("PLS fits a response in small units once one in large units is explained") {
  // The large response needs one component, and leaves only rounding, which still dwarfs the other.
  const MatrixXd X = orthonormal(40, 6, 33, true);
  MatrixXd Y = normal(40, 2, 34) * vector_of({1e9, 1e-9}).asDiagonal();
  check_reaches_least_squares(X, Y, 2);
  Y.col(0) = 1e9 * X.rowwise().sum();
  check_reaches_least_squares(X, Y, 2);
}

TEMPLATE_TEST_CASE("PLS gives constant columns nothing, and stops at the rank", "", float, double) {
  Views data = related_views(30, 7, 3, 8);
  data.X.col(1).setConstant(0.3);
  data.X.col(5) = data.X.col(0) - 2 * data.X.col(2);
  data.X.col(6) = data.X.col(3);
  data.Y.col(2).setConstant(7);
  const Matrix<TestType> X = data.X.cast<TestType>();
  for (const Solver solver : pls_routes) {
    CAPTURE(solver);
    const auto model = PLS<TestType>({.n_components = 7, .standardize = true, .solver = solver}).fit(X, data.Y);
    CHECK(model.n_components() == 4);
    CHECK(noted(model.report(), Note::Kind::lost_rank) == Indices{4});
    CHECK(noted(model.report(), Note::Kind::constant_column) == Indices{1});
    CHECK(noted(model.report(), Note::Kind::constant_y_column) == Indices{2});
    CHECK(model.coefficients().row(1).isZero(0));
    CHECK(model.coefficients().col(2).isZero(0));
    CHECK(distance(model.predict(X, 7), least_squares(data.X, data.Y)) < by_scalar<TestType>(1e-11, 1e-4));
    check_error<InvalidOption>([&] { return model.predict(X, 8); }, {"8", "1 to 7"});
  }
  CHECK(PLS<double>().fit(X, data.Y).n_components() <= 4);
}

TEST_CASE("PLS stops when no covariance is left") {
  const MatrixXd X = orthonormal(20, 5, 9, true);
  for (const Solver solver : pls_routes) {
    CAPTURE(solver);
    PLS<double> model({.n_components = 3, .solver = solver});
    // With orthonormal columns, the first component is already least squares.
    CHECK(model.fit(X, normal(20, 1, 10)).n_components() == 1);
    CHECK(noted(model.report(), Note::Kind::lost_rank) == Indices{1});
    CHECK(model.fit(X, VectorXd::Constant(20, 2.5)).n_components() == 0);
    CHECK(distance(model.predict(X, 3), VectorXd::Constant(20, 2.5)) == 0);
    CHECK(model.vip().isZero(0));
    CHECK(model.transform(X).cols() == 0);
    CHECK(model.hotelling_t2(X).isZero(0));
    CHECK(distance(model.q_residual(X), X.rowwise().squaredNorm()) < 1e-14);
    check_error<InvalidData>([&] { return model.predict(X / 0.0); }, {"predict", "infinite"});
    std::ostringstream summary;
    summary << model;
    CHECK(summary.str().find("no covariance") != std::string::npos);
    CHECK(model.fit(MatrixXd::Ones(20, 5), X).n_components() == 0);
  }
}

TEMPLATE_TEST_CASE("PLS does not depend on the data's magnitude", "", float, double) {
  const Views data = related_views(30, 8, 2, 11);
  const auto plain = PLS<TestType>({.n_components = 5}).fit(data.X, data.Y);
  for (const double factor : {1e-12, 1e12, by_scalar<TestType>(1e-120, 1e-15), by_scalar<TestType>(1e120, 1e15)}) {
    for (const Solver solver : pls_routes) {
      const auto model = PLS<TestType>({.n_components = 5, .solver = solver}).fit(factor * data.X, factor * data.Y);
      CHECK(relative_distance(model.coefficients(), plain.coefficients()) < by_scalar<TestType>(1e-10, 1e-5));
      CHECK(relative_distance(model.vip(), plain.vip()) < by_scalar<TestType>(1e-10, 1e-5));
    }
  }
}

TEST_CASE("PLS forms no large matrix for wide data, or for a few components of a large problem") {
  const MatrixXd X = normal(10, 100'000, 12);
  CHECK(PLS<double>({.n_components = 3}).fit(X, normal(10, 1, 13)).report().solver == Solver::gram);
  check_error<InvalidOption>([&] { return PLS<double>({.solver = Solver::covariance}).fit(X, X.col(0)); }, {"100000"});
  const Views data = related_views(700, 700, 1, 14);
  const auto model = PLS<double>({.n_components = 2}).fit(data.X, data.Y);
  CHECK(model.report().solver == Solver::iterative);
  CHECK(distance(model.predict(data.X), nipals(data.X, data.Y, 2)) < 1e-11);
}

TEST_CASE("PLS's T² and Q follow their definitions, and their limits give the stated false-alarm rate") {
  constexpr Index training = 3000;
  constexpr double alpha = 0.05;
  Views data = related_views(training + 20'000, 40, 2, 15);
  // Variation that Y does not share stays in the residuals, and makes their variances uneven.
  data.X += times(normal(data.X.rows(), 2, 16), 0.5 * normal(2, 40, 17));
  const MatrixXd X = data.X.topRows(training);
  const MatrixXd fresh = data.X.bottomRows(20'000);
  for (const Solver solver : {Solver::covariance, Solver::iterative}) {
    CAPTURE(solver);
    const auto model =
        PLS<double>({.n_components = 2, .standardize = true, .solver = solver}).fit(X, data.Y.topRows(training));
    const MatrixXd T = model.transform(X);
    CHECK(distance(model.hotelling_t2(X), centred(T, true).rowwise().squaredNorm()) < 1e-10);
    const MatrixXd scaled = centred(X, true);
    CHECK(distance(model.q_residual(X), (scaled - least_squares(T, scaled)).rowwise().squaredNorm()) < 1e-9);
    CHECK(distance(model.t2_contributions(X).rowwise().sum(), model.hotelling_t2(X)) < 1e-10);
    CHECK(distance(model.q_contributions(X).rowwise().sum(), model.q_residual(X)) < 1e-10);
    const auto rate = [](const VectorXd& values, double limit) {
      return (values.array() > limit).cast<double>().mean();
    };
    const auto theory = PLS<double>({.n_components = 2, .standardize = true})
                            .fit(PairedMoments<double>().add(X, data.Y.topRows(training)));
    CHECK(std::abs(rate(theory.hotelling_t2(fresh), theory.t2_limit(alpha)) - alpha) < 0.01);
    CHECK(std::abs(rate(theory.q_residual(fresh), theory.q_limit(alpha)) - alpha) < 0.01);
    const double three_errors = 3 * std::sqrt(alpha * (1 - alpha) / 1000);  // Of a quantile of that many draws.
    CHECK(std::abs(rate(model.hotelling_t2(fresh), model.t2_limit(alpha)) - alpha) < three_errors);
    CHECK(std::abs(rate(model.q_residual(fresh), model.q_limit(alpha)) - alpha) < three_errors);
  }
}

TEST_CASE("PLS's limits do not depend on the route") {
  const Views data = related_views(50, 90, 2, 18);
  const auto fit = [&](Solver solver) {
    return PLS<double>({.n_components = 2, .solver = solver}).fit(data.X, data.Y);
  };
  const double limit = fit(Solver::covariance).q_limit(0.01);
  CHECK(std::abs(fit(Solver::gram).q_limit(0.01) / limit - 1) < 1e-10);
  CHECK(std::abs(fit(Solver::iterative).q_limit(0.01) / limit - 1) < 1e-10);
  const Views tall = related_views(50, 4, 2, 19);
  const auto full = PLS<double>({.n_components = 4}).fit(tall.X, tall.Y);
  CHECK(full.q_residual(tall.X).maxCoeff() <= full.q_limit());
}

TEST_CASE("PLS's limits count a weighted row as often as its weight") {
  const MatrixXd X = normal(20, 6, 1);
  const MatrixXd Y = normal(20, 2, 2);
  const auto weighted = PLS<double>({.n_components = 2}).fit(X, Y, Weights{VectorXd::Constant(20, 3)});
  const auto repeated = PLS<double>({.n_components = 2}).fit(MatrixXd(X.replicate(3, 1)), MatrixXd(Y.replicate(3, 1)));
  CHECK(std::abs(weighted.t2_limit() / repeated.t2_limit() - 1) <= 1e-10);
  CHECK(std::abs(weighted.q_limit() / repeated.q_limit() - 1) <= 1e-10);
}

}  // namespace
}  // namespace lowdim::test
