#pragma once

// Rotations of a matrix of loadings towards simple structure.

#include <numbers>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/gaussian/symmetric_stack.hpp"

namespace lowdim::detail {

struct Rotated {
  Matrix<double> pattern;
  Matrix<double> correlations = {};  ///< Empty after an orthogonal rotation.
  bool converged = true;
};

/// Where a descent on a rotation's criterion ended.
struct Descent {
  Matrix<double> point;
  double value = 0;
  bool converged = false;
};

LOWDIM_LAZY void turn_columns(Matrix<double>& matrix, Index a, Index b, double angle) {
  const double cosine = std::cos(angle);
  const double sine = std::sin(angle);
  for (Index j = 0; j < matrix.rows(); ++j) {
    const double x = matrix(j, a);
    matrix(j, a) = cosine * x + sine * matrix(j, b);
    matrix(j, b) = cosine * matrix(j, b) - sine * x;
  }
}

/// The lowest minimum that `descend(start, slack)` reaches from the given starts, and from random turns of the first.
/// Starts are compared after a rough descent, whose tolerance is `slack` times the final one.
LOWDIM_LAZY_MATH Descent lowest_minimum(const Matrix<double>& loadings, const std::vector<Matrix<double>>& starts,
                                        Index enough_agreeing, std::uint64_t seed,
                                        FunctionRef<Descent(Matrix<double>, double)> descend) {
  // A descent stopped at 1e-4 has its value to about the square of that, well within the margin.
  constexpr double slack = 1e8;
  const double margin = 1e-6 * loadings.rowwise().squaredNorm().squaredNorm();
  // A step costs D L². Forty starts find a basin of one in ten 99% of the time; large problems get fewer.
  const auto most = static_cast<Index>(std::clamp(2e5 / product_of(loadings.size(), loadings.cols()), 2.0, 40.0));
  Random random(seed);
  Descent best = descend(starts.front(), slack);
  bool unanimous = true;
  for (Index number = 1; number < most && !(unanimous && number >= enough_agreeing); ++number) {
    const bool given = number < length_of(starts);
    Matrix<Double> start = starts[given ? static_cast<std::size_t>(number) : 0];
    for (Index a = 0; a < start.cols() && !given; ++a) {
      for (Index b = 0; b < a; ++b) turn_columns(start, a, b, 2 * std::numbers::pi * random.uniform());
    }
    Descent found = descend(std::move(start), slack);
    unanimous = unanimous && std::abs(found.value - best.value) <= margin;
    if (found.value < best.value - margin) best = std::move(found);
  }
  return descend(std::move(best.point), 1);
}

/// Lowers γ/D Σ_k (Σ_j l²)² - Σ l⁴, turning each pair of columns in turn by its best angle.
LOWDIM_LAZY Descent descend_orthomax(Matrix<double> loadings, double gamma, double tolerance) {
  const double share = gamma / as_double(loadings.rows());
  bool converged = false;
  for (int sweep = 0; sweep < 5000 && !converged; ++sweep) {
    Heartbeat::check();
    converged = true;
    for (Index a = 0; a < loadings.cols(); ++a) {
      for (Index b = a + 1; b < loadings.cols(); ++b) {
        double u_sum = 0, v_sum = 0, uu = 0, vv = 0, uv = 0;
        for (Index j = 0; j < loadings.rows(); ++j) {
          const double u = loadings(j, a) * loadings(j, a) - loadings(j, b) * loadings(j, b);
          const double v = 2 * loadings(j, a) * loadings(j, b);
          u_sum += u, v_sum += v, uu += u * u, vv += v * v, uv += u * v;
        }
        const double sine = 2 * (uv - share * u_sum * v_sum);
        const double cosine = uu - vv - share * (u_sum * u_sum - v_sum * v_sum);
        const double rounding = 1e-13 * (uu + vv);
        if (std::abs(sine) <= std::max(rounding, 4 * tolerance * cosine) && cosine >= -rounding) continue;
        turn_columns(loadings, a, b, std::atan2(sine, cosine) / 4);
        converged = false;
      }
    }
  }
  const double value = share * loadings.colwise().squaredNorm().squaredNorm() - loadings.cwiseAbs2().squaredNorm();
  return {std::move(loadings), value, converged};
}

LOWDIM_LAZY Rotated orthomax(const Matrix<double>& loadings, double gamma, std::uint64_t seed) {
  // One pair's best angle is the global optimum.
  Descent best = lowest_minimum(
      loadings, {loadings}, loadings.cols() == 2 ? 1 : 8, seed,
      [&](Matrix<double> start, double slack) { return descend_orthomax(std::move(start), gamma, 1e-12 * slack); });
  return {std::move(best.point), {}, best.converged};
}

LOWDIM_LAZY_MATH Rotated varimax(const Matrix<double>& loadings, std::uint64_t seed) {
  const Vector<Double> lengths = loadings.rowwise().norm();
  Rotated result = orthomax(scale_rows(loadings, (lengths.array() > 1e-9).select(lengths.cwiseInverse(), 0)), 1, seed);
  result.pattern = scale_rows(std::move(result.pattern), lengths);
  return result;
}

/// Regresses the varimax loadings' signed fourth powers on those loadings.
LOWDIM_LAZY_MATH Rotated promax(const Matrix<double>& loadings, std::uint64_t seed) {
  Rotated result = varimax(loadings, seed);
  const Matrix<Double>& simple = result.pattern;
  const Matrix<Double> target = simple.array() * simple.array().abs().cube();
  Matrix<Double> map = product<double>(invert(inner(simple, simple)), inner(simple, target));
  map.colwise().normalize();
  const Vector<Double> stretch = invert(inner(map, map)).diagonal().cwiseSqrt();
  map.array().rowwise() *= stretch.transpose().array();
  return {product<double>(simple, map), invert(inner(map, map)), result.converged};
}

/// The oblique rotation A T⁻ᵀ, for a T with unit columns, and its quartimin criterion ¼ Σ_j Σ_(a≠b) l_ja² l_jb².
template <class Double = double>
struct Quartimin {
  Matrix<Double> axes;
  Rotated rotated;
  double value;
  Matrix<Double> gradient;  ///< In T, along the constraint.

