// The counts that fits choose when they are unset, or `CrossValidated`.

#include <sstream>

#include "lowdim/lowdim.hpp"
#include "paired/paired_data.hpp"
#include "selection/planted.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

/// With about 30% of the cells missing.
MatrixXd holed(const MatrixXd& X, std::uint64_t seed) {
  return (normal(X.rows(), X.cols(), seed).array() > 0.524).select(missing, X);
}

/// X has six factors of which Y, with three columns, follows only the two weakest.
struct TwoViews {
  MatrixXd X;
  MatrixXd Y;

  TwoViews(Index rows, Index cols, std::uint64_t seed) {
    const MatrixXd Z = normal(rows, 6, seed);
    X = times(Z * vector_of({4, 3, 3, 2, 1, 1}).asDiagonal(), normal(6, cols, 90)) + 0.3 * normal(rows, cols, seed + 1);
    Y = times(Z.rightCols(2), normal(2, 3, 91)) + 0.2 * normal(rows, 3, seed + 2);
  }

  [[nodiscard]] double error_of(const auto& model) const { return (model.predict(X) - Y).norm() / std::sqrt(Y.size()); }
};

TEST_CASE("PPCA finds a planted rank in tall and wide data, with holes and from moments") {
  const auto [rows, cols] = GENERATE(table<Index, Index>({{400, 15}, {100, 60}, {50, 1000}}));
  CAPTURE(rows, cols);
  const MatrixXd X = planted(rows, cols, 5, 0.5, 4);
  CHECK(PPCA<double>().fit(X).n_components() == 5);
  CHECK(PPCA<float>().fit(X).n_components() == 5);
  CHECK(PPCA<double>().fit(holed(X, 1)).n_components() == 5);
  const auto streamed = PPCA<double>().fit(Moments<double>().add(X));
  CHECK(streamed.n_components() == 5);
  CHECK(streamed.report().choice == Choice::information_criterion);
}

TEST_CASE("Factor analysis finds correlated factors that have eigenvalues below 1") {
  MatrixXd W = MatrixXd::Zero(3, 12);
  for (Index j = 0; j < 12; ++j) W(j / 4, j) = 1;
  const MatrixXd factors = (0.5 * normal(2000, 3, 1)).colwise() + VectorXd(normal(2000, 1, 2));
  const MatrixXd X = times(factors, W) + normal(2000, 12, 3);
  REQUIRE(PCA<double>({.standardize = true}).fit(X).explained_variance()(1) < 1);
  const auto model = FactorAnalysis<double>().fit(X);
  CHECK(model.n_components() == 3);
  CHECK((std::ostringstream() << model).str().find("chosen by an information criterion") != std::string::npos);
}

TEMPLATE_TEST_CASE("With no options, a model of two views predicts at about the noise", "", PLS<>, SupervisedPCA<>,
                   ProbabilisticPLS<>, ProbabilisticCCA<>) {
  const Index cols = GENERATE(20, 200);
  CAPTURE(cols);
  const TwoViews training(120, cols, 1);
  const TwoViews fresh(500, cols, 10);
  const auto model = TestType().fit(training.X, training.Y);
  CHECK(model.report().choice != Choice::none);
  CHECK(fresh.error_of(model) < 0.26);
  CHECK(fresh.error_of(TestType().fit(in_batches(training.X, 50), training.Y)) < 0.26);
  CHECK(fresh.error_of(TestType().fit(PairedMoments<double>().add(training.X, training.Y))) < 0.26);
}

TEMPLATE_TEST_CASE("Directions that rest on a few rows do not enter a prediction", "", SupervisedPCA<>,
                   ProbabilisticPLS<>, ProbabilisticCCA<>) {
  // Each of the last 20 columns is next to nothing but in one row, whose error it can therefore absorb.
  MatrixXd X = normal(120, 23, 1);
  VectorXd y = X.leftCols(3).rowwise().sum() + 0.3 * normal(120, 1, 2);
  X.rightCols(20) *= 1e-4;
  X.topRightCorner(20, 20).diagonal().setLinSpaced(0.5, 0.12);
  for (Index i = 0; i < 20; ++i) y(i) += i % 2 == 0 ? 3 : -3;
  const auto model = TestType().fit(X, y);
  CHECK(model.report().choice == Choice::cross_validation);
  CHECK(distance(model.predict(X), least_squares(X.leftCols(3), y)) < 0.1);
}

