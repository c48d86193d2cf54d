#include <Eigen/SparseCore>

#include "support/accuracy.hpp"
#include "support/forms.hpp"
#include "support/instruction_sets.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

/// Mostly zeros, with a column of each awkward kind: full and far from zero, nearly full, constant, empty and repeated.
MatrixXd mostly_zeros(Index rows, Index cols, double offset) {
  MatrixXd X = (normal(rows, cols, 1).array() > 1).select(normal(rows, cols, 2), 0);
  X.col(1) = normal(rows, 1, 3).array() + offset;
  X.col(2).tail(rows - 2).array() += 3;
  X.col(3).setConstant(0.3);
  X.col(4).setZero();
  X.col(5) = X.col(0);
  return X;
}

TEMPLATE_TEST_CASE("Sparse input gives the dense fit", "", float, double) {
  const auto shape = GENERATE(std::array<Index, 2>{300, 24}, std::array<Index, 2>{24, 300});
  const bool standardize = GENERATE(false, true);
  const Matrix<TestType> X =
      mostly_zeros(shape[0], shape[1], by_scalar<TestType>(1.7e9, 2e4)).template cast<TestType>();
  const Eigen::SparseMatrix<TestType> by_column = X.sparseView();
  const Eigen::SparseMatrix<TestType, Eigen::RowMajor, long> by_row = by_column;
  const Indices constant = noted(PCA<TestType>().fit(X).report(), Note::Kind::constant_column);
  for_each_instruction_set([&] {
    for (const Solver solver : {Solver::covariance, Solver::gram, Solver::iterative}) {
      for (const Index count : {1, 5, 24}) {
        CAPTURE(shape[0], standardize, solver, count);
        PCA<TestType> pca({.n_components = count, .standardize = standardize, .solver = solver});
        check_accuracy(pca.fit(by_row), X);
        const Matrix<TestType> Z = pca.fit_transform(by_column);
        check_accuracy(pca, X);
        CHECK(noted(pca.report(), Note::Kind::constant_column) == constant);
        const double tolerance = by_scalar<TestType>(1e-13, 1e-5);
        CHECK(relative_distance(Z, pca.transform(X)) <= tolerance);
        CHECK(relative_distance(pca.transform(by_row.topRows(9)), Z.topRows(9)) <= tolerance);
        CHECK(relative_distance(pca.transform(Eigen::SparseVector<TestType>(by_row.row(7).transpose())), Z.row(7)) <=
              tolerance);
      }
    }
  });
}

TEST_CASE("Sparse indices may come in any order, and repeated entries add up") {
  const auto shape = GENERATE(std::array<Index, 2>{300, 24}, std::array<Index, 2>{24, 300});
  const MatrixXd X = mostly_zeros(shape[0], shape[1], 1e6);
  const auto check = [&](const auto& sparse) {
    for (const Solver solver : {Solver::covariance, Solver::gram, Solver::iterative}) {
      const auto pca = PCA<double>({.n_components = 5, .solver = solver}).fit(sparse);
      check_accuracy(pca, X);
      CHECK(relative_distance(pca.transform(sparse), pca.transform(X)) <= 1e-13);
    }
  };
  check(*Shuffled<double, Eigen::RowMajor>(X));
  check(*Shuffled<double, Eigen::ColMajor>(X));
}

TEST_CASE("Sparse matrices of any kind are read, and an index outside the matrix is named") {
  const MatrixXd X = (2 * mostly_zeros(200, 12, 50)).array().round();
  Eigen::SparseMatrix<double, Eigen::RowMajor> uncompressed = X.sparseView();
  uncompressed.reserve(Eigen::VectorXi::Constant(200, 3));
  REQUIRE(!uncompressed.isCompressed());
  check_accuracy(PCA<double>().fit(uncompressed), X);
  check_accuracy(PCA<double>().fit(uncompressed.bottomRows(150)), MatrixXd(X.bottomRows(150)));
  check_accuracy(PCA<double>().fit(uncompressed.leftCols(9)), MatrixXd(X.leftCols(9)));
  check_accuracy(PCA<double>().fit(Eigen::SparseMatrix<long, Eigen::ColMajor, short>(uncompressed.cast<long>())), X);
  const std::array starts{0, 1, 2};
  const std::array indices{0, 7};
  const std::array values{1.0, 2.0};
  const Eigen::Map<const Eigen::SparseMatrix<double, Eigen::RowMajor>> outside(2, 3, 2, starts.data(), indices.data(),
                                                                               values.data());
  check_error<InvalidData>([&] { return PCA<double>().fit(outside); }, {"row 1", "7", "0 to 2"});
}

