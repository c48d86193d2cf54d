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
  LOWDIM_LAZY_MATH void saturate(const TrainingSet& data, FitContext& context) {
    if (data.covariance().kept() == nullptr || data.count() <= n_varying) return;
    if (data.incomplete_rows() == nullptr) {
      const auto tick = [&](double share) { context.tick("eigenpairs", share); };
      const Vector<Double> values =
          SymmetricEigensolver<Double>(data.covariance().matrix(), tick).values().head(n_varying);
      has_saturated = values(n_varying - 1) > 1e-12 * values(0);
      if (has_saturated) saturated = independent - sample_size * values.array().log().sum() / 2;
      return;
    }
    // D factors and a trace of fixed noise are a free covariance, and for them the expanded EM step is the usual one.
    const Eigenpairs pairs = data.leading(n_varying);
    const Constraints free;
    const Parameters start = Parameters::centred(pairs.vectors * pairs.values.cwiseSqrt().asDiagonal(),
                                                 Vector<Double>::Constant(data.width(), negligible_noise));
    const EmResult result = Em(data, free, context).run(start, {.tolerance = 1e-6});
    const Matrix<Double> loadings = result.parameters.model().loadings;
    has_saturated = SymmetricEigensolver<double>(inner(loadings, loadings)).values()(n_varying - 1) > negligible_noise;
    saturated = of(result.objective - log_units(data), start.noise, data).model;
  }

  /// What a log-likelihood loses in going from standard units to the data's.
  LOWDIM_LAZY static double log_units(const TrainingSet& data) {
    return data.observed().dot(data.unit().array().log().matrix());
  }
};

}  // namespace lowdim::detail
