#include "lowdim/pca.hpp"

/// How far the variances of a fit are from adding up to the data's, as a share.
extern "C" double error_of_fit(int cols) {
  const Eigen::MatrixXd X = Eigen::MatrixXd::Random(100, cols);
  const double total = (X.rowwise() - X.colwise().mean()).squaredNorm() / 99;
  return std::abs(lowdim::PCA<double>().fit(X).explained_variance().sum() / total - 1);
}
