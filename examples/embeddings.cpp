// Compresses vectors for a nearest-neighbour search, saves the model, and serves one query at a time.
// Real images from Fashion-MNIST, as vectors of unit length, stand in for a network's embeddings.

#include <chrono>
#include <filesystem>
#include <iostream>
#include <lowdim/io.hpp>
#include <lowdim/pca.hpp>

#include "check.hpp"
#include "csv.hpp"

using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

namespace {

/// What a server does for each request. It allocates nothing, and threads may share the model.
void encode(const lowdim::PCA<float>& model, const float* embedding, float* code) {
  model.transform_into(Eigen::VectorXf::Map(embedding, model.n_features()),
                       Eigen::VectorXf::Map(code, model.n_components()));
}

Eigen::VectorXf squared_distances(const Rows& rows, const Eigen::RowVectorXf& query) {
  return (rows.rowwise() - query).rowwise().squaredNorm();
}

}  // namespace

int main() {
  Rows vectors = read_csv(".build/data/fashion.csv").values.leftCols(784).cast<float>();
  vectors.rowwise().normalize();
  const Rows catalogue = vectors.topRows(10'000);
  const Rows queries = vectors.bottomRows(200);

  // Once, ahead of time. Whitening would change the distances, so it stays off.
  lowdim::PCA<float> pca({.n_components = lowdim::VarianceFraction{0.9}});
  const Rows index = pca.fit_transform(catalogue);
  lowdim::save(pca, "embeddings.safetensors");
  std::cout << pca.n_features() << " numbers become " << pca.n_components() << "; the model's file has "
            << std::filesystem::file_size("embeddings.safetensors") / 1000 << " kB\n";

  // In the server.
  const auto model = lowdim::load<lowdim::PCA<float>>("embeddings.safetensors");
  Rows codes(queries.rows(), model.n_components());
  const auto start = std::chrono::steady_clock::now();
  for (Eigen::Index i = 0; i < queries.rows(); ++i) encode(model, queries.row(i).data(), codes.row(i).data());
  const std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  std::cout << "encoding a query takes " << elapsed.count() / static_cast<double>(queries.rows()) << " microseconds\n";
  check(codes.isApprox(pca.transform(queries), 1e-5F), "the loaded model gives each row the batch's code");

  // What the compression costs: where the true nearest neighbour ranks in the compressed index.
  Eigen::ArrayXi rank(queries.rows());
  for (Eigen::Index i = 0; i < queries.rows(); ++i) {
    Eigen::Index nearest = 0;
    squared_distances(catalogue, queries.row(i)).minCoeff(&nearest);
    const Eigen::ArrayXf distances = squared_distances(index, codes.row(i));
    rank(i) = static_cast<int>((distances < distances(nearest)).count());
  }
  std::cout << "of " << rank.size() << " queries, the true nearest neighbour comes first for " << (rank == 0).count()
            << " and among the first ten for " << (rank < 10).count() << '\n';
  check((rank < 10).count() >= 190, "ten candidates hold the nearest neighbour for 95% of the queries");
}
