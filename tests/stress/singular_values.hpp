#pragma once

// Singular values of matrices that are too large for Jacobi's method to be quick.

#include <algorithm>
#include <cmath>

#include "stress/laws.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

/// Turns x into the unit normal of the mirror that takes it to the first axis, and returns the length that it had.
inline double make_mirror(VectorXd& x) {
  const double length = x.norm();
  if (length < 1e-100) {
    x.setZero();
    return 0;
  }
  x(0) += std::copysign(length, x(0));
  x.normalize();
  return length;
}

/// The diagonal and superdiagonal, interleaved, of a bidiagonal matrix with the singular values of a tall one.
inline VectorXd bidiagonal(MatrixXd A) {
  VectorXd entries(2 * A.cols() - 1);
  for (Index k = 0; k < A.cols(); ++k) {
    const Index height = A.rows() - k;
    const Index width = A.cols() - k - 1;
    VectorXd left = A.col(k).tail(height);
    entries(2 * k) = make_mirror(left);
    if (width == 0) break;
    const auto column = [&](Index j) { return A.col(k + 1 + j).tail(height); };
    for (Index j = 0; j < width; ++j) column(j) -= 2 * left.dot(column(j)) * left;
    VectorXd right = A.row(k).tail(width);
    entries(2 * k + 1) = make_mirror(right);
    VectorXd image = VectorXd::Zero(height);
    for (Index j = 0; j < width; ++j) image += right(j) * column(j);
    for (Index j = 0; j < width; ++j) column(j) -= 2 * right(j) * image;
  }
  return entries;
}

/// Largest first. Beyond a small size, by bisection on the tridiagonal matrix with a zero diagonal whose eigenvalues
/// are plus and minus the singular values.
inline VectorXd quick_singular_values(const MatrixXd& X) {
  const Index count = std::min(X.rows(), X.cols());
  const double unit = X.norm();
  if (unit == 0) return VectorXd::Zero(count);
  if (count <= 48) return singular_values(X);
  const VectorXd squares = bidiagonal((X.rows() < X.cols() ? MatrixXd(X.transpose()) : X) / unit).cwiseAbs2();
  VectorXd values(count);
  // Several values are bisected together, since each division waits for the one before it.
  constexpr Index group = 8;
  using Values = Eigen::Array<double, group, 1>;
  for (Index first = 0; first < count; first += group) {
    const Values position = Values::LinSpaced(0, group - 1) + static_cast<double>(first);
    Values low = Values::Zero();
    for (int halvings = 0; halvings < 58; ++halvings) {
      const Values trial = low + std::ldexp(1.0, -halvings);
      Values pivot = -trial;
      Values above = Values::Zero();
      for (const double square : squares) {
        pivot = -trial - (square + 1e-200) / pivot;
        above += (pivot >= 0).cast<double>();
      }
      low = (above > position).select(trial, low);
    }
    for (Index i = first; i < std::min(first + group, count); ++i) values(i) = unit * low(i - first);
  }
  return values;
}

inline Index rank_above(const VectorXd& singular, double share) {
  return (singular.array() > share * singular(0)).count();
}

}  // namespace lowdim::test
