#pragma once

// Cross-validation of PPCA and factor analysis, by the log-likelihood of held-out rows. The fits are in double,
// whatever the model's scalar.

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowdim/detail/selection/fold_curves.hpp"
#include "lowdim/detail/selection/folded_data.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"

namespace lowdim {
namespace detail {

/// A rule for PPCA that asks for `count` components. Unlike the bare number it gives way to the data's rank.
struct AtMost {
  Index count = 0;

  Index operator()(const Spectrum& /*spectrum*/) const { return count; }
  [[nodiscard]] Index values_needed(const Spectrum& /*known*/) const { return count; }
};

/// The summed log-likelihood of complete rows under each of `model.truncated(k)`, from one projection. Along its
/// k directions that model has the variances λ = ‖w‖² + σ², and elsewhere the mean of all the other variances.
inline Vector<double> nested_log_likelihoods(const PPCA<double>& model, const MatrixView& rows) {
  const Index count = model.n_components();
  const Vector<double> squared_lengths = model.loadings().colwise().squaredNorm().transpose();
  const Vector<double> inverse = inverse_or_zero(squared_lengths.cwiseSqrt());
  const MatrixView directions = MatrixView(model.loadings()).scaled(inverse.data());
  const MatrixView centred = rows.shifted(model.mean().data());
  const Matrix<double> scores = product<double>(centred, directions);
  const Vector<double> along = scores.colwise().squaredNorm().transpose();
  const double beyond = squared_residuals<double>(centred, scores, directions.transposed()).sum();
  Vector<double> sums(count);
  double kept = 0;  // The kept directions' part of -2 log L.
  for (Index k = 1; k <= count; ++k) {
    const double variance = squared_lengths(k - 1) + model.noise_variance();
    kept += volume(rows.rows()) * std::log(variance) + along(k - 1) / variance;
    const double others = volume(rows.cols() - k);
    const double noise = model.noise_variance() + squared_lengths.tail(count - k).sum() / others;
    const double rest = volume(rows.rows()) * others * std::log(noise) + (beyond + along.tail(count - k).sum()) / noise;
    sums(k - 1) = -(kept + rest + volume(rows.rows(), rows.cols()) * log_two_pi) / 2;
  }
  return sums;
}

/// Given a fold, its training moments or null, and a bound on the count: the held-out rows' summed log-likelihood
/// for each count from 1 that the training rows allow.
using FoldLikelihoods = FunctionRef<Vector<double>(Index fold, const Moments<double>* training, Index most)>;

inline Selection select_by_likelihood(const FoldedData& data, Solver solver, const CrossValidationOptions& options,
                                      FoldLikelihoods likelihoods) {
  Index count = std::min({options.max_components, data.x_cols(), data.fewest_training_rows()});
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
        pooled_mean(sums.leftCols(count).colwise() + data.log_units(), data.fold_sizes(), {}).standard_errors;
  }
  return with_choice(std::move(result), 1, options.one_standard_error);
}

/// For a model whose fits are not nested: one fit for each fold and count. Fits to small moments cannot keep several
/// threads busy, so their counts run side by side.
template <class Model, class Options>
Selection cross_validate_by_refitting(const Options& fold_options, const FoldedData& data,
                                      const CrossValidationOptions& options) {
  const auto likelihoods = [&](Index fold, const Moments<double>* moments, Index most) {
    const FoldedData::Rows rows = moments == nullptr ? data.training_x(fold) : FoldedData::Rows();
    const bool side_by_side = moments != nullptr && data.x_cols() <= 500;
    Vector<double> sums(most);
    Eigen::Array<bool, Eigen::Dynamic, 1> is_usable = Eigen::Array<bool, Eigen::Dynamic, 1>::Ones(most);
    const Index threads = side_by_side ? threads_for(10 * volume(most) * dense_eigensolver_cost(data.x_cols())) : 1;
    parallel_for(most, threads, [&](Index k) {
      if (threads == 1) data.tick(fold, volume(k) / volume(most));
      Options counted = fold_options;
      counted.n_components = k + 1;
      Model model(std::move(counted));
      try {
        moments != nullptr ? model.fit(*moments) : model.fit(rows);
        sums(k) = model.log_likelihood(data.held_x(fold)).sum();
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

inline Selection cross_validate(PPCAOptions fold_options, FoldedData& data, const CrossValidationOptions& options) {
  data.drop_unlearnable_columns(false, fold_options.feature_names);
  if (!data.is_complete()) return cross_validate_by_refitting<PPCA<double>>(fold_options, data, options);
  return select_by_likelihood(
      data, fold_options.solver, options, [&](Index fold, const Moments<double>* moments, Index most) {
        fold_options.n_components = AtMost{most};
        PPCA<double> model(fold_options);
        // Moments resolve variances down to 1e-8 of the largest; below that the rank or the noise may be wrong.
        if (moments != nullptr) model.fit(*moments);
        if (moments == nullptr || model.noise_variance() < 1e-8 * model.loadings().col(0).squaredNorm()) {
          model.fit(data.training_x(fold));
        }
        return nested_log_likelihoods(model, data.held_x(fold));
      });
}

inline Selection cross_validate(FactorAnalysisOptions fold_options, FoldedData& data,
                                const CrossValidationOptions& options) {
  data.drop_unlearnable_columns(true, fold_options.feature_names);
  fold_options.rotation = Rotation::none;  // No rotation changes the likelihood.
  return cross_validate_by_refitting<FactorAnalysis<double>>(fold_options, data, options);
}

template <class Model>
concept HasHeldOutLikelihood = requires(const Model& model, FoldedData& data) {
  cross_validate(model.options(), data, CrossValidationOptions{});
};

}  // namespace detail

/// Chooses `n_components` of PPCA or FactorAnalysis by the mean log-likelihood of held-out rows. NaN means missing.
/// `model` gives the other options; it need not be fitted, and is not changed.
template <detail::HasHeldOutLikelihood Model, DenseInput Data>
Selection cross_validate(const Model& model, const Data& X, const CrossValidationOptions& options = {}) {
  return detail::run_folds(model, detail::Input<Data>(X).view(), {}, options, [&](detail::FoldedData& data) {
    return detail::cross_validate(detail::options_for_folds(model.options(), options), data, options);
  });
}

}  // namespace lowdim
