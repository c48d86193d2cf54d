#pragma once

// Fitting a factor model: the count of factors, the maximum, the rotation and the notes.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/gaussian/fit_test.hpp"
#include "lowdim/detail/gaussian/free_loadings.hpp"
#include "lowdim/detail/gaussian/rotation.hpp"
#include "lowdim/detail/gaussian/spherical.hpp"

namespace lowdim::detail {

struct FactorRequest {
  Wanted wanted;
  Rotation rotation;
  double min_uniqueness;
  Index n_starts;
};

struct FactorFit {
  LinearGaussian model;
  Vector<double> deviation;  ///< What standardises each column.
  Likelihoods likelihoods;
  bool had_holes;
};

/// The most factors that leave no more parameters than the covariance has numbers, and fewer than the rows can span.
constexpr Index most_factors(Index rows, Index columns, Index unseen_pairs) {
  Index most = std::max<Index>(0, std::min(rows - 2, columns));
  while (most > 0 && spare_degrees(columns, most) < unseen_pairs) --most;
  return most;
}

inline Index count_factors(const TrainingSet& data, Index unseen_pairs, const Wanted& wanted, const Call& call) {
  const Index most = most_factors(data.count(), data.n_varying(), unseen_pairs);
  Index count = wanted.count;
  if (count == 0 && most > 0) {
    const Spectrum spectrum = data.spectrum(data.width());
    // Kaiser's rule alone takes too many from few rows, and the Bayesian one from many.
    count = wanted.choose ? wanted.choose(spectrum)
                          : std::clamp<Index>(count_above(spectrum.values, 1), 1,
                                              std::max<Index>(1, bayesian_spherical(spectrum, most).n_factors()));
  }
  if (count < 1 || count > most) {
    call.fail<InvalidOption>(
        wanted.choose ? "the rule for n_components chose " : "n_components is ",
        wanted.choose ? count : std::max<Index>(count, 1), ", but for ", data.count(), " rows of ", data.n_varying(),
        " varying columns the largest usable number of factors is ", most,
        unseen_pairs > 0 ? concat(", as ", unseen_pairs, " pairs of columns are never observed together") : "",
        most == 0 ? "; a factor needs 3 rows and 3 columns" : "");
  }
  return count;
}

/// Rotates standardised loadings, then orders the factors by their sums of squares and applies the sign rule.
inline void rotate_and_order(LinearGaussian& model, Rotation rotation, FitContext& context) {
  const Index count = model.n_factors();
  const Range all{0, model.n_features()};
  const Index used = count_above(model.loadings.colwise().squaredNorm(), 1e-12);
  const Rotated rotated = rotate(model.loadings.leftCols(used), rotation, context.seed);
  if (!rotated.converged) {
    context.note(Note::Kind::unresolved, 0,
                 "the rotation's criterion is too flat to settle the axes; the fit itself is not affected");
  }
  model.loadings.leftCols(used) = rotated.pattern;
  const std::vector<Index> order = falling_order(model.loadings.colwise().squaredNorm());
  model.loadings = gather_columns(model.loadings, all, order);
  Vector<double> signs(count);
  for (Index k = 0; k < count; ++k) signs(k) = points_backwards(model.loadings.col(k)) ? -1 : 1;
  model.loadings.array().rowwise() *= signs.transpose().array();
  if (rotated.correlations.size() == 0) return;
  Matrix<double> correlations = Matrix<double>::Zero(count, count);
  correlations.topLeftCorner(used, used) = rotated.correlations;
  correlations.diagonal().setOnes();
  model.correlations = matrix_at(submatrices(as_table(correlations), {0, 1}, order), 0, count);
  model.correlations.array() *= outer(signs, signs).array();
}

inline FactorFit fit_factors(const TrainingInput& input, const FactorRequest& request, FitContext& context) {
  context.check_solver({Solver::covariance, Solver::gram, Solver::em});
  if (!is_finite(request.min_uniqueness) || request.min_uniqueness < 1e-8 || request.min_uniqueness >= 1)
    context.fail<InvalidOption>("min_uniqueness is ", request.min_uniqueness, "; it must be from 1e-8 to below 1");
  if (request.n_starts < 0)
    context.fail<InvalidOption>("n_starts is ", request.n_starts, "; give a positive count, or 0 to have it chosen");
  TrainingSet data(input, {.per_column = true}, context);
  const bool holes = data.incomplete_rows() != nullptr;
  if (holes) context.check_solver({Solver::em});
  const Constraints constraints{separate_ties(data.width()), request.min_uniqueness};
  const Overlaps overlaps(data);
  const Index shown =
      overlaps.uneven ? complete_covariance(data, constraints.ties, request.wanted.count, context) : data.width();
  Index count = count_factors(data, overlaps.unseen, request.wanted, context);
  // Columns that few rows have are noisier than the default rule assumes.
  if (request.wanted.count == 0 && !request.wanted.choose) count = std::clamp<Index>(shown, 1, count);
  const EmResult result = fit_free_loadings(data, constraints, count, request.n_starts, context);

  LinearGaussian model = result.parameters.model();
  model.align({0, count}, {0, data.width()});
  note_empty_factors(model, count, context);
  Vector<double> deviation = Vector<double>::Ones(data.width());
  for (Index j = 0, noted = 0; j < data.width(); ++j) {
    if (data.variances()(j) == 0) {
      model.loadings.row(j).setZero();
      continue;
    }
    // The observed cells are a biased sample if what is missing depends on other columns.
    if (holes) deviation(j) = std::sqrt(model.loadings.row(j).squaredNorm() + model.noise(j));
    if (model.noise(j) <= request.min_uniqueness * (1 + 1e-4) && ++noted <= 1000) {
      context.note(
          Note::Kind::heywood_case, j,
          concat(context.column(j), " is a Heywood case: its uniqueness is at the bound, ", request.min_uniqueness));
    }
  }
  model.loadings = scale_rows(std::move(model.loadings), deviation.cwiseInverse());
  rotate_and_order(model, request.rotation, context);
  model.loadings = scale_rows(std::move(model.loadings), deviation);

  FactorFit fit{data.in_data_units(model), deviation.cwiseProduct(data.unit()), {}, holes};
  fit.likelihoods = Likelihoods::of(result.objective - Likelihoods::log_units(data), fit.model.noise, data);
  if (!holes) fit.likelihoods.saturate_complete(data);
  return fit;
}

}  // namespace lowdim::detail
