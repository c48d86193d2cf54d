#include <sstream>

#include "csv.hpp"
#include "lowdim/validation/compare_rules.hpp"
#include "selection/planted.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Minka's evidence is scikit-learn's for the columns that vary") {
  const MatrixXd digits = read_csv("examples/data/digits.csv").values.leftCols(64);
  for (const bool all : {true, false}) {
    const MatrixXd expected =
        read_csv(all ? "tests/data/reference/minka_digits_all.csv" : "tests/data/reference/minka_digits_part.csv")
            .values;
    const Selection found = select(spectrum_of_data(all ? digits : digits.block(0, 17, 60, 6)), Minka{});
    CHECK(relative_distance(found.curve.head(expected.rows()), expected.col(0)) <= 1e-10);
    CHECK(static_cast<double>(found.n_components) == expected(0, 1));
  }
}

TEMPLATE_TEST_CASE("Planted ranks are found on tall and wide data", "", Minka, GavishDonoho) {
  for (const auto& [rows, cols] : {std::pair{500, 20}, {40, 200}, {80, 80}, {81, 80}, {30, 3000}}) {
    for (const Index rank : {1, 3, 6}) {
      CAPTURE(rows, cols, rank);
      const MatrixXd X = planted(rows, cols, rank, 1, static_cast<std::uint64_t>(rank));
      CHECK(PCA<double>({.n_components = TestType{}}).fit(X).n_components() == rank);
      CHECK(PCA<float>({.n_components = TestType{}}).fit(X).n_components() == rank);
    }
  }
}

TEMPLATE_TEST_CASE("Rules on the noise level answer on degenerate data", "", Minka, GavishDonoho) {
  const auto chosen = [](const Spectrum& spectrum) {
    const Selection selection = select(spectrum, TestType{});
    CHECK(selection.curve.allFinite());
    return selection.n_components;
  };
  SECTION("pure noise") {
    CHECK(chosen(spectrum_of_data(normal(300, 30, 1))) == 1);
    CHECK(chosen(spectrum_of_data(normal(30, 300, 1))) == 1);
  }
  SECTION("no noise") {
    CHECK(chosen(spectrum_of_data(planted(200, 20, 4, 0, 1))) == 4);
    CHECK(chosen(spectrum_of_data(planted(20, 200, 4, 0, 1))) == 4);
  }
  SECTION("a repeated row of wide data") {
    MatrixXd X = planted(40, 200, 3, 1, 2);
    X.row(7) = X.row(8);
    CHECK(chosen(spectrum_of_data(X)) == 3);
  }
  SECTION("ties, in any units") {
    for (const double unit : {1e-250, 1.0, 1e250}) {
      Spectrum spectrum = Spectrum::from_values(unit * vector_of({9, 9, 1, 1, 1, 1, 1, 1}));
      spectrum.n_samples = 200;
      CHECK(chosen(spectrum) == 2);
    }
    CHECK(chosen(spectrum_of_data(with_singular_values(200, 6, vector_of({5, 5, 1, 1, 1, 1}), 1))) == 2);
    CHECK(chosen(spectrum_of_data(with_singular_values(200, 6, VectorXd::Ones(6), 1))) == 1);
  }
  SECTION("next to nothing") {
    for (const VectorXd& values : {vector_of({3}), vector_of({0, 0, 0}), vector_of({2, 0})}) {
      CHECK(chosen(Spectrum::from_values(values)) == 1);
    }
    CHECK(chosen(spectrum_of_data(normal(2, 5, 1))) == 1);
  }
  SECTION("a spectrum that is partial, or has no shape") {
    Spectrum spectrum = Spectrum::from_values(vector_of({3, 2, 1}));
    spectrum.n_samples = 0;
    check_error<InvalidData>([&] { return chosen(spectrum); }, {"n_samples"});
    spectrum.complete = false;
    check_error<InvalidOption>([&] { return chosen(spectrum); }, {"partial"});
  }
}

