#pragma once

#include <cstdlib>
#include <filesystem>
#include <string>

#include "support/catch.hpp"

namespace lowdim::test {

namespace fs = std::filesystem;

/// A temporary folder.
class Folder {
 public:
  Folder() : path_((fs::temp_directory_path() / "lowdim-XXXXXX").string()) {
    REQUIRE(mkdtemp(path_.data()) != nullptr);
  }
  ~Folder() { fs::remove_all(path_); }
  fs::path operator/(const char* name) const { return fs::path(path_) / name; }
  [[nodiscard]] auto files() const { return std::distance(fs::directory_iterator(path_), {}); }

 private:
  std::string path_;
};

}  // namespace lowdim::test
