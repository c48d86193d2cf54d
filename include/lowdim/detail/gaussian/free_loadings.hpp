#pragma once

// Maximum likelihood for a free W, however the noise is tied: factor analysis and supervised PCA.

#include "lowdim/detail/gaussian/noise_profile.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"

namespace lowdim::detail {

/// Starting points for a likelihood with several maxima, which differ mostly in which variances are small.
template <class Double = double>
class NoiseStarts {
 public:
  NoiseStarts(const TrainingSet& data, const Constraints& constraints, Index n_factors, std::uint64_t seed)
      : random_(seed), total_(length_of(constraints.ties)) {
    for (Index t = 0; const Range tie : constraints.ties)
      total_(t++) = std::max(data.variances().segment(tie.start, tie.size).mean(), constraints.least_noise);
    unexplained_ = total_ / 2;
    const bool invertible = data.covariance().kept() != nullptr && data.width() <= 1000;  // A fraction of a second.
    if (total_.size() == data.width() && invertible) {
      // Jöreskog's start: a little under what the other columns cannot explain.
      Matrix<Double> ridged = data.covariance().matrix();
      ridged.diagonal().array() += 1e-6;

      Matrix<Double> inverse = Matrix<Double>::Identity(data.width(), data.width());
      solve_positive_definite(std::move(ridged), inverse);
      for (Index j = 0; j < data.width(); ++j)
        unexplained_(j) = is_finite(inverse(j, j)) && inverse(j, j) > 0 ? std::max(1e-6, 1 / inverse(j, j)) : 1e-6;
      unexplained_ *= (1 - as_double(n_factors) / as_double(2 * data.width()));
    }
  }

  /// The logarithms of start `number`. After two fixed ones, each makes a few variances small and shakes the rest.
  Vector<Double> operator()(Index number, Index n_factors) {
    if (number < 2) return (number == 0 ? unexplained_ : total_).array().log();
    Vector<Double> noise = unexplained_;
    for (Index t = 0; t < noise.size(); ++t) noise(t) += (random_.uniform() - 0.2) * (total_(t) - noise(t)) * 0.8;
    noise = noise.cwiseMax(unexplained_ / 4);
    const Index n_quiet = 1 + random_.below(std::min(n_factors, std::max<Index>(1, noise.size() - 1)));
    for (Index k = 0; k < n_quiet; ++k) {
      // The first of them takes each column in turn.
      const Index t = k == 0 ? (number - 2) % noise.size() : random_.below(noise.size());
      noise(t) = std::min(noise(t), total_(t) / 50);
    }
    return noise.array().log();
  }

