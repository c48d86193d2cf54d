#pragma once

// X and Y as PLS and CCA work on them: each centred and scaled by itself, in double whatever the model's scalar.

#include <algorithm>
#include <limits>
#include <utility>

#include "lowdim/detail/covariance/tall_matrix.hpp"
#include "lowdim/detail/data/scatter.hpp"
#include "lowdim/detail/data/standardization.hpp"

namespace lowdim::detail {

/// How one view becomes T, and what is known of T's columns.
struct ViewScaling : Standardization {
  Vector<double> squares;  ///< The diagonal of TᵀT.
  double divisor = 0;
  /// A combination of columns that keeps less than this share of their variance is only the input's rounding.
  double null = 0;
};

struct PairedScaling {
  ViewScaling x;
  ViewScaling y;
};

/// `stored_as_float` says that the input was rounded to float, whatever the model's scalar.
template <Real Scalar>
ViewScaling scaling_for(ColumnSummary summary, bool standardize, bool stored_as_float, FitContext& context) {
  Vector<double> squares = summary.squares;
  const double divisor = summary.divisor();
  const double weight = summary.weight;
  Standardization data = standardization_for<Scalar>(std::move(summary), {true, standardize}, context);
  double farthest = 0;  // The largest squared mean, in its column's variances.
  for (Index j = 0; j < squares.size(); ++j) {
    squares(j) = squares(j) * data.factor(j) * data.factor(j);
    const double mean = data.mean(j) * data.factor(j);
    if (squares(j) > 0) farthest = std::max(farthest, mean / squares(j) * mean * weight);
  }
  const double epsilon =
      stored_as_float ? double{std::numeric_limits<float>::epsilon()} : double{std::numeric_limits<Scalar>::epsilon()};
  return {std::move(data), std::move(squares), divisor,
          std::clamp(4 * epsilon * epsilon * (1 + farthest), 1e-20, 1e-8)};
}

/// The same for Y, whose errors and notes say so.
template <Real Scalar>
ViewScaling y_scaling_for(ColumnSummary summary, bool standardize, bool stored_as_float, FitContext& context) {
  FitContext y_context(call_for_part(context, 1, 2));
  ViewScaling scaling = scaling_for<Scalar>(std::move(summary), standardize, stored_as_float, y_context);
  for (Note& note : y_context.report.notes) {
    context.note(Note::Kind::constant_y_column, note.index, std::move(note.text));
  }
  return scaling;
}

inline bool is_stored_as_float(const MatrixView& rows) { return rows.weighted(nullptr).plain_data<float>() != nullptr; }

/// A view's T by its products, from the right and from the left.
struct ViewOperator {
  const TallMatrix<double>& t;
  const TallMatrix<double>& transposed;

  [[nodiscard]] Index rows() const { return transposed.cols(); }
  [[nodiscard]] Index cols() const { return t.cols(); }

  /// TᵀU.
  [[nodiscard]] Matrix<double> transposed_times(const MatrixView& u) const {
    Matrix<double> result = allocate<double>(cols(), u.cols());
    if (u.cols() > 0) transposed.project(into(result), u, [](double /*share*/) {});
    return result;
  }
};

/// Makes the operator of a dense T.
class DenseView {
 public:
  explicit DenseView(const MatrixView& t)
      : rows_(t), columns_(t.transposed()), t_(rows_, t.rows()), transposed_(columns_, t.cols()) {}

  operator ViewOperator() const { return {t_, transposed_}; }

 private:
  MatrixSource rows_;
  MatrixSource columns_;
  DenseTallMatrix<double> t_;
  DenseTallMatrix<double> transposed_;
};

/// The block of TᵀT between two views, from the lower triangle of their joint scatter. Each view is given by its
/// first column there, and `left` must not come before `right`.
inline Matrix<double> scaled_block(const Matrix<double>& lower, const ViewScaling& left, Index left_start,
                                   const ViewScaling& right, Index right_start) {
  Matrix<double> block = lower.block(left_start, right_start, left.factor.size(), right.factor.size());
  if (left_start == right_start) mirror_lower(block);
  for (Index j = 0; j < block.cols(); ++j) block.col(j) = block.col(j).cwiseProduct(left.factor) * right.factor(j);
  return block;
}

}  // namespace lowdim::detail
