#pragma once

// Many small symmetric matrices at once. A stack has one matrix in each row, as its lower triangle, so that sums of
// them are products of stacks and a register holds the same entry of several. A stack of one row stands for any number.

#include "lowdim/detail/linalg/algebra.hpp"

namespace lowdim::detail {

/// The columns of a stack of matrices of this order. A leading submatrix is a stack's first columns.
constexpr Index triangle(Index order) { return order * (order + 1) / 2; }

/// The column that holds entry (a, b).
constexpr Index entry(Index a, Index b) { return a >= b ? triangle(a) + b : triangle(b) + a; }

/// A symmetric matrix as a stack of one row.
inline Matrix<double> as_stack(const Matrix<double>& symmetric) {
  Matrix<double> stack(1, triangle(symmetric.rows()));
  for (Index a = 0; a < symmetric.rows(); ++a) {
    for (Index b = 0; b <= a; ++b) stack(0, entry(a, b)) = symmetric(a, b);
  }
  return stack;
}

inline Matrix<double> matrix_at(const Matrix<double>& stack, Index row, Index order) {
  Matrix<double> symmetric(order, order);
  for (Index a = 0; a < order; ++a) {
    for (Index b = 0; b < order; ++b) symmetric(a, b) = stack(row, entry(a, b));
  }
  return symmetric;
}

/// The symmetric sweep operator on the first `swept` pivots, negated. Each lane has a matrix.
struct InvertLoop {
  template <class Cpu>
  LOWDIM_INLINE static void run(double* stack, Index rows, Index order, Index swept, double* pivots, double* scratch) {
    constexpr Index lanes = Cpu::template lanes<double>;
    Index i = 0;
    for (; i + lanes <= rows; i += lanes) invert<lanes>(stack + i, rows, order, swept, pivots + i, scratch);
    for (; i < rows; ++i) invert<1>(stack + i, rows, order, swept, pivots + i, scratch);
  }

