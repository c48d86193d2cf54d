#pragma once

// The likelihood as a function of the noise alone. For a free W and complete data the best W is known given Ψ: with
// (λ, V) the leading eigenpairs of Ψ^(-1/2) S Ψ^(-1/2), it is Ψ^(1/2) V (λ - 1)^(1/2).

#include <deque>

#include "lowdim/detail/gaussian/em.hpp"

namespace lowdim::detail {

template <class Double = double>
class NoiseProfile {
 public:
  struct Point {
    Vector<Double> log_noise;  ///< One for each tie.
    Vector<Double> noise;      ///< One for each column.
    Eigenpairs pairs;
    double deviance = 0;  ///< -2 / N times the log-likelihood, less D log 2π.
    double rounding = 0;
    Vector<Double> gradient = {};
    Vector<Double> curvature = {};  ///< About the diagonal of the expected Hessian.
    bool converged = false;

    /// No factor is left weaker than `least`, in units of the noise; EM cannot revive one that is zero.
    Parameters parameters(double least = 0) const {
      Matrix<Double> loadings = scale_rows(pairs.vectors, noise.cwiseSqrt());
      loadings.array().rowwise() *= (pairs.values.array() - 1).max(least).sqrt().transpose();
      return Parameters::centred(loadings, noise);
    }
  };

  NoiseProfile(const TrainingSet& data, const Constraints& constraints, Index n_factors, FitContext& context)
      : data_(data), constraints_(constraints), n_factors_(n_factors), context_(context) {}

  /// `nearby` is a point whose eigenvectors are a good guess, or null.
  Point at(const Vector<Double>& log_noise, const Point* nearby = nullptr) const {
    Point point{log_noise.cwiseMax(bound()), Vector<Double>(data_.width()), {}};
    for (Index t = 0; const Range tie : constraints_.ties) {
      const double value = point.log_noise(t++);
      point.noise.segment(tie.start, tie.size)
          .setConstant(value > bound() ? std::exp(value) : constraints_.least_noise);
    }
    const Vector<Double> scale = point.noise.cwiseSqrt().cwiseInverse();
    if (nearby != nullptr) point.pairs = follow(*nearby, scale);
    if (point.pairs.values.size() == 0) point.pairs = data_.covariance().leading(scale, n_factors_);

    const Vector<Double> ratios = data_.variances().cwiseQuotient(point.noise);
    Vector<Double> gradient = 1 - ratios.array();
    Vector<Double> outside = Vector<Double>::Ones(data_.width());
    point.deviance = point.noise.array().log().sum() + ratios.sum();
    point.rounding = 64 * std::numeric_limits<double>::epsilon() * (ratios.sum() + std::abs(point.deviance));
    for (Index k = 0; k < count_above(point.pairs.values, 1); ++k) {
      const double value = point.pairs.values(k);
      point.deviance += std::log(value) - value + 1;
      gradient += (value - 1) * point.pairs.vectors.col(k).cwiseAbs2();
      outside -= point.pairs.vectors.col(k).cwiseAbs2();
    }
    point.gradient = point.curvature = point.log_noise;
    for (Index t = 0; const Range tie : constraints_.ties) {
      point.gradient(t) = gradient.segment(tie.start, tie.size).sum();
      // Near a bound the true curvature is about the gradient, and far above the expected one.
      point.curvature(t) =
          std::max({outside.segment(tie.start, tie.size).squaredNorm(), std::abs(point.gradient(t)) / 2, 1e-10});
      ++t;
    }
    return point;
  }

  /// Limited-memory BFGS on the variances that are not held at the bound, scaled by `curvature`. It stops as
  /// soon as it has all but joined a `known` minimum, and then returns that.
  Point descend(Point point, double tolerance, Index& iterations, Index limit,
                const std::vector<Point>& known = {}) const {
    constexpr std::size_t memory = 12;  // Nocedal and Wright advise 3 to 20.
    History history;
    for (Index idle = 0;; ++iterations) {
      const Vector<Double> free =
          (point.log_noise.array() > bound() || point.gradient.array() < 0).template cast<double>();
      const Vector<Double> gradient = point.gradient.cwiseProduct(free);
      const double size = (gradient.array().abs() / point.curvature.array().sqrt()).maxCoeff();
      point.converged = size <= tolerance || idle >= 8;
      if (point.converged || iterations >= limit) return point;
      for (const Point& minimum : known) {
        if (point.deviance >= minimum.deviance && (point.log_noise - minimum.log_noise).cwiseAbs().maxCoeff() < joined)
          return minimum;
      }
      context_.tick("likelihood", share_converged(size, tolerance));
      Vector<Double> direction = -quasi_newton(gradient, point.curvature, free, history);
      direction /= std::max(1.0, direction.cwiseAbs().maxCoeff() / 2);
      Point next = search_line(point, direction);
      if (next.deviance > point.deviance + point.rounding) {
        idle = history.empty() ? 8 : idle + 1;
        history.clear();
        continue;
      }
      idle = next.deviance < point.deviance - point.rounding ? 0 : idle + 1;
      history.push_front({next.log_noise - point.log_noise, next.gradient - point.gradient});
      if (history.size() > memory) history.pop_back();
      point = std::move(next);
    }
  }

