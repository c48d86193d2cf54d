// Published values, and those of scikit-learn and R.

#include "csv.hpp"
#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

MatrixXd reference(const std::string& name) { return read_csv("tests/data/reference/" + name + ".csv").values; }

TEMPLATE_TEST_CASE("Lindsay Smith's tutorial", "", float, double) {
  const MatrixXd X = MatrixXd{
      {2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2, 1, 1.5, 1.1},
      {2.4, 0.7, 2.9, 2.2, 3, 2.7, 1.6, 1.1, 1.6,
       0.9}}.transpose();
  const double digits = by_scalar<TestType>(1e-8, 1e-6);
  for (const Solver solver : every_route) {
    PCA<TestType> pca({.solver = solver});
    const Matrix<TestType> Z = pca.fit_transform(X);
    CHECK(pca.report().solver == solver);
    CHECK(distance(pca.explained_variance(), vector_of({1.28402771, 0.0490834})) <= digits);
    CHECK(distance(pca.components().col(0), vector_of({0.6778734, 0.73517866})) <= digits);
    CHECK(distance(Z.row(0).transpose(), vector_of({0.82797019, 0.17511531})) <= digits);
    CHECK(distance(pca.inverse_transform(Z), X) <= digits);
  }
}

TEMPLATE_TEST_CASE("The digits", "", float, double) {
  const MatrixXd X = read_csv("examples/data/digits.csv").values.leftCols(64);
  const auto all = PCA<TestType>().fit(X);
  CHECK(relative_distance(all.explained_variance().head(3), vector_of({179.0069301, 163.71774688, 141.78843909})) <=
        by_scalar<TestType>(1e-10, 1e-6));
  CHECK(all.n_components() == 64);
  CHECK(all.spectrum().rank() == 61);
  CHECK(noted(all.report(), Note::Kind::lost_rank) == Indices{61});
  CHECK(noted(all.report(), Note::Kind::constant_column) == Indices{0, 32, 39});

  for (const Solver solver : {Solver::automatic, Solver::iterative, Solver::svd}) {
    CAPTURE(solver);
    CHECK(PCA<TestType>({.n_components = VarianceFraction{0.95}, .solver = solver}).fit(X).n_components() == 29);
    CHECK(PCA<TestType>({.n_components = VarianceFraction{1}, .solver = solver}).fit(X).n_components() == 61);
    const auto pca = PCA<TestType>({.n_components = 10, .whiten = true, .solver = solver}).fit(X.topRows(1500));
    const double tolerance = by_scalar<TestType>(1e-8, 1e-4);
    const MatrixXd variances = reference("pca_digits_variances");
    const Matrix<TestType> Z = pca.transform(X.middleRows(1500, 10));
    CHECK(distance(pca.components(), reference("pca_digits_components")) <= tolerance);
    CHECK(relative_distance(pca.explained_variance(), variances.col(0)) <= tolerance);
    CHECK(relative_distance(pca.explained_variance_ratio(), variances.col(1)) <= tolerance);
    CHECK(relative_distance(pca.singular_values(), variances.col(2)) <= tolerance);
    CHECK(relative_distance(Z, reference("pca_digits_scores")) <= tolerance);
    CHECK(relative_distance(pca.inverse_transform(Z), reference("pca_digits_restored")) <= tolerance);
  }
}

TEMPLATE_TEST_CASE("R's prcomp of USArrests", "", float, double) {
  const MatrixXd X = read_csv("tests/data/usarrests.csv").values;
  const double tolerance = by_scalar<TestType>(1e-8, 2e-5);
  CHECK(distance(PCA<TestType>({.standardize = true}).fit(X).explained_variance().cwiseSqrt(),
                 vector_of({1.57487827, 0.99486941, 0.59712912, 0.41644938})) <= tolerance);
  const int center = GENERATE(0, 1);
  const int scale = GENERATE(0, 1);
  const MatrixXd expected = reference(detail::concat("prcomp_center", center, "_scale", scale));
  for (const Solver solver : every_route) {
    CAPTURE(center, scale, solver);
    const auto pca = PCA<TestType>({.center = center == 1, .standardize = scale == 1, .solver = solver}).fit(X);
    const MatrixXd W = pca.components().template cast<double>();
    const VectorXd signs = W.cwiseProduct(expected.middleRows(1, 4)).colwise().sum().cwiseSign();
    CHECK(relative_distance(pca.explained_variance().cwiseSqrt(), expected.row(0).transpose()) <= tolerance);
    CHECK(distance(W, expected.middleRows(1, 4) * signs.asDiagonal()) <= tolerance);
    CHECK(relative_distance(pca.transform(X.topRows(5)), expected.bottomRows(5) * signs.asDiagonal()) <= tolerance);
  }
}

}  // namespace
}  // namespace lowdim::test
