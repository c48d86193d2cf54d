// Random problems for the estimators that take complete data.

#include "lowdim/autoencoder.hpp"
#include "lowdim/cca.hpp"
#include "lowdim/kernel_pca.hpp"
#include "lowdim/pls.hpp"
#include "stress/draws.hpp"
#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

double largest(const MatrixXd& values) { return values.size() > 0 ? values.cwiseAbs().maxCoeff() : 0; }

/// The matrix over its largest entry, so that products of it stay in range.
MatrixXd tamed(const MatrixXd& values) { return largest(values) > 0 ? MatrixXd(values / largest(values)) : values; }

MatrixXd unit_columns(MatrixXd values) {
  for (Index j = 0; j < values.cols(); ++j) values.col(j) = tamed(values.col(j)).normalized();
  return values;
}

MatrixXd crossed(const MatrixXd& a, const MatrixXd& b) { return times(a.transpose(), b); }

/// How much of a view's spread is left for its values to round in: 1 without an offset.
double offset_ratio(const MatrixXd& rows) {
  const double spread = largest(centred(rows));
  return spread > 0 ? largest(rows) / spread : 1;
}

template <class Scalar>
void judge_pca(Draw& draw) {
  draw.make_data(false, true, false);
  const Index count = draw.count(std::min(draw.n, draw.X.cols()));
  const bool standardize = draw.pick("standardize", {false, false, true});
  const Solver solver =
      draw.pick("solver", {Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative, Solver::svd});
  const bool center = standardize || draw.pick("center", {true, true, false});
  const bool by_rule = count == 0 && draw.pick("rule", {false, true});
  draw.bad_option = count > std::min(draw.n, draw.X.cols());
  PCA<Scalar> model({.n_components = by_rule ? VarianceFraction{0.9} : count_or_unset(count),
                     .center = center,
                     .standardize = standardize,
                     .whiten = draw.pick("whiten", {false, true}),
                     .solver = solver});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
  const MatrixXd T = center ? centred(draw.repeated(draw.X), standardize) : draw.repeated(draw.X);
  const VectorXd singular = singular_values(T);
  const double unit = singular(0) > 0 ? singular(0) : 1;
  const MatrixXd W = sound(model.components());
  const VectorXd found = (sound(model.singular_values()) / unit).cwiseAbs2();
  expect_within(orthonormality_error(W), Promise<Scalar>::orthonormality, "orthonormality");
  expect_within(distance(crossed(T / unit, times(T / unit, W)), W * found.asDiagonal()), Promise<Scalar>::residual,
                "residual");
  for (Index i = 0; i < found.size(); ++i) {
    const double deviation = std::max(singular(i) / unit, Promise<Scalar>::smallest_deviation);
    expect_within(std::abs(found(i) - std::pow(singular(i) / unit, 2)) / (deviation * deviation),
                  Promise<Scalar>::variance, "variance");
  }
  sound(model.inverse_transform(*Laid<Scalar>(sound(model.transform(*X)), 0)));
}

/// The kernel matrix by the manual's formulas, for the gamma that the model reports.
MatrixXd kernel_matrix(const MatrixXd& X, const Kernel& kernel, double gamma) {
  const MatrixXd rows = std::holds_alternative<Linear>(kernel) ? centred(X) : X;
  return MatrixXd::NullaryExpr(X.rows(), X.rows(), [&](Index i, Index j) {
    const VectorXd a = rows.row(i);
    const VectorXd b = rows.row(j);
    if (std::holds_alternative<RBF>(kernel)) return std::exp(-gamma * (a - b).squaredNorm());
    if (std::holds_alternative<Laplacian>(kernel)) return std::exp(-gamma * (a - b).lpNorm<1>());
    if (std::holds_alternative<Polynomial>(kernel)) return std::pow(gamma * a.dot(b) + 1, 3);
    if (std::holds_alternative<Sigmoid>(kernel)) return std::tanh(gamma * a.dot(b) + 1);
    return std::holds_alternative<Cosine>(kernel) ? a.normalized().dot(b.normalized()) : a.dot(b);
  });
}

