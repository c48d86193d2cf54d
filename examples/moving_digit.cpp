// One digit, shifted and rotated in a larger image. The images have three degrees of freedom, but lie on a surface so
// curved that PCA needs many components to match an autoencoder with three.

#include <algorithm>
#include <cmath>
#include <iostream>
#include <lowdim/autoencoder.hpp>
#include <lowdim/pca.hpp>

#include "csv.hpp"
#include "draw.hpp"

constexpr Eigen::Index side = 20;

/// The ink of an 8 x 8 image at any point, by bilinear interpolation.
double ink_at(const Eigen::VectorXd& digit, double x, double y) {
  double ink = 0;
  for (int row = std::max(0, static_cast<int>(y)); row < std::min(8.0, y + 1); ++row) {
    for (int col = std::max(0, static_cast<int>(x)); col < std::min(8.0, x + 1); ++col) {
      ink += digit(8 * row + col) * (1 - std::abs(x - col)) * (1 - std::abs(y - row));
    }
  }
  return ink;
}

/// Images of the digit at 1.5 times its size, moved by up to 3 pixels each way and turned by up to 45 degrees.
Eigen::MatrixXd make_images(const Eigen::VectorXd& digit, Eigen::Index count) {
  Eigen::MatrixXd images(count, side * side);
  for (Eigen::Index i = 0; i < count; ++i) {
    // Multiples of irrational numbers fill -1 .. 1 evenly.
    const auto spread = [&](double prime) {
      return 2 * std::fmod(static_cast<double>(i + 1) * std::sqrt(prime), 1) - 1;
    };
    const double centre_x = 9.5 + 3 * spread(2);
    const double centre_y = 9.5 + 3 * spread(3);
    const double cosine = std::cos(0.785 * spread(5)) / 1.5;
    const double sine = std::sin(0.785 * spread(5)) / 1.5;
    for (int row = 0; row < side; ++row) {
      for (int col = 0; col < side; ++col) {
        const double x = col - centre_x;
        const double y = row - centre_y;
        images(i, side * row + col) = ink_at(digit, 3.5 + cosine * x + sine * y, 3.5 - sine * x + cosine * y);
      }
    }
  }
  return images;
}

int main() {
  const Eigen::MatrixXd images = make_images(read_csv("examples/data/digits.csv").values.row(3).head(64), 2500);
  const auto X = images.topRows(2000);
  const auto X_new = images.bottomRows(500);

  lowdim::Autoencoder<double> autoencoder({.n_components = 3, .hidden = {128, 64}, .epochs = 60});
  std::cout << autoencoder.fit(X);
  const double error = autoencoder.reconstruction_error(X_new);

  const auto pca = lowdim::PCA<double>().fit(X);
  const auto three = pca.truncated(3);
  Eigen::Index needed = 3;
  while (pca.truncated(needed).reconstruction_error(X_new) > error) ++needed;
  std::cout << "\nsquared error of a new image from 3 numbers: " << error << ", and with PCA "
            << three.reconstruction_error(X_new) << "\nPCA needs " << needed << " components to do as well\n";

  const auto shown = X_new.topRows(2);
  std::cout << "\nTwo new images:\n";
  draw_images(shown, side);
  std::cout << "From the autoencoder's 3 numbers:\n";
  draw_images(autoencoder.inverse_transform(autoencoder.transform(shown)), side);
  std::cout << "From PCA's 3:\n";
  draw_images(three.inverse_transform(three.transform(shown)), side);
  return needed >= 15 ? 0 : 1;
}
