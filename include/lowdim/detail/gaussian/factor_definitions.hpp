#pragma once

// Factor analysis: the count of factors, the maximum, the rotation, the notes and the test of fit.

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/gaussian/free_loadings.hpp"
#include "lowdim/detail/gaussian/gaussian_definitions.hpp"
#include "lowdim/detail/gaussian/held_out_likelihood.hpp"
#include "lowdim/detail/gaussian/likelihoods.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"
#include "lowdim/detail/gaussian/rotate_definitions.hpp"
#include "lowdim/detail/selection/best_count.hpp"
#include "lowdim/factor_analysis.hpp"

namespace lowdim {
namespace detail {

/// How many more numbers a free covariance has than a factor model.
constexpr Index spare_degrees(Index columns, Index factors) {
  return ((columns - factors) * (columns - factors) - columns - factors) / 2;
}

/// The count with the best Bayesian information criterion, by one rough fit to the set's covariance for each that is
/// tried.
LOWDIM_LAZY Index count_by_bic(const TrainingSet& data, const Constraints& constraints, Index most,
                               FitContext& context) {
  context.report.choice = Choice::information_criterion;
  // Kaiser's rule alone guesses too many from few rows, and the Bayesian one from many.
  const Spectrum spectrum = data.spectrum(data.width());
  const Index guess = std::min(count_above(spectrum.values, 1), bayesian_spherical(spectrum, most).n_factors());
  const double n = data.sample_size();
  return best_count(guess, most, [&](Index count) {
    const double deviance = search_noise(data, constraints, count, 1, false, context).deviance;
    return n * deviance - std::log(n) * as_double(spare_degrees(data.n_varying(), count));
  });
}

LOWDIM_LAZY Index count_factors(const TrainingSet& data, const Constraints& constraints, Index unseen_pairs,
                                const Wanted& wanted, FitContext& call) {
  // A model has no more parameters than the covariance has numbers, and fewer factors than the rows can span.
  Index most = std::max<Index>(0, std::min(data.count() - 2, data.n_varying()));
  while (most > 0 && spare_degrees(data.n_varying(), most) < unseen_pairs) --most;
  Index count = wanted.count;
  if (count == 0 && most > 0)
    count = wanted.choose ? wanted.choose(data.spectrum(data.width())) : count_by_bic(data, constraints, most, call);
  if (count < 1 || count > most)
    call.fail<InvalidOption>(
        wanted.choose ? "the rule for n_components chose " : "n_components is ",
        wanted.choose ? count : std::max<Index>(count, 1), ", but for ", data.count(), " rows of ", data.n_varying(),
        " varying columns the largest usable number of factors is ", most,
        unseen_pairs > 0 ? concat(", as ", unseen_pairs, " pairs of columns are never observed together") : "",
        most == 0 ? "; a factor needs 3 rows and 3 columns" : "");
  return count;
}

/// The data says nothing of the covariances of `unseen` pairs of columns.
LOWDIM_LAZY FitTest test_factors(const Likelihoods& found, Index factors, const Call& call, Index unseen = 0) {
  const auto [n, n_varying, model, independent, saturated, has_saturated] = found;
  if (!has_saturated)
    call.fail<InvalidData>("the correlations of the ", n_varying,
                           " columns are singular, so there is no test; it needs more rows than columns, and no "
                           "column that others determine");
  FitTest result{.degrees_of_freedom = spare_degrees(n_varying, factors) - unseen, .log_likelihood = model};
  const double degrees = as_double(result.degrees_of_freedom);
  const double null_degrees = as_double(spare_degrees(n_varying, 0) - unseen);
  const double null_size = n - 1 - as_double(2 * n_varying + 5) / 6;
  result.chi_square = std::max(0.0, null_size - 2 * as_double(factors) / 3) * 2 * std::max(0.0, saturated - model) / n;
  const double null_ratio = null_size * 2 * (saturated - independent) / n / null_degrees;
  if (degrees > 0) {
    result.p_value = chi_square_upper_tail(result.chi_square, degrees);
    result.rmsea = std::sqrt(std::max(0.0, result.chi_square / degrees - 1) / (n - 1));
    if (null_ratio != 1) result.tli = (null_ratio - result.chi_square / degrees) / (null_ratio - 1);
  }
  const double parameters = as_double(n_varying + triangle(n_varying) - unseen) - degrees;
  result.aic = 2 * (parameters - model);
  result.bic = parameters * std::log(n) - 2 * model;
  return result;
}

/// A model's table of loadings, with a row for each of its first features and, if given, a last column.
LOWDIM_LAZY Table loadings_table(const Matrix<double>& loadings, const std::vector<std::string>& names,
                                 FunctionRef<std::string(double)> format, const std::string& last_name = {},
                                 const Vector<double>& last = {}) {
  constexpr Index most_rows = 60;
  const Index shown = std::min<Index>(loadings.cols(), 12);
  std::vector<std::string> header{""};
  for (Index k = 0; k < shown; ++k) header.push_back(concat("Factor", k + 1));
  if (last.size() > 0) header.push_back(last_name);
  if (shown < loadings.cols()) header.push_back(concat("(", loadings.cols() - shown, " more factors)"));
  Table table(std::move(header));
  for (Index j = 0; j < std::min(loadings.rows(), most_rows); ++j) {
    std::vector<std::string> row{j < length_of(names) ? names[static_cast<std::size_t>(j)] : concat("column ", j)};
    for (Index k = 0; k < shown; ++k) row.push_back(format(loadings(j, k)));
    if (last.size() > 0) row.push_back(with_decimals(last(j), 3));
    table.add(std::move(row));
  }
  if (loadings.rows() > most_rows) table.add({concat("... ", loadings.rows() - most_rows, " more")});
  return table;
}

/// What a factor analysis has learned, and its standardised forms.
template <Real Scalar>
struct FactorState : GaussianState<Scalar> {
  Vector<double> deviation = {};  ///< What standardises each column.
  Likelihoods likelihoods = {};
  bool had_holes = false;

