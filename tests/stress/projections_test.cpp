// Random problems for the estimators that take complete data.

#include "lowdim/autoencoder.hpp"
#include "lowdim/cca.hpp"
#include "lowdim/kernel_pca.hpp"
#include "lowdim/pls.hpp"
#include "lowdim/robust_pca.hpp"
#include "stress/forms.hpp"
#include "stress/runner.hpp"
#include "stress/singular_values.hpp"
#include "support/accuracy.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

/// The matrix over its largest entry, so that products of it stay in range.
MatrixXd tamed(const MatrixXd& values) { return largest(values) > 0 ? MatrixXd(values / largest(values)) : values; }

MatrixXd unit_columns(MatrixXd values) {
  for (Index j = 0; j < values.cols(); ++j) values.col(j) = tamed(values.col(j)).normalized();
  return values;
}

MatrixXd crossed(const MatrixXd& a, const MatrixXd& b) { return times(a.transpose(), b); }

template <class Scalar>
void judge_pca(Draw& draw) {
  draw.make_data(scope_of<Scalar, PCA<Scalar>>({256, 256}));
  const Index count = draw.count(std::min(draw.n, draw.X.cols()));
  const bool standardize = draw.pick("standardize", {false, false, true});
  const Solver solver =
      draw.solver({Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative, Solver::svd});
  const bool center = standardize || draw.pick("center", {true, true, false});
  const bool by_rule = count == 0 && draw.pick("rule", {false, true});
  draw.bad_option = count > std::min(draw.n, draw.X.cols());
  PCA<Scalar> model({.n_components = by_rule ? VarianceFraction{0.9} : count_or_unset(count),
                     .center = center,
                     .standardize = standardize,
                     .whiten = draw.pick("whiten", {false, true}),
                     .solver = solver});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  const Facts facts(draw.X, draw.weights);
  const MatrixXd T = standardize ? facts.standardized() : center ? facts.centred : weighed(draw.X, draw.weights);
  const VectorXd singular = quick_singular_values(T);
  const double unit = singular(0) > 0 ? singular(0) : 1;
  const MatrixXd W = sound(model.components());
  const VectorXd found = sound(model.explained_variance()) / unit * (facts.divisor / unit);
  expect_within(orthonormality_error(W), Promise<Scalar>::orthonormality, "orthonormality");
  expect_within(distance(crossed(T / unit, times(T / unit, W)), W * found.asDiagonal()), Promise<Scalar>::residual,
                "residual");
  const double resolved = std::max(Promise<Scalar>::smallest_deviation, draw.is_one_pass() ? 1e-4 : 0);
  for (Index i = 0; i < found.size(); ++i) {
    const double deviation = std::max(singular(i) / unit, resolved);
    expect_within(std::abs(found(i) - std::pow(singular(i) / unit, 2)) / (deviation * deviation),
                  Promise<Scalar>::variance, "variance");
  }
  const MatrixXd Z = scores_of(draw, model, X);
  sound(model.inverse_transform(*Laid<Scalar>(Z, 0)));
  MatrixXd scores = weighed(Z, draw.weights);
  if (model.options().whiten) scores *= sound(model.explained_variance()).cwiseSqrt().asDiagonal();
  // Whitening zeroes what it cannot resolve, and the mean is rounded to a double.
  const double lost = model.options().whiten && draw.is_one_pass() ? resolved : 0;
  expect_within(distance(scores, times(T, W)) / unit,
                2 * Promise<Scalar>::residual + lost + 1e-15 * facts.worst_offset_ratio(), "scores");
}

