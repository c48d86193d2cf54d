#pragma once

// The three models of [x, y]: their counts of factors, their solvers, their notes and their state.

#include "lowdim/detail/gaussian/free_loadings.hpp"
#include "lowdim/detail/gaussian/gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/held_out_likelihood.hpp"
#include "lowdim/detail/gaussian/paired_counts.hpp"
#include "lowdim/detail/gaussian/private_factors.hpp"
#include "lowdim/detail/gaussian/relevance.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"

namespace lowdim {
namespace detail {

/// A model of [x, y], and what its factors belong to.
using PairedFit = std::pair<LinearGaussian, FactorCounts>;

LOWDIM_LAZY PairedFit finish_paired(const LinearGaussian& model, const TrainingSet& data, const FactorCounts& counts,
                                    FitContext& context) {
  note_empty_factors(model, counts.shared, context);
  for (const Range view : data.views()) {
    if (model.noise(view.start) > 100 * least_paired_noise) continue;
    context.note(Note::Kind::heywood_case, view.start,
                 concat("the factors explain all of ", view.start == 0 ? "X" : "Y",
                        ", so its noise variance is at or near its bound"));
  }
  return {data.in_data_units(model), counts};
}

/// The normal distribution with the moments of the posterior predictive one. Each view's noise variance is the mean of
/// its inverse Gamma posterior, plus the mean variance of Wz + μ that comes from not knowing W and μ.
LOWDIM_LAZY_MATH LinearGaussian predictive_model(const Parameters& posterior, const TrainingSet& data, Index count) {
  LinearGaussian model = posterior.model();
  for (const Range view : data.views()) {
    const double values = data.observed().segment(view.start, view.size).sum();
    double variance = model.noise(view.start) * values / std::max(values - 2, 1.0);
    for (Index k = 0; k <= posterior.n_factors(); ++k)
      variance += posterior.uncertainty.col(entry(k, k)).segment(view.start, view.size).mean();
    model.noise.segment(view.start, view.size).setConstant(variance);
  }
  model.loadings.conservativeResizeLike(Matrix<Double>::Zero(data.width(), count));
  return model;
}

LOWDIM_LAZY_MATH PairedFit fit_paired(const SupervisedPCAOptions& options, const Data& input, FitContext& context) {
  const std::optional<double> noise_ratio = options.noise_ratio;
  if (noise_ratio && !(is_finite(*noise_ratio) && *noise_ratio > 0))
    context.fail<InvalidOption>("noise_ratio is ", *noise_ratio, "; give a positive number, or leave it unset");
  // In units whose squares have that ratio, the two views have one noise variance.
  const TrainingSet data(input, {.y_to_x = noise_ratio}, context);
  const std::vector<Range>& views = data.views();
  // Factors go to Y's own variation too. The prior switches off those that are spare, so it gets more.
  const Index count =
      PairedCounts(data, input, context).shared(options.n_components, data.width() - 1, [&](const auto& best) {
        const Index needed = best.count() + best.ranks(best.count()).left;
        return options.prior ? std::max<Index>(20, needed) : needed;
      });
  if (options.prior && !options.n_components.count()) context.report.choice = Choice::evidence;
  const Constraints constraints{noise_ratio ? std::vector{Range{0, data.width()}} : views, least_paired_noise};
  LinearGaussian model;
  if (options.prior) {
    context.check_solver({Solver::em});
    // A start with half of each variance as noise cannot have spent a factor on copying Y.
    const Vector<Double> half = NoiseStarts(data, constraints, count, context.seed)(1, count).array() - std::log(2.0);
    const Relevance relevance(data, constraints, context);
    const Parameters start = NoiseProfile(data, constraints, count, context).at(half).parameters(0.1);
    model = predictive_model(relevance.finish(relevance.select(start)), data, count);
    if (noise_ratio) model.noise.setConstant(model.noise.mean());
  } else {
    model = fit_free_loadings(data, constraints, count, 0, context).parameters.model();
  }
  model.align({0, count}, views[0]);
  return finish_paired(model, data, {count}, context);
}

LOWDIM_LAZY PairedFit fit_paired(const ProbabilisticPLSOptions& options, const Data& input, FitContext& context) {
  context.check_solver({Solver::em});
  const TrainingSet data(input, {}, context);
  PairedCounts choice(data, input, context);
  const Index shared = choice.shared(options.n_components, data.views()[0].size, [&](const auto& best) {
    const auto [predicted, left] = best.ranks(best.count());
    return std::min(predicted + left, data.views()[1].size);
  });
  // With a factor for each column of X its noise is not settled, and EM would wander. A free W needs no EM.
  const Index most = data.views()[0].size - (shared < data.views()[1].size ? 1 : 0);
  const auto of_x = [&] { return std::min(choice.regression().count(), most) - shared; };
  const FactorCounts counts{shared, choice.own(0, options.n_private_x, shared, of_x)};
  return finish_paired(fit_private_factors(data, counts, context), data, counts, context);
}

LOWDIM_LAZY PairedFit fit_paired(const ProbabilisticCCAOptions& options, const Data& input, FitContext& context) {
  const TrainingSet data(input, {}, context);
  const std::vector<Range>& views = data.views();
  PairedCounts choice(data, input, context);
  // Views whose noise can be any covariance make the model CCA. They need rows enough for least squares.
  const bool has_rows = data.count() > data.width() + 1 && data.width() <= largest_dense_order;
  const auto saturates = [&] {
    return has_rows && (data.sample_size() > 10 * as_double(data.width()) || choice.regression().needs_no_reduction());
  };
  const auto used = [&] { return saturates() ? views[0].size : choice.regression().count(); };
  const Index shared = choice.shared(options.n_components, std::min(views[0].size, views[1].size),
                                     [&](const auto& best) { return best.ranks(used()).shared; });
  const auto of_x = [&] { return saturates() ? views[0].size : used() - shared; };
  const auto of_y = [&] { return saturates() ? views[1].size : choice.regression().ranks(used()).left; };
  const FactorCounts counts{shared, choice.own(0, options.n_private_x, shared, of_x),
                            choice.own(1, options.n_private_y, shared, of_y)};
  if (!counts.saturates(views)) context.check_solver({Solver::em});
  return finish_paired(fit_private_factors(data, counts, context), data, counts, context);
}

/// One view of a model of [x, y]: its marginal, with the shared factors and then its own.
template <Real Scalar>
struct GaussianView : GaussianState<Scalar> {
  Matrix<Scalar> shared = {};
  Matrix<Scalar> own = {};

