// A short program for compilers that are only probed. It fits PCA, and says which product it ran on.

#include <cmath>
#include <iostream>

#include "lowdim/lowdim.hpp"

int main() {
  // The columns are orthogonal waves of amplitudes 1 to 40, so with the divisor N their variances are amplitude² / 2.
  constexpr int rows = 200;
  Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor> X(rows, 40);
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < 40; ++j)
      X(i, j) = static_cast<float>((j + 1) * std::cos(2 * std::acos(-1) * i * (j + 1) / rows));
  }
  lowdim::PCA<double> pca;
  const double error = (pca.inverse_transform(pca.fit_transform(X)) - X.cast<double>()).norm();
  const Eigen::ArrayXd expected = Eigen::ArrayXd::LinSpaced(40, 40, 1).square() / 2 * rows / (rows - 1);
  std::cout << (lowdim::detail::tile_shape<double>().lanes > 1 ? "tuned" : "plain") << '\n';
  return error < 1e-9 && (pca.explained_variance().array() / expected - 1).abs().maxCoeff() < 1e-5 ? 0 : 1;
}