/// Half of the draws have up to a quarter of their rows moved far away, which must leave no trace in the model.
template <class Scalar>
void judge_robust_pca(Draw& draw) {
  draw.make_data(scope_of<Scalar, RobustPCA<Scalar>>({400, 32}));
  const Index count = draw.count(std::min(draw.n, draw.X.cols()));
  draw.bad_option = count > std::min(draw.n, draw.X.cols());
  // A count near that of the rows needs them all.
  const Index most_wild = draw.bad_data ? 0 : std::clamp<Index>(draw.n - std::max<Index>(count, 1) - 2, 0, draw.n / 4);
  const Index wild = draw.pick<Index>("wild rows", {0, 0, std::min<Index>(most_wild, 1), most_wild});
  const MatrixXd clean = draw.X.bottomRows(draw.n - wild);
  const bool is_one_point = draw.pick("one point", {false, true});
  const double reach = (largest(clean) > 0 ? largest(clean) : 1) * draw.power_of_ten(6, draw.by_scalar(20, 9));
  for (Index i = 0; i < wild; ++i)
    draw.X.row(i) = (reach * normal(1, draw.X.cols(), is_one_point ? 0 : static_cast<std::uint64_t>(i)))
                        .cast<Scalar>()
                        .template cast<double>();
  RobustPCA<Scalar> model({.n_components = count_or_unset(count),
                           .standardize = draw.pick("standardize", {false, false, true}),
                           .solver = draw.solver({Solver::automatic, Solver::covariance, Solver::gram})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  const Index kept = model.spectrum().n_samples;
  expect(10 * kept >= 7 * draw.n && kept <= clean.rows(), "the count of clean rows");
  expect_within(orthonormality_error(sound(model.components())), Promise<Scalar>::orthonormality, "orthonormality");
  expect_within(largest(sound(model.mean())), 1.001 * largest(clean), "the mean lies among the clean rows");
  if (!model.options().standardize) {
    expect_within(model.spectrum().total_variance * static_cast<double>(kept - 1), 1.001 * centred(clean).squaredNorm(),
                  "some rows have no more scatter than all");
  }
  if (wild == 0) sound(model.inverse_transform(*Laid<Scalar>(scores_of(draw, model, X), 0)));
  // From fewer rows the limits are too uncertain, or there are none.
  if (kept >= 20 && 2 * model.n_components() < kept)
    expect(model.outliers(*X).head(wild).all(), "wild rows are flagged");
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
  draw.make_data(scope_of<Scalar, KernelPCA<Scalar>>({256, 20}));
  const Index landmarks = draw.one_in(4) ? 1 + draw.below(draw.n) : draw.n + 1;
  draw.log << ", landmarks " << landmarks;
  const Index points = std::min(landmarks, draw.n);
  const Index count = draw.count(points - 1);
  draw.bad_option = landmarks < 2 || count >= points;
  const auto kernel = draw.pick<Kernel>("kernel", {RBF{}, Linear{}, Polynomial{}, Sigmoid{}, Laplacian{}, Cosine{}});
  KernelPCA<Scalar> model({.n_components = count_or_unset(count),
                           .kernel = kernel,
                           .n_landmarks = landmarks,
                           .solver = draw.solver({Solver::automatic, Solver::gram, Solver::iterative})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  const MatrixXd K = kernel_matrix(draw.X, kernel, model.gamma());
  const double unit = largest(K) > 0 ? largest(K) : 1;
  const auto divisor = static_cast<double>(draw.n - 1);
  const VectorXd exact = eigenvalues(centred(centred(K / unit).transpose())).cwiseMax(0) / divisor;
  const double bound = draw.by_scalar(1e-8, 1e-5) * exact(0) + 2e-14;
  const VectorXd found = sound(model.explained_variance()) / unit;
  const MatrixXd Z = sound(model.transform(*X));
  sound(model.inverse_transform(*Laid<Scalar>(Z, 0)));
  // If the kernel is constant to rounding, the whole promise is that the fit finds no variance either.
  if (exact(0) > 1e-15) draw.count_if_vague(bound / exact(0));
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
  draw.make_data(scope_of<Scalar, PLS<Scalar>>({256, 256}));
  const Index most = std::min(draw.n - 1, draw.X.cols());
  Index count = draw.count(std::max<Index>(most, 0));
  // Most draws without a count take all the components, and the others let the fit choose.
  if (count == 0 && draw.n % 3 != 0) count = std::max<Index>(most, 0);
  const bool standardize = draw.pick("standardize", {false, true});
  draw.bad_option = count > most;
  PLS<Scalar> model({.n_components = count_or_unset(count),
                     .standardize = standardize,
                     .solver = draw.solver({Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X, Laid<Scalar>(draw.Y, draw.below(3)))) return;
  const Facts x(draw.X, draw.weights);
  const Facts y(draw.Y, draw.weights);
  const MatrixXd T = tamed(standardize ? x.standardized() : x.centred);
  const MatrixXd scores = weighed(scores_of(draw, model, X), draw.weights);
  const MatrixXd residuals = weighed(draw.Y - predictions_of(draw, model, X), draw.weights);
  sound(model.coefficients());
  sound(model.vip());
  if (largest(y.centred) == 0 || largest(T) == 0) return expect(model.n_components() == 0, "a constant view");

  const double rounding = draw.by_scalar(1e-15, 1e-6);
  const MatrixXd covariances = crossed(T, tamed(y.centred));
  const double first = quick_singular_values(covariances)(0);
  const double size = T.norm() * tamed(y.centred).norm();
  if (model.n_components() == 0) return expect_within(first, 1e3 * rounding * size, "covariance is left");
  expect_within(first - crossed(covariances, sound(model.x_weights()).col(0)).norm(), 1e3 * rounding * size,
                "the first weights have the most covariance");
  // Rounding in the scores grows as they fall below the first.
  const VectorXd lengths = tamed(scores).colwise().norm();
  const MatrixXd left = residuals / largest(y.centred) / tamed(y.centred).norm();
  const MatrixXd directions = unit_columns(scores);
  const MatrixXd cosines = crossed(directions, directions);
  const MatrixXd unexplained = crossed(directions, left);
  const std::vector<Index> unresolved = noted(model.report(), Note::Kind::unresolved);
  const Index resolved = draw.is_one_pass() && !unresolved.empty() ? unresolved.front() : scores.cols();
  const auto bound_for = [&](Index leading) {
    return 1e-6 + 100 * rounding * (lengths.maxCoeff() / lengths.head(leading).minCoeff() + y.offset_ratio());
  };
  draw.count_if_vague(resolved > 0 ? bound_for(resolved) : 1);
  for (Index k = 0; k < resolved; ++k) {
    expect_within(largest(cosines.col(k).head(k)), bound_for(k + 1), "uncorrelated scores");
    expect_within(largest(unexplained.row(k)), bound_for(scores.cols()), "least squares on the scores");
  }
  if (count == most && resolved == scores.cols())
    expect_within(largest(crossed(T, left)) / T.norm(), bound_for(resolved), "all components are least squares");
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

/// A view's standardised columns, and which of their axes a fit must keep.
struct Axes {
  Facts facts;
  MatrixXd columns = unit_columns(facts.centred);
  VectorXd singular = quick_singular_values(columns);
  Index possible = rank_above(singular, 1e-13);
  Index sure;

  Axes(const Draw& draw, const MatrixXd& view)
      : facts(view, draw.weights),
        sure(rank_above(singular, std::max(1e-6, facts.worst_offset_ratio() * draw.by_scalar(1e-14, 1e-5)))) {}

  [[nodiscard]] double condition() const { return sure > 0 ? singular(0) / singular(sure - 1) : 1; }

  /// The largest singular value of an axis that may be kept or dropped.
  [[nodiscard]] double doubtful() const { return sure < possible ? singular(sure) : 0; }

  /// The condition number that variates with these weights feel.
  [[nodiscard]] double gain(const MatrixXd& weights) const {
    const VectorXd deviations = facts.centred.colwise().norm() / std::sqrt(facts.divisor);
    return singular(0) * (deviations.asDiagonal() * weights).colwise().norm().maxCoeff();
  }
};

/// Dropping an axis of singular value s moves a correlation with a ridge by at most s / √ridge. Without a ridge the
/// correlations are at least those with any, so a fit that is free to drop axes is still bounded from below.
void check_correlations(Draw& draw, const Axes& x, const Axes& y, double ridge, const VectorXd& found) {
  double bound = draw.by_scalar(1e-7, 1e-5);
  if (draw.is_one_pass() && ridge == 0) bound += 1e-15 * std::pow(std::max(x.condition(), y.condition()), 2);
  const auto basis = [&](const Axes& view) {
    const double used = ridge > 0 ? ridge : view.doubtful();
    if (view.doubtful() > 0) bound += view.doubtful() / std::sqrt(used);
    return whitened(view.columns, used);
  };
  const MatrixXd x_basis = basis(x);
  const VectorXd exact = quick_singular_values(crossed(x_basis, basis(y))).head(found.size());
  const bool is_exact = ridge > 0 || x.doubtful() + y.doubtful() == 0;
  draw.count_if_vague(bound);
  expect_within(is_exact ? distance(found, exact) : (exact - found).maxCoeff(), bound, "correlations");
}

template <class Scalar>
void judge_cca(Draw& draw) {
  draw.make_data(scope_of<Scalar, CCA<Scalar>>({300, 56}));
  const Index most = std::min({draw.n - 1, draw.X.cols(), draw.Y.cols()});
  const Index count = draw.count(std::max<Index>(most, 0));
  const double ridge = draw.pick("ridge", {0.0, 0.0, 1e-3, 0.5});
  draw.bad_option = count > most;
  std::vector<Axes> views;
  for (const MatrixXd* view : {&draw.X, &draw.Y}) {
    if (draw.n < 2) break;
    const Axes& axes = views.emplace_back(draw, *view);
    draw.bad_data = draw.bad_data || axes.facts.varying == 0;
    draw.bad_option = draw.bad_option || (ridge == 0 && axes.sure >= draw.n - 1);
    draw.borderline_option = draw.borderline_option || (ridge == 0 && axes.possible >= draw.n - 1);
  }
  CCA<Scalar> model({.n_components = count_or_unset(count),
                     .ridge = ridge,
                     .solver = draw.solver({Solver::automatic, Solver::covariance, Solver::gram})});
  const Laid<Scalar> X(draw.X, draw.layout);
  const Laid<Scalar> Y(draw.Y, draw.below(3));
  if (!fits(draw, model, X, Y)) return;
  const VectorXd found = sound(model.correlations());
  const MatrixXd U = weighed(scores_of(draw, model, X), draw.weights);
  const MatrixXd V = weighed(sound(model.transform_y(*Y)), draw.weights);
  predictions_of(draw, model, X);
  expect(found.minCoeff() >= 0 && found.maxCoeff() <= 1, "correlations lie in [0, 1]");
  const Axes& x = views[0];
  const Axes& y = views[1];
  check_correlations(draw, x, y, ridge, found);
  const double divisor = x.facts.divisor;
  // The fit squares each view, which squares its condition number.
  double bound = draw.by_scalar(1e-8, 1e-2) + 1e-15 * std::pow(std::max(x.condition(), y.condition()), 2);
  if (x.doubtful() + y.doubtful() > 0) {  // Only the weights tell how small an axis the fit kept.
    const double gain = std::max(x.gain(sound(model.x_weights())), y.gain(sound(model.y_weights())));
    const double offset = std::max(x.facts.worst_offset_ratio(), y.facts.worst_offset_ratio());
    // A second look at the rows finds a variance as well as PCA does: to 1e-6 of itself at 1e-16 of the largest.
    bound += (draw.is_one_pass() ? 1e-15 : 1e-22) * gain * gain + gain * (draw.by_scalar(1e-14, 1e-6) + 1e-15 * offset);
  }
  draw.count_if_vague(bound);
  expect_within(largest(U.colwise().squaredNorm().array() / divisor - 1), bound, "unit variance");
  if (ridge == 0) expect_within(distance(crossed(U, V) / divisor, MatrixXd(found.asDiagonal())), bound, "variates");
}

template <class Scalar>
void judge_autoencoder(Draw& draw) {
  draw.make_data(scope_of<Scalar, Autoencoder<Scalar>>({}));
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
  if (!fits(draw, model, X)) return;
  const MatrixXd restored = sound(model.inverse_transform(*Laid<Scalar>(sound(model.transform(*X)), 0)));
  const auto rows = static_cast<double>(draw.n);
  const double total = centred(draw.X).squaredNorm() / rows;
  const double error = model.reconstruction_error(*X);
  const double bound = total * (1e-6 + draw.by_scalar(1e-14, 1e-5) * Facts(draw.X, draw.weights).offset_ratio());
  expect_within(std::abs((restored - draw.X).squaredNorm() / rows - error), bound, "reconstruction_error");
  if (model.options().held_out_fraction > 0) return;
  expect_within(std::abs(model.history().held_out.minCoeff() - error), bound, "the best epoch is kept");
  if (!model.options().epochs) expect_within(error, total + bound, "training does no worse than the mean");
}

TEST_CASE("PCA on random problems") {
  stress({judge_pca<double>, judge_pca<float>, {Solver::covariance, Solver::gram, Solver::iterative}});
}
TEST_CASE("RobustPCA on random problems") {
  stress({judge_robust_pca<double>, judge_robust_pca<float>, {Solver::covariance, Solver::gram}});
}
TEST_CASE("KernelPCA on random problems") {
  stress({judge_kernel_pca<double>, judge_kernel_pca<float>, {Solver::gram, Solver::iterative}, {1149, 3206}});
}
TEST_CASE("PLS on random problems") {
  stress({judge_pls<double>, judge_pls<float>, {Solver::covariance, Solver::gram, Solver::iterative}});
}
TEST_CASE("CCA on random problems") {
  stress({judge_cca<double>, judge_cca<float>, {Solver::covariance, Solver::gram}});
}
TEST_CASE("Autoencoder on random problems") {
  stress({judge_autoencoder<double>, judge_autoencoder<float>, {}, {435, 1355}});
}

}  // namespace
}  // namespace lowdim::test
