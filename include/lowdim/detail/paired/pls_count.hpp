// pls.hpp has the options and ends by including this file, so it must come before the guard.
#include "lowdim/pls.hpp"

#ifndef LOWDIM_PLS_COUNT_HPP
#define LOWDIM_PLS_COUNT_HPP

// How many components PLS keeps: by held-out rows, or where none can be held out by a criterion.

#include "lowdim/detail/paired/pls_folds.hpp"
#include "lowdim/detail/paired/pls_routes.hpp"
#include "lowdim/detail/selection/held_out_curve.hpp"
#include "lowdim/detail/selection/principal_regression.hpp"

namespace lowdim::detail {

/// By the root mean squared error on the held-out rows. One fit to a fold serves every count.
template <Real Scalar>
Selection judge_folds(PLSOptions options, const FoldedData& data, const CrossValidated& plan) {
  PLSFolds<Scalar> folds(std::move(options), data);
  const Vector<double> cells = data.fold_sizes() * as_double(data.all().y.cols());
  const auto curve_to = [&](Index count) {
    Matrix<double> squares(data.folds(), count);
    folds.fit(data.all().y, 1, count, [&](Index fold, Index /*version*/, const FoldFit& fit) {
      squares.row(fold) = fit.squared_errors(data.held(fold).y, data.roots({fold, 1}), count).transpose();
    });
    return pooled_rmsep(squares, cells);
  };
  const auto is_falling = [](const Selection& found) { return still_gains(found, -1); };
  return with_choice(lengthen_curve(plan, folds.allowed(), curve_to, is_falling), -1, plan.one_standard_error);
}

/// PLS's components look at Y, so each uses up an unknown number of degrees of freedom. Those of a regression on
/// principal components are known. This takes the fewest components that fit as closely as the best such regression.
LOWDIM_LAZY Index count_by_criterion(ScaledViews& views, const FitContext& context) {
  if (views.x.most_rank == 0 || views.y.most_rank == 0) return 1;
  FitContext step(context, context);
  Covariance<> joint(views.t, views.x.count, step);
  joint.keep();
  double left = views.y.squares.sum();
  const PrincipalRegression<> best(joint, views.x.mean.size(), left, views.x.sample_size);
  const double enough = best.residual() * (1 + 2 / views.x.sample_size) + 1e-12 * left;
  const PLSComponents found = PLSRoutes{views, std::min(best.count(), views.x.most_rank), step}.solve();
  Index count = 0;
  for (; count < found.count() && left > enough; ++count)
    left -= found.y_loadings.col(count).squaredNorm() * found.squares(count);
  return std::max<Index>(1, count);
}

/// The count that an unset `n_components` stands for.
template <Real Scalar>
Index unset_count(const PLSOptions& options, ScaledViews& views, FitContext& context) {
  const bool holds_out = can_hold_out(views.raw, views.x.sample_size);
  context.report.choice = holds_out ? Choice::cross_validation : Choice::information_criterion;
  return holds_out ? validate<Scalar>(options, views.raw, {}, context).n_components
                   : count_by_criterion(views, context);
}

}  // namespace lowdim::detail

#endif
