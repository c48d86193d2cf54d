// Polychoric correlations, sampling adequacy, and the rotation of any loadings.

#include <Eigen/SparseCore>
#include <numbers>

#include "gaussian/models.hpp"
#include "lowdim/detail/gaussian/bivariate_normal.hpp"
#include "lowdim/pca.hpp"

namespace lowdim::test {
namespace {

/// Two items whose answers make this table.
MatrixXd answers_of(const MatrixXd& table) {
  MatrixXd answers(static_cast<Index>(table.sum()), 2);
  for (Index cell = 0, row = 0; cell < table.size(); ++cell) {
    const std::array<Index, 2> levels{cell % table.rows(), cell / table.rows()};
    for (Index count = 0; count < static_cast<Index>(table(cell)); ++count)
      answers.row(row++) << static_cast<double>(levels[0]), static_cast<double>(levels[1]);
  }
  return answers;
}

double polychoric_of(const MatrixXd& table) { return polychoric(answers_of(table)).covariance()(0, 1); }

/// P(low < Z ≤ high), from the tail that keeps its digits.
double normal_between(double low, double high) {
  if (low + high < 0) return normal_between(-high, -low);
  return (std::erfc(low / std::numbers::sqrt2) - std::erfc(high / std::numbers::sqrt2)) / 2;
}

/// The probability of a rectangle, by Simpson's rule over x of the conditional probability of y.
double rectangle_probability(double rho, double left, double right, double low, double high, int steps) {
  const double spread = std::sqrt(1 - rho * rho);
  double sum = 0;
  for (int i = 0; i <= steps; ++i) {
    const double x = std::lerp(left, right, static_cast<double>(i) / steps);
    const double weight = i == 0 || i == steps ? 1 : i % 2 == 1 ? 4 : 2;
    sum += weight * std::exp(-x * x / 2) * normal_between((low - rho * x) / spread, (high - rho * x) / spread);
  }
  return sum * (right - left) / steps / 3 / std::sqrt(2 * std::numbers::pi);
}

/// The log-likelihood of a table, with the cuts that its margins give.
double table_log_likelihood(const MatrixXd& table, double rho) {
  const auto cuts_of = [&](const VectorXd& counts) {
    VectorXd cuts = VectorXd::Constant(counts.size() + 1, -8);
    for (Index level = 1; level < cuts.size(); ++level) {
      for (double step = 8; step > 1e-13; step /= 2) {
        if (normal_between(-40, cuts(level) + step) < counts.head(level).sum() / table.sum()) cuts(level) += step;
      }
    }
    return cuts;
  };
  const VectorXd x = cuts_of(table.rowwise().sum());
  const VectorXd y = cuts_of(table.colwise().sum());
  double sum = 0;
  for (Index a = 0; a < table.rows(); ++a) {
    for (Index b = 0; b < table.cols(); ++b) {
      if (table(a, b) > 0)
        sum += table(a, b) * std::log(rectangle_probability(rho, x(a), x(a + 1), y(b), y(b + 1), 2000));
    }
  }
  return sum;
}

/// Ratings from 0 to 4, with most at the low end.
MatrixXd rated(const MatrixXd& latent) { return (1.5 * latent.array() + 0.8).round().max(0).min(4); }

TEST_CASE("The bivariate normal agrees with direct integration") {
  for (const double rho : {-0.999, -0.6, 0.0, 0.3, 0.93, 0.9999}) {
    const detail::BivariateNormal pair(rho);
    CHECK(std::abs(pair.excess(0, 0) - std::asin(rho) / (2 * std::numbers::pi)) <= 1e-15);
    for (const auto& [h, k] : {std::pair{0.5, 0.52}, {-2.0, 1.0}, {1.3, -1.25}}) {
      CAPTURE(rho, h, k);
      const double independent = normal_between(-40, h) * normal_between(-40, k);
      CHECK(std::abs(independent + pair.excess(h, k) - rectangle_probability(rho, -9, h, -40, k, 50'000)) <= 1e-11);
    }
  }
}

TEST_CASE("A polychoric correlation maximises the likelihood of its table") {
  // Cut at the medians, the correlation is the cosine of π times the share who disagree.
  CHECK(std::abs(polychoric_of(MatrixXd{{40, 10}, {10, 40}}) - std::cos(0.2 * std::numbers::pi)) <= 1e-9);
  std::vector<MatrixXd> tables{MatrixXd{{3, 9, 30}, {20, 8, 1}},
                               // One careless answer lies in a cell whose probability is about 1e-30.
                               MatrixXd{{2000, 50, 0, 0}, {50, 2000, 50, 0}, {0, 50, 2000, 50}, {1, 0, 50, 2000}}};
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    const double rho = -0.9 + 0.37 * static_cast<double>(seed);
    const MatrixXd answers = rated(times(normal(400, 2, seed), MatrixXd{{1, rho}, {0, std::sqrt(1 - rho * rho)}}));
    MatrixXd& table = tables.emplace_back(MatrixXd::Zero(5, 5));
    for (const auto& row : answers.rowwise()) ++table(static_cast<Index>(row(0)), static_cast<Index>(row(1)));
  }
  for (const MatrixXd& table : tables) {
    const double rho = polychoric_of(table);
    CAPTURE(table, rho);
    for (const double step : {-1e-4, 1e-4})
      CHECK(table_log_likelihood(table, rho) > table_log_likelihood(table, rho + step));
    CHECK(std::abs(polychoric_of(table.transpose().colwise().reverse()) + rho) <= 1e-7);
  }
}

TEST_CASE("Polychoric correlations find the loadings that skewed ratings with gaps hide") {
  const VectorXd loadings = vector_of({0.95, 0.9, 0.8, 0.7, -0.6, 0.5});
  const MatrixXd latent = Truth{loadings, 1 - loadings.array().square(), VectorXd::Zero(6)}.draw(20'000, 1);
  MatrixXd answers = rated(latent);
  answers.col(2) = (latent.col(2).array() > 1).cast<double>();
  answers = with_holes(answers, 0.1, 2);
  const Moments<double> moments = polychoric(answers);
  CHECK(distance(moments.covariance().diagonal(), VectorXd::Ones(6)) <= 1e-15);
  CHECK(moments.smoothing() == 0);
  CHECK(distance(FactorAnalysis<double>({.n_components = 1}).fit(moments).standardized_loadings(), loadings) <= 0.02);
  CHECK(distance(polychoric(answers.array().exp().cast<float>(), {.n_threads = 3}).covariance(),
                 moments.covariance()) == 0);
}

TEST_CASE("Empty cells, copies, constant items and empty rows give sensible polychoric correlations") {
  const MatrixXd cases = reference_values("tetrachoric_empty_cell");
  for (const auto& row : cases.rowwise())
    CHECK(std::abs(polychoric_of(MatrixXd{{row(0), row(2)}, {row(1), row(3)}}) - row(4)) <= 1e-4);
  CHECK(std::abs(polychoric_of(MatrixXd{{96, 2}, {2, 0}})) <= 0.02);  // Two rare answers need not meet.

  const MatrixXd first = rated(centred(factor_data(200, 3, 1, 1)));
  MatrixXd answers(200, 6);
  answers << first, first.col(0), -first.col(0), VectorXd::Constant(200, 3);
  const MatrixXd found = polychoric(answers).covariance();
  CHECK(distance(found.row(0).tail(3), vector_of({1, -1, 0}).transpose()) <= 0.01);
  CHECK(found(5, 5) == 1);
  const Eigen::SparseMatrix<double> sparse = answers.sparseView();
  CHECK(distance(polychoric(sparse).covariance(), found) == 0);
  answers.conservativeResize(230, 6);
  answers.bottomRows(30).setConstant(missing);
  CHECK(polychoric(answers).n_samples() == 200);
  CHECK(distance(polychoric(answers).covariance(), found) == 0);
}

TEST_CASE("Any small table of answers gives valid correlations, smoothed with a note if need be") {
  Index smoothed = 0;
  for (std::uint64_t seed = 0; seed < 40; ++seed) {
    CAPTURE(seed);
    const Moments<double> moments =
        polychoric(rated(centred(factor_data(4 + static_cast<Index>(seed), 7, 2, seed, 0.2))));
    CHECK(eigenvalues(moments.covariance()).minCoeff() > 0);
    const bool is_noted = !noted(PCA<double>({.n_components = 1}).fit(moments).report(), Note::Kind::smoothed).empty();
    CHECK(is_noted == (moments.smoothing() > 0));
    smoothed += is_noted ? 1 : 0;
  }
  CHECK(smoothed >= 10);
}

TEST_CASE("Polychoric refuses what is no ordinal item, and names it") {
  MatrixXd answers = rated(normal(300, 3, 1));
  const auto run = [&] { return polychoric(answers, {.feature_names = {"a", "b", "c"}}); };
  check_error<InvalidOption>([&] { return polychoric(answers, {.max_levels = 256}); }, {"max_levels is 256"});
  check_error<InvalidOption>([&] { return polychoric(answers, {.feature_names = {"a"}}); }, {"feature_names"});
  check_error<InvalidData>([&] { return polychoric(answers.topRows(1)); }, {"1 row"});
  check_error<Cancelled>([&] { return polychoric(answers, {.progress = [](const Progress&) { return false; }}); });
  answers.col(0).head(150).setConstant(missing);
  answers.col(2).tail(150).setConstant(missing);
  check_error<InvalidData>(run, {"nobody answered both column 0 (a) and column 2 (c)"});
  answers.col(1) = normal(300, 1, 2);
  check_error<InvalidData>(run, {"polychoric", "column 1 (b) has more than 20 levels"});
  answers.col(1).setConstant(missing);
  check_error<InvalidData>(run, {"column 1 (b) has no answers"});
  answers(7, 1) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>(run, {"row 7, column 1 (b) is infinite"});
}

void check_adequacy(const SamplingAdequacy& found, const std::string& name) {
  const VectorXd expected = reference_values(name);
  CHECK(std::abs(found.kmo - expected(0)) <= 1e-7);
  CHECK(std::abs(found.chi_square / expected(1) - 1) <= 1e-7);
  CHECK(std::abs(found.p_value - expected(2)) <= 1e-6 * expected(2));
  CHECK(distance(found.item_kmo.head(expected.size() - 3), expected.tail(expected.size() - 3)) <= 1e-7);
}

TEST_CASE("Sampling adequacy equals psych's, in any units and beside a constant column") {
  auto [names, X] = read_csv("tests/data/swiss.csv");
  check_adequacy(sampling_adequacy(X), "adequacy_swiss");
  check_adequacy(sampling_adequacy(Moments<double>().add(X)), "adequacy_swiss");
  const std::string summary = detail::concat(sampling_adequacy(X, {.feature_names = names}));
  CHECK(summary.find("KMO 0.6") == 0);
  CHECK(summary.find("on 15 degrees of freedom") != std::string::npos);
  MatrixXd padded = MatrixXd::Constant(50, 7, missing);
  padded.topRows(47) << X.leftCols(2) * 1e200, X.rightCols(4).array() + 1e6, VectorXd::Constant(47, 0.1);
  check_adequacy(sampling_adequacy(padded), "adequacy_swiss");
  CHECK(sampling_adequacy(padded).item_kmo(6) == 0);

  check_error<InvalidData>([&] { return sampling_adequacy(padded.topRows(5)); }, {"more rows than columns"});
  check_error<InvalidData>([] { return sampling_adequacy(Moments<float>()); }, {"sampling_adequacy", "0 rows"});
  padded.col(6) = padded.col(0) + padded.col(1);
  check_error<InvalidData>([&] { return sampling_adequacy(padded); }, {"column 6 is determined"});
  padded.col(0).head(20).setConstant(missing);
  padded.col(1).tail(30).setConstant(missing);
  check_error<InvalidData>([&] { return sampling_adequacy(padded); }, {"no row has both column 0 and column 1"});
}

TEST_CASE("Ordinal measures equal psych's on real answers", "[.exported]") {
  // psych's search stops within about 1e-4.
  const MatrixXd bfi = read_csv(".build/data/bfi.csv").values;
  CHECK(distance(polychoric(bfi).covariance(), reference_values("polychoric_bfi")) <= 1e-4);
  CHECK(distance(polychoric(read_csv(".build/data/lsat6.csv").values).covariance(),
                 reference_values("tetrachoric_lsat6")) <= 1e-4);
  check_adequacy(sampling_adequacy(bfi), "adequacy_bfi");
}

TEST_CASE("Rotated principal components equal R's, in any units") {
  const auto moments = Moments<double>::from_covariance(read_csv("tests/data/harman74.csv").values, 145);
  const MatrixXd plain = PCA<double>({.n_components = 4}).fit(moments).feature_correlations();
  const MatrixXd all = reference_values("rotated_pca_harman74");
  for (Index first = 0;
       const Rotation rotation : {Rotation::varimax, Rotation::quartimax, Rotation::promax, Rotation::oblimin}) {
    CAPTURE(rotation);
    const auto [loadings, phi, map, converged] = rotate(plain, rotation);
    const MatrixXd expected = all.middleCols(std::exchange(first, first + 4), 4);
    const MatrixXd match =
        (times(loadings.colwise().normalized().transpose(), expected.colwise().normalized()) * 0.501).array().round();
    CHECK(distance(times(loadings, match), expected) <= 1e-5);
    CHECK(converged);
    CHECK(distance(times(plain, map), loadings) <= 1e-12);
    CHECK(distance(times(times(map, phi), map.transpose()), MatrixXd::Identity(4, 4)) <= 1e-10);
    for (const double unit : {1e-200, 1e200})
      CHECK(distance(rotate(plain * unit, rotation).loadings / unit, loadings) <= 1e-8);

    MatrixXd padded = MatrixXd::Zero(25, 5);
    padded.topRightCorner(24, 4) = plain;
    const RotatedLoadings wider = rotate(padded, rotation);
    CHECK((wider.loadings.col(4).isZero(0) && wider.loadings.row(24).isZero(0)));
    CHECK(distance(times(times(wider.rotation_matrix, wider.factor_correlations), wider.rotation_matrix.transpose()),
                   MatrixXd::Identity(5, 5)) <= 1e-10);
  }
  MatrixXd bad = plain;
  check_error<InvalidData>([&] { return rotate(bad.transpose(), Rotation::varimax); }, {"rotate", "4 x 24"});
  bad.col(2) = bad.col(0) - bad.col(1);
  check_error<InvalidData>([&] { return rotate(bad, Rotation::promax); }, {"column 2", "combination"});
  bad(3, 1) = missing;
  check_error<InvalidData>([&] { return rotate(bad, Rotation::varimax); }, {"row 3, column 1"});
}

}  // namespace
}  // namespace lowdim::test
