#pragma once

// How many factors probabilistic PCA keeps if that is unset: those with the best expected likelihood of new rows.

#include "lowdim/detail/gaussian/expectation.hpp"
#include "lowdim/detail/gaussian/spherical.hpp"

namespace lowdim::detail {

/// By how much -2 log L of a training row flatters `count` factors of so many columns and samples, whose `overfitting`
/// is as `overfit` gives it. For many samples that is twice the parameters over N, as in Akaike's criterion. It is
/// raised by log(N) / 3 past 20 samples, so that the largest eigenvalues of noise, which just reach it, stay out.
inline double optimism(Index count, Index cols, double samples, double overfitting) {
  const double each = (as_double(cols) - as_double(count) / 2) * (overfitting - 1);
  return each * std::max(1.0, std::log(samples) / 3);
}

/// The count, among those that a spectrum of complete data shows, for which -2 log L plus its optimism is least.
LOWDIM_LAZY Index count_for_new_rows(const Spectrum& spectrum) {
  const Index rank = spectrum.rank();
  const Index size = spectrum.values.size();
  // A few null directions, as from constant or repeated columns, do not show that the rest is free of noise.
  const bool has_null_columns = spectrum.complete && size == spectrum.n_features && 2 * rank > size;
  const Index cols = has_null_columns ? rank : spectrum.n_features;
  const double samples = spectrum.sample_size();
  Index best = 1;
  double least = std::numeric_limits<double>::max();
  double kept = 0;
  for (Index count = 1; count < rank; ++count) {
    kept += std::log(spectrum.values(count - 1));
    const double others = as_double(cols - count);
    const double noise = discarded_variance(spectrum, count) / others;
    const double cost = kept + others * std::log(noise) + optimism(count, cols, samples, overfit(count, samples));
    if (cost < least) least = cost, best = count;
  }
  return best;
}

/// `overfit` for a fit to rows with holes, from their own leverages. A factor that rests on a few rows has no known
/// loading in the columns that those rows lack, and its imputations there are wild. With M a column's Σ E[uuᵀ], the
/// leverages of its holes add up to tr M⁻¹(Σ over all rows - M).
LOWDIM_LAZY_MATH double overfit_at_holes(const Expectations& sums, Index count, double samples) {
  Matrix<Double> inverses = sums.moments;
  invert_each(inverses, count + 1);
  const Matrix<Double> counted = as_stack(2 - Matrix<Double>::Identity(count + 1, count + 1).array());
  const Matrix<Double> missed = (-sums.moments).rowwise() + sums.overall.row(0);
  const double leverages = product<double>(Matrix<Double>(inverses.cwiseProduct(missed)), counted.transpose()).sum();
  const double holes = samples * as_double(sums.counts.size()) - sums.counts.sum();
  const double usual = overfit(count, sums.counts.mean());
  return holes < 1 ? usual : std::max(usual, std::sqrt(usual) * (1 + leverages / holes));
}

/// How many leading values settle that count: half as many again, and at least four more.
LOWDIM_LAZY Index values_for_count(const Spectrum& known) {
  const Index count = known.values.size() > 0 ? count_for_new_rows(known) : 4;
  return count + std::max<Index>(4, count / 2);
}

}  // namespace lowdim::detail
