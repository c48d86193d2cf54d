// Three concentric rings. No linear projection separates them; one kernel principal component does.

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <lowdim/kernel_pca.hpp>
#include <lowdim/pca.hpp>
#include <numbers>

constexpr Eigen::Index n_rings = 3;
constexpr Eigen::Index ring_size = 150;

/// Rings of radius about 1, 2 and 3, one after another. `turn` gives other points on the same rings.
Eigen::MatrixXd make_rings(double turn) {
  Eigen::MatrixXd points(n_rings * ring_size, 2);
  for (Eigen::Index i = 0; i < points.rows(); ++i) {
    const Eigen::Index ring = i / ring_size;
    const double angle = turn + 2 * std::numbers::pi * static_cast<double>(i) / ring_size;
    const double radius = static_cast<double>(1 + ring) + 0.15 * std::sin(37 * angle);
    points.row(i) << radius * std::cos(angle), radius * std::sin(angle);
  }
  return points;
}

/// Draws where each ring lies along a component, and returns whether no two overlap.
bool draw_rings(const Eigen::VectorXd& scores) {
  const double low = scores.minCoeff();
  const double span = scores.maxCoeff() - low;
  std::array<std::pair<double, double>, n_rings> ranges;
  for (Eigen::Index ring = 0; ring < n_rings; ++ring) {
    const auto own = scores.segment(ring * ring_size, ring_size);
    std::string line(70, ' ');
    for (const double score : own) line[static_cast<std::size_t>(69 * (score - low) / span)] = '#';
    std::cout << "  ring " << ring + 1 << " |" << line << "|\n";
    ranges[static_cast<std::size_t>(ring)] = {own.minCoeff(), own.maxCoeff()};
  }
  std::sort(ranges.begin(), ranges.end());
  return ranges[0].second < ranges[1].first && ranges[1].second < ranges[2].first;
}

int main() {
  const Eigen::MatrixXd X = make_rings(0);
  const Eigen::MatrixXd X_new = make_rings(0.3);

  lowdim::PCA<double> pca;
  lowdim::KernelPCA<double> kernel_pca({.n_components = 3, .kernel = lowdim::RBF{.gamma = 0.3}});
  std::cout << kernel_pca.fit(X);

  std::cout << "\nNew points along PCA's first component:\n";
  const bool linear_separates = draw_rings(pca.fit(X).transform(X_new).col(0));
  // The first two kernel components go round the rings, and the third goes across them.
  std::cout << "\nThe same along kernel PCA's third:\n";
  const bool kernel_separates = draw_rings(kernel_pca.transform(X_new).col(2));
  return kernel_separates && !linear_separates ? 0 : 1;
}
