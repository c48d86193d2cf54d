#include <filesystem>
#include <fstream>
#include <map>
#include <optional>
#include <string>

#include "support/catch.hpp"

namespace lowdim::test {
namespace {

/// The layer of a folder of detail/, counted from the bottom. A public header has none.
std::optional<int> layer_of(const std::string& path) {
  static const std::map<std::string, int> layers{
      {"base", 0},        {"simd", 0},       {"linalg", 1}, {"data", 2},     {"covariance", 3}, {"model", 4},
      {"selection", 4},   {"monitoring", 4}, {"pca", 5},    {"gaussian", 6}, {"paired", 6},     {"kernel_pca", 6},
      {"autoencoder", 6}, {"validation", 7}, {"plot", 7},   {"io", 7},       {"mpi", 7}};
  const std::string prefix = "detail/";
  if (!path.starts_with(prefix)) return {};
  return layers.at(path.substr(prefix.size(), path.find('/', prefix.size()) - prefix.size()));
}

TEST_CASE("Includes point down the layers") {
  const std::filesystem::path root = LOWDIM_SOURCE_DIR "/include/lowdim";
  const std::string prefix = "#include \"lowdim/";
  int includes = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(root)) {
    if (!entry.is_regular_file()) continue;
    const std::string header = entry.path().lexically_relative(root).generic_string();
    std::ifstream file(entry.path());
    for (std::string line; std::getline(file, line);) {
      CAPTURE(header, line);
      if (!line.starts_with("#include")) continue;
      if (!line.starts_with(prefix)) {
        CHECK((line.starts_with("#include <") && !line.starts_with("#include <lowdim")));
        continue;
      }
      const auto included = layer_of(line.substr(prefix.size(), line.rfind('"') - prefix.size()));
      if (included && layer_of(header)) CHECK(*included <= *layer_of(header));
      ++includes;
    }
  }
  CHECK(includes > 50);
}

}  // namespace
}  // namespace lowdim::test
