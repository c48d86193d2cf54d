#pragma once

// Probabilistic and Bayesian PCA: by the closed form where there is one, else by EM on a `TrainingSet`.

#include "lowdim/bayesian_pca.hpp"
#include "lowdim/detail/gaussian/gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/held_out_cells.hpp"
#include "lowdim/detail/gaussian/held_out_likelihood.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"
#include "lowdim/detail/gaussian/relevance.hpp"
#include "lowdim/detail/gaussian/spherical_count.hpp"
#include "lowdim/detail/selection/best_count.hpp"
#include "lowdim/ppca.hpp"

namespace lowdim {
namespace detail {

/// The count of factors that was asked for, which must leave some variance to the noise.
LOWDIM_LAZY Index count_below_rank(const Spectrum& spectrum, const Wanted& wanted, const Call& call) {
  const Index rank = spectrum.rank();
  if (rank == 0) call.fail<InvalidData>("every column is constant; a density needs data that varies");
  if (rank == 1)
    call.fail<InvalidOption>(
        "the data has rank 1, so any n_components would leave no noise and the largest usable value is 0; use PCA");
  if (wanted.count >= rank)
    call.fail<InvalidOption>("n_components is ", wanted.count, ", but the data has rank ", rank,
                             ", which would leave no noise; the largest usable value is ", rank - 1);
  if (wanted.count > 0) return wanted.count;
  const Index count = wanted.choose ? wanted.choose(spectrum) : count_for_new_rows(spectrum);
  if (count < 1) call.fail<InvalidOption>("the rule for n_components chose ", count, "; a fit needs at least 1");
  return std::min(count, rank - 1);
}

/// The closed form for the set's covariance.
LOWDIM_LAZY Parameters spherical_start(const TrainingSet& data, Index count) {
  const Eigenpairs pairs = data.leading(count);
  // For complete data this is the maximum. A higher floor would shrink the last factors, which EM may not regrow.
  const double least = data.incomplete_rows() != nullptr ? 1e-10 : Constraints{}.least_noise;
  const double noise = std::max((data.total_variance() - pairs.values.sum()) / as_double(data.width() - count), least);
  const SphericalFit fit{(pairs.values.array() - noise).max(noise / 100), noise};
  return Parameters::centred(fit.along(pairs.vectors, {}).loadings, Vector<double>::Constant(data.width(), noise));
}

/// Whether the scores, the subspace and the mean have as many free numbers as there are observed values.
LOWDIM_LAZY bool could_fit_any_values(const TrainingSet& data, Index count) {
  // Heavy rows are still one row each, and nearly weightless ones are none.
  const double rows = std::min(as_double(data.count()), data.sample_size());
  const double values = (data.variances().array() > 0).select(data.observed(), 0).sum() * (rows / data.sample_size());
  return rows * as_double(count) + product_of(data.n_varying() - count, count + 1) >= values;
}

LOWDIM_LAZY LinearGaussian finish_spherical(const Parameters& parameters, const TrainingSet& data,
                                            FitContext& context) {
  LinearGaussian model = parameters.model();
  model.align({0, model.n_factors()}, {0, data.width()});
  // With holes σ² falls slowly, and rounding in the likelihood can end EM on the way to the bound.
  const bool holes = data.incomplete_rows() != nullptr;
  // A prior keeps it off the bound, so there it is near if the prior supplies a hundredth of it.
  const double from_prior = parameters.is_uncertain() ? 2 * vague_gamma / data.observed().sum() : 0;
  if (model.noise(0) <= (holes ? negligible_noise : 2 * Constraints{}.least_noise + 100 * from_prior)) {
    context.note(Note::Kind::heywood_case, 0,
                 "the factors fit the observed values all but exactly, so the noise variance is at or near its bound "
                 "and the likelihood may mean little");
  } else if (holes && !parameters.is_uncertain() && could_fit_any_values(data, model.n_factors())) {
    context.note(Note::Kind::heywood_case, 0,
                 "so many factors could fit any values in the observed cells, so the likelihood has no maximum and "
                 "imputations may be wild; lower n_components");
  }
  return data.in_data_units(model);
}

/// The bound for data with holes when none is given. A spectrum that falls smoothly supports ever more factors, and EM
/// slows with their cube, so going past a few dozen takes a clear gap, at a count that rows have the values to settle.
LOWDIM_LAZY Index default_bound(const Spectrum& spectrum, const TrainingSet& data) {
  Index bound = usual_most_factors;
  for (Index count = 1; count < std::min(data.settled_factors(), spectrum.rank()); ++count) {
    if (spectrum.values(count - 1) > 1.5 * spectrum.values(count)) bound = std::max(bound, count + 3);
  }
  return bound;
}

/// The count for data with holes, from a `guess`. Filling the holes adds noise, which hides weak factors, so the
/// criterion is applied to rough fits.
LOWDIM_LAZY Index count_with_holes(const TrainingSet& data, const Spectrum& spectrum, Index guess,
                                   FitContext& context) {
  const auto rough_fit = [](const TrainingSet& set, Index count, FitContext& of_set) {
    return Em(set, {.ties = set.views()}, of_set).run(spherical_start(set, count), {.tolerance = 1e-3, .budget = 30});
  };
  Index most = std::min(spectrum.rank() - 1, default_bound(spectrum, data));
  while (most > 1 && could_fit_any_values(data, most)) --most;
  const double samples = data.observed().mean();
  Index best = best_count(guess, most, [&](Index count) {
    const EmResult fit = rough_fit(data, count, context);
    return -2 * fit.objective / samples +
           optimism(count, data.width(), samples, overfit_at_holes(fit.sums, count, data.sample_size()));
  });
  if (best == 1 || !has_few_rows(samples, data.width()) || !can_copy(data.incomplete_rows()->rows(), data.width()))
    return best;

  // A factor that serves a few columns can raise the likelihood, and yet impute wildly where a row lacks those. So
  // fewer are tried on held-out cells, and taken if their squared error is a tenth lower.
  context.report.choice = Choice::cross_validation;
  HeldOutCells<> cells(data, context);
  const auto error_of = [&](Index count) {
    return cells.error(
        [&](const TrainingSet& set, FitContext& of_set) { return rough_fit(set, count, of_set).parameters; });
  };
  double last = error_of(best);
  double least = 0.9 * last;
  for (Index count = 3 * best / 4; count > 0 && last < 1.3 * least; count = 3 * count / 4) {
    if ((last = error_of(count)) < least) least = last, best = count;
  }
  return best;
}

LOWDIM_LAZY LinearGaussian ppca_by_em(TrainingSet&& data, const Wanted& wanted, FitContext& context) {
  if (Overlaps(data).uneven) complete_covariance(data, data.views(), wanted.count, context);
  const Spectrum spectrum = data.spectrum(wanted.count > 0 ? wanted.count + 1 : data.width());
  Index count = count_below_rank(spectrum, wanted, context);
  if (data.incomplete_rows() != nullptr && wanted.is_unset()) count = count_with_holes(data, spectrum, count, context);
  const EmResult result = Em(data, {.ties = data.views()}, context).finish(spherical_start(data, count));
  return finish_spherical(result.parameters, data, context);
}

/// A closed form along the directions that were `found`.
template <Real Scalar>
LinearGaussian in_data_units(const SphericalFit& fit, Decomposition<Scalar>& found) {
  LinearGaussian model = fit.along(found.directions, std::move(found.mean));
  model.observed.setConstant(model.n_features(), found.spectrum.sample_size());
  if (found.scale.size() == 0) return model;
  model.loadings = scale_rows(std::move(model.loadings), found.scale);
  model.noise.array() *= found.scale.array().square();
  return model;
}

/// Probabilistic PCA.
template <Real Scalar>
LinearGaussian fit_spherical(const PPCAOptions& options, Data data, FitContext& context) {
  const Wanted wanted = options.n_components.wanted(context);
  const bool is_unset = wanted.is_unset();
  if (is_unset) context.report.choice = Choice::information_criterion;
  if (const bool holes = find_holes(data, context); holes || context.solver == Solver::em)
    return ppca_by_em({data, {.per_column = options.standardize}, context, holes}, wanted, context);
  Wanted request{.choose = [&](const Spectrum& spectrum) { return count_below_rank(spectrum, wanted, context); },
                 .share = wanted.share};
  if (!wanted.choose || wanted.values_needed) {
    // One more value shows the rank. All are needed if the total less the known ones would be lost in rounding.
    request.values_needed = [&](const Spectrum& known) {
      const Index count = is_unset           ? values_for_count(known)
                          : wanted.count > 0 ? wanted.count
                                             : wanted.values_needed(known);
      const bool cancels =
          !known.complete && count < known.rank() &&
          discarded_variance(known, count) < 10 * precision_of<Scalar>.resolution * known.total_variance;
      return cancels ? known.n_features : std::min(count, known.n_features) + 1;
    };
  }
  Decomposition<Scalar> found = decompose<Scalar>(data, {.standardize = options.standardize}, request, context);
  return in_data_units(most_likely_spherical(found.spectrum, found.directions.cols()), found);
}

/// Filling the holes hides weak factors, so it starts with more than the filled data shows, and with twice as many
/// again for as long as none dies. A `bound` of zero is none.
LOWDIM_LAZY LinearGaussian bayesian_pca_by_em(TrainingSet&& data, Index bound, FitContext& context) {
  if (Overlaps(data).uneven) complete_covariance(data, data.views(), bound, context);
  const Spectrum spectrum = data.spectrum(data.width());
  const Index possible = std::min(spectrum.rank(), data.width() - 1);
  const bool by_default = bound == 0 && data.incomplete_rows() != nullptr;
  const Index most = std::min(by_default ? default_bound(spectrum, data) : bound > 0 ? bound : possible, possible);
  const Relevance relevance(data, {.ties = data.views()}, context);
  const Index shown = bayesian_spherical(spectrum, most).n_factors();
  for (Index count = std::min(most, shown + shown / 4 + 3);; count = std::min(most, 2 * count)) {
    Parameters kept = relevance.select(spherical_start(data, count));
    if (kept.n_factors() == count && count < most) continue;
    kept = relevance.finish(std::move(kept));
    if (by_default && kept.n_factors() == most && most < possible)
      context.note(Note::Kind::unresolved, most,
                   concat("all of ", most,
                          " factors are supported, and the search stopped there; set n_components to look for more"));
    return finish_spherical(kept, data, context);
  }
}

/// Bayesian PCA.
template <Real Scalar>
LinearGaussian fit_spherical(const BayesianPCAOptions& options, Data data, FitContext& context) {
  context.check_solver({Solver::covariance, Solver::gram, Solver::svd, Solver::em});
  const Wanted wanted = options.n_components.wanted(context);
  if (wanted.choose)
    context.fail<InvalidOption>("n_components is a rule, but this model finds its own; give a bound, or none");
  if (wanted.count > data.cols() && data.cols() > 0)
    context.fail<InvalidOption>("n_components is ", wanted.count, ", but the data has ", data.cols(),
                                " columns; give at most that, or leave it unset");
  context.report.choice = Choice::evidence;
  // To EM, constant columns would pass for evidence that there is no noise.
  if (const bool holes = find_holes(data, context); holes || context.solver == Solver::em)
    return bayesian_pca_by_em({data, {.per_column = options.standardize, .only_varying = true}, context, holes},
                              wanted.count, context);
  SphericalFit fit;
  const auto choose = [&](const Spectrum& spectrum) {
    if (spectrum.rank() == 0) context.fail<InvalidData>("every column is constant; a density needs data that varies");
    fit = bayesian_spherical(spectrum, wanted.count > 0 ? wanted.count : data.cols());
    return std::max<Index>(1, fit.n_factors());
  };
  Decomposition<Scalar> found =
      decompose<Scalar>(data.read_once(context), {.standardize = options.standardize}, {.choose = choose}, context);
  if (fit.n_factors() == found.spectrum.rank())
    context.note(
        Note::Kind::heywood_case, 0,
        "the factors fit the data exactly, so the noise variance is at its bound and the likelihood means little");
  return in_data_units(fit, found);
}

/// A model whose noise is equal, and whose loadings are orthogonal, once the columns are divided by their `scale`.
template <Real Scalar>
struct SphericalState : GaussianState<Scalar> {
  Scalar shared_noise = 0;  ///< σ²
  Vector<Scalar> scale = {};

