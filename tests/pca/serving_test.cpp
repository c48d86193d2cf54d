// Models from elsewhere, signs that follow another model's, ZCA, and data in blocks of columns.

#include <Eigen/SparseCore>
#include <sstream>

#include "csv.hpp"
#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("A model from scikit-learn's components gives its scores", "", float, double) {
  const auto stored = [](const std::string& name) {
    return read_csv("tests/data/reference/pca_digits_" + name + ".csv").values;
  };
  const MatrixXd digits = read_csv("examples/data/digits.csv").values.leftCols(64);
  const MatrixXd variances = stored("variances");
  const auto make = [&](const FromComponentsOptions& given) {
    return PCA<TestType>::from_components(digits.topRows(1500).colwise().mean(), stored("components"), variances.col(0),
                                          1500, given);
  };
  constexpr double tolerance = by_scalar<TestType>(1e-12, 2e-6);
  const PCA<TestType> model = make({.whiten = true});
  const MatrixXd rows = digits.middleRows(1500, 10);
  CHECK(relative_distance(model.transform(rows), stored("scores")) <= tolerance);
  CHECK(relative_distance(model.inverse_transform(stored("scores")), stored("restored")) <= tolerance);
  CHECK(relative_distance(model.singular_values(), variances.col(2)) <= tolerance);
  CHECK(relative_distance(model.hotelling_t2(rows), stored("scores").rowwise().squaredNorm()) <= tolerance);
  CHECK(relative_distance(model.truncated(3).template cast<double>().transform(rows), stored("scores").leftCols(3)) <=
        tolerance);
  CHECK(detail::concat(model).find("unknown share") != std::string::npos);
  check_error<InvalidOption>([&] { return model.explained_variance_ratio(); },
                             {"explained_variance_ratio", "total_variance"});
  check_error<InvalidOption>([&] { return model.spectrum(); }, {"total_variance"});
  check_error<InvalidOption>([&] { return model.truncated(VarianceFraction{0.5}); }, {"total_variance"});
  check_error<InvalidOption>([&] { return model.feature_correlations(); }, {"each column's variance"});

  const PCA<TestType> told = make({.total_variance = variances(0, 0) / variances(0, 1)});
  CHECK(relative_distance(told.explained_variance_ratio(), variances.col(1)) <= tolerance);
  CHECK(told.truncated(VarianceFraction{0.5}).n_components() == 5);
  check_error<InvalidOption>([&] { return told.q_limit(); }, {"left out", "all the components"});
}

TEST_CASE("All the components tell the total, the correlations and the limits") {
  const MatrixXd X = times(normal(200, 6, 1), normal(6, 6, 2)).array() + 5;
  const auto fitted = PCA<double>({.standardize = true}).fit(Moments<double>().add(X));
  const MatrixXd flipped = -fitted.components();
  const auto given =
      PCA<double>::from_components(fitted.mean(), flipped, fitted.explained_variance(), 200, {.scale = fitted.scale()});
  CHECK(distance(given.transform(X), -fitted.transform(X)) <= 1e-13);
  CHECK(distance(given.explained_variance_ratio(), fitted.explained_variance_ratio()) <= 1e-14);
  CHECK(distance(given.feature_correlations(), -fitted.feature_correlations()) <= 1e-13);
  CHECK(std::abs(given.truncated(2).q_limit() / fitted.truncated(2).q_limit() - 1) <= 1e-12);
  CHECK(given.t2_limit() == fitted.t2_limit());
  const auto rounded = PCA<double>::from_components(fitted.mean(), flipped.cast<float>(), fitted.explained_variance(),
                                                    200, {.scale = fitted.scale().cast<float>()});
  CHECK(rounded.q_residual(X).maxCoeff() < rounded.q_limit());
  CHECK(rounded.q_limit() < 1e-10);
}

TEST_CASE("from_components names what is wrong with its arguments") {
  const MatrixXd W = orthonormal(5, 2, 1);
  const VectorXd mean = VectorXd::Ones(5);
  const VectorXd variances = vector_of({2, 1});
  const double nan = std::numeric_limits<double>::quiet_NaN();
  const auto refuses = [](const std::string& phrase, const MatrixXd& m, const MatrixXd& w, const MatrixXd& v,
                          Index n = 9, const FromComponentsOptions& given = {}) {
    check_error<InvalidData>([&] { return PCA<float>::from_components(m, w, v, n, given); },
                             {"PCA::from_components", phrase});
  };
  refuses("transpose", mean, W.transpose(), variances);
  refuses("mean is 4 x 1", mean.head(4), W, variances);
  refuses("explained_variance is 5 x 1", mean, W, mean);
  refuses("D x L", mean, MatrixXd(5, 0), variances);
  refuses("of mean is nan", mean * nan, W, variances);
  refuses("not finite", mean, W * nan, variances);
  refuses("orthonormal", mean, W * 1.001, variances);
  refuses("columns 0 and 1", mean, W.col(0).replicate(1, 2), variances);
  refuses("largest first", mean, W, variances.reverse());
  refuses("negative", mean, W, vector_of({2, -1}));
  refuses("range of float", mean, W, variances * 1e100);
  refuses("n_samples is 1", mean, W, variances, 1);
  refuses("above zero", mean, W, variances, 9, {.scale = VectorXd::Zero(5)});
  refuses("total_variance is 2", mean, W, variances, 9, {.total_variance = 2});
  refuses("lacks none", mean, W, variances, 3, {.total_variance = 4});
}

