#include "kernel/brute_force.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Kernel PCA in float agrees with the formula, in any units and far from the origin") {
  const MatrixXd digits = digit_images().topRows(700);
  const KernelCase rbf = kernel_cases()[1];
  const MatrixXd K = doubly_centred(kernel_matrix(rbf.formula, digits, digits)) / 699;
  for (const double unit : {1.0, 0x1p-30, 0x1p30}) {
    CAPTURE(unit);
    const MatrixXd X = unit * (digits.array() + 1e5);
    KernelPCA<float> model({.n_components = 4, .kernel = RBF{1e-3 / unit / unit}});
    const MatrixXd Z = model.fit(X).transform(X).cast<double>();
    const VectorXd variances = model.explained_variance().cast<double>();
    CHECK(model.report().solver == Solver::iterative);
    CHECK(relative_distance(times(K, Z), Z * variances.asDiagonal()) <= 1e-5);
    CHECK(relative_distance(Z.colwise().squaredNorm().transpose() / 699, variances) <= 1e-5);
    MatrixXd distant = X.topRows(9);
    distant.row(0).setConstant(1e100);
    distant.row(1).setConstant(1e7 * unit);
    const Eigen::MatrixXf scores = model.transform(distant);
    CHECK(distance(scores.row(0), scores.row(1)) <= 1e-6);
  }
}

TEST_CASE("Variances that floats would blur are found in double") {
  const MatrixXd X = normal(700, 2, 1) * vector_of({1, 1e-3}).asDiagonal();
  const KernelPCAOptions options{.n_components = 6, .kernel = RBF{1e-3}};
  const auto exact = KernelPCA<double>(options).fit(X);
  const auto model = KernelPCA<float>(options).fit(X);
  REQUIRE(exact.explained_variance()(3) < 1e-6 * exact.explained_variance()(0));
  for (Index l = 0; l < 4; ++l) {
    CHECK(relative_distance(model.explained_variance().row(l), exact.explained_variance().row(l)) <= 1e-6);
    CHECK(relative_distance(model.transform(X).col(l), exact.transform(X).col(l)) <= 1e-5);
  }
}

TEST_CASE("Many new rows, which meet the points packed, get the scores of a few") {
  const MatrixXd X = digit_images().topRows(70);
  const MatrixXd many = digit_images().replicate(2, 1);
  for (const KernelCase& kind : kernel_cases()) {
    const auto model = KernelPCA<double>({.n_components = 3, .kernel = kind.kernel}).fit(X);
    CHECK(relative_distance(model.transform(many).bottomRows(9), model.transform(many.bottomRows(9))) <= 1e-12);
  }
}

}  // namespace
}  // namespace lowdim::test
