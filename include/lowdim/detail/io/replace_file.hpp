#pragma once

#include <cerrno>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <memory>
#include <random>
#include <string>
#include <string_view>
#include <sys/stat.h>
#include <system_error>
#include <unistd.h>
#ifdef __linux__
#include <sys/xattr.h>
#endif

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"

namespace lowdim::detail {

using ByteSink = FunctionRef<void(std::string_view)>;

inline void check_errno(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

/// Takes over an open file, and leaves it closed, with what `produce` writes on the disk and nothing after that.
inline void write_and_close(int descriptor, FunctionRef<void(ByteSink)> produce) {
  const auto close_file = [](std::FILE* file) { return std::fclose(file); };
  std::unique_ptr<std::FILE, decltype(close_file)> file(fdopen(descriptor, "wb"), close_file);
  if (!file) close(descriptor);
  check_errno(file != nullptr);
  produce([&](std::string_view bytes) {
    check_errno(std::fwrite(bytes.data(), 1, bytes.size(), file.get()) == bytes.size());
  });
  check_errno(std::fflush(file.get()) == 0 && ftruncate(descriptor, ftello(file.get())) == 0 && fsync(descriptor) == 0);
  check_errno(close_file(file.release()) == 0);  // A network file system may report a failed write only now.
}

/// Whether an open file could be given the owner, group and permissions of the `old` one at `path`.
inline bool copy_access(int descriptor, const struct stat& old, [[maybe_unused]] const char* path) {
  struct stat made {};
  const bool same = fstat(descriptor, &made) == 0 && made.st_uid == old.st_uid && made.st_gid == old.st_gid;
  if (!same && fchown(descriptor, old.st_uid, old.st_gid) != 0) return false;
#ifdef __linux__
  // With an access list the mode's group bits are only its mask, so alone they would let others in.
  const char* key = "system.posix_acl_access";
  std::string list(1 << 16, '\0');
  const ssize_t size = getxattr(path, key, list.data(), list.size());
  fremovexattr(descriptor, key);  // One that came from the folder.
  if (size > 0 && fsetxattr(descriptor, key, list.data(), static_cast<std::size_t>(size), 0) != 0) return false;
#endif
  return fchmod(descriptor, old.st_mode & 0777) == 0;
}

/// Gives `path` the bytes that `produce` writes, or leaves it as it was: they go to a new file beside it, which
/// reaches the disk before it takes the name. Links are followed. If the new file cannot have the old one's owner and
/// group, renaming would change who can use it, so the old one is overwritten, and the new one is the spare meanwhile.
LOWDIM_LAZY void replace_file(const std::filesystem::path& path, const Call& call,
                              FunctionRef<void(ByteSink)> produce) {
  namespace fs = std::filesystem;
  struct Temporary {
    fs::path path;
    ~Temporary() { unlink(path.c_str()); }
  } temporary;
  std::string outcome = "any old file is unchanged";
  try {
    struct stat old {};
    const bool exists = stat(path.c_str(), &old) == 0;
    check_errno(exists || errno == ENOENT);  // Refuses a loop of links, and a link that the system would not follow.
    if (exists && !S_ISREG(old.st_mode)) call.fail<FileError>(path, " is not a regular file; save to a stream instead");
    fs::path target = fs::absolute(path);
    while (fs::is_symlink(target)) target = target.parent_path() / fs::read_symlink(target);
    const fs::path name = target.parent_path() / concat(".lowdim-", std::random_device()(), ".tmp");
    const int made = open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0600 : 0666);
    check_errno(made >= 0);
    bool can_rename = !exists;
    write_and_close(made, [&](ByteSink write) {
      temporary.path = name;
      can_rename = can_rename || copy_access(made, old, target.c_str());
      produce(write);
    });
    if (!can_rename) {
      const int kept = open(target.c_str(), O_WRONLY | O_CLOEXEC);
      check_errno(kept >= 0);
      outcome = concat("the file may be damaged, and the new model is whole in ", name);
      temporary.path.clear();
      write_and_close(kept, produce);
      temporary.path = name;
      return;
    }
    fs::rename(name, target);
    temporary.path.clear();
    outcome = "the file is replaced, but a crash could undo that";
    // Some folders cannot be opened, and some file systems cannot sync one.
    if (const int folder = open(target.parent_path().c_str(), O_RDONLY | O_CLOEXEC); folder >= 0) {
      const bool synced = fsync(folder) == 0 || errno == EINVAL;
      close(folder);
      check_errno(synced);
    }
  } catch (const std::system_error& error) {
    call.fail<FileError>("cannot write ", path, ": ", error.code().message(), "; ", outcome);
  }
}

}  // namespace lowdim::detail
