#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <string_view>
#include <system_error>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/io/file_system.hpp"

namespace lowdim::detail {

using ByteSink = FunctionRef<void(std::string_view)>;

/// Gives `path` the bytes that `produce` writes, or leaves it as it was: they go to a new file beside it, which
/// reaches the disk before it takes the name. Links are followed. If the new file cannot have the old one's owner and
/// group, renaming would change who can use it, so the old one is overwritten, and the new one is the spare meanwhile.
LOWDIM_LAZY void replace_file(const std::filesystem::path& path, const Call& call,
                              FunctionRef<void(ByteSink)> produce) {
  namespace fs = std::filesystem;
  struct Temporary {
    fs::path path;
    ~Temporary() {
      std::error_code ignored;
      fs::remove(path, ignored);
    }
  } temporary;
  const auto fill = [&](OutputFile& file) {
    produce([&](std::string_view bytes) { file.write(bytes); });
    file.finish();
  };
  std::string outcome = "any old file is unchanged";
  try {
    const fs::file_status old = fs::status(path);  // Refuses a loop of links, and one that the system would not follow.
    const bool exists = fs::exists(old);
    if (exists && !fs::is_regular_file(old))
      call.fail<FileError>(path, " is not a regular file; save to a stream instead");
    fs::path target = fs::absolute(path);
    while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
    fs::path name = target.parent_path() / concat(".lowdim-", std::random_device()(), ".tmp");
    OutputFile made(name, exists ? Opening::fresh_and_private : Opening::fresh);
    temporary.path.swap(name);
    const bool can_rename = !exists || copy_access(made.descriptor(), target);
    fill(made);
    if (!can_rename) {
      OutputFile kept(target, Opening::existing);
      outcome = concat("the file may be damaged, and the new model is whole in ", temporary.path);
      temporary.path.swap(name);  // Until the old file is whole again, the spare outlives an error.
      fill(kept);
      temporary.path.swap(name);
      return;
    }
    rename_file(temporary.path, target);
    temporary.path.clear();
    outcome = "the file is replaced, but a crash could undo that";
    sync_folder(target.parent_path());
  } catch (const std::system_error& error) {
    call.fail<FileError>("cannot write ", path, ": ", error.code().message(), "; ", outcome);
  }
}

}  // namespace lowdim::detail
