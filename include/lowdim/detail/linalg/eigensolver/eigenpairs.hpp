#pragma once

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// Σ λ, Σ λ² and Σ λ³ over some eigenvalues.
struct PowerSums {
  double first = 0;
  double second = 0;
  double third = 0;

  /// The powers of a single eigenvalue.
  static PowerSums of(double value) { return {value, value * value, value * value * value}; }

  void operator+=(const PowerSums& other) { *this = {first + other.first, second + other.second, third + other.third}; }

  /// With each value times `factor`.
  PowerSums scaled(double factor) const {
    return {first * factor, second * factor * factor, third * factor * factor * factor};
  }
};

/// Leading eigenvalues, largest first, and eigenvectors for the first so many of them.
struct Eigenpairs {
  Vector<double> values;
  Matrix<double> vectors;
  PowerSums later = {};          ///< An estimate for the eigenvalues that `values` lacks.
  Vector<double> diagonal = {};  ///< Of the matrix, if it is a Gram matrix that was formed.
};

/// What arithmetic in one scalar can tell apart. All but `relative` are shares of the largest eigenvalue.
struct Precision {
  double residual;    ///< The default bound on ‖Av - λv‖.
  double relative;    ///< The bound on the same, as a share of λ itself.
  double rounding;    ///< The noise in the eigenvalues of a squared matrix, TᵀT.
  double resolution;  ///< Above this, that noise is harmless. Smaller eigenvalues are found again from T itself.
  double null;        ///< The noise that then remains. Smaller eigenvalues are zero.
};

template <Real Scalar>
inline constexpr Precision precision_of = sizeof(Scalar) == 8 ? Precision{1e-10, 5e-7, 1e-14, 1e-7, 1e-22}
                                                              : Precision{3e-6, 5e-4, 2e-7, 1e-3, 1e-10};

/// How many leading eigenpairs are needed, at least, given the eigenvalues known so far, which may be none.
using PairsNeeded = FunctionRef<Index(const Vector<double>& known)>;

/// How many of the `values` are above `level`.
template <class Derived>
Index count_above(const Eigen::MatrixBase<Derived>& values, double level) {
  Index count = 0;
  for (Index i = 0; i < values.size(); ++i) count += values.coeff(i) > level ? 1 : 0;
  return count;
}

}  // namespace lowdim::detail
