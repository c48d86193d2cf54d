#include <set>

#include "lowdim/validation/cross_validate.hpp"
#include "paired/paired_data.hpp"

namespace lowdim::test {
namespace {

/// Every kind of fold, for `rows` rows.
std::vector<CrossValidationOptions> fold_kinds(Index rows, Index max_components) {
  std::vector<Index> groups;
  for (Index i = 0; i < rows; ++i) groups.push_back(100 - i * i % 11);
  return {{.max_components = max_components, .folds = 4, .seed = 3},
          {.max_components = max_components, .folds = 3, .split = Split::contiguous},
          {.max_components = max_components, .folds = 3, .groups = groups},
          {.max_components = max_components, .split = Split::leave_one_out, .groups = groups},
          {.max_components = max_components, .split = Split::leave_one_out}};
}

/// The plain loop: `judge(training, held, k)` for each fold (a row of the result) and count (a column).
template <class Judge>
MatrixXd refit_each_fold(const Views& data, const CrossValidationOptions& options, const Judge& judge) {
  const Vector<Index> fold_of = assign_folds(data.X.rows(), options);
  MatrixXd sums(fold_of.maxCoeff() + 1, options.max_components);
  for (Index fold = 0; fold < sums.rows(); ++fold) {
    Indices training;
    Indices held;
    for (Index i = 0; i < fold_of.size(); ++i) (fold_of(i) == fold ? held : training).push_back(i);
    const auto take = [&](const Indices& rows) {
      return Views{data.X(rows, Eigen::indexing::all), data.Y(rows, Eigen::indexing::all)};
    };
    for (Index k = 0; k < sums.cols(); ++k) sums(fold, k) = judge(take(training), take(held), k + 1);
  }
  return sums;
}

template <class Model>
void check_likelihoods_against_refits(const Views& data, const CrossValidationOptions& options, double tolerance) {
  const MatrixXd sums = refit_each_fold(data, options, [](const Views& training, const Views& held, Index k) {
    return Model({.n_components = k}).fit(training.X).log_likelihood(held.X).sum();
  });
  const VectorXd expected = sums.colwise().sum().transpose() / data.X.rows();
  const Selection found = cross_validate(Model(), data.X, options);
  CHECK(relative_distance(found.curve, expected) < tolerance);
  CHECK(found.curve(found.n_components - 1) == found.curve.maxCoeff());
}

TEST_CASE("Folds are balanced, seeded, and keep groups together") {
  const Vector<Index> shuffled = assign_folds(23, {.folds = 5, .seed = 1});
  for (Index fold = 0; fold < 5; ++fold) CHECK((shuffled.array() == fold).count() == (fold < 3 ? 5 : 4));
  CHECK(shuffled == assign_folds(23, {.folds = 5, .seed = 1}));
  CHECK(shuffled != assign_folds(23, {.folds = 5, .seed = 2}));
  CHECK(distance(assign_folds(7, {.folds = 3, .split = Split::contiguous}), vector_of({0, 0, 0, 1, 1, 2, 2})) == 0);
  CHECK(distance(assign_folds(3, {.split = Split::leave_one_out}), vector_of({0, 1, 2})) == 0);
  const Indices groups{9, -4, 9, 9, 7, -4, 9, 2};
  CHECK(distance(assign_folds(8, {.folds = 2, .groups = groups}), vector_of({0, 1, 0, 0, 1, 1, 0, 1})) == 0);
  CHECK(distance(assign_folds(8, {.split = Split::leave_one_out, .groups = groups}),
                 vector_of({0, 1, 0, 0, 2, 1, 0, 3})) == 0);
}

TEST_CASE("PLS's cross-validation matches R's") {
  const auto check = [](const MatrixXd& X, const MatrixXd& Y, bool standardize, const std::string& name) {
    const VectorXd expected = reference(name);
    const Selection found = cross_validate(PLS<double>({.standardize = standardize}), X, Y,
                                           {.max_components = expected.size(), .split = Split::contiguous});
    CHECK(relative_distance(found.curve, expected) < 1e-10);
  };
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  check(savings.rightCols(3), savings.leftCols(2), true, "rmsep_savings");
  const MatrixXd& digits = digit_pixels();
  check(digits.block(0, 0, 400, 56), digits.block(0, 57, 400, 6), false, "rmsep_digits_tall");
  check(digits.block(0, 0, 30, 56), digits.block(0, 57, 30, 6), false, "rmsep_digits_wide");
}

TEST_CASE("Leave-one-out on the gasoline spectra gives the published errors", "[.exported]") {
  const MatrixXd gasoline = read_csv(".build/data/gasoline.csv").values.topRows(50);
  const Selection found = cross_validate(PLS<double>(), gasoline.rightCols(401), gasoline.col(0),
                                         {.max_components = 4, .split = Split::leave_one_out});
  CHECK(distance(found.curve, vector_of({1.35695093, 0.29662011, 0.25240843, 0.24757840})) < 1e-8);
}

TEST_CASE("Cross-validation equals refitting each fold") {
  const Index x_cols = GENERATE(8, 45);
  const Views data = related_views(36, x_cols, 3, 40);
  for (const CrossValidationOptions& options : fold_kinds(36, 3)) {
    CAPTURE(x_cols, options.folds, options.split, options.groups.size());
    const MatrixXd squares = refit_each_fold(data, options, [](const Views& training, const Views& held, Index k) {
      return (PLS<double>({.n_components = k, .standardize = true}).fit(training.X, training.Y).predict(held.X) -
              held.Y)
          .squaredNorm();
    });
    CHECK(relative_distance(cross_validate(PLS<double>({.standardize = true}), data.X, data.Y, options).curve,
                            (squares.colwise().sum().transpose() / data.Y.size()).cwiseSqrt()) < 1e-10);

    const CCA<double> cca({.ridge = x_cols > 8 ? 0.5 : 0});
    const auto summed = [&](int u_power, int v_power) -> Eigen::ArrayXd {
      const auto judge = [&](const Views& training, const Views& held, Index k) {
        const CCA<double> model = CCA<double>(cca).fit(training.X, training.Y);
        return (model.transform(held.X).array().pow(u_power) * model.transform_y(held.Y).array().pow(v_power))
            .col(k - 1)
            .sum();
      };
      return refit_each_fold(data, options, judge).colwise().sum().transpose();
    };
    CHECK(distance(cross_validate(cca, data.X, data.Y, options).curve,
                   summed(1, 1) / (summed(2, 0) * summed(0, 2)).sqrt()) < 1e-9);

    check_likelihoods_against_refits<PPCA<double>>(data, options, 1e-10);
  }
}

TEST_CASE("Factor analysis, and PPCA with missing values, are refitted for each count") {
  Views data = related_views(90, 9, 1, 41);
  const CrossValidationOptions options{.max_components = 3, .folds = 3};
  check_likelihoods_against_refits<FactorAnalysis<double>>(data, options, 1e-6);
  data.X = (normal(90, 9, 42).array() > 1.4).select(std::numeric_limits<double>::quiet_NaN(), data.X);
  check_likelihoods_against_refits<PPCA<double>>(data, options, 1e-6);
  check_likelihoods_against_refits<FactorAnalysis<double>>(data, options, 1e-6);
}

TEST_CASE("Standard errors are those of the folds' own estimates, and the rule steps back by one") {
  // Y depends on every column, so each component still helps a little.
  Views data{normal(60, 8, 43), normal(60, 1, 52)};
  data.Y += data.X.rowwise().sum();
  CrossValidationOptions options{.max_components = 6, .folds = 6};
  const MatrixXd means = refit_each_fold(data, options, [](const Views& training, const Views& held, Index k) {
    return (PLS<double>({.n_components = k}).fit(training.X, training.Y).predict(held.X) - held.Y).cwiseAbs2().mean();
  });
  const Selection best = cross_validate(PLS<double>(), data.X, data.Y, options);
  const VectorXd of_squares = centred(means).colwise().norm().transpose() / std::sqrt(5 * 6);
  CHECK(relative_distance(best.standard_errors, of_squares.cwiseQuotient(2 * best.curve)) < 1e-10);
  CHECK(best.curve(best.n_components - 1) == best.curve.minCoeff());
  options.one_standard_error = true;
  const Index fewer = cross_validate(PLS<double>(), data.X, data.Y, options).n_components;
  const double enough = best.curve.minCoeff() + best.standard_errors(best.n_components - 1);
  CHECK(fewer < best.n_components);
  CHECK(best.curve(fewer - 1) <= enough);
  CHECK((best.curve.head(fewer - 1).array() > enough).all());
}

TEMPLATE_TEST_CASE("Cross-validation finds a planted rank, tall or wide", "", float, double) {
  for (const Index rows : {400, 80}) {
    CAPTURE(rows);
    const Views data = related_views(rows, rows > 80 ? 20 : 120, 12, 44);
    const CrossValidationOptions options{.max_components = 6, .one_standard_error = true};
    CHECK(cross_validate(PPCA<TestType>(), data.X, options).n_components == 3);
    CHECK(cross_validate(FactorAnalysis<TestType>(), data.X, options).n_components == 3);
    CHECK(cross_validate(PLS<TestType>(), data.X, data.Y, options).n_components == 3);
    CHECK(cross_validate(CCA<TestType>({.ridge = 0.5}), data.X, data.Y, options).n_components == 3);
  }
}

TEST_CASE("Cross-validation of CCA seldom finds a pair in noise") {
  int found = 0;
  for (std::uint64_t seed = 0; seed < 400; ++seed) {
    found +=
        cross_validate(CCA<double>(), normal(100, 5, 2 * seed), normal(100, 5, 2 * seed + 1)).n_components > 0 ? 1 : 0;
  }
  CHECK(found <= 20);
}

TEST_CASE("The curve is finite, and ends where a fold's rank does") {
  Views data = related_views(10, 3, 1, 47);
  data.X.col(1).setZero();
  data.X(4, 1) = 5;
  const Selection sparse_column = cross_validate(PLS<double>({.standardize = true}), data.X, data.Y,
                                                 {.max_components = 3, .split = Split::leave_one_out});
  CHECK(sparse_column.curve.size() == 3);
  CHECK(sparse_column.curve.allFinite());
  const Selection constant = cross_validate(PLS<double>(), data.X, VectorXd::Ones(10));
  CHECK(constant.n_components == 1);
  CHECK(distance(constant.standard_errors, VectorXd::Zero(3)) == 0);

  data = related_views(60, 6, 6, 48);
  data.X.col(5) = data.X.col(0) + data.X.col(1);
  CHECK(cross_validate(PPCA<double>(), data.X).curve.size() == 4);
  CHECK(cross_validate(CCA<double>(), data.X, data.Y).curve.size() == 5);
  CHECK(cross_validate(FactorAnalysis<double>(), data.Y).curve.size() == 3);
}

TEST_CASE("Folds that moments cannot resolve are fitted from their rows") {
  const Views data{with_singular_values(60, 12, geometric(12, 1e-8), 49), normal(60, 1, 50)};
  const CrossValidationOptions options{.max_components = 11, .folds = 3};
  CHECK(relative_distance(cross_validate(PLS<double>(), data.X, data.Y, options).curve,
                          cross_validate(PLS<double>({.solver = Solver::iterative}), data.X, data.Y, options).curve) <
        1e-6);
  check_likelihoods_against_refits<PPCA<double>>(data, options, 1e-6);
}

TEST_CASE("Cross-validation refuses bad input, and can be cancelled") {
  Views data = related_views(20, 4, 2, 51);
  const auto run = [&](const CrossValidationOptions& options) {
    return [&data, options] { return cross_validate(PLS<double>(), data.X, data.Y, options); };
  };
  check_error<InvalidOption>(run({.folds = 1}), {"cross_validate", "folds is 1"});
  check_error<InvalidOption>(run({.folds = 21}), {"21", "20 rows"});
  check_error<InvalidOption>(run({.max_components = -1}), {"max_components is -1"});
  check_error<InvalidOption>(run({.groups = {1, 2}}), {"2 labels", "20 rows"});
  Indices groups(20, 0);
  check_error<InvalidOption>(run({.groups = groups}), {"1 groups"});
  groups.back() = 1;
  check_error<InvalidData>(run({.folds = 2, .groups = groups}), {"1 of the 20 rows"});
  check_error<InvalidData>([&] { return cross_validate(CCA<double>(), data.X, data.Y.topRows(19)); }, {"20", "19"});
  check_error<InvalidData>([&] { return cross_validate(PPCA<double>(), data.X.topRows(2)); }, {"2 rows"});
  check_error<InvalidOption>([&] { return cross_validate(FactorAnalysis<double>(), data.Y); }, {"3 columns"});
  std::set<std::string> stages;
  run({.progress = [&](const Progress& progress) {
    stages.emplace(progress.stage);
    return true;
  }})();
  CHECK(stages == std::set<std::string>{"done", "folds", "moments"});
  check_error<Cancelled>(run({.progress = [](const Progress& progress) { return progress.fraction < 0.5; }}));
  data.Y(13, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>(run({}), {"row 13", "column 1 of Y", "NaN"});
  data.X(17, 2) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return cross_validate(PPCA<double>(), data.X); }, {"row 17", "column 2", "infinite"});
}

TEST_CASE("A held-out correlation must exceed two standard errors, or three under the stricter rule") {
  const MatrixXd X = normal(60, 4, 1);
  const MatrixXd Y = X.leftCols(2) + normal(60, 2, 2);
  for (const bool stricter : {false, true}) {
    const Selection choice = cross_validate(CCA<double>(), X, Y, {.one_standard_error = stricter});
    const VectorXd errors = choice.standard_errors.cwiseMax(std::sqrt(2.0 / 60));
    CHECK(relative_distance(choice.threshold, (stricter ? 3 : 2) * errors) <= 1e-15);
  }
}

}  // namespace
}  // namespace lowdim::test
