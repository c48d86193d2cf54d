#include <sstream>

#include "paired/paired_data.hpp"

namespace lowdim::test {
namespace {

/// The singular values of the cross-correlations, whitened by R + ridge I. That is the scatter of [Z; √ridge I].
VectorXd ridged_correlations(const Views& data, double ridge) {
  const auto whitened = [&](const MatrixXd& view) {
    MatrixXd stacked(view.rows() + view.cols(), view.cols());
    stacked << centred(view, true) / std::sqrt(view.rows() - 1),
        std::sqrt(ridge) * MatrixXd::Identity(view.cols(), view.cols());
    return MatrixXd(
        MatrixXd(Eigen::ColPivHouseholderQR<MatrixXd>(stacked).householderQ()).topLeftCorner(view.rows(), view.cols()));
  };
  return singular_values(times(whitened(data.X).transpose(), whitened(data.Y)));
}

TEST_CASE("CCA matches R's cancor, by both routes") {
  const Solver solver = GENERATE(from_range(cca_routes));
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  const auto model = CCA<double>({.solver = solver}).fit(savings.leftCols(2), savings.rightCols(3));
  CHECK(model.report().solver == solver);
  CHECK(distance(model.correlations(), vector_of({0.82479661, 0.36527615})) < 1e-8);
  const MatrixXd expected = reference("cancor_savings");
  const VectorXd signs = model.x_weights().row(0).cwiseProduct(expected.row(1)).cwiseSign().transpose();
  CHECK(relative_distance(model.x_weights() * signs.asDiagonal(), expected.middleRows(1, 2)) < 1e-10);
  CHECK(relative_distance(model.y_weights() * signs.asDiagonal(), expected.bottomRows(3)) < 1e-10);
  // Each half of the digits has constant columns.
  const MatrixXd& digits = digit_pixels();
  const auto halves = CCA<double>({.solver = solver}).fit(digits.block(0, 0, 400, 32), digits.block(0, 32, 400, 32));
  CHECK(distance(halves.correlations(), reference("cancor_digits")) < 1e-10);
}

TEST_CASE("CCA with a ridge matches R on wide spectra", "[.exported]") {
  const MatrixXd gasoline = read_csv(".build/data/gasoline.csv").values;
  for (const Solver solver : cca_routes) {
    const auto model = CCA<double>({.n_components = 20, .ridge = 0.1, .solver = solver})
                           .fit(gasoline.middleCols(1, 200), gasoline.rightCols(201));
    CHECK(distance(model.correlations(), reference("cca_gasoline_ridge")) < 1e-10);
  }
}

TEST_CASE("Wilks' test matches R's manova") {
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  const MatrixXd& digits = digit_pixels();
  const MatrixXd expected = reference("wilks");
  Index row = 0;
  for (const Views& data : {Views{savings.leftCols(2), savings.rightCols(3)},
                            Views{digits.block(0, 18, 40, 4), digits.block(0, 50, 40, 5)}}) {
    const Significance tests = CCA<double>({.n_components = 1}).fit(data.X, data.Y).significance();
    const VectorXd found = vector_of({tests.wilks_lambda(0), tests.f_statistic(0), tests.numerator_degrees(0),
                                      tests.denominator_degrees(0), tests.p_value(0)});
    CHECK(distance(found.cwiseQuotient(expected.row(row++).transpose()), VectorXd::Ones(5)) < 1e-9);
    std::ostringstream table;
    table << tests;
    CHECK(table.str().find("Wilks") != std::string::npos);
  }
}

TEST_CASE("The test of a later pair rejects a true null at its level") {
  constexpr int trials = 1000;
  int rejected = 0;
  for (std::uint64_t seed = 0; seed < trials; ++seed) {
    const MatrixXd X = normal(60, 4, 2 * seed);
    MatrixXd Y = normal(60, 3, 2 * seed + 1);
    Y.col(0) += 3 * X.col(0);
    const Significance tests = CCA<double>().fit(X, Y).significance();
    REQUIRE(tests.p_value(0) < 1e-6);
    rejected += tests.p_value(1) < 0.1 ? 1 : 0;
  }
  CHECK(std::abs(rejected - 100) < 30);  // Three standard deviations.
}

TEST_CASE("CCA obeys its definitions on random shapes, with and without a ridge") {
  const auto seed = static_cast<std::uint64_t>(GENERATE(range(0, 12)));
  detail::Random random(seed);
  const double ridge = seed % 3 == 0 ? 0 : 0.3;
  const Index rows = ridge > 0 ? 8 + random.below(20) : 70;
  const Views data = related_views(rows, 3 + random.below(30), 3 + random.below(30), 10 * seed);
  for (const Solver solver : {Solver::automatic, Solver::covariance, Solver::gram}) {
    CAPTURE(seed, solver);
    const auto model = CCA<double>({.n_components = 3, .ridge = ridge, .solver = solver}).fit(data.X, data.Y);
    CHECK(distance(model.correlations(), ridged_correlations(data, ridge).head(3)) < 1e-11);
    const MatrixXd U = model.transform(data.X);
    const MatrixXd V = model.transform_y(data.Y);
    CHECK(distance(U, centred(U, true)) < 1e-10);
    CHECK(distance(V, centred(V, true)) < 1e-10);
    CHECK(distance(model.x_structure(), correlation(data.X, U)) < 1e-10);
    CHECK(distance(model.y_structure(), correlation(data.Y, V)) < 1e-10);
    CHECK(distance(model.predict(data.X), least_squares(U, data.Y)) < 1e-10);
    CHECK(distance(model.inverse_transform(U), least_squares(U, data.X)) < 1e-10);
    // The weights attain the regularised criterion.
    const auto penalised = [&](const MatrixXd& view, const MatrixXd& weights) -> VectorXd {
      const VectorXd variances = centred(view).colwise().squaredNorm().transpose() / (rows - 1);
      return (1 + ridge * times(weights.cwiseAbs2().transpose(), variances).array()).sqrt();
    };
    const VectorXd lengths = penalised(data.X, model.x_weights()).cwiseProduct(penalised(data.Y, model.y_weights()));
    CHECK(distance(correlation(U, V), MatrixXd(model.correlations().cwiseProduct(lengths).asDiagonal())) < 1e-10);
    if (ridge == 0) CHECK(distance(correlation(U, U), MatrixXd::Identity(3, 3)) < 1e-10);
  }
}

TEST_CASE("Canonical correlations survive maps of a view, and changes of units") {
  const Views data = related_views(80, 6, 5, 20);
  const VectorXd expected = ridged_correlations(data, 0);
  const auto map = [](Index size, double smallest) {
    return times(orthonormal(size, size, 21) * geometric(size, smallest).asDiagonal(), orthonormal(size, size, 22));
  };
  const VectorXd units = vector_of({1e-9, 1, 1e12, 3, 1e-30, 1});
  for (const Solver solver : cca_routes) {
    for (const double smallest : {1e-3, 1e-7}) {
      CAPTURE(solver, smallest);
      const auto model =
          CCA<double>({.solver = solver}).fit(times(data.X, map(6, smallest)), times(data.Y, map(5, smallest)));
      CHECK(distance(model.correlations(), expected) < (smallest < 1e-3 ? 1e-6 : 1e-9));
    }
    const auto ridged = CCA<double>({.ridge = 0.5, .solver = solver}).fit(data.X * units.asDiagonal(), data.Y);
    CHECK(distance(ridged.correlations(), ridged_correlations(data, 0.5)) < 1e-12);
  }
}

TEST_CASE("CCA predicts as least squares does in any units of either view") {
  const Views data = related_views(80, 6, 4, 28);
  const VectorXd y_units = vector_of({1e-20, 1e20, 1, 1e-7});
  const MatrixXd X = data.X * vector_of({1e-7, 1e7, 1e-30, 1, 1e30, 3}).asDiagonal();
  const MatrixXd Y = data.Y * y_units.asDiagonal();
  for (const auto& model : {CCA<double>().fit(X, Y), CCA<double>({.solver = Solver::gram}).fit(X, Y),
                            CCA<double>().fit(PairedMoments<double>().add(X, Y))}) {
    CHECK(distance(model.correlations(), ridged_correlations(data, 0)) < 1e-12);
    CHECK(distance(model.predict(X) * y_units.cwiseInverse().asDiagonal(), least_squares(data.X, data.Y)) < 1e-11);
    CHECK(model.report().notes.empty());
  }
}

TEMPLATE_TEST_CASE("CCA ignores constant and collinear columns, and finds a quiet shared one", "", float, double) {
  Views data{normal(200, 3, 23), normal(200, 3, 24)};
  data.X.col(2) = 1e-9 * (data.Y.col(1) + 0.01 * data.X.col(2));
  const VectorXd expected = ridged_correlations(data, 0);
  REQUIRE(expected(0) > 0.999);
  MatrixXd X(200, 6);
  X << data.X, VectorXd::Constant(200, 0.3), data.X.col(0) - data.X.col(1), data.X.col(1);
  MatrixXd Y(200, 5);
  Y << data.Y, data.Y.rowwise().sum().array() + 50, VectorXd::Zero(200);
  for (const Solver solver : cca_routes) {
    CAPTURE(solver);
    const auto model = CCA<TestType>({.n_components = 5, .solver = solver}).fit(X.cast<TestType>(), Y.cast<TestType>());
    CHECK(distance(model.correlations(), expected) < by_scalar<TestType>(1e-12, 1e-5));
    CHECK(noted(model.report(), Note::Kind::lost_rank) == Indices{3});
    CHECK(model.x_weights().row(3).isZero(0));
    CHECK(model.x_structure().row(3).isZero(0));
    CHECK(model.significance().numerator_degrees(0) == 9);
    CHECK(distance(model.predict(X), least_squares(X, Y)) < by_scalar<TestType>(1e-11, 1e-4));
  }
  const auto streamed = CCA<TestType>().fit(PairedMoments<double>().add(X, Y));
  CHECK(distance(streamed.correlations(), expected) < by_scalar<TestType>(1e-12, 1e-5));
  check_error<InvalidData>([&] { return CCA<TestType>().fit(X, Y.col(4)); }, {"every column of Y", "constant"});
}

TEST_CASE("Uncorrelated and identical views give unit variates") {
  const MatrixXd both = orthonormal(30, 6, 25, true);
  for (const Index start : {0, 3}) {
    const auto model = CCA<double>().fit(both.leftCols(3), both.middleCols(start, 3));
    CHECK(distance(model.correlations(), VectorXd::Constant(3, start == 0 ? 1 : 0)) < 1e-14);
    CHECK(orthonormality_error(model.transform_y(both.middleCols(start, 3)) / std::sqrt(29)) < 1e-12);
    CHECK(distance(model.significance().p_value, VectorXd::Constant(3, start == 0 ? 0 : 1)) < 1e-12);
  }
}

TEST_CASE("CCA says when the shapes alone make correlations 1") {
  const Views data = related_views(12, 12, 4, 26);
  check_error<InvalidOption>([&] { return CCA<double>().fit(data.X, data.Y); },
                             {"every correlation would be 1", "ridge"});
  check_error<InvalidOption>([&] { return CCA<double>().fit(data.Y, data.X); }, {"Y has rank 11", "ridge"});
  check_error<InvalidOption>([&] { return CCA<double>({.ridge = -1}).fit(data.X, data.Y); }, {"ridge is -1"});
  const auto crowded = CCA<double>().fit(data.X.leftCols(9), data.Y);
  CHECK(noted(crowded.report(), Note::Kind::forced_correlation) == Indices{2});
  CHECK(distance(crowded.correlations().head(2), VectorXd::Ones(2)) < 1e-12);
  check_error<InvalidData>([&] { return crowded.significance(); }, {"9", "4", "12"});
  CHECK(CCA<double>().fit(data.X.leftCols(7), data.Y).report().notes.empty());
  const auto ridged = CCA<double>({.ridge = 0.1}).fit(normal(12, 50'000, 27), data.Y);
  CHECK(ridged.report().solver == Solver::gram);
  check_error<InvalidOption>([&] { return ridged.significance(); }, {"ridge"});
}

TEST_CASE("Variates of an ill-conditioned wide view have unit variance") {
  for (const double last : {1e-2, 1e-4, 1e-6}) {
    CAPTURE(last);
    const MatrixXd X = with_singular_values(30, 80, geometric(12, last), 28);
    const auto model = CCA<double>().fit(X, normal(30, 3, 29));
    REQUIRE(model.report().solver == Solver::gram);
    CHECK(orthonormality_error(model.transform(X) / std::sqrt(29)) < 1e-8);
  }
}

TEST_CASE("Wilks' test counts a weighted row as often as its weight") {
  const MatrixXd X = normal(20, 4, 1);
  const MatrixXd Y = normal(20, 2, 2);
  const auto weighted = CCA<double>().fit(X, Y, Weights{VectorXd::Constant(20, 3)});
  const auto repeated = CCA<double>().fit(MatrixXd(X.replicate(3, 1)), MatrixXd(Y.replicate(3, 1)));
  CHECK(relative_distance(weighted.significance().p_value, repeated.significance().p_value) <= 1e-10);
}

}  // namespace
}  // namespace lowdim::test
