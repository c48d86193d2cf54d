#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "lowdim/core/eigen/divide_and_conquer.hpp"
#include "lowdim/core/eigen/tridiagonalization.hpp"

namespace lowdim::detail {

/// The power of two that brings a positive `magnitude` into [1/2, 1); multiplying by it rounds nothing. Zero gives 1.
inline double unit_scale(double magnitude) {
  int exponent = 0;
  std::frexp(magnitude, &exponent);
  return std::ldexp(1.0, std::min(-exponent, std::numeric_limits<double>::max_exponent - 1));
}

/// All eigenvalues of a symmetric matrix, largest first, and as many leading eigenvectors as are asked for.
template <Real Scalar>
class SymmetricEigensolver {
 public:
  /// Reads the lower triangle, which must be finite and not empty. `tick`, if given, is told the share done.
  explicit SymmetricEigensolver(Matrix<Scalar> lower, FunctionRef<void(double)> tick = {});

  [[nodiscard]] const Vector<Scalar>& values() const { return values_; }

  /// The eigenvectors of the first `count` values, as columns.
  [[nodiscard]] Matrix<Scalar> vectors(Index count) const;

  [[nodiscard]] Matrix<Scalar> vectors() const { return vectors(values_.size()); }

 private:
  /// Scales the lower triangle so that its largest entry is about 1, and returns the factor.
  static Scalar normalize(Matrix<Scalar>& lower) {
    const Index n = lower.rows();
    Scalar largest = 0;
    for (Index j = 0; j < n; ++j) largest = std::max(largest, lower.col(j).tail(n - j).cwiseAbs().maxCoeff());
    const auto factor = static_cast<Scalar>(unit_scale(largest));
    for (Index j = 0; j < n; ++j) lower.col(j).tail(n - j) *= factor;
    return factor;
  }

  Scalar factor_;
  Tridiagonalization<Scalar> reduced_;
  DivideAndConquer<Scalar> tridiagonal_;
  Vector<Index> order_;
  Vector<Scalar> values_;
};

template <Real Scalar>
SymmetricEigensolver<Scalar>::SymmetricEigensolver(Matrix<Scalar> lower, FunctionRef<void(double)> tick)
    : factor_(normalize(lower)),
      reduced_(std::move(lower), tick),
      tridiagonal_(reduced_.diagonal(), reduced_.subdiagonal()),
      order_(reduced_.diagonal().size()),
      values_(order_.size()) {
  const Vector<Scalar>& unsorted = tridiagonal_.values();
  std::iota(order_.data(), order_.data() + order_.size(), Index{0});
  std::sort(order_.data(), order_.data() + order_.size(),
            [&](Index a, Index b) { return unsorted(a) != unsorted(b) ? unsorted(a) > unsorted(b) : a < b; });
  for (Index i = 0; i < order_.size(); ++i) values_(i) = unsorted(order_(i)) / factor_;
}

template <Real Scalar>
Matrix<Scalar> SymmetricEigensolver<Scalar>::vectors(Index count) const {
  Matrix<Scalar> leading = allocate<Scalar>(order_.size(), count);
  for (Index j = 0; j < count; ++j) leading.col(j) = tridiagonal_.vectors().col(order_(j));
  reduced_.apply_q(leading);
  return leading;
}

}  // namespace lowdim::detail
