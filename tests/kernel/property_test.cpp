#include <Eigen/SparseCore>

#include "kernel/brute_force.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"
#include "support/instruction_sets.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Random shapes solve the centred kernel matrix's eigenproblem") {
  detail::Random random(1);
  for (std::uint64_t trial = 0; trial < 24; ++trial) {
    const KernelCase kind = kernel_cases()[trial % 6];
    const MatrixXd X =
        4 * normal(3 + random.below(trial < 18 ? 40 : 300), 2 + random.below(trial % 4 == 0 ? 300 : 9), trial);
    const Index count = 1 + random.below(std::min<Index>(X.rows() - 1, 12));
    CAPTURE(trial, X.rows(), X.cols(), count);
    const Solver solver = random.below(2) == 0 ? Solver::gram : Solver::iterative;
    KernelPCA<double> model({.n_components = count, .kernel = kind.kernel, .solver = solver});
    const MatrixXd Z = model.fit_transform(X);
    const VectorXd expected = kernel_variances(kind.formula, X).head(count).cwiseMax(0);
    CHECK(relative_distance(model.explained_variance(), expected) < 1e-9);
    const MatrixXd K = doubly_centred(kernel_matrix(kind.formula, X, X)) / static_cast<double>(X.rows() - 1);
    CHECK(relative_distance(times(K, Z), Z * expected.asDiagonal()) < 1e-8);
    CHECK(relative_distance(model.transform(X), Z) < 1e-7);
  }
}

TEST_CASE("There can be more components than features, and a rule can choose them") {
  const MatrixXd X = normal(600, 2, 2);
  const auto model = KernelPCA<double>({.n_components = 12}).fit(X);
  CHECK(model.explained_variance().minCoeff() > 0);
  const auto all = KernelPCA<double>().fit(X);
  CHECK(all.spectrum().complete);
  CHECK(all.n_components() == all.spectrum().rank());
  for (const Solver solver : {Solver::automatic, Solver::gram, Solver::iterative}) {
    const auto chosen = KernelPCA<double>({.n_components = VarianceFraction{0.99}, .solver = solver}).fit(X);
    CHECK(chosen.n_components() == select(all.spectrum(), VarianceFraction{0.99}).n_components);
    CHECK(chosen.n_components() > 2);
  }
}

TEST_CASE("An unset gamma makes units irrelevant, and equals that value given") {
  const MatrixXd X = normal(60, 4, 3).array() + 1;
  for (const Kernel& kernel : {Kernel(RBF{}), Kernel(Polynomial{}), Kernel(Sigmoid{}), Kernel(Laplacian{})}) {
    CAPTURE(detail::describe_kernel(kernel));
    KernelPCA<double> model({.n_components = 3, .kernel = kernel});
    const MatrixXd Z = model.fit_transform(X);
    KernelPCA<double> given({.n_components = 3, .kernel = model.kernel()});
    CHECK(distance(given.fit_transform(X), Z) == 0);
    CHECK(distance(given.inverse_transform(Z), model.inverse_transform(Z)) == 0);
    for (const double unit : {1e-100, 1e100}) {
      KernelPCA<double> scaled({.n_components = 3, .kernel = kernel});
      CHECK(distance(scaled.fit_transform(MatrixXd(X * unit)), Z) < 1e-11);
      CHECK(distance(scaled.inverse_transform(Z) / unit, model.inverse_transform(Z)) < 1e-9);
    }
  }
  const double mean_squared_distance = 2 * centred(X).squaredNorm() / 59;
  CHECK(std::abs(KernelPCA<double>().fit(X).gamma() * mean_squared_distance - 1) < 1e-12);
}