 private:
  Random random_;
  Vector<Double> total_;
  Vector<Double> unexplained_;
};

/// How many starts must agree on a maximum: few, if its factors stand so far clear of what is left that no other can
/// compete. On real data, rival maxima came with few columns to a factor, a small uniqueness, or a narrow gap.
LOWDIM_LAZY_MATH Index starts_needed(const NoiseProfile<>::Point& point, const TrainingSet& data, double bound) {
  constexpr Index unclear = 14;
  // A variance at its bound makes a factor look strong.
  if ((point.noise.array() <= bound && data.variances().array() > 0).any()) return unclear;
  const Index count = point.pairs.values.size();
  const Vector<Double> values = data.covariance().leading(point.noise.cwiseSqrt().cwiseInverse(), count + 1).values;
  const double gap = (values(count - 1) - 1) / std::max(values(count) - 1, 0.3);
  const bool is_plain = data.n_varying() >= 4 * count && (point.noise.array() > 0.1 * data.variances().array()).all();
  return is_plain && gap > 4 ? 1 : gap > 10 ? 2 : unclear;
}

/// As many starts as take about a second, within limits.
LOWDIM_LAZY Index affordable_starts(const TrainingSet& data, const Constraints& constraints) {
  const Covariance<>& covariance = data.covariance();
  const double step =
      dense_eigensolver_cost(covariance.order()) +
      (covariance.kept() != nullptr ? 0 : covariance.values_read() * as_double(covariance.order() + 100) / 4);
  return static_cast<Index>(
      std::clamp(1e9 / step, 2.0, std::min(42.0, 2 + 3 * as_double(length_of(constraints.ties)))));
}

/// The best maximum of the likelihood of the set's covariance, from `n_starts` starts; zero chooses how many.
LOWDIM_LAZY NoiseProfile<>::Point search_noise(const TrainingSet& data, const Constraints& constraints, Index n_factors,
                                               Index n_starts, bool is_final, FitContext& context) {
  constexpr double rough = 1e-4;

  const double tolerance = context.tolerance.value_or(default_tolerance);
  const Index limit = is_final ? context.max_iterations : 1000;
  const NoiseProfile profile(data, constraints, n_factors, context);
  NoiseStarts starts(data, constraints, n_factors, context.seed);
  const Index count = n_starts > 0 ? n_starts : affordable_starts(data, constraints);
  NoiseProfile<>::Point best;
  Index best_iterations = 0;
  bool unanimous = true;
  Index needed = count;
  std::vector<NoiseProfile<>::Point> known;
  for (Index number = 0; number < count; ++number) {
    Index iterations = 0;
    NoiseProfile<>::Point point = profile.descend(profile.at(starts(number, n_factors), number == 1 ? &best : nullptr),
                                                  std::max(rough, tolerance), iterations, limit, known);
    const auto is_same = [&](const auto& other) { return std::abs(other.deviance - point.deviance) <= 1e-6; };
    if (point.converged && std::none_of(known.begin(), known.end(), is_same)) known.push_back(point);
    const double gain = number == 0 ? 1 : best.deviance - point.deviance;
    if (gain > 1e-6) {
      best = std::move(point);
      best_iterations = iterations;
    }
    unanimous = unanimous && (number == 0 || std::abs(gain) <= 1e-6);
    if (n_starts > 0 || !unanimous) continue;
    if (number == 0) needed = starts_needed(best, data, constraints.least_noise);
    if (number + 1 >= needed) break;
  }
  if (!is_final) return best;
  best = profile.descend(std::move(best), tolerance, best_iterations, limit);
  context.report.solver = data.covariance().route();
  context.report.iterations = best_iterations;
  if (!best.converged) context.give_up();
  return best;
}

/// By the noise profile; by EM, from there, if the data has holes; and by EM alone on request.
LOWDIM_LAZY EmResult fit_free_loadings(const TrainingSet& data, const Constraints& constraints, Index n_factors,
                                       Index n_starts, FitContext& context) {
  constexpr double weakest_start = 1e-2;
  const Em em(data, constraints, context);
  if (data.incomplete_rows() != nullptr)
    return em.finish(search_noise(data, constraints, n_factors, n_starts, false, context).parameters(weakest_start));
  if (context.solver == Solver::em) {
    const Vector<double> start = NoiseStarts(data, constraints, n_factors, context.seed)(0, n_factors);
    return em.finish(NoiseProfile(data, constraints, n_factors, context).at(start).parameters(weakest_start));
  }
  const NoiseProfile<>::Point best = search_noise(data, constraints, n_factors, n_starts, true, context);
  return {best.parameters(), -data.sample_size() * (best.deviance + as_double(data.width()) * log_two_pi) / 2};
}

/// Notes the first factor that has no loadings. They must be in order of strength.
LOWDIM_LAZY void note_empty_factors(const LinearGaussian& model, Index count, FitContext& context) {
  for (Index k = 0; k < count; ++k) {
    if (model.loadings.col(k).cwiseAbs2().cwiseQuotient(model.noise).sum() > 1e-12) continue;
    return context.note(Note::Kind::lost_rank, k, concat("the data supports ", k, " factors, so later ones are zero"));
  }
}

}  // namespace lowdim::detail
