#pragma once

// Factor analysis: the count of factors, the maximum, the rotation, the notes and the test of fit.

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/gaussian/free_loadings.hpp"
#include "lowdim/detail/gaussian/gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/likelihoods.hpp"
#include "lowdim/detail/gaussian/loadings_table.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"
#include "lowdim/detail/gaussian/rotation.hpp"
#include "lowdim/factor_analysis.hpp"

namespace lowdim {
namespace detail {

/// How many more numbers a free covariance has than a factor model.
constexpr Index spare_degrees(Index columns, Index factors) {
  return ((columns - factors) * (columns - factors) - columns - factors) / 2;
}

/// The most factors that leave no more parameters than the covariance has numbers, and fewer than the rows can span.
constexpr Index most_factors(Index rows, Index columns, Index unseen_pairs) {
  Index most = std::max<Index>(0, std::min(rows - 2, columns));
  while (most > 0 && spare_degrees(columns, most) < unseen_pairs) --most;
  return most;
}

LOWDIM_LAZY Index count_factors(const TrainingSet& data, Index unseen_pairs, const Wanted& wanted, const Call& call) {
  const Index most = most_factors(data.count(), data.n_varying(), unseen_pairs);
  Index count = wanted.count;
  if (count == 0 && most > 0) {
    const Spectrum spectrum = data.spectrum(data.width());
    // Kaiser's rule alone takes too many from few rows, and the Bayesian one from many.
    count = wanted.choose ? wanted.choose(spectrum)
                          : std::clamp<Index>(count_above(spectrum.values, 1), 1,
                                              std::max<Index>(1, bayesian_spherical(spectrum, most).n_factors()));
  }
  if (count < 1 || count > most) {
    call.fail<InvalidOption>(
        wanted.choose ? "the rule for n_components chose " : "n_components is ",
        wanted.choose ? count : std::max<Index>(count, 1), ", but for ", data.count(), " rows of ", data.n_varying(),
        " varying columns the largest usable number of factors is ", most,
        unseen_pairs > 0 ? concat(", as ", unseen_pairs, " pairs of columns are never observed together") : "",
        most == 0 ? "; a factor needs 3 rows and 3 columns" : "");
  }
  return count;
}

/// The loadings must have independent columns.
LOWDIM_LAZY Rotated rotate(const Matrix<double>& loadings, Rotation rotation, std::uint64_t seed) {
  if (loadings.cols() < 2 || rotation == Rotation::none) return {loadings};
  if (rotation == Rotation::varimax) return varimax(loadings, seed);
  if (rotation == Rotation::quartimax) return orthomax(loadings, 0, seed);
  return rotation == Rotation::promax ? promax(loadings, seed) : oblimin(loadings, seed);
}

/// Rotates standardised loadings, then orders the factors by their sums of squares and applies the sign rule.
LOWDIM_LAZY void rotate_and_order(LinearGaussian& model, Rotation rotation, FitContext& context) {
  const Index count = model.n_factors();
  const Range all{0, model.n_features()};
  const Index used = count_above(model.loadings.colwise().squaredNorm(), 1e-12);
  const Rotated rotated = rotate(model.loadings.leftCols(used), rotation, context.seed);
  if (!rotated.converged) {
    context.note(Note::Kind::unresolved, 0,
                 "the rotation's criterion is too flat to settle the axes; the fit itself is not affected");
  }
  model.loadings.leftCols(used) = rotated.pattern;
  const std::vector<Index> order = falling_order(model.loadings.colwise().squaredNorm());
  model.loadings = gather_columns(model.loadings, all, order);
  Vector<double> signs(count);
  for (Index k = 0; k < count; ++k) signs(k) = points_backwards(model.loadings.col(k)) ? -1 : 1;
  model.loadings.array().rowwise() *= signs.transpose().array();
  if (rotated.correlations.size() == 0) return;
  Matrix<double> correlations = Matrix<double>::Zero(count, count);
  correlations.topLeftCorner(used, used) = rotated.correlations;
  correlations.diagonal().setOnes();
  model.correlations = matrix_at(submatrices(as_stack(correlations), {0, 1}, order), 0, count);
  model.correlations.array() *= outer(signs, signs).array();
}

/// What a factor analysis learns beside its density.
struct FactorFacts {
  Vector<double> deviation = {};  ///< What standardises each column.
  Likelihoods likelihoods = {};
  bool had_holes = false;
};

LOWDIM_LAZY LinearGaussian fit_factors(const FactorAnalysisOptions& options, const Data& input, FactorFacts& facts,
                                       FitContext& context) {
  const Wanted wanted = options.n_components.wanted(context);
  context.check_solver({Solver::covariance, Solver::gram, Solver::em});
  if (!is_finite(options.min_uniqueness) || options.min_uniqueness < 1e-8 || options.min_uniqueness >= 1)
    context.fail<InvalidOption>("min_uniqueness is ", options.min_uniqueness, "; it must be from 1e-8 to below 1");
  if (options.n_starts < 0)
    context.fail<InvalidOption>("n_starts is ", options.n_starts, "; give a positive count, or 0 to have it chosen");
  TrainingSet data(input, {.per_column = true}, context);
  const bool holes = data.incomplete_rows() != nullptr;
  if (holes) context.check_solver({Solver::em});
  const Constraints constraints{separate_ties(data.width()), options.min_uniqueness};
  const Overlaps overlaps(data);
  const Index shown =
      overlaps.uneven ? complete_covariance(data, constraints.ties, wanted.count, context) : data.width();
  Index count = count_factors(data, overlaps.unseen, wanted, context);
  // Columns that few rows have are noisier than the default rule assumes.
  if (wanted.count == 0 && !wanted.choose) count = std::clamp<Index>(shown, 1, count);
  const EmResult result = fit_free_loadings(data, constraints, count, options.n_starts, context);

  LinearGaussian model = result.parameters.model();
  model.align({0, count}, {0, data.width()});
  note_empty_factors(model, count, context);
  Vector<double> deviation = Vector<double>::Ones(data.width());
  for (Index j = 0, noted = 0; j < data.width(); ++j) {
    if (data.variances()(j) == 0) {
      model.loadings.row(j).setZero();
      continue;
    }
    // The observed cells are a biased sample if what is missing depends on other columns.
    if (holes) deviation(j) = std::sqrt(model.loadings.row(j).squaredNorm() + model.noise(j));
    if (model.noise(j) <= options.min_uniqueness * (1 + 1e-4) && ++noted <= 1000) {
      context.note(
          Note::Kind::heywood_case, j,
          concat(context.column(j), " is a Heywood case: its uniqueness is at the bound, ", options.min_uniqueness));
    }
  }
  model.loadings = scale_rows(std::move(model.loadings), deviation.cwiseInverse());
  rotate_and_order(model, options.rotation, context);
  model.loadings = scale_rows(std::move(model.loadings), deviation);

  model = data.in_data_units(std::move(model));
  facts = {deviation.cwiseProduct(data.unit()),
           Likelihoods::of(result.objective - Likelihoods::log_units(data), model.noise, data), holes};
  if (!holes) facts.likelihoods.saturate_complete(data);
  return model;
}

/// The data says nothing of the covariances of `unseen` pairs of columns.
LOWDIM_LAZY FitTest test_factors(const Likelihoods& found, Index factors, const Call& call, Index unseen = 0) {
  const auto [n, n_varying, model, independent, saturated, has_saturated] = found;
  if (!has_saturated) {
    call.fail<InvalidData>("the correlations of the ", n_varying,
                           " columns are singular, so there is no test; it needs more rows than columns, and no "
                           "column that others determine");
  }
  FitTest result{.degrees_of_freedom = spare_degrees(n_varying, factors) - unseen, .log_likelihood = model};
  const double degrees = volume(result.degrees_of_freedom);
  const double null_degrees = volume(spare_degrees(n_varying, 0) - unseen);
  const double null_size = n - 1 - volume(2 * n_varying + 5) / 6;
  result.chi_square = std::max(0.0, null_size - 2 * volume(factors) / 3) * 2 * std::max(0.0, saturated - model) / n;
  const double null_ratio = null_size * 2 * (saturated - independent) / n / null_degrees;
  if (degrees > 0) {
    result.p_value = chi_square_upper_tail(result.chi_square, degrees);
    result.rmsea = std::sqrt(std::max(0.0, result.chi_square / degrees - 1) / (n - 1));
    if (null_ratio != 1) result.tli = (null_ratio - result.chi_square / degrees) / (null_ratio - 1);
  }
  const double parameters = volume(n_varying + triangle(n_varying) - unseen) - degrees;
  result.aic = 2 * (parameters - model);
  result.bic = parameters * std::log(n) - 2 * model;
  return result;
}

/// What a factor analysis has learned, and its standardised forms.
template <Real Scalar>
struct FactorState : GaussianState<Scalar>, FactorFacts {
  Matrix<Scalar> pattern = {};
  Matrix<Scalar> structure = {};
  Matrix<Scalar> correlations = {};
  Vector<Scalar> uniquenesses = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    GaussianState<Scalar>::fields(visit, states...);
    visit("factor_correlations", states.learned.correlations...);
    visit("deviation", states.deviation...);
    visit("had_holes", states.had_holes...);
    visit("sample_size", states.likelihoods.sample_size...);
    visit("n_varying", states.likelihoods.n_varying...);
    visit("log_likelihood", states.likelihoods.model...);
    visit("independent_log_likelihood", states.likelihoods.independent...);
    visit("saturated_log_likelihood", states.likelihoods.saturated...);
    visit("has_saturated", states.likelihoods.has_saturated...);
  }

