#pragma once

// CCA by a direct solve. With each view as T = U diag(σ) Vᵀ, the canonical correlations are the singular values of
// UxᵀUy. A ridge shrinks each axis first, by σ / √(σ² + ridge × a column's sum of squares).

#include <algorithm>
#include <utility>

#include "lowdim/detail/paired/singular_pairs.hpp"
#include "lowdim/detail/paired/view_axes.hpp"

namespace lowdim::detail {

/// Both views' axes, and the cosines between their unit scores.
struct AxesPair {
  ViewAxes x;
  ViewAxes y;
  Matrix<double> cosines = {};  ///< UxᵀUy.

  /// From TxᵀTy.
  void set_cosines(const MatrixView& cross) {
    const Vector<double> x_inverse = x.deviations.cwiseInverse();
    const Vector<double> y_inverse = y.deviations.cwiseInverse();
    cosines = product<double>(MatrixView(x.vectors).scaled(x_inverse.data()).transposed(),
                              product<double>(cross, MatrixView(y.vectors).scaled(y_inverse.data())));
  }

  /// From the rows. Dividing TxᵀTy by two small deviations magnifies its rounding; then the scores are multiplied.
  void set_cosines(const MatrixView& tx, const MatrixView& ty, const FitContext& context) {
    const auto range = [](const ViewAxes& axes) { return axes.deviations(axes.rank() - 1) / axes.deviations(0); };
    const bool by_scores =
        x.gram_side != nullptr || y.gram_side != nullptr || range(x) * range(y) < precision_of<double>.resolution;
    Matrix<double> sum = Matrix<double>::Zero(by_scores ? x.rank() : tx.cols(), by_scores ? y.rank() : ty.cols());
    const auto tick = [&](double fraction) { context.tick("cross products", fraction); };
    Index done = 0;
    for_each_slab(MatrixSource(tx), tx.rows(), volume(sum.size()), by_scores ? 2048 : tx.rows(), tick,
                  [&](const MatrixView& slab) {
                    const Range rows{std::exchange(done, done + slab.rows()), slab.rows()};
                    if (!by_scores)
                      return multiply<double>(into(sum), slab.transposed(), ty.row_range(rows), {.accumulate = true});
                    multiply<double>(into(sum), x.unit_scores(tx, rows).transpose(), y.unit_scores(ty, rows),
                                     {.accumulate = true});
                  });
    if (!by_scores) return set_cosines(sum);
    cosines = std::move(sum);
  }
};

inline AxesPair axes_from_rows(const ViewOperator& x, const ViewOperator& y, const PairedScaling& scaling,
                               FitContext& context) {
  const Solver solver = context.solver;
  context.check_solver({Solver::covariance, Solver::gram});
  context.report.solver = Solver::covariance;
  const auto axes = [&](const ViewOperator& view, const ViewScaling& data) {
    const bool gram_side = solver == Solver::gram || (solver == Solver::automatic && view.rows() < view.cols());
    if (gram_side) context.report.solver = Solver::gram;
    return axes_of(view, gram_side, data.most_rank, data.null, context);
  };
  AxesPair pair{axes(x, scaling.x), axes(y, scaling.y)};
  pair.set_cosines(*x.t.whole(), *y.t.whole(), context);
  return pair;
}

/// There is no second pass, so axes below 1e-4 of the largest in standard deviation are noted as unresolved.
inline AxesPair axes_from_moments(const Matrix<double>& lower, const PairedScaling& scaling, FitContext& context) {
  const Index x_cols = scaling.x.mean.size();
  const auto axes = [&](const ViewScaling& data, Index start, const char* view) {
    const auto all = [&](const Vector<double>& /*known*/) { return data.most_rank; };
    ViewAxes found = axes_above(
        leading_eigenpairs(scaled_block(lower, data, start, data, start), all, precision_of<double>, context),
        data.most_rank, std::max(data.null, 10 * precision_of<double>.rounding));
    if (count_above(found.deviations, 1e-4 * found.deviations(0)) < data.most_rank) {
      context.note(Note::Kind::unresolved, 0,
                   concat(view,
                          " has collinear columns, and moments cannot measure a combination whose standard "
                          "deviation is below 1e-4 of the largest; fit the rows if such a one matters"));
    }
    return found;
  };
  AxesPair pair{axes(scaling.x, 0, "X"), axes(scaling.y, x_cols, "Y")};
  pair.set_cosines(scaled_block(lower, scaling.y, x_cols, scaling.x, 0).transpose());
  return pair;
}

/// All the pairs: `left` and `right` hold each variate as a unit combination of its view's U.
inline SingularPairs canonical_pairs(const AxesPair& axes, const PairedScaling& scaling, double ridge,
                                     const FitContext& context) {
  const auto shrinkage = [&](const ViewAxes& view, const ViewScaling& data) -> Vector<double> {
    return view.deviations.array() / (view.deviations.array().square() + ridge * data.squares.maxCoeff()).sqrt();
  };
  const Vector<double> x_shrinkage = shrinkage(axes.x, scaling.x);
  const Vector<double> y_shrinkage = shrinkage(axes.y, scaling.y);
  SingularPairs pairs = leading_singular_pairs(
      to_matrix<double>(MatrixView(axes.cosines).weighted(x_shrinkage.data()).scaled(y_shrinkage.data())),
      std::min(axes.x.rank(), axes.y.rank()), context);
  pairs.values = pairs.values.cwiseMin(1.0);
  for (Index i = 0; i < pairs.values.size(); ++i) {
    pairs.left.col(i) = pairs.left.col(i).cwiseProduct(x_shrinkage).normalized().eval();
    pairs.right.col(i) = pairs.right.col(i).cwiseProduct(y_shrinkage).normalized().eval();
  }
  return pairs;
}

/// A(AᵀA)⁺, which turns covariances with the variates A into coefficients of the regression on them.
inline Matrix<double> regression_basis(const Matrix<double>& variates) {
  const SymmetricEigensolver<double> solver(product<double>(variates.transpose(), variates));
  const Index rank = count_above(solver.values(), 1e-12 * solver.values()(0));
  const Matrix<double> vectors = solver.vectors(rank);
  const Vector<double> inverse = solver.values().head(rank).cwiseInverse();
  return product<double>(product<double>(variates, MatrixView(vectors).scaled(inverse.data())), vectors.transpose());
}

}  // namespace lowdim::detail