TEST_CASE("Sparse rows go into moments and batches") {
  const MatrixXd X = mostly_zeros(700, 40, 1e9);
  const Eigen::SparseMatrix<double, Eigen::RowMajor> sparse = X.sparseView();
  const auto moments = Moments<double>().add(sparse.row(0)).add(sparse.middleRows(1, 9)).add(sparse.bottomRows(690));
  CHECK(distance(moments.covariance(), Moments<double>().add(X).covariance()) <= 1e-13);
  for (const Solver solver : {Solver::covariance, Solver::iterative})
    check_accuracy(PCA<double>({.n_components = 6, .solver = solver}).fit(in_batches(sparse, 150)), X);
}

TEST_CASE("A rule that needs more components than can be iterated for is refused early") {
  Eigen::SparseMatrix<double, Eigen::RowMajor> X(30'000, 21'000);
  std::vector<Eigen::Triplet<double>> entries;
  entries.reserve(300'000);
  detail::Random random(1);
  for (int i = 0; i < 300'000; ++i)
    entries.emplace_back(i / 10, static_cast<int>(random.below(X.cols())), random.normal());
  X.setFromTriplets(entries.begin(), entries.end());
  int steps = 0;
  PCA<double> pca({.n_components = VarianceFraction{0.95}, .progress = [&](const Progress&) { return ++steps < 300; }});
  check_error<InvalidOption>([&] { return pca.fit(X); }, {"5000"});
}

TEST_CASE("Large sparse input, on threads and with weights") {
  const MatrixXd X = mostly_zeros(20000, 60, 1e6) * geometric(60, 1e-5).asDiagonal();
  const Eigen::SparseMatrix<double> sparse = X.sparseView();
  const Weights weights{normal(20000, 1, 4).cwiseMax(0)};
  const auto dense = PCA<double>().fit(X, weights);
  for (const Solver solver : {Solver::covariance, Solver::iterative}) {
    const auto pca = PCA<double>({.n_components = 57, .solver = solver, .n_threads = 3}).fit(sparse * 1.0, weights);
    CHECK(distance(pca.explained_variance().cwiseQuotient(dense.explained_variance().head(57)), VectorXd::Ones(57)) <=
          1e-6);
    CHECK(relative_distance(pca.transform(sparse), pca.transform(X)) <= 1e-13);
  }
}

TEST_CASE("Sparse input is never made dense") {
  Eigen::SparseMatrix<double> X(400'000, 300'000);
  for (Index i = 0; i < 40; ++i) X.insert(9000 * i, 7000 * i) = std::pow(0.8, i);
  const auto pca = PCA<double>({.n_components = 2, .center = false}).fit(X);
  CHECK(distance(pca.singular_values(), vector_of({1, 0.8})) <= 1e-9);
  check_error<InvalidData>([&] { return pca.transform(Eigen::SparseMatrix<double>(3, 5)); }, {"5", "300000"});
  check_error<InvalidOption>([&] { return PCA<double>({.solver = Solver::svd}).fit(X); }, {"svd", "dense"});
  X.insert(17, 4) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return PCA<double>().fit(X); }, {"row 17", "column 4"});
}

TEST_CASE("Sparse rows are whitened as dense ones are") {
  const Eigen::SparseMatrix<double> sparse = normal(40, 6, 1).sparseView(1, 0.8);
  const auto pca = PCA<double>({.n_components = 3, .whiten = true}).fit(sparse);
  CHECK(distance(pca.transform(sparse), pca.transform(MatrixXd(sparse))) <= 1e-12);
}

TEST_CASE("Small components of many sparse rows are refined from all of them") {
  MatrixXd X = normal(20'000, 66, 1);
  X = (X.array() > 1.5).select(X, 0);
  X.rightCols(64) *= 1e-6;
  const Eigen::SparseMatrix<double> sparse = X.sparseView(0, 0);
  PCA<double> pca({.solver = Solver::covariance});
  const VectorXd expected = pca.fit(X).explained_variance().tail(64);
  CHECK(relative_distance(pca.fit(sparse).explained_variance().tail(64), expected) <= 1e-6);
}

}  // namespace
}  // namespace lowdim::test