template <class Scalar>
void judge_kernel_pca(Draw& draw) {
  draw.make_data(false, false, false);
  const Index landmarks = draw.one_in(4) ? 1 + draw.below(draw.n) : draw.n + 1;
  draw.log << ", landmarks " << landmarks;
  const Index points = std::min(landmarks, draw.n);
  const Index count = draw.count(points - 1);
  draw.bad_option = landmarks < 2 || count >= points;
  const auto kernel = draw.pick<Kernel>("kernel", {RBF{}, Linear{}, Polynomial{}, Sigmoid{}, Laplacian{}, Cosine{}});
  KernelPCA<Scalar> model({.n_components = count_or_unset(count),
                           .kernel = kernel,
                           .n_landmarks = landmarks,
                           .solver = draw.pick("solver", {Solver::automatic, Solver::gram, Solver::iterative})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
  const MatrixXd K = kernel_matrix(draw.X, kernel, model.gamma());
  const double unit = largest(K) > 0 ? largest(K) : 1;
  const auto divisor = static_cast<double>(draw.n - 1);
  const VectorXd exact = eigenvalues(centred(centred(K / unit).transpose())).cwiseMax(0) / divisor;
  const double bound = draw.by_scalar(1e-8, 1e-5) * exact(0) + 1e-12;
  const VectorXd found = sound(model.explained_variance()) / unit;
  const MatrixXd Z = sound(model.transform(*X));
  sound(model.inverse_transform(*Laid<Scalar>(Z, 0)));
  if (points == draw.n) {
    expect_within(distance(found, exact.head(found.size())), bound, "variances");
  } else if (!std::holds_alternative<Sigmoid>(kernel)) {
    expect_within((found - exact.head(found.size())).maxCoeff(), 100 * bound, "landmarks can only lose variance");
  }
  expect_within(distance(crossed(Z, Z) / unit / divisor, MatrixXd(found.asDiagonal())), 100 * bound,
                "the scores' covariance");
}

template <class Scalar>
void judge_pls(Draw& draw) {
  draw.make_data(true, true, false);
  const Index most = std::min(draw.n - 1, draw.X.cols());
  const Index count = draw.count(std::max<Index>(most, 0));
  const bool standardize = draw.pick("standardize", {false, true});
  draw.bad_option = count > most;
  PLS<Scalar> model(
      {.n_components = count_or_unset(count),
       .standardize = standardize,
       .solver = draw.pick("solver", {Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X, Laid<Scalar>(draw.Y, draw.below(3)))) return;
  const MatrixXd T = tamed(centred(draw.repeated(draw.X), standardize));
  const MatrixXd Y = draw.repeated(draw.Y);
  const MatrixXd scores = draw.repeated(sound(model.transform(*X)));
  const MatrixXd residuals = Y - draw.repeated(sound(model.predict(*X)));
  sound(model.coefficients());
  sound(model.vip());
  if (largest(centred(Y)) == 0 || largest(T) == 0) return expect(model.n_components() == 0, "a constant view");

  const double rounding = draw.by_scalar(1e-15, 1e-6);
  const MatrixXd covariances = crossed(T, tamed(centred(Y)));
  const double first = singular_values(covariances)(0);
  const double size = T.norm() * tamed(centred(Y)).norm();
  if (model.n_components() == 0) return expect_within(first, 1e3 * rounding * size, "covariance is left");
  expect_within(first - crossed(covariances, sound(model.x_weights()).col(0)).norm(), 1e3 * rounding * size,
                "the first weights have the most covariance");
  // Rounding in the scores grows as they fall below the first.
  const VectorXd lengths = tamed(scores).colwise().norm();
  const double bound = 1e-6 + 100 * rounding * (lengths.maxCoeff() / lengths.minCoeff() + offset_ratio(Y));
  expect_within(orthonormality_error(unit_columns(scores)), bound, "uncorrelated scores");
  const MatrixXd left = residuals / largest(centred(Y)) / tamed(centred(Y)).norm();
  expect_within(largest(crossed(unit_columns(scores), left)), bound, "least squares on the scores");
  if (count == 0) expect_within(largest(crossed(T, left)) / T.norm(), bound, "all components are least squares");
}

/// T (TᵀT + ridge I)^(-1/2), up to a rotation, for columns of length 1: Gram-Schmidt on T with √ridge I below it.
MatrixXd whitened(const MatrixXd& T, double ridge) {
  MatrixXd Q(T.rows() + T.cols(), T.cols());
  Q << T, std::sqrt(ridge) * MatrixXd::Identity(T.cols(), T.cols());
  for (Index j = 0; j < Q.cols(); ++j) {
    for (Index k = 0; k < 2 * j; ++k) Q.col(j) -= Q.col(k % j).dot(Q.col(j)) * Q.col(k % j);
    Q.col(j) *= Q.col(j).norm() > 1e-8 ? 1 / Q.col(j).norm() : 0;
  }
  return Q.topRows(T.rows());
}

template <class Scalar>
void judge_cca(Draw& draw) {
  draw.make_data(true, true, false);
  const Index most = std::min({draw.n - 1, draw.X.cols(), draw.Y.cols()});
  const Index count = draw.count(std::max<Index>(most, 0));
  const double ridge = draw.pick("ridge", {0.0, 0.0, 1e-3, 0.5});
  draw.bad_option = count > most;
  std::vector<MatrixXd> bases;
  bool has_clear_ranks = true;
  double condition = 1;
  for (const MatrixXd* view : {&draw.X, &draw.Y}) {
    if (draw.n < 2) break;
    const Facts facts(draw.repeated(*view));
    const MatrixXd T = unit_columns(facts.centred);
    const VectorXd singular = singular_values(T);
    // The rounding of the input, as a share of each column's spread.
    double rounding = 0;
    for (Index j = 0; j < T.cols() && !draw.bad_data; ++j)
      rounding = std::max(rounding, offset_ratio(facts.rows.col(j)));
    const Index sure = rank_above(singular, std::max(1e-6, rounding * draw.by_scalar(1e-14, 1e-5)));
    const Index possible = rank_above(singular, 1e-13);
    if (sure > 0) condition = std::max(condition, singular(0) / singular(sure - 1));
    has_clear_ranks = has_clear_ranks && sure == possible;
    draw.bad_data = draw.bad_data || facts.varying == 0;
    draw.bad_option = draw.bad_option || (ridge == 0 && sure >= draw.n - 1);
    draw.borderline_option = draw.borderline_option || (ridge == 0 && possible >= draw.n - 1);
    bases.push_back(whitened(T, ridge));
  }
  CCA<Scalar> model({.n_components = count_or_unset(count),
                     .ridge = ridge,
                     .solver = draw.pick("solver", {Solver::automatic, Solver::covariance, Solver::gram})});
  const Laid<Scalar> X(draw.X, draw.layout);
  const Laid<Scalar> Y(draw.Y, draw.below(3));
  if (!draw.fits(model, X, Y)) return;
  const VectorXd found = sound(model.correlations());
  const MatrixXd U = draw.repeated(sound(model.transform(*X)));
  const MatrixXd V = draw.repeated(sound(model.transform_y(*Y)));
  sound(model.predict(*X));
  expect(found.minCoeff() >= 0 && found.maxCoeff() <= 1, "correlations lie in [0, 1]");
  if (!has_clear_ranks) return;
  expect_within(distance(found, singular_values(crossed(bases[0], bases[1])).head(found.size())),
                draw.by_scalar(1e-7, 1e-5), "correlations");
  const double divisor = draw.weights.sum() - 1;
  // The fit squares each view, which squares its condition number.
  const double bound = draw.by_scalar(1e-8, 1e-2) + 1e-15 * condition * condition;
  expect_within(largest(U.colwise().squaredNorm().array() / divisor - 1), bound, "unit variance");
  if (ridge == 0) expect_within(distance(crossed(U, V) / divisor, MatrixXd(found.asDiagonal())), bound, "variates");
}

template <class Scalar>
void judge_autoencoder(Draw& draw) {
  draw.make_data(false, false, false);
  const Index count = draw.count(draw.X.cols());
  draw.bad_option = count > draw.X.cols();
  Autoencoder<Scalar> model({.n_components = count_or_unset(count),
                             .hidden = draw.pick<std::vector<Index>>("hidden", {{}, {1}, {16}, {9, 5}}),
                             .activation = draw.pick("activation", {Activation::relu, Activation::tanh,
                                                                    Activation::sigmoid, Activation::linear}),
                             .epochs = draw.pick<std::optional<Index>>("epochs", {{}, 1, 1, 2, 5, 5, 20, 20, 20, 60}),
                             .batch_size = draw.pick<std::optional<Index>>("batch", {{}, {}, 7, 1000}),
                             .held_out_fraction = draw.pick("held out", {0.0, 0.1})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
  const MatrixXd restored = sound(model.inverse_transform(*Laid<Scalar>(sound(model.transform(*X)), 0)));
  const auto rows = static_cast<double>(draw.n);
  const double total = centred(draw.X).squaredNorm() / rows;
  const double error = model.reconstruction_error(*X);
  const double bound = total * (1e-6 + draw.by_scalar(1e-14, 1e-5) * offset_ratio(draw.X));
  expect_within(std::abs((restored - draw.X).squaredNorm() / rows - error), bound, "reconstruction_error");
  if (model.options().held_out_fraction > 0) return;
  expect_within(std::abs(model.history().held_out.minCoeff() - error), bound, "the best epoch is kept");
  if (!model.options().epochs) expect_within(error, total + bound, "training does no worse than the mean");
}

TEST_CASE("PCA on random problems") { stress(judge_pca<double>, judge_pca<float>); }
TEST_CASE("KernelPCA on random problems") { stress(judge_kernel_pca<double>, judge_kernel_pca<float>, {1149, 3206}); }
TEST_CASE("PLS on random problems") { stress(judge_pls<double>, judge_pls<float>); }
TEST_CASE("CCA on random problems") { stress(judge_cca<double>, judge_cca<float>); }
TEST_CASE("Autoencoder on random problems") {
  stress(judge_autoencoder<double>, judge_autoencoder<float>, {435, 1355});
}

}  // namespace
}  // namespace lowdim::test
