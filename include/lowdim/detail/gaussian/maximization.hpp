#pragma once

// The M step, under each estimator's constraints.

#include "lowdim/detail/gaussian/expectation.hpp"

namespace lowdim::detail {

/// What tells the six estimators apart.
struct Constraints {
  /// Columns that load on the same factors, and on no others. Factors that blocks share come first.
  struct Block {
    Range columns;
    std::vector<Index> factors;
  };

  std::vector<Range> ties = {};    ///< Runs of columns with one noise variance. Without any, the noise is fixed.
  double least_noise = 1e-12;      ///< In standard units: a hundred times the rounding in the eigenvalues of S.
  std::vector<Block> blocks = {};  ///< Without any, W is free.
  /// Column k of a free W is N(0, I / α_k) with α learned, μ is flat, and each noise precision is Gamma.
  bool prior = false;
};

/// The shape and rate of the prior on a noise precision, which is nearly flat in its logarithm.
inline constexpr double vague_gamma = 1e-9;

/// 1 / α: each factor's mean square loading, the prior variance that fits best.
LOWDIM_LAZY_MATH Vector<double> prior_variances(const Parameters& parameters) {
  Vector<Double> variances(parameters.n_factors());
  for (Index k = 0; k < variances.size(); ++k) {
    variances(k) = parameters.coefficients.col(k).squaredNorm();
    if (parameters.is_uncertain()) variances(k) += parameters.uncertainty.col(entry(k, k)).sum();
  }
  return (variances / as_double(parameters.coefficients.rows())).cwiseMax(1e-30);
}

/// The parameters' part of the variational bound, less a constant that does not depend on the count of factors.
LOWDIM_LAZY_MATH double prior_terms(const Parameters& parameters, const Constraints& constraints) {
  if (!constraints.prior) return 0;
  if (!parameters.is_uncertain()) return std::numeric_limits<double>::lowest() / 2;
  Matrix<Double> stack = parameters.uncertainty;
  double sum = invert_each(stack, parameters.n_factors() + 1).sum() / 2 -
               as_double(stack.rows()) * prior_variances(parameters).array().log().sum() / 2;
  for (const Range tie : constraints.ties)
    sum -= vague_gamma * (std::log(parameters.noise(tie.start)) + 1 / parameters.noise(tie.start));
  return sum;
}

/// Regresses a block's columns on its factors, and returns their expected residual sums of squares less Σ x².
LOWDIM_LAZY_MATH Vector<double> regress(Parameters& next, const Parameters& last, const Expectations& sums,
                                        Range columns, const std::vector<Index>& terms, bool prior) {
  const Index order = length_of(terms);
  Matrix<Double> stack = submatrices(sums.moments, columns, terms);
  const Vector<Double> alpha = prior ? Vector<Double>(prior_variances(last).cwiseInverse()) : Vector<Double>();
  if (prior && stack.rows() == 1) stack = Matrix<Double>(stack.replicate(columns.size, 1));
  for (Index k = 0; k < alpha.size(); ++k) stack.col(entry(k, k)) += alpha(k) * last.noise;
  invert_each(stack, order);
  const Matrix<Double> cross = gather_columns(sums.cross, columns, terms);
  const Matrix<Double> coefficients = times_each(stack, cross);
  scatter_columns(next.coefficients, columns, terms, coefficients);
  Vector<Double> residuals = -row_dots(coefficients, cross);
  if (!prior) return residuals;
  next.uncertainty = scale_rows(std::move(stack), last.noise);
  Vector<Double> determined = Vector<Double>::Constant(columns.size, as_double(order));
  for (Index k = 0; k < alpha.size(); ++k)
    determined -= alpha(k) * (coefficients.col(k).cwiseAbs2() + next.uncertainty.col(entry(k, k)));
  return residuals + determined.cwiseProduct(last.noise);
}

/// The rotation that makes E[WᵀW] diagonal, which suits the prior best (Luttinen and Ilin), kept near the identity.
LOWDIM_LAZY_MATH Matrix<double> rotation_for_prior(const Parameters& parameters, const Matrix<double>& basis) {
  const Index order = parameters.n_factors();
  const Matrix<Double> squares = inner(parameters.coefficients, parameters.coefficients) +
                                 matrix_at(parameters.uncertainty.colwise().sum(), 0, order + 1);
  const auto factors = basis.leftCols(order);
  Matrix<Double> rotation = SymmetricEigensolver<double>(inner(factors, product<double>(squares, factors))).vectors();
  fix_signs(rotation);
  return rotation;
}

/// Parameter expansion (Liu, Rubin and Wu): fits the factors' own mean and covariance too, and folds them into μ and
/// W. That removes the slow modes of plain EM, whose rate nears 1 as the noise falls. A triangular root keeps W's
/// zeros.
LOWDIM_LAZY_MATH void expand(Parameters& next, const Expectations& sums, Range columns,
                             const std::vector<Index>& terms) {
  const Index order = length_of(terms) - 1;
  if (order == 0) return;
  Matrix<Double> moments = matrix_at(submatrices(sums.overall, {0, 1}, terms), 0, order + 1);
  moments /= double{moments(order, order)};
  const Vector<Double> mean = moments.col(order).head(order);
  Matrix<Double> basis = Matrix<Double>::Zero(order + 1, order + 1);
  basis.topLeftCorner(order, order) = cholesky(moments.topLeftCorner(order, order) - outer(mean, mean));
  basis.col(order) = moments.col(order);
  if (next.is_uncertain()) {
    basis.leftCols(order) = product<double>(basis.leftCols(order), rotation_for_prior(next, basis));
    change_basis_of_each(next.uncertainty, basis);
  }
  scatter_columns(next.coefficients, columns, terms,
                  product<double>(gather_columns(next.coefficients, columns, terms), basis));
}

LOWDIM_LAZY_MATH Parameters maximize(const Parameters& last, const Expectations& sums, const Vector<double>& variances,
                                     const Constraints& constraints) {
  const Index order = last.n_factors();
  Parameters next{Matrix<Double>::Zero(variances.size(), order + 1), last.noise};
  Vector<Double> residuals = sums.counts.cwiseProduct(variances);
  std::vector<Constraints::Block> blocks = constraints.blocks;
  if (blocks.empty()) blocks.push_back({{0, variances.size()}, indices_of({0, order})});
  for (Constraints::Block& block : blocks) {
    block.factors.push_back(order);
    residuals.segment(block.columns.start, block.columns.size) +=
        regress(next, last, sums, block.columns, block.factors, constraints.prior);
    expand(next, sums, block.columns, block.factors);
  }
  const double from_prior = constraints.prior ? 2 * vague_gamma : 0;
  for (const Range tie : constraints.ties) {
    double variance = (residuals.segment(tie.start, tie.size).sum() + from_prior) /
                      (sums.counts.segment(tie.start, tie.size).sum() + from_prior);
    // Under the prior each mean uses up one sample. If light rows and holes leave a column no more than that, the
    // variance would grow for ever. Ten times the data's is reached only with under 10/9 samples a column.
    if (constraints.prior) variance = std::min(variance, 10 * variances.segment(tie.start, tie.size).maxCoeff());
    next.noise.segment(tie.start, tie.size).setConstant(std::max(variance, constraints.least_noise));
  }
  return next;
}

}  // namespace lowdim::detail
