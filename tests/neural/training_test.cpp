#include <Eigen/SparseCore>
#include <cmath>

#include "csv.hpp"
#include "lowdim/autoencoder.hpp"
#include "lowdim/detail/base/random.hpp"
#include "lowdim/pca.hpp"
#include "support/catch.hpp"
#include "support/notes.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

/// The held-out error of an autoencoder as a share of PCA's.
double error_against_pca(const AutoencoderOptions& options, const MatrixXd& X, Index n_training) {
  const MatrixXd training = X.topRows(n_training);
  const MatrixXd held_out = X.bottomRows(X.rows() - n_training);
  return Autoencoder<float>(options).fit(training).reconstruction_error(held_out) /
         PCA<double>({.n_components = options.n_components}).fit(training).reconstruction_error(held_out);
}

MatrixXd digit_pixels() { return read_csv("examples/data/digits.csv").values.leftCols(64); }

/// Three columns that wind along one curve.
MatrixXd helix(Index rows) {
  const Eigen::ArrayXd t = normal(rows, 1, 1).array().tanh();
  MatrixXd X(rows, 3);
  X << (2 * t).cos(), (2 * t).sin(), t;
  return X + 0.02 * normal(rows, 3, 2);
}

TEST_CASE("The default autoencoder clearly beats PCA on held-out digits") {
  for (const int count : {2, 8, 30}) CHECK(error_against_pca({.n_components = count}, digit_pixels(), 1500) < 0.85);
}

TEST_CASE("The default autoencoder clearly beats PCA on held-out Fashion-MNIST", "[.exported]") {
  const MatrixXd X = read_csv(".build/data/fashion.csv").values.topLeftCorner(6000, 784);
  CHECK(error_against_pca({.n_components = 16}, X, 5000) < 0.8);
}

TEST_CASE("Smooth activations and the Bernoulli loss beat PCA too") {
  const MatrixXd X = digit_pixels() / 16;
  CHECK(error_against_pca({.n_components = 8, .activation = Activation::tanh}, X, 1500) < 0.9);
  CHECK(error_against_pca({.n_components = 8, .activation = Activation::sigmoid}, X, 1500) < 0.9);
  CHECK(error_against_pca({.n_components = 8, .loss = Loss::bernoulli}, X, 1500) < 0.85);
}

TEST_CASE("From random weights, a linear autoencoder finds PCA's subspace") {
  const MatrixXd X = with_singular_values(600, 10, vector_of({9, 7, 5, 2, 2, 1, 1, 1}), 3).array() + 100;
  const MatrixXd W = PCA<double>({.n_components = 3}).fit(X).components();
  for (const std::vector<Index>& hidden : {std::vector<Index>{}, {8}}) {
    const auto model =
        Autoencoder<double>(
            {.n_components = 3, .hidden = hidden, .activation = Activation::linear, .held_out_fraction = 0})
            .fit(X);
    const MatrixXd span = centred(model.inverse_transform(normal(20, 3, 4)));
    CHECK((span - times(times(span, W), W.transpose())).norm() < 0.01 * span.norm());
    CHECK(singular_values(span)(2) > 0.1 * singular_values(span)(0));
  }
}

TEMPLATE_TEST_CASE("Units and offsets do not matter to the defaults", "", float, double) {
  const MatrixXd X = helix(400);
  const double linear = PCA<double>({.n_components = 1}).fit(X).reconstruction_error(X);
  for (const double unit : {1e-12, 1.0, 1e12}) {
    const MatrixXd moved = (X.array() + 1e3) * unit;
    const auto model = Autoencoder<TestType>({.n_components = 1}).fit(moved);
    const double error = model.reconstruction_error(moved);
    CHECK(error < 0.02 * linear * unit * unit);
    const MatrixXd restored = model.inverse_transform(model.transform(moved)).template cast<double>();
    CHECK(std::abs((restored - moved).squaredNorm() / 400 / error - 1) < by_scalar<TestType>(1e-9, 1e-3));
  }
}

