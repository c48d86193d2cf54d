#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <iostream>
#include <string>

/// Prints square images side by side, one from each row. Ink goes from 0 to 16.
inline void draw_images(const Eigen::MatrixXd& images, Eigen::Index side) {
  const std::string shades = " .:-=+*#@";
  for (Eigen::Index y = 0; y < side; ++y) {
    for (const auto& image : images.rowwise()) {
      for (const double ink : image.segment(side * y, side)) {
        std::cout << std::string(2, shades[static_cast<std::size_t>(std::clamp(ink / 2 + 0.5, 0.0, 8.0))]);
      }
    }
    std::cout << '\n';
  }
}
