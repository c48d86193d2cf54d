#pragma once

#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <utility>

#include "lowdim/detail/base/call.hpp"

namespace lowdim::plot {

/// A finished SVG document, which refers to nothing outside itself.
class Picture {
 public:
  explicit Picture(std::string svg) : svg_(std::move(svg)) {}

  /// The whole document. `<<` writes the same.
  [[nodiscard]] const std::string& svg() const { return svg_; }

  /// Writes the document, over any old file. Throws `FileError` if it cannot.
  void save(const std::filesystem::path& path) const {
    std::ofstream file(path, std::ios::binary);
    file << svg_;
    file.close();
    if (!file)
      detail::Call{"plot", "save"}.fail<FileError>("cannot write ", path,
                                                   "; check that its folder exists and is writable");
  }

  friend std::ostream& operator<<(std::ostream& out, const Picture& picture) { return out << picture.svg_; }

 private:
  std::string svg_;
};

}  // namespace lowdim::plot
