#pragma once

// Answers and test matrices made by Eigen alone.

#include <Eigen/Core>
#include <cstdint>

namespace lowdim::test {

Eigen::MatrixXd normal(Eigen::Index rows, Eigen::Index cols, std::uint64_t seed);

/// Random orthonormal columns. With `centred`, each also sums to zero.
Eigen::MatrixXd orthonormal(Eigen::Index rows, Eigen::Index cols, std::uint64_t seed, bool centred = false);

/// A centred matrix with the given singular values, and no others.
Eigen::MatrixXd with_singular_values(Eigen::Index rows, Eigen::Index cols, const Eigen::VectorXd& values,
                                     std::uint64_t seed);

/// `count` values that fall geometrically from 1 to `last`.
Eigen::VectorXd geometric(Eigen::Index count, double last);

/// a * b, compiled once.
Eigen::MatrixXd times(const Eigen::MatrixXd& a, const Eigen::MatrixXd& b);

/// X centred, and standardised if asked, in long double. Constant columns become zero.
Eigen::MatrixXd centred(const Eigen::MatrixXd& X, bool standardize = false);

/// Largest first, by Jacobi's method.
Eigen::VectorXd singular_values(const Eigen::MatrixXd& X);

/// Of a symmetric matrix, largest first.
Eigen::VectorXd eigenvalues(const Eigen::MatrixXd& symmetric);

/// The largest entry of WᵀW - I.
double orthonormality_error(const Eigen::MatrixXd& W);

}  // namespace lowdim::test
