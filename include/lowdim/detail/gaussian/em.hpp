#pragma once

// Expectation maximisation, accelerated. A step is kept only if it does not lower the objective.

#include "lowdim/detail/gaussian/maximization.hpp"

namespace lowdim::detail {

/// About the square root of the rounding, which is as closely as an objective's values can place its maximum.
inline constexpr double default_tolerance = 1e-8;

/// Below this noise variance, in standard units, the factors fit the observed values all but exactly.
inline constexpr double negligible_noise = 1e-6;

/// For progress: how much of the way from 1 down to `tolerance` a shrinking `size` has come.
inline double share_converged(double size, double tolerance) {
  return tolerance < 1 ? std::log(std::clamp(size, tolerance, 1.0)) / std::log(tolerance) : 0;
}

/// Anderson's acceleration of an iteration x -> x + r(x): it combines the last few steps so as to cancel r.
/// The caller judges each proposal, and a trust radius follows its verdicts.
template <class Double = double>
class Anderson {
 public:
  explicit Anderson(Index size) : point_changes_(size, depth), step_changes_(size, depth) {}

  /// Takes the current point and its step, and returns what to add to the step, if it has a proposal.
  std::optional<Vector<Double>> propose(const Vector<Double>& point, const Vector<Double>& step) {
    if (last_point_.size() > 0) {
      const double length = (step - last_step_).norm();
      if (length > 0) {
        point_changes_.col(stored_ % depth) = (point - last_point_) / length;
        step_changes_.col(stored_++ % depth) = (step - last_step_) / length;
      }
    }
    last_point_ = point;
    last_step_ = step;
    const Index count = std::min(stored_, depth);
    if (count == 0) return {};
    const auto changes = step_changes_.leftCols(count);
    Matrix<Double> gram = inner(changes, changes);
    gram.diagonal().array() += 1e-9;
    const Matrix<Double> mix = product<double>(invert(gram), inner(changes, step));
    const Vector<Double> cancelled = product<double>(changes, mix);
    Vector<Double> extra = -product<double>(point_changes_.leftCols(count), mix);
    // Where the objective curves upwards the fixed point lies behind, at a saddle. Go the other way.
    if (extra.dot(cancelled) < 0) extra = -extra;
    extra -= cancelled;
    length_ = extra.cwiseAbs().maxCoeff();
    if (length_ > radius_) extra *= radius_ / length_;
    return extra;
  }

  void accept() {
    if (length_ > radius_) radius_ = std::min(3 * radius_, largest_radius);
  }

  void reject() { radius_ = std::min(length_, radius_) / 4; }

 private:
  static constexpr Index depth = 10;
  static constexpr double largest_radius = 1;

  Matrix<Double> point_changes_;
  Matrix<Double> step_changes_;
  Vector<Double> last_point_;
  Vector<Double> last_step_;
  Index stored_ = 0;
  double radius_ = largest_radius;
  double length_ = 0;
};

struct EmSettings {
  double tolerance = default_tolerance;
  /// A run that only compares starting points may end after so many iterations. Zero makes it a final run.
  Index budget = 0;
  bool from_covariance = false;                    ///< Fit the set's covariance, even if it has holes.
  FunctionRef<bool(const Parameters&)> stop = {};  ///< Ends the run early.
};

struct EmResult {
  Parameters parameters;
  double objective = 0;    ///< The log-likelihood in standard units, or under a prior the variational bound.
  Expectations sums = {};  ///< Of the last E step.
};

class Em {
 public:
  LOWDIM_LAZY_MATH Em(const TrainingSet& data, const Constraints& constraints, FitContext& context)
      : data_(data), constraints_(constraints), context_(context), deviation_(data.variances()) {
    for (Double& value : deviation_) value = value > 0 ? std::sqrt(value) : 1;
  }

