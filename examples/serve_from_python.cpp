// Serves a standardised and whitened PCA of handwritten digits that scikit-learn fitted, in serve_from_python.py.

#include <iostream>
#include <lowdim/io.hpp>
#include <lowdim/pca.hpp>
#include <string>

#include "check.hpp"

int main() {
  const auto read = [](const std::string& name) {
    return lowdim::read_matrix<double>(LOWDIM_SOURCE_DIR "/examples/data/digits_pca.safetensors", name);
  };

  // scikit-learn's components are rows, and lowdim's are columns.
  const auto pca = lowdim::PCA<float>::from_components(
      read("mean"), read("components").transpose(), read("explained_variance"),
      static_cast<Eigen::Index>(read("n_samples")(0)),
      {.scale = read("scale"), .total_variance = read("total_variance")(0), .whiten = true});
  std::cout << pca;

  // Requests come one at a time, and none allocates.
  const Eigen::MatrixXd images = read("new_images");
  Eigen::MatrixXf scores(images.rows(), pca.n_components());
  for (Eigen::Index i = 0; i < images.rows(); ++i) pca.transform_into(images.row(i), scores.row(i));

  const double error = (scores.cast<double>() - read("new_scores")).cwiseAbs().maxCoeff();
  std::cout << "\nThe scores of " << images.rows() << " new images differ from scikit-learn's by at most " << error
            << ".\n";
  check(error < 1e-5, "the scores match to the precision of a float");
}