TEST_CASE("Shared and private counts are told apart, also when most rows have no Y") {
  TwoViews data(600, 20, 2);
  for (const Index unlabelled : {0, 520}) {
    CAPTURE(unlabelled);
    data.Y.bottomRows(unlabelled).setConstant(missing);
    const auto model = ProbabilisticPLS<double>().fit(data.X, data.Y);
    CHECK(model.n_components() == 2);
    CHECK(model.x_private_loadings().cols() == 4);
  }
}

TEST_CASE("CrossValidated gives the count that cross_validate chooses") {
  const TwoViews data(90, 12, 3);
  const CrossValidated plan{.max_components = 7, .folds = 3, .seed = 5};
  const auto check = [&]<class Model>(Model model, const auto&... views) {
    const Index chosen = cross_validate(model, views..., plan).n_components;
    auto options = model.options();
    options.n_components = plan;
    const Model fitted = Model(options).fit(views...);
    CHECK(fitted.n_components() == chosen);
    CHECK(fitted.report().choice == Choice::cross_validation);
    options.n_components = chosen;
    CHECK(distance(fitted.transform(data.X), Model(options).fit(views...).transform(data.X)) == 0);
  };
  check(PPCA<double>(), data.X);
  check(FactorAnalysis<double>({.n_starts = 1}), data.X);
  check(PLS<double>(), data.X, data.Y);
  check(CCA<double>(), data.X, data.Y);
  check(SupervisedPCA<double>(), data.X, data.Y);
  check(ProbabilisticPLS<double>({.n_private_x = 4}), data.X, data.Y.col(0));
  check(ProbabilisticCCA<double>(), data.X, data.Y);

  check_error<InvalidOption>([&] { return PCA<double>({.n_components = plan}).fit(data.X); },
                             {"CrossValidated", "Minka"});
  check_error<InvalidOption>([&] { return PPCA<double>({.n_components = plan}).fit(Moments<double>().add(data.X)); },
                             {"needs the rows"});
}

TEST_CASE("The curve of supervised PCA is that of refitting each fold, over the cells of Y that are there") {
  TwoViews data(60, 8, 4);
  data.Y = holed(data.Y, 5);
  const CrossValidationOptions options{.max_components = 2, .folds = 3};
  const Vector<Index> fold_of = assign_folds(60, options);
  double squares = 0;
  for (Index fold = 0; fold < 3; ++fold) {
    const VectorXd kept = (fold_of.array() != fold).cast<double>();
    const MatrixXd errors =
        SupervisedPCA<double>({.n_components = 2}).fit(data.X, data.Y, Weights{kept}).predict(data.X) - data.Y;
    squares += errors.array().isNaN().select(0, errors).rowwise().squaredNorm().dot(VectorXd::Ones(60) - kept);
  }
  const double expected = std::sqrt(squares / static_cast<double>(data.Y.array().isFinite().count()));
  CHECK(std::abs(cross_validate(SupervisedPCA<double>(), data.X, data.Y, options).curve(1) / expected - 1) < 1e-6);
}

TEST_CASE("Without max_components a curve goes on until it has turned") {
  const MatrixXd X = planted(300, 60, 23, 0.3, 6);
  const Selection found = cross_validate(PPCA<double>(), X);
  CHECK(found.n_components == 23);
  CHECK(found.curve.size() == 40);
  CHECK(distance(found.curve, cross_validate(PPCA<double>(), X, {.max_components = 40}).curve) < 1e-9);
  CHECK(cross_validate(PPCA<double>(), planted(300, 60, 3, 0.3, 6)).curve.size() == 10);
}