  template <Index Count>
  LOWDIM_INLINE static void invert(double* stack, Index stride, Index order, Index swept, double* pivots,
                                   double* scratch) {
    using Register = Lanes<double, Count>;
    double* line = scratch + triangle(order) * Count;
    Register value;
    for (Index t = 0; t < triangle(order); ++t) {
      load_lanes(value, stack + t * stride);
      store_lanes(scratch + t * Count, value);
    }
    for (Index k = 0; k < swept; ++k) {
      for (Index a = 0; a < order; ++a) {
        load_lanes(value, scratch + entry(a, k) * Count);
        store_lanes(line + a * Count, value);
      }
      // Rounding must not make a pivot negative.
      for (Index lane = 0; lane < Count; ++lane) {
        const double least = 1e-15 * std::abs(stack[entry(k, k) * stride + lane]) + 1e-60;
        pivots[k * stride + lane] = line[k * Count + lane] > least ? line[k * Count + lane] : least;
      }
      load_lanes(value, pivots + k * stride);
      const Register inverse = 1 / value;
      for (Index a = 0; a < order; ++a) {
        load_lanes(value, line + a * Count);
        const Register factor = value * inverse;
        double* row = scratch + triangle(a) * Count;
        for (Index b = 0; b <= a && a != k; ++b) {
          Register other;
          load_lanes(value, row + b * Count);
          load_lanes(other, line + b * Count);
          value -= factor * other;
          store_lanes(row + b * Count, value);
        }
        store_lanes(scratch + entry(a, k) * Count, factor);
      }
      value = -inverse;
      store_lanes(scratch + entry(k, k) * Count, value);
    }
    for (Index t = 0; t < triangle(order); ++t) {
      load_lanes(value, scratch + t * Count);
      value = -value;
      store_lanes(stack + t * stride, value);
    }
  }
};

/// Inverts the positive definite matrices in a stack's first columns, and returns their log determinants.
///
/// If they are `bordered`, [A -b; -bᵀ c] becomes [A⁻¹ A⁻¹b; bᵀA⁻¹ bᵀA⁻¹b - c]. That keeps the digits that multiplying b
/// by the inverse would lose.
LOWDIM_LAZY_MATH Vector<double> invert_each(Matrix<double>& stack, Index order, bool bordered = false) {
  const Index size = order + (bordered ? 1 : 0);
  if (size == 0) return Vector<Double>::Zero(stack.rows());
  Matrix<Double> pivots(stack.rows(), size);  // Not `order` columns: with none, the loop would offset a null pointer.
  Vector<Double> scratch((triangle(size) + size) * tile_shape<double>().lanes);
  dispatch<InvertLoop>(stack.data(), stack.rows(), size, order, pivots.data(), scratch.data());
  Vector<Double> logs = Vector<Double>::Zero(stack.rows());
  for (Index k = 0; k < order; k += 4) {
    for (Index next = k + 1; next < std::min(order, k + 4); ++next) pivots.col(k).array() *= pivots.col(next).array();
    for (Index i = 0; i < stack.rows(); ++i) logs(i) += std::log(pivots(i, k));
  }
  return logs;
}

/// Of one positive definite matrix, given by its lower triangle.
LOWDIM_LAZY Matrix<double> invert(const Matrix<double>& symmetric) {
  Matrix<double> stack = as_stack(symmetric);
  invert_each(stack, symmetric.rows());
  return matrix_at(stack, 0, symmetric.rows());
}

/// Each row of `vectors` times its own matrix.
LOWDIM_LAZY_MATH Matrix<double> times_each(const Matrix<double>& stack, const Matrix<double>& vectors) {
  const Index order = vectors.cols();
  if (stack.rows() == 1) return product<double>(vectors, matrix_at(stack, 0, order));
  Matrix<Double> result = Matrix<Double>::Zero(vectors.rows(), order);
  for (Index a = 0; a < order; ++a) {
    for (Index b = 0; b < order; ++b) result.col(a) += stack.col(entry(a, b)).cwiseProduct(vectors.col(b));
  }
  return result;
}

/// Adds vvᵀ to the matrix of each row v of `vectors`.
LOWDIM_LAZY void add_outer_products(Matrix<double>& stack, const Matrix<double>& vectors) {
  for (Index a = 0; a < vectors.cols(); ++a) {
    for (Index b = 0; b <= a; ++b) stack.col(entry(a, b)) += vectors.col(a).cwiseProduct(vectors.col(b));
  }
}

/// Some rows of a stack, with only the rows and columns `kept` of each matrix.
LOWDIM_LAZY_MATH Matrix<double> submatrices(const Matrix<double>& stack, Range rows, const std::vector<Index>& kept) {
  if (stack.rows() == 1) rows = {0, 1};
  const Index* index = kept.data();
  Matrix<Double> result(rows.size, triangle(length_of(kept)));
  for (Index a = 0; a < length_of(kept); ++a) {
    for (Index b = 0; b <= a; ++b)
      result.col(entry(a, b)) = stack.col(entry(index[a], index[b])).segment(rows.start, rows.size);
  }
  return result;
}

/// Replaces each matrix A by RᵀAR.
LOWDIM_LAZY_MATH void change_basis_of_each(Matrix<double>& stack, const Matrix<double>& r) {
  constexpr Index height = 256;
  const Index order = r.rows();
  parallel_ranges(stack.rows(), height, 2 * product_of(stack.rows(), order, order, order), [&](Range rows) {
    auto band = stack.middleRows(rows.start, rows.size);
    Matrix<Double> stacked(rows.size * order, order);
    for (Index a = 0; a < order; ++a) {
      for (Index b = 0; b < order; ++b) stacked.col(b).segment(a * rows.size, rows.size) = band.col(entry(a, b));
    }
    const Matrix<Double> half = product<double>(stacked, r);
    for (Index a = 0; a < order; ++a)
      multiply<double>(into(band.middleCols(triangle(a), a + 1)),
                       MatrixView(half.col(a).data(), rows.size, order, 1, rows.size), r.leftCols(a + 1));
  });
}

}  // namespace lowdim::detail
