#pragma once

// Kernel PCA by its textbook formulas.

#include <cmath>
#include <vector>

#include "csv.hpp"
#include "lowdim/detail/kernel_pca/formulas.hpp"
#include "lowdim/kernel_pca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

struct KernelCase {
  Kernel kernel;
  KernelFunction formula;
};

/// Every listed kernel beside its formula, with parameters that suit the digits.
inline std::vector<KernelCase> kernel_cases() {
  using V = const VectorXd&;
  return {{Linear{}, [](V x, V y) { return x.dot(y); }},
          {RBF{1e-3}, [](V x, V y) { return std::exp(-1e-3 * (x - y).squaredNorm()); }},
          {Polynomial{3, 1e-3, 0.5}, [](V x, V y) { return std::pow(1e-3 * x.dot(y) + 0.5, 3); }},
          {Sigmoid{2e-4, -0.25}, [](V x, V y) { return std::tanh(2e-4 * x.dot(y) - 0.25); }},
          {Laplacian{5e-3}, [](V x, V y) { return std::exp(-5e-3 * (x - y).cwiseAbs().sum()); }},
          {Cosine{}, [](V x, V y) { return x.dot(y) / (x.norm() * y.norm()); }}};
}

inline MatrixXd kernel_matrix(const KernelFunction& formula, const MatrixXd& A, const MatrixXd& B) {
  MatrixXd K(A.rows(), B.rows());
  for (Index i = 0; i < A.rows(); ++i) {
    const VectorXd x = A.row(i);
    for (Index j = 0; j < B.rows(); ++j) K(i, j) = formula(x, B.row(j));
  }
  return K;
}

inline MatrixXd doubly_centred(const MatrixXd& K) { return centred(centred(K).transpose()); }

/// The centred kernel matrix's eigenvalues over N - 1.
inline VectorXd kernel_variances(const KernelFunction& formula, const MatrixXd& X) {
  return eigenvalues(doubly_centred(kernel_matrix(formula, X, X))) / static_cast<double>(X.rows() - 1);
}

inline const MatrixXd& digit_images() {
  static const MatrixXd images = read_csv("examples/data/digits.csv").values.leftCols(64);
  return images;
}

}  // namespace lowdim::test
