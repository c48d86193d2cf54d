#pragma once

// Views for the paired tests, and oracles that share no code with the library.

#include <Eigen/QR>
#include <array>
#include <cstdint>
#include <string>

#include "csv.hpp"
#include "lowdim/cca.hpp"
#include "lowdim/pls.hpp"
#include "support/catch.hpp"
#include "support/notes.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

struct Views {
  MatrixXd X;
  MatrixXd Y;
};

inline constexpr std::array pls_routes{Solver::covariance, Solver::gram, Solver::iterative};
inline constexpr std::array cca_routes{Solver::covariance, Solver::gram};

/// Three shared factors, unit noise and an offset.
inline Views related_views(Index rows, Index x_cols, Index y_cols, std::uint64_t seed) {
  const MatrixXd factors = normal(rows, 3, seed);
  return {(times(factors, normal(3, x_cols, seed + 1)) + normal(rows, x_cols, seed + 2)).array() + 4,
          (times(factors, normal(3, y_cols, seed + 3)) + normal(rows, y_cols, seed + 4)).array() - 2};
}

inline MatrixXd reference(const std::string& name) { return read_csv("tests/data/reference/" + name + ".csv").values; }

inline const MatrixXd& digit_pixels() {
  static const MatrixXd pixels = read_csv("examples/data/digits.csv").values;
  return pixels;
}

/// The fitted values of least squares with an intercept.
inline MatrixXd least_squares(const MatrixXd& X, const MatrixXd& Y) {
  const MatrixXd Xc = centred(X, true);
  Eigen::ColPivHouseholderQR<MatrixXd> qr(Xc);
  const MatrixXd basis = MatrixXd(qr.householderQ()).leftCols(qr.setThreshold(1e-11).rank());
  return times(basis, times(basis.transpose(), centred(Y))).rowwise() + Y.colwise().mean();
}

/// The correlations of A's columns with B's.
inline MatrixXd correlation(const MatrixXd& A, const MatrixXd& B) {
  return times(centred(A, true).transpose(), centred(B, true)) / static_cast<double>(A.rows() - 1);
}

/// The fitted values of NIPALS for one response, which deflates X and y, in long double.
inline VectorXd nipals(const MatrixXd& X, const VectorXd& y, Index count) {
  using Long = Vector<long double>;
  Matrix<long double> E = X.cast<long double>();
  for (auto column : E.colwise()) column.array() -= column.mean();
  Long residual = y.cast<long double>().array() - y.cast<long double>().mean();
  for (Index i = 0; i < count; ++i) {
    Long t = Long::Zero(E.rows());
    for (const auto& column : E.colwise()) t += column * column.dot(residual);
    t.normalize();
    for (auto column : E.colwise()) column -= t * t.dot(column);
    residual -= t * t.dot(residual);
  }
  return y - residual.cast<double>();
}

}  // namespace lowdim::test
