// How `save` treats links, owners and failures of the disk.

#include <cerrno>
#include <cstdio>
#include <fstream>
#include <functional>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "io/folder.hpp"
#include "lowdim/detail/io/replace_file.hpp"

namespace lowdim::test {
namespace {

/// Sees each file that is synced or closed, and makes the call fail by returning false.
std::function<bool(std::string_view call, const struct stat& file)> disk;

bool disk_allows(std::string_view call, int descriptor) {
  struct stat file {};
  return !disk || fstat(descriptor, &file) != 0 || disk(call, file);
}

int disk_failure(int error = EIO) {
  errno = error;
  return -1;
}

/// While this is set, a signal interrupts two of every three calls, and a write takes at most two bytes.
bool has_signals = false;
int calls_so_far = 0;

bool is_interrupted() { return has_signals && ++calls_so_far % 3 != 0; }

}  // namespace
}  // namespace lowdim::test

// The linker's --wrap sets these names.
extern "C" {
int __real_fsync(int);
int __real_close(int);
ssize_t __real_write(int, const void*, std::size_t);

int __wrap_fsync(int descriptor) {
  using namespace lowdim::test;
  if (is_interrupted()) return disk_failure(EINTR);
  return disk_allows("fsync", descriptor) ? __real_fsync(descriptor) : disk_failure();
}

int __wrap_close(int descriptor) {
  using namespace lowdim::test;
  const bool allowed = disk_allows("close", descriptor);
  const int result = __real_close(descriptor);
  return has_signals ? disk_failure(EINTR) : allowed ? result : disk_failure();
}

ssize_t __wrap_write(int descriptor, const void* bytes, std::size_t count) {
  using namespace lowdim::test;
  if (is_interrupted()) return disk_failure(EINTR);
  return __real_write(descriptor, bytes, has_signals ? std::min<std::size_t>(count, 2) : count);
}
}

