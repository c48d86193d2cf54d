#include <Eigen/SparseCore>
#include <set>

#include "lowdim/detail/validation/exchanges.hpp"
#include "lowdim/validation/held_out_predictions.hpp"
#include "lowdim/validation/permutation_test.hpp"
#include "paired/paired_data.hpp"

namespace lowdim::test {
namespace {

/// The plain loop, with a public fit to each fold.
template <class Model>
MatrixXd predict_by_refitting(Model model, const Views& data, const CrossValidationOptions& options) {
  const Vector<Index> fold_of = assign_folds(data.X.rows(), options);
  MatrixXd predictions(data.Y.rows(), data.Y.cols());
  for (Index fold = 0; fold <= fold_of.maxCoeff(); ++fold) {
    Indices training;
    Indices held;
    for (Index i = 0; i < fold_of.size(); ++i) (fold_of(i) == fold ? held : training).push_back(i);
    model.fit(MatrixXd(data.X(training, Eigen::indexing::all)), MatrixXd(data.Y(training, Eigen::indexing::all)));
    predictions(held, Eigen::indexing::all) = model.predict(MatrixXd(data.X(held, Eigen::indexing::all)));
  }
  return predictions;
}

/// Groups of 2, 3 and 4 rows in turn.
Indices uneven_groups(Index count) {
  Indices groups;
  for (Index g = 0; g < count; ++g) groups.insert(groups.end(), static_cast<std::size_t>(2 + g % 3), g);
  return groups;
}

TEST_CASE("Held-out predictions and Q² match R's") {
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  const MatrixXd expected = reference("held_out_savings");
  const MatrixXd found = held_out_predictions(PLS<double>({.n_components = 2, .standardize = true}),
                                              savings.rightCols(3), savings.leftCols(2), {.split = Split::contiguous});
  CHECK(relative_distance(found, expected.topRows(50)) < 1e-11);
  for (const Index j : {0, 1}) CHECK(std::abs(q_squared(savings.col(j), found.col(j)) - expected(50, j)) < 1e-11);
  CHECK(std::abs(prediction_quality(savings.leftCols(2), found).rmse - reference("rmsep_savings")(1)) < 1e-11);
}

TEST_CASE("Held-out predictions equal a refit of each fold, whatever one row does to the sums") {
  const Index cols = GENERATE(6, 40);
  const bool standardize = GENERATE(false, true);
  const int trouble = GENERATE(0, 1, 2, 3, 4);
  Views data = related_views(24, cols, 2, 60);
  if (trouble == 1) data.X.row(5) *= 1e6;
  if (trouble == 2) data.Y(7, 1) = 1e9;
  if (trouble == 3) data.X.col(2) = VectorXd::Unit(24, 9) * 1e5;
  if (trouble == 4) data.X.col(2) = VectorXd::Unit(24, 9) + 1e-7 * data.X.col(2);
  const PLS<double> pls({.n_components = 4, .standardize = standardize});
  const Eigen::SparseMatrix<double> sparse = data.X.sparseView();
  for (const CrossValidationOptions& options : {CrossValidationOptions{.folds = 3}, {.split = Split::leave_one_out}}) {
    CAPTURE(cols, standardize, trouble, options.folds);
    const MatrixXd expected = predict_by_refitting(pls, data, options);
    const auto error = [&](const MatrixXd& found) {
      return ((found - expected).array().abs() / (1 + expected.array().abs())).maxCoeff();
    };
    CHECK(error(held_out_predictions(pls, data.X, data.Y, options)) < 1e-8);
    CHECK(error(held_out_predictions(pls, sparse, data.Y, options)) < 1e-8);
  }
}

TEST_CASE("Held-out predictions use the model's count and groups") {
  const Views data = related_views(36, 5, 3, 61);
  const auto with = [&](const auto& model) { return held_out_predictions(model, data.X, data.Y); };
  const Index chosen = cross_validate(PLS<double>(), data.X, data.Y).n_components;
  CHECK(distance(with(PLS<double>()), with(PLS<double>({.n_components = chosen}))) == 0);
  PLS<double> grouped({.n_components = CrossValidated{.max_components = 1, .groups = uneven_groups(12)}});
  CHECK(distance(with(grouped.fit(data.X, data.Y)),
                 predict_by_refitting(PLS<double>({.n_components = 1}), data, {.groups = uneven_groups(12)})) < 1e-12);
  const CrossValidationOptions runs{.split = Split::contiguous};
  for (const CCA<double>& cca : {CCA<double>(), CCA<double>({.n_components = 2, .choose_ridges = true})})
    CHECK(distance(held_out_predictions(cca, data.X, data.Y, runs), predict_by_refitting(cca, data, runs)) < 1e-10);
}

TEST_CASE("Each view of CCA has its own ridge") {
  const MatrixXd savings = read_csv("tests/data/savings.csv").values;
  const MatrixXd X = savings.leftCols(2);
  const MatrixXd Y = savings.rightCols(3);
  const CCA<double> model = CCA<double>({.ridge = 2, .x_ridge = 0.05}).fit(X, Y);
  CHECK(distance(model.correlations(), reference("cca_savings_ridges")) < 1e-12);
  CHECK((model.x_ridge() == 0.05 && model.cast<float>().y_ridge() == 2));
  CHECK(detail::concat(model).find("permutation_test") != std::string::npos);
  CHECK(distance(CCA<double>({.y_ridge = 2}).fit(X, Y).truncated(1).predict(X),
                 CCA<double>({.n_components = 1, .y_ridge = 2}).fit(X, Y).predict(X)) < 1e-9);
  check_error<InvalidOption>([&] { return CCA<double>({.y_ridge = 1}).fit(X, Y).significance(); },
                             {"permutation_test"});
  check_error<InvalidOption>([&] { return CCA<double>({.y_ridge = -1}).fit(X, Y); }, {"y_ridge is -1"});
  check_error<InvalidOption>([&] { return CCA<double>({.ridge = 1, .choose_ridges = true}).fit(X, Y); }, {"leave one"});
  check_error<InvalidOption>([&] { return CCA<double>({.x_ridge = 1}).fit(X, normal(50, 60, 1)); }, {"set y_ridge"});
  check_error<InvalidOption>(
      [&] { return CCA<double>({.choose_ridges = true}).fit(PairedMoments<double>().add(X, Y)); },
      {"choose_ridges", "one matrix"});
}

TEST_CASE("The chosen ridges come within a thousandth of the best held-out correlation") {
  const Views data = related_views(30, 45, 4, 62);
  const CCA<double> model = CCA<double>({.choose_ridges = true}).fit(data.X, data.Y);
  const auto held_out = [&](double x, double y) {
    return cross_validate(CCA<double>({.x_ridge = x, .y_ridge = y}), data.X, data.Y, {.max_components = 1}).curve(0);
  };
  const double best = held_out(model.x_ridge(), model.y_ridge());
  for (const double x : {1e-4, 0.1, 1.0, 10.0, 1e3}) {
    for (const double y : {1e-4, 0.1, 1.0, 10.0, 1e3}) CHECK(held_out(x, y) <= best + 1e-3);
  }
  CHECK(CCA<double>({.y_ridge = 0, .choose_ridges = true}).fit(data.X, data.Y).y_ridge() == 0);
}

TEST_CASE("Each permutation's statistic is that of a fit to the permuted rows") {
  const Index cols = GENERATE(6, 50);
  const bool is_grouped = GENERATE(false, true);
  const Indices groups = is_grouped ? uneven_groups(12) : Indices();
  Views data = related_views(36, cols, 2, 63);
  if (is_grouped) data.Y = normal(12, 2, 64)(groups, Eigen::indexing::all);
  const PermutationOptions options{.permutations = 3, .max_components = 3, .groups = groups, .seed = 5};
  const PLS<double> pls({.n_components = 2, .standardize = true});
  const CCA<double> cca({.x_ridge = 0.5, .y_ridge = 0.1});
  const PermutationTest fixed = permutation_test(pls, data.X, data.Y, options);
  const PermutationTest open = permutation_test(PLS<double>(), data.X, data.Y, options);
  const PermutationTest pairs = permutation_test(cca, data.X, data.Y, options);
  detail::Exchanges exchanges(groups, data.Y, options.seed, {});
  for (Index i = -1; i < 3; ++i) {
    const Views permuted{data.X, i < 0 ? data.Y : data.Y(exchanges.draw(), Eigen::indexing::all)};
    const auto of = [&](const PermutationTest& test) { return i < 0 ? test.statistic : test.permuted(i); };
    const auto q2 = [&](const PLS<double>& model) {
      return q_squared(permuted.Y, predict_by_refitting(model, permuted, {.groups = groups, .seed = 5}));
    };
    const auto plain = [&](Index count) { return q2(PLS<double>({.n_components = count})); };
    CHECK(std::abs(of(fixed) - q2(pls)) < 1e-10);
    CHECK(std::abs(of(open) - std::max({plain(1), plain(2), plain(3)})) < 1e-10);
    CHECK(std::abs(of(pairs) - CCA<double>(cca).fit(permuted.X, permuted.Y).correlations()(0)) < 1e-10);
  }
}

TEST_CASE("A real relation gets the least p-value") {
  const Views data = related_views(40, 60, 45, 65);
  const PermutationOptions options{.permutations = 19, .max_components = 3};
  CHECK(permutation_test(PLS<float>(), data.X, data.Y.leftCols(3), options).p_value == 0.05);
  CHECK(permutation_test(PLSDA<double>(), data.X, (data.Y.col(0).array() > -2).eval(), options).p_value == 0.05);
  const PermutationTest test = permutation_test(CCA<double>({.choose_ridges = true}), data.X, data.Y, options);
  CHECK(test.p_value == 0.05);
  CHECK(detail::concat(test).find("p-value: 0.05") != std::string::npos);
  CHECK(permutation_test(CCA<double>(), data.X.leftCols(25), data.Y.leftCols(25), options).p_value == 1);
}

TEST_CASE("On noise p-values are uniform, also where rows come in groups") {
  // Without groups; with one Y to a group; with replicates that differ; and with too few groups to trade.
  const int design = GENERATE(0, 1, 2, 3);
  const Indices groups = design == 0 ? Indices() : uneven_groups(design == 3 ? 5 : 12);
  const Index rows = design == 0 ? 16 : std::ssize(groups);
  constexpr int trials = 100;
  MatrixXd p_values(trials, 3);
  for (std::uint64_t seed = 0; seed < trials; ++seed) {
    MatrixXd X = normal(rows, 5, 4 * seed);
    MatrixXd Y = normal(rows, 2, 4 * seed + 1);
    if (design > 0) X = 0.2 * X + normal(12, 5, 4 * seed + 2)(groups, Eigen::indexing::all);
    if (design == 1 || design == 2)
      Y = (design - 1) * 0.2 * Y + normal(12, 2, 4 * seed + 3)(groups, Eigen::indexing::all);
    const PermutationOptions options{
        .permutations = 9, .max_components = 2, .folds = 2, .groups = groups, .seed = seed};
    const auto labels = (Y.col(0).array() > Y.col(0).mean()).eval();
    p_values.row(static_cast<Index>(seed)) << permutation_test(PLS<double>(), X, Y.col(0), options).p_value,
        permutation_test(PLSDA<double>({.n_components = 1}), X, labels, options).p_value,
        permutation_test(CCA<double>({.choose_ridges = true}), X, Y, options).p_value;
  }
  for (const Index model : {0, 1, 2}) {
    for (const double level : {0.1, 0.3, 0.5, 0.8}) {
      CAPTURE(design, model, level);
      const auto share = static_cast<double>((p_values.col(model).array() <= level + 1e-9).count()) / trials;
      CHECK(std::abs(share - level) <= 3.5 * std::sqrt(level * (1 - level) / trials));
    }
  }
}

TEST_CASE("Groups trade whole") {
  const Indices groups = uneven_groups(12);
  detail::Exchanges exchanges(groups, normal(36, 1, 66), 0, {});
  const Indices source = exchanges.draw();
  CHECK(std::set(source.begin(), source.end()).size() == 36);
  CHECK(!std::is_sorted(source.begin(), source.end()));
  for (std::size_t i = 1; i < 36; ++i) CHECK((groups[i] != groups[i - 1] || source[i] == source[i - 1] + 1));
}

TEST_CASE("The tests refuse bad input, and can be cancelled") {
  Views data = related_views(20, 4, 2, 67);
  const auto run = [&](const auto& model, const PermutationOptions& options) {
    return [&data, model, options] { return permutation_test(model, data.X, data.Y, options); };
  };
  const PLS<double> pls;
  const CCA<double> cca;
  check_error<InvalidOption>(run(pls, {.permutations = 0}), {"permutation_test", "permutations is 0"});
  check_error<InvalidOption>(run(pls, {.max_components = 0}), {"max_components is 0"});
  check_error<InvalidOption>(run(cca, {.groups = {1, 2}}), {"2 labels", "20 rows"});
  check_error<InvalidOption>(run(PLS<double>({.n_components = 5}), {}), {"is 5", "1 to 4"});
  const auto stop = [](const Progress& at) { return at.fraction < 0.1; };
  check_error<Cancelled>(run(pls, {.permutations = 30, .progress = stop}), {"permutations"});
  check_error<Cancelled>(run(cca, {.progress = stop}), {"permutations"});
  check_error<InvalidData>([&] { return permutation_test(pls, data.X, VectorXd::Ones(20)); }, {"Y is constant"});
  check_error<InvalidData>([&] { return q_squared(VectorXd::Ones(20), data.Y.col(0)); }, {"Y is constant"});
  check_error<InvalidData>([&] { return q_squared(data.Y, data.X); }, {"20 x 2", "20 x 4"});
  data.Y(13, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>(run(pls, {}), {"row 13", "column 1 of Y"});
  check_error<InvalidData>(run(cca, {}), {"row 13", "column 1 of Y"});
  check_error<InvalidData>([&] { return held_out_predictions(cca, data.X, data.Y); },
                           {"held_out_predictions", "row 13"});
}

TEST_CASE("Many responses give the weights of the full decomposition") {
  for (const double last : {0.9, 1e-6}) {
    const MatrixXd Y = with_singular_values(90, 70, geometric(60, last), 68);
    const MatrixXd X = orthonormal(90, 80, 69, true);
    const PLS<double> model = PLS<double>({.n_components = 40}).fit(X, Y);
    // With uncorrelated X, the weights are the left singular vectors of XᵀY.
    const MatrixXd cross = times(X.transpose(), Y);
    const MatrixXd parts = times(cross.transpose(), model.x_weights());
    const MatrixXd squares = singular_values(cross).head(40).cwiseAbs2().asDiagonal();
    CHECK(distance(times(parts.transpose(), parts), squares) < 1e-13);
  }
}

}  // namespace
}  // namespace lowdim::test
