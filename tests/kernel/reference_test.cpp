#include <numbers>

#include "kernel/brute_force.hpp"
#include "lowdim/pca.hpp"
#include "support/instruction_sets.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("Every kernel matches scikit-learn's dense solver on new rows", "", float, double) {
  const MatrixXd reference = read_csv("tests/data/reference/kernel_pca_digits.csv").values;
  const MatrixXd train = digit_images().topRows(300);
  const MatrixXd fresh = digit_images().middleRows(1500, 8);
  Index column = 0;
  for (const KernelCase& kind : kernel_cases()) {
    CAPTURE(detail::describe_kernel(kind.kernel));
    const auto check = [&](const KernelPCAOptions& options, const MatrixXd& X, const MatrixXd& X_new) {
      KernelPCA<TestType> model(options);
      const Matrix<TestType> scores = model.fit_transform(X);
      const double tolerance = by_scalar<TestType>(1e-8, 1e-6);
      CHECK(relative_distance(model.explained_variance().transpose(), reference.block(0, column, 1, 5)) < tolerance);
      CHECK(relative_distance(model.transform(X_new), reference.block(1, column, 8, 5)) < tolerance);
      CHECK(relative_distance(model.transform(X), scores) < tolerance);
    };
    for_each_instruction_set(
        [&] { check({.n_components = 5, .kernel = kind.kernel, .solver = Solver::gram}, train, fresh); });
    check({.n_components = 5, .kernel = kind.kernel, .solver = Solver::iterative}, train, fresh);
    check({.n_components = 5, .kernel = kind.formula}, train, fresh);
    check({.n_components = 5, .kernel = Precomputed{}}, kernel_matrix(kind.formula, train, train),
          kernel_matrix(kind.formula, fresh, train));
    column += 5;
  }
}

TEST_CASE("The linear kernel is PCA up to signs, and its pre-images are exact") {
  const MatrixXd X = normal(80, 3, 1).array() + 5;
  const auto model = KernelPCA<double>({.kernel = Linear{}}).fit(X);
  const auto pca = PCA<double>().fit(X);
  REQUIRE(model.n_components() == 3);
  CHECK(relative_distance(model.explained_variance_ratio(), pca.explained_variance_ratio()) < 1e-12);
  const MatrixXd fresh = normal(7, 3, 2);
  CHECK(distance(model.transform(fresh).cwiseAbs(), pca.transform(fresh).cwiseAbs()) < 1e-11);
  CHECK(distance(model.inverse_transform(model.transform(X)), X) < 1e-12);
  CHECK(distance(model.inverse_transform(model.transform(fresh)), fresh) < 1e-12);
}

TEST_CASE("Iteration skips no copy of a repeated eigenvalue") {
  const Eigen::ArrayXd angles = Eigen::ArrayXd::LinSpaced(200, 0, 199) * (2 * std::numbers::pi / 200);
  MatrixXd circle(200, 2);
  circle << angles.cos(), angles.sin();
  const auto model =
      KernelPCA<double>({.n_components = 4, .kernel = RBF{.gamma = 1}, .solver = Solver::iterative}).fit(circle);
  CHECK(model.report().solver == Solver::iterative);
  CHECK(distance(model.explained_variance(), vector_of({0.21635104, 0.21635104, 0.09370757, 0.09370757})) < 1e-8);
}

