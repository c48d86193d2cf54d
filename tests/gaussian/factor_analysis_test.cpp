#include <numbers>
#include <sstream>

#include "gaussian/models.hpp"
#include "lowdim/detail/gaussian/rotation.hpp"

namespace lowdim::test {
namespace {

using Factors = FactorAnalysis<double>;

constexpr std::array every_rotation{Rotation::none, Rotation::varimax, Rotation::quartimax, Rotation::promax,
                                    Rotation::oblimin};

Moments<double> published(const std::string& name, Index samples) {
  return Moments<double>::from_covariance(read_csv("tests/data/" + name + ".csv").values, samples);
}

void check_against_factanal(const std::string& name, const Moments<double>& moments, Index count) {
  const MatrixXd expected = reference_values("factanal_" + name);
  const Index cols = moments.n_features();
  for (Index start = 1; const Rotation rotation : every_rotation) {
    CAPTURE(name, rotation);
    const Factors model = Factors({.n_components = count, .rotation = rotation}).fit(moments);
    CHECK(distance(model.uniquenesses(), expected.col(0).head(cols)) < 1e-5);
    CHECK(distance(model.standardized_loadings(), expected.block(0, start, cols, count)) < 1e-5);
    CHECK(distance(model.factor_correlations(), expected.block(cols, start, count, count)) < 1e-5);
    CHECK(std::abs(model.fit_test().chi_square / expected(cols, 0) - 1) < 1e-7);
    CHECK(std::abs(model.fit_test().p_value / expected(cols + 1, 0) - 1) < 1e-5);
    start += count;
  }
}

TEST_CASE("Uniquenesses, rotations and tests match factanal and GPArotation") {
  check_against_factanal("ability", published("ability", 112), 2);
  check_against_factanal("harman74", published("harman74", 145), 4);
  check_against_factanal("swiss", Moments<double>().add(read_csv("tests/data/swiss.csv").values), 2);
}

TEST_CASE("A questionnaire matches factanal, and is fitted with its missing answers", "[.exported]") {
  const MatrixXd answers = read_csv(".build/data/bfi.csv").values;
  Moments<double> complete;
  for (const auto& row : answers.rowwise()) {
    if (row.allFinite()) complete.add(row);
  }
  check_against_factanal("bfi", complete, 5);
  const Factors from_complete = Factors({.n_components = 5}).fit(complete);
  const Factors from_all = Factors({.n_components = 5}).fit(answers);
  CHECK(from_all.score(answers) > from_complete.score(answers));
  CHECK(std::abs(from_all.fit_test(answers).rmsea - from_complete.fit_test().rmsea) < 0.005);
}

TEST_CASE("The ability tests give the published fit") {
  const Csv table = read_csv("tests/data/ability.csv");
  for (const Solver solver : {Solver::automatic, Solver::em}) {
    const Factors model =
        Factors({.n_components = 2, .rotation = Rotation::promax, .solver = solver, .feature_names = table.names})
            .fit(published("ability", 112));
    CHECK(distance(model.uniquenesses(), vector_of({0.4552, 0.5893, 0.2182, 0.7694, 0.0525, 0.3336})) < 2e-4);
    const FitTest test = model.fit_test();
    CHECK(test.degrees_of_freedom == 4);
    CHECK(distance(vector_of({test.chi_square, test.p_value}), vector_of({6.107, 0.191})) < 5e-4);
    const VectorXd unit = table.values.diagonal().cwiseSqrt().cwiseInverse();
    const double null =
        -(111 - 17.0 / 6) * eigenvalues(unit.asDiagonal() * table.values * unit.asDiagonal()).array().log().sum();
    CHECK(std::abs(test.tli - (null / 15 - test.chi_square / 4) / (null / 15 - 1)) < 1e-10);
    CHECK(std::abs(test.rmsea - std::sqrt((test.chi_square - 4) / 4 / 111)) < 1e-12);
    CHECK(std::abs(test.aic + 2 * test.log_likelihood - 2 * 23) < 1e-9);
    CHECK(std::abs(test.bic + 2 * test.log_likelihood - 23 * std::log(112)) < 1e-9);
    std::ostringstream text;
    text << model;
    for (const char* phrase : {"reading", "Factor2", "0.455", "SS loadings", "factor correlations", "6.11 on 4"})
      CHECK(text.str().find(phrase) != std::string::npos);
  }
}

TEST_CASE("The printed shares of variance add up to the communalities under every rotation") {
  for (const Rotation rotation : every_rotation) {
    CAPTURE(rotation);
    const Factors model = Factors({.n_components = 2, .rotation = rotation}).fit(published("ability", 112));
    const std::string text = detail::concat(model);
    const auto printed = [&](const std::string& label) {
      VectorXd values(2);
      std::istringstream(text.substr(text.find(label) + label.size())) >> values(0) >> values(1);
      return values;
    };
    const VectorXd shares = model.standardized_loadings().cwiseProduct(model.structure()).colwise().mean();
    CHECK(distance(printed("Proportion Var"), shares) <= 5e-4);
    CHECK(std::abs(printed("Cumulative Var")(1) - (1 - model.uniquenesses().mean())) <= 5e-4);
  }
}

TEST_CASE("After a fit with missing values, the summary says how to get the test of fit") {
  MatrixXd X = read_csv("tests/data/swiss.csv").values;
  X(3, 2) = std::numeric_limits<double>::quiet_NaN();
  CHECK(detail::concat(Factors({.n_components = 1}).fit(X)).find("fit_test(X)") != std::string::npos);
}

TEST_CASE("The default reaches the likelihood of factanal and of scikit-learn") {
  const MatrixXd chi_squares = reference_values("factanal_harman74_counts");
  for (Index count = 1; count <= chi_squares.size(); ++count) {
    const Factors model = Factors({.n_components = count}).fit(published("harman74", 145));
    CHECK(model.fit_test().chi_square <= chi_squares(count - 1) + 1e-6);
  }
  const MatrixXd digits = read_csv("examples/data/digits.csv").values.leftCols(64);
  std::vector<Index> varying;
  for (Index j = 0; j < 64; ++j) {
    if (digits.col(j).any()) varying.push_back(j);
  }
  const MatrixXd pixels = detail::gather_columns(digits, {0, digits.rows()}, varying);
  const MatrixXd scores = reference_values("factor_digits");
  for (const auto& row : scores.rowwise())
    CHECK(Factors({.n_components = static_cast<Index>(row(0))}).fit(pixels).score(pixels) >= row(1) - 1e-8);
}

TEST_CASE("Heywood cases stop at the bound and are named") {
  const MatrixXd z = normal(500, 3, 1);
  MatrixXd X(500, 3);
  X << z.col(0), z.col(0) + 0.002 * z.col(1), 4 * z.col(2);
  MatrixXd R(3, 3);
  R << 1, 0.85, 0.75, 0.85, 1, 0.45, 0.75, 0.45, 1;
  for (const Solver solver : {Solver::automatic, Solver::em}) {
    Factors model({.n_components = 1, .solver = solver});
    CHECK(noted(model.fit(X).report(), Note::Kind::heywood_case) == Indices{0, 1});
    CHECK(model.standardized_loadings().topRows(2).minCoeff() > 0.99);
    model.fit(Moments<double>::from_covariance(R, 100));
    CHECK(distance(model.uniquenesses(), vector_of({0.005, 0.2766, 0.4390})) < 1e-4);
    CHECK(noted(model.report(), Note::Kind::heywood_case) == Indices{0});
  }
  const Factors lower =
      Factors({.n_components = 1, .min_uniqueness = 1e-4}).fit(Moments<double>::from_covariance(R, 100));
  CHECK(std::abs(lower.uniquenesses()(0) - 1e-4) < 1e-12);
}

TEST_CASE("A rotation changes no density, and a column's units change only its row") {
  const double share = GENERATE(0.0, 0.1);
  const MatrixXd X = with_holes(factor_data(200, 11, 3, 2), share, 3);
  const VectorXd units = geometric(11, 1e-30) * 1e12;
  const MatrixXd covariance = Factors({.n_components = 3}).fit(X).covariance();
  for (const Rotation rotation : every_rotation) {
    CAPTURE(share, rotation);
    const Factors model = Factors({.n_components = 3, .rotation = rotation}).fit(X);
    const MatrixXd& phi = model.factor_correlations();
    CHECK(relative_distance(model.covariance(), covariance) < 1e-12);
    CHECK(distance(phi.diagonal(), VectorXd::Ones(3)) == 0);
    CHECK(phi.isIdentity() == (rotation != Rotation::promax && rotation != Rotation::oblimin));
    CHECK(distance(model.structure(), times(model.standardized_loadings(), phi)) < 1e-14);
    const Factors rescaled = Factors(model.options()).fit(X * units.asDiagonal());
    CHECK(distance(units.cwiseInverse().asDiagonal() * rescaled.loadings(), model.loadings()) < 1e-7);
    CHECK(distance(rescaled.transform(X * units.asDiagonal()), model.transform(X)) < 1e-7);
  }
}

TEST_CASE("Bartlett's scores recover the factors of a row without noise") {
  const Factors model = Factors({.n_components = 2, .rotation = Rotation::oblimin}).fit(factor_data(200, 8, 2, 4));
  const MatrixXd Z = normal(20, 2, 5);
  MatrixXd X = model.inverse_transform(Z);
  CHECK(distance(model.bartlett_scores(X), Z) < 1e-12);
  // A residual that is orthogonal to W in the metric of Ψ⁻¹ moves nothing.
  const MatrixXd other = normal(20, 8, 6).rowwise() + model.mean().transpose();
  const MatrixXd residuals = other - model.inverse_transform(model.bartlett_scores(other));
  CHECK(times(residuals * model.noise_variance().cwiseInverse().asDiagonal(), model.loadings()).norm() < 1e-11);
  X.block(4, 0, 3, 5).setConstant(missing);
  CHECK(distance(model.bartlett_scores(X), Z) < 1e-10);
  X.row(9).tail(7).setConstant(missing);
  check_error<InvalidData>([&] { return model.bartlett_scores(X); }, {"row 9", "1 observed"});
}

/// The textbook EM for a free mean and covariance.
double saturated_score(const MatrixXd& X) {
  DenseGaussian fit{VectorXd::Zero(X.cols()), MatrixXd::Identity(X.cols(), X.cols())};
  for (int iteration = 0; iteration < 60; ++iteration) {
    MatrixXd filled = X;
    MatrixXd spread = MatrixXd::Zero(X.cols(), X.cols());
    for (Index i = 0; i < X.rows(); ++i) {
      const DenseGaussian row = fit.given(X.row(i));
      filled.row(i) = row.mean;
      spread += row.covariance / static_cast<double>(X.rows());
    }
    fit = {filled.colwise().mean(), ml_covariance(filled) + spread};
  }
  return fit.score(X);
}

TEST_CASE("With holes, the test is against the saturated model") {
  const MatrixXd whole = factor_data(200, 7, 2, 7);
  const MatrixXd X = with_holes(whole, 0.15, 8);
  Factors model({.n_components = 2});
  const double ratio = 2 * (saturated_score(X) - model.fit(X).score(X));
  CHECK(std::abs(model.fit_test(X).chi_square - ratio * (199 - 19.0 / 6 - 4.0 / 3)) < 1e-5);
  check_error<InvalidData>([&] { return model.fit_test(); }, {"fit_test(X)"});
  model.fit(whole);
  CHECK(std::abs(model.fit_test(whole).chi_square - model.fit_test().chi_square) < 1e-8);
  CHECK(std::abs(model.fit_test().log_likelihood - model.log_likelihood(whole).sum()) < 1e-8);
  MatrixXd padded = MatrixXd::Ones(200, 8);
  padded.rightCols(7) = whole;
  CHECK(std::abs(Factors({.n_components = 2}).fit(padded).fit_test().bic - model.fit_test().bic) < 1e-7);
}

TEST_CASE("Factor analysis fits fewer rows than columns") {
  const MatrixXd X = factor_data(25, 70, 3, 9);
  const Factors model = Factors({.n_components = 3}).fit(X);
  CHECK(model.report().solver == Solver::gram);
  for (const Solver solver : {Solver::covariance, Solver::em})
    CHECK(distance(Factors({.n_components = 3, .solver = solver}).fit(X).loadings(), model.loadings()) < 1e-6);
  CHECK(largest_slope(parameters_of(model), X, normal(70, 1, 1)) < 1e-5);
  check_error<InvalidData>([&] { return model.fit_test(); }, {"more rows than columns"});
}

TEST_CASE("Factor analysis chooses a count, and refuses one that is too large") {
  const MatrixXd X = factor_data(300, 12, 3, 10);
  CHECK(Factors().fit(X).n_components() == 3);
  CHECK(Factors({.n_components = [](const Spectrum& s) { return (s.values.array() > 1).count(); }})
            .fit(X)
            .n_components() == 3);
  check_error<InvalidOption>([&] { return Factors({.n_components = 4}).fit(X.leftCols(6)); }, {"is 4", "factors is 3"});
  check_error<InvalidOption>([&] { return Factors({.n_components = 4}).fit(X.topRows(5)); }, {"factors is 3"});
  check_error<InvalidOption>([&] { return Factors().fit(X.leftCols(2)); }, {"3 columns"});
  check_error<InvalidOption>([&] { return Factors({.min_uniqueness = 0}).fit(X); }, {"min_uniqueness"});
  check_error<InvalidOption>([&] { return Factors({.n_starts = -1}).fit(X); }, {"n_starts"});
  check_error<InvalidOption>([&] { return Factors({.solver = Solver::svd}).fit(X); }, {"solver svd"});
  check_error<NotConverged>([&] { return Factors({.max_iterations = 1}).fit(X); });
  // Uncorrelated columns have nothing to rotate.
  for (const Rotation rotation : every_rotation) {
    const auto identity = Moments<double>::from_covariance(MatrixXd::Identity(6, 6), 50);
    const Factors model = Factors({.n_components = 2, .rotation = rotation}).fit(identity);
    CHECK(distance(model.covariance(), MatrixXd::Identity(6, 6) * 0.98) < 1e-6);
  }
}

TEST_CASE("With holes, the Tucker-Lewis index compares with independent columns of the observed values") {
  const MatrixXd X = with_holes(factor_data(200, 6, 2, 1), 0.2, 2);
  const FitTest test = Factors({.n_components = 1}).fit(X).fit_test(X);
  double independent = 0;
  for (Index j = 0; j < X.cols(); ++j) {
    const Eigen::ArrayXd column = X.col(j);
    const auto count = static_cast<double>(column.isFinite().count());
    const double mean = column.isFinite().select(column, 0).sum() / count;
    const double variance = column.isFinite().select(column - mean, 0).square().sum() / count;
    independent -= count / 2 * (std::log(2 * std::numbers::pi * variance) + 1);
  }
  const double size = 199 - 17.0 / 6;
  const double null = size * (test.chi_square / (size - 2.0 / 3) + 2 * (test.log_likelihood - independent) / 200);
  CHECK(std::abs(test.tli - (null / 15 - test.chi_square / 9) / (null / 15 - 1)) < 1e-9);
}

TEST_CASE("Oblimin does as well as the starts from the unrotated and the varimax loadings") {
  const auto criterion = [](const detail::Rotated& rotated) {
    const MatrixXd squares = rotated.pattern.cwiseAbs2();
    return squares.rowwise().sum().squaredNorm() - squares.squaredNorm();
  };
  // The plain start wins on the first, and the start from varimax on the second.
  const MatrixXd first{{-5, -4, 1, 4, 0, -3}, {-3, -3, 1, 0, -5, -6}, {-2, 0, 5, 8, 7, 2}};
  const MatrixXd second{{0, 2, 3, 1, -2, -2}, {3, -2, 6, -1, -4, -3}, {2, -3, 5, -4, -7, -1}};
  for (const MatrixXd& tenths : {first, second}) {
    const MatrixXd loadings = tenths.transpose() / 10;
    const auto from = [](const MatrixXd& start) {
      return 4 * detail::descend_quartimin(start, MatrixXd::Identity(3, 3), 1e-12).value;
    };
    const double plain = from(loadings);
    const double simple = from(detail::varimax(loadings, 0).pattern);
    CHECK(std::abs(plain / simple - 1) > 0.1);
    CHECK(criterion(detail::oblimin(loadings, 0)) <= std::min(plain, simple) * (1 + 1e-8));
  }
}

}  // namespace
}  // namespace lowdim::test