  double bound() const { return std::log(constraints_.least_noise); }

 private:
  static constexpr double joined = 0.1;  ///< Every noise variance is within a tenth.

  using History = std::deque<std::array<Vector<Double>, 2>>;  // Steps and changes of gradient, newest first.

  static Vector<Double> quasi_newton(Vector<Double> vector, const Vector<Double>& curvature, const Vector<Double>& free,
                                     const History& history) {
    struct Term {
      Vector<Double> step, change;
      double overlap, weight;
    };
    std::vector<Term> terms;
    for (const auto& [step, change] : history) {
      Term term{step.cwiseProduct(free), change.cwiseProduct(free), 0, 0};
      term.overlap = term.step.dot(term.change);
      if (term.overlap <= 1e-8 * term.step.norm() * term.change.norm()) continue;
      term.weight = term.step.dot(vector) / term.overlap;
      vector -= term.weight * term.change;
      terms.push_back(std::move(term));
    }
    vector.array() /= curvature.array();
    for (auto term = terms.rbegin(); term != terms.rend(); ++term)
      vector += (term->weight - term->change.dot(vector) / term->overlap) * term->step;
    return vector;
  }

  Point search_line(const Point& from, Vector<Double> direction) const {
    for (int attempt = 0;; ++attempt) {
      Point to = at(from.log_noise + direction, &from);
      const double slope = std::min(0.0, from.gradient.dot(to.log_noise - from.log_noise));
      if (to.deviance <= from.deviance + 1e-4 * slope + from.rounding || attempt == 12) return to;
      direction *= std::clamp(slope / (2 * (slope + from.deviance - to.deviance)), 0.1, 0.5);
    }
  }

  /// Subspace iteration from a nearby point's vectors, which takes a few products if the factors stand clear of the
  /// rest. It returns nothing as soon as it looks slower than a fresh solve.
  Eigenpairs follow(const Point& nearby, const Vector<Double>& scale) const {
    constexpr int most_steps = 14;
    const Index width = data_.width();
    if (n_factors_ == 0 || width < 6 * n_factors_ || width < 30 || nearby.pairs.values(n_factors_ - 1) < 4) return {};
    Matrix<Double> basis = scale_rows(nearby.pairs.vectors, scale.cwiseProduct(nearby.noise.cwiseSqrt()));
    Random random(context_.seed);
    double last_excess = std::numeric_limits<double>::max();
    for (int step = 1; step <= most_steps; ++step) {
      orthonormalize(basis, {0, n_factors_}, random);
      const Matrix<Double> image =
          scale_rows(data_.covariance().times(MatrixView(basis).weighted(scale.data())), scale);
      const SymmetricEigensolver<double> solver(inner(basis, image));
      const Matrix<Double> rotation = solver.vectors();
      Eigenpairs pairs{solver.values(), product<double>(basis, rotation)};
      basis = product<double>(image, rotation);
      const double excess = (basis - pairs.vectors * pairs.values.asDiagonal()).colwise().norm().maxCoeff() /
                            (1e-10 + 1e-14 * pairs.values(0));
      if (excess <= 1) return pairs;
      if (step > 1 && std::log(excess) > (most_steps - step) * std::log(last_excess / excess)) break;
      last_excess = excess;
      basis -= pairs.vectors;  // The other eigenvalues lie about 1, so this shift damps them most.
    }
    return {};
  }

  const TrainingSet& data_;
  const Constraints& constraints_;
  Index n_factors_;
  FitContext& context_;
};

}  // namespace lowdim::detail
