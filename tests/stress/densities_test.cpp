// Random problems for the linear-Gaussian estimators, which take NaN as missing.

#include "lowdim/bayesian_pca.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "stress/draws.hpp"
#include "support/notes.hpp"

namespace lowdim::test {
namespace {

/// A density needs each column observed, and each view to vary.
Facts density_facts(Draw& draw, const MatrixXd& view) {
  Facts facts(draw.repeated(view));
  draw.bad_data = draw.bad_data || facts.has_empty_column || facts.varying == 0;
  return facts;
}

/// What a fitted model says of itself and of the training rows, [x, y] if it has two views.
struct Density {
  MatrixXd rows;
  VectorXd mean;
  MatrixXd covariance;
  double least_noise;  ///< As a share of a column's variance.
  VectorXd log_likelihood;
  MatrixXd expected;  ///< Of the last columns: each hole given its row, or y given x.
  bool is_interior_maximum;
};

/// Against the dense normal distribution, unless rounding its parameters would hide the answer.
void check_density(const Draw& draw, const Density& model) {
  const VectorXd inverse = model.covariance.diagonal().cwiseSqrt().cwiseInverse();
  const Index width = inverse.size();
  const double offset = model.mean.cwiseProduct(inverse).cwiseAbs().maxCoeff();
  const double rounding = draw.by_scalar(1e-14, 1e-6) * static_cast<double>(width) *
                          (1 / model.least_noise + offset / std::sqrt(model.least_noise));
  if (rounding > 1e-2) return;
  const DenseGaussian dense{VectorXd::Zero(width), inverse.asDiagonal() * model.covariance * inverse.asDiagonal()};
  const Index skipped = width - model.expected.cols();
  double distances = 0;
  double observed = 0;
  for (Index i = 0; i < model.rows.rows(); ++i) {
    if (draw.weights(i) == 0) continue;
    const VectorXd row = (model.rows.row(i).transpose() - model.mean).cwiseProduct(inverse);
    const DenseGaussian given = dense.given(row);
    double log_density = given.log_density;
    for (Index j = 0; j < width; ++j) {
      if (detail::is_nan(row(j))) continue;
      log_density += std::log(inverse(j));
      observed += draw.weights(i);
    }
    expect_within(std::abs(log_density - model.log_likelihood(i)), 1e-7 + rounding * (10 + std::abs(log_density)),
                  "log_likelihood");
    distances += 2 * draw.weights(i) * (dense.given(0 * row).log_density - given.log_density);
    const VectorXd expected = (skipped > 0 ? dense.given(row.head(skipped)) : given).mean;
    for (Index j = skipped; j < width; ++j) {
      expect_within(std::abs((model.expected(i, j - skipped) - model.mean(j)) * inverse(j) - expected(j)),
                    1e-7 + 10 * rounding, "conditional means");
    }
  }
  // At a maximum no multiple of the covariance does better, so the squared Mahalanobis distances average 1 a value.
  if (model.is_interior_maximum) expect_within(std::abs(distances / observed - 1), 1e-3 + rounding, "maximum");
}

bool is_off_bounds(const Report& report) { return noted(report, Note::Kind::heywood_case).empty(); }

template <class Scalar, class Model>
void check_one_view(const Draw& draw, const Model& model, const Laid<Scalar>& X, const VectorXd& noise,
                    bool is_maximum) {
  const MatrixXd covariance = sound(model.covariance());
  sound(model.inverse_transform(*Laid<Scalar>(sound(model.transform(*X)), 0)));
  expect(sound(model.imputation_variance(*X)).minCoeff() >= 0, "imputation variances");
  check_density(
      draw, {draw.X, sound(model.mean()), covariance, noise.cwiseQuotient(covariance.diagonal()).minCoeff(),
             sound(model.log_likelihood(*X)), sound(model.impute(*X)), is_maximum && is_off_bounds(model.report())});
}

template <class Scalar>
void judge_ppca(Draw& draw) {
  draw.make_data(false, true, true);
  const Facts facts = density_facts(draw, draw.X);
  const Index count = draw.count(std::min(draw.n, draw.X.cols()) - (draw.n > 0 ? 1 : 0));
  const Solver solver = draw.pick("solver", {Solver::automatic, Solver::automatic, Solver::automatic, Solver::em,
                                             Solver::em, Solver::gram, Solver::iterative});
  const bool holes = facts.has_holes;
  const bool by_em = holes || solver == Solver::em;
  const VectorXd singular = draw.n > 0 ? singular_values(facts.centred) : VectorXd::Zero(1);
  const Index least = std::max<Index>(count, 1);
  draw.bad_option =
      least >= rank_above(singular, 1e-14) || (holes && solver != Solver::automatic && solver != Solver::em);
  draw.borderline_option = least >= rank_above(singular, draw.by_scalar(by_em ? 1e-5 : 1e-10, 1e-4));
  PPCA<Scalar> model({.n_components = count_or_unset(count), .solver = solver});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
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
  draw.make_data(false, true, true);
  density_facts(draw, draw.X);
  const Index bound = draw.count(draw.X.cols());
  draw.bad_option = bound > draw.X.cols();
  BayesianPCA<Scalar> model(
      {.n_components = count_or_unset(bound), .solver = draw.pick("solver", {Solver::automatic, Solver::em})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
  expect(bound == 0 || model.n_components() <= bound, "the bound on the count");
  check_one_view(draw, model, X, VectorXd::Constant(draw.X.cols(), model.noise_variance()), false);
}

template <class Scalar>
void judge_factor_analysis(Draw& draw) {
  draw.make_data(false, true, true);
  const Facts facts = density_facts(draw, draw.X);
  const Index count = draw.count(draw.X.cols() / 2);
  const Index least = std::max<Index>(count, 1);
  const Index spare = facts.varying - least;
  draw.bad_option = least > draw.n - 2 || spare < 0 || spare * spare < facts.varying + least;
  FactorAnalysis<Scalar> model(
      {.n_components = count_or_unset(count),
       .rotation = draw.pick(
           "rotation", {Rotation::none, Rotation::varimax, Rotation::quartimax, Rotation::promax, Rotation::oblimin}),
       .n_starts = draw.pick<Index>("starts", {0, 1, 2, 2}),
       .solver = draw.pick("solver", {Solver::automatic, Solver::automatic, Solver::em})});
  const Laid<Scalar> X(draw.X, draw.layout);
  if (!draw.fits(model, X)) return;
  sound(model.structure());
  check_one_view(draw, model, X, sound(model.noise_variance()), facts.varying == draw.X.cols());
}

/// Draws two views, and a count of shared factors whose limit is `allowed(Dx, Dy)`.
Index draw_views(Draw& draw, Index (*allowed)(Index, Index)) {
  draw.make_data(true, true, true);
  density_facts(draw, draw.X);
  density_facts(draw, draw.Y);
  const Index most = std::min(allowed(draw.X.cols(), draw.Y.cols()), draw.n - 2);
  const Index count = draw.count(std::clamp<Index>(most, 0, 6));
  draw.bad_option = std::max<Index>(count, 1) > most;
  return count;
}

/// A count of private factors, if one is set: below the view's width, and with the shared ones at most N - 2.
std::optional<Index> draw_private(Draw& draw, Index cols, Index shared) {
  if (shared == 0 || draw.one_in(2)) return {};
  const Index count = draw.below(std::min<Index>(cols, 4) + (draw.one_in(8) ? 1 : 0));
  draw.log << ", private " << count;
  draw.bad_option = draw.bad_option || count >= cols || shared + count > draw.n - 2;
  return count;
}

template <class Scalar, class Model>
void judge_two_views(Draw& draw, Model model, bool is_maximum) {
  const Laid<Scalar> X(draw.X, draw.layout);
  const Laid<Scalar> Y(draw.Y, draw.below(3));
  if (!draw.fits(model, X, Y)) return;
  sound(model.transform(*X));
  expect(sound(model.predictive_covariance()).diagonal().minCoeff() > 0, "predictive variances");
  const MatrixXd covariance = sound(model.covariance());
  MatrixXd rows(draw.X.rows(), covariance.cols());
  VectorXd mean(covariance.cols());
  rows << draw.X, draw.Y;
  mean << sound(model.x_mean()), sound(model.y_mean());
  const double noise = std::min(model.x_noise_variance() / covariance.diagonal().head(draw.X.cols()).maxCoeff(),
                                model.y_noise_variance() / covariance.diagonal().tail(draw.Y.cols()).maxCoeff());
  check_density(draw, {rows, mean, covariance, noise, sound(model.log_likelihood(*X, *Y)), sound(model.predict(*X)),
                       is_maximum && is_off_bounds(model.report())});
}

template <class Scalar>
void judge_supervised_pca(Draw& draw) {
  const Index count = draw_views(draw, [](Index x, Index y) { return x + y - 1; });
  const bool prior = draw.pick("prior", {false, false, true});
  const Solver solver = draw.pick("solver", {Solver::automatic, Solver::automatic, Solver::em});
  std::optional<double> noise_ratio;
  if (!draw.bad_data && draw.pick("noise_ratio", {false, false, false, true})) {
    const double spreads = Facts(draw.Y).centred.norm() / Facts(draw.X).centred.norm();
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
  const Index count = draw_views(draw, [](Index x, Index /*y*/) { return x; });
  const std::optional<Index> own = draw_private(draw, draw.X.cols(), count);
  judge_two_views<Scalar>(draw, ProbabilisticPLS<Scalar>({.n_components = count_or_unset(count), .n_private_x = own}),
                          true);
}

template <class Scalar>
void judge_probabilistic_cca(Draw& draw) {
  const Index count = draw_views(draw, [](Index x, Index y) { return std::min(x, y); });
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
  if (!draw.fits(direct, X, Y) || !draw.fits(iterated, X, Y)) return;
  if (is_off_bounds(direct.report()) && is_off_bounds(iterated.report()))
    expect_within(distance(direct.correlations(), iterated.correlations()), 1e-2, "EM reaches the closed form");
}

TEST_CASE("PPCA on random problems") {
  stress(judge_ppca<double>, judge_ppca<float>,
         {511, 773, 1311, 1670, 3242, 3243, 3307, 4513, 5625, 13709, 15451, 23625});
}
TEST_CASE("BayesianPCA on random problems") {
  stress(judge_bayesian_pca<double>, judge_bayesian_pca<float>, {2428, 6909});
}
TEST_CASE("FactorAnalysis on random problems") { stress(judge_factor_analysis<double>, judge_factor_analysis<float>); }
TEST_CASE("SupervisedPCA on random problems") { stress(judge_supervised_pca<double>, judge_supervised_pca<float>); }
TEST_CASE("ProbabilisticPLS on random problems") {
  stress(judge_probabilistic_pls<double>, judge_probabilistic_pls<float>);
}
TEST_CASE("ProbabilisticCCA on random problems") {
  stress(judge_probabilistic_cca<double>, judge_probabilistic_cca<float>, {6436});
}

}  // namespace
}  // namespace lowdim::test
