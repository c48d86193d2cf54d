// Random problems for the linear-Gaussian estimators, which take NaN as missing.

#include "lowdim/bayesian_pca.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "stress/factor_density.hpp"
#include "stress/forms.hpp"
#include "stress/runner.hpp"
#include "stress/singular_values.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

/// A density needs each column observed, and each view to vary.
Facts density_facts(Draw& draw, const MatrixXd& view) {
  Facts facts(view, draw.weights);
  draw.bad_data = draw.bad_data || facts.has_empty_column || facts.varying == 0;
  return facts;
}

/// What a fitted model says of itself and of the training rows, [x, y] if it has two views.
struct Density {
  MatrixXd rows;
  VectorXd mean;
  MatrixXd loadings;  ///< Of independent factors.
  VectorXd noise;
  MatrixXd covariance;
  VectorXd log_likelihood;
  MatrixXd expected;  ///< Of the last columns: each hole given its row, or y given x.
  bool is_interior_maximum;
  bool is_oblique = false;  ///< The loadings come from rounded correlations of factors.
  double noise_error = 0;   ///< The share by which the accuracy of a spectrum lets the noise be off.

  /// The least share of a column's variance that is noise.
  [[nodiscard]] double least_noise() const { return noise.cwiseQuotient(covariance.diagonal()).minCoeff(); }
};

/// Of complete rows, the mean is the weighted one. Returns it, since a float model keeps more of it than it shows.
std::optional<VectorXd> checked_mean(const Draw& draw, const Density& model) {
  if (Facts(model.rows, draw.weights).has_holes) return {};
  const VectorXd shares = draw.weights / draw.weights.sum();
  const MatrixXd residuals = weighed(model.rows.rowwise() - model.mean.transpose(), shares);
  const VectorXd bias = times(residuals.transpose(), weighed(VectorXd::Ones(shares.size()), shares));
  for (Index j = 0; j < bias.size(); ++j) {
    expect_within(std::abs(bias(j)),
                  1e-6 * std::sqrt(model.covariance(j, j)) + draw.by_scalar(1e-14, 2e-7) * std::abs(model.mean(j)),
                  "mean");
  }
  return VectorXd(model.mean + bias);
}

