// PCA of 1797 handwritten digits, each an 8 x 8 image.

#include <chrono>
#include <filesystem>
#include <iostream>
#include <lowdim/pca.hpp>
#include <lowdim/plot.hpp>
#include <lowdim/selection/comparison.hpp>

#include "csv.hpp"
#include "draw.hpp"

int main() {
  const Eigen::MatrixXd table = read_csv("examples/data/digits.csv").values;
  const Eigen::MatrixXd X = table.leftCols(64);

  lowdim::PCA<double> pca({.n_components = lowdim::VarianceFraction{0.95}});
  const auto start = std::chrono::steady_clock::now();
  pca.fit(X);
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  std::cout << pca << "\nfitted in " << elapsed.count() << " ms\n";
  std::cout << "reconstruction error: " << pca.reconstruction_error(X) << " a digit, against a total variance of "
            << pca.spectrum().total_variance << '\n';
  std::cout << "\nHow many components other rules would keep:\n" << lowdim::compare_rules(pca.spectrum());

  std::cout << "\nFive digits, 64 numbers each:\n";
  draw_images(X.topRows(5), 8);
  std::cout << "\nThe same from " << pca.n_components() << " numbers each:\n";
  draw_images(pca.inverse_transform(pca.transform(X.topRows(5))), 8);

  namespace plot = lowdim::plot;
  plot::scree(pca).title("Digits: 95% of the variance").save("digits_scree.svg");
  plot::scores(pca.transform(X), {.labels = table.col(64)}).title("Digits in two dimensions").save("digits_scores.svg");
  plot::images(pca.components().leftCols(16).transpose(),
               {.shading = plot::Shading::by_sign, .title = "The first 16 components"})
      .save("digits_components.svg");
  std::cout << "\nwrote digits_scree.svg, digits_scores.svg and digits_components.svg in "
            << std::filesystem::current_path().string() << '\n';
}
