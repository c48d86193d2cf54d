#pragma once

// Closed forms for a free W, one noise variance and complete data. The loadings lie along the principal directions,
// and only their lengths differ between maximum likelihood and the Bayesian fit.

#include "lowdim/detail/gaussian/linear_gaussian.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

struct SphericalFit {
  Vector<double> squared_lengths;
  double noise = 0;

  Index n_factors() const { return squared_lengths.size(); }

  LOWDIM_LAZY_MATH LinearGaussian along(const MatrixView& directions, Vector<double> mean) const {
    const Vector<Double> lengths = squared_lengths.cwiseSqrt();
    return {std::move(mean), to_matrix<double>(directions.col_range({0, n_factors()}).scaled(lengths.data())),
            Vector<Double>::Constant(directions.rows(), noise)};
  }
};

/// The variance beyond the first `count` components.
LOWDIM_LAZY_MATH double discarded_variance(const Spectrum& spectrum, Index count) {
  const Vector<Double>& values = spectrum.values;
  return values.tail(values.size() - count).sum() +
         (spectrum.complete ? 0 : std::max(0.0, spectrum.total_variance - values.sum()));
}

/// Tipping and Bishop's solution: σ² is the mean of all D - L discarded eigenvalues, and ‖w‖² = λ - σ².
LOWDIM_LAZY SphericalFit most_likely_spherical(const Spectrum& spectrum, Index count) {
  const double bias = 1 - 1 / spectrum.sample_size();
  const double noise = bias * discarded_variance(spectrum, count) / as_double(spectrum.n_features - count);
  return {(bias * spectrum.values.head(count).array() - noise).max(0), noise};
}

/// The global optimum of the variational bound over the posterior, the α, σ² and the count of factors, up to `most`
/// (Nakajima, Sugiyama, Babacan and Tomioka). The spectrum must be complete, and not all zero.
///
/// With the centred data an A x B matrix, A <= B, a = A / B and γ its singular values, a kept factor has the signal to
/// noise ratio τ that solves γ² / (Bσ²) = (1 + τ)(1 + a / τ).
LOWDIM_LAZY_MATH SphericalFit bayesian_spherical(const Spectrum& spectrum, Index most) {
  using Array = Eigen::ArrayX<Double>;
  const double rows = spectrum.sample_size() - 1;
  const double longer = std::max(rows, as_double(spectrum.n_features));
  double shorter = std::min(rows, as_double(spectrum.n_features));
  // A few null directions, as from constant or repeated columns, do not show that the rest is free of noise.
  const Index rank = spectrum.rank();
  if (2 * as_double(rank) > shorter) shorter = std::min(shorter, as_double(rank));
  const double aspect = shorter / longer;
  const double edge = std::pow(1 + std::sqrt(aspect), 2);
  const double unit = rows * spectrum.total_variance / (shorter * longer);
  const Array squares = spectrum.values.array() / spectrum.total_variance * shorter;  // γ² / B
  const auto ratios = [&](Index count, double noise) {
    const Array excess = squares.head(count) / noise - 1 - aspect;
    return Array((excess + (excess.square() - 4 * aspect).max(0).sqrt()) / 2);
  };

  SphericalFit best;
  double least_energy = std::numeric_limits<double>::max();
  for (Index count = 0; count <= std::min({most, rank, spectrum.n_features - 1}); ++count) {
    // σ² rises to its fixed point, unless it first grows so large that the last factor is lost in it.
    const double rest = squares.tail(squares.size() - count).sum();
    double room = shorter - as_double(count) * (1 + aspect);
    double noise = 0;
    bool lost_in_noise = false;
    for (int step = 0; step < 500; ++step) {
      const double last = std::exchange(noise, room > 0 ? std::max(rest / room, 1e-12) : 0);
      lost_in_noise = room <= 0 || (count > 0 && squares(count - 1) <= edge * noise);
      if (lost_in_noise || noise - last <= 1e-14 * noise) break;
      room = shorter - (1 + aspect + aspect / ratios(count, noise)).sum();
    }
    if (lost_in_noise) continue;
    const Array tau = ratios(count, noise);
    const double energy = shorter * std::log(noise) + rest / noise +
                          (1 + aspect + aspect / tau + tau.log1p() + aspect * (tau / aspect).log1p()).sum();
    if (energy >= least_energy) continue;
    least_energy = energy;
    const Array kept = noise * tau / squares.head(count);  // What is left of γ after shrinking.
    best = {unit * kept * (kept * squares.head(count) * longer / rows + noise), unit * noise};
  }
  return best;
}

}  // namespace lowdim::detail
