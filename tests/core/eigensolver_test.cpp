#include <string>
#include <vector>

#include "lowdim/detail/linalg/eigensolver/leading_eigenpairs.hpp"
#include "support/instruction_sets.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

MatrixXd with_eigenvalues(const VectorXd& values) {
  const MatrixXd q = orthonormal(values.size(), values.size(), 5);
  const MatrixXd a = times(q * values.asDiagonal(), q.transpose());
  return (a + a.transpose()) / 2;
}

MatrixXd tridiagonal(const VectorXd& diagonal, const VectorXd& off) {
  MatrixXd a = diagonal.asDiagonal();
  for (Index i = 0; i < off.size(); ++i) a(i, i + 1) = a(i + 1, i) = off(i);
  return a;
}

std::vector<std::pair<std::string, MatrixXd>> hard_matrices(Index n) {
  const auto by_index = [](Index size, auto value) { return VectorXd(VectorXd::NullaryExpr(size, value)); };
  const MatrixXd draws = normal(n, n, 1);
  const MatrixXd random = draws + draws.transpose();
  const VectorXd grades = geometric(n, 1e-12);
  return {
      {"random", random},
      {"huge", random * 1e290},
      {"tiny", random * 1e-290},
      {"zero", MatrixXd::Zero(n, n)},
      {"ones", MatrixXd::Ones(n, n)},
      {"diagonal", MatrixXd(draws.col(0).asDiagonal())},
      {"graded values", with_eigenvalues(geometric(n, 1e-20))},
      {"graded entries", grades.asDiagonal() * random * grades.asDiagonal()},
      {"rising entries", tridiagonal(geometric(n, 1e-30).reverse(), geometric(n, 1e-30).reverse().head(n - 1))},
      {"repeated", with_eigenvalues(by_index(n, [](Index i) { return static_cast<double>(i % 3); }))},
      {"clustered", with_eigenvalues(by_index(n, [](Index i) { return 1 + 1e-13 * static_cast<double>(i); }))},
      {"second difference", tridiagonal(VectorXd::Constant(n, 2), VectorXd::Constant(n - 1, -1))},
      {"glued Wilkinson", tridiagonal(by_index(n, [](Index i) { return static_cast<double>(std::abs(i % 21 - 10)); }),
                                      by_index(n - 1, [](Index i) { return i % 21 == 20 ? 1e-9 : 1.0; }))},
  };
}

void check_pairs(const MatrixXd& a, const VectorXd& expected, const VectorXd& values, const MatrixXd& vectors,
                 double tolerance) {
  const double norm = expected.cwiseAbs().maxCoeff();
  CHECK(distance(values, expected.head(values.size())) <= tolerance * norm);
  CHECK(distance(times(a, vectors), vectors * values.head(vectors.cols()).asDiagonal()) <= tolerance * norm);
  CHECK(orthonormality_error(vectors) <= 1e-13);
}

TEST_CASE("The dense eigensolver agrees with Eigen's") {
  for (const Index n : {1, 2, 3, 4, 5, 20, 21, 24, 25, 49, 130, 301}) {
    for (const auto& named : hard_matrices(n)) {
      CAPTURE(n, named.first);
      const MatrixXd& a = named.second;
      const VectorXd expected = eigenvalues(a);
      MatrixXd lower = a;
      lower.triangularView<Eigen::StrictlyUpper>().setConstant(std::numeric_limits<double>::quiet_NaN());
      for_each_instruction_set([&] {
        const detail::SymmetricEigensolver<double> solver(lower);
        check_pairs(a, expected, solver.values(), solver.vectors(), 1e-13);
      });
    }
  }
}

TEST_CASE("The dense eigensolver converges in float on entries that rise through thirty decades") {
  for (const Index n : {7, 13, 20}) {
    const VectorXd grades = geometric(n, 1e-30).reverse();
    const MatrixXd a = tridiagonal(grades.cwiseProduct(normal(n, 1, 3)), grades.head(n - 1));
    const detail::SymmetricEigensolver<float> solver(a.cast<float>());
    CHECK(distance(solver.values().cast<double>(), eigenvalues(a)) <= 1e-6 * a.norm());
  }
}

TEST_CASE("The dense eigensolver merges in several blocks, on an odd number of threads") {
  const detail::ThreadScope threads(3);
  const MatrixXd draws = normal(700, 700, 2);
  const MatrixXd a = draws + draws.transpose();
  const detail::SymmetricEigensolver<double> solver(a);
  check_pairs(a, eigenvalues(a), solver.values(), solver.vectors(), 1e-13);
}

TEST_CASE("Block Krylov finds the leading pairs and skips no copy") {
  auto matrices = hard_matrices(210);
  std::erase_if(matrices, [](const auto& named) { return named.first == "huge" || named.first == "tiny"; });
  for (const auto& named : matrices) {
    const VectorXd expected = eigenvalues(named.second);
    for (const Index count : {1, 7, 40, 90, 210}) {
      CAPTURE(named.first, count);
      const auto apply = [&](const detail::MatrixView& block, Matrix<double>& image) {
        detail::multiply<double>(detail::into(image), named.second, block);
      };
      detail::BlockKrylov krylov(
          {210, detail::plain_values(210), apply},
          {.precision = detail::precision_of<double>, .tolerance = 1e-10, .factored = false, .max_iterations = 2000});
      const detail::Eigenpairs pairs = krylov.solve([&](const VectorXd&) { return count; });
      REQUIRE(krylov.converged());
      REQUIRE(pairs.values.size() == count);
      check_pairs(named.second, expected, pairs.values, pairs.vectors, 1e-9);
    }
  }
}

TEMPLATE_TEST_CASE("Orthonormalising replaces dependent columns and keeps the others' span", "", float, double) {
  Matrix<TestType> basis = normal(40, 40, 3).cast<TestType>();
  basis.col(3) = basis.col(0) + basis.col(1);
  basis.middleCols(18, 10).setZero();
  const MatrixXd before = basis.template cast<double>();
  detail::Random random(0);
  detail::orthonormalize(basis, {0, 40}, random);
  const MatrixXd after = basis.template cast<double>();
  CHECK(orthonormality_error(after) <= by_scalar<TestType>(1e-14, 2e-6));
  CHECK(times(after.rightCols(23).transpose(), before.leftCols(17)).norm() <= by_scalar<TestType>(1e-13, 1e-4));
}

}  // namespace
}  // namespace lowdim::test
