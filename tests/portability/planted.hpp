#pragma once

// Two views whose sample covariance is exactly that of a factor model, so every linear estimator has a closed form.

#include <cmath>
#include <numbers>

#include "portability/checks.hpp"

namespace lowdim::test {

/// Cosines of frequencies 1 to `cols`, which are orthonormal and sum to zero.
inline MatrixXd cosines(Index rows, Index cols) {
  return MatrixXd::NullaryExpr(rows, cols, [n = static_cast<double>(rows)](Index i, Index j) {
    return std::sqrt(2 / n) * std::cos(std::numbers::pi * static_cast<double>((2 * i + 1) * (j + 1)) / (2 * n));
  });
}

inline MatrixXd product(const MatrixXd& a, const MatrixXd& b) { return a.lazyProduct(b); }

/// x = V diag(s) z + offset + noise and y = U diag(t) z + offset + noise. Y does not see the third factor.
struct Planted {
  static constexpr Index x_cols = 70;
  static constexpr Index y_cols = 5;
  static constexpr double x_noise = 0.04;  ///< A variance, with the divisor N.
  static constexpr double y_noise = 0.25;

  Eigen::Array3d s{6, 4, 2};
  Eigen::Array3d t{3, 1, 0};
  Eigen::Array3d variances = s.square() + x_noise;
  Eigen::Array3d signal_shares = s.square() / variances;
  Eigen::Array3d correlations = s * t / (variances * (t.square() + y_noise)).sqrt();
  MatrixXd V = cosines(x_cols, 3);
  MatrixXd U = cosines(y_cols, 3);
  double offset;
  MatrixXd X;
  MatrixXd Y;

  Planted(Index rows, double origin) : offset(origin) {
    const MatrixXd draws = cosines(rows, 3 + x_cols + y_cols) * std::sqrt(static_cast<double>(rows));
    X = product(draws.leftCols(3), scaled(V, s).transpose()) + std::sqrt(x_noise) * draws.middleCols(3, x_cols);
    Y = product(draws.leftCols(3), scaled(U, t).transpose()) + std::sqrt(y_noise) * draws.rightCols(y_cols);
    X.array() += offset;
    Y.array() += offset;
  }

  /// Rows projected on V, with each direction multiplied by its gain.
  [[nodiscard]] MatrixXd shrunk(const MatrixXd& rows, const Eigen::Array3d& gains) const {
    return mapped(rows, scaled(V, gains));
  }

  /// Least squares, which is also E[y given x].
  [[nodiscard]] MatrixXd predicted() const { return mapped(X, scaled(U, s * t / variances)); }

  /// A cell's mean given the rest of its row: x - (Px) / P's diagonal, for P = I - V diag(signal_shares) Vᵀ.
  [[nodiscard]] double imputed(Index i, Index j) const {
    const double diagonal = 1 - (V.row(j).transpose().array().square() * signal_shares).sum();
    return X(i, j) - (X(i, j) - shrunk(X.row(i), signal_shares)(0, j)) / diagonal;
  }

 private:
  static MatrixXd scaled(const MatrixXd& columns, const Eigen::Array3d& factors) {
    return columns * factors.matrix().asDiagonal();
  }

  [[nodiscard]] MatrixXd mapped(const MatrixXd& rows, const MatrixXd& directions) const {
    return product(product(rows.array() - offset, V), directions.transpose()).array() + offset;
  }
};

}  // namespace lowdim::test
