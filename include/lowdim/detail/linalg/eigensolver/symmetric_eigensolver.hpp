#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/divide_and_conquer.hpp"
#include "lowdim/detail/linalg/eigensolver/jacobi.hpp"
#include "lowdim/detail/linalg/eigensolver/reflectors.hpp"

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
  LOWDIM_OUTLINE explicit SymmetricEigensolver(Matrix<Scalar> lower, FunctionRef<void(double)> tick = {})
      : order_(lower.rows()), values_(lower.rows()) {
    const Scalar factor = normalize(lower);
    if (lower.rows() <= largest_jacobi_order) {
      unsorted_vectors_ = diagonalize(lower);
      sort(lower.data(), lower.rows() + 1, factor);
      return;
    }
    reduced_.emplace(std::move(lower), tick);
    DivideAndConquer<Scalar> tridiagonal(reduced_->diagonal, reduced_->subdiagonal);
    sort(tridiagonal.values.data(), 1, factor);
    unsorted_vectors_ = std::move(tridiagonal.vectors);
  }

  const Vector<Scalar>& values() const { return values_; }

  /// The eigenvectors of the first `count` values, as columns.
  LOWDIM_OUTLINE Matrix<Scalar> vectors(Index count) const {
    const Index n = order_.size();
    Matrix<Scalar> leading = allocate<Scalar>(n, count);
    for (Index j = 0; j < count; ++j) std::copy_n(&unsorted_vectors_(0, order_(j)), n, &leading(0, j));
    if (reduced_) reduced_->apply_q(leading);
    return leading;
  }

  Matrix<Scalar> vectors() const { return vectors(values_.size()); }

 private:
  /// Scales the lower triangle so that its largest entry is about 1, and returns the factor.
  static Scalar normalize(Matrix<Scalar>& lower) {
    const Index n = lower.rows();
    Scalar largest = 0;
    for (Index j = 0; j < n; ++j) largest = std::max(largest, largest_magnitude(&lower(j, j), n - j));
    const auto factor = static_cast<Scalar>(unit_scale(largest));
    for (Index j = 0; j < n; ++j) scale_values(&lower(j, j), n - j, factor);
    return factor;
  }

  void sort(const Scalar* unsorted, Index stride, Scalar factor) {
    const auto value = [&](Index i) { return unsorted[i * stride]; };
    std::iota(order_.data(), order_.data() + order_.size(), Index{0});
    std::sort(order_.data(), order_.data() + order_.size(),
              [&](Index a, Index b) { return value(a) != value(b) ? value(a) > value(b) : a < b; });
    for (Index i = 0; i < order_.size(); ++i) values_(i) = value(order_(i)) / factor;
  }

  std::optional<Tridiagonalization<Scalar>> reduced_;
  Matrix<Scalar> unsorted_vectors_;  ///< Of the tridiagonal matrix, if there is one.
  Vector<Index> order_;
  Vector<Scalar> values_;
};

}  // namespace lowdim::detail