  LinearGaussian standard = {};
  Matrix<Scalar> pattern = {};
  Matrix<Scalar> structure = {};
  Matrix<Scalar> correlations = {};
  Vector<Scalar> uniquenesses = {};

  static void fields(const auto& visit, auto&... states) {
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

  static FactorState learn(const FactorAnalysisOptions& options, const Data& input, FitContext& context) {
    return fit(with_validated_count<double>(options, input, context), input, context);
  }

  static FactorState fit(const FactorAnalysisOptions& options, const Data& input, FitContext& context) {
    const Wanted wanted = options.n_components.wanted(context);
    if (!is_finite(options.min_uniqueness) || options.min_uniqueness < 1e-8 || options.min_uniqueness >= 1)
      context.fail<InvalidOption>("min_uniqueness is ", options.min_uniqueness, "; it must be from 1e-8 to below 1");
    check_rotation(options.rotation, context);
    if (options.n_starts < 0)
      context.fail<InvalidOption>("n_starts is ", options.n_starts, "; give a positive count, or 0 to have it chosen");
    TrainingSet data(input, {.per_column = true}, context);
    const bool holes = data.incomplete_rows() != nullptr;
    const Constraints constraints{separate_ties(data.width()), options.min_uniqueness};
    const Overlaps overlaps(data);
    const Index shown =
        overlaps.uneven ? complete_covariance(data, constraints.ties, wanted.count, context) : data.width();
    Index count = count_factors(data, constraints, overlaps.unseen, wanted, context);
    // Columns that few rows have are noisier than the default rule assumes.
    if (wanted.is_unset()) count = std::clamp<Index>(shown, 1, count);
    const EmResult result = fit_free_loadings(data, constraints, count, options.n_starts, context);

    FactorState state;
    auto& model = state.learned = result.parameters.model();
    model.align({0, count}, {0, data.width()});
    note_empty_factors(model, count, context);
    Vector<double> spread = Vector<double>::Ones(data.width());
    for (Index j = 0, noted = 0; j < data.width(); ++j) {
      if (data.variances()(j) == 0) {
        model.loadings.row(j).setZero();
        continue;
      }
      // The observed cells are a biased sample if what is missing depends on other columns.
      if (holes) spread(j) = std::sqrt(model.loadings.row(j).squaredNorm() + model.noise(j));
      if (model.noise(j) <= options.min_uniqueness * (1 + 1e-4) && ++noted <= 1000)
        context.note(
            Note::Kind::heywood_case, j,
            concat(context.column(j), " is a Heywood case: its uniqueness is at the bound, ", options.min_uniqueness));
    }
    Rotated rotated =
        rotate_and_order(scale_rows(std::move(model.loadings), spread.cwiseInverse()), options.rotation, context.seed);
    if (!rotated.converged)
      context.note(Note::Kind::unresolved, 0,
                   "the rotation's criterion is too flat to settle the axes; the fit itself is not affected");
    model.loadings = scale_rows(std::move(rotated.pattern), spread);
    model.correlations = std::move(rotated.correlations);

    model = data.in_data_units(std::move(model));
    state.deviation = spread.cwiseProduct(data.unit());
    state.likelihoods = Likelihoods::of(result.objective - Likelihoods::log_units(data), model.noise, data);
    if (!holes) state.likelihoods.saturate(data, context);
    state.had_holes = holes;
    return state;
  }

  bool is_consistent(const FactorAnalysisOptions& options) const {
    const Matrix<double>& phi = this->learned.correlations;
    return GaussianState<Scalar>::is_consistent(options) && has_shape(deviation, this->n_features()) &&
           (phi.size() == 0 || has_shape(phi, this->n_components(), this->n_components())) &&
           options.rotation >= Rotation::none && options.rotation <= Rotation::oblimin && likelihoods.n_varying >= 1 &&
           likelihoods.n_varying <= this->n_features();
  }

  void derive(const FactorAnalysisOptions& options, const Call& call) {
    const auto& model = this->learned;
    const auto phi = model.factor_covariance();
    GaussianState<Scalar>::derive(options, call);
    standard = {{},
                scale_rows(model.loadings, deviation.cwiseInverse()),
                model.noise.cwiseQuotient(deviation).cwiseQuotient(deviation),
                model.correlations};
    pattern = standard.loadings.cast<Scalar>();
    structure = product<double>(standard.loadings, phi).template cast<Scalar>();
    correlations = phi.template cast<Scalar>();
    uniquenesses = standard.noise.cast<Scalar>();
  }

  /// Loadings as R prints them, with those below 0.1 left blank, then each factor's share and any correlations.
  void print(std::ostream& out, std::string_view name, const FactorAnalysisOptions& options) const {
    out << concat("Factor analysis of ", likelihoods.sample_size, " samples x ", this->n_features(),
                  " features\nfactors: ", this->n_components(), ", rotation: ", options.rotation, "\n\n");
    const auto three_decimals = [](double value) { return with_decimals(value, 3); };
    const auto unless_small = [&](double value) { return std::abs(value) < 0.1 ? "" : three_decimals(value); };
    out << loadings_table(standard.loadings, options.feature_names, unless_small, "uniqueness", standard.noise) << '\n';
    Matrix<double> shares(3, standard.n_factors());
    shares.row(0) = standard.loadings.colwise().squaredNorm();
    // Correlated factors explain the diagonal of ΦWᵀW. Unlike the sums of squares, it adds up to the communalities.
    const Matrix<double> overlaps = inner(standard.loadings, standard.loadings);
    shares.row(1) =
        overlaps.cwiseProduct(standard.factor_covariance()).colwise().sum() / as_double(standard.n_features());
    for (Index k = 0; k < shares.cols(); ++k) shares(2, k) = shares.row(1).head(k + 1).sum();
    out << loadings_table(shares, {"SS loadings", "Proportion Var", "Cumulative Var"}, three_decimals) << '\n';
    std::vector<std::string> factors;
    for (Index k = 0; k < standard.n_factors(); ++k) factors.push_back(concat("Factor", k + 1));
    if (standard.correlations.size() > 0)
      out << "factor correlations\n" << loadings_table(standard.correlations, factors, three_decimals) << '\n';
    if (likelihoods.has_saturated) out << test_factors(likelihoods, this->n_components(), {name, "fit_test"});
    if (had_holes) out << "values were missing, so the test of fit needs the rows: call fit_test(X)\n";
  }
};

template <std::same_as<double> Scalar>
Selection judge_folds(FactorAnalysisOptions options, FoldedData& data, const CrossValidated& plan) {
  data.drop_unlearnable_columns(true, options.feature_names);
  options.rotation = Rotation::none;  // No rotation changes the likelihood.
  return judge_by_likelihood<FactorState<Scalar>>(options, data, plan);
}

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
    const detail::Inference<Scalar> given(without_prior, {rows}, call);
    given.require_enough_observed();
    return given.means(fitted.n_components());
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
  auto found = detail::Likelihoods::of(fitted.given(X, context).log_densities().sum(), fitted.learned.noise, data);
  found.saturate(data, context);
  return detail::test_factors(found, fitted.n_components(), context, detail::Overlaps(data).unseen);
}

}  // namespace lowdim