namespace lowdim::test {
namespace {

void replace(const fs::path& path, std::string_view text) {
  detail::replace_file(path, {"", "save"}, [&](detail::ByteSink write) { write(text); });
}

std::string text_of(const fs::path& path) {
  std::ifstream file(path);
  return {std::istreambuf_iterator<char>(file), {}};
}

std::array<unsigned, 3> access_of(const fs::path& path) {
  struct stat file {};
  REQUIRE(stat(path.c_str(), &file) == 0);
  return {file.st_uid, file.st_gid, file.st_mode & 0777};
}

/// Undoes what a test did to the process.
struct Restore {
  uid_t user = geteuid();
  gid_t group = getegid();
  ~Restore() {
    disk = nullptr;
    has_signals = false;
    if (seteuid(user) != 0 || setegid(group) != 0) std::abort();
  }
};

TEST_CASE("Saving follows links, also to a file not yet made") {
  const Folder folder;
  fs::create_directories(folder / "a/b");
  fs::create_directory_symlink("a/b", folder / "short");
  fs::create_symlink(folder / "short/second", folder / "first");
  fs::create_symlink("../model", folder / "a/b/second");
  for (const char* text : {"made", "replaced"}) {
    replace(folder / "first", text);
    CHECK(text_of(folder / "a/model") == text);
    CHECK(fs::is_symlink(folder / "first"));
    CHECK(fs::is_symlink(folder / "a/b/second"));
  }
  fs::create_symlink("loop", folder / "loop");
  fs::create_symlink("absent/model", folder / "astray");
  for (const char* name : {"loop", "astray"}) {
    check_error<FileError>([&] { replace(folder / name, "text"); }, {name, "unchanged"});
    CHECK(fs::is_symlink(folder / name));
  }
  CHECK(folder.files() == 5);
}

TEST_CASE("Saving syncs and closes the file before the rename, and syncs the folder after it") {
  const Folder folder;
  const Restore restore;
  const fs::path path = folder / "model";
  replace(path, "old");
  fs::permissions(path, fs::perms::owner_read);
  const std::size_t failing = GENERATE(0U, 1U, 2U, 3U);
  std::vector<std::string> calls;
  disk = [&](std::string_view call, const struct stat& file) {
    calls.push_back(detail::concat(call, S_ISDIR(file.st_mode) ? " folder " : " file ", fs::file_size(path)));
    if (S_ISREG(file.st_mode)) CHECK((file.st_mode & 0777) == 0400);
    return calls.size() != failing;
  };
  if (failing == 0) {
    replace(path, "newer");
    CHECK(calls == std::vector<std::string>{"fsync file 3", "close file 3", "fsync folder 5", "close folder 5"});
  } else {
    check_error<FileError>([&] { replace(path, "newer"); }, {failing < 3 ? "unchanged" : "is replaced"});
  }
  disk = nullptr;
  CHECK(text_of(path) == (failing == 1 || failing == 2 ? "old" : "newer"));
  CHECK(folder.files() == 1);
}

TEST_CASE("Saving goes on after a signal") {
  const Folder folder;
  const Restore restore;
  has_signals = true;
  replace(folder / "model", "eleven long");
  has_signals = false;
  CHECK(calls_so_far == 3 * (6 + 2));  // Six writes, and the syncs of the file and the folder.
  CHECK(text_of(folder / "model") == "eleven long");
  CHECK(folder.files() == 1);
}

TEST_CASE("Saving keeps a file's access list, and adds none from the folder") {
  const Folder folder;
  const fs::path path = folder / "model";
  replace(path, "old");
  // Linux's encoding of user::rw-, user:1234:r--, group::---, mask::r--, other::---.
  const std::array<std::uint32_t, 11> list{2, 0x60001, ~0U, 0x40002, 1234, 0x4, ~0U, 0x40010, ~0U, 0x20, ~0U};
  const bool on_file = GENERATE(false, true);
  const char* key = "system.posix_acl_access";
  if (setxattr((on_file ? path : folder / ".").c_str(), on_file ? key : "system.posix_acl_default", list.data(),
               sizeof list, 0) != 0) {
    WARN("skipped: this file system has no access lists");
    return;
  }
  replace(path, "new");
  std::array<std::uint32_t, 11> kept{};
  CHECK((getxattr(path.c_str(), key, kept.data(), sizeof kept) > 0) == on_file);
  CHECK((kept == list) == on_file);
}

TEST_CASE("Saving over another user's file changes nobody's access") {
  const Folder folder;
  const Restore restore;
  const fs::path path = folder / "model";
  constexpr unsigned owner = 1234;
  constexpr unsigned team = 2345;
  replace(path, "the first");
  if (geteuid() != 0 || chown(path.c_str(), owner, team) != 0) {
    WARN("skipped: only root can make another user's file");
    return;
  }
  const unsigned mode = GENERATE(0600U, 0640U, 0660U);
  CAPTURE(mode);
  fs::permissions(path, static_cast<fs::perms>(mode));
  fs::permissions(folder / ".", fs::perms::all);
  replace(path, "from root");
  CHECK(access_of(path) == std::array{owner, team, mode});

  REQUIRE((setegid(team) == 0 && seteuid(owner + 1) == 0));
  if (mode == 0660) {
    replace(path, "short");
  } else {
    check_error<FileError>([&] { replace(path, "short"); }, {"denied", "unchanged"});
  }
  REQUIRE(seteuid(0) == 0);
  CHECK(text_of(path) == (mode == 0660 ? "short" : "from root"));
  CHECK(access_of(path) == std::array{owner, team, mode});
  CHECK(folder.files() == 1);
  if (mode != 0660) return;

  // If overwriting fails, the spare stays, and only its maker can read it.
  REQUIRE(seteuid(owner + 1) == 0);
  disk = [](std::string_view /*call*/, const struct stat& file) { return file.st_uid != owner; };
  check_error<FileError>([&] { replace(path, "spare"); }, {"may be damaged", ".lowdim-"});
  CHECK(folder.files() == 2);
  for (const auto& entry : fs::directory_iterator(folder / ".")) {
    if (entry.path().filename() == "model") continue;
    CHECK(text_of(entry) == "spare");
    CHECK(access_of(entry) == std::array{owner + 1, team, 0600U});
  }
}

}  // namespace
}  // namespace lowdim::test
