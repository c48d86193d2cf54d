#pragma once

// Small operations on matrices of doubles, each compiled once.

#include "lowdim/detail/linalg/cholesky.hpp"
#include "lowdim/detail/linalg/product.hpp"

// `LOWDIM_LAZY` for a function with many Eigen expressions. A compiler instantiates their classes at every include if
// it knows their types, so such functions, and class templates like them, call double `Double`.
#define LOWDIM_LAZY_MATH template <class Double = double>

namespace lowdim::detail {

/// The dot product of each row of `a` with that of `b`.
LOWDIM_LAZY_MATH Vector<double> row_dots(const Matrix<double>& a, const Matrix<double>& b) {
  Vector<Double> dots = Vector<Double>::Zero(a.rows());
  for (Index k = 0; k < a.cols(); ++k) dots += a.col(k).cwiseProduct(b.col(k));
  return dots;
}

/// diag(factors) * matrix.
LOWDIM_LAZY Matrix<double> scale_rows(Matrix<double> matrix, const Vector<double>& factors) {
  matrix.array().colwise() *= factors.array();
  return matrix;
}

/// AᵀB.
LOWDIM_LAZY Matrix<double> inner(const MatrixView& a, const MatrixView& b) {
  return product<double>(a.transposed(), b);
}

/// ABᵀ.
LOWDIM_LAZY Matrix<double> outer(const MatrixView& a, const MatrixView& b) {
  return product<double>(a, b.transposed());
}

LOWDIM_LAZY Matrix<double> gather_rows(const Matrix<double>& matrix, const std::vector<Index>& rows) {
  Matrix<double> result(length_of(rows), matrix.cols());
  double* to = result.data();
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (const Index i : rows) *to++ = matrix(i, j);
  }
  return result;
}

/// The reverse of `gather_rows`, into so many rows of zeros.
LOWDIM_LAZY_MATH Matrix<double> spread_rows(const Matrix<double>& values, const std::vector<Index>& rows, Index count) {
  Matrix<Double> result = Matrix<Double>::Zero(count, values.cols());
  for (Index k = 0; const Index i : rows) result.row(i) = values.row(k++);
  return result;
}

LOWDIM_LAZY_MATH Matrix<double> gather_columns(const Matrix<double>& matrix, Range rows,
                                               const std::vector<Index>& columns) {
  Matrix<Double> result(rows.size, length_of(columns));
  for (Index k = 0; const Index j : columns) result.col(k++) = matrix.col(j).segment(rows.start, rows.size);
  return result;
}

/// The reverse of `gather_columns`.
LOWDIM_LAZY void scatter_columns(Matrix<double>& matrix, Range rows, const std::vector<Index>& columns,
                                 const Matrix<double>& values) {
  for (Index k = 0; const Index j : columns) matrix.col(j).segment(rows.start, rows.size) = values.col(k++);
}

/// start, start + 1, ... as a list.
inline std::vector<Index> indices_of(Range range) {
  std::vector<Index> indices;
  for (Index i = range.start; i < range.end(); ++i) indices.push_back(i);
  return indices;
}

/// B A⁻¹ for a positive definite A, by substitution in its Cholesky factor.
LOWDIM_LAZY_MATH Matrix<double> divide(Matrix<double> b, const Matrix<double>& a) {
  const Matrix<Double> root = cholesky(a);
  const Vector<Double> inverse = inverse_or_zero(root.diagonal());
  for (Index j = 0; j < b.cols(); ++j) {
    for (Index k = 0; k < j; ++k) b.col(j) -= root(j, k) * b.col(k);
    b.col(j) *= inverse(j);
  }
  for (Index j = b.cols(); j-- > 0;) {
    for (Index k = j + 1; k < b.cols(); ++k) b.col(j) -= root(k, j) * b.col(k);
    b.col(j) *= inverse(j);
  }
  return b;
}

}  // namespace lowdim::detail
