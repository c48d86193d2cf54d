#pragma once

// Linear discriminants with equal priors, on the scores of a PLS of the classes' indicators. They need no second look
// at the rows. With each score scaled to a mean square of 1, the scores' covariance is I, and Y's loadings give the
// class means m. The covariance within classes is then I - Σ share mmᵀ = LLᵀ. L is triangular, so the first k
// coordinates of L⁻¹t are the discriminants of the first k components.

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"

namespace lowdim::detail {

class Discriminants {
 public:
  Discriminants() = default;

  /// From Y's loadings and mean, and the scores' mean squares over so many `samples`.
  LOWDIM_LAZY Discriminants(const MatrixView& y_loadings, const Vector<double>& shares, const Vector<double>& squares,
                            double samples)
      : start_(shares.size()) {
    // A class that the training rows lack is never the likeliest.
    for (Index c = 0; c < shares.size(); ++c) start_(c) = shares(c) > 0 ? 0 : -1e300;
    // The pooled covariance has N - C degrees of freedom.
    precision_ = std::max(1.0, samples - as_double(shares.size())) / samples;
    const Index count = squares.size();
    if (count == 0) return;
    const Vector<double> deviations = squares.cwiseSqrt();
    const Vector<double> inverse_shares = inverse_or_zero(shares);
    const Matrix<double> means =
        to_matrix<double>(y_loadings.scaled(deviations.data()).weighted(inverse_shares.data()));
    const Matrix<double> within =
        Matrix<double>::Identity(count, count) - inner(means, MatrixView(means).weighted(shares.data()));
    // Classes that are separated perfectly leave only rounding within them, which the least ridge has to outweigh.
    Matrix<double> ridged = within;
    for (double ridge = 1e-10; ridge < 2; ridge *= 10) {
      ridged.diagonal() = within.diagonal().array() + 2 * ridge;
      if (cholesky(ridged).diagonal().minCoeff() > std::sqrt(ridge)) break;
    }
    whitening_ = inverse_cholesky_factor(std::move(ridged)).transpose();
    centres_ = product<double>(means, whitening_);
    whitening_ = scale_rows(std::move(whitening_), inverse_or_zero(deviations));
  }

  bool is_finite() const { return all_finite(whitening_) && all_finite(centres_); }

  /// Each row's log-likelihood of each class, up to a constant for the row. `visit` is given those of the first 1, 2,
  /// ... `count` components.
  LOWDIM_LAZY Matrix<double> evidence(const MatrixView& scores, Index count,
                                      FunctionRef<void(Index k, const Matrix<double>&)> visit = {}) const {
    const Index rows = scores.rows();
    const Matrix<double> white = scores.cols() > 0 ? product<double>(scores, whitening_) : Matrix<double>();
    Matrix<double> logs = start_.transpose().replicate(rows, 1);
    for (Index k = 0; k < count; ++k) {
      for (Index c = 0; c < logs.cols() && k < white.cols(); ++c) {
        const double centre = centres_(c, k);
        for (Index i = 0; i < rows; ++i) logs(i, c) += precision_ * centre * (white(i, k) - centre / 2);
      }
      if (visit) visit(k, logs);
    }
    return logs;
  }

 private:
  Vector<double> start_;
  double precision_ = 1;
  Matrix<double> whitening_;  ///< Turns a row of scores into L⁻¹t.
  Matrix<double> centres_;    ///< A row for each class, in those coordinates.
};

/// The first class with the most evidence for a row.
inline Index likeliest_class(const Matrix<double>& evidence, Index row) {
  Index best = 0;
  for (Index c = 1; c < evidence.cols(); ++c) best = evidence(row, c) > evidence(row, best) ? c : best;
  return best;
}

LOWDIM_LAZY Matrix<double> class_probabilities(Matrix<double> evidence) {
  for (Index i = 0; i < evidence.rows(); ++i) {
    const double most = evidence(i, likeliest_class(evidence, i));
    double total = 0;
    for (Index c = 0; c < evidence.cols(); ++c) total += evidence(i, c) = std::exp(evidence(i, c) - most);
    for (Index c = 0; c < evidence.cols(); ++c) evidence(i, c) /= total;
  }
  return evidence;
}

}  // namespace lowdim::detail