TEMPLATE_TEST_CASE("Distances stay right far from the origin", "", float, double) {
  const MatrixXd near = (8 * normal(90, 3, 4)).array().round();
  const Matrix<TestType> far = (near.array() + by_scalar<TestType>(1.7e12, 1e6)).template cast<TestType>();
  for (const Kernel& kernel : {Kernel(RBF{}), Kernel(Linear{}), Kernel(Laplacian{})}) {
    const KernelPCAOptions options{.n_components = 3, .kernel = kernel};
    CHECK(relative_distance(KernelPCA<TestType>(options).fit(far).transform(far),
                            KernelPCA<double>(options).fit_transform(near)) < by_scalar<TestType>(1e-10, 1e-6));
  }
}

TEST_CASE("Distances stay right in clusters that are far apart") {
  MatrixXd X = normal(100, 3, 5);
  X.topRows(40).array() += 1e8;
  const VectorXd expected =
      kernel_variances([](const VectorXd& x, const VectorXd& y) { return std::exp(-(x - y).squaredNorm()); }, X);
  for_each_instruction_set([&] {
    const auto model = KernelPCA<double>({.n_components = 6, .kernel = RBF{1}}).fit(X);
    CHECK(relative_distance(model.explained_variance(), expected.head(6)) < 1e-7);
  });
}

TEST_CASE("A very wide RBF kernel tends to the linear one") {
  const MatrixXd X = normal(50, 3, 6);
  const MatrixXd Z = KernelPCA<double>({.n_components = 3, .kernel = RBF{0.5e-20}}).fit(X).transform(X);
  CHECK(relative_distance(Z * 1e10, KernelPCA<double>({.kernel = Linear{}}).fit_transform(X)) < 1e-10);
}

TEST_CASE("Fewer, as many and more new rows than training rows equal the rows one at a time") {
  const auto model = KernelPCA<double>({.n_components = 4}).fit(normal(30, 5, 7));
  for (const Index count : {7, 30, 4500}) {
    const MatrixXd fresh = normal(count, 5, 8);
    MatrixXd expected(count, 4);
    for (Index i = 0; i < count; ++i) expected.row(i) = model.transform(fresh.row(i));
    CHECK(distance(model.transform(fresh), expected) < 1e-12);
  }
}

TEST_CASE("Components past the rank are zero, with a note") {
  const MatrixXd repeated = normal(3, 4, 9).replicate(100, 1);
  const MatrixXd identical = MatrixXd::Constant(300, 4, 0.3);
  for (const Kernel& kernel :
       {Kernel(RBF{}), Kernel(Linear{}), Kernel(Polynomial{}), Kernel(Laplacian{}), Kernel(Cosine{})}) {
    for (const Solver solver : {Solver::gram, Solver::iterative}) {
      for (const Index landmarks : {50, 300}) {
        CAPTURE(detail::describe_kernel(kernel), solver, landmarks);
        KernelPCA<double> model({.n_components = 5, .kernel = kernel, .n_landmarks = landmarks, .solver = solver});
        CHECK(model.fit(repeated).transform(repeated).rightCols(3).isZero(0));
        CHECK(noted(model.report(), Note::Kind::lost_rank) == Indices{2});
        const MatrixXd Z = model.fit(identical).transform(repeated);
        CHECK(Z.isZero(0));
        CHECK(distance(model.inverse_transform(Z), identical) < 1e-14);
      }
    }
  }
}

