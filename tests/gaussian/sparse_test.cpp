#include <Eigen/SparseCore>

#include "lowdim/ppca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("PPCA of sparse input is that of the dense") {
  const auto shape = GENERATE(std::array<Index, 2>{200, 15}, std::array<Index, 2>{15, 200});
  MatrixXd X = (normal(shape[0], shape[1], 1).array() > 1).select(normal(shape[0], shape[1], 2), 0);
  X.col(1) = normal(shape[0], 1, 3).array() + 1.7e9;
  const Eigen::SparseMatrix<double> by_column = X.sparseView();
  const Eigen::SparseMatrix<double, Eigen::RowMajor> by_row = by_column;
  const auto dense = PPCA<double>({.n_components = 3}).fit(X);
  PPCA<double> model({.n_components = 3});
  CHECK(distance(model.fit_transform(by_column), dense.transform(X)) <= 1e-10);
  CHECK(distance(model.fit(by_row).covariance(), dense.covariance()) <= 1e-12);
  CHECK(distance(model.transform(by_row), dense.transform(X)) <= 1e-10);
  CHECK(distance(PPCA<double>({.n_components = 3, .solver = Solver::em}).fit(by_row).covariance(),
                 dense.covariance()) <= 1e-7);
}

}  // namespace
}  // namespace lowdim::test
