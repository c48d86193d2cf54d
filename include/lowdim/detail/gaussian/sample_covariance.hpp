#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/gaussian/algebra.hpp"

namespace lowdim::detail {

/// The covariance S of standardised data, with the divisor N. It is a D x D matrix, or where that would be large, the
/// rows T with S = TᵀT.
class SampleCovariance {
 public:
  SampleCovariance() = default;

  static SampleCovariance from_lower(Matrix<double> lower) {
    SampleCovariance result;
    mirror_lower(lower);
    result.matrix_ = std::move(lower);
    return result;
  }

  /// T is `rows` times `factor` in each column. The view must outlive the result, or be of `owned`.
  static SampleCovariance from_rows(const MatrixView& rows, Vector<double> factor, Matrix<double> owned = {}) {
    SampleCovariance result;
    result.rows_ = rows;
    result.factor_ = std::move(factor);
    result.owned_ = std::make_shared<Matrix<double>>(std::move(owned));
    return result;
  }

  [[nodiscard]] bool is_matrix() const { return matrix_.size() > 0; }
  [[nodiscard]] const Matrix<double>& matrix() const { return matrix_; }
  [[nodiscard]] Index width() const { return is_matrix() ? matrix_.rows() : rows_.cols(); }

  /// The order of the eigenproblems that it solves.
  [[nodiscard]] Index order() const { return is_matrix() ? width() : std::min(rows_.rows(), width()); }

  /// How many values `times` reads.
  [[nodiscard]] double size() const { return is_matrix() ? volume(matrix_.size()) : 2 * volume(rows_.rows(), width()); }

  [[nodiscard]] Solver route() const {
    if (is_matrix()) return Solver::covariance;
    return rows_.rows() < width() ? Solver::gram : Solver::iterative;
  }

  /// S B.
  [[nodiscard]] Matrix<double> times(const MatrixView& b) const {
    if (is_matrix()) return product<double>(matrix_, b);
    const MatrixView t = rows_.scaled(factor_.data());
    return inner(t, product<double>(t, b));
  }

  /// Exactly `count` leading eigenpairs of diag(scale) S diag(scale). Past the rank, values are zero and vectors may
  /// be.
  [[nodiscard]] Eigenpairs leading(const Vector<double>& scale, Index count) const {
    Eigenpairs result{Vector<double>::Zero(count), Matrix<double>::Zero(width(), count)};
    if (count == 0) return result;
    const Vector<double> factor = is_matrix() ? scale : scale.cwiseProduct(factor_);
    const Eigenpairs pairs = solve(factor, std::min(count, order()));
    const Index rank = std::min(count, rank_of(pairs.values));
    result.values.head(rank) = pairs.values.head(rank);
    if (route() != Solver::gram) {
      result.vectors.leftCols(rank) = pairs.vectors.leftCols(rank);
    } else if (rank > 0) {
      const Vector<double> shrink = pairs.values.head(rank).cwiseSqrt().cwiseInverse();
      multiply<double>(into(result.vectors.leftCols(rank)), rows_.scaled(factor.data()).transposed(),
                       MatrixView(pairs.vectors.leftCols(rank)).scaled(shrink.data()));
    }
    return result;
  }

  /// At least `count` leading eigenvalues of S, if it has so many.
  [[nodiscard]] Vector<double> values(Index count) const {
    Vector<double> result =
        solve(is_matrix() ? Vector<double>::Ones(width()) : factor_, std::min(count, order())).values;
    result.tail(result.size() - rank_of(result)).setZero();
    return result;
  }

 private:
  static Index rank_of(const Vector<double>& values) {
    return count_above(values, std::max(0.0, precision_of<double>.rounding * values(0)));
  }

  [[nodiscard]] Eigenpairs solve(const Vector<double>& factor, Index count) const {
    FitContext context({});
    const auto needed = [&](const Vector<double>&) { return count; };
    if (is_matrix()) {
      Matrix<double> scaled = scale_rows(matrix_, factor);
      scaled.array().rowwise() *= factor.transpose().array();
      return leading_eigenpairs(std::move(scaled), needed, precision_of<double>, context);
    }
    const bool gram_side = route() == Solver::gram;
    const MatrixView t = rows_.scaled(factor.data());
    const MatrixSource source(gram_side ? t.transposed() : t);
    const DenseTallMatrix<double> tall(source, source.whole()->rows());
    return solve_by_route<double>({tall, needed, context}, gram_side, count == order());
  }

  Matrix<double> matrix_;
  MatrixView rows_;
  Vector<double> factor_;
  std::shared_ptr<Matrix<double>> owned_;
};

}  // namespace lowdim::detail
