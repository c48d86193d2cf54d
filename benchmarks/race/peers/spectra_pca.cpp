// spectra_pca ROWS COLUMNS COUNT: Spectra's Lanczos on the centred sparse matrix whose entries are in the current
// folder. It is stored both ways, so that Eigen threads both products. Prints the best seconds and the total variance.

#include <Eigen/SparseCore>
#include <Spectra/SymEigsSolver.h>
#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

struct Scatter {
  using Scalar = double;
  const Sparse& X;
  Sparse transposed = X.transpose();

  Eigen::Index rows() const { return X.cols(); }
  Eigen::Index cols() const { return X.cols(); }
  void perform_op(const double* in, double* out) const {
    Eigen::VectorXd scores = X * Eigen::VectorXd::Map(in, cols());
    scores.array() -= scores.mean();
    Eigen::VectorXd::Map(out, cols()).noalias() = transposed * scores;
  }
};

int main(int /*argc*/, char** argv) {
  std::ifstream file("entries", std::ios::binary);
  std::int64_t shape[2] = {};
  file.read(reinterpret_cast<char*>(shape), sizeof shape);
  std::vector<Eigen::Triplet<double>> entries;
  for (double entry[3]; file.read(reinterpret_cast<char*>(entry), sizeof entry);)
    entries.emplace_back(static_cast<int>(entry[0]), static_cast<int>(entry[1]), entry[2]);
  Sparse X(std::stoi(argv[1]), std::stoi(argv[2]));
  X.setFromTriplets(entries.begin(), entries.end());

  const int count = std::stoi(argv[3]);
  double best = 1e9;
  double total = 0;
  for (double spent = 0; spent < 5;) {
    const auto start = std::chrono::steady_clock::now();
    Scatter scatter{X};
    Spectra::SymEigsSolver<Scatter> solver(scatter, count, 3 * count);
    solver.init();
    solver.compute(Spectra::SortRule::LargestAlge);
    const Eigen::MatrixXd directions = solver.eigenvectors();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    best = std::min(best, elapsed.count());
    spent += elapsed.count();
    total = solver.eigenvalues().sum() / static_cast<double>(X.rows() - 1);
  }
  std::printf("%.17g %.17g\n", best, total);
}
