#pragma once

// Control limits by normal theory, for a model that saw no rows: what a new normal row exceeds with probability alpha.

#include <algorithm>
#include <cmath>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// All that the limit of Q needs to know. Q is Σ λ χ²₁ over the variances λ of the residual, so its first three
/// cumulants are θ₁, 2θ₂ and 8θ₃, with θₚ = Σ λᵖ. It is three numbers that a State can list as its fields.
struct ResidualSpread {
  double mean = 0;    ///< θ₁: the training rows' summed Q over N - 1.
  double second = 1;  ///< θ₂ / θ₁², which is free of units and cannot overflow.
  double third = 1;   ///< θ₃ / θ₁³.

  /// From the same three numbers of a sample covariance with n degrees of freedom, N - 1 - L for residuals. Sampling
  /// spreads its eigenvalues out; this takes the unbiased estimates of tr Σ² and tr Σ³ under a Wishart law.
  static ResidualSpread from_sample(double mean, double second, double third, double n) {
    if (n <= 3) return {mean, second, third};
    const double shrink = n / (n - 1) * n / (n + 2);
    return {mean, shrink * (second - 1 / n), shrink * n / (n - 2) * n / (n + 4) * (third - (3 * second - 2 / n) / n)};
  }

  /// The inverse of `from_sample`.
  ResidualSpread to_sample(double n) const {
    if (n <= 3) return *this;
    const double shrink = n / (n - 1) * n / (n + 2);
    const double own = second / shrink + 1 / n;
    return {mean, own, third / (shrink * n / (n - 2) * n / (n + 4)) + (3 * own - 2 / n) / n};
  }

  /// From the residuals' whole covariance matrix, or their Gram matrix over N - 1; `n` is as above.
  LOWDIM_LAZY static ResidualSpread from_covariance(Matrix<double> covariance, double n) {
    const double trace = covariance.trace();
    if (trace <= 0) return {};
    covariance *= 1 / trace;
    Matrix<double> square(covariance.rows(), covariance.rows());
    cross_product<double>(into(square), covariance);
    mirror_lower(square);
    return from_sample(trace, square.trace(), square.cwiseProduct(covariance).sum(), n);
  }
};

LOWDIM_LAZY void check_alpha(double alpha, const Call& call) {
  if (!is_finite(alpha) || alpha <= 0 || alpha >= 1)
    call.fail<InvalidOption>("alpha is ", alpha, "; it is the false-alarm rate, above 0 and below 1, such as 0.01");
}

/// For a new row, T² is L (N² - 1) / (N (N - L)) times an F variable with L and N - L degrees of freedom.
LOWDIM_LAZY double t2_limit(double alpha, Index components, double samples, const Call& call) {
  if (components == 0) return 0;
  const double count = as_double(components);
  if (samples <= count)
    call.fail<InvalidOption>("the model has ", components, " components from ", samples,
                             " samples; a limit needs more samples than components");
  return count * (samples - 1 / samples) / (samples - count) * f_upper_quantile(alpha, count, samples - count);
}

/// Pearson's approximation: Q is taken as the shifted and scaled chi-square that has its first three cumulants.
/// It is exact for equal variances, and defined for every spectrum, which Jackson and Mudholkar's is not.
LOWDIM_LAZY double q_limit(double alpha, const ResidualSpread& spread, Index components, double samples) {
  if (spread.mean <= 0) return 0;
  // The training residuals have only n degrees of freedom. A new residual also holds the error of each fitted
  // direction, which adds L variances of θ₁ / n.
  const double count = as_double(components);
  const double n = std::max(1.0, samples - 1 - count);
  const double growth = 1 + count / n;
  const double mean = spread.mean * growth * growth * (1 + 1 / samples);
  // Estimates may break θ₂² / θ₁ ≤ θ₃ ≤ θ₂^(3/2), which every spectrum obeys.
  const double own_second = std::clamp(spread.second, 1e-12, 1.0);
  const double own_third = std::max(own_second * own_second, std::min(spread.third, std::pow(own_second, 1.5)));
  const double second = (own_second + count / (n * n)) / (growth * growth);
  const double scale = (own_third + count / (n * n * n)) / (growth * growth * growth) / second;
  const double degrees = second / (scale * scale);
  return mean * std::max(0.0, 1 + scale * (chi_square_upper_quantile(alpha, degrees) - degrees));
}

}  // namespace lowdim::detail
