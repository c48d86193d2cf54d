#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/gaussian/factor_state.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct FactorAnalysisOptions {
  /// An integer, or a rule on the spectrum of the correlations. Unset keeps the eigenvalues above 1 that stand out
  /// from the noise.
  ComponentCount n_components = {};
  Rotation rotation = Rotation::none;    ///< It changes the loadings and scores, and not the fit.
  double min_uniqueness = 0.005;         ///< The bound at which a Heywood case stops.
  Index n_starts = 0;                    ///< Starting points in the search for the best maximum; 0 chooses how many.
  Solver solver = Solver::automatic;     ///< `covariance` or `gram` for the fast method, or `em`.
  std::optional<double> tolerance = {};  ///< On the scaled gradient, or on EM's last step. Unset is 1e-8.
  Index max_iterations = 10'000;         ///< Steps of the final run, after which the fit throws `NotConverged`.
  bool accept_unconverged = false;       ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                ///< For starting points.
  int n_threads = 0;                     ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};        ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for the summary, notes and errors.
};

/// Factor analysis: x = Wz + μ + ε with a noise variance for each column, by maximum likelihood. Each column's units
/// affect only its own row of the model. NaN means missing.
template <Real Scalar = double>
class FactorAnalysis : public detail::GaussianEstimator<FactorAnalysis<Scalar>, FactorAnalysisOptions,
                                                        detail::FactorAnalysisState<Scalar, FactorAnalysisOptions>> {
  using State = detail::FactorAnalysisState<Scalar, FactorAnalysisOptions>;

 public:
  /// An unfitted model, with default options or the given ones.
  FactorAnalysis(detail::Defaults = {}) : FactorAnalysis(FactorAnalysisOptions{}) {}
  explicit FactorAnalysis(FactorAnalysisOptions options) : FactorAnalysis::GaussianEstimator(std::move(options)) {}

  /// The diagonal of Ψ, in the data's units.
  [[nodiscard]] const Vector<Scalar>& noise_variance() const { return this->state("noise_variance").noise; }
  /// The share of each column's variance that is noise.
  [[nodiscard]] const Vector<Scalar>& uniquenesses() const { return this->state("uniquenesses").uniquenesses; }
  /// The pattern matrix: the loadings of the standardised columns, as R prints them.
  [[nodiscard]] const Matrix<Scalar>& standardized_loadings() const {
    return this->state("standardized_loadings").pattern;
  }
  /// The correlation of each column with each factor.
  [[nodiscard]] const Matrix<Scalar>& structure() const { return this->state("structure").structure; }
  /// Φ: the identity, unless the rotation is oblique.
  [[nodiscard]] const Matrix<Scalar>& factor_correlations() const {
    return this->state("factor_correlations").correlations;
  }

  /// Bartlett's scores, which are unbiased given z. `transform` gives the regression scores, which shrink towards 0.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> bartlett_scores(const Data& X) const {
    const detail::Call call = this->call("bartlett_scores");
    const detail::LinearGaussian& model = this->state(call.method).learned;
    return this->given(call, model, detail::Conditioner(model, false), X, [&](const detail::Inference& rows) {
      rows.require_enough_observed();
      return rows.means<Scalar>(model.n_factors());
    });
  }

  /// Whether the factors are enough, for a fit to complete data.
  [[nodiscard]] FitTest fit_test() const {
    const detail::Call call = this->call("fit_test");
    const State& fitted = this->state(call.method);
    if (fitted.had_holes) call.fail<InvalidData>("the fit had missing values; pass the same rows to fit_test(X)");
    return fitted.likelihoods.test(fitted.n_components(), call);
  }

  /// The same from the rows that were fitted. If values are missing, this fits the saturated model by EM.
  template <DenseInput Data>
  [[nodiscard]] FitTest fit_test(const Data& X) const {
    const State& fitted = this->state("fit_test");
    detail::FitContext context(this->call("fit_test"), this->options());
    const detail::Input<Data> input(X);
    return detail::test_rows(fitted.learned, fitted.conditioner, input.samples(fitted.n_features(), context), context);
  }

  /// The table of loadings, the test of fit if there is one, the route taken and any notes.
  friend std::ostream& operator<<(std::ostream& out, const FactorAnalysis& model) {
    if (!model.is_fitted()) return out << "FactorAnalysis, not fitted\n";
    const State& fitted = model.state("operator<<");
    out << detail::concat("Factor analysis of ", fitted.likelihoods.sample_size, " samples x ", model.n_features(),
                          " features\nfactors: ", model.n_components(), ", rotation: ", model.options().rotation,
                          "\n\n");
    detail::print_factors(out, fitted.standardized(), model.options().feature_names);
    if (fitted.likelihoods.has_saturated) out << model.fit_test();
    if (fitted.had_holes) out << "values were missing, so the test of fit needs the rows: call fit_test(X)\n";
    return out << model.report();
  }
};

}  // namespace lowdim
