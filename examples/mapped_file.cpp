// PCA of a memory-mapped file that is several times larger than the heap that the process may use. POSIX only.

#include <cstdio>
#include <iostream>
#include <lowdim/pca.hpp>
#include <random>
#include <sys/mman.h>
#include <sys/resource.h>

int main() {
  constexpr Eigen::Index rows = 2000;
  constexpr Eigen::Index cols = 50'000;
  constexpr std::size_t bytes = rows * cols * sizeof(float);
  const rlimit heap{bytes / 4, bytes / 4};
  if (setrlimit(RLIMIT_DATA, &heap) != 0) return 1;

  // Each row mixes three waves, and has noise.
  std::FILE* file = std::tmpfile();
  if (file == nullptr) return 1;
  std::minstd_rand random(1);
  std::uniform_real_distribution<float> uniform(-1, 1);
  const Eigen::ArrayXf angle = Eigen::ArrayXf::LinSpaced(cols, 0, 6.2832F);
  const Eigen::ArrayXf waves[] = {4 * angle.sin(), 2 * (2 * angle).sin(), (3 * angle).sin()};
  for (Eigen::Index i = 0; i < rows; ++i) {
    Eigen::ArrayXf row = Eigen::ArrayXf::NullaryExpr(cols, [&] { return uniform(random); });
    for (const Eigen::ArrayXf& wave : waves) row += uniform(random) * wave;
    std::fwrite(row.data(), sizeof(float), cols, file);
  }
  if (std::fflush(file) != 0 || std::ferror(file) != 0) return 1;
  const void* mapped = mmap(nullptr, bytes, PROT_READ, MAP_SHARED, fileno(file), 0);
  if (mapped == MAP_FAILED) return 1;  // NOLINT(performance-no-int-to-ptr): the macro is POSIX's.

  // A map is read in place. Each thread's stack counts against the limit, so keep to two.
  using Rows = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  const Eigen::Map<const Rows> X(static_cast<const float*>(mapped), rows, cols);
  lowdim::PCA<float> pca({.n_components = 3, .solver = lowdim::Solver::iterative, .n_threads = 2});
  std::cout << "A file of " << bytes / 1'000'000 << " MB, with the heap held to " << bytes / 4'000'000 << " MB:\n"
            << pca.fit(X);

  // Rows that cannot be mapped, such as compressed ones, are read again for each pass.
  Rows buffer(100, cols);
  const lowdim::Batches batches(cols, [&](const lowdim::Batches::Sink& take) {
    std::rewind(file);
    while (const std::size_t count = std::fread(buffer.data(), cols * sizeof(float), 100, file)) {
      take(buffer.topRows(static_cast<Eigen::Index>(count)));
    }
  });
  std::cout << "\nThe same in batches:\n" << pca.fit(batches);
}
