#pragma once

// The E step. The mean is the loading of one more factor that is always 1, so u = [z; 1] and x = Cu + ε.

#include "lowdim/detail/gaussian/training_set.hpp"

namespace lowdim::detail {

/// A model in standard units, as EM sees it.
struct Parameters {
  Matrix<double> coefficients;  ///< C = [W μ].
  Vector<double> noise;
  /// Under a prior, the stack of the posterior covariances of the rows of C. Otherwise it is empty.
  Matrix<double> uncertainty = {};

  LOWDIM_LAZY_MATH static Parameters centred(const Matrix<double>& loadings, Vector<double> noise) {
    Matrix<Double> coefficients = Matrix<Double>::Zero(loadings.rows(), loadings.cols() + 1);
    coefficients.leftCols(loadings.cols()) = loadings;
    return {std::move(coefficients), std::move(noise)};
  }

  Index n_factors() const { return coefficients.cols() - 1; }
  bool is_uncertain() const { return uncertainty.size() > 0; }

  LOWDIM_LAZY LinearGaussian model() const {
    return {coefficients.col(n_factors()), coefficients.leftCols(n_factors()), noise};
  }
};

/// Sums over the rows in which each column is observed.
struct Expectations {
  Matrix<double> moments;     ///< The stack of Σ E[uuᵀ] for each column; one row serves complete data.
  Matrix<double> cross;       ///< Σ x E[u], a row for each column.
  Matrix<double> overall;     ///< The stack of Σ E[uuᵀ] over all rows.
  Vector<double> counts;      ///< Σ 1
  double log_likelihood = 0;  ///< Under a prior, the data's part of the variational bound.
  double rounding = 0;        ///< How far rounding may have moved it.
};

/// Adds the terms of the log-likelihood that need no posterior.
LOWDIM_LAZY void add_noise_terms(Expectations& sums, const Vector<double>& variances, const Vector<double>& noise) {
  const double squares = sums.counts.dot(variances.cwiseQuotient(noise));
  sums.log_likelihood -= (squares + sums.counts.dot((noise.array().log() + log_two_pi).matrix())) / 2;
  sums.rounding = 32 * std::numeric_limits<double>::epsilon() * (squares + std::abs(sums.log_likelihood));
}

/// For complete data, which enters only through S times a D x L matrix. The mean stays at zero.
LOWDIM_LAZY_MATH Expectations expect_from_covariance(const TrainingSet& data, const Parameters& parameters) {
  const Index order = parameters.n_factors();
  const double n = data.sample_size();
  const Vector<Double> precision = parameters.noise.cwiseInverse();
  const Matrix<Double> loadings = parameters.coefficients.leftCols(order);
  const Matrix<Double> weighted = scale_rows(loadings, precision);
  Matrix<Double> posterior_precision = inner(loadings, weighted) + Matrix<Double>::Identity(order, order);
  double constant = 0;
  if (parameters.is_uncertain()) {
    const Matrix<Double> extra = inner(precision, parameters.uncertainty);
    posterior_precision += matrix_at(extra, 0, order);
    constant = extra(entry(order, order));
  }
  const Posteriors map = condition_all(posterior_precision, weighted);
  Expectations sums{
      {}, Matrix<Double>::Zero(data.width(), order + 1), Matrix<Double>::Zero(1, triangle(order + 1)), {}};
  sums.cross.leftCols(order) = n * data.times(map.means);
  sums.overall.leftCols(triangle(order)) = n * map.covariances + as_stack(inner(map.means, sums.cross.leftCols(order)));
  sums.overall(entry(order, order)) = n;
  sums.moments = sums.overall;
  sums.counts.setConstant(data.width(), n);
  sums.log_likelihood =
      (sums.cross.leftCols(order).cwiseProduct(weighted).sum() - n * (map.log_determinants(0) + constant)) / 2;
  add_noise_terms(sums, data.variances(), parameters.noise);
  return sums;
}

/// Conditions blocks of rows with holes on the current parameters.
struct BlockConditioner {
  Matrix<double> weighted;  ///< Ψ⁻¹W
  Matrix<double> prior;     ///< The identity, as a stack.
  Matrix<double> products;  ///< The stack of E[ccᵀ]/ψ for each row c of C.

  LOWDIM_LAZY_MATH explicit BlockConditioner(const Parameters& parameters) : products(parameters.uncertainty) {
    const Index order = parameters.n_factors();
    const Vector<Double> precision = parameters.noise.cwiseInverse();
    weighted = scale_rows(parameters.coefficients.leftCols(order), precision);
    prior = as_stack(Matrix<Double>::Identity(order, order));
    if (!parameters.is_uncertain()) products.setZero(precision.size(), triangle(order + 1));
    add_outer_products(products, parameters.coefficients);
    products = scale_rows(std::move(products), precision);
  }

  LOWDIM_LAZY Posteriors operator()(const RowBlock& block) const {
    return condition_each(product<double>(block.mask, products), prior, block.values, weighted);
  }
};

/// For rows with holes. Each row's precision, and each column's moments, are products of the mask with a stack.
LOWDIM_LAZY_MATH Expectations expect_from_rows(const TrainingSet& data, const Parameters& parameters) {
  const Observations& rows = *data.incomplete_rows();
  const Index order = parameters.n_factors();
  const Index entries = triangle(order + 1);
  const BlockConditioner condition(parameters);
  const Index height = rows.block_height(entries);
  const Index blocks = ceil_div(rows.rows(), height);
  const Index threads = std::min(blocks, threads_for(product_of(rows.rows(), rows.cols() + order, 2 * entries + 40)));
  std::vector<Expectations> parts(static_cast<std::size_t>(threads));
  parallel_for(threads, threads, [&](Index part) {
    Expectations& sums = parts[static_cast<std::size_t>(part)];
    sums.moments.setZero(data.width(), entries);
    sums.cross.setZero(data.width(), order + 1);
    sums.overall.setZero(1, entries);
    RowBlock block;
    for (Index number = part; number < blocks; number += threads) {
      const Range range = nth_range(number, height, rows.rows());
      rows.read(range, block);
      Posteriors posteriors = condition(block);
      Matrix<Double>& moments = posteriors.covariances;
      const auto weights = data.weights().segment(range.start, range.size);
      sums.log_likelihood += weights.dot(moments.col(entries - 1) - posteriors.log_determinants) / 2;
      add_outer_products(moments, posteriors.means);
      moments.col(entries - 1).setOnes();
      moments.array().colwise() *= weights.array();
      multiply<double>(into(sums.moments), block.mask.transpose(), moments, {.accumulate = true});
      multiply<double>(into(sums.cross), block.values.transpose(), moments.rightCols(order + 1), {.accumulate = true});
      sums.overall += moments.colwise().sum();
    }
  });
  Expectations sums = std::move(parts.front());
  for (std::size_t part = 1; part < parts.size(); ++part) {
    sums.moments += parts[part].moments;
    sums.cross += parts[part].cross;
    sums.overall += parts[part].overall;
    sums.log_likelihood += parts[part].log_likelihood;
  }
  sums.counts = data.observed();
  add_noise_terms(sums, data.variances(), parameters.noise);
  return sums;
}

}  // namespace lowdim::detail
