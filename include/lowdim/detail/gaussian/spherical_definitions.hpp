#pragma once

// Probabilistic and Bayesian PCA: by the closed form where there is one, else by EM on a `TrainingSet`.

#include "lowdim/bayesian_pca.hpp"
#include "lowdim/detail/gaussian/gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"
#include "lowdim/detail/gaussian/relevance.hpp"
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
  const Index count = wanted.choose ? wanted.choose(spectrum) : rank;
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

LOWDIM_LAZY LinearGaussian ppca_by_em(TrainingSet&& data, const Wanted& wanted, FitContext& context) {
  if (Overlaps(data).uneven) complete_covariance(data, data.views(), wanted.count, context);
  const Spectrum spectrum = data.spectrum(wanted.count > 0 ? wanted.count + 1 : data.width());
  Index count = count_below_rank(spectrum, wanted, context);
  // Holes are filled exactly by far fewer factors than the rank.
  if (data.incomplete_rows() != nullptr && wanted.count == 0 && !wanted.choose) {
    count =
        std::max<Index>(1, bayesian_spherical(spectrum, std::min(count, default_bound(spectrum, data))).n_factors());
    while (count > 1 && could_fit_any_values(data, count)) --count;
  }
  const EmResult result = Em(data, {.ties = data.views()}, context).finish(spherical_start(data, count));
  return finish_spherical(result.parameters, data, context);
}

/// Probabilistic PCA.
template <Real Scalar>
LinearGaussian fit_spherical(const PPCAOptions& options, Data data, FitContext& context) {
  const Wanted wanted = options.n_components.wanted(context);
  if (const bool holes = find_holes(data, context); holes || context.solver == Solver::em)
    return ppca_by_em({data, {}, context, holes}, wanted, context);
  Wanted request{.choose = [&](const Spectrum& spectrum) { return count_below_rank(spectrum, wanted, context); },
                 .share = wanted.share};
  if (wanted.count > 0 || wanted.values_needed) {
    // One more value shows the rank. All are needed if the total less the known ones would be lost in rounding.
    request.values_needed = [&](const Spectrum& known) {
      const Index count = wanted.count > 0 ? wanted.count : wanted.values_needed(known);
      const bool cancels =
          !known.complete && count < known.rank() &&
          discarded_variance(known, count) < 10 * precision_of<Scalar>.resolution * known.total_variance;
      return cancels ? known.n_features : std::min(count, known.n_features) + 1;
    };
  } else if (!wanted.choose) {
    request.values_needed = [](const Spectrum& known) { return known.n_features; };
  }
  Decomposition<Scalar> found = decompose<Scalar>(data, {}, request, context);
  return most_likely_spherical(found.spectrum, found.directions.cols()).along(found.directions, std::move(found.mean));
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
  // To EM, constant columns would pass for evidence that there is no noise.
  if (const bool holes = find_holes(data, context); holes || context.solver == Solver::em)
    return bayesian_pca_by_em({data, {.only_varying = true}, context, holes}, wanted.count, context);
  SphericalFit fit;
  const auto choose = [&](const Spectrum& spectrum) {
    if (spectrum.rank() == 0) context.fail<InvalidData>("every column is constant; a density needs data that varies");
    fit = bayesian_spherical(spectrum, wanted.count > 0 ? wanted.count : data.cols());
    return std::max<Index>(1, fit.n_factors());
  };
  Decomposition<Scalar> found = decompose<Scalar>(data.read_once(context), {}, {.choose = choose}, context);
  if (fit.n_factors() == found.spectrum.rank())
    context.note(
        Note::Kind::heywood_case, 0,
        "the factors fit the data exactly, so the noise variance is at its bound and the likelihood means little");
  return fit.along(found.directions, std::move(found.mean));
}

/// A model with orthogonal loadings and one noise variance.
template <Real Scalar>
struct SphericalState : GaussianState<Scalar> {
  static SphericalState learn(const auto& options, const Data& data, FitContext& context) {
    return {{fit_spherical<Scalar>(options, data, context)}};
  }

  /// The closest model with only the first `count` loadings.
  SphericalState truncated(Index count, const auto& /*options*/) const {
    const auto& whole = this->learned;
    const double dropped =
        whole.loadings.rightCols(whole.n_factors() - count).squaredNorm() / as_double(whole.n_features() - count);
    LinearGaussian model{whole.mean, whole.loadings.leftCols(count), whole.noise.array() + dropped};
    for (auto column : model.loadings.colwise()) {
      const double square = column.squaredNorm();
      column *= square > dropped ? std::sqrt(1 - dropped / square) : 0;
    }
    return {{std::move(model)}};
  }

  void print(std::ostream& out, std::string_view name, const auto& /*options*/) const {
    const auto& model = this->learned;
    const double total = model.loadings.squaredNorm() + model.noise.sum();
    out << concat(name == "PPCA" ? "Probabilistic PCA" : "Bayesian PCA", " of ", model.n_features(),
                  " features\ncomponents: ", model.n_factors(), ", noise variance: ", model.noise(0), '\n');
    Table table({"component", "variance", "share", "cumulative"});
    double sum = 0;
    for (Index k = 0; k < std::min(model.n_factors(), summary_rows); ++k) {
      const double variance = model.loadings.col(k).squaredNorm() + model.noise(0);
      sum += variance;
      table.add({concat(k + 1), concat(variance), with_decimals(variance / total, 4), with_decimals(sum / total, 4)});
    }
    if (model.n_factors() > 0) out << table;
    out << unlisted_rows(model.n_factors());
  }
};

}  // namespace detail

LOWDIM_ACCESSOR(PPCA, Scalar, noise_variance, noise(0))
LOWDIM_ACCESSOR(BayesianPCA, Scalar, noise_variance, noise(0))
LOWDIM_TRUNCATED(PPCA)

}  // namespace lowdim
