#pragma once

// The likelihoods that test a factor model: its own, that of independent columns, and that of a free covariance.

#include "lowdim/detail/gaussian/em.hpp"

namespace lowdim::detail {

/// Log-likelihoods of the columns that vary, in the data's units.
struct Likelihoods {
  double sample_size = 0;
  Index n_varying = 0;
  double model = 0;
  double independent = 0;
  double saturated = 0;
  bool has_saturated = false;

  /// `total` is the model's for all columns, in the data's units, and `noise` its variances.
  LOWDIM_LAZY static Likelihoods of(double total, const Vector<double>& noise, const TrainingSet& data) {
    Likelihoods result{data.sample_size(), data.n_varying(), total};
    for (Index j = 0; j < data.width(); ++j) {
      const double half = data.observed()(j) / 2;
      if (data.variances()(j) > 0) {
        result.independent -= half * (log_two_pi + 1 + 2 * std::log(data.unit()(j)));
      } else {
        result.model += half * (log_two_pi + std::log(noise(j)));
      }
    }
    return result;
  }

  /// The saturated model has a maximum unless the correlations are singular.
  LOWDIM_LAZY void saturate_complete(const TrainingSet& data) {
    if (data.covariance().kept() == nullptr || data.count() <= n_varying) return;
    const Vector<double> values = SymmetricEigensolver<double>(data.covariance().matrix()).values().head(n_varying);
    has_saturated = values(n_varying - 1) > 1e-12 * values(0);
    if (has_saturated) saturated = independent - sample_size * values.array().log().sum() / 2;
  }

  /// D factors and a trace of fixed noise are a free covariance, and for them the expanded EM step is the usual one.
  LOWDIM_LAZY void saturate_incomplete(const TrainingSet& data, FitContext& context) {
    constexpr double trace = 1e-6;
    if (data.covariance().kept() == nullptr || data.count() <= n_varying) return;
    const Eigenpairs pairs = data.leading(n_varying);
    const Constraints free;
    const Parameters start = Parameters::centred(pairs.vectors * pairs.values.cwiseSqrt().asDiagonal(),
                                                 Vector<double>::Constant(data.width(), trace));
    const EmResult result = Em(data, free, context).run(start, {.tolerance = 1e-6});
    const Matrix<double> loadings = result.parameters.model().loadings;
    has_saturated = SymmetricEigensolver<double>(inner(loadings, loadings)).values()(n_varying - 1) > trace;
    saturated = of(result.objective - log_units(data), start.noise, data).model;
  }

  /// What a log-likelihood loses in going from standard units to the data's.
  LOWDIM_LAZY static double log_units(const TrainingSet& data) {
    return data.observed().dot(data.unit().array().log().matrix());
  }
};

}  // namespace lowdim::detail
