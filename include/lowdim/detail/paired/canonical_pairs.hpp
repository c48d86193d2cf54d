#pragma once

// CCA by a direct solve. With each view as T = U diag(σ) Vᵀ, the canonical correlations are the singular values of
// UxᵀUy. A ridge shrinks each axis first, by σ / √(σ² + ridge × a column's sum of squares).

#include "lowdim/detail/paired/views.hpp"

namespace lowdim::detail {

struct Ridges {
  double x = 0;
  double y = 0;

  bool any() const { return x > 0 || y > 0; }
};

LOWDIM_LAZY void require_variation(const ScaledViews& views, const Call& call) {
  if (views.x.most_rank == 0 || views.y.most_rank == 0)
    call.fail<InvalidData>("every column of ", views.x.most_rank == 0 ? "X" : "Y",
                           " is constant; a correlation needs one that varies");
}

/// Both views along their axes.
struct PairedAxes {
  double null;  ///< Moments allow no refinement, so there an axis must stand a digit above their rounding.
  Covariance<double> x_covariance;
  Covariance<double> y_covariance;
  ViewAxes x;
  ViewAxes y;

  LOWDIM_LAZY PairedAxes(const ScaledViews& views, FitContext& context)
      : null(views.t.has_rows() ? 0 : 10 * precision_of<double>.rounding),
        x_covariance(views.t.only(false), views.x.count, context),
        y_covariance(views.t.only(true), views.y.count, context),
        x(x_covariance, views.x.most_rank, std::max(null, views.x.null)),
        y(y_covariance, views.y.most_rank, std::max(null, views.y.null)) {}
  PairedAxes(const PairedAxes&) = delete;
  PairedAxes& operator=(const PairedAxes&) = delete;
};

/// Centred rows span N - 1 dimensions, so views whose ranks add up to more must share some of them. A view that spans
/// them all matches any variate of the other, unless it has a ridge.
LOWDIM_LAZY void check_ranks(const PairedAxes& axes, const Ridges& ridges, Index rows, FitContext& context) {
  const Index x_rank = ridges.x > 0 ? 0 : axes.x.rank();
  const Index y_rank = ridges.y > 0 ? 0 : axes.y.rank();
  if (std::max(x_rank, y_rank) >= rows - 1)
    context.fail<InvalidOption>(x_rank >= y_rank ? "X" : "Y", " has rank ", std::max(x_rank, y_rank), " on ", rows,
                                " rows, so every correlation would be 1; set ",
                                !ridges.any()      ? ""
                                : x_rank >= y_rank ? "x_"
                                                   : "y_",
                                "ridge above 0, such as 0.1, set choose_ridges, or use fewer columns");
  if (const Index forced = x_rank + y_rank - (rows - 1); forced > 0)
    context.note(Note::Kind::forced_correlation, forced,
                 concat("the views have ranks ", x_rank, " and ", y_rank, " on ", rows, " rows, so the first ", forced,
                        " correlations are 1 whatever the data; set ridge above 0"));
}

/// What a ridge multiplies each axis by.
LOWDIM_LAZY Vector<double> shrinkage(const ViewAxes& view, const ViewScaling& data, double ridge) {
  return view.deviations.array() / (view.deviations.array().square() + ridge * data.squares.maxCoeff()).sqrt();
}

/// UxᵀUy. Dividing TxᵀTy by two small deviations magnifies its rounding; then the rows' scores are multiplied instead.
LOWDIM_LAZY Matrix<double> cosines_between(const ViewAxes& x, const ViewAxes& y, const Data& t,
                                           const FitContext& context) {
  const auto tick = [&](double share) { context.tick("cross products", share); };
  const auto range = [](const ViewAxes& view) { return view.deviations(view.rank() - 1) / view.deviations(0); };
  const bool is_uneven = range(x) * range(y) < precision_of<double>.resolution;
  if (!t.has_rows() || !(is_uneven || x.axes.gram_side || y.axes.gram_side))
    return product<double>(x.vectors(x.inverse_deviations).transposed(),
                           product<double>(between_views(t, tick), y.vectors(y.inverse_deviations)));
  Matrix<double> sum = Matrix<double>::Zero(x.rank(), y.rank());
  constexpr Index most_rows = 2048;  // The least that `for_each_slab` takes by itself; it keeps the scores small.
  t.for_each_slab(as_double(sum.size()), most_rows, tick, [&](const Batch& slab) {
    const auto unit_scores = [&](const ViewAxes& view, const MatrixView& rows) {
      if (view.axes.gram_side) return to_matrix<double>(view.vectors().row_range({slab.start, slab.rows()}));
      Matrix<double> scores = allocate<double>(slab.rows(), view.rank());
      multiply_rows<double>(into(scores), rows, view.vectors(view.inverse_deviations));
      return scores;
    };
    multiply<double>(into(sum), unit_scores(x, slab.x).transpose(), unit_scores(y, slab.y), {.accumulate = true});
  });
  t.combine(sum);
  return sum;
}

/// All the pairs: `left` and `right` hold each variate as a unit combination of its view's U.
LOWDIM_LAZY SingularPairs canonical_pairs(const ViewAxes& x, const ViewAxes& y, const MatrixView& cosines,
                                          const ScaledViews& views, const Ridges& ridges, const FitContext& context) {
  const Vector<double> x_shrinkage = shrinkage(x, views.x, ridges.x);
  const Vector<double> y_shrinkage = shrinkage(y, views.y, ridges.y);
  SingularPairs pairs =
      leading_singular_pairs(to_matrix<double>(cosines.weighted(x_shrinkage.data()).scaled(y_shrinkage.data())),
                             std::min(x.rank(), y.rank()), context);
  pairs.values = pairs.values.cwiseMin(1.0);
  for (Index i = 0; i < pairs.values.size(); ++i) {
    pairs.left.col(i) = pairs.left.col(i).cwiseProduct(x_shrinkage).normalized().eval();
    pairs.right.col(i) = pairs.right.col(i).cwiseProduct(y_shrinkage).normalized().eval();
  }
  return pairs;
}

/// A(AᵀA)⁺, which turns covariances with the variates A into coefficients of the regression on them.
LOWDIM_LAZY Matrix<double> regression_basis(const Matrix<double>& variates) {
  const SymmetricEigensolver<double> solver(product<double>(variates.transpose(), variates));
  const Index rank = count_above(solver.values(), 100 * precision_of<double>.rounding * solver.values()(0));
  const Matrix<double> vectors = solver.vectors(rank);
  const Vector<double> inverse = solver.values().head(rank).cwiseInverse();
  return product<double>(product<double>(variates, MatrixView(vectors).scaled(inverse.data())), vectors.transpose());
}

}  // namespace lowdim::detail