TEST_CASE("Training stops on the held-out loss, and keeps the best epoch's weights") {
  const MatrixXd X = digit_pixels().topRows(300);
  const auto model = Autoencoder<float>({.n_components = 8}).fit(X);
  const TrainingHistory& history = model.history();
  const Index last = model.report().iterations - 1;
  REQUIRE(history.training.size() == last + 1);
  REQUIRE(history.held_out.size() == last + 1);
  CHECK(history.held_out(history.best_epoch) == history.held_out.minCoeff());
  // It goes on to overfit, so the last weights would give a far smaller error on the whole of X.
  REQUIRE(history.training(last) < 0.5 * history.training(history.best_epoch));
  const double at_best = 0.9 * history.training(history.best_epoch) + 0.1 * history.held_out(history.best_epoch);
  CHECK(std::abs(model.reconstruction_error(X) / at_best - 1) < 0.15);
}

TEST_CASE("With no rows held out, the second curve is the model's loss on the training rows") {
  const MatrixXd X = (helix(100).array() + 2) / 4;
  for (const Loss loss : {Loss::squared_error, Loss::bernoulli}) {
    const auto model = Autoencoder<double>({.hidden = {8}, .loss = loss, .epochs = 30, .held_out_fraction = 0}).fit(X);
    CHECK(model.history().held_out.size() == 30);
    const Eigen::ArrayXXd p = model.inverse_transform(model.transform(X));
    const double squared = (p - X.array()).square().sum() / 100;
    const double nats = -(X.array() * p.log() + (1 - X.array()) * (1 - p).log()).sum() / 100;
    CHECK(std::abs(model.history().held_out.minCoeff() - (loss == Loss::bernoulli ? nats : squared)) < 1e-12);
    CHECK(std::abs(model.reconstruction_error(X) - squared) < 1e-12);
  }
}

TEST_CASE("Defaults fit any small shape, and constant columns come back exactly") {
  detail::Random random(5);
  for (std::uint64_t trial = 0; trial < 12; ++trial) {
    MatrixXd X = normal(2 + random.below(trial < 4 ? 3 : 80), 1 + random.below(trial % 2 == 0 ? 3 : 40), trial);
    X.col(0).setConstant(0.3);
    CAPTURE(X.rows(), X.cols());
    const auto model = Autoencoder<double>({.seed = trial}).fit(X);
    CHECK(noted(model.report(), Note::Kind::constant_column) == Indices{0});
    CHECK((model.inverse_transform(model.transform(X)).col(0).array() == 0.3).all());
    CHECK(model.reconstruction_error(X) <= centred(X).squaredNorm() / static_cast<double>(X.rows()));
  }
  CHECK(Autoencoder<double>({.n_components = 5, .epochs = 2}).fit(normal(3, 9, 6)).n_components() == 5);
}

TEST_CASE("The seed changes the model, and a rule chooses the bottleneck from PCA's spectrum") {
  const MatrixXd X = digit_pixels();
  const auto codes = [&](std::uint64_t seed) {
    return Autoencoder<float>({.n_components = VarianceFraction{0.95}, .epochs = 1, .seed = seed}).fit_transform(X);
  };
  CHECK(codes(1).cols() == 29);
  CHECK(distance(codes(1), codes(1)) == 0);
  CHECK(distance(codes(1), codes(2)) > 1e-3);
}

