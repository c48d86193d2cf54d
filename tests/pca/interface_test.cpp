#include <sstream>

#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

static_assert(!std::is_convertible_v<double, ComponentCount>, "a bare 0.95 must not compile");
static_assert(!std::is_convertible_v<bool, ComponentCount>);

MatrixXd mixed_units() {
  return (times(normal(80, 6, 1), normal(6, 6, 2)) * geometric(6, 0.01).asDiagonal()).array() + 4;
}

TEST_CASE("The number of components") {
  CHECK(PCA<double>().fit(normal(5, 9, 1)).n_components() == 4);
  CHECK(PCA<double>().fit(normal(9, 5, 1)).n_components() == 5);
  CHECK(PCA<double>({.center = false}).fit(normal(5, 9, 1)).n_components() == 5);
  CHECK(PCA<double>({.n_components = 5}).fit(normal(5, 9, 1)).n_components() == 5);
  check_error<InvalidOption>([] { return PCA<double>({.n_components = 6}).fit(normal(5, 9, 1)); }, {"6", "1 to 5"});
  const auto above_mean = [](const Spectrum& spectrum) {
    return (spectrum.values.array() > spectrum.values.mean()).count();
  };
  const MatrixXd X = with_singular_values(30, 6, vector_of({10, 9, 1, 0.9, 0.8, 0.7}), 1);
  for (const ComponentCount& rule :
       std::initializer_list<ComponentCount>{above_mean, ScreeElbow{}, ProfileLikelihood{}}) {
    CHECK(PCA<double>({.n_components = rule}).fit(X).n_components() == 2);
    check_error<InvalidOption>([&] { return PCA<double>({.n_components = rule, .solver = Solver::iterative}).fit(X); },
                               {"iterative"});
  }
  CHECK(PCA<double>({.n_components = ProfileLikelihood{4}, .solver = Solver::iterative}).fit(X).n_components() == 2);
  check_error<InvalidOption>([&] { return PCA<double>({.n_components = [](const Spectrum&) { return 0; }}).fit(X); },
                             {"chose 0"});
  check_error<InvalidOption>([&] { return PCA<double>({.solver = Solver::em}).fit(X); }, {"em"});
}

TEST_CASE("automatic iterates only where that is cheaper, and falls back if it stalls") {
  const MatrixXd low_rank = times(normal(1500, 8, 1), normal(8, 1400, 2)) + 0.01 * normal(1500, 1400, 3);
  const auto few = PCA<double>({.n_components = 4}).fit(low_rank);
  CHECK(few.report().solver == Solver::iterative);
  CHECK(few.report().iterations > 0);
  CHECK(!few.spectrum().complete);
  check_error<InvalidOption>([&] { return select(few.spectrum(), ProfileLikelihood{}); }, {"partial"});
  const auto by_rule = PCA<double>({.n_components = ProfileLikelihood{}}).fit(low_rank);
  CHECK(by_rule.report().solver == Solver::covariance);
  CHECK(by_rule.n_components() == 8);
  CHECK(distance(few.explained_variance_ratio(), by_rule.explained_variance_ratio().head(4)) <= 1e-12);
  CHECK(PCA<double>({.n_components = VarianceFraction{0.99}}).fit(low_rank).n_components() == 8);
  const auto flat = PCA<double>({.n_components = 4}).fit(normal(1500, 1400, 4));
  CHECK(flat.report().solver == Solver::covariance);
  CHECK(flat.report().converged);
}

TEST_CASE("An iteration that runs out throws, unless that is accepted") {
  const MatrixXd X = normal(300, 200, 1);
  PCAOptions options{.n_components = GENERATE(3, 40), .solver = Solver::iterative, .max_iterations = 2};
  check_error<NotConverged>([&] { return PCA<double>(options).fit(X); }, {"max_iterations", "accept_unconverged"});
  options.accept_unconverged = true;
  const auto rough = PCA<double>(options).fit(X);
  CHECK(!rough.report().converged);
  CHECK(rough.report().iterations == 2);
  CHECK(orthonormality_error(rough.components()) <= 1e-10);
  const auto iterations = [&](double tolerance) {
    return PCA<double>({.n_components = 3, .solver = Solver::iterative, .tolerance = tolerance})
        .fit(X)
        .report()
        .iterations;
  };
  CHECK(iterations(1e-2) < iterations(1e-10));
  check_error<InvalidOption>([&] { return iterations(-1); }, {"tolerance", "-1"});
}

TEMPLATE_TEST_CASE("The reconstruction error is in the data's units", "", float, double) {
  const MatrixXd X = mixed_units();
  const auto plain = PCA<TestType>({.n_components = 2}).fit(X);
  const double discarded = singular_values(centred(X)).tail(4).squaredNorm() / 80;
  CHECK(std::abs(plain.reconstruction_error(X) / discarded - 1) <= by_scalar<TestType>(1e-12, 1e-5));
  const MatrixXd wide = normal(2500, 600, 3) * geometric(600, 0.01).asDiagonal();
  const auto scaled = PCA<TestType>({.n_components = 2, .standardize = true, .whiten = true}).fit(wide.topRows(50));
  const double direct =
      (wide - scaled.inverse_transform(scaled.transform(wide)).template cast<double>()).squaredNorm() / 2500;
  CHECK(std::abs(scaled.reconstruction_error(wide) / direct - 1) <= by_scalar<TestType>(1e-12, 1e-5));
  CHECK(std::abs(scaled.reconstruction_error(RowMajorMatrix<double>(wide)) / direct - 1) <=
        by_scalar<TestType>(1e-12, 1e-5));
}