  Quartimin(const Matrix<Double>& loadings, const Matrix<Double>& t) : axes(t.colwise().normalized()) {
    // These products are too small to repay the setting up of `product`.
    rotated.correlations = axes.transpose().lazyProduct(axes);
    const Matrix<Double> dual = axes.lazyProduct(invert(rotated.correlations));  // T⁻ᵀ
    rotated.pattern = loadings.lazyProduct(dual);
    const Vector<Double> totals = rotated.pattern.rowwise().squaredNorm();
    const Matrix<Double> slope = rotated.pattern.cwiseProduct((-rotated.pattern.cwiseAbs2()).colwise() + totals);
    value = slope.cwiseProduct(rotated.pattern).sum() / 4;
    gradient = -dual.lazyProduct(Matrix<Double>(slope.transpose().lazyProduct(rotated.pattern)));
    for (Index k = 0; k < axes.cols(); ++k) gradient.col(k) -= axes.col(k).dot(gradient.col(k)) * axes.col(k);
  }
};

/// Jennrich's gradient projection, with Barzilai and Borwein's step lengths.
LOWDIM_LAZY_MATH Descent descend_quartimin(const Matrix<double>& loadings, const Matrix<double>& axes,
                                           double tolerance) {
  const double size = loadings.rowwise().squaredNorm().squaredNorm();
  Quartimin<> point(loadings, axes);
  double length = 1 / size;
  for (int step = 0; step < 50'000; ++step) {
    Heartbeat::check();
    const double slope = point.gradient.squaredNorm();
    if (std::sqrt(slope) <= tolerance * size) return {point.axes, point.value, true};
    length = std::min(length, 0.2 / std::sqrt(slope));
    Quartimin<> next(loadings, point.axes - length * point.gradient);
    if (next.value > point.value - 1e-4 * length * slope + 1e-14 * size) {
      length /= 2;
      continue;
    }
    const Matrix<Double> change = next.gradient - point.gradient;
    const double overlap = change.cwiseProduct(next.axes - point.axes).sum();
    length = overlap > 0 ? overlap / change.squaredNorm() : 2 * length;
    point = std::move(next);
  }
  return {point.axes, point.value, false};
}

/// The first starts are the unrotated loadings, as in R, and roughly the varimax ones.
LOWDIM_LAZY_MATH Rotated oblimin(const Matrix<double>& loadings, std::uint64_t seed) {
  const std::vector<Matrix<Double>> starts{
      Matrix<Double>::Identity(loadings.cols(), loadings.cols()),
      divide(inner(descend_orthomax(loadings, 1, 1e-2).point, loadings), inner(loadings, loadings)).transpose()};
  const Descent best = lowest_minimum(loadings, starts, 6, seed, [&](const Matrix<Double>& start, double slack) {
    return descend_quartimin(loadings, start, 1e-12 * slack);
  });
  Rotated result = Quartimin<>(loadings, best.point).rotated;
  result.converged = best.converged;
  return result;
}

}  // namespace lowdim::detail
