#pragma once

#include "lowdim/detail/covariance/covariance.hpp"
#include "lowdim/detail/linalg/algebra.hpp"

namespace lowdim::detail {

/// Y regressed on X's leading principal components, which tells how many directions of X a prediction needs. The
/// components do not depend on Y, so the error on new rows follows from that on the training rows, with nothing held
/// out.
template <class Double = double>
class PrincipalRegression {
 public:
  /// `joint` is the kept operator of [X Y], and `y_total` the trace of its block of Y.
  PrincipalRegression(const Covariance<>& joint, Index x_cols, double y_total, double samples)
      : joint_(joint), y_{x_cols, joint.width() - x_cols}, y_total_(y_total), samples_(samples) {
    // Beyond two thirds of the samples, too few degrees of freedom are left to measure an error.
    const auto spare = static_cast<Index>(std::min(2 * (samples - 2) / 3, as_double(largest_dense_order / 4)));
    const Index most = std::max<Index>(1, std::min({x_cols, joint.order(), spare}));
    Vector<Double> only_x = Vector<Double>::Zero(joint.width());
    only_x.head(x_cols).setOnes();
    // Up to an order of 500, all the pairs cost little more than a few.
    for (Index size = joint.order() <= 500 ? most : std::min<Index>(most, 24);; size = std::min(most, 3 * size)) {
      const Eigenpairs pairs = joint.leading(only_x, size);
      const Vector<Double> inverse = inverse_or_zero(pairs.values.cwiseSqrt());
      directions_ = to_matrix<double>(MatrixView(pairs.vectors).scaled(inverse.data()));
      explained_ = joint.times(directions_).bottomRows(y_.size);
      errors_.resize(size);
      double left = y_total;
      for (Index k = 0; k < size; ++k) {
        left -= explained_.col(k).squaredNorm();
        // Hocking's Sp, the expected error of a regression on k + 1 random regressors, up to a constant.
        const double degrees = std::max(samples - as_double(k) - 2, 2.0);
        errors_(k) = std::max(left, 1e-13 * y_total) / degrees / (degrees - 1);
      }
      choose();
      if (size == most || 3 * count_ <= 2 * size) return;
    }
  }

  /// Sp trusts normal rows. A component that rests on a few real ones fits them, and predicts new rows wildly. This
  /// leaves each of the operator's `rows` out in turn: its error is then e / (1 - h), for its residual e and leverage
  /// h. If fewer components are a tenth better by that measure, it takes the place of Sp, and the result is true.
  bool is_overruled_by(const Batch& rows) {
    Matrix<Double> scores(rows.rows(), count_);
    rows.times<double>(into(scores), directions_.leftCols(count_));
    Matrix<Double> left = to_matrix<double>(rows.y);
    Vector<Double> spare = Vector<Double>::Constant(rows.rows(), 1 - 1 / samples_);
    Vector<Double> errors(count_);
    for (Index k = 0; k < count_; ++k) {
      for (Index j = 0; j < y_.size; ++j) add_multiple(&left(0, j), -explained_(j, k), &scores(0, k), rows.rows());
      spare = (spare - scores.col(k).cwiseAbs2()).cwiseMax(1e-6);
      errors(k) = std::max(left.rowwise().squaredNorm().cwiseQuotient(spare.cwiseAbs2()).sum(), 1e-13 * y_total_);
    }
    is_overruled_ = errors(count_ - 1) > a_tenth_worse * errors.minCoeff();
    if (is_overruled_) errors_ = std::move(errors), choose();
    return is_overruled_;
  }

  /// The fewest components that predict as well as any.
  Index count() const { return count_; }

  /// What they leave of `y_total`.
  double residual() const { return std::max(0.0, y_total_ - explained_.leftCols(count_).squaredNorm()); }

  /// Whether least squares on all of X is expected to be within a tenth of their root mean squared error.
  bool needs_no_reduction() const {
    if (is_overruled_) return false;
    if (errors_.size() == y_.start) return errors_(y_.start - 1) <= a_tenth_worse * errors_(count_ - 1);
    return samples_ > 6 * as_double(y_.start);
  }

  /// How many combinations of Y the first `used` components predict, and how many factors they leave in Y. Each must
  /// stand a fifth above the edge of the spectrum of noise of its shape.
  struct Ranks {
    Index shared;
    Index left;
  };

  Ranks ranks(Index used) const {
    used = std::min(used, explained_.cols());
    if (y_.size == 1) return {1, 0};
    const double degrees = std::max(1.0, samples_ - 1 - as_double(used));
    const auto edge = [](double rows, Index cols) { return 1.2 * std::pow(std::sqrt(rows) + std::sqrt(cols), 2); };
    Matrix<Double> fitted = explained_.leftCols(used);
    const double noise = std::max(y_total_ - fitted.squaredNorm(), 1e-13 * y_total_) / as_double(y_.size);
    Vector<Double> only_y = Vector<Double>::Zero(joint_.width());
    only_y.tail(y_.size).setOnes();
    if (4 * as_double(y_.size) > degrees || y_.size > 500) {
      // The residuals' covariance is poorly known, so their variance counts as the same in all directions.
      const Vector<Double> values = SymmetricEigensolver<double>(inner(fitted, fitted)).values();
      const Index shared = std::max<Index>(1, count_above(values, edge(as_double(used), y_.size) * noise / degrees));
      const Vector<Double> own = joint_.leading(only_y, std::min(y_.size, shared + 24)).values;
      return {shared, std::max<Index>(0, count_above(own, edge(degrees, y_.size) * noise / degrees) - shared)};
    }
    Matrix<Double> picks = Matrix<Double>::Zero(joint_.width(), y_.size);
    picks.bottomRows(y_.size).setIdentity();
    const SymmetricEigensolver<double> left(joint_.times(picks).bottomRows(y_.size) - outer(fitted, fitted));
    const Vector<Double> variances = left.values().cwiseMax(1e-13 * y_total_);
    fitted = scale_rows(inner(left.vectors(), fitted), variances.cwiseSqrt().cwiseInverse());
    const Index shared = count_above(SymmetricEigensolver<double>(outer(fitted, fitted)).values(),
                                     edge(as_double(used), y_.size) / degrees);
    Index factors = 0;
    while (variances(factors) > edge(degrees, y_.size - factors) / degrees * variances.tail(y_.size - factors).mean())
      ++factors;
    return {std::max<Index>(1, shared), factors};
  }

 private:
  static constexpr double a_tenth_worse = 1.21;  ///< In squared error.

  void choose() {
    // A useless component lowers the error by 4 / N in about one case in seventy.
    const double enough = errors_.minCoeff() * (1 + 4 / samples_);
    for (count_ = 1; errors_(count_ - 1) > enough;) ++count_;
  }

  const Covariance<>& joint_;
  Range y_;
  double y_total_;
  double samples_;
  Matrix<Double> directions_;  ///< Of the components, scaled to give them unit variance.
  Matrix<Double> explained_;   ///< The covariance of Y with each.
  Vector<Double> errors_;
  Index count_ = 1;
  bool is_overruled_ = false;
};

}  // namespace lowdim::detail
