#pragma once

// Cross-validation of PPCA and factor analysis, by the log-likelihood of held-out rows. The fits are in double,
// whatever the model's scalar.

#include <numbers>

#include "lowdim/detail/linalg/residuals.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/validation/fold_curves.hpp"
#include "lowdim/detail/validation/folded_data.hpp"
#include "lowdim/validation/cross_validate.hpp"

namespace lowdim::detail {

/// A rule for PPCA that asks for `count` components. Unlike the bare number it gives way to the data's rank.
struct AtMost {
  Index count = 0;

  Index operator()(const Spectrum& /*spectrum*/) const { return count; }
  Index values_needed(const Spectrum& /*known*/) const { return count; }
};

/// The weighted sum of the log-likelihoods of complete rows under each of `model.truncated(k)`, from one projection.
/// Along its k directions that model has the variances λ = ‖w‖² + σ², and elsewhere the mean of all the other
/// variances.
LOWDIM_LAZY Vector<double> nested_log_likelihoods(const PPCA<double>& model, const MatrixView& rows,
                                                  const Vector<double>& weights) {
  const Index count = model.n_components();
  const Vector<double> squared_lengths = model.loadings().colwise().squaredNorm().transpose();
  const Vector<double> inverse = inverse_or_zero(squared_lengths.cwiseSqrt());
  const Matrix<double> directions = to_matrix<double>(MatrixView(model.loadings()).scaled(inverse.data()));
  const AffineMap projection{
      .shift = model.mean().data(), .matrix = directions, .spread = std::sqrt(squared_lengths(0))};
  const Matrix<double> scores = projection.product_with<double>(rows, count);
  const Vector<double> along = product<double>(MatrixView(Matrix<double>(scores.cwiseAbs2())).transposed(), weights);
  const double beyond =
      squared_residuals<double>(rows.shifted(projection.shift), scores, projection.matrix.transposed()).dot(weights);
  const double size = weights.sum();
  Vector<double> sums(count);
  double kept = 0;  // The kept directions' part of -2 log L.
  for (Index k = 1; k <= count; ++k) {
    const double variance = squared_lengths(k - 1) + model.noise_variance();
    kept += size * std::log(variance) + along(k - 1) / variance;
    const double others = as_double(rows.cols() - k);
    const double noise = model.noise_variance() + squared_lengths.tail(count - k).sum() / others;
    const double rest = size * others * std::log(noise) + (beyond + along.tail(count - k).sum()) / noise;
    sums(k - 1) = -(kept + rest + size * as_double(rows.cols()) * std::log(2 * std::numbers::pi)) / 2;
  }
  return sums;
}

/// What each fold's log-likelihood would gain if the columns were standardised.
LOWDIM_LAZY Vector<double> log_units(const FoldedData& data) {
  Vector<double> counts;
  const Vector<double> roots = data.weights().cwiseSqrt();
  const ColumnSummary summary = summarize_observed({data.all(), {"", "cross_validate"}}, roots.data(), counts);
  const Eigen::ArrayXd variances = summary.squares / summary.weight;
  const Vector<double> logs = (variances > 0).select(variances, variances.mean()).log() / 2;
  Vector<double> sums = Vector<double>::Zero(data.folds());
  for (Index fold = 0; fold < data.folds(); ++fold) {
    const Batch held = data.held(fold);
    for (Index i = 0; i < held.rows(); ++i) {
      const Matrix<double> row = to_matrix<double>(held.x.row_range({i, 1}).transposed());
      for (Index j = 0; j < row.size(); ++j)
        sums(fold) += is_nan(row(j)) ? 0 : data.weights()(held.start + i) * logs(j);
    }
  }
  return sums;
}

/// Given a fold, its training moments or null, and a bound on the count: the held-out rows' summed log-likelihood
/// for each count from 1 that the training rows allow.
using FoldLikelihoods = FunctionRef<Vector<double>(Index fold, const Moments<double>* training, Index most)>;

LOWDIM_LAZY Selection select_by_likelihood(const FoldedData& data, Solver solver, const CrossValidationOptions& options,
                                           FoldLikelihoods likelihoods) {
  Index count = std::min({options.max_components, data.all().cols(), data.fewest_training_rows()});
  Matrix<double> sums(data.folds(), count);
  data.for_each_fold<Moments<double>>(solver, [&](Index fold, const Moments<double>* training) {
    const Vector<double> found = likelihoods(fold, training, count);
    count = found.size();
    sums.row(fold).head(count) = found.transpose();
  });
  Selection result = pooled_mean(sums.leftCols(count), data.fold_sizes(), "held-out log-likelihood");
  if (!data.is_complete()) {
    // Folds differ in how many cells of a column they have, so its units would add to the spread between them.
    result.standard_errors =
        pooled_mean(sums.leftCols(count).colwise() + log_units(data), data.fold_sizes(), {}).standard_errors;
  }
  return with_choice(std::move(result), 1, options.one_standard_error);
}

template <class Model>
void fit_fold(Model& model, const FoldedData& data, Index fold, const Moments<double>* moments) {
  if (moments != nullptr) return void(model.fit(*moments));
  data.with_training(fold, [&](const Batch& rows, const Weights& weights) { model.fit(rows.x, weights); });
}

/// For a model whose fits are not nested: one fit for each fold and count. Fits to small moments cannot keep several
/// threads busy, so their counts run side by side.
template <class Model, class Options>
Selection cross_validate_by_refitting(const Options& fold_options, const FoldedData& data,
                                      const CrossValidationOptions& options) {
  const auto likelihoods = [&](Index fold, const Moments<double>* moments, Index most) {
    const bool side_by_side = moments != nullptr && data.all().cols() <= 500;
    Vector<double> sums(most);
    Vector<bool> is_usable = Vector<bool>::Constant(most, true);
    const Index threads =
        side_by_side ? threads_for(10 * as_double(most) * dense_eigensolver_cost(data.all().cols())) : 1;
    parallel_for(most, threads, [&](Index k) {
      if (threads == 1) data.tick(fold, as_double(k) / as_double(most));
      Options counted = fold_options;
      counted.n_components = k + 1;
      Model model(std::move(counted));
      try {
        fit_fold(model, data, fold, moments);
        sums(k) = model.log_likelihood(data.held(fold).x).dot(data.held_weights(fold));
      } catch (const InvalidOption&) {
        // Only the count differs from the first fit, so it has passed what these rows allow.
        if (k == 0) throw;
        is_usable(k) = false;
      }
    });
    return Vector<double>(sums.head(std::find(is_usable.data(), is_usable.data() + most, false) - is_usable.data()));
  };
  return select_by_likelihood(data, fold_options.solver, options, likelihoods);
}

template <std::same_as<double> Scalar>
Selection judge_folds(PPCAOptions fold_options, FoldedData& data, const CrossValidationOptions& options) {
  data.drop_unlearnable_columns(false, fold_options.feature_names);
  if (!data.is_complete()) return cross_validate_by_refitting<PPCA<Scalar>>(fold_options, data, options);
  return select_by_likelihood(
      data, fold_options.solver, options, [&](Index fold, const Moments<double>* moments, Index most) {
        fold_options.n_components = AtMost{most};
        PPCA<Scalar> model(fold_options);
        // Moments resolve variances down to 1e-8 of the largest; below that the rank or the noise may be wrong.
        if (moments != nullptr) model.fit(*moments);
        if (moments == nullptr || model.noise_variance() < 1e-8 * model.loadings().col(0).squaredNorm())
          fit_fold(model, data, fold, nullptr);
        return nested_log_likelihoods(model, data.held(fold).x, data.held_weights(fold));
      });
}

template <std::same_as<double> Scalar>
Selection judge_folds(FactorAnalysisOptions fold_options, FoldedData& data, const CrossValidationOptions& options) {
  data.drop_unlearnable_columns(true, fold_options.feature_names);
  fold_options.rotation = Rotation::none;  // No rotation changes the likelihood.
  return cross_validate_by_refitting<FactorAnalysis<Scalar>>(fold_options, data, options);
}

}  // namespace lowdim::detail