TEMPLATE_TEST_CASE("aligned_with follows a direction through a half turn, which the sign rule flips", "", float,
                   double) {
  const MatrixXd cloud = with_singular_values(30, 2, vector_of({1, 1}), 1) * vector_of({3, 1}).asDiagonal();
  PCA<TestType> last = PCA<TestType>().fit(cloud);
  for (int step = 1; step <= 6; ++step) {
    const double angle = step * std::numbers::pi / 6;
    const MatrixXd turn{{std::cos(angle), -std::sin(angle)}, {std::sin(angle), std::cos(angle)}};
    const MatrixXd X = times(cloud, turn.transpose());
    const PCA<TestType> fresh = PCA<TestType>().fit(X);
    CHECK(distance(fresh.aligned_with(last.truncated(1)).components().col(1), fresh.components().col(1)) == 0);
    last = fresh.aligned_with(last);
    CHECK(distance(last.components(), turn) <= by_scalar<TestType>(1e-14, 1e-6));
    CHECK(distance(last.transform(X), cloud) <= by_scalar<TestType>(1e-14, 1e-6));
    CHECK(last.t2_limit() == fresh.t2_limit());
  }
  check_error<NotFitted>([&] { return last.aligned_with({}); }, {"aligned_with"});
  check_error<InvalidData>([&] { return last.aligned_with(PCA<TestType>().fit(normal(9, 3, 1))); }, {"3", "2"});
}

TEMPLATE_TEST_CASE("zca multiplies by the inverse square root of the covariance", "", float, double) {
  const bool standardize = GENERATE(false, true);
  const auto [rows, epsilon] = GENERATE(std::pair{40, 0.0}, std::pair{40, 0.3}, std::pair{5, 0.3});
  const MatrixXd X = normal(rows, 8, 1).array() * 2 + 3;
  const PCA<TestType> pca = PCA<TestType>({.standardize = standardize, .whiten = rows == 5}).fit(X);
  // Rows one unit from the mean along each axis give the map itself. It is the one positive symmetric M with MCM = I.
  const MatrixXd units = MatrixXd(pca.scale().template cast<double>().asDiagonal()).rowwise() + X.colwise().mean();
  const MatrixXd M = pca.zca(units, epsilon).template cast<double>();
  const MatrixXd T = centred(X, standardize);
  const MatrixXd C = times(T.transpose(), T) / (rows - 1) + epsilon * MatrixXd::Identity(8, 8);
  constexpr double tolerance = by_scalar<TestType>(1e-13, 1e-5);
  CHECK(distance(M, M.transpose()) <= tolerance);
  CHECK(eigenvalues(M)(7) > 0);
  CHECK(distance(times(M, times(C, M)), MatrixXd::Identity(8, 8)) <= tolerance);
  CHECK(distance(pca.zca(X.replicate(4000, 1), epsilon).bottomRows(rows), times(T, M)) <= 10 * tolerance);
  const MatrixXd W = pca.components().leftCols(2).template cast<double>();
  CHECK(distance(pca.truncated(2).zca(X, epsilon), times(times(times(T, M), W), W.transpose())) <= tolerance);
  CHECK(pca.zca(units).allFinite());
  check_error<InvalidOption>([&] { return pca.zca(X, -1); }, {"epsilon"});
  check_error<InvalidData>([&] { return pca.zca(X.row(0) / 0.0); }, {"infinite"});
}

/// X in blocks of the given width, counting the passes.
template <class Source>
ColumnBatches in_columns(const Source& X, Index width, int& passes) {
  return {X.rows(), [&X, width, &passes](const ColumnBatches::Sink& take) {
            ++passes;
            for (Index start = 0; start < X.cols(); start += width)
              take(X.middleCols(start, std::min(width, X.cols() - start)));
          }};
}

