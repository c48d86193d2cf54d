#pragma once

// Fitting the three models of [x, y]: their counts of factors, their solvers and their notes.

#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "lowdim/detail/gaussian/free_loadings.hpp"
#include "lowdim/detail/gaussian/private_factors.hpp"
#include "lowdim/detail/gaussian/relevance.hpp"

namespace lowdim::detail {

struct PairedFit {
  LinearGaussian model;
  Index x_cols = 0;
  FactorCounts counts;
};

/// Checks the solver against the data.
inline void check_paired_solver(const TrainingSet& data, const FitContext& context) {
  data.incomplete_rows() != nullptr ? context.check_solver({Solver::em})
                                    : context.check_solver({Solver::covariance, Solver::gram, Solver::em});
}

/// Only a row with values in both views says how they are related.
inline void check_views_meet(const TrainingSet& data, const Call& call) {
  if (data.incomplete_rows() == nullptr) return;
  double together = 0;
  data.incomplete_rows()->for_each_block([&](Range rows, const RowBlock& block) {
    const Vector<double> x = block.mask.leftCols(data.views()[0].size).rowwise().maxCoeff();
    const Vector<double> y = block.mask.rightCols(data.views()[1].size).rowwise().maxCoeff();
    together += x.cwiseProduct(y).dot(data.weights().segment(rows.start, rows.size));
  });
  if (together < default_tolerance)
    call.fail<InvalidData>("no row has values in both X and Y, so nothing relates them; add rows that have both");
}

/// The count of shared factors, up to what the views allow. Two rows more are needed, for the mean and the noise.
inline Index count_shared(const TrainingSet& data, const Wanted& wanted, Index allowed, Index usual, const Call& call) {
  if (wanted.choose)
    call.fail<InvalidOption>(
        "n_components is a rule, but two views have no spectrum; give an integer, such as the one with the best "
        "held-out score");
  check_views_meet(data, call);
  const Index most = std::min(allowed, data.count() - 2);
  const Index count = wanted.count > 0 ? wanted.count : std::max<Index>(1, std::min(usual, most));
  if (count > most) {
    call.fail<InvalidOption>("n_components is ", count, ", but ", data.count(), " rows of ", data.views()[0].size,
                             " and ", data.views()[1].size, " columns allow at most ", most);
  }
  return count;
}

/// The count of a view's private factors. Unset, it is that of the shared ones, if the view has room.
inline Index count_private(const TrainingSet& data, std::size_t view, std::optional<Index> asked, Index shared,
                           const Call& call) {
  const Index cols = data.views()[view].size;
  const Index most = std::min(cols - 1, data.count() - 2 - shared);
  if (!asked) return std::max<Index>(0, std::min({shared, cols - 1 - shared, most / 2}));
  if (*asked < 0 || *asked > most) {
    call.fail<InvalidOption>(view == 0 ? "n_private_x is " : "n_private_y is ", *asked, ", but ", data.count(),
                             " rows of ", cols, " columns with ", shared, " shared factors allow 0 to ", most);
  }
  return *asked;
}

inline PairedFit finish_paired(const LinearGaussian& model, const TrainingSet& data, const FactorCounts& counts,
                               FitContext& context) {
  note_empty_factors(model, counts.shared, context);
  for (const Range view : data.views()) {
    if (model.noise(view.start) > 100 * least_paired_noise) continue;
    context.note(Note::Kind::heywood_case, view.start,
                 concat("the factors explain all of ", view.start == 0 ? "X" : "Y",
                        ", so its noise variance is at or near its bound"));
  }
  return {data.in_data_units(model), data.views()[0].size, counts};
}

/// The normal distribution with the moments of the posterior predictive one. Each view's noise variance is the mean of
/// its inverse Gamma posterior, plus the mean variance of Wz + μ that comes from not knowing W and μ.
inline LinearGaussian predictive_model(const Parameters& posterior, const TrainingSet& data, Index count) {
  LinearGaussian model = posterior.model();
  for (const Range view : data.views()) {
    const double values = data.observed().segment(view.start, view.size).sum();
    double variance = model.noise(view.start) * values / std::max(values - 2, 1.0);
    for (Index k = 0; k <= posterior.n_factors(); ++k)
      variance += posterior.uncertainty.col(entry(k, k)).segment(view.start, view.size).mean();
    model.noise.segment(view.start, view.size).setConstant(variance);
  }
  model.loadings.conservativeResizeLike(Matrix<double>::Zero(data.width(), count));
  return model;
}

inline PairedFit fit_supervised_pca(const TrainingInput& input, const Wanted& wanted, std::optional<double> noise_ratio,
                                    bool prior, FitContext& context) {
  if (noise_ratio && !(is_finite(*noise_ratio) && *noise_ratio > 0))
    context.fail<InvalidOption>("noise_ratio is ", *noise_ratio, "; give a positive number, or leave it unset");
  // In units whose squares have that ratio, the two views have one noise variance.
  const TrainingSet data(input, {.y_to_x = noise_ratio}, context);
  check_paired_solver(data, context);
  const std::vector<Range>& views = data.views();
  const Index count =
      count_shared(data, wanted, data.width() - 1, prior ? 20 : std::min(views[0].size, views[1].size), context);
  const Constraints constraints{noise_ratio ? std::vector{Range{0, data.width()}} : views, least_paired_noise};
  LinearGaussian model;
  if (prior) {
    context.check_solver({Solver::em});
    // A start with half of each variance as noise cannot have spent a factor on copying Y.
    const Vector<double> half = NoiseStarts(data, constraints, count, context.seed)(1, count).array() - std::log(2.0);
    const Relevance relevance(data, constraints, context);
    const Parameters start = NoiseProfile(data, constraints, count, context).at(half).parameters(0.1);
    const Parameters warm = Em(data, constraints, context).run(start, {1e-3, 6}).parameters;
    model = predictive_model(relevance.finish(relevance.select(warm)), data, count);
    if (noise_ratio) model.noise.setConstant(model.noise.mean());
  } else {
    model = fit_free_loadings(data, constraints, count, 0, context).parameters.model();
  }
  model.align({0, count}, views[0]);
  return finish_paired(model, data, {count}, context);
}

inline PairedFit fit_probabilistic_pls(const TrainingInput& input, const Wanted& wanted, std::optional<Index> x_private,
                                       FitContext& context) {
  context.check_solver({Solver::em});
  const TrainingSet data(input, {}, context);
  const Index shared = count_shared(data, wanted, data.views()[0].size, data.views()[1].size, context);
  const FactorCounts counts{shared, count_private(data, 0, x_private, shared, context)};
  return finish_paired(fit_private_factors(data, counts, context), data, counts, context);
}

inline PairedFit fit_probabilistic_cca(const TrainingInput& input, const Wanted& wanted, std::optional<Index> x_private,
                                       std::optional<Index> y_private, FitContext& context) {
  const TrainingSet data(input, {}, context);
  check_paired_solver(data, context);
  const std::vector<Range>& views = data.views();
  const Index narrower = std::min(views[0].size, views[1].size);
  const Index shared = count_shared(data, wanted, narrower, narrower, context);
  if (data.count() > data.width() + 1 && data.width() <= largest_dense_order) {
    x_private = x_private.value_or(views[0].size - 1);
    y_private = y_private.value_or(views[1].size - 1);
  }
  const FactorCounts counts{shared, count_private(data, 0, x_private, shared, context),
                            count_private(data, 1, y_private, shared, context)};
  if (!counts.saturates(views)) context.check_solver({Solver::em});
  return finish_paired(fit_private_factors(data, counts, context), data, counts, context);
}

}  // namespace lowdim::detail
