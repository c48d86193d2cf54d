// Ordinary inputs that are easy to get wrong, on every route.

#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("An offset costs no accuracy") {
  const Solver solver = GENERATE(from_range(every_route));
  CAPTURE(solver);
  const Eigen::MatrixXf alternating = Eigen::MatrixXf{{20003, 20000}, {20000, 20004}}.replicate(20, 1);
  const auto pca = PCA<float>({.solver = solver}).fit(alternating);
  CHECK(distance(pca.explained_variance(), vector_of({6.410256, 0})) <= 1e-5);
  CHECK(distance(pca.components().col(0), vector_of({-0.6, 0.8})) <= 1e-6);

  const MatrixXd X = normal(500, 3, 1) * vector_of({3, 2, 1}).asDiagonal();
  const MatrixXd timestamps = X.array() + 1.7e9;
  const auto near = PCA<double>({.solver = solver}).fit(X);
  CHECK(distance(PCA<double>({.solver = solver}).fit(timestamps).explained_variance(), near.explained_variance()) <=
        1e-6);
  // A float cannot hold these values, but it can hold them centred.
  CHECK(distance(PCA<float>({.solver = solver}).fit_transform(timestamps), near.transform(X)) <= 1e-4);
}

TEST_CASE("Components far below the largest still whiten to unit variance") {
  const Solver solver = GENERATE(from_range(every_route));
  const auto shape =
      GENERATE(std::array<Index, 3>{600, 8, 8}, std::array<Index, 3>{600, 9, 9}, std::array<Index, 3>{30, 400, 9});
  CAPTURE(solver, shape[0], shape[1]);
  const Index rank = shape[2];
  const MatrixXd X = with_singular_values(shape[0], shape[1], geometric(rank, std::pow(0.1, rank - 1)), 2);
  const MatrixXd Z = PCA<double>({.n_components = rank, .whiten = true, .solver = solver}).fit_transform(X);
  const MatrixXd covariance = times(Z.transpose(), Z) / static_cast<double>(X.rows() - 1);
  CHECK(distance(covariance.diagonal(), VectorXd::Ones(rank)) <= 1e-6);
  // Scores i and j correlate by up to ε σ₁² / (σᵢ σⱼ), where σᵢ is the last that the first pass resolves.
  CHECK(distance(covariance, MatrixXd::Identity(rank, rank)) <= 2.2e-16 / (1e-3 * 1e-8));
}

TEMPLATE_TEST_CASE("A flat spectrum gives the true leading direction, every time", "", float, double) {
  const Matrix<TestType> X = normal(150, 900, 3).cast<TestType>();
  const MatrixXd T = centred(X.template cast<double>());
  const VectorXd singular = singular_values(T);
  for (const Solver solver : {Solver::automatic, Solver::iterative}) {
    PCA<TestType> pca({.n_components = 1, .solver = solver});
    const Matrix<TestType> first = pca.fit(X).components();
    check_accuracy(pca.fit(X), T, singular);
    CHECK(distance(pca.components(), first) == 0);
  }
}

TEMPLATE_TEST_CASE("A share that is reached exactly is reached", "", float, double) {
  const MatrixXd half = vector_of({4, 3, 2, 1}).cwiseSqrt().asDiagonal();
  const Matrix<TestType> X = (MatrixXd(8, 4) << half, -half).finished().cast<TestType>();
  for (const Solver solver : every_route) {
    CHECK(PCA<TestType>({.n_components = VarianceFraction{0.8}, .solver = solver}).fit(X).n_components() == 3);
    const auto pca = PCA<TestType>({.n_components = VarianceFraction{0.7}, .solver = solver}).fit(X);
    CHECK(distance(pca.explained_variance_ratio(), vector_of({0.4, 0.3})) <= 1e-6);
  }
}

