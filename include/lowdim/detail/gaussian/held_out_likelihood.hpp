#pragma once

// Cross-validation by the log-likelihood of held-out rows. The fits are in double, whatever the model's scalar.

#include "lowdim/detail/gaussian/inference.hpp"
#include "lowdim/detail/selection/held_out_curve.hpp"

namespace lowdim::detail {

/// What each fold's log-likelihood would gain if the columns were standardised.
LOWDIM_LAZY_MATH Vector<double> log_units(const FoldedData& data) {
  Vector<Double> counts;
  const Vector<Double> roots = data.weights().cwiseSqrt();
  const ColumnSummary summary = summarize_observed({data.all(), {"", "cross_validate"}}, roots.data(), counts);
  const Eigen::ArrayX<Double> variances = summary.squares / summary.weight;
  const Vector<Double> logs = (variances > 0).select(variances, variances.mean()).log() / 2;
  Vector<Double> sums = Vector<Double>::Zero(data.folds());
  for (Index fold = 0; fold < data.folds(); ++fold) {
    const Vector<Double> weights = data.held_weights(fold);
    Observations{data.held(fold), {}}.for_each_block([&](Range rows, const RowBlock& block) {
      sums(fold) += weights.segment(rows.start, rows.size).dot(Vector<Double>(product<double>(block.mask, logs)));
    });
  }
  return sums;
}

/// The mean log-likelihood of a held-out row, from each fold's sums.
LOWDIM_LAZY_MATH Selection pooled_likelihood(const Matrix<Double>& sums, const FoldedData& data) {
  Selection result = pooled_mean(sums, data.fold_sizes(), "held-out log-likelihood");
  // Folds differ in how many cells of a column they have, so its units would add to the spread between them.
  if (!data.is_complete())
    result.standard_errors = pooled_mean(sums.colwise() + log_units(data), data.fold_sizes(), {}).standard_errors;
  return result;
}

/// With one fit for each fold and count.
template <class State>
Selection judge_by_likelihood(const auto& options, const FoldedData& data, const CrossValidated& plan) {
  const auto sum_of = [&](const State& model, Index fold) {
    const Call call{"", "cross_validate"};
    return Inference<double>(model.conditioner, data.held(fold), call).log_densities().dot(data.held_weights(fold));
  };
  const auto pool = [&](const Matrix<double>& sums) { return pooled_likelihood(sums, data); };
  return follow_by_refitting<State>(options, data, plan, sum_of, {pool, 1});
}

/// The weighted sum of the log-likelihoods of complete rows under a PPCA `model` truncated to each count, from one
/// projection. In units of the noise, the model with k components has the variances λ = ‖w‖² + 1 along them, and
/// elsewhere the mean of all the other variances.
LOWDIM_LAZY_MATH Vector<double> nested_log_likelihoods(const LinearGaussian& model, const MatrixView& rows,
                                                       const Vector<double>& weights) {
  const Index count = model.n_factors();
  const Vector<Double> scale = model.noise.cwiseSqrt().cwiseInverse();
  const Matrix<Double> whitened = scale_rows(model.loadings, scale);
  const Vector<Double> squared_lengths = whitened.colwise().squaredNorm().transpose();
  const Vector<Double> inverse = inverse_or_zero(squared_lengths.cwiseSqrt());
  const Matrix<Double> directions = to_matrix<double>(MatrixView(whitened).scaled(inverse.data()));
  const AffineMap projection{
      .shift = model.mean.data(), .scale = scale.data(), .matrix = directions, .spread = std::sqrt(squared_lengths(0))};
  const Matrix<Double> scores = projection.product_with<double>(rows, count);
  const Vector<Double> along = inner(Matrix<Double>(scores.cwiseAbs2()), weights);
  const double beyond =
      squared_residuals<double>(rows.shifted(projection.shift).scaled(projection.scale), scores, directions.transpose())
          .dot(weights);

  const double size = weights.sum();
  Vector<Double> sums(count);
  double kept =
      size * (model.noise.array().log() + log_two_pi).sum();  // The units' and kept directions' part of -2 log L.
  for (Index k = 1; k <= count; ++k) {
    const double variance = squared_lengths(k - 1) + 1;
    kept += size * std::log(variance) + along(k - 1) / variance;
    const double others = as_double(rows.cols() - k);
    const double noise = 1 + squared_lengths.tail(count - k).sum() / others;
    sums(k - 1) = -(kept + size * others * std::log(noise) + (beyond + along.tail(count - k).sum()) / noise) / 2;
  }
  return sums;
}

}  // namespace lowdim::detail
