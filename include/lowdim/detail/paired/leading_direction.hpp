#pragma once

// The first left singular vector of a matrix M, which PLS needs for each component and CCA for each ridge or
// permutation that it tries.

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// The unit eigenvector of the largest eigenvalue of a positive semi-definite tridiagonal T of order n, whose entries
/// `beside` the diagonal are positive. A shift s lies above that eigenvalue just if sI - T has positive pivots, so
/// bisection finds the least such s, and inverse iteration with those pivots the vector.
LOWDIM_LAZY Vector<double> top_of_tridiagonal(const double* diagonal, const double* beside, Index n) {
  Vector<double> pivots(n);
  const auto is_above = [&](double shift) {
    for (Index i = 0; i < n; ++i) {
      pivots(i) = shift - diagonal[i] - (i > 0 ? beside[i - 1] * beside[i - 1] / pivots(i - 1) : 0);
      if (pivots(i) <= 0) return false;
    }
    return true;
  };
  double low = largest_magnitude(diagonal, n);
  if (low == 0) return Vector<double>::Unit(n, 0);
  double high = 4 * low;
  for (int step = 0; step < 52; ++step) (is_above((low + high) / 2) ? high : low) = (low + high) / 2;
  Vector<double> vector = Vector<double>::Constant(n, 1);
  for (int step = 0; step < 3 && is_above(high * (1 + 1e-15)); ++step) {
    for (Index i = 1; i < n; ++i) vector(i) += beside[i - 1] / pivots(i - 1) * vector(i - 1);
    for (Index i = n - 1; i >= 0; --i)
      vector(i) = (vector(i) + (i + 1 < n ? beside[i] * vector(i + 1) : 0)) / pivots(i);
    scale_values(vector.data(), n, 1 / std::sqrt(dot(vector.data(), vector.data(), n)));
  }
  return vector;
}

/// The first eigenvector of a positive semi-definite matrix that is given by its lower triangle, by Lanczos's
/// iteration. It is called too often for the block solver's set-up to pay.
LOWDIM_LAZY Matrix<double> first_eigenvector(const Matrix<double>& lower, std::uint64_t seed) {
  const Index n = lower.cols();
  Matrix<double> basis(n, std::min<Index>(n, 64));
  Vector<double> diagonal(n);
  Vector<double> beside(n);
  Vector<double> parts(n);
  Matrix<double> next = Random(seed).normal(n, 1);
  double length = std::sqrt(dot(next.data(), next.data(), n));
  for (Index size = 1;; ++size) {
    if (size > basis.cols()) basis.conservativeResize(n, std::min(n, 2 * size));
    scale_values(next.data(), n, 1 / length);
    std::copy_n(next.data(), n, &basis(0, size - 1));
    next.setZero();
    add_symmetric_columns(lower.data(), n, n, 0, n, &basis(0, size - 1), next.data());
    diagonal(size - 1) = dot(&basis(0, size - 1), next.data(), n);
    for (int round = 0; round < 2; ++round) {
      std::fill_n(parts.data(), size, 0.0);
      add_column_dots(basis.data(), n, size, n, next.data(), parts.data());
      scale_values(parts.data(), size, -1.0);
      add_weighted_columns(basis.data(), n, size, n, parts.data(), next.data());
    }
    length = beside(size - 1) = std::sqrt(dot(next.data(), next.data(), n));
    // The residual of the best vector so far is its last coordinate times that length.
    const double rounding = 1e-15 * largest_magnitude(diagonal.data(), size);
    if (size % 12 != 0 && size < n && length > rounding) continue;
    const Vector<double> best = top_of_tridiagonal(diagonal.data(), beside.data(), size);
    if (size == n || length * best(size - 1) <= rounding)
      return product<double>(MatrixView(basis).col_range({0, size}), best);
  }
}

/// Finds it from MᵀM, or from MMᵀ if that is smaller, and can keep that square up to date as M changes.
class LeadingDirection {
 public:
  explicit LeadingDirection(std::uint64_t seed) : seed_(seed) {}

  /// A unit column, or zeros if M is zero. `is_followed` says that `subtract` was told of every change since last time.
  LOWDIM_LAZY Matrix<double> of(const Matrix<double>& m, bool is_followed = false) {
    const MatrixView tall = m.rows() < m.cols() ? MatrixView(m).transposed() : MatrixView(m);
    is_followed = is_followed && lower_.size() > 0;
    if (!is_followed) {
      lower_ = Matrix<double>();
      const double largest = largest_magnitude(m.data(), m.size());
      if (largest == 0) return Matrix<double>::Zero(m.rows(), 1);
      scale_ = unit_scale(largest);
      if (m.cols() == 1) return unit(m);
      const Vector<double> scales = Vector<double>::Constant(tall.cols(), scale_);
      lower_ = Matrix<double>::Zero(tall.cols(), tall.cols());
      cross_product<double>(into(lower_), tall.scaled(scales.data()));
    }
    // Ending on a product with M gives each entry the accuracy of its own row.
    Matrix<double> right = first_eigenvector(lower_, seed_);
    if (m.rows() < m.cols()) right = unit(product<double>(tall, right));
    const Matrix<double> left = product<double>(m, right);
    // The square keeps the rounding of when it was formed, so it is formed again once the singular value has halved.
    const Matrix<double> direction = unit(left);
    const double value = scale_ * dot(direction.data(), left.data(), left.size());
    if (!is_followed) formed_at_ = value;
    return value < formed_at_ / 2 ? of(m) : direction;
  }

  /// M is about to lose abᵀ. Its square loses bcᵀ + cbᵀ, with c = Mᵀa - aᵀa b / 2.
  LOWDIM_LAZY void subtract(const Matrix<double>& m, Matrix<double> a, Matrix<double> b) {
    if (lower_.size() == 0) return;
    const bool is_wide = m.rows() < m.cols();
    if (is_wide) a.swap(b);
    const double size = largest_magnitude(a.data(), a.size());
    scale_values(a.data(), a.size(), unit_scale(size));
    scale_values(b.data(), b.size(), scale_ / unit_scale(size));
    Matrix<double> c = product<double>(is_wide ? MatrixView(m) : MatrixView(m).transposed(), a);
    const Index n = c.size();
    scale_values(c.data(), n, scale_);
    add_multiple(c.data(), -dot(a.data(), a.data(), a.size()) / 2, b.data(), n);
    for (Index j = 0; j < n; ++j) {
      add_multiple(&lower_(j, j), -c(j), &b(j), n - j);
      add_multiple(&lower_(j, j), -b(j), &c(j), n - j);
    }
  }

 private:
  LOWDIM_LAZY Matrix<double> unit(Matrix<double> column) const {
    scale_values(column.data(), column.size(), scale_);
    const double length = std::sqrt(dot(column.data(), column.data(), column.size()));
    scale_values(column.data(), column.size(), length > 0 ? 1 / length : 0);
    return column;
  }

  std::uint64_t seed_;
  double scale_ = 1;      ///< A power of two that keeps the square in range.
  Matrix<double> lower_;  ///< Of the scaled square.
  double formed_at_ = 0;  ///< The scaled singular value when it was formed.
};

}  // namespace lowdim::detail