/// Against the normal distribution with the model's parameters.
void check_density(Draw& draw, const Density& model) {
  const MatrixXd& W = model.loadings;
  const VectorXd inverse = model.covariance.diagonal().cwiseSqrt().cwiseInverse();
  const Index width = inverse.size();
  const double rounding = draw.by_scalar(1e-14, 2e-7);
  const std::optional<VectorXd> exact_mean = checked_mean(draw, model);
  const VectorXd mean = exact_mean.value_or(model.mean);
  MatrixXd gap = times(W, W.transpose()) - model.covariance;
  gap.diagonal() += model.noise;
  const double of_covariance = (model.is_oblique ? draw.by_scalar(1e-14, 1e-6) : 1e-14) * static_cast<double>(width);
  expect_within(largest(inverse.asDiagonal() * gap * inverse.asDiagonal()), of_covariance + 10 * rounding,
                "covariance");
  // Solving for the factors may square their condition number, but no model is excused more than a hundredth for it.
  const double solving = std::min(of_covariance / model.least_noise(), 1e-2);
  // How far rounding the parameters moves a row's residual, in deviations of the noise.
  const MatrixXd magnitudes = W.cwiseAbs();
  VectorXd offsets = VectorXd::Zero(width);  // The mean of a constant column is not rounded.
  for (Index j = 0; j < width; ++j) {
    if ((draw.weights.array() > 0 && (model.rows.col(j).array() - model.mean(j)).abs() > 0).any())
      offsets(j) = std::abs(mean(j)) * (exact_mean ? 1e-14 / rounding : 1);
  }
  const auto blur = [&](const VectorXd& z) {
    const VectorXd sizes = offsets + times(magnitudes, z.cwiseAbs().array() + 1);
    return rounding * (1 + sizes.cwiseQuotient(model.noise.cwiseSqrt()).norm());
  };
  draw.count_if_vague(blur(VectorXd::Zero(W.cols())));

  FactorDensity of_rows(W, model.noise);
  FactorDensity of_x(W, model.noise);
  const Index x_cols = width - model.expected.cols();
  double distances = 0;
  double slack = 0;
  double observed = 0;
  for (Index i = 0; i < model.rows.rows(); ++i) {
    const double weight = draw.weights(i);
    if (weight == 0) continue;
    const VectorXd row = model.rows.row(i).transpose() - mean;
    const FactorDensity::Given given = of_rows.given(row);
    const auto seen = static_cast<double>(width - row.array().isNaN().count());
    const double moved = blur(given.factors);
    const double error = moved * (std::sqrt(given.distance) + std::sqrt(seen) + moved);
    expect_within(std::abs(given.log_density - model.log_likelihood(i)),
                  1e-7 + error + solving * (10 + given.distance / 2) + rounding * std::abs(given.log_density),
                  "log_likelihood");
    distances += weight * given.distance;
    slack += 2 * weight * error;
    observed += weight * seen;
    const FactorDensity::Given known = x_cols > 0 ? of_x.given(row.head(x_cols)) : given;
    const double bound = (1e-7 + 10 * solving) * std::max(1.0, largest(known.factors) / 10) +
                         blur(known.factors) * (1 + std::sqrt(known.distance));
    for (Index j = x_cols; j < width; ++j) {
      const double expected = x_cols > 0 || detail::is_nan(row(j)) ? W.row(j).dot(known.factors) : row(j);
      expect_within(std::abs(model.expected(i, j - x_cols) - mean(j) - expected) * inverse(j),
                    bound + rounding * std::abs(mean(j)) * inverse(j), "conditional means");
    }
  }
  // At a maximum no multiple of the covariance does better, so the squared Mahalanobis distances average 1 a value.
  if (model.is_interior_maximum)
    expect_within(std::abs(distances / observed - 1), 1e-3 + solving + model.noise_error + slack / observed, "maximum");
}

/// The factors' posterior means must not depend on how the rows are stored.
template <class Scalar, class Model>
MatrixXd checked_scores(Draw& draw, const Model& model, const Laid<Scalar>& X, const Density& density) {
  MatrixXd Z = sound(model.transform(*X));
  if (!draw.asks_sparse) return Z;
  const MatrixXd dense = weighed(Z, draw.weights);
  const double unit = std::max(largest(dense), std::sqrt(draw.weights.maxCoeff()));
  const double offset = largest(density.mean.cwiseQuotient(density.covariance.diagonal().cwiseSqrt()));
  expect_within(distance(weighed(scores_of(draw, model, X), draw.weights), dense) / unit,
                (draw.by_scalar(1e-12, 1e-5) + 1e-15 * offset) / std::sqrt(density.least_noise()),
                "scores of sparse rows");
  return Z;
}

bool is_off_bounds(const Report& report) { return noted(report, Note::Kind::heywood_case).empty(); }

/// The draw's weights, but zero for rows with nothing observed.
VectorXd weights_of_seen(const Draw& draw, const MatrixXd& rows) {
  return rows.array().isNaN().rowwise().all().select(0, draw.weights);
}

/// Whether every direction of the rows is either null or large enough for moments to resolve.
bool has_clear_rank(const Draw& draw) {
  const VectorXd singular = quick_singular_values(Facts(draw.X, draw.weights).centred);
  return rank_above(singular, 1e-4) == rank_above(singular, 1e-14);
}

