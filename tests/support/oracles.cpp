#include <Eigen/Eigenvalues>
#include <Eigen/QR>
#include <Eigen/SVD>
#include <cmath>

#include "lowdim/detail/base/random.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

using Eigen::MatrixXd;
using Eigen::VectorXd;

MatrixXd normal(Index rows, Index cols, std::uint64_t seed) { return detail::Random(seed).normal(rows, cols); }

MatrixXd orthonormal(Index rows, Index cols, std::uint64_t seed, bool centred) {
  MatrixXd draws = normal(rows, cols + (centred ? 1 : 0), seed);
  if (centred) draws.col(0).setOnes();
  const MatrixXd q = Eigen::HouseholderQR<MatrixXd>(draws).householderQ() * MatrixXd::Identity(rows, draws.cols());
  return q.rightCols(cols);
}

MatrixXd with_singular_values(Index rows, Index cols, const VectorXd& values, std::uint64_t seed) {
  return times(orthonormal(rows, values.size(), seed, true) * values.asDiagonal(),
               orthonormal(cols, values.size(), seed + 1).transpose());
}

VectorXd geometric(Index count, double last) {
  if (count == 1) return VectorXd::Ones(1);
  return VectorXd::LinSpaced(count, 0, std::log(last)).array().exp();
}

MatrixXd times(const MatrixXd& a, const MatrixXd& b) { return a * b; }

MatrixXd centred(const MatrixXd& X, bool standardize) {
  MatrixXd result(X.rows(), X.cols());
  for (Index j = 0; j < X.cols(); ++j) {
    Eigen::ArrayX<long double> column = X.col(j).cast<long double>().array() - X(0, j);
    column -= column.mean();
    const long double deviation = std::sqrt(column.square().sum() / static_cast<long double>(X.rows() - 1));
    if (standardize && deviation > 0) column /= deviation;
    result.col(j) = column.cast<double>();
  }
  return result;
}

VectorXd singular_values(const MatrixXd& X) { return Eigen::JacobiSVD<MatrixXd>(X).singularValues(); }

VectorXd eigenvalues(const MatrixXd& symmetric) {
  return Eigen::SelfAdjointEigenSolver<MatrixXd>(symmetric, Eigen::EigenvaluesOnly).eigenvalues().reverse();
}

double orthonormality_error(const MatrixXd& W) {
  return (times(W.transpose(), W) - MatrixXd::Identity(W.cols(), W.cols())).cwiseAbs().maxCoeff<Eigen::PropagateNaN>();
}

}  // namespace lowdim::test