  void derive(const LinearGaussian& joint, Range columns, const FactorCounts& counts, const Call& call) {
    this->learned = {joint.mean.segment(columns.start, columns.size),
                     gather_columns(joint.loadings, columns, counts.seen_by(columns.start > 0 ? 1 : 0)),
                     joint.noise.segment(columns.start, columns.size)};
    if (joint.observed.size() > 0) this->learned.observed = joint.observed.segment(columns.start, columns.size);
    GaussianState<Scalar>::derive(counts, call);
    shared = this->loadings.leftCols(counts.shared);
    own = this->loadings.rightCols(this->n_components() - counts.shared);
  }

  /// The covariance of the shared factors given a complete row.
  Matrix<double> shared_covariance() const {
    return matrix_at(this->conditioner.complete.covariances, 0, shared.cols());
  }
};

/// The joint density of [x, y], and each view's own.
template <Real Scalar>
struct PairedGaussianState : GaussianState<Scalar> {
  Index x_cols = 0;
  FactorCounts counts = {};

  GaussianView<Scalar> x = {};
  GaussianView<Scalar> y = {};
  Vector<Scalar> correlations = {};  ///< The canonical ones, for probabilistic CCA only.

  static PairedGaussianState learn(const auto& options, const Data& data, FitContext& context) {
    return fit(with_validated_count<double>(options, data, context), data, context);
  }

  static PairedGaussianState fit(const auto& options, const Data& data, FitContext& context) {
    auto [model, found] = fit_paired(options, data, context);
    // The best of nested regressions flatters as much as about three more regressors would.
    if (context.report.choice != Choice::none && context.report.choice != Choice::evidence) model.observed.array() -= 3;
    return {{std::move(model)}, data.x_cols(), found};
  }

  static void fields(const auto& visit, auto&... states) {
    GaussianState<Scalar>::fields(visit, states...);
    visit("n_x_features", states.x_cols...);
    visit("n_shared", states.counts.shared...);
    visit("n_private_x", states.counts.x_private...);
    visit("n_private_y", states.counts.y_private...);
  }