TEST_CASE("Autoencoder refuses what it cannot do, and says why") {
  MatrixXd X = (helix(200).array() + 2) / 4;
  const auto fitting = [&](const AutoencoderOptions& options) {
    return [&X, options] { return Autoencoder<float>(options).fit(X); };
  };
  for (const double rate : {1e2, 1e30, 1e300}) {
    for (const Activation activation : {Activation::relu, Activation::tanh}) {
      check_error<NotConverged>(fitting({.activation = activation, .learning_rate = rate}),
                                {"diverged", "learning_rate"});
    }
    check_error<NotConverged>(fitting({.loss = Loss::bernoulli, .learning_rate = rate}), {"diverged"});
    check_error<NotConverged>(fitting({.epochs = 1, .batch_size = 200, .learning_rate = rate}), {"diverged"});
  }
  check_error<NotConverged>(fitting({.max_iterations = 3}), {"max_iterations"});
  CHECK(!fitting({.max_iterations = 3, .accept_unconverged = true})().report().converged);
  check_error<InvalidOption>(fitting({.hidden = {4, 0}}), {"hidden", "0"});
  check_error<InvalidOption>(fitting({.epochs = 0}), {"epochs", "0"});
  check_error<InvalidOption>(fitting({.batch_size = -1}), {"batch_size", "-1"});
  check_error<InvalidOption>(fitting({.learning_rate = 0}), {"learning_rate", "0"});
  check_error<InvalidOption>(fitting({.held_out_fraction = 1}), {"held_out_fraction", "1"});

  const auto model = fitting({.activation = Activation::tanh, .epochs = 1})();
  check_error<InvalidData>([&] { return model.reconstruction_error(X.topRows(0)); }, {"0 rows"});
  for (const double outside : {1.5, -0.25}) {
    X(150, 2) = outside;
    check_error<InvalidData>(fitting({.loss = Loss::bernoulli}), {"row 150", "column 2", "[0, 1]"});
  }
  X(150, 2) = std::nan("");
  check_error<InvalidData>([&] { return model.reconstruction_error(X); }, {"row 150", "column 2", "NaN"});
}

TEST_CASE("The history's two losses are each a mean over their own rows") {
  // Steps this small change nothing, so both losses are the final model's.
  const MatrixXd X = normal(100, 6, 1);
  const auto model =
      Autoencoder<double>({.hidden = {8}, .epochs = 1, .learning_rate = 1e-12, .held_out_fraction = 0.25}).fit(X);
  const double pooled = 0.75 * model.history().training(0) + 0.25 * model.history().held_out(0);
  CHECK(std::abs(pooled / model.reconstruction_error(X) - 1) < 1e-8);
}

TEST_CASE("Sparse rows train the autoencoder of the same rows when dense") {
  const MatrixXd X = normal(90, 7, 21).cwiseMax(0).cwiseMin(1);
  const Eigen::SparseMatrix<double> by_column = X.sparseView();
  const Eigen::SparseMatrix<double, Eigen::RowMajor> by_row = by_column;
  for (const Loss loss : {Loss::squared_error, Loss::bernoulli}) {
    Autoencoder<double> model({.n_components = 2, .hidden = {8}, .loss = loss, .epochs = 3});
    const MatrixXd codes = model.fit_transform(X);
    const double error = model.reconstruction_error(X);
    CHECK(relative_distance(model.fit_transform(by_column), codes) < 1e-6);
    CHECK(relative_distance(model.fit(by_row).transform(by_column), codes) < 1e-6);
    CHECK(std::abs(model.reconstruction_error(by_row) / error - 1) < 1e-6);
  }
}

TEST_CASE("A cast autoencoder keeps its history, and writes into memory of either order") {
  const MatrixXd X = normal(500, 6, 22).array() + 3;
  const auto model = Autoencoder<double>({.n_components = 2, .hidden = {8}, .epochs = 2}).fit(X);
  Autoencoder<float> single = model.cast<float>();
  single.set_n_threads(1);
  CHECK(single.history().held_out == model.history().held_out);
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> codes;
  single.transform_into(X, codes);
  CHECK(relative_distance(codes, model.transform(X)) < 1e-5);
  Eigen::MatrixXf wide = Eigen::MatrixXf::Zero(502, 7);
  single.inverse_transform_into(codes, wide.bottomRightCorner(500, 6));
  CHECK(relative_distance(wide.bottomRightCorner(500, 6), model.inverse_transform(codes)) < 1e-5);
  CHECK((wide.topRows(2).isZero(0) && wide.col(0).isZero(0)));
  single.inverse_transform_into(codes, codes);
  CHECK(distance(codes, wide.bottomRightCorner(500, 6)) == 0);
}

}  // namespace
}  // namespace lowdim::test
