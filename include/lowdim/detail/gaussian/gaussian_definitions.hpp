#pragma once

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/data/standardization.hpp"
#include "lowdim/detail/gaussian/gaussian_estimator.hpp"
#include "lowdim/detail/gaussian/inference.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"

namespace lowdim::detail {

/// A fitted density: the start of each linear-Gaussian estimator's state.
template <Real Scalar>
struct GaussianState {
  LinearGaussian learned = {};

  Conditioner<> conditioner = {};
  AffineMap decoder = {};
  Matrix<Scalar> loadings = {};
  Vector<Scalar> mean = {};
  Vector<Scalar> noise = {};
  Vector<double> widening = {};  ///< The factor on each column's predictive deviation for the fit's uncertainty.

  static void fields(const auto& visit, auto&... states) {
    visit("mean", states.learned.mean...);
    visit("loadings", states.learned.loadings...);
    visit("noise_variance", states.learned.noise...);
    visit("observed", states.learned.observed...);
  }

  Index n_features() const { return learned.n_features(); }
  Index n_components() const { return learned.n_factors(); }

  bool is_consistent(const auto& /*options*/) const {
    const Index width = learned.n_features();
    return width >= 1 && learned.n_factors() <= 2 * width && has_shape(learned.mean, width) &&
           has_shape(learned.noise, width) && (learned.observed.size() == 0 || has_shape(learned.observed, width));
  }

  void derive(const auto& /*options*/, const Call& call) {
    loadings = learned.loadings.cast<Scalar>();
    mean = learned.mean.cast<Scalar>();
    noise = learned.noise.cast<Scalar>();
    const Vector<double> variances = learned.loadings.rowwise().squaredNorm() + learned.noise;
    for (const double variance : {learned.noise.minCoeff(), variances.maxCoeff()})
      check_range<Scalar>(variance, call, [] { return std::string("a variance"); });
    if (!all_finite(mean)) call.fail<InvalidData>("a mean is outside the range of float; use a double model");
    conditioner = Conditioner(learned);
    decoder = learned.decoder();
    widen_for(learned.n_factors());
  }

  /// Each column's prediction is a regression on so many numbers, fitted to the rows that have it. Its variance is
  /// estimated too, so the second factor is about Student's 97.5% quantile over the normal one. A noise variance that
  /// `is_predictive` has both that and the uncertainty of the loadings in it, which is half of the first factor.
  void widen_for(Index regressors, bool is_predictive = false) {
    widening.setOnes(learned.n_features());
    for (Index j = 0; j < learned.observed.size(); ++j) {
      const double degrees = std::max(learned.observed(j) - 1 - as_double(regressors), 1.0);
      const double spread = std::sqrt(overfit(regressors, learned.observed(j)));
      widening(j) = is_predictive ? std::sqrt(spread) : spread * (1 + (1.2 + 1.5 / degrees) / degrees);
    }
  }

  Inference<Scalar> given(const Rows& X, const Call& call) const {
    return {conditioner, {X.samples(n_features(), call)}, call};
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    Inference<Scalar>(conditioner, {rows}, call).means_into(scores);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    decoder.apply(rows, scores, call);
  }
};

// Defines a call of `Base` as an expression of its parameters, the `fitted` state and the `call`.
#define LOWDIM_CALL(Base, Result, name, parameters, ...)                        \
  LOWDIM_GENERIC Result Base<Scalar, Options, StateOf>::name parameters const { \
    const Call call = this->call(#name);                                        \
    const auto& fitted = this->state(#name);                                    \
    const ThreadScope threads(this->options().n_threads);                       \
    return __VA_ARGS__;                                                         \
  }

// Defines an accessor of `Base` as a member of the fitted state.
#define LOWDIM_OF_STATE(Base, Result, name, member) \
  LOWDIM_GENERIC Result Base<Scalar, Options, StateOf>::name() const { return this->state(#name).member; }

LOWDIM_CALL(GaussianEstimator, Posterior<Scalar>, posterior, (const Rows& X),
            fitted.given(X, call).posterior(fitted.n_components()))
LOWDIM_CALL(GaussianEstimator, Vector<Scalar>, log_likelihood, (const Rows& X), fitted.given(X, call).log_likelihoods())
LOWDIM_CALL(GaussianEstimator, Scalar, score, (const Rows& X), fitted.given(X, call).mean_log_likelihood())
LOWDIM_CALL(GaussianEstimator, Matrix<Scalar>, impute, (const Rows& X), fitted.given(X, call).imputed())
LOWDIM_CALL(GaussianEstimator, Matrix<Scalar>, imputation_variance, (const Rows& X),
            fitted.given(X, call).imputation_variances(fitted.widening))
LOWDIM_CALL(GaussianEstimator, Matrix<Scalar>, sample, (Index count, std::uint64_t seed),
            fitted.learned.template sample<Scalar>(count, seed, call))
LOWDIM_CALL(GaussianEstimator, Matrix<Scalar>, sample_given, (const Rows& Z, std::uint64_t seed),
            fitted.learned.template sample_given<Scalar>(Z.samples(fitted.n_components(), call), seed, call))
LOWDIM_CALL(GaussianEstimator, Matrix<Scalar>, covariance, (),
            fitted.learned.covariance({}, call).template cast<Scalar>())
LOWDIM_OF_STATE(GaussianEstimator, const Matrix<Scalar>&, loadings, loadings)
LOWDIM_OF_STATE(GaussianEstimator, const Vector<Scalar>&, mean, mean)

}  // namespace lowdim::detail