  Index n_features() const { return x_cols; }
  Index n_components() const { return counts.shared; }

  bool is_consistent(const auto& options) const {
    const Index width = this->learned.n_features(), factors = this->learned.n_factors();
    const auto [fewest, most] = std::minmax({counts.shared, counts.x_private, counts.y_private});
    return GaussianState<Scalar>::is_consistent(options) && x_cols >= 1 && x_cols < width && fewest >= 0 &&
           counts.shared >= 1 && most <= factors && counts.total() == factors;
  }

  template <class Options>
  void derive(const Options& options, const Call& call) {
    GaussianState<Scalar>::derive(options, call);
    x.derive(this->learned, {0, x_cols}, counts, call);
    y.derive(this->learned, {x_cols, this->learned.n_features() - x_cols}, counts, call);
    bool has_prior = false;
    if constexpr (requires { options.prior; }) has_prior = options.prior;
    y.widen_for(std::min(x_cols, count_above(x.learned.loadings.colwise().squaredNorm(), 0)), has_prior);
    if constexpr (std::same_as<Options, ProbabilisticCCAOptions>) {
      // With M the covariance of the shared factors' posterior mean given a view, the squared correlations are the
      // eigenvalues of Mx My.
      const Matrix<double> identity = Matrix<double>::Identity(counts.shared, counts.shared);
      const Matrix<double> root = cholesky(identity - x.shared_covariance());
      const Matrix<double> from_y = identity - y.shared_covariance();
      const SymmetricEigensolver<double> solver(inner(root, product<double>(from_y, root)));
      correlations = solver.values().cwiseMax(0).cwiseMin(1).cwiseSqrt().template cast<Scalar>();
    }
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    x.encode(scores, rows, call);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    x.decode(rows, scores, call);
  }

  Inference<Scalar> given(const Rows& X, const Rows& Y, const Call& call) const {
    const Batch rows{X.samples(x_cols, call), Y.samples(y.n_features(), call)};
    check_same_rows(rows.rows(), rows.y.rows(), call);
    return {this->conditioner, rows, call};
  }

  Matrix<Scalar> predict(const Rows& X, const Call& call) const {
    const Matrix<Scalar> scores = x.given(X, call).means(counts.shared);
    return y.decoder.template of<Scalar>(scores, y.n_features(), {call.owner, call.method});
  }

  /// Cov[y | x] for one row, which may have holes.
  Matrix<Scalar> covariance_given(const MatrixView& row, const Call& call) const {
    if (row.rows() != 1)
      call.fail<InvalidData>("the input has ", row.rows(), " rows; give one, or none for complete rows");
    const Posterior<double> factors = Inference<double>(x.conditioner, {row}, call).posterior(counts.shared);
    return error_covariance(factors.covariance(), call);
  }

  /// Of a prediction's errors, the fit's included, if the shared factors have that `covariance` given x.
  Matrix<Scalar> error_covariance(const Matrix<double>& covariance, const Call& call) const {
    const Matrix<double> given = y.learned.covariance(covariance, call);
    return to_matrix<Scalar>(MatrixView(given).scaled(y.widening.data()).weighted(y.widening.data()));
  }

