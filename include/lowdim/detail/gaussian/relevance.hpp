#pragma once

// Variational EM under the prior that switches factors off.

#include "lowdim/detail/gaussian/em.hpp"

namespace lowdim::detail {

class Relevance {
 public:
  Relevance(const TrainingSet& data, const Constraints& constraints, FitContext& context)
      : plain_(constraints),
        constraints_{constraints.ties, constraints.least_noise, {}, true},
        warm_up_(data, plain_, context),
        em_(data, constraints_, context),
        tolerance_(context.tolerance.value_or(default_tolerance)),
        dead_(std::min(0.5, 0.2 * std::sqrt(data.sample_size() / as_double(data.width())))) {}

  /// Roughly the best model that has some of the start's factors. Those that die are dropped; then the weakest, for
  /// as long as the bound is higher without it.
  LOWDIM_LAZY Parameters select(Parameters start) const {
    constexpr Index trial_budget = 12;
    const EmSettings rough{.tolerance = std::max(1e-4, tolerance_), .budget = 200};
    // A few steps without the prior let each factor find its direction before it is judged.
    EmResult best = run_and_prune(warm_up_.run(std::move(start), {1e-3, 6}).parameters, rough);
    while (best.parameters.n_factors() > 0 && strength(best.parameters, best.parameters.n_factors() - 1) < 1e3) {
      EmResult fewer = em_.run(keep(best.parameters, indices_of({0, best.parameters.n_factors() - 1})),
                               {.tolerance = rough.tolerance, .budget = trial_budget});
      if (fewer.objective < best.objective) break;
      best = run_and_prune(std::move(fewer.parameters), rough);
    }
    return std::move(best.parameters);
  }

  LOWDIM_LAZY Parameters finish(Parameters start) const {
    return run_and_prune(std::move(start), {.tolerance = tolerance_}).parameters;
  }

 private:
  /// A factor's squared loadings over their posterior variance.
  LOWDIM_LAZY static double strength(const Parameters& parameters, Index k) {
    return parameters.coefficients.col(k).squaredNorm() / parameters.uncertainty.col(entry(k, k)).sum();
  }

  LOWDIM_LAZY std::vector<Index> alive(const Parameters& parameters) const {
    std::vector<Index> factors = indices_of({0, parameters.n_factors()});
    std::erase_if(factors, [&](Index k) { return strength(parameters, k) < dead_; });
    return factors;
  }

  LOWDIM_LAZY static Parameters keep(const Parameters& parameters, std::vector<Index> factors) {
    const Range all{0, parameters.noise.size()};
    factors.push_back(parameters.n_factors());
    return {gather_columns(parameters.coefficients, all, factors), parameters.noise,
            submatrices(parameters.uncertainty, all, factors)};
  }

  LOWDIM_LAZY EmResult run_and_prune(Parameters start, EmSettings settings) const {
    const auto has_dead = [&](const Parameters& now) { return length_of(alive(now)) < now.n_factors(); };
    settings.stop = has_dead;
    while (true) {
      EmResult result = em_.run(std::move(start), settings);
      if (!has_dead(result.parameters)) return result;
      start = keep(result.parameters, alive(result.parameters));
    }
  }

  Constraints plain_, constraints_;  ///< Without the prior, and with it.
  Em warm_up_, em_;
  double tolerance_;
  double dead_;  ///< A fifth of the least strength at which a factor can be stable.
};

}  // namespace lowdim::detail
