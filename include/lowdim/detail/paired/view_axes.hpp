#pragma once

// One view in the coordinates of its principal axes, T = U diag(σ) Vᵀ. There its covariance is diagonal, and there
// are at most N - 1 coordinates however wide it is.

#include "lowdim/detail/covariance/cross_product.hpp"
#include "lowdim/detail/paired/views.hpp"

namespace lowdim::detail {

struct ViewAxes {
  Vector<double> deviations;                ///< σ, largest first and none of them zero.
  Matrix<double> vectors;                   ///< V, or U on the Gram side.
  const ViewOperator* gram_side = nullptr;  ///< What then stands in for V = TᵀU diag(1 / σ).

  [[nodiscard]] Index rank() const { return deviations.size(); }

  /// V times `coordinates`.
  [[nodiscard]] Matrix<double> to_features(const Matrix<double>& coordinates) const {
    if (gram_side == nullptr) return product<double>(vectors, coordinates);
    const Matrix<double> divided = deviations.cwiseInverse().asDiagonal() * coordinates;
    return gram_side->transposed_times(product<double>(vectors, divided));
  }

  /// Some rows of U.
  [[nodiscard]] Matrix<double> unit_scores(const MatrixView& t, Range rows) const {
    if (gram_side != nullptr) return vectors.middleRows(rows.start, rows.size);
    const Vector<double> inverse = deviations.cwiseInverse();
    return product<double>(t.row_range(rows), MatrixView(vectors).scaled(inverse.data()));
  }
};

/// Keeps the axes, at most `most`, whose variance is above the share `null` of the largest.
inline ViewAxes axes_above(const Eigenpairs& pairs, Index most, double null) {
  Index rank = 0;
  while (rank < most && pairs.values(rank) > null * pairs.values(0)) ++rank;
  return {pairs.values.head(rank).cwiseSqrt(), pairs.vectors.leftCols(rank)};
}

inline void check_dense_order(Index order, const Call& call) {
  if (order > largest_dense_order) {
    call.fail<InvalidOption>("this fit would form a matrix of order ", order, ", and the limit is ",
                             largest_dense_order, "; leave solver automatic, or reduce the view with PCA first");
  }
}

/// The axes from the covariance or the Gram matrix; small ones are found again from the rows. `most` is at least 1.
inline ViewAxes axes_of(const ViewOperator& view, bool gram_side, Index most, double null, FitContext& context) {
  const TallMatrix<double>& tall = gram_side ? view.transposed : view.t;
  check_dense_order(tall.cols(), context);
  const auto all = [&](const Vector<double>& /*known*/) { return most; };
  ViewAxes axes = axes_above(
      cross_product_route<double>({tall, all, context}, gram_side ? "Gram matrix" : "covariance"), most, null);
  if (gram_side) axes.gram_side = &view;
  return axes;
}

}  // namespace lowdim::detail