/// Neither the input's form nor rows with nothing observed may change the model. Most of these fits have no closed
/// form, so the standard is a fit to dense rows in which the empty ones have no weight. It is no standard where the
/// answer hangs on rounding: at a bound on the noise, if that is tiny or rows are few, or at a rank that the form does
/// not resolve.
template <class Model, class... Views>
void check_against_plain_fit(Draw& draw, const Model& model, const Density& density, const Views&... views) {
  if ((draw.form == Form::dense && draw.n_seen == draw.n) || draw.borderline_option) return;
  if (draw.form != Form::dense && !has_clear_rank(draw)) return;
  const VectorXd weights = weights_of_seen(draw, density.rows);
  Model plain(model.options());
  plain.fit(*views..., Weights{weights});
  if (plain.report().choice != model.report().choice) {  // Only rows in memory can be held out.
    auto options = model.options();
    options.n_components = model.n_components();
    if constexpr (requires { options.n_private_x; }) options.n_private_x = model.x_private_loadings().cols();
    if constexpr (requires { options.n_private_y; }) options.n_private_y = model.y_private_loadings().cols();
    (plain = Model(options)).fit(*views..., Weights{weights});
  }
  const bool is_well_posed = density.least_noise() > 1e-3 && draw.n_seen > density.mean.size();
  if (!is_off_bounds(plain.report()) && !is_well_posed) return;
  draw.events["compared with a plain fit"] = true;
  const VectorXd inverse = density.covariance.diagonal().cwiseSqrt().cwiseInverse();
  const MatrixXd gap = sound(plain.covariance()) - density.covariance;
  if (largest(inverse.asDiagonal() * gap * inverse.asDiagonal()) <= 1e-3 + density.noise_error) return;
  // A flat maximum does not fix the covariance, only the likelihood.
  const VectorXd gains = sound(plain.log_likelihood(*views...)) - density.log_likelihood;
  expect_within(std::abs(weights.dot(gains)) / weights.sum() / static_cast<double>(inverse.size()), 1e-3,
                "the likelihood of a plain fit");
}

/// L with LLᵀ = Φ, which may be singular.
MatrixXd lower_root(MatrixXd phi) {
  MatrixXd root = MatrixXd::Zero(phi.rows(), phi.cols());
  for (Index k = 0; k < phi.cols(); ++k) {
    if (phi(k, k) <= 0) continue;
    root.col(k).tail(phi.rows() - k) = phi.col(k).tail(phi.rows() - k) / std::sqrt(phi(k, k));
    phi -= times(root.col(k), root.col(k).transpose());
  }
  return root;
}

/// How many pairs of columns no row with weight has both of.
Index unseen_pairs(const Draw& draw) {
  const MatrixXd seen = weighed(1 - draw.X.array().isNaN().cast<double>(), draw.weights);
  return (times(seen.transpose(), seen).array() == 0).count() / 2;
}

template <class Scalar, class Model>
void check_one_view(Draw& draw, const Model& model, const Laid<Scalar>& X, const VectorXd& noise, bool is_maximum) {
  Density density{draw.X,
                  sound(model.mean()),
                  sound(model.loadings()),
                  noise,
                  sound(model.covariance()),
                  sound(model.log_likelihood(*X)),
                  sound(model.impute(*X)),
                  is_maximum && is_off_bounds(model.report())};
  if constexpr (requires { model.factor_correlations(); }) {
    const MatrixXd phi = sound(model.factor_correlations());
    density.loadings = times(density.loadings, lower_root(phi));
    density.is_oblique = !phi.isIdentity(0);
  }
  if (std::is_same_v<Model, PPCA<Scalar>> && model.report().solver != Solver::em) {
    const double first = density.loadings.colwise().squaredNorm().maxCoeff();
    density.noise_error = draw.by_scalar(1e-14, 2e-7) * first / noise(0);
  }
  sound(model.inverse_transform(*Laid<Scalar>(checked_scores(draw, model, X, density), 0)));
  expect(sound(model.imputation_variance(*X)).minCoeff() >= 0, "imputation variances");
  check_density(draw, density);
  check_against_plain_fit(draw, model, density, X);
}

