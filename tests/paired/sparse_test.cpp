#include <Eigen/SparseCore>

#include "paired/paired_data.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("PLS of sparse data equals the dense fit", "", (Eigen::SparseMatrix<double>),
                   (Eigen::SparseMatrix<double, Eigen::RowMajor>)) {
  const Index rows = GENERATE(25, 120);
  const bool standardize = GENERATE(false, true);
  Views data = related_views(rows, 40, 3, 30);
  data.X = (normal(rows, 40, 31).array() > 0.8).select(data.X, 0);
  data.X.col(3).setZero();
  data.X.col(7) = normal(rows, 1, 32).array() + 1.7e9;
  const TestType X = data.X.sparseView();
  const Weights weights{normal(rows, 1, 33).cwiseMax(-1).array() + 1};
  const auto dense = PLS<double>({.n_components = 5, .standardize = standardize}).fit(data.X, data.Y);
  const auto weighted = PLS<double>({.n_components = 5, .standardize = standardize}).fit(data.X, data.Y, weights);
  for (const Solver solver : pls_routes) {
    CAPTURE(rows, standardize, solver);
    PLS<double> model({.n_components = 5, .standardize = standardize, .solver = solver});
    CHECK(relative_distance(model.fit_transform(X, data.Y), dense.transform(data.X)) < 1e-9);
    CHECK(relative_distance(model.coefficients(), dense.coefficients()) < 1e-9);
    CHECK(relative_distance(model.transform(X), dense.transform(data.X)) < 1e-9);
    CHECK(relative_distance(model.predict(X), dense.predict(data.X)) < 1e-9);
    CHECK(relative_distance(model.predict(X.middleRows(4, 1), 2), dense.predict(data.X.row(4), 2)) < 1e-9);
    CHECK(relative_distance(model.fit(X, data.Y, weights).coefficients(), weighted.coefficients()) < 1e-9);
  }
}

TEST_CASE("PLS fits sparse data that would not fit in memory dense, and refuses a bad entry") {
  constexpr Index size = 100'000;
  Eigen::SparseMatrix<double> X(size, size);
  X.setIdentity();
  const VectorXd y = normal(size, 1, 34);
  PLS<float> model({.n_components = 2});
  CHECK(distance(model.fit(X, y).predict(X), y) < 1e-4);
  CHECK(model.report().solver == Solver::iterative);
  check_error<InvalidData>([&] { return model.fit(X, y.head(10)); }, {"100000", "10"});
  X.coeffRef(6, 6) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return model.fit(X, y); }, {"row 6", "column 6"});
  check_error<InvalidData>([&] { return model.predict(X); }, {"predict", "row 6", "column 6"});
}

}  // namespace
}  // namespace lowdim::test
