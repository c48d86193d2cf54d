#pragma once

// The system's calls that `replace_file` needs, for POSIX and for Windows. They throw std::system_error.

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <fcntl.h>
#include <filesystem>
#include <string>
#include <string_view>
#include <sys/stat.h>
#include <system_error>
#include <utility>

#ifdef _WIN32
#include <io.h>
#include <share.h>

// As <windows.h> declares them. Including it would give its macros to the user.
extern "C" {
__declspec(dllimport) int __stdcall ReplaceFileW(const wchar_t*, const wchar_t*, const wchar_t*, unsigned long, void*,
                                                 void*);
__declspec(dllimport) unsigned long __stdcall GetLastError();
}
#else
#include <unistd.h>
#endif
#ifdef __linux__
#include <sys/xattr.h>
#endif

namespace lowdim::detail {

inline void check_errno(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

/// Repeats a call for as long as a signal interrupts it.
template <class SystemCall>
auto uninterrupted(const SystemCall& call) {
  auto result = call();
  while (result < 0 && errno == EINTR) result = call();
  return result;
}

/// How to open a file for writing.
enum class Opening { existing, fresh, fresh_and_private };

#ifdef _WIN32

inline int open_file(const std::filesystem::path& path, Opening how) {
  int file = -1;
  const int flags = _O_WRONLY | _O_BINARY | _O_NOINHERIT | (how == Opening::existing ? 0 : _O_CREAT | _O_EXCL);
  check_errno(_wsopen_s(&file, path.c_str(), flags, _SH_DENYRW, _S_IREAD | _S_IWRITE) == 0);
  return file;
}

inline int write_some(int file, const char* bytes, unsigned count) { return _write(file, bytes, count); }
inline int truncate_file(int file, std::int64_t size) { return _chsize_s(file, size) == 0 ? 0 : -1; }
inline int sync_file(int file) { return _commit(file); }
inline int close_file(int file) { return _close(file); }

/// `rename_file` does this on Windows.
inline bool copy_access(int /*file*/, const std::filesystem::path& /*old*/) { return true; }

/// Unlike a plain rename, ReplaceFileW keeps the old file's access list.
inline void rename_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  if (!std::filesystem::exists(to)) return std::filesystem::rename(from, to);
  if (ReplaceFileW(to.c_str(), from.c_str(), nullptr, 0, nullptr, nullptr) != 0) return;
  const auto error = static_cast<int>(GetLastError());
  // It can fail after it has removed the old file.
  if (!std::filesystem::exists(to)) return std::filesystem::rename(from, to);
  throw std::system_error(error, std::system_category());
}

/// Windows has no such call.
inline void sync_folder(const std::filesystem::path& /*path*/) {}

#else

inline int open_file(const std::filesystem::path& path, Opening how) {
  const int flags = O_WRONLY | O_CLOEXEC | (how == Opening::existing ? 0 : O_CREAT | O_EXCL);
  const int file = uninterrupted([&] { return ::open(path.c_str(), flags, how == Opening::fresh ? 0666 : 0600); });
  check_errno(file >= 0);
  return file;
}

inline ssize_t write_some(int file, const char* bytes, unsigned count) { return ::write(file, bytes, count); }
inline int truncate_file(int file, off_t size) { return ::ftruncate(file, size); }
inline int close_file(int file) { return ::close(file); }

inline int sync_file(int file) {
#ifdef F_FULLFSYNC
  // On macOS fsync leaves the bytes in the drive's cache. Some file systems have nothing better.
  if (uninterrupted([&] { return ::fcntl(file, F_FULLFSYNC); }) == 0) return 0;
  if (errno != ENOTSUP && errno != ENOTTY && errno != EINVAL) return -1;
#endif
  return uninterrupted([&] { return ::fsync(file); });
}

/// Whether an open file could be given the owner, group and permissions of the one at `path`.
inline bool copy_access(int file, const std::filesystem::path& path) {
  struct stat old {};
  struct stat made {};
  check_errno(uninterrupted([&] { return ::stat(path.c_str(), &old); }) == 0);
  const bool same = fstat(file, &made) == 0 && made.st_uid == old.st_uid && made.st_gid == old.st_gid;
  if (!same && uninterrupted([&] { return fchown(file, old.st_uid, old.st_gid); }) != 0) return false;
#ifdef __linux__
  // With an access list the mode's group bits are only its mask, so alone they would let others in.
  const char* key = "system.posix_acl_access";
  std::string list(1 << 16, '\0');
  const ssize_t size = getxattr(path.c_str(), key, list.data(), list.size());
  fremovexattr(file, key);  // One that came from the folder.
  if (size > 0 && fsetxattr(file, key, list.data(), static_cast<std::size_t>(size), 0) != 0) return false;
#endif
  return uninterrupted([&] { return fchmod(file, old.st_mode & 0777); }) == 0;
}

inline void rename_file(const std::filesystem::path& from, const std::filesystem::path& to) {
  check_errno(uninterrupted([&] { return std::rename(from.c_str(), to.c_str()); }) == 0);
}

/// Some folders cannot be opened, and some file systems cannot sync one.
inline void sync_folder(const std::filesystem::path& path) {
  const int folder = uninterrupted([&] { return ::open(path.c_str(), O_RDONLY | O_CLOEXEC); });
  if (folder < 0) return;
  const bool synced = sync_file(folder) == 0 || errno == EINVAL;
  close_file(folder);
  check_errno(synced);
}

#endif

/// A file that is open for writing from its start.
class OutputFile {
 public:
  OutputFile(const std::filesystem::path& path, Opening how) : file_(open_file(path, how)) {}
  ~OutputFile() {
    if (file_ >= 0) close_file(file_);
  }
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  [[nodiscard]] int descriptor() const { return file_; }

  void write(std::string_view bytes) {
    size_ += std::ssize(bytes);
    while (!bytes.empty()) {
      const auto count = static_cast<unsigned>(std::min<std::size_t>(bytes.size(), 1U << 30));
      const auto written = uninterrupted([&] { return write_some(file_, bytes.data(), count); });
      check_errno(written >= 0);
      bytes.remove_prefix(static_cast<std::size_t>(written));
    }
  }

  /// Leaves it closed, with what was written on the disk and nothing after that.
  void finish() {
    check_errno(uninterrupted([&] { return truncate_file(file_, size_); }) == 0 && sync_file(file_) == 0);
    // A network file system may report a failed write only now. An interrupted close has closed, so is not repeated.
    check_errno(close_file(std::exchange(file_, -1)) == 0 || errno == EINTR);
  }

 private:
  int file_;
  std::int64_t size_ = 0;
};

}  // namespace lowdim::detail
