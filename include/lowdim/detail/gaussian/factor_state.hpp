#pragma once

#include <string_view>
#include <utility>

#include "lowdim/detail/gaussian/estimator.hpp"
#include "lowdim/detail/gaussian/factor_fit.hpp"

namespace lowdim::detail {

/// What a factor analysis has learned, and its standardised forms.
template <Real Scalar, class Options>
struct FactorAnalysisState : SingleViewState<Scalar> {
  static constexpr std::string_view name = "FactorAnalysis";

  Vector<double> deviation = {};
  Likelihoods likelihoods = {};
  bool had_holes = false;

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

  static FactorAnalysisState learn(const Options& options, const TrainingInput& input, FitContext& context) {
    FactorFit fit = fit_factors(
        input, {options.n_components.wanted(context), options.rotation, options.min_uniqueness, options.n_starts},
        context);
    FactorAnalysisState state;
    state.learned = std::move(fit.model);
    state.deviation = std::move(fit.deviation);
    state.likelihoods = fit.likelihoods;
    state.had_holes = fit.had_holes;
    return state;
  }

  [[nodiscard]] LinearGaussian standardized() const {
    const LinearGaussian& model = this->learned;
    return {{},
            scale_rows(model.loadings, deviation.cwiseInverse()),
            model.noise.cwiseQuotient(deviation).cwiseQuotient(deviation),
            model.correlations};
  }

  [[nodiscard]] bool is_consistent(const Options& options) const {
    const Matrix<double>& phi = this->learned.correlations;
    return GaussianState<Scalar>::is_consistent(options) && has_shape(deviation, this->n_features()) &&
           (phi.size() == 0 || has_shape(phi, this->n_components(), this->n_components())) &&
           options.rotation >= Rotation::none && options.rotation <= Rotation::oblimin && likelihoods.n_varying >= 1 &&
           likelihoods.n_varying <= this->n_features();
  }

  void derive(const Options& options, const Call& call) {
    const Matrix<double> phi = this->learned.factor_covariance();
    GaussianState<Scalar>::derive(options, call);
    const LinearGaussian standard = standardized();
    pattern = standard.loadings.cast<Scalar>();
    structure = product<double>(standard.loadings, phi).template cast<Scalar>();
    correlations = phi.cast<Scalar>();
    uniquenesses = standard.noise.cast<Scalar>();
  }
};

}  // namespace lowdim::detail
