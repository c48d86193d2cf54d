#include <functional>

#include "paired/paired_data.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

using ByColumn = Eigen::SparseMatrix<double>;
using ByRow = Eigen::SparseMatrix<double, Eigen::RowMajor>;

/// Mostly zeros, with a constant column and one far from zero.
Views sparse_views(Index rows, Index x_cols, Index y_cols) {
  Views data = related_views(rows, x_cols, y_cols, 40);
  data.X = (normal(rows, x_cols, 41).array() > 0.3).select(data.X, 0);
  data.Y = (normal(rows, y_cols, 42).array() > 0).select(data.Y, 0);
  data.X.col(3).setZero();
  data.X.col(1) = normal(rows, 1, 43).array() + 1e6;
  data.Y.col(1) = normal(rows, 1, 44).array() - 1e3;
  return data;
}

/// Three components, with a ridge if the model takes one.
template <class Model>
Model three_components(Solver solver = Solver::automatic) {
  auto options = Model().options();
  options.n_components = 3;
  options.solver = solver;
  if constexpr (requires { options.ridge; }) options.ridge = 0.2;
  return Model(options);
}

void check_same_maps(const auto& model, const auto& expected, const Views& data, double tolerance = 1e-9) {
  CHECK(relative_distance(model.transform(data.X), expected.transform(data.X)) < tolerance);
  CHECK(relative_distance(model.transform_y(data.Y), expected.transform_y(data.Y)) < tolerance);
  CHECK(relative_distance(model.predict(data.X), expected.predict(data.X)) < tolerance);
}

TEMPLATE_TEST_CASE("Either view may be dense, sparse or batches, with weights", "", PLS<double>, CCA<double>) {
  const auto [rows, x_cols, y_cols] =
      GENERATE(table<Index, Index, Index>({{90, 12, 5}, {90, 6, 14}, {20, 50, 4}, {20, 2100, 30}}));
  const Solver solver = GENERATE(Solver::automatic, Solver::gram, Solver::iterative);
  if (solver == Solver::iterative && std::same_as<TestType, CCA<double>>) return;
  const Views data = sparse_views(rows, x_cols, y_cols);
  std::optional<Weights> weights;
  if (GENERATE(false, true)) weights = Weights{normal(rows, 1, 45).cwiseMax(-1).array() + 1};
  const TestType dense = three_components<TestType>().fit(data.X, data.Y, weights);
  const auto for_each_form = [](const MatrixXd& view, Index height,
                                const std::function<void(const detail::Input&, int)>& visit) {
    const ByRow by_row = view.sparseView();
    visit(view, 0);
    visit(by_row, 1);
    visit(ByColumn(by_row), 2);
    visit(in_batches(view, height), 3);
    visit(in_batches(by_row, height), 4);
  };
  for_each_form(data.X, 7, [&](const detail::Input& X, int x_form) {
    for_each_form(data.Y, 11, [&](const detail::Input& Y, int y_form) {
      CAPTURE(data.X.rows(), data.X.cols(), solver, weights.has_value(), x_form, y_form);
      TestType model = three_components<TestType>(solver);
      CHECK(relative_distance(model.fit_transform(X, Y, weights), dense.transform(data.X)) < 1e-9);
      check_same_maps(model, dense, data);
    });
  });
}

TEMPLATE_TEST_CASE("Narrow batches take one pass over each view", "", PLS<double>, CCA<double>) {
  const Views data = related_views(300, 8, 4, 46);
  int x_passes = 0;
  int y_passes = 0;
  TestType model({.n_components = 3});
  model.fit(in_batches(data.X, 3, &x_passes), in_batches(data.Y, 7, &y_passes));
  CHECK(x_passes == 1);
  CHECK(y_passes == 1);
  check_same_maps(model, TestType(model.options()).fit(data.X, data.Y), data);
  const MatrixXd shorter = data.Y.topRows(299);
  check_error<InvalidData>([&] { return model.fit(in_batches(data.X, 3), in_batches(shorter, 7)); }, {"300", "299"});
  check_error<InvalidData>([&] { return model.fit_transform(PairedMoments<double>().add(data.X, data.Y)); }, {"rows"});
}