TEST_CASE("Gavish and Donoho's thresholds") {
  // For a square matrix they are 2.858 times the median singular value, or 4/√3 √n times a known noise level.
  const Spectrum square = Spectrum::from_values(vector_of({50, 5, 1, 0.5, 0.1}));
  CHECK(std::abs(std::sqrt(select(square, GavishDonoho{}).threshold(0)) - 2.858) <= 5e-4);
  const Selection known = select(square, GavishDonoho{.noise_variance = 0.75});
  CHECK(std::abs(known.threshold(0) - 4) <= 1e-14);
  CHECK(known.n_components == 2);
  check_error<InvalidOption>([&] { return select(square, GavishDonoho{-1}); }, {"noise_variance is -1"});

  for (const double beta : {1e-6, 0.05, 0.5, 0.95}) {
    const double low = std::pow(1 - std::sqrt(beta), 2);
    const double high = std::pow(1 + std::sqrt(beta), 2);
    const double step = (detail::marchenko_pastur_median(beta) - low) / 1e5;
    double mass = 0;
    for (int i = 0; i < 100'000; ++i) {
      const double x = low + (i + 0.5) * step;
      mass += step * std::sqrt((high - x) * (x - low)) / (2 * std::numbers::pi * beta * x);
    }
    CHECK(std::abs(mass - 0.5) <= 1e-5);
  }
}

TEST_CASE("The rules' answers print side by side") {
  const MatrixXd X = planted(300, 20, 3, 0.1, 1);
  const Comparison comparison = compare_rules(X);
  REQUIRE(comparison.answers.size() == 6);
  for (const auto& answer : comparison.answers) CHECK(answer.selection.n_components == 3);
  std::ostringstream text;
  text << comparison;
  CHECK(text.str().find("300 samples x 20 features") != std::string::npos);
  CHECK(text.str().find("parallel analysis             3") != std::string::npos);
  const Comparison standardized = compare_rules(X, {.standardize = true, .replicates = 0});
  CHECK(standardized.answers.size() == 5);
  CHECK(std::abs(standardized.spectrum.values.sum() - 20) <= 1e-12);
  const Spectrum partial = PCA<double>({.n_components = 2, .solver = Solver::iterative}).fit(X).spectrum();
  check_error<InvalidOption>([&] { return compare_rules(partial); }, {"compare_rules", "partial"});
}

TEST_CASE("A selection prints its errors and a count of zero") {
  std::ostringstream text;
  text << Selection{0, vector_of({1.5, 2}), "loss", vector_of({0.25, 0.5}), 0};
  CHECK(text.str() ==
        "n_components: 0\n"
        "components  loss  standard error\n"
        "0            1.5            0.25  <- chosen\n"
        "1              2             0.5\n");
}

TEST_CASE("The noise rules count a weighted row as often as its weight") {
  const MatrixXd X = planted(20, 6, 2, 1, 1);
  const Spectrum weighted = PCA<double>().fit(X, Weights{VectorXd::Constant(20, 3)}).spectrum();
  const Spectrum repeated = spectrum_of_data(X.replicate(3, 1));
  CHECK(relative_distance(select(weighted, Minka{}).curve, select(repeated, Minka{}).curve) <= 1e-10);
  CHECK(relative_distance(select(weighted, GavishDonoho{}).threshold, select(repeated, GavishDonoho{}).threshold) <=
        1e-10);
}

TEST_CASE("With known noise, a wide matrix has the singular value threshold of a tall one") {
  const auto threshold = [](Index degrees, Index cols) {
    const Selection choice = select(spectrum_of_data(normal(degrees + 1, cols, 1)), GavishDonoho{.noise_variance = 4});
    return std::sqrt(choice.threshold(0) * static_cast<double>(degrees));
  };
  CHECK(std::abs(threshold(10, 40) / threshold(40, 10) - 1) <= 1e-12);
}

}  // namespace
}  // namespace lowdim::test
