#pragma once

// The three ways to give PLS its products: the covariance matrix, the Gram matrix's axes, and the rows themselves.

#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/paired/pls_residuals.hpp"

namespace lowdim::detail {

/// Finds up to `wanted` components, in the units of the views' T.
struct PLSRoutes {
  ScaledViews& views;
  Index wanted;  ///< At most X's `most_rank`.
  FitContext& context;

  /// Both matrices square the data. If a component lies below what they resolve, the rows are asked instead.
  LOWDIM_LAZY PLSComponents solve() {
    Covariance<double> x(views.t.only(false), views.x.count, context);
    const Solver route = context.report.solver = x.route_for_products(wanted);
    if (route == Solver::iterative || (route == Solver::gram && wanted == 0)) return by_products(x);
    PLSComponents found = route == Solver::gram ? by_axes(x) : by_matrix(x.matrix());
    if (!views.raw.has_rows() && (found.resolved < found.count() || found.reached_floor))
      context.note(Note::Kind::unresolved, found.resolved,
                   concat("only the first ", found.resolved, " components are resolved: ", beyond_moments,
                          "theirs; fit the rows to get the others"));
    if (!views.raw.has_rows() || !found.reached_floor) return found;
    if (views.t.has_rows()) return by_products(x);
    views.adjust(views.raw);
    return by_products({views.t.only(false), views.x.count, context});
  }

 private:
  static constexpr double resolution = precision_of<double>.resolution;

  LOWDIM_LAZY PLSProblem problem(double floor, ScatterProduct apply) const {
    const auto tick = [&](double share) { context.tick("cross products", share); };
    return {between_views(views.t, tick), views.x.squares, views.y.squares, floor, apply};
  }

  /// Without rows to turn to, it goes on down to the matrix's rounding.
  LOWDIM_LAZY PLSComponents by_matrix(Matrix<double> scatter) const {
    const double floor = views.raw.has_rows() ? resolution : std::max(views.x.null, precision_of<double>.rounding);
    const auto apply = [&](const MatrixView& v) { return product<double>(scatter, v); };
    PLSComponents found = PLSIteration(problem(floor, apply), context).run(wanted);
    found.spread = residual_spread(std::move(scatter), found, views.x.sample_size);
    return found;
  }

  /// PLS commutes with rotating X. Along its axes XᵀX is diag(σ²) and XᵀY is diag(σ) UᵀY.
  LOWDIM_LAZY PLSComponents by_axes(Covariance<double>& covariance) const {
    const ViewAxes x(covariance, views.x.most_rank, precision_of<double>.null);
    const Vector<double> variances = x.deviations.cwiseAbs2();
    const auto apply = [&](const MatrixView& v) { return to_matrix<double>(v.weighted(variances.data())); };
    PLSProblem rotated{Matrix<double>::Zero(x.rank(), views.t.y_cols()),
                       Vector<double>::Constant(x.rank(), variances(0)), views.y.squares, resolution, apply};
    views.t.only(true).for_each_batch([&](const Batch& y) {
      y.add_transposed_times<double>(into(rotated.cross).transposed(),
                                     x.vectors(x.deviations).row_range({y.start, y.rows()}));
    });
    PLSComponents found = PLSIteration(std::move(rotated), context).run(std::min(wanted, x.rank()));
    // Where a column is hidden, stopping early is no proof of the end.
    const Index count = found.count();
    found.reached_floor |= count < wanted && x.hides_any(views.x.squares);
    if (found.reached_floor) return found;
    found.spread = residual_spread(variances.asDiagonal(), found, views.x.sample_size);
    if (x.axes.gram_side && views.raw.whole() != nullptr && views.raw.whole()->roots() == nullptr && count > 0) {
      found.rows = RowStatistics::zero(views.raw.rows(), count);
      found.rows.measure<double>(0, x.vectors(x.deviations), found.rotations, found.x_loadings,
                                 inner(found.x_loadings, found.x_loadings), true);
    }
    // R lies in the span of W, so only W and P need a pass over the rows.
    const Matrix<double> mixing = inner(found.weights, found.rotations);
    Matrix<double> both(x.rank(), 2 * count);
    both << found.weights, found.x_loadings;
    both = x.to_features(both);
    found.x_loadings = to_matrix<double>(MatrixView(both).col_range({count, count}));
    both.conservativeResize(Eigen::NoChange, count);
    found.weights = std::move(both);
    found.rotations = product<double>(found.weights, mixing);
    return found;
  }

  LOWDIM_LAZY PLSComponents by_products(const Covariance<double>& x) const {
    const auto apply = [&](const MatrixView& v) { return ++context.report.iterations, x.times(v); };
    const auto measure_residual = [&](const Matrix<double>& negated, Matrix<double>& cross) {
      Vector<double> squares = Vector<double>::Zero(cross.cols());
      cross.setZero();
      views.t.for_each_batch([&](const Batch& batch) {
        Matrix<double> residual = to_matrix<double>(batch.y);
        multiply_rows<double>(into(residual), batch.x, negated, true);
        multiply_rows<double>(into(cross), batch.x.transposed(), residual, true);
        squares += residual.colwise().squaredNorm().transpose();
      });
      views.t.combine(cross);
      views.t.combine(squares.data(), squares.size());
      ++context.report.iterations;
      return squares;
    };
    PLSProblem unsquared = problem(views.x.null, apply);
    unsquared.measure_residual = measure_residual;
    PLSComponents found = PLSIteration(std::move(unsquared), context).run(wanted);
    found.spread = residual_spread(apply, views.x.squares.sum(), found, views.x.sample_size, Random(context.seed));
    return found;
  }
};

}  // namespace lowdim::detail
