// cca.hpp has the options and ends by including this file, so it must come before the guard.
#include "lowdim/cca.hpp"

#ifndef LOWDIM_CCA_RIDGES_HPP
#define LOWDIM_CCA_RIDGES_HPP

// Each view's ridge: as given, or the one under which the first pair correlates best on held-out rows. A ridge only
// shrinks a view's axes, so one decomposition of a fold serves all that are tried.

#include <vector>

#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/paired/canonical_pairs.hpp"
#include "lowdim/detail/paired/leading_direction.hpp"
#include "lowdim/detail/selection/held_out_curve.hpp"

namespace lowdim::detail {

/// Those that the options give, with `open` for any that is left to be chosen.
LOWDIM_LAZY Ridges given_ridges(const CCAOptions& options, const Call& call, double open = 0) {
  for (const auto& [ridge, name] : {std::pair(options.ridge, "ridge"),
                                    {options.x_ridge.value_or(0), "x_ridge"},
                                    {options.y_ridge.value_or(0), "y_ridge"}}) {
    // The bound is far past any effect, and short of overflow.
    if (!is_finite(ridge) || ridge < 0 || ridge > 1e30)
      call.fail<InvalidOption>(name, " is ", ridge, "; it must be from 0 to 1e30, such as 0.1");
  }
  if (options.choose_ridges && options.ridge > 0)
    call.fail<InvalidOption>("ridge is ", options.ridge, " and choose_ridges is set; leave one of them out");
  const double shared = options.choose_ridges ? open : options.ridge;
  return {options.x_ridge.value_or(shared), options.y_ridge.value_or(shared)};
}

inline bool has_open_ridge(const CCAOptions& options) {
  return options.choose_ridges && !(options.x_ridge && options.y_ridge);
}

template <Real Scalar>
Ridges choose_ridges(const CCAOptions& options, const Data& rows, FitContext& context) {
  if (rows.whole() == nullptr)
    context.fail<InvalidOption>("choose_ridges needs the rows as one matrix, in one process's memory",
                                "; give x_ridge and y_ridge");
  const CrossValidated* given = options.n_components.cross_validated();
  const CrossValidated plan = given != nullptr ? *given : CrossValidated{.folds = std::min<Index>(5, rows.rows())};
  const PlanContext own(plan, context);
  const FoldedData data(rows, plan, *own);
  data.require_complete();
  // Of ridges that do about as well as the best, the first is taken. An extreme one would only distort the
  // correlations that the fit reports, so they go outwards from 1.
  constexpr double negligible = 1e-3;
  const auto candidates = [](const std::optional<double>& fixed) {
    return fixed ? std::vector{*fixed} : std::vector{1.0, 1e-1, 1e1, 1e-2, 1e2, 1e-3, 1e3, 1e-4};
  };
  std::vector<Ridges> grid;
  for (const double x : candidates(options.x_ridge)) {
    for (const double y : candidates(options.y_ridge)) grid.push_back({x, y});
  }
  Matrix<double> sums = Matrix<double>::Zero(3, length_of(grid));  // Σ uv, Σ u² and Σ v² of the held-out variates.
  const CCAOptions quiet = for_folds(options, plan);
  for (Index fold = 0; fold < data.folds(); ++fold) {
    data.tick(fold, 0);
    FitContext step(data.call_with(options.feature_names), quiet);
    const Data training = data.training(fold);
    const ScaledViews views = ScaledViews::of<Scalar>(training, true, true, step);
    if (views.x.most_rank == 0 || views.y.most_rank == 0) continue;
    const PairedAxes axes(views, step);
    const Matrix<double> cosines = cosines_between(axes.x, axes.y, views.t, step);
    const Data held = Data(data.held(fold).weighted(data.roots({fold, 1})))
                          .adjusted(&views.adjustments(0, 0), &views.adjustments(0, 1), &views.adjustments(0, 2));
    const Matrix<double> u = axes.x.coordinates_of(held.only(false));
    const Matrix<double> v = axes.y.coordinates_of(held.only(true));
    parallel_for(sums.cols(), threads_for(1e3 * product_of(sums.cols(), cosines.size())), [&](Index i) {
      const Vector<double> x_shrinkage = shrinkage(axes.x, views.x, grid.data()[i].x);
      const Vector<double> y_shrinkage = shrinkage(axes.y, views.y, grid.data()[i].y);
      const Matrix<double> m =
          to_matrix<double>(MatrixView(cosines).weighted(x_shrinkage.data()).scaled(y_shrinkage.data()));
      const Matrix<double> left = LeadingDirection(step.seed).of(m);
      const Matrix<double> a = product<double>(u, scale_rows(left, x_shrinkage).normalized().eval());
      const Matrix<double> b = product<double>(v, scale_rows(inner(m, left), y_shrinkage).normalized().eval());
      sums(0, i) += views.divisor * dot(a.data(), b.data(), a.size());
      sums(1, i) += views.divisor * dot(a.data(), a.data(), a.size());
      sums(2, i) += views.divisor * dot(b.data(), b.data(), b.size());
    });
  }
  const auto correlation = [&](Index i) {
    return sums(1, i) > 0 && sums(2, i) > 0 ? sums(0, i) / std::sqrt(sums(1, i)) / std::sqrt(sums(2, i)) : 0;
  };
  double best = correlation(0);
  for (Index i = 1; i < sums.cols(); ++i) best = std::max(best, correlation(i));
  Index chosen = 0;
  while (correlation(chosen) < best - negligible) ++chosen;
  return grid.data()[chosen];
}

}  // namespace lowdim::detail

#endif