template <class Scalar>
void judge_ppca(Draw& draw) {
  draw.make_data(scope_of<Scalar, PPCA<Scalar>>({256, 256}, true));
  const Facts facts = density_facts(draw, draw.X);
  const Index count = draw.count(std::min(draw.n, draw.X.cols()) - (draw.n > 0 ? 1 : 0));
  const Solver solver = draw.solver({Solver::automatic, Solver::automatic, Solver::automatic, Solver::em, Solver::em,
                                     Solver::gram, Solver::iterative});
  const bool holes = facts.has_holes;
  const bool by_em = holes || solver == Solver::em;
  const VectorXd singular = draw.n > 0 ? quick_singular_values(facts.centred) : VectorXd::Zero(1);
  const Index least = std::max<Index>(count, 1);
  // Empty rows carry nothing, so a fit may drop them and take the rest as complete.
  const bool lacks_route = holes && solver != Solver::automatic && solver != Solver::em;
  const bool has_partial_rows = Facts(draw.X, weights_of_seen(draw, draw.X)).has_holes;
  draw.bad_option = least >= rank_above(singular, 1e-14) || (lacks_route && has_partial_rows);
  draw.borderline_option =
      lacks_route ||
      least >= rank_above(singular, draw.is_one_pass() ? 1e-4 : draw.by_scalar(by_em ? 1e-5 : 1e-10, 1e-4));
  PPCA<Scalar> model({.n_components = count_or_unset(count), .solver = solver});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  check_one_view(draw, model, X, VectorXd::Constant(draw.X.cols(), model.noise_variance()), true);
  if (facts.has_holes || !is_off_bounds(model.report())) return;
  const Index kept = model.n_components();
  const double noise = singular.tail(singular.size() - kept).squaredNorm() / draw.weights.sum() /
                       static_cast<double>(draw.X.cols() - kept);
  const double floor = draw.by_scalar(1e-14, 2e-7) * singular(0) * singular(0) / draw.weights.sum();
  expect_within(std::abs(model.noise_variance() - noise), 1e-3 * noise + 10 * floor, "the closed form's noise");
}