  static SphericalState learn(const PPCAOptions& options, const Data& data, FitContext& context) {
    SphericalState state = fit(with_validated_count<double>(options, data, context), data, context);
    // Held-out rows may lower the count that the criterion chose. With holes, held-out cells have done that.
    const Vector<double>& samples = state.learned.observed;
    const bool checks = context.report.choice == Choice::information_criterion && state.n_components() > 1 &&
                        context.report.solver != Solver::em && can_hold_out(data, samples(0)) &&
                        has_few_rows(samples(0), data.cols());
    if (!checks) return state;
    const Index count = validate<double>(options, data, {.max_components = state.n_components()}, context).n_components;
    context.report.choice = Choice::cross_validation;
    state.derive(options, context);
    return state.truncated(count, options);
  }

  static SphericalState learn(const BayesianPCAOptions& options, const Data& data, FitContext& context) {
    return fit(options, data, context);
  }

  static SphericalState fit(const auto& options, const Data& data, FitContext& context) {
    return {{fit_spherical<Scalar>(options, data, context)}};
  }

  /// The scales are in proportion to the noise's deviations, and such that the model's variances average 1.
  void derive(const auto& options, const Call& call) {
    GaussianState<Scalar>::derive(options, call);
    const double cols = as_double(this->n_features());
    const double sigma_squared =
        options.standardize ? cols / (cols + this->conditioner.whitened.squaredNorm()) : this->learned.noise(0);
    shared_noise = static_cast<Scalar>(sigma_squared);
    scale = (this->learned.noise / sigma_squared).cwiseSqrt().template cast<Scalar>();
  }