  /// Each view's variance, split into shared, private and noise.
  void print(std::ostream& out, std::string_view name, const auto& /*options*/) const {
    out << concat(name, "\nshared components: ", counts.shared, '\n');
    Table table({"view", "features", "private factors", "noise variance", "shared", "private", "noise"});
    for (const auto* view : {&x.learned, &y.learned}) {
      const Index own = view->n_factors() - counts.shared;
      const double total = view->loadings.squaredNorm() + view->noise.sum();
      const auto percent = [&](double variance) { return with_decimals(100 * variance / total, 1) + "%"; };
      table.add({view == &x.learned ? "X" : "Y", concat(view->n_features()), concat(own), concat(view->noise(0)),
                 percent(view->loadings.leftCols(counts.shared).squaredNorm()),
                 percent(view->loadings.rightCols(own).squaredNorm()), percent(view->noise.sum())});
    }
    out << table;
  }
};

/// A model that is for predicting is judged by its error in the held-out cells of Y.
template <std::same_as<double> Scalar, class Options>
requires std::same_as<Options, SupervisedPCAOptions> || std::same_as<Options, ProbabilisticPLSOptions> Selection
judge_folds(const Options& options, const FoldedData& data, const CrossValidated& plan) {
  const Call call{"", "cross_validate"};
  const auto sum_over_cells = [&](Index fold, const Matrix<Scalar>& predicted) {
    const Vector<Scalar> weights = data.held_weights(fold);
    double sum = 0;
    Observations{{data.held(fold).y}, call}.for_each_block([&](Range rows, RowBlock& block) {
      if (predicted.size() > 0)
        block.mask.array() *= (block.values - predicted.middleRows(rows.start, rows.size)).array().square();
      sum += weights.segment(rows.start, rows.size).dot(block.mask.rowwise().sum());
    });
    return sum;
  };
  Vector<Scalar> cells(data.folds());
  for (Index fold = 0; fold < data.folds(); ++fold) cells(fold) = sum_over_cells(fold, {});
  const auto squares_of = [&](const PairedGaussianState<Scalar>& model, Index fold) {
    return sum_over_cells(fold, model.predict(data.held(fold).x, call));
  };
  const auto pool = [&](const Matrix<Scalar>& squares) { return pooled_rmsep(squares, cells); };
  return follow_by_refitting<PairedGaussianState<Scalar>>(options, data, plan, squares_of, {pool, -1});
}

template <std::same_as<double> Scalar>
Selection judge_folds(const ProbabilisticCCAOptions& options, const FoldedData& data, const CrossValidated& plan) {
  return judge_by_likelihood<PairedGaussianState<Scalar>>(options, data, plan);
}

LOWDIM_CALL(PairedGaussianEstimator, Posterior<Scalar>, posterior, (const Rows& X, const Rows& Y),
            fitted.given(X, Y, call).posterior(fitted.n_components()))
LOWDIM_CALL(PairedGaussianEstimator, Vector<Scalar>, log_likelihood, (const Rows& X, const Rows& Y),
            fitted.given(X, Y, call).log_likelihoods())
LOWDIM_CALL(PairedGaussianEstimator, Scalar, score, (const Rows& X, const Rows& Y),
            fitted.given(X, Y, call).mean_log_likelihood())
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, predict, (const Rows& X), fitted.predict(X, call))
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, predictive_covariance, (const Rows& X),
            fitted.covariance_given(X.samples(fitted.x_cols, call), call))
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, predictive_covariance, (),
            fitted.error_covariance(fitted.x.shared_covariance(), call))
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, transform_y, (const Rows& Y),
            fitted.y.given(Y, call_for_view(call, true)).means(fitted.n_components()))
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, sample, (Index count, std::uint64_t seed),
            fitted.learned.template sample<Scalar>(count, seed, call))
LOWDIM_CALL(PairedGaussianEstimator, Matrix<Scalar>, covariance, (),
            fitted.learned.covariance({}, call).template cast<Scalar>())
LOWDIM_OF_STATE(PairedGaussianEstimator, const Matrix<Scalar>&, x_loadings, x.shared)
LOWDIM_OF_STATE(PairedGaussianEstimator, const Matrix<Scalar>&, y_loadings, y.shared)
LOWDIM_OF_STATE(PairedGaussianEstimator, const Matrix<Scalar>&, x_private_loadings, x.own)
LOWDIM_OF_STATE(PairedGaussianEstimator, const Matrix<Scalar>&, y_private_loadings, y.own)
LOWDIM_OF_STATE(PairedGaussianEstimator, Scalar, x_noise_variance, noise(0))
LOWDIM_OF_STATE(PairedGaussianEstimator, Scalar, y_noise_variance, noise(this->n_features()))
LOWDIM_OF_STATE(PairedGaussianEstimator, const Vector<Scalar>&, x_mean, x.mean)
LOWDIM_OF_STATE(PairedGaussianEstimator, const Vector<Scalar>&, y_mean, y.mean)
LOWDIM_OF_STATE(PairedGaussianEstimator, Index, n_y_features, y.n_features())

}  // namespace detail

LOWDIM_ACCESSOR(ProbabilisticCCA, const Vector<Scalar>&, correlations, correlations)

}  // namespace lowdim
