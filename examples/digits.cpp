// PCA of 1797 handwritten digits, each an 8 x 8 image.

#include <chrono>
#include <iostream>
#include <lowdim/pca.hpp>

#include "csv.hpp"
#include "draw.hpp"

int main() {
  const Eigen::MatrixXd X = read_csv("examples/data/digits.csv").values.leftCols(64);

  lowdim::PCA<double> pca({.n_components = lowdim::VarianceFraction{0.95}});
  const auto start = std::chrono::steady_clock::now();
  pca.fit(X);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  std::cout << pca << "\nfitted in " << elapsed.count() << " ms\n";
  std::cout << "reconstruction error: " << pca.reconstruction_error(X) << " a digit, against a total variance of "
            << pca.spectrum().total_variance << '\n';
  std::cout << "the scree plot's elbow would keep " << select(pca.spectrum(), lowdim::ScreeElbow{}).n_components
            << " components, and profile likelihood "
            << select(pca.spectrum(), lowdim::ProfileLikelihood{}).n_components << '\n';

  std::cout << "\nFive digits, 64 numbers each:\n";
  draw_images(X.topRows(5), 8);
  std::cout << "\nThe same from " << pca.n_components() << " numbers each:\n";
  draw_images(pca.inverse_transform(pca.transform(X.topRows(5))), 8);
}
