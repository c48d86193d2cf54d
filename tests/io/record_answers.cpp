// Records what each saved specimen answers. tests/data/README.md says when to run it.
// The files stand for what users have saved and been told, so only those that are absent are written.

#include <filesystem>
#include <fstream>

#include "io/answers.hpp"

int main() {
  using namespace lowdim::test;
  for_each_specimen([](const std::string& name, const auto& make) {
    if (!std::filesystem::exists(saved_path(name))) lowdim::save(make(), saved_path(name));
    if (std::filesystem::exists(answers_path(name))) return;
    const std::string answers = answers_of(lowdim::load<decltype(make())>(saved_path(name)));
    std::ofstream(answers_path(name)) << answers;
  });
}