  static FactorState learn(const FactorAnalysisOptions& options, const Data& data, FitContext& context) {
    FactorState state;
    state.learned = fit_factors(options, data, state, context);
    return state;
  }

  [[nodiscard]] LinearGaussian standardized() const {
    const LinearGaussian& model = this->learned;
    return {{},
            scale_rows(model.loadings, deviation.cwiseInverse()),
            model.noise.cwiseQuotient(deviation).cwiseQuotient(deviation),
            model.correlations};
  }

  [[nodiscard]] bool is_consistent(const FactorAnalysisOptions& options) const {
    const Matrix<double>& phi = this->learned.correlations;
    return GaussianState<Scalar>::is_consistent(options) && has_shape(deviation, this->n_features()) &&
           (phi.size() == 0 || has_shape(phi, this->n_components(), this->n_components())) &&
           options.rotation >= Rotation::none && options.rotation <= Rotation::oblimin && likelihoods.n_varying >= 1 &&
           likelihoods.n_varying <= this->n_features();
  }

  void derive(const FactorAnalysisOptions& options, const Call& call) {
    const Matrix<double> phi = this->learned.factor_covariance();
    GaussianState<Scalar>::derive(options, call);
    const LinearGaussian standard = standardized();
    pattern = standard.loadings.cast<Scalar>();
    structure = product<double>(standard.loadings, phi).template cast<Scalar>();
    correlations = phi.cast<Scalar>();
    uniquenesses = standard.noise.cast<Scalar>();
  }