TEMPLATE_TEST_CASE("Identical rows have no variance", "", float, double) {
  const Solver solver = GENERATE(from_range(every_route));
  const bool scaled = GENERATE(false, true);
  const MatrixXd X = MatrixXd{{0.1, 0.3, -7e5}}.replicate(5, 1);
  PCA<TestType> pca({.standardize = scaled, .whiten = scaled, .solver = solver});
  CHECK(distance(pca.fit_transform(X), MatrixXd::Zero(5, 3)) <= 1e-9);
  CHECK(distance(pca.explained_variance(), VectorXd::Zero(3)) == 0);
  CHECK(distance(pca.explained_variance_ratio(), VectorXd::Zero(3)) == 0);
  CHECK(orthonormality_error(pca.components().template cast<double>()) <= Promise<TestType>::orthonormality);
  CHECK(noted(pca.report(), Note::Kind::lost_rank) == Indices{0});
  CHECK(PCA<TestType>({.n_components = VarianceFraction{0.9}, .solver = solver}).fit(X).n_components() == 1);
}

TEMPLATE_TEST_CASE("Very wide data takes the Gram matrix", "", float, double) {
  const Matrix<TestType> X = normal(10, 262144, 4).cast<TestType>();
  const auto pca = PCA<TestType>().fit(X);
  CHECK(pca.report().solver == Solver::gram);
  CHECK(pca.n_components() == 9);
  check_accuracy(pca, X);
  check_error<InvalidOption>([&] { return PCA<TestType>({.solver = Solver::covariance}).fit(X); }, {"262144", "20000"});
}

TEMPLATE_TEST_CASE("Directions past the rank are orthonormal and whiten to zero", "", float, double) {
  const Solver solver = GENERATE(from_range(every_route));
  const Index count = GENERATE(3, 5);
  CAPTURE(solver, count);
  const Matrix<TestType> X = vector_of({1, 2.5, -3, 0.1, 7}).replicate(1, 8).cast<TestType>();
  PCA<TestType> pca({.n_components = count, .whiten = true, .solver = solver});
  const Matrix<TestType> Z = pca.fit_transform(X);
  check_accuracy(pca, X);
  CHECK(pca.spectrum().rank() == 1);
  CHECK(distance(Z.rightCols(count - 1), MatrixXd::Zero(5, count - 1)) == 0);
  CHECK(distance(pca.inverse_transform(Z), X) <= by_scalar<TestType>(1e-13, 1e-5));
}

TEMPLATE_TEST_CASE("Standardising tells a constant column from a tiny one", "", float, double) {
  const Solver solver = GENERATE(from_range(every_route));
  MatrixXd raw = normal(60, 3, 5) * vector_of({0, 1e-12, 1}).asDiagonal();
  raw.col(0).setConstant(0.3);
  const Matrix<TestType> X = raw.cast<TestType>();
  const auto pca =
      PCA<TestType>({.standardize = true, .solver = solver, .feature_names = {"flat", "tiny", "plain"}}).fit(X);
  check_accuracy(pca, X);
  CHECK(noted(pca.report(), Note::Kind::constant_column) == Indices{0});
  CHECK(pca.report().notes[0].text == "column 0 (flat) is constant");
  CHECK(distance(pca.components().row(0).head(2), MatrixXd::Zero(1, 2)) == 0);
  CHECK(pca.scale()(0) == 1);
  // Two standardised columns tie exactly, so the first decides the sign.
  CHECK(distance(pca.components().row(1).head(2), MatrixXd::Constant(1, 2, std::sqrt(0.5))) <= 1e-5);

  raw(7, 0) = 0.1 + 0.2;
  CHECK(PCA<TestType>({.standardize = true, .solver = solver}).fit(raw).spectrum().rank() == 2);
}

TEST_CASE("Data that the scalar cannot square is refused") {
  const MatrixXd X = normal(20, 3, 6);
  check_error<InvalidData>([&] { return PCA<double>().fit(MatrixXd(X * 1e200)); }, {"rescale"});
  check_error<InvalidData>([&] { return PCA<double>().fit(MatrixXd(X * 1e-200)); }, {"rescale"});
  check_error<InvalidData>([&] { return PCA<float>().fit(MatrixXd(X * 1e25)); }, {"float"});
  check_error<InvalidData>([&] { return PCA<float>().fit(MatrixXd(X * 1e-25)); }, {"float"});
  check_error<InvalidData>([&] { return PCA<double>().fit(MatrixXd(X * 1e25)).cast<float>(); }, {"float"});
  check_error<InvalidData>([&] { return PCA<float>().fit(X).transform(MatrixXd(X * 1e100)); }, {"overflows"});
}

}  // namespace
}  // namespace lowdim::test
