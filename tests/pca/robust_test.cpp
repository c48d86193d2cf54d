#include <Eigen/SparseCore>

#include "csv.hpp"
#include "lowdim/pca.hpp"
#include "lowdim/robust_pca.hpp"
#include "pca/contamination.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <class Scalar>
struct RobustSubject : Subject<RobustPCA, Scalar> {
  static constexpr bool depends_on_row_order = true;
};

TEMPLATE_TEST_CASE("RobustPCA keeps the contract", "", float, double) { check_contract<RobustSubject<TestType>>(); }

TEST_CASE("RobustPCA withstands a quarter of the rows being anywhere") {
  for (const auto& [rows, cols] : {std::pair<Index, Index>{400, 12}, {60, 150}}) {
    const Planted data(rows, cols, 3);
    const Index bad = rows / 4;
    const MatrixXd ideal = PCA<double>({.n_components = 3}).fit(data.X.bottomRows(rows - bad)).components();
    for (const Spoiling kind : {Spoiling::point, Spoiling::cluster, Spoiling::scattered, Spoiling::one_cell,
                                Spoiling::wide_cloud, Spoiling::two_points}) {
      for (const double reach : {10.0, 100.0, 1e300}) {
        CAPTURE(rows, static_cast<int>(kind), reach);
        const MatrixXd X = spoiled(data, bad, kind, reach, 4);
        const auto model = RobustPCA<double>({.n_components = 3}).fit(X);
        CHECK(degrees_between(model.components(), ideal) <= 5);
        const Flags flags = model.outliers(X);
        CHECK(flags.tail(rows - bad).count() <= rows / 25);
        // Some rows of a cloud lie among the clean ones.
        CHECK(flags.head(bad).count() >= (kind == Spoiling::wide_cloud ? bad / 2 : bad));
      }
    }
  }
}

TEST_CASE("RobustPCA finds a tight cluster among many components") {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    CAPTURE(seed);
    MatrixXd X = times(normal(300, 10, seed + 50), normal(10, 50, seed)) + 0.5 * normal(300, 50, seed + 99);
    X.topRows(75) = 0.1 * X.topRows(75) + 14 * normal(1, 50, seed + 7).normalized().replicate(75, 1);
    CHECK(RobustPCA<double>({.n_components = 10}).fit(X).outliers(X).head(75).all());
  }
}

TEST_CASE("RobustPCA is the PCA of the rows that are not wild") {
  const bool standardize = GENERATE(false, true);
  const Planted data(200, 8, 5);
  MatrixXd X = data.X.array() + 1e6;
  X.col(7).setConstant(2);
  for (Index i = 0; i < 5; ++i) X(i, i) = i % 2 == 0 ? 1.7e308 : -1e9;
  const MatrixXd clean = X.bottomRows(195);
  const auto model = RobustPCA<double>({.n_components = 3, .standardize = standardize, .whiten = true}).fit(X);
  const auto plain = PCA<double>({.n_components = 3, .standardize = standardize, .whiten = true}).fit(clean);
  REQUIRE(model.spectrum().n_samples == 195);
  CHECK(distance(model.transform(clean), plain.transform(clean)) == 0);
  CHECK(distance(model.explained_variance_ratio(), plain.explained_variance_ratio()) == 0);
  CHECK(distance(model.reconstruction_errors(clean), plain.reconstruction_errors(clean)) == 0);
  CHECK(distance(model.truncated(2).q_residual(clean), plain.truncated(2).q_residual(clean)) == 0);
  CHECK(distance(model.feature_correlations(), plain.feature_correlations()) == 0);
  CHECK(distance(model.zca(clean, 0.1), plain.zca(clean, 0.1)) == 0);
  const auto mirrored = RobustPCA<double>({.n_components = 3}).fit(X.rowwise().reverse());
  const MatrixXd aligned = model.aligned_with(mirrored).components();
  CHECK(aligned.cwiseProduct(mirrored.components()).colwise().sum().minCoeff() >= 0);
  CHECK(distance(aligned.cwiseAbs(), model.components().cwiseAbs()) == 0);
  CHECK(model.report().notes.size() == 1);
  CHECK(detail::concat(model.truncated(2).cast<float>()).find("left out of the fit: 5\n") != std::string::npos);
  const Flags beyond =
      plain.hotelling_t2(clean).array() > plain.t2_limit(0.1) || plain.q_residual(clean).array() > plain.q_limit(0.1);
  CHECK((model.outliers(clean, 0.1) == beyond).all());
  CHECK(model.outliers(X).head(5).all());
  CHECK(model.cast<float>().outliers(X).head(5).all());
  CHECK(model.outliers(X.row(0)).size() == 1);
}

