#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <iomanip>

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/gaussian/gaussian_estimator.hpp"
#include "lowdim/polychoric.hpp"
#include "lowdim/rotate.hpp"
#include "lowdim/sampling_adequacy.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// The test of the hypothesis that the factors are enough.
struct FitTest {
  double chi_square = 0;         ///< The likelihood ratio, with Bartlett's correction.
  Index degrees_of_freedom = 0;  ///< ((D - L)² - D - L) / 2 for the varying columns, less pairs never seen together.
  double p_value = 1;            ///< A small one says that more factors are needed.
  double rmsea = 0;              ///< The root mean square error of approximation.
  double tli = 1;                ///< The Tucker-Lewis index, against independent columns.
  double aic = 0;                ///< -2 log L + 2 p, for p free parameters, the means included.
  double bic = 0;                ///< -2 log L + p log N.
  double log_likelihood = 0;     ///< log L, summed over the rows, in the data's units.
};

/// Prints the test on one line and the indices on another.
inline std::ostream& operator<<(std::ostream& out, const FitTest& test) {
  using detail::with_decimals;
  return out << detail::concat("chi-square ", with_decimals(test.chi_square, 2), " on ", test.degrees_of_freedom,
                               " degrees of freedom, p = ", std::setprecision(3), test.p_value, "\nRMSEA ",
                               with_decimals(test.rmsea, 3), ", TLI ", with_decimals(test.tli, 3), ", AIC ",
                               with_decimals(test.aic, 1), ", BIC ", with_decimals(test.bic, 1), '\n');
}

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct FactorAnalysisOptions {
  /// An integer, a rule on the spectrum of the correlations, or `CrossValidated{}`. Unset keeps the count with the best
  /// Bayesian information criterion.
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
class FactorAnalysis : public detail::GaussianEstimator<Scalar, FactorAnalysisOptions, detail::FactorState> {
  using Base = typename FactorAnalysis::GaussianEstimator;

 public:
  /// An unfitted model with the default options.
  FactorAnalysis(detail::Defaults = {}) : FactorAnalysis(FactorAnalysisOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit FactorAnalysis(FactorAnalysisOptions given) : Base("FactorAnalysis", std::move(given)) {}

  /// Fits X, whose rows are samples: a dense or sparse matrix, `Batches` or `Moments`. Only a matrix may have holes.
  FactorAnalysis& fit(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, false), *this;
  }
  void fit(const detail::Input&, const DenseInput auto&) = delete;  // There is no Y; give weights as Weights{w}.

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Input& X, const std::optional<Weights>& weights = {}) {
    return this->learn(X, nullptr, weights, true);
  }

  using Base::transform, Base::posterior;  ///< `(X)`: the factors' mean given each row, N x L; their distribution.
  using Base::inverse_transform;           ///< `(Z)`: Wz + μ for each row z.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.
  using Base::log_likelihood, Base::score;  ///< `(X)`: of each row's observed entries; its mean over rows with any.
  using Base::impute;                       ///< `(X)`: X with each NaN replaced by its mean given the rest of its row.
  using Base::imputation_variance;          ///< `(X)`: the variance of its error, the fit's included; zero if observed.
  using Base::sample;        ///< `(count, seed = 0)`: rows drawn from the model, the same on every platform.
  using Base::sample_given;  ///< `(Z, seed = 0)`: a row drawn from N(Wz + μ, Ψ) for each row z.
  using Base::loadings, Base::covariance;  ///< `()`: W, D x L, in the data's units; WΦWᵀ + Ψ.
  using Base::mean;  ///< `()`: μ. With holes it is the model's estimate, not the observed cells' mean.

  [[nodiscard]] const Vector<Scalar>& noise_variance() const;  ///< The diagonal of Ψ, in the data's units.
  [[nodiscard]] const Vector<Scalar>& uniquenesses() const;    ///< The share of each column's variance that is noise.
  [[nodiscard]] const Matrix<Scalar>& standardized_loadings() const;  ///< The pattern matrix, as R prints it.
  [[nodiscard]] const Matrix<Scalar>& structure() const;  ///< The correlation of each column with each factor.
  [[nodiscard]] const Matrix<Scalar>& factor_correlations() const;  ///< Φ: I, unless the rotation is oblique.

  /// Bartlett's scores, which are unbiased given z. `transform` gives the regression scores, which shrink towards 0.
  [[nodiscard]] Matrix<Scalar> bartlett_scores(const detail::Rows& X) const;

  /// Whether the factors are enough, for a fit to complete data.
  [[nodiscard]] FitTest fit_test() const;

  /// The same from the rows that were fitted. If values are missing, this fits the saturated model by EM.
  [[nodiscard]] FitTest fit_test(const detail::Rows& X) const;

  /// The same model in another scalar.
  template <Real Other>
  [[nodiscard]] FactorAnalysis<Other> cast() const {
    return this->template converted<FactorAnalysis<Other>>();
  }

  /// As for every estimator. `<<` prints the loadings, any test of fit, the route taken and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/factor_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
