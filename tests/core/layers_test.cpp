#include <filesystem>
#include <fstream>
#include <map>
#include <string>

#include "support/catch.hpp"

namespace lowdim::test {
namespace {

constexpr int estimator_layer = 4;

/// The layer of a path below include/lowdim, counted from the bottom.
int layer_of(const std::string& path) {
  static const std::map<std::string, int> layers{
      {"base", 0},   {"compute", 1}, {"core", 2},       {"selection", 3}, {"gaussian", 3},  {"kernel", 3},
      {"paired", 3}, {"neural", 3},  {"monitoring", 3}, {"pca", 3},       {"plot.hpp", 6},  {"validation", 5},
      {"plot", 6},   {"io", 6},      {"io.hpp", 6},     {"mpi.hpp", 6},   {"lowdim.hpp", 7}};
  const std::string head = path.substr(0, path.find('/'));
  return head == path && !layers.contains(head) ? estimator_layer : layers.at(head);
}

TEST_CASE("Includes point down the layers, and no estimator includes another") {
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
      const int included = layer_of(line.substr(prefix.size(), line.rfind('"') - prefix.size()));
      CHECK(included <= layer_of(header) - (layer_of(header) == estimator_layer ? 1 : 0));
      ++includes;
    }
  }
  CHECK(includes > 50);
}

}  // namespace
}  // namespace lowdim::test
