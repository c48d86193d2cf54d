// OpenCV's PCA of the array X in the current folder, timed from C++ because Python's call would outweigh a tiny fit.
// Prints the best seconds and the total variance.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <opencv2/core.hpp>

int main() {
  std::ifstream file("X", std::ios::binary);
  std::int64_t shape[2] = {};
  file.read(reinterpret_cast<char*>(shape), sizeof shape);
  cv::Mat X(static_cast<int>(shape[0]), static_cast<int>(shape[1]), CV_64F);
  file.read(X.ptr<char>(), shape[0] * shape[1] * 8);
  double best = 1e9;
  double total = 0;
  for (double spent = 0; spent < 2;) {
    const auto start = std::chrono::steady_clock::now();
    const cv::PCA pca(X, cv::noArray(), cv::PCA::DATA_AS_ROW);
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
    spent += elapsed.count();
    total = cv::sum(pca.eigenvalues)[0] * X.rows / (X.rows - 1);
  }
  std::printf("%.17g %.17g\n", best, total);
}
