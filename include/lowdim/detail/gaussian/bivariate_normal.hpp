#pragma once

// The distribution of two standard normal variables with the correlation ρ.

#include <array>
#include <cmath>
#include <numbers>
#include <vector>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// A place at which a quadrature takes its integrand, and the weight of that value.
struct QuadratureNode {
  double place = 0;
  double weight = 0;
};

/// Gauss and Legendre's rule on (0, 1), from the roots of the Legendre polynomial by Newton's method.
LOWDIM_LAZY const std::array<QuadratureNode, 12>& gauss_legendre() {
  static const auto rule = [] {
    std::array<QuadratureNode, 12> nodes;
    const double order = as_double(nodes.size());
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      double x = std::cos(std::numbers::pi * (as_double(i) + 0.75) / (order + 0.5));
      double slope = 0;
      for (int step = 0; step < 6; ++step) {
        double previous = 1;
        double value = x;
        for (std::size_t degree = 2; degree <= nodes.size(); ++degree) {
          const double n = as_double(degree);
          const double next = ((2 * n - 1) * x * value - (n - 1) * previous) / n;
          previous = value;
          value = next;
        }
        slope = order * (x * value - previous) / (x * x - 1);
        x -= value / slope;
      }
      nodes[i] = {(1 + x) / 2, 1 / ((1 - x * x) * slope * slope)};
    }
    return nodes;
  }();
  return rule;
}

/// For a ρ strictly between -1 and 1, and finite h and k.
class BivariateNormal {
 public:
  /// Prepares Plackett's integral of the density over the correlation, from 0 to ρ, with cos u in its place. The
  /// integrand grows steep as u nears 0, so each panel of the quadrature goes only half the way there.
  LOWDIM_LAZY explicit BivariateNormal(double rho) : rho_(rho), rest_((1 - rho) * (1 + rho)) {
    const double sign = rho < 0 ? -1 : 1;
    const double end = std::acos(std::abs(rho));
    for (double from = std::numbers::pi / 2; from > end;) {
      const double to = std::max(from / 2, end);
      for (const QuadratureNode& node : gauss_legendre()) {
        const double u = std::lerp(from, to, node.place);
        const double sine = std::sin(u);
        terms_.push_back({sign * std::cos(u), -0.5 / (sine * sine), sign * node.weight * (from - to) / two_pi});
      }
      from = to;
    }
  }

  /// How much P(X ≤ h, Y ≤ k) exceeds that of independent variables, to about 1e-15.
  double excess(double h, double k) const {
    double sum = 0;
    for (const Term& term : terms_) sum += term.weight * std::exp(term.factor * (h * h + k * k - 2 * h * k * term.rho));
    return sum;
  }

  /// The density, which is also the derivative of that probability by ρ.
  double density(double h, double k) const { return std::exp(-squared_distance(h, k) / 2) / two_pi / std::sqrt(rest_); }

  /// Mahalanobis's, from the centre.
  double squared_distance(double h, double k) const { return (h * h + k * k - 2 * h * k * rho_) / rest_; }

  /// The derivative by ρ of the log probability of a distant quadrant that has its corner at (h, k) and points away
  /// from the line of the correlation. That probability tends to the density times (1 - ρ²)² / |(h - ρk)(k - ρh)|.
  double tail_log_slope(double h, double k) const {
    return (h * k - rho_ * squared_distance(h, k) - 3 * rho_) / rest_ - 2 / (rho_ + (rho_ < 0 ? -1 : 1));
  }

 private:
  static constexpr double two_pi = 2 * std::numbers::pi;

  struct Term {
    double rho;
    double factor;
    double weight;
  };

  double rho_;
  double rest_;  ///< 1 - ρ².
  std::vector<Term> terms_;
};

}  // namespace lowdim::detail