  void print(std::ostream& out, std::string_view name, const FactorAnalysisOptions& options) const {
    out << concat("Factor analysis of ", likelihoods.sample_size, " samples x ", this->n_features(),
                  " features\nfactors: ", this->n_components(), ", rotation: ", options.rotation, "\n\n");
    print_factors(out, standardized(), options.feature_names);
    if (likelihoods.has_saturated) out << test_factors(likelihoods, this->n_components(), {name, "fit_test"});
    if (had_holes) out << "values were missing, so the test of fit needs the rows: call fit_test(X)\n";
  }
};

}  // namespace detail

LOWDIM_ACCESSOR(FactorAnalysis, const Vector<Scalar>&, noise_variance, noise)
LOWDIM_ACCESSOR(FactorAnalysis, const Vector<Scalar>&, uniquenesses, uniquenesses)
LOWDIM_ACCESSOR(FactorAnalysis, const Matrix<Scalar>&, standardized_loadings, pattern)
LOWDIM_ACCESSOR(FactorAnalysis, const Matrix<Scalar>&, structure, structure)
LOWDIM_ACCESSOR(FactorAnalysis, const Matrix<Scalar>&, factor_correlations, correlations)

template <Real Scalar>
Matrix<Scalar> FactorAnalysis<Scalar>::bartlett_scores(const detail::Rows& X) const {
  return this->with_rows("bartlett_scores", X, [](const auto& fitted, const auto& rows, const detail::Call& call) {
    const detail::Conditioner without_prior(fitted.learned, false);
    const detail::Inference given(fitted.learned, without_prior, {rows}, call);
    given.require_enough_observed();
    return given.means<Scalar>(fitted.n_components());
  });
}

template <Real Scalar>
FitTest FactorAnalysis<Scalar>::fit_test() const {
  const detail::Call call = this->call("fit_test");
  const auto& fitted = this->state(call.method);
  if (fitted.had_holes) call.fail<InvalidData>("the fit had missing values; pass the same rows to fit_test(X)");
  return detail::test_factors(fitted.likelihoods, fitted.n_components(), call);
}

template <Real Scalar>
FitTest FactorAnalysis<Scalar>::fit_test(const detail::Rows& X) const {
  const auto& fitted = this->state("fit_test");
  detail::FitContext context(this->call("fit_test"), this->options());
  context.solver = Solver::automatic;
  const detail::Batch rows{X.samples(fitted.n_features(), context)};
  const detail::TrainingSet data(detail::Data(rows), {.per_column = true}, context);
  auto found = detail::Likelihoods::of(fitted.given(rows, context).log_densities().sum(), fitted.learned.noise, data);
  data.incomplete_rows() != nullptr ? found.saturate_incomplete(data, context) : found.saturate_complete(data);
  return detail::test_factors(found, fitted.n_components(), context, detail::Overlaps(data).unseen);
}

}  // namespace lowdim
