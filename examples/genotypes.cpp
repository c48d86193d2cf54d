// Finds the populations in a table of genotypes, which is decoded a column at a time and never held as numbers. The
// data is SIMULATED, and packed at two bits a call: 0, 1 or 2 copies of a variant, or 3 for a missing call.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <lowdim/pca.hpp>
#include <random>
#include <vector>

#include "check.hpp"

namespace {

constexpr Eigen::Index people = 600;
constexpr Eigen::Index variants = 20'000;
constexpr Eigen::Index populations = 3;
constexpr int missing = 3;

/// One variant's calls, four to a byte. A real program would read each from a file.
using Packed = std::vector<std::uint8_t>;

/// Person i belongs to population i % 3, and each population's frequency differs a little from the common one.
Packed simulate_variant(std::mt19937& random) {
  std::uniform_real_distribution<double> uniform;
  Eigen::Array3d frequencies = Eigen::Array3d::Constant(uniform(random) / 2);
  for (double& frequency : frequencies) frequency *= 0.8 + 0.4 * uniform(random);
  Packed calls(people / 4);
  for (Eigen::Index i = 0; i < people; ++i) {
    const auto copy = [&] { return uniform(random) < frequencies(i % populations) ? 1 : 0; };
    const int call = uniform(random) < 0.05 ? missing : copy() + copy();
    calls.data()[i / 4] |= static_cast<std::uint8_t>(call << i % 4 * 2);
  }
  return calls;
}

/// Centres the calls, puts the missing ones at the mean, and divides by √(2p(1 - p)) for the variant's frequency p.
void decode(const Packed& calls, Eigen::VectorXd& column) {
  const auto call = [&](Eigen::Index i) { return calls.data()[i / 4] >> i % 4 * 2 & 3; };
  double counts[4] = {};
  for (Eigen::Index i = 0; i < people; ++i) ++counts[call(i)];
  const double mean = (counts[1] + 2 * counts[2]) / std::max(1.0, people - counts[missing]);
  const double factor = mean > 0 && mean < 2 ? 1 / std::sqrt(mean * (1 - mean / 2)) : 0;
  const double values[4] = {-mean * factor, (1 - mean) * factor, (2 - mean) * factor, 0};
  for (Eigen::Index i = 0; i < people; ++i) column(i) = values[call(i)];
}

}  // namespace

int main() {
  std::mt19937 random(1);
  std::vector<Packed> table(variants);
  for (Packed& calls : table) calls = simulate_variant(random);

  int passes = 0;
  const lowdim::ColumnBatches columns(people, [&](const lowdim::ColumnBatches::Sink& take) {
    ++passes;
    Eigen::VectorXd column(people);
    for (const Packed& calls : table) {
      decode(calls, column);
      take(column);
    }
  });
  lowdim::PCA<double> pca({.n_components = 4});
  const Eigen::MatrixXd scores = pca.fit_transform(columns).leftCols(2);
  std::cout << pca << "passes: " << passes << '\n';
  check(passes == 2, "two passes give the model and the scores");
  check(pca.explained_variance()(1) > 1.5 * pca.explained_variance()(2), "three populations span two components");

  // The first three people are one of each population.
  Eigen::Index placed = 0;
  for (Eigen::Index i = 0; i < people; ++i) {
    Eigen::Index nearest = 0;
    (scores.topRows(populations).rowwise() - scores.row(i)).rowwise().squaredNorm().minCoeff(&nearest);
    placed += nearest == i % populations ? 1 : 0;
  }
  std::cout << placed << " of " << people << " people lie nearest to their own population.\n";
  check(placed == people, "the scores separate the populations");
}
