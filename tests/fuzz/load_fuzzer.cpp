// libFuzzer's target. The first byte picks a saved specimen and the second how to damage it; the rest are the edits,
// or the whole file.

#include <fstream>

#include "io/damage.hpp"

namespace lowdim::test {
namespace {

struct Specimen {
  std::string saved;
  bool (*load_and_use)(const std::string&);
};

std::vector<Specimen> read_specimens() {
  std::vector<Specimen> specimens;
  for_each_specimen([&](const std::string& name, const auto& make) {
    std::ifstream file(saved_path(name), std::ios::binary);
    specimens.push_back({{std::istreambuf_iterator<char>(file), {}}, load_and_use<decltype(make())>});
  });
  return specimens;
}

}  // namespace
}  // namespace lowdim::test

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const auto specimens = lowdim::test::read_specimens();
  if (size < 2) return 0;
  const auto& specimen = specimens[data[0] % specimens.size()];
  const std::span<const std::uint8_t> rest(data + 2, size - 2);
  const int mode = data[1] % 4;
  const std::string bytes =
      mode == 0 ? std::string(rest.begin(), rest.end()) : lowdim::test::damaged(specimen.saved, rest, mode == 1);
  specimen.load_and_use(bytes);
  lowdim::test::read_array_of(bytes, "mean");
  return 0;
}