  /// A run converges when a plain step moves no coefficient by more than the tolerance times its column's standard
  /// deviation, and no noise variance by more than that share; or when, on a ridge, the objective has stopped rising.
  LOWDIM_LAZY_MATH EmResult run(Parameters start, const EmSettings& settings) const {
    constexpr Index window = 30;  // Steps over which the gain is measured: three times what the acceleration remembers.
    constexpr double long_run = 300;  // Ten windows.
    context_.report.solver = Solver::em;
    Point current = evaluate(std::move(start), settings);
    Anderson anderson(coordinates(current.parameters).size());
    const double least_gain = settings.tolerance * 1e-2 * current.sums.counts.sum();
    double window_start = current.objective;
    for (Index iteration = 1;; ++iteration) {
      Parameters next = maximize(current.parameters, current.sums, data_.variances(), constraints_);
      const Vector<Double> point = coordinates(current.parameters);
      const Vector<Double> step = coordinates(next) - point;
      const double size = step.cwiseAbs().maxCoeff();
      // A start has no uncertainty yet, and so no bound.
      const bool settled = current.parameters.is_uncertain() == next.is_uncertain();
      // A ridge that ends at a bound can be followed for ever, so a long run must gain more to go on.
      const double strictness = std::pow(std::max(1.0, as_double(iteration) / long_run), 3);
      const bool flat = iteration % window == 0 && current.objective - std::exchange(window_start, current.objective) <
                                                       strictness * least_gain + current.sums.rounding;
      // Where the factors can fit all of a view's values there may be no maximum, and the objective creeps up for ever.
      const bool creeps = as_double(iteration) > 10 * long_run && next.noise.minCoeff() < negligible_noise;
      const bool spent = creeps || (settings.budget > 0 && iteration > settings.budget);
      if (settled && (size <= settings.tolerance || flat || spent || (settings.stop && settings.stop(next))))
        return {std::move(next), current.objective, std::move(current.sums)};
      if (settings.budget == 0 && ++context_.report.iterations >= context_.max_iterations) {
        context_.report.iterations = context_.max_iterations;
        context_.give_up();
        return {std::move(next), current.objective, std::move(current.sums)};
      }
      context_.tick("EM", share_converged(size, settings.tolerance));
      if (const auto extra = settled ? anderson.propose(point, step) : std::nullopt) {
        Point trial = evaluate(moved(next, *extra), settings);
        if (is_finite(trial.objective) && trial.objective >= current.objective - current.sums.rounding) {
          anderson.accept();
          current = std::move(trial);
          continue;
        }
        anderson.reject();
      }
      Point plain = evaluate(std::move(next), settings);
      // Only rounding lowers the objective. A fall of 1 a value means that some column's regression has gone singular.
      const bool broke = !is_finite(plain.objective) || plain.objective < current.objective - current.sums.counts.sum();
      if (broke && settings.budget > 0)
        return {std::move(current.parameters), current.objective, std::move(current.sums)};
      current = std::move(plain);
    }
  }

  /// A final run, to the tolerance of the fit.
  LOWDIM_LAZY EmResult finish(Parameters start) const {
    return run(std::move(start), {.tolerance = context_.tolerance.value_or(default_tolerance)});
  }

 private:
  struct Point {
    Parameters parameters;
    Expectations sums;
    double objective;
  };

  LOWDIM_LAZY Point evaluate(Parameters parameters, const EmSettings& settings) const {
    Expectations sums = data_.incomplete_rows() != nullptr && !settings.from_covariance
                            ? expect_from_rows(data_, parameters)
                            : expect_from_covariance(data_, parameters);
    const double objective = sums.log_likelihood + prior_terms(parameters, constraints_);
    return {std::move(parameters), std::move(sums), objective};
  }

  /// The coefficients in each column's own standard deviation, then the logarithm of each free noise variance.
  LOWDIM_LAZY_MATH Vector<double> coordinates(const Parameters& parameters) const {
    Index size = parameters.coefficients.size();
    Vector<Double> point(size + length_of(constraints_.ties));
    point.head(size) = scale_rows(parameters.coefficients, deviation_.cwiseInverse()).reshaped();
    for (const Range tie : constraints_.ties) point(size++) = std::log(parameters.noise(tie.start));
    return point;
  }

  LOWDIM_LAZY_MATH Parameters moved(Parameters parameters, const Vector<double>& change) const {
    Matrix<Double>& coefficients = parameters.coefficients;
    coefficients +=
        scale_rows(Matrix<Double>::Map(change.data(), coefficients.rows(), coefficients.cols()), deviation_);
    Index position = coefficients.size();
    for (const Range tie : constraints_.ties) {
      const double variance = parameters.noise(tie.start) * std::exp(change(position++));
      parameters.noise.segment(tie.start, tie.size).setConstant(std::max(variance, constraints_.least_noise));
    }
    return parameters;
  }

  const TrainingSet& data_;
  const Constraints& constraints_;
  FitContext& context_;
  Vector<double> deviation_;
};

}  // namespace lowdim::detail
