#pragma once

// Rotations of a matrix of loadings towards simple structure.

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>
#include <utility>

#include "lowdim/detail/gaussian/symmetric_table.hpp"

namespace lowdim {

/// How factor analysis turns its factors. An oblique rotation makes them correlated.
enum class Rotation {
  none,       ///< WᵀΨ⁻¹W is diagonal.
  varimax,    ///< Orthogonal, with Kaiser's normalisation, as R's `varimax`.
  quartimax,  ///< Orthogonal, as GPArotation's `quartimax`.
  promax,     ///< Oblique, with the power 4, as R's `promax`.
  oblimin,    ///< Oblique, with γ = 0, as GPArotation's `oblimin`.
};

/// Prints the enumerator's name.
inline std::ostream& operator<<(std::ostream& out, Rotation rotation) {
  constexpr std::array names{"none", "varimax", "quartimax", "promax", "oblimin"};
  const auto position = static_cast<std::size_t>(rotation);
  return out << (position < names.size() ? names[position] : "unknown");
}

namespace detail {

struct Rotated {
  Matrix<double> pattern;
  Matrix<double> correlations = {};  ///< Empty after an orthogonal rotation.
  bool converged = true;
};

/// Maximises Σ l⁴ - γ/D Σ_k (Σ_j l²)², turning each pair of columns in turn by its best angle.
inline Rotated orthomax(Matrix<double> loadings, double gamma) {
  const double share = gamma / volume(loadings.rows());
  for (int sweep = 0; sweep < 5000; ++sweep) {
    double largest = 0;
    for (Index a = 0; a < loadings.cols(); ++a) {
      for (Index b = a + 1; b < loadings.cols(); ++b) {
        const Vector<double> x = loadings.col(a);
        const Vector<double> u = x.cwiseAbs2() - loadings.col(b).cwiseAbs2();
        const Vector<double> v = 2 * x.cwiseProduct(loadings.col(b));
        const double sine = 2 * (u.dot(v) - share * u.sum() * v.sum());
        const double cosine = u.squaredNorm() - v.squaredNorm() - share * (u.sum() * u.sum() - v.sum() * v.sum());
        const double rounding = 1e-13 * (u.squaredNorm() + v.squaredNorm());
        if (std::abs(sine) <= rounding && cosine >= -rounding) continue;
        const double angle = std::atan2(sine, cosine) / 4;
        loadings.col(a) = std::cos(angle) * x + std::sin(angle) * loadings.col(b);
        loadings.col(b) = std::cos(angle) * loadings.col(b) - std::sin(angle) * x;
        largest = std::max(largest, std::abs(angle));
      }
    }
    if (largest < 1e-11) return {std::move(loadings)};
  }
  return {std::move(loadings), {}, false};
}

inline Rotated varimax(const Matrix<double>& loadings) {
  const Vector<double> lengths = loadings.rowwise().norm();
  Rotated result = orthomax(scale_rows(loadings, (lengths.array() > 1e-9).select(lengths.cwiseInverse(), 0)), 1);
  result.pattern = scale_rows(std::move(result.pattern), lengths);
  return result;
}

/// Regresses the varimax loadings' signed fourth powers on those loadings.
inline Rotated promax(const Matrix<double>& loadings) {
  Rotated result = varimax(loadings);
  const Matrix<double>& simple = result.pattern;
  const Matrix<double> target = simple.array() * simple.array().abs().cube();
  Matrix<double> map = product<double>(invert(inner(simple, simple)).matrix, inner(simple, target));
  map.colwise().normalize();
  const Vector<double> stretch = invert(inner(map, map)).matrix.diagonal().cwiseSqrt();
  map.array().rowwise() *= stretch.transpose().array();
  return {product<double>(simple, map), invert(inner(map, map)).matrix, result.converged};
}

/// The oblique rotation A T⁻ᵀ, for a T with unit columns, and its quartimin criterion ¼ Σ_j Σ_(a≠b) l_ja² l_jb².
struct Quartimin {
  Matrix<double> axes;
  Rotated rotated;
  double value;
  Matrix<double> gradient;  ///< In T, along the constraint.

  Quartimin(const Matrix<double>& loadings, const Matrix<double>& t) : axes(t.colwise().normalized()) {
    rotated.correlations = inner(axes, axes);
    const Matrix<double> dual = product<double>(axes, invert(rotated.correlations).matrix);  // T⁻ᵀ
    rotated.pattern = product<double>(loadings, dual);
    const Matrix<double> squares = rotated.pattern.cwiseAbs2();
    const Vector<double> totals = squares.rowwise().sum();
    const Matrix<double> slope = rotated.pattern.cwiseProduct((-squares).colwise() + totals);
    value = slope.cwiseProduct(rotated.pattern).sum() / 4;
    gradient = -product<double>(dual, inner(slope, rotated.pattern));
    for (Index k = 0; k < axes.cols(); ++k) gradient.col(k) -= axes.col(k).dot(gradient.col(k)) * axes.col(k);
  }
};

/// Jennrich's gradient projection from T = I, with Barzilai and Borwein's step lengths.
inline Quartimin descend_quartimin(const Matrix<double>& loadings) {
  const double size = loadings.rowwise().squaredNorm().squaredNorm();
  Quartimin point(loadings, Matrix<double>::Identity(loadings.cols(), loadings.cols()));
  double length = 1 / size;
  for (int step = 0; step < 50'000; ++step) {
    const double slope = point.gradient.squaredNorm();
    if (std::sqrt(slope) <= 1e-12 * size) return point;
    length = std::min(length, 0.2 / std::sqrt(slope));
    Quartimin next(loadings, point.axes - length * point.gradient);
    if (next.value > point.value - 1e-4 * length * slope + 1e-14 * size) {
      length /= 2;
      continue;
    }
    const Matrix<double> change = next.gradient - point.gradient;
    const double overlap = change.cwiseProduct(next.axes - point.axes).sum();
    length = overlap > 0 ? overlap / change.squaredNorm() : 2 * length;
    point = std::move(next);
  }
  point.rotated.converged = false;
  return point;
}

/// The better of the minima that the unrotated and the varimax loadings lead to.
inline Rotated oblimin(const Matrix<double>& loadings) {
  Quartimin plain = descend_quartimin(loadings);
  Quartimin simple = descend_quartimin(varimax(loadings).pattern);
  return std::move(simple.value < plain.value * (1 - 1e-9) ? simple.rotated : plain.rotated);
}

/// The loadings must have independent columns.
inline Rotated rotate(const Matrix<double>& loadings, Rotation rotation) {
  if (loadings.cols() < 2 || rotation == Rotation::none) return {loadings};
  if (rotation == Rotation::varimax) return varimax(loadings);
  if (rotation == Rotation::quartimax) return orthomax(loadings, 0);
  return rotation == Rotation::promax ? promax(loadings) : oblimin(loadings);
}

}  // namespace detail
}  // namespace lowdim