TEST_CASE("Constant, repeated and dependent columns do not change what Minka's rule sees") {
  const MatrixXd X = planted(300, 12, 3, 0.7, 7);
  const Selection plain = select(spectrum_of_data(X), Minka{});
  REQUIRE(plain.n_components == 3);
  MatrixXd padded(300, 16);
  padded << X.rowwise().sum(), X.leftCols(6), VectorXd::Constant(300, 4), X.rightCols(6), X.col(2),
      X.leftCols(3).rowwise().mean();
  CHECK(relative_distance(select(spectrum_of_data(padded), Minka{}).curve, plain.curve) < 1e-9);
  CHECK(PCA<float>({.n_components = Minka{}, .standardize = true}).fit(padded).n_components() ==
        PCA<float>({.n_components = Minka{}, .standardize = true}).fit(X).n_components());
  CHECK(PCA<double>({.n_components = Minka{}}).fit(Moments<double>().add(padded)).n_components() == 3);

  const MatrixXd wide = planted(30, 80, 3, 0.7, 8);
  MatrixXd framed = MatrixXd::Zero(30, 200);
  framed.middleCols(50, 80) = wide;
  CHECK(relative_distance(select(spectrum_of_data(framed), Minka{}).curve,
                          select(spectrum_of_data(wide), Minka{}).curve) < 1e-9);
}

TEMPLATE_TEST_CASE("Empty rows change no count", "", PPCA<>, BayesianPCA<>, FactorAnalysis<>) {
  const MatrixXd full = planted(60, 14, 4, 1.5, 9);
  for (const MatrixXd& X : {full, holed(full, 2)}) {
    MatrixXd padded = MatrixXd::Constant(180, 14, missing);
    for (Index i = 0; i < 60; ++i) padded.row(3 * i + 1) = X.row(i);
    CHECK(TestType().fit(padded).n_components() == TestType().fit(X).n_components());
  }
}

TEMPLATE_TEST_CASE("Standardising is a fit to standardised columns, in the data's units", "", PPCA<>, BayesianPCA<>) {
  const VectorXd units = geometric(9, 1e-8) * 1e4;
  const MatrixXd full = planted(150, 9, 2, 0.5, 10);
  for (const MatrixXd& X : {full, holed(full, 3)}) {
    const auto model = TestType({.n_components = 2, .standardize = true}).fit(X);
    const auto scaled = TestType({.n_components = 2, .standardize = true}).fit(X * units.asDiagonal());
    const MatrixXd rows = holed(full.topRows(20), 4);
    CHECK(distance(scaled.impute(rows * units.asDiagonal()) * units.cwiseInverse().asDiagonal(), model.impute(rows)) <
          1e-6);
    CHECK(std::abs(scaled.noise_variance() / model.noise_variance() - 1) < 1e-6);
    const VectorXd noise = model.covariance().diagonal() - model.loadings().rowwise().squaredNorm();
    CHECK(distance(noise, model.noise_variance() * model.scale().cwiseAbs2()) < 1e-12);
  }
  const VectorXd deviations = centred(full).colwise().norm() / std::sqrt(149);
  const MatrixXd expected = TestType({.n_components = 2}).fit(centred(full, true)).covariance();
  CHECK(distance(TestType({.n_components = 2, .standardize = true}).fit(full).covariance(),
                 deviations.asDiagonal() * expected * deviations.asDiagonal()) < 1e-9);
}

TEST_CASE("A standardised PPCA truncates and cross-validates as refitting does") {
  const MatrixXd X = planted(80, 9, 3, 0.5, 11) * geometric(9, 1e-4).asDiagonal();
  const auto fit = [&](Index count, const VectorXd& weights) {
    return PPCA<double>({.n_components = count, .standardize = true}).fit(X, Weights{weights});
  };
  CHECK(relative_distance(fit(5, VectorXd::Ones(80)).truncated(2).log_likelihood(X),
                          fit(2, VectorXd::Ones(80)).log_likelihood(X)) < 1e-9);
  const CrossValidationOptions options{.max_components = 4, .folds = 2, .split = Split::contiguous};
  const VectorXd first = (VectorXd::LinSpaced(80, 0, 79).array() < 40).cast<double>();
  const VectorXd second = 1 - first.array();
  const double expected =
      (fit(2, first).log_likelihood(X).dot(second) + fit(2, second).log_likelihood(X).dot(first)) / 80;
  CHECK(std::abs(cross_validate(PPCA<double>({.standardize = true}), X, options).curve(1) - expected) < 1e-9);
}

}  // namespace
}  // namespace lowdim::test