TEST_CASE("RobustPCA keeps clean rows, and flags them at the stated rate") {
  for (const auto& [rows, cols] : {std::pair<Index, Index>{1000, 10}, {80, 200}}) {
    const Planted data(rows, cols, 6);
    const auto model = RobustPCA<double>().fit(data.X);
    CHECK(model.n_components() == 3);
    CHECK(model.report().choice == Choice::rule);
    CHECK(model.spectrum().n_samples >= rows - rows / 40);
    const Index flagged = model.outliers(data.draw(2000, 7), 0.025).count();
    CHECK((flagged >= 40 && flagged <= 180));  // 100 are expected.
  }
}

TEST_CASE("RobustPCA takes sparse rows, rules, exact fits and any coverage") {
  const Planted data(120, 9, 8);
  const MatrixXd X = spoiled(data, 48, Spoiling::cluster, 1000, 9);
  const auto model = RobustPCA<double>({.n_components = VarianceFraction{0.98}, .coverage = 0.55}).fit(X);
  CHECK(model.n_components() == 3);
  CHECK(model.outliers(X).head(48).all());
  CHECK(RobustPCA<double>({.coverage = 1}).fit(X).spectrum().n_samples == 120);

  const MatrixXd counts = data.X.cwiseMax(0);
  const Eigen::SparseMatrix<double> sparse = counts.sparseView();
  const auto of_sparse = RobustPCA<double>().fit(sparse);
  CHECK(distance(of_sparse.components(), RobustPCA<double>().fit(counts).components()) == 0);
  CHECK((of_sparse.outliers(sparse) == of_sparse.outliers(counts)).all());

  MatrixXd flat = times(normal(100, 2, 1), normal(2, 6, 2));
  flat.topRows(20) += 1e-3 * normal(20, 6, 3);
  const Flags flags = RobustPCA<double>({.n_components = 2}).fit(flat).outliers(flat);
  CHECK(flags.head(20).all());
  CHECK(flags.tail(80).count() <= 3);

  // One column's units leave the others below what the wide rows' inner products resolve.
  MatrixXd uneven = spoiled(Planted(60, 150, 2), 15, Spoiling::cluster, 100, 3);
  uneven.col(0) = 1e9 * normal(60, 1, 4);
  CHECK(RobustPCA<double>({.n_components = 4}).fit(uneven).outliers(uneven).head(15).all());
}

TEST_CASE("RobustPCA refuses bad options and cells") {
  MatrixXd X = Planted(30, 5, 1).X;
  check_error<InvalidOption>([&] { return RobustPCA<double>({.coverage = 0.4}).fit(X); }, {"coverage is 0.4"});
  check_error<InvalidOption>([&] { return RobustPCA<double>({.solver = Solver::em}).fit(X); }, {"solver em"});
  check_error<InvalidData>([] { return RobustPCA<double>().fit(Eigen::SparseMatrix<double>(50'000, 50'000)); },
                           {"dense copy"});
  check_error<NotFitted>([&] { return RobustPCA<double>().outliers(X); }, {"outliers"});
  const auto model = RobustPCA<double>().fit(X);
  check_error<InvalidOption>([&] { return model.outliers(X, 1); }, {"outliers", "alpha is 1"});
  X(4, 2) = std::numeric_limits<double>::infinity();
  check_error<InvalidData>([&] { return model.outliers(X); }, {"outliers", "row 4, column 2"});
}

TEST_CASE("RobustPCA flags the known outliers of real data, and finds rrcov's subspace", "[.exported]") {
  const std::string name = GENERATE("octane", "hbk");
  const MatrixXd X = read_csv(".build/data/" + name + ".csv").values;
  const MatrixXd rows_by_r = read_csv("tests/data/reference/robpca_" + name + "_rows.csv").values;
  const Flags known = rows_by_r.col(0).array() > 0;
  REQUIRE(known.count() == (name == "octane" ? 6 : 14));
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    CAPTURE(name, seed);
    const auto model = RobustPCA<double>({.n_components = 2, .seed = seed}).fit(X);
    CHECK((model.outliers(X) == known).all());
    CHECK((RobustPCA<float>({.seed = seed}).fit(X).outliers(X) == known).all());
    CHECK(model.spectrum().n_samples == X.rows() - known.count());
    // The clean rows of hbk are nearly a ball, so they leave the subspace open.
    if (name == "hbk") continue;
    CHECK(degrees_between(model.components(), read_csv("tests/data/reference/robpca_octane.csv").values) <= 1);
    CHECK(relative_distance(model.q_residual(X).cwiseSqrt(), rows_by_r.col(1)) <= 0.01);
  }
}

}  // namespace
}  // namespace lowdim::test