template <class Scalar>
void judge_bayesian_pca(Draw& draw) {
  draw.make_data(scope_of<Scalar, BayesianPCA<Scalar>>({200, 50}, true));
  density_facts(draw, draw.X);
  const Index bound = draw.count(draw.X.cols());
  draw.bad_option = bound > draw.X.cols();
  BayesianPCA<Scalar> model({.n_components = count_or_unset(bound),
                             .standardize = draw.n % 4 == 1,
                             .solver = draw.solver({Solver::automatic, Solver::em})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  expect(bound == 0 || model.n_components() <= bound, "the bound on the count");
  check_one_view(draw, model, X, sound(model.scale()).cwiseAbs2() * model.noise_variance(), false);
}

template <class Scalar>
void judge_factor_analysis(Draw& draw) {
  draw.make_data(scope_of<Scalar, FactorAnalysis<Scalar>>({200, 32}, true));
  const Facts facts = density_facts(draw, draw.X);
  const Index count = draw.count(draw.X.cols() / 2);
  const Index least = std::max<Index>(count, 1);
  const Index spare = facts.varying - least;
  draw.bad_option = least > draw.n - 2 || spare < 0 || spare * spare < facts.varying + least;
  draw.borderline_option = least > draw.n_seen - 2 || spare * spare < facts.varying + least + 2 * unseen_pairs(draw);
  FactorAnalysis<Scalar> model(
      {.n_components = count_or_unset(count),
       .rotation = draw.pick(
           "rotation", {Rotation::none, Rotation::varimax, Rotation::quartimax, Rotation::promax, Rotation::oblimin}),
       .n_starts = draw.pick<Index>("starts", {0, 1, 2, 2}),
       .solver = draw.solver({Solver::automatic, Solver::automatic, Solver::em})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!fits(draw, model, X)) return;
  sound(model.structure());
  check_one_view(draw, model, X, sound(model.noise_variance()), facts.varying == draw.X.cols());
}

/// Draws two views, and a count of shared factors whose limit is `allowed(Dx, Dy)`.
template <class Scalar, class Model>
Index draw_views(Draw& draw, Index (*allowed)(Index, Index)) {
  draw.make_data(scope_of<Scalar, Model>({200, 20}, true));
  density_facts(draw, draw.X);
  density_facts(draw, draw.Y);
  const auto has_values = [](const MatrixXd& view) { return (!view.array().isNaN()).rowwise().any().eval(); };
  const bool is_related = (has_values(draw.X) && has_values(draw.Y) && draw.weights.array() > 0).any();
  draw.bad_data = draw.bad_data || !is_related;
  const Index most = std::min(allowed(draw.X.cols(), draw.Y.cols()), draw.n - 2);
  const Index count = draw.count(std::clamp<Index>(most, 0, 6));
  draw.bad_option = std::max<Index>(count, 1) > most;
  draw.borderline_option = std::max<Index>(count, 1) > draw.n_seen - 2;
  return count;
}

/// A count of private factors, if one is set: below the view's width, and with the shared ones at most N - 2.
std::optional<Index> draw_private(Draw& draw, Index cols, Index shared) {
  if (shared == 0 || draw.one_in(2)) return {};
  const Index count = draw.below(std::min<Index>(cols, 4) + (draw.one_in(8) ? 1 : 0));
  draw.log << ", private " << count;
  draw.bad_option = draw.bad_option || count >= cols || shared + count > draw.n - 2;
  draw.borderline_option = draw.borderline_option || shared + count > draw.n_seen - 2;
  return count;
}

template <class Scalar, class Model>
void judge_two_views(Draw& draw, Model model, bool is_maximum) {
  const Laid<Scalar> X(draw.X, draw.layout);
  const Laid<Scalar> Y(draw.Y, draw.below(3));
  if (!fits(draw, model, X, Y)) return;
  expect(sound(model.predictive_covariance()).diagonal().minCoeff() > 0, "predictive variances");
  const MatrixXd covariance = sound(model.covariance());
  MatrixXd rows(draw.X.rows(), covariance.cols());
  VectorXd mean(covariance.cols());
  rows << draw.X, draw.Y;
  mean << sound(model.x_mean()), sound(model.y_mean());
  VectorXd noise = VectorXd::Constant(mean.size(), model.y_noise_variance());
  noise.head(draw.X.cols()).setConstant(model.x_noise_variance());
  const MatrixXd x_own = sound(model.x_private_loadings());
  const MatrixXd y_own = sound(model.y_private_loadings());
  const Index shared = model.n_components();
  MatrixXd loadings = MatrixXd::Zero(mean.size(), shared + x_own.cols() + y_own.cols());
  loadings.topLeftCorner(x_own.rows(), shared) = sound(model.x_loadings());
  loadings.bottomLeftCorner(y_own.rows(), shared) = sound(model.y_loadings());
  loadings.block(0, shared, x_own.rows(), x_own.cols()) = x_own;
  loadings.bottomRightCorner(y_own.rows(), y_own.cols()) = y_own;
  const Density density{rows,
                        mean,
                        loadings,
                        noise,
                        covariance,
                        sound(model.log_likelihood(*X, *Y)),
                        predictions_of(draw, model, X),
                        is_maximum && is_off_bounds(model.report())};
  checked_scores(draw, model, X, density);
  check_density(draw, density);
  check_against_plain_fit(draw, model, density, X, Y);
}

template <class Scalar>
void judge_supervised_pca(Draw& draw) {
  const Index count = draw_views<Scalar, SupervisedPCA<Scalar>>(draw, [](Index x, Index y) { return x + y - 1; });
  const bool prior = draw.pick("prior", {false, false, true});
  const Solver solver = draw.solver({Solver::automatic, Solver::automatic, Solver::em});
  std::optional<double> noise_ratio;
  if (!draw.bad_data && draw.pick("noise_ratio", {false, false, false, true})) {
    const double spreads = Facts(draw.Y, draw.weights).centred.norm() / Facts(draw.X, draw.weights).centred.norm();
    if (std::abs(std::log10(spreads)) < 100) noise_ratio = spreads * spreads * draw.power_of_ten(-3, 1);
  }
  judge_two_views<Scalar>(
      draw,
      SupervisedPCA<Scalar>(
          {.n_components = count_or_unset(count), .noise_ratio = noise_ratio, .prior = prior, .solver = solver}),
      !prior);
}

template <class Scalar>
void judge_probabilistic_pls(Draw& draw) {
  const Index count = draw_views<Scalar, ProbabilisticPLS<Scalar>>(draw, [](Index x, Index /*y*/) { return x; });
  const std::optional<Index> own = draw_private(draw, draw.X.cols(), count);
  judge_two_views<Scalar>(draw, ProbabilisticPLS<Scalar>({.n_components = count_or_unset(count), .n_private_x = own}),
                          true);
}

template <class Scalar>
void judge_probabilistic_cca(Draw& draw) {
  const Index count =
      draw_views<Scalar, ProbabilisticCCA<Scalar>>(draw, [](Index x, Index y) { return std::min(x, y); });
  const std::optional<Index> x_own = draw_private(draw, draw.X.cols(), count);
  const std::optional<Index> y_own = draw_private(draw, draw.Y.cols(), count);
  judge_two_views<Scalar>(
      draw,
      ProbabilisticCCA<Scalar>({.n_components = count_or_unset(count), .n_private_x = x_own, .n_private_y = y_own}),
      true);
  const bool complete = is_sound(draw.X) && is_sound(draw.Y);
  if (!draw.fitted || !complete || x_own || y_own || draw.n <= draw.X.cols() + draw.Y.cols() + 1) return;
  const Laid<Scalar> X(draw.X, 0);
  const Laid<Scalar> Y(draw.Y, 0);
  ProbabilisticCCA<Scalar> direct({.n_components = count_or_unset(count)});
  ProbabilisticCCA<Scalar> iterated({.n_components = count_or_unset(count), .solver = Solver::em});
  if (!fits(draw, direct, X, Y) || !fits(draw, iterated, X, Y)) return;
  if (is_off_bounds(direct.report()) && is_off_bounds(iterated.report()))
    expect_within(distance(direct.correlations(), iterated.correlations()), 1e-2, "EM reaches the closed form");
}

TEST_CASE("PPCA on random problems") {
  stress({judge_ppca<double>,
          judge_ppca<float>,
          {Solver::covariance, Solver::gram, Solver::iterative, Solver::em},
          {511, 773, 1311, 1670, 3242, 3243, 3307, 4513, 5625, 13709, 15451, 23625}});
}
TEST_CASE("BayesianPCA on random problems") {
  stress({judge_bayesian_pca<double>, judge_bayesian_pca<float>, {Solver::covariance, Solver::em}, {2428, 6909}});
}
TEST_CASE("FactorAnalysis on random problems") {
  stress({judge_factor_analysis<double>, judge_factor_analysis<float>, {Solver::covariance, Solver::gram, Solver::em}});
}
TEST_CASE("SupervisedPCA on random problems") {
  stress({judge_supervised_pca<double>, judge_supervised_pca<float>, {Solver::covariance, Solver::gram, Solver::em}});
}
TEST_CASE("ProbabilisticPLS on random problems") {
  stress({judge_probabilistic_pls<double>, judge_probabilistic_pls<float>, {Solver::em}});
}
TEST_CASE("ProbabilisticCCA on random problems") {
  stress({judge_probabilistic_cca<double>, judge_probabilistic_cca<float>, {Solver::covariance, Solver::em}, {6436}});
}

}  // namespace
}  // namespace lowdim::test
