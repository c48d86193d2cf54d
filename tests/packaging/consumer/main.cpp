#include <cmath>
#include <lowdim/pca.hpp>

int main() {
  const Eigen::MatrixXd points{{0, 0}, {3, 4}, {6, 8}};
  lowdim::PCA<double> pca({.n_components = 1});
  return std::abs(pca.fit(points).explained_variance()(0) - 25) < 1e-9 ? 0 : 1;
}