  /// The closest model with only the first `count` loadings.
  SphericalState truncated(Index count, const auto& /*options*/) const {
    const auto& whole = this->learned;
    const Vector<double> squares = this->conditioner.whitened.colwise().squaredNorm();  // In units of the noise.
    const double dropped = squares.tail(whole.n_factors() - count).sum() / as_double(whole.n_features() - count);
    LinearGaussian model{whole.mean, whole.loadings.leftCols(count), whole.noise * (1 + dropped), {}, whole.observed};
    for (Index k = 0; k < count; ++k)
      model.loadings.col(k) *= squares(k) > dropped ? std::sqrt(1 - dropped / squares(k)) : 0;
    return {{std::move(model)}};
  }

  void print(std::ostream& out, std::string_view name, const auto& options) const {
    const Matrix<double>& whitened = this->conditioner.whitened;
    const double total = whitened.squaredNorm() + as_double(whitened.rows());
    out << concat(name == "PPCA" ? "Probabilistic PCA" : "Bayesian PCA", " of ", whitened.rows(), " features",
                  options.standardize ? ", standardised" : "", "\ncomponents: ", whitened.cols(),
                  ", noise variance: ", shared_noise, '\n');
    Table table({"component", "variance", "share", "cumulative"});
    double sum = 0;
    for (Index k = 0; k < std::min(whitened.cols(), summary_rows); ++k) {
      const double variance = whitened.col(k).squaredNorm() + 1;
      sum += variance;
      table.add({concat(k + 1), concat(variance * shared_noise), with_decimals(variance / total, 4),
                 with_decimals(sum / total, 4)});
    }
    if (whitened.cols() > 0) out << table;
    out << unlisted_rows(whitened.cols());
  }
};

/// A rule for PPCA that asks for `count` components. Unlike the bare number it gives way to the data's rank.
struct AtMost {
  Index count = 0;

