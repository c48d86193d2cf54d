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

  Conditioner conditioner = {};
  Matrix<Scalar> loadings = {};
  Vector<Scalar> mean = {};
  Vector<Scalar> noise = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    visit("mean", states.learned.mean...);
    visit("loadings", states.learned.loadings...);
    visit("noise_variance", states.learned.noise...);
  }

  [[nodiscard]] Index n_features() const { return learned.n_features(); }
  [[nodiscard]] Index n_components() const { return learned.n_factors(); }

  [[nodiscard]] bool is_consistent(const auto& /*options*/) const {
    const Index width = learned.n_features();
    return width >= 1 && learned.n_factors() <= 2 * width && has_shape(learned.mean, width) &&
           has_shape(learned.noise, width);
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
  }

  [[nodiscard]] Inference given(const Batch& rows, const Call& call) const {
    return {learned, conditioner, rows, call};
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    given({rows}, call).means_into(scores);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    learned.decoder().apply(rows, scores, call);
  }
};

// Defines a call of `Base` that takes no rows, as an expression of the `fitted` state and the `call`.
#define LOWDIM_OF_MODEL(Base, name, parameters, ...)                                    \
  LOWDIM_GENERIC Matrix<Scalar> Base<Scalar, Options, StateOf>::name parameters const { \
    const Call call = this->call(#name);                                                \
    const auto& fitted = this->state(#name);                                            \
    const ThreadScope threads(this->options().n_threads);                               \
    return __VA_ARGS__;                                                                 \
  }

// Defines a call of `Base` that takes the rows X, as an expression of the `fitted` state, the `rows` and the `call`.
#define LOWDIM_OF_ROWS(Base, Result, name, parameters, ...)                                                            \
  LOWDIM_GENERIC Result Base<Scalar, Options, StateOf>::name parameters const {                                        \
    return this->with_rows(#name, X,                                                                                   \
                           [&](const auto& fitted, const MatrixView& rows, const Call& call) { return __VA_ARGS__; }); \
  }

// Defines an accessor of `Base` as a member of the fitted state.
#define LOWDIM_OF_STATE(Base, Result, name, member) \
  LOWDIM_GENERIC Result Base<Scalar, Options, StateOf>::name() const { return this->state(#name).member; }

#define LOWDIM_ASK(Result, name, question) \
  LOWDIM_OF_ROWS(GaussianEstimator, Result, name, (const Rows& X), fitted.given({rows}, call).template question)
LOWDIM_ASK(Posterior<Scalar>, posterior, posterior<Scalar>(fitted.n_components()))
LOWDIM_ASK(Vector<Scalar>, log_likelihood, log_likelihoods<Scalar>())
LOWDIM_ASK(Scalar, score, mean_log_likelihood<Scalar>())
LOWDIM_ASK(Matrix<Scalar>, impute, imputed<Scalar>())
LOWDIM_ASK(Matrix<Scalar>, imputation_variance, imputation_variances<Scalar>())
#undef LOWDIM_ASK

LOWDIM_OF_MODEL(GaussianEstimator, sample, (Index count, std::uint64_t seed),
                fitted.learned.template sample<Scalar>(count, seed, call))
LOWDIM_OF_MODEL(GaussianEstimator, sample_given, (const Rows& Z, std::uint64_t seed),
                fitted.learned.template sample_given<Scalar>(Z.samples(fitted.n_components(), call), seed, call))
LOWDIM_OF_MODEL(GaussianEstimator, covariance, (), fitted.learned.covariance({}, call).template cast<Scalar>())
LOWDIM_OF_STATE(GaussianEstimator, const Matrix<Scalar>&, loadings, loadings)
LOWDIM_OF_STATE(GaussianEstimator, const Vector<Scalar>&, mean, mean)

}  // namespace lowdim::detail
