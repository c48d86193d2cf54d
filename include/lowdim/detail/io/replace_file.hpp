#pragma once

#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <random>
#include <string_view>
#include <system_error>
#include <unistd.h>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"

namespace lowdim::detail {

using ByteSink = FunctionRef<void(std::string_view)>;

/// Gives `path` the bytes that `produce` writes, or leaves it as it was: they go to a new file beside it, which
/// reaches the disk before it takes the name. A link is followed, and the old file's permissions are kept.
inline void replace_file(const std::filesystem::path& path, const Call& call, FunctionRef<void(ByteSink)> produce) {
  namespace fs = std::filesystem;
  struct Temporary {
    fs::path path;
    ~Temporary() {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  };
  const auto check = [](bool succeeded) {
    if (!succeeded) throw std::system_error(errno, std::generic_category());
  };
  try {
    const fs::path target = fs::weakly_canonical(path);
    const fs::file_status old = fs::status(target);
    if (fs::exists(old) && !fs::is_regular_file(old))
      call.fail<FileError>(path, " is not a regular file; save to a stream instead");
    const fs::path name = target.parent_path() / concat(".lowdim-", std::random_device()(), ".tmp");
    const auto close = [](std::FILE* file) { std::fclose(file); };
    const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(name.c_str(), "wbx"), close);
    check(file != nullptr);
    Temporary temporary{name};
    if (fs::exists(old)) fs::permissions(name, old.permissions());
    produce(
        [&](std::string_view bytes) { check(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size()); });
    check(std::fflush(file.get()) == 0 && fsync(fileno(file.get())) == 0);
    fs::rename(name, target);
    temporary.path.clear();
  } catch (const std::system_error& error) {
    call.fail<FileError>("cannot write ", path, ": ", error.code().message(), "; any old file is unchanged");
  }
}

}  // namespace lowdim::detail
