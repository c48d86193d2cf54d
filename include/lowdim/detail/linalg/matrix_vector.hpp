#pragma once

// Products with one vector. Each element of the matrix is used once, so packing it would only double the cost.

#include <cstring>

#include "lowdim/detail/simd/lanes.hpp"

namespace lowdim::detail {

/// One sweep over the columns a_j of a column-major matrix, which does either or both of
/// dots[j] += a_j · x and sum += a_j * weights[j]. Doing both is the product with a symmetric matrix.
template <Real Scalar>
struct ColumnSweep {
  const Scalar* matrix;
  Index rows;
  Index cols;
  Index col_stride;
  const Scalar* x = nullptr;
  Scalar* dots = nullptr;
  const Scalar* weights = nullptr;
  Scalar* sum = nullptr;
};

template <Real Scalar, bool Dots, bool Sum>
struct ColumnSweepLoop {
  template <class Cpu, Index Columns>
  LOWDIM_INLINE static void sweep(const ColumnSweep<Scalar>& job, Index first) {
    using Register = Simd<Cpu, Scalar>;
    constexpr Index lanes = Cpu::template lanes<Scalar>;
    const Scalar* a = job.matrix + first * job.col_stride;
    Register dots[Columns] = {};
    Scalar weights[Columns] = {};
    if constexpr (Sum) std::memcpy(weights, job.weights + first, sizeof weights);
    const Index whole = job.rows / lanes * lanes;
    for (Index i = 0; i < whole; i += lanes) step<Columns>(job, a, i, weights, dots);
    Scalar rest[Columns] = {};
    for (Index i = whole; i < job.rows; ++i) step<Columns>(job, a, i, weights, rest);
    if constexpr (Dots) {
      LOWDIM_UNROLL
      for (Index j = 0; j < Columns; ++j) job.dots[first + j] += rest[j] + sum_lanes<Scalar, lanes>(dots[j]);
    }
  }

  /// `Value` is a register of rows or a single one.
  template <Index Columns, class Value>
  LOWDIM_INLINE static void step(const ColumnSweep<Scalar>& job, const Scalar* a, Index i, const Scalar* weights,
                                 Value* dots) {
    Value x{};
    Value sum{};
    if constexpr (Dots) load_lanes(x, job.x + i);
    if constexpr (Sum) load_lanes(sum, job.sum + i);
    LOWDIM_UNROLL
    for (Index j = 0; j < Columns; ++j) {
      Value column;
      load_lanes(column, a + j * job.col_stride + i);
      if constexpr (Dots) dots[j] += column * x;
      if constexpr (Sum) sum += column * weights[j];
    }
    if constexpr (Sum) store_lanes(job.sum + i, sum);
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const ColumnSweep<Scalar> job) {
    constexpr Index group = 4;
    Index j = 0;
    for (; j + group <= job.cols; j += group) sweep<Cpu, group>(job, j);
    for (; j < job.cols; ++j) sweep<Cpu, 1>(job, j);
  }
};

/// y += Aᵀx, for a column-major A.
template <Real Scalar>
LOWDIM_OUTLINE void add_column_dots(const Scalar* a, Index rows, Index cols, Index col_stride, const Scalar* x,
                                    Scalar* y) {
  dispatch<ColumnSweepLoop<Scalar, true, false>>(ColumnSweep<Scalar>{a, rows, cols, col_stride, x, y});
}

// Steps on contiguous values. Each is one Eigen expression for all its callers, since users pay to compile every other.
template <Real Scalar>
LOWDIM_OUTLINE Vector<Scalar> to_vector(const Scalar* x, Index count) {
  Vector<Scalar> copy(count);
  std::copy_n(x, count, copy.data());
  return copy;
}

template <Real Scalar>
LOWDIM_OUTLINE Scalar dot(const Scalar* x, const Scalar* y, Index count) {
  return Vector<Scalar>::Map(x, count).dot(Vector<Scalar>::Map(y, count));
}

template <Real Scalar>
LOWDIM_OUTLINE void scale_values(Scalar* x, Index count, Scalar factor) {
  Vector<Scalar>::Map(x, count) *= factor;
}

template <Real Scalar>
LOWDIM_OUTLINE Scalar largest_magnitude(const Scalar* x, Index count) {
  return Vector<Scalar>::Map(x, count).cwiseAbs().maxCoeff();
}

template <Real Scalar>
LOWDIM_OUTLINE void add_multiple(Scalar* y, Scalar factor, const Scalar* x, Index count) {
  Vector<Scalar>::Map(y, count) += factor * Vector<Scalar>::Map(x, count);
}

/// y += Ax, for a column-major A.
template <Real Scalar>
LOWDIM_OUTLINE void add_weighted_columns(const Scalar* a, Index rows, Index cols, Index col_stride, const Scalar* x,
                                         Scalar* y) {
  dispatch<ColumnSweepLoop<Scalar, false, true>>(
      ColumnSweep<Scalar>{a, rows, cols, col_stride, nullptr, nullptr, x, y});
}

/// y += Sx, where S is symmetric of order n and zero but for columns first .. last - 1 of the lower triangle of
/// `a`, and their mirror image. Cutting the columns into such runs shares a product among threads.
template <Real Scalar>
void add_symmetric_columns(const Scalar* a, Index n, Index col_stride, Index first, Index last, const Scalar* x,
                           Scalar* y) {
  constexpr Index group = 4;
  for (Index start = first; start < last; start += group) {
    const Index end = std::min(start + group, last);
    for (Index j = start; j < end; ++j) {
      const Scalar* column = a + j * col_stride;
      y[j] += column[j] * x[j];
      for (Index i = j + 1; i < end; ++i) {
        y[i] += column[i] * x[j];
        y[j] += column[i] * x[i];
      }
    }
    dispatch<ColumnSweepLoop<Scalar, true, true>>(ColumnSweep<Scalar>{
        a + start * col_stride + end, n - end, end - start, col_stride, x + end, y + start, x + start, y + end});
  }
}

}  // namespace lowdim::detail