TEMPLATE_TEST_CASE("Blocks of columns fit like one matrix, in two passes", "", float, double) {
  MatrixXd raw = normal(25, 700, 1) * VectorXd::LinSpaced(700, 0, 3).asDiagonal();
  raw.leftCols(200) *= 1e-5;
  raw.rightCols(100).array() += by_scalar<TestType>(1e8, 100);
  const Matrix<TestType> X = raw.cast<TestType>();
  const Index width = GENERATE(1, 100, 150);
  const PCAOptions options =
      GENERATE(PCAOptions{}, PCAOptions{.n_components = 4, .standardize = true, .whiten = true},
               PCAOptions{.n_components = VarianceFraction{0.5}}, PCAOptions{.n_components = 1, .center = false});
  constexpr double tolerance = by_scalar<TestType>(1e-11, 1e-5);
  int passes = 0;
  PCA<TestType> pca(options);
  const Matrix<TestType> scores = pca.fit_transform(in_columns(X, width, passes));
  CHECK(passes == 2);
  check_accuracy(pca, X);
  const PCA<double> whole = PCA<double>(options).fit(X);
  // These scores do not have the rounding of the mean, which `transform` subtracts.
  const MatrixXd& values = X.template cast<double>();
  MatrixXd exact = times(options.center ? centred(values, options.standardize) : values, whole.components());
  if (options.whiten) exact *= whole.explained_variance().cwiseSqrt().cwiseInverse().asDiagonal();
  CHECK(relative_distance(scores, exact) <= tolerance);
  CHECK(distance(pca.components(), whole.components()) <= tolerance);
  CHECK(noted(pca.report(), Note::Kind::constant_column) == Indices{0});
  if (!options.center) return;
  CHECK(std::abs(pca.truncated(2).q_limit() / whole.truncated(2).q_limit() - 1) <= tolerance);

  const Weights weights{VectorXd::LinSpaced(25, 0, 3)};
  PCA<TestType> weighted(options);
  CHECK(relative_distance(weighted.fit_transform(in_columns(X, width, passes), weights),
                          PCA<double>(options).fit_transform(X, weights)) <= 10 * tolerance);
}

TEST_CASE("Blocks of columns may be sparse, bytes, tall, constant, tiny or of a wide range of variances") {
  int passes = 0;
  const MatrixXd counts = normal(30, 400, 1).array().abs().floor();
  const Eigen::SparseMatrix<double> sparse = counts.sparseView();
  const Matrix<std::uint8_t> bytes = counts.cast<std::uint8_t>();
  for (const Index width : {7, 300}) {
    check_accuracy(PCA<double>({.standardize = true}).fit(in_columns(sparse, width, passes)), counts);
    check_accuracy(PCA<double>().fit(in_columns(bytes, width, passes)), counts);
  }
  for (const MatrixXd& X : {normal(30, 4, 2), MatrixXd(MatrixXd::Ones(5, 9)), MatrixXd(1e-120 * counts),
                            MatrixXd(1e120 * counts), with_singular_values(20, 300, geometric(9, 1e-8), 3)})
    check_accuracy(PCA<double>().fit(in_columns(X, 130, passes)), X);
}

TEST_CASE("Blocks of columns that are bad, or change between passes, are refused") {
  MatrixXd X = normal(6, 300, 1);
  PCA<double> pca({.n_components = 2});
  const auto refuses = [&](const std::string& phrase, const auto& change) {
    MatrixXd own = X;
    const ColumnBatches changing(6, [&](const ColumnBatches::Sink& take) {
      for (const auto& column : own.colwise()) take(column);
      change(own);
    });
    check_error<InvalidData>([&] { return pca.fit(changing); }, {phrase});
  };
  refuses("column 280 changed", [](MatrixXd& own) { own(2, 280) += 1e-3; });
  refuses("column 9 changed", [](MatrixXd& own) { std::swap(own(0, 9), own(1, 9)); });
  refuses("a later one 0", [](MatrixXd& own) { own.resize(6, 0); });
  refuses("at least 301", [](MatrixXd& own) { own.conservativeResize(6, 301), own.col(300).setZero(); });
  refuses("whole columns", [](MatrixXd& own) { own.setZero(5, 300); });
  X(4, 290) = std::numeric_limits<double>::quiet_NaN();
  refuses("row 4, column 290 is NaN", [](MatrixXd& /*own*/) {});
  const auto nothing = [](const ColumnBatches::Sink& /*take*/) {};
  check_error<InvalidData>([&] { return pca.fit(ColumnBatches(6, nothing)); }, {"0 columns"});
  check_error<InvalidData>([&] { return pca.fit(ColumnBatches(30000, nothing)); }, {"30000", "20000"});
  check_error<InvalidOption>([&] { return PCA<double>({.solver = Solver::svd}).fit(ColumnBatches(6, nothing)); },
                             {"gram"});
  CHECK(!pca.is_fitted());
}

TEMPLATE_TEST_CASE("A full fit leaves dependent columns out of its spectrum when it is asked for", "", float, double) {
  MatrixXd X = normal(100, 9, 1).array().round();
  X.col(8) = X.leftCols(4).rowwise().sum();
  const PCA<TestType> pca = PCA<TestType>().fit(X);
  const VectorXd expected = singular_values(centred(X.leftCols(8))).cwiseAbs2() / 99;
  for (const PCA<TestType>& model : {pca.truncated(2), pca, PCA<TestType>({.n_components = Minka{}}).fit(X)}) {
    CHECK(model.spectrum().n_independent == 8);
    CHECK(relative_distance(model.spectrum().independent_values, expected) <= by_scalar<TestType>(1e-13, 1e-6));
  }
}

}  // namespace
}  // namespace lowdim::test