TEST_CASE("An indefinite kernel gives its positive part, by value, with a note") {
  const MatrixXd X = normal(150, 4, 3);
  const VectorXd expected =
      kernel_variances([](const VectorXd& x, const VectorXd& y) { return std::tanh(2 * x.dot(y) + 1); }, X);
  REQUIRE(-expected.minCoeff() > expected(9));
  for (const Solver solver : {Solver::gram, Solver::iterative}) {
    const auto model = KernelPCA<double>({.n_components = 10, .kernel = Sigmoid{.gamma = 2}, .solver = solver}).fit(X);
    CHECK(relative_distance(model.explained_variance(), expected.head(10)) < 1e-9);
    CHECK(noted(model.report(), Note::Kind::negative_eigenvalues).size() == 1);
  }
  const auto all = KernelPCA<double>({.kernel = Sigmoid{.gamma = 2}}).fit(X);
  CHECK(all.n_components() == (expected.array() > 1e-12).count());
  CHECK(std::abs(all.spectrum().total_variance - expected.cwiseMax(0).sum()) < 1e-10);
  const auto landmarks =
      KernelPCA<double>({.n_components = 3, .kernel = Sigmoid{.gamma = 2}, .n_landmarks = 100}).fit(X);
  CHECK(noted(landmarks.report(), Note::Kind::negative_eigenvalues).size() == 1);
}

TEST_CASE("RBF pre-images of held-out digits beat PCA's reconstruction") {
  const MatrixXd train = digit_images().topRows(1000);
  const MatrixXd held_out = digit_images().bottomRows(797);
  for (const int count : {2, 10, 20}) {
    const auto model = KernelPCA<double>({.n_components = count}).fit(train);
    const double error = (model.inverse_transform(model.transform(held_out)) - held_out).squaredNorm() / 797;
    CHECK(error <
          (count == 2 ? 0.9 : 0.7) * PCA<double>({.n_components = count}).fit(train).reconstruction_error(held_out));
  }
}

/// Landmarks take each component's sign from their own scores.
double distance_up_to_signs(const MatrixXd& actual, const MatrixXd& expected) {
  return relative_distance(actual * actual.cwiseProduct(expected).colwise().sum().cwiseSign().asDiagonal(), expected);
}

TEST_CASE("Landmarks approach the exact fit, and depend on the seed") {
  const MatrixXd X = normal(2500, 2, 4) * vector_of({2, 1}).asDiagonal();
  const MatrixXd fresh = normal(20, 2, 5);
  const auto exact = KernelPCA<double>({.n_components = 4}).fit(X);
  CHECK(exact.report().solver == Solver::iterative);
  const auto with = [&](Index landmarks, std::uint64_t seed) {
    return KernelPCA<double>({.n_components = 4, .n_landmarks = landmarks, .seed = seed}).fit(X);
  };
  const auto close = with(300, 0);
  CHECK(relative_distance(close.explained_variance(), exact.explained_variance()) < 1e-4);
  CHECK(distance_up_to_signs(close.transform(fresh), exact.transform(fresh)) < 1e-4);
  CHECK(std::abs(close.spectrum().total_variance / exact.spectrum().total_variance - 1) < 1e-3);
  CHECK((close.inverse_transform(close.transform(fresh)) - fresh).squaredNorm() < 0.01 * fresh.squaredNorm());
  CHECK(distance(with(2500, 0).transform(fresh), exact.transform(fresh)) == 0);

  // However coarse, they are principal components of the training rows: centred and uncorrelated.
  const auto coarse = with(8, 1);
  const MatrixXd Z = coarse.transform(X);
  CHECK(distance(times(Z.transpose(), Z) / 2499, MatrixXd(coarse.explained_variance().asDiagonal())) < 1e-10);
  CHECK((coarse.explained_variance().array() < exact.explained_variance().array()).all());
  CHECK(distance(with(8, 2).transform(X), Z) > 1e-3);
}

TEST_CASE("Landmarks are exact for a kernel whose feature space they span") {
  const MatrixXd X = normal(400, 3, 6).array() + 1;
  for (const Kernel& kernel : {Kernel(Linear{}), Kernel(Polynomial{.degree = 2}), Kernel(Cosine{})}) {
    const auto exact = KernelPCA<double>({.kernel = kernel}).fit(X);
    const auto model = KernelPCA<double>({.kernel = kernel, .n_landmarks = 30}).fit(X);
    CHECK(distance_up_to_signs(model.transform(X), exact.transform(X)) < 1e-8);
  }
}

}  // namespace
}  // namespace lowdim::test