  Index operator()(const Spectrum& /*spectrum*/) const { return count; }
  Index values_needed(const Spectrum& /*known*/) const { return count; }
};

/// Fits to complete data are nested, so one for each fold serves every count.
template <std::same_as<double> Scalar>
Selection judge_folds(PPCAOptions options, FoldedData& data, const CrossValidated& plan) {
  using State = SphericalState<Scalar>;
  data.drop_unlearnable_columns(options.standardize, options.feature_names);
  if (!data.is_complete()) return judge_by_likelihood<State>(options, data, plan);
  const auto sums_of = [&](Index fold, const Scatter* moments, Range counts) -> Vector<Scalar> {
    options.n_components = AtMost{counts.end()};
    auto model = data.fit<State>(options, fold, moments);
    // Moments resolve variances down to 1e-8 of the largest; below that the rank or the noise may be wrong.
    if (moments != nullptr && model->conditioner.whitened.col(0).squaredNorm() > 1e8)
      model = data.fit<State>(options, fold, nullptr);
    const Vector<Scalar> sums = nested_log_likelihoods(model->learned, data.held(fold).x, data.held_weights(fold));
    return sums.tail(std::max<Index>(0, sums.size() - counts.start));
  };
  const auto pool = [&](const Matrix<Scalar>& sums) { return pooled_likelihood(sums, data); };
  return follow_curve(data, options.solver, plan, std::min(data.all().cols(), data.fewest_training_rows()), sums_of,
                      {pool, 1});
}

}  // namespace detail

LOWDIM_ACCESSOR(PPCA, Scalar, noise_variance, shared_noise)
LOWDIM_ACCESSOR(PPCA, const Vector<Scalar>&, scale, scale)
LOWDIM_ACCESSOR(BayesianPCA, Scalar, noise_variance, shared_noise)
LOWDIM_ACCESSOR(BayesianPCA, const Vector<Scalar>&, scale, scale)
LOWDIM_TRUNCATED(PPCA)

}  // namespace lowdim