TEST_CASE("A truncated or converted model is the one that a fit would give") {
  const MatrixXd X = mixed_units();
  const auto full = PCA<double>({.standardize = true, .whiten = true}).fit(X);
  const auto two = PCA<double>({.n_components = 2, .standardize = true, .whiten = true}).fit(X);
  CHECK(distance(full.truncated(2).transform(X), two.transform(X)) <= 1e-12);
  CHECK(distance(full.truncated(2).explained_variance_ratio(), two.explained_variance_ratio()) <= 1e-14);
  CHECK(full.truncated(2).fit(X).n_components() == 2);
  CHECK(full.truncated(VarianceFraction{0.9}).n_components() ==
        select(full.spectrum(), VarianceFraction{0.9}).n_components);
  check_error<InvalidOption>([&] { return two.truncated(3); }, {"3", "2"});
  const MatrixXd far = X.array() + 1e6;
  const PCA<float> served = PCA<double>(two.options()).fit(far).cast<float>();
  CHECK(distance(served.transform(far), two.transform(X)) <= 1e-5);
  CHECK(served.report().solver == Solver::covariance);
}

TEST_CASE("Results go into any output") {
  const MatrixXd X = mixed_units();
  const auto pca = PCA<double>({.n_components = 2, .standardize = true}).fit(X);
  const MatrixXd Z = pca.transform(X);
  RowMajorMatrix<double> by_rows;
  pca.transform_into(X, by_rows);
  CHECK(distance(by_rows, Z) <= 1e-13);
  pca.inverse_transform_into(Z, by_rows);
  CHECK(distance(by_rows, pca.inverse_transform(Z)) <= 1e-13);
  MatrixXd larger = MatrixXd::Zero(90, 5);
  pca.transform_into(X, larger.block(3, 1, 80, 2));
  CHECK(distance(larger.block(3, 1, 80, 2), Z) <= 1e-13);
  CHECK(std::abs(larger.norm() - Z.norm()) <= 1e-12);
  Eigen::Vector2d one;
  pca.transform_into(X.row(4), one);
  CHECK(distance(one, Z.row(4).transpose()) <= 1e-13);
  MatrixXd in_place = X;
  pca.transform_into(in_place, in_place);
  CHECK(distance(in_place, Z) <= 1e-13);
  check_error<InvalidData>([&] { pca.transform_into(X, larger.leftCols(2)); }, {"90 x 2", "80 x 2"});
  check_error<InvalidData>([&] { pca.transform_into(X, one); }, {"80 x 2"});
}

TEST_CASE("A vector is a column of samples to a model of width one") {
  const VectorXd x = vector_of({1, 2, 6});
  const auto pca = PCA<double>().fit(x);
  CHECK(distance(pca.transform(x), vector_of({-2, -1, 3})) <= 1e-15);
  CHECK(distance(pca.inverse_transform(Eigen::RowVector3d(-2, -1, 3)), x) <= 1e-15);
  const auto generic = [&]<class Derived>(const Eigen::MatrixBase<Derived>& base) { return pca.transform(base); };
  CHECK(distance(generic(x), vector_of({-2, -1, 3})) <= 1e-15);
}

TEST_CASE("An expression is evaluated once") {
  const MatrixXd X = mixed_units();
  Index reads = 0;
  PCA<double>().fit_transform(X.unaryExpr([&](double value) { return ++reads, value; }));
  CHECK(reads == X.size());
}

TEST_CASE("The summary and the progress bar") {
  std::ostringstream bar;
  PCA<double> pca({.n_components = 1, .progress = ProgressBar(bar), .feature_names = {"x", "y", "z"}});
  std::ostringstream text;
  text << std::scientific << pca;
  text << pca.fit(MatrixXd{{2, 0, 5}, {-2, 0, 5}, {0, 1, 5}, {0, -1, 5}, {0, 0, 5}});
  CHECK(text.str() ==
        "PCA, not fitted\n"
        "PCA of 5 samples x 3 features\n"
        "components: 1, with 80.00% of the variance\n"
        "component  std dev  variance   share  cumulative  residual\n"
        "1          1.41421         2  80.00%      80.00%       0.5\n"
        "control limits: calibrated on 5 rows\n"
        "solver: covariance\n"
        "note: column 2 (z) is constant\n");
  CHECK(bar.str().find("0% covariance") != std::string::npos);
  CHECK(bar.str().find("#] 100% done") != std::string::npos);
}

TEST_CASE("Truncating drops the notes of the components that go") {
  const auto pca = PCA<double>({.n_components = 4}).fit(with_singular_values(20, 5, vector_of({2, 1}), 1));
  CHECK(noted(pca.truncated(3).report(), Note::Kind::lost_rank) == Indices{2});
  CHECK(pca.truncated(2).report().notes.empty());
}

TEST_CASE("A bad cell far down a large input is named by its own row") {
  MatrixXd X = normal(3000, 50, 1);
  const auto pca = PCA<double>({.n_components = 2}).fit(X);
  X(2900, 7) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return pca.transform(X); }, {"row 2900, column 7"});
  check_error<InvalidData>([&] { return PCA<double>().fit(X); }, {"row 2900, column 7"});
}

}  // namespace
}  // namespace lowdim::test