TEST_CASE("KernelPCA refuses what it cannot do, and says why") {
  const MatrixXd X = normal(40, 3, 10);
  const auto fitting = [](const KernelPCAOptions& options, const MatrixXd& data) {
    return [=] { return KernelPCA<double>(options).fit(data); };
  };
  check_error<InvalidOption>(fitting({}, MatrixXd::Zero(20'001, 2)), {"20001", "n_landmarks"});
  check_error<InvalidOption>(fitting({.n_components = 40}, X), {"40", "39"});
  check_error<InvalidOption>(fitting({.n_components = 10, .n_landmarks = 10}, X), {"10 landmarks", "9"});
  check_error<InvalidOption>(fitting({.n_landmarks = 1}, X), {"n_landmarks", "1"});
  check_error<InvalidOption>(fitting({.kernel = RBF{-1}}, X), {"gamma", "-1"});
  check_error<InvalidOption>(fitting({.kernel = Polynomial{0}}, X), {"degree", "0"});
  check_error<InvalidOption>(fitting({.kernel = Sigmoid{.coef0 = std::nan("")}}, X), {"coef0"});
  check_error<InvalidOption>(fitting({.kernel = KernelFunction{}}, X), {"empty"});
  check_error<InvalidOption>(fitting({.solver = Solver::svd}, X), {"svd"});
  check_error<InvalidData>(fitting({.kernel = Polynomial{900, 10}}, X), {"polynomial", "too large"});
  const auto not_a_number = [](const auto& x, const auto& y) { return std::sqrt(x.dot(y)); };
  check_error<InvalidData>(fitting({.kernel = not_a_number}, X), {"callable", "NaN"});
  KernelPCAOptions hurried{.n_components = 2, .kernel = Laplacian{}, .solver = Solver::iterative, .max_iterations = 1};
  check_error<NotConverged>(fitting(hurried, X), {"max_iterations"});
  hurried.accept_unconverged = true;
  CHECK(!fitting(hurried, X)().report().converged);

  MatrixXd K = times(X, X.transpose());
  const KernelPCAOptions given{.n_components = 2, .kernel = Precomputed{}};
  const auto model = fitting(given, K)();
  CHECK(KernelPCA<float>({.kernel = Precomputed{}}).fit(Eigen::MatrixXf(K.cast<float>())).n_components() == 3);
  check_error<InvalidOption>([&] { return model.inverse_transform(model.transform(K)); }, {"pre-image"});
  check_error<InvalidData>([&] { return model.transform(X); }, {"3", "40"});
  check_error<InvalidData>(fitting(given, X), {"40 x 3"});
  check_error<InvalidOption>(fitting({.kernel = Precomputed{}, .n_landmarks = 5}, K), {"n_landmarks"});
  K(7, 2) += 1;
  check_error<InvalidData>(fitting(given, K), {"row 7", "symmetric"});
  K(2, 7) = std::nan("");
  check_error<InvalidData>(fitting(given, K), {"row 2", "column 7"});
  check_error<InvalidData>([&] { return model.transform(K); }, {"row 2", "column 7"});
}

TEST_CASE("The blocked Cholesky solver leaves no residual") {
  for (const Index n : {1, 192, 450}) {
    const MatrixXd root = normal(n, n, 11);
    const MatrixXd A = times(root, root.transpose()) + MatrixXd::Identity(n, n);
    const MatrixXd B = normal(n, 5, 12);
    MatrixXd solution = B;
    detail::solve_positive_definite(A.triangularView<Eigen::Lower>(), solution);
    CHECK(distance(times(A, solution), B) < 1e-10);
  }
}

TEST_CASE("The vectorised exponential and tanh are right to a few units in the last place") {
  const VectorXd x = geometric(2001, 1e-12) * 900;
  for_each_instruction_set([&] {
    VectorXd decay = x;
    VectorXd tanh = -x;
    detail::elementwise<double>(x.size(), detail::DecayFormula<double>{decay.data(), 1});
    detail::elementwise<double>(x.size(), detail::ProductFormula{tanh.data(), 1, 0, 0});
    double worst = 0;
    for (Index i = 0; i < x.size(); ++i) {
      worst = std::max({worst, std::abs(decay(i) / std::expm1(-x(i)) - 1), std::abs(tanh(i) / std::tanh(-x(i)) - 1)});
    }
    CHECK(worst < 1e-15);
  });
}

TEST_CASE("An unset gamma follows each kernel's own measure of size") {
  const MatrixXd X = normal(30, 4, 1).array() + 2;
  const auto gamma = [&](const Kernel& kernel) { return KernelPCA<double>({.kernel = kernel}).fit(X).gamma(); };
  CHECK(std::abs(gamma(Polynomial{}) * X.squaredNorm() / 30 - 1) < 1e-12);
  CHECK(std::abs(gamma(Sigmoid{}) * X.squaredNorm() / 30 - 1) < 1e-12);
  CHECK(std::abs(gamma(Laplacian{}) * centred(X).colwise().norm().sum() / std::sqrt(29) - 1) < 1e-12);
}

TEST_CASE("Sparse rows give the kernel PCA of the same rows when dense") {
  const MatrixXd X = normal(60, 7, 13).cwiseMax(0);
  const Eigen::SparseMatrix<double> by_column = X.sparseView();
  const Eigen::SparseMatrix<double, Eigen::RowMajor> by_row = by_column;
  for (const KernelCase& kind : kernel_cases()) {
    for (const Index landmarks : {20, 60}) {
      CAPTURE(detail::describe_kernel(kind.kernel), landmarks);
      KernelPCA<double> model({.n_components = 3, .kernel = kind.kernel, .n_landmarks = landmarks});
      const MatrixXd Z = model.fit_transform(X);
      CHECK(relative_distance(model.fit_transform(by_column), Z) < 1e-9);
      CHECK(relative_distance(model.fit(by_row).transform(by_column), Z) < 1e-9);
    }
  }
  const MatrixXd K = times(X, X.transpose());
  KernelPCA<double> given({.n_components = 3, .kernel = Precomputed{}});
  const MatrixXd Z = given.fit_transform(K);
  CHECK(relative_distance(given.fit(K.sparseView()).transform(K.sparseView()), Z) < 1e-9);
}

TEST_CASE("A truncated kernel PCA is the fit with fewer components, and learns its own pre-images") {
  const MatrixXd X = normal(50, 4, 14);
  for (const Index landmarks : {20, 50}) {
    const auto whole = KernelPCA<double>({.n_components = 6, .n_landmarks = landmarks}).fit(X);
    const auto direct = KernelPCA<double>({.n_components = 2, .n_landmarks = landmarks}).fit(X);
    CHECK(whole.inverse_transform(whole.transform(X)).cols() == 4);
    const KernelPCA<double> cut = whole.truncated(2);
    const MatrixXd Z = direct.transform(X);
    CHECK(distance(cut.transform(X), Z) < 1e-10);
    CHECK(distance(cut.inverse_transform(Z), direct.inverse_transform(Z)) < 1e-8);
    CHECK(distance(cut.explained_variance(), direct.explained_variance()) < 1e-12);
    CHECK(whole.truncated(VarianceFraction{0.3}).n_components() ==
          select(whole.spectrum(), VarianceFraction{0.3}).n_components);
    check_error<InvalidOption>([&] { return whole.truncated(7); }, {"7", "6"});
  }
}

TEST_CASE("A cast kernel PCA keeps its gamma, and writes into memory of either order") {
  const MatrixXd X = normal(50, 4, 15);
  for (const Kernel& kernel : {Kernel(RBF{}), Kernel(Linear{}), Kernel(Cosine{})}) {
    const auto model = KernelPCA<double>({.n_components = 3, .kernel = kernel}).fit(X);
    KernelPCA<float> single = model.cast<float>();
    single.set_n_threads(1);
    CHECK(single.gamma() == model.gamma());
    Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> Z;
    single.transform_into(X, Z);
    CHECK(relative_distance(Z, model.transform(X)) < 1e-6);
    Eigen::MatrixXf wide = Eigen::MatrixXf::Zero(52, 5);
    single.inverse_transform_into(Z, wide.bottomRightCorner(50, 4));
    CHECK(relative_distance(wide.bottomRightCorner(50, 4), model.inverse_transform(Z)) < 1e-5);
    CHECK((wide.topRows(2).isZero(0) && wide.col(0).isZero(0)));
  }
}

}  // namespace
}  // namespace lowdim::test
