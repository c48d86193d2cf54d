// Removes 40% of the pixels of 1797 handwritten digits, and restores them with probabilistic and Bayesian PCA.

#include <cmath>
#include <iostream>
#include <limits>
#include <lowdim/bayesian_pca.hpp>
#include <lowdim/ppca.hpp>
#include <random>

#include "csv.hpp"
#include "draw.hpp"

int main() {
  const Eigen::MatrixXd truth = read_csv("examples/data/digits.csv").values.leftCols(64);
  Eigen::MatrixXd X = truth;
  std::mt19937 random(1);
  for (double& pixel : X.reshaped()) {
    if (random() % 10 < 4) pixel = std::numeric_limits<double>::quiet_NaN();
  }
  const auto holes = static_cast<double>(X.array().isNaN().count());

  const auto describe = [&](const auto& model) {
    std::cout << model.n_components() << " components, error "
              << std::sqrt((model.impute(X) - truth).squaredNorm() / holes) << " a pixel, of which the model expects "
              << std::sqrt(model.imputation_variance(X).sum() / holes) << '\n';
  };
  const auto ppca = lowdim::PPCA<double>({.n_components = 10}).fit(X);
  std::cout << "Probabilistic PCA: ";
  describe(ppca);
  const auto bayesian = lowdim::BayesianPCA<double>({.n_components = 25}).fit(X);
  std::cout << "Bayesian PCA:      ";
  describe(bayesian);

  std::cout << "\nFive digits with their missing pixels blank:\n";
  draw_images(X.topRows(5).array().isNaN().select(0, X.topRows(5)), 8);
  std::cout << "\nRestored:\n";
  draw_images(bayesian.impute(X.topRows(5)), 8);
  std::cout << "\nThe originals:\n";
  draw_images(truth.topRows(5), 8);
}
