#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <Eigen/Core>
#include <concepts>
#include <type_traits>

#include "lowdim/detail/base/compiler.hpp"

static_assert(EIGEN_VERSION_AT_LEAST(3, 4, 0), "lowdim needs Eigen 3.4 or later");

namespace lowdim {

/// The signed type of every size, count and position.
using Index = Eigen::Index;

/// The scalars that a model can have.
template <class T>
concept Real = std::same_as<T, float> || std::same_as<T, double>;

/// The element types that input can have.
template <class T>
concept Numeric = std::is_arithmetic_v<T> || std::same_as<T, Eigen::half> || std::same_as<T, Eigen::bfloat16>;

namespace detail {
template <class Derived>
void take_dense(const Eigen::DenseBase<Derived>&);
}

/// Any dense Eigen matrix, array, map, block or expression of numbers.
template <class T>
concept DenseInput = Numeric<typename T::Scalar> && requires(const T& input) {
  detail::take_dense(input);
};

/// Any sparse Eigen matrix, map, block or expression of numbers.
template <class T>
concept SparseInput = Numeric<typename T::Scalar> && std::same_as<typename T::StorageKind, Eigen::Sparse>;

/// What results are: owning and column-major. Under Eigen's default order `Matrix<double>` is `Eigen::MatrixXd`.
template <class Scalar>
using Matrix = Eigen::Matrix<Scalar, Eigen::Dynamic, Eigen::Dynamic, Eigen::ColMajor>;

/// An owning column, so `Vector<double>` is `Eigen::VectorXd`.
template <class Scalar>
using Vector = Eigen::Matrix<Scalar, Eigen::Dynamic, 1>;

namespace detail {

constexpr Index ceil_div(Index count, Index size) { return (count + size - 1) / size; }

constexpr Index round_up(Index count, Index multiple) { return ceil_div(count, multiple) * multiple; }

template <class Derived>
bool has_shape(const Eigen::EigenBase<Derived>& matrix, Index rows, Index cols = 1) {
  return matrix.rows() == rows && matrix.cols() == cols;
}

/// Resizes a matrix that may hold values. Eigen's `resize`, which assigning an expression of another size also calls,
/// frees first; if allocating then fails, the matrix keeps the freed pointer and frees it again.
template <class Plain>
Plain& resize_safely(Plain& matrix, Index rows, Index cols = 1) {
  if constexpr (Plain::MaxSizeAtCompileTime == Eigen::Dynamic) {
    if (matrix.size() != rows * cols) Plain().swap(matrix);
  }
  matrix.resize(rows, cols);
  return matrix;
}

/// 1 / x for each x above zero, and zero for the others: what has no spread gets no weight.
inline Vector<double> inverse_or_zero(Vector<double> values) {
  for (double& value : values) value = value > 0 ? 1 / value : 0;
  return values;
}

constexpr double as_double(std::integral auto count) { return static_cast<double>(count); }

/// A product of sizes as a double, for counts of operations that could overflow an integer.
constexpr double product_of(std::integral auto... sizes) { return (as_double(sizes) * ...); }

/// A standard container's size as an `Index`, which Eigen may be set to make an `int`.
constexpr Index length_of(const auto& list) { return static_cast<Index>(list.size()); }

}  // namespace detail
}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