TEMPLATE_TEST_CASE("Batches may have more columns than moments hold", "", PLS<double>, CCA<double>) {
  const Views data = related_views(12, 21'000, 4, 47);
  check_same_maps(three_components<TestType>().fit(in_batches(data.X, 5), in_batches(data.Y, 4)),
                  three_components<TestType>().fit(data.X, data.Y), data);
}

TEST_CASE("Batches are read again for what one pass leaves unresolved") {
  const MatrixXd X = with_singular_values(150, 60, geometric(30, 1e-8), 5);
  const MatrixXd y = normal(150, 1, 6);
  const auto pls = PLS<double>({.n_components = 28}).fit(in_batches(X, 40), in_batches(y, 9));
  CHECK(pls.report().notes.empty());
  CHECK(distance(pls.predict(X), nipals(X, y, 28)) < 1e-6);
  const auto cca = CCA<double>().fit(in_batches(X, 40), in_batches(y, 9));
  CHECK(cca.report().notes.empty());
  CHECK(distance(cca.correlations(), CCA<double>().fit(X, y).correlations()) < 1e-6);
  const auto from_moments = CCA<double>().fit(PairedMoments<double>().add(X, y));
  CHECK(noted(from_moments.report(), Note::Kind::unresolved).size() == 1);
}

TEST_CASE("The rounding of sparse floats is not taken for an axis") {
  Views data = related_views(60, 4, 5, 48);
  data.X.col(3) = data.X.col(0) - data.X.col(1);
  const Eigen::SparseMatrix<float> X = data.X.cast<float>().sparseView();
  CHECK(CCA<double>().fit(X, data.Y).n_components() == 3);
  CHECK(CCA<double>().fit(in_batches(X, 25), data.Y).n_components() == 3);
}

TEMPLATE_TEST_CASE("Every paired call takes sparse rows", "", PLS<double>, CCA<double>) {
  const Views data = sparse_views(60, 30, 5);
  const TestType model = three_components<TestType>().fit(data.X, data.Y);
  const ByRow X = data.X.sparseView();
  const MatrixXd scores = model.transform(data.X);
  MatrixXd out(60, 4);
  model.transform_into(X, out.rightCols(3));
  CHECK(relative_distance(out.rightCols(3), scores) < 1e-12);
  CHECK(relative_distance(model.predict(X.row(5)), model.predict(data.X.row(5))) < 1e-12);
  CHECK(relative_distance(model.transform_y(ByColumn(data.Y.sparseView())), model.transform_y(data.Y)) < 1e-12);
  CHECK(relative_distance(model.inverse_transform(ByRow(scores.sparseView())), model.inverse_transform(scores)) <
        1e-12);
  if constexpr (std::same_as<TestType, PLS<double>>) {
    CHECK(relative_distance(model.hotelling_t2(X), model.hotelling_t2(data.X)) < 1e-12);
    CHECK(relative_distance(model.q_residual(X), model.q_residual(data.X)) < 1e-12);
    CHECK(relative_distance(model.t2_contributions(X), model.t2_contributions(data.X)) < 1e-12);
    CHECK(relative_distance(model.q_contributions(X), model.q_contributions(data.X)) < 1e-12);
  }
}

TEMPLATE_TEST_CASE("A paired model can be cast, truncated and given threads", "", PLS<double>, CCA<double>) {
  const Views data = related_views(60, 9, 5, 49);
  TestType model = three_components<TestType>().fit(data.X, data.Y);
  check_same_maps(model.template cast<float>(), model, data, 1e-5);
  model.set_n_threads(1);
  CHECK(model.options().n_threads == 1);
  auto options = model.options();
  options.n_components = 2;
  const TestType fresh = TestType(options).fit(data.X, data.Y);
  const TestType smaller = model.truncated(2);
  check_same_maps(smaller, fresh, data);
  const MatrixXd scores = fresh.transform(data.X);
  CHECK(relative_distance(smaller.inverse_transform(scores), fresh.inverse_transform(scores)) < 1e-9);
  check_error<InvalidOption>([&] { return model.truncated(4); }, {"4", "3"});
}

TEMPLATE_TEST_CASE("A truncated CCA predicts as a fresh fit does, with any ridge", "", float, double) {
  const auto [rows, ridge] = GENERATE(table<Index, double>({{200, 0}, {200, 0.01}, {200, 50}, {15, 0.01}, {15, 1}}));
  const Views data = related_views(rows, 30, 20, 51);
  const auto smaller = CCA<TestType>({.ridge = ridge}).fit(data.X, data.Y).truncated(2);
  const auto fresh = CCA<TestType>({.n_components = 2, .ridge = ridge}).fit(data.X, data.Y);
  const double tolerance = by_scalar<TestType>(1e-9, 1e-4);
  check_same_maps(smaller, fresh, data, tolerance);
  const MatrixXd scores = normal(5, 2, 52);
  CHECK(relative_distance(smaller.inverse_transform(scores), fresh.inverse_transform(scores)) < tolerance);
  CHECK(distance(smaller.correlations(), fresh.correlations()) == 0);
}

TEST_CASE("CCA with a ridge refuses to drop a pair that has no correlation") {
  const MatrixXd both = orthonormal(30, 3, 53, true);
  const auto model = CCA<double>({.ridge = 0.1}).fit(both.leftCols(2), both.rightCols(2));
  check_error<InvalidOption>([&] { return model.truncated(1); }, {"truncated", "ridge"});
}

TEST_CASE("A truncated PLS has about the limits of a fresh fit") {
  const auto [rows, cols, responses] =
      GENERATE(table<Index, Index, Index>({{500, 30, 1}, {500, 30, 4}, {60, 20, 2}, {40, 200, 1}, {40, 200, 5}}));
  Views data = related_views(rows, cols, responses, 50);
  if (GENERATE(false, true)) data.X *= geometric(cols, 0.01).asDiagonal();
  const auto fit = [&](Index count) { return PLS<double>({.n_components = count}).fit(data.X, data.Y); };
  for (const Index whole : {4, 8, 20}) {
    const PLS<double> model = fit(whole);
    CHECK(model.truncated(whole).q_limit() == model.q_limit());
    for (const Index count : {1, 2, 3}) {
      CAPTURE(data.X.rows(), data.X.cols(), data.Y.cols(), whole, count);
      const PLS<double> smaller = model.truncated(count);
      const PLS<double> fresh = fit(count);
      CHECK(relative_distance(smaller.vip(), fresh.vip()) < 1e-9);
      CHECK(std::abs(smaller.t2_limit() / fresh.t2_limit() - 1) < 1e-12);
      // With as many components as columns there is no residual, and so nothing to estimate.
      CHECK(std::abs(smaller.q_limit(0.01) / fresh.q_limit(0.01) - 1) < (whole == data.X.cols() ? 1e-9 : 0.03));
    }
  }
}

}  // namespace
}  // namespace lowdim::test
