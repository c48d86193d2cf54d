#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sys/resource.h>

#include "io/damage.hpp"
#include "support/catch.hpp"
#include "support/instances.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

namespace fs = std::filesystem;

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

VectorXd as_vector(const std::vector<double>& values) { return VectorXd::Map(values.data(), std::ssize(values)); }

TEST_CASE("A loaded model gives the same bits") {
  for_each_specimen([](const std::string& name, const auto& make) {
    CAPTURE(name);
    const auto model = make();
    const auto loaded = from_bytes<decltype(make())>(saved_bytes(model));
    CHECK(behaviour_of(loaded) == behaviour_of(model));
    CHECK(summary_of(loaded) == summary_of(model));
    CHECK(saved_bytes(loaded) == saved_bytes(model));
  });
}

TEST_CASE("Files of format version 1 still open") {
  for_each_specimen([](const std::string& name, const auto& make) {
    CAPTURE(name);
    const auto model = make();
    // The files stand for what users have saved, so one is written only for a new specimen.
    if (std::getenv("LOWDIM_SAVE_NEW_SPECIMENS") != nullptr && !fs::exists(saved_path(name)))
      save(model, saved_path(name));
    const auto loaded = load<decltype(make())>(saved_path(name));
    if constexpr (requires { model.history(); }) {
      // Training amplifies rounding, so a new fit is no oracle. The file records the loss that its weights had.
      const double recorded = loaded.history().held_out(loaded.history().best_epoch);
      CHECK(std::abs(double{loaded.reconstruction_error(specimen_data())} / recorded - 1) <= 1e-5);
    } else {
      CHECK(relative_distance(as_vector(behaviour_of(loaded)), as_vector(behaviour_of(model))) <= 1e-5);
    }
    if constexpr (requires { model.report(); }) {
      CHECK(loaded.report().solver == model.report().solver);
      CHECK(std::ranges::equal(loaded.report().notes, model.report().notes, {}, &Note::kind, &Note::kind));
    }
  });
}

struct Anything {
  template <class T>
  operator T() const {
    std::abort();  // Only its type is used.
  }
};

template <class Aggregate, class... Members>
constexpr int count_members() {
  if constexpr (requires { Aggregate{Members{}..., Anything{}}; }) {
    return count_members<Aggregate, Members..., Anything>();
  } else {
    return sizeof...(Members);
  }
}

template <class Aggregate>
int count_unsaved_members() {
  int count = count_members<Aggregate>();
  const Aggregate value{};
  detail::for_each_member(value, [&](const char* /*name*/, const auto& /*member*/) { --count; });
  return count;
}

TEST_CASE("Only the progress callback is left out of a file") {
  for_each_specimen([](const std::string& name, const auto& make) {
    CAPTURE(name);
    if constexpr (requires { make().options(); })
      CHECK(count_unsaved_members<std::remove_cvref_t<decltype(make().options())>>() == 1);
  });
  CHECK(count_unsaved_members<Spectrum>() == 0);
  CHECK(count_unsaved_members<Report>() == 0);
  CHECK(count_unsaved_members<detail::ColumnSummary>() == 0);
}

TEST_CASE("Options are saved, and a rule as the count that it chose") {
  const auto pca = PCA<double>({.n_components = VarianceFraction{0.8},
                                .tolerance = 1e-8,
                                .seed = ~0ULL,
                                .n_threads = 3,
                                .feature_names = {"a", "\xff", "", "<d>", "e", "f"}})
                       .fit(specimen_data());
  const PCAOptions options = from_bytes<PCA<double>>(saved_bytes(pca)).options();
  CHECK(options.n_components.count() == pca.n_components());
  CHECK(options.tolerance == 1e-8);
  CHECK(options.seed == ~0ULL);
  CHECK(options.n_threads == 3);
  CHECK(options.feature_names == pca.options().feature_names);
  CHECK(!from_bytes<PCA<double>>(saved_bytes(PCA<double>().fit(specimen_data()))).options().n_components.count());
  check_error<NotFitted>([] { return saved_bytes(PCA<double>()); }, {"save"});
}

TEST_CASE("Loaded moments go on, and a stream can hold several models") {
  const MatrixXd& X = specimen_data();
  std::stringstream stream;
  save(Moments<float>(), stream);
  save(Moments<double>().add(X.topRows(10)), stream);
  CHECK(load<Moments<float>>(stream).n_samples() == 0);
  CHECK(distance(load<Moments<double>>(stream).add(X.bottomRows(14)).covariance(),
                 Moments<double>().add(X).covariance()) <= 1e-14);
}

TEST_CASE("A bad file is named as truncated, damaged, newer or the wrong model") {
  CHECK(detail::crc32("The quick brown fox jumps over the lazy dog") == 0x414fa339);
  const std::string good = saved_bytes(PCA<double>({.n_components = 2}).fit(specimen_data()));
  const auto loading = [](const std::string& bytes) { return [bytes] { return from_bytes<PCA<double>>(bytes); }; };
  for (std::size_t size = 0; size < good.size(); size += 7)
    check_error<FileError>(loading(good.substr(0, size)), {"truncated"});
  for (std::size_t position = 8; position < good.size(); position += 3) {
    std::string bytes = good;
    bytes[position] = static_cast<char>(bytes[position] ^ (1 << position % 8));
    check_error<FileError>(loading(bytes), {"damaged"});
  }
  check_error<FileError>(loading("a,b,c\n1,2,3\n"), {"not a saved model"});
  detail::TensorFile file = tensors_of(good);
  file.metadata["version"] = "2";
  check_error<FileError>(loading(saved_bytes(file)), {"newer", "2"});
  check_error<FileError>([&] { return from_bytes<PCA<float>>(good); }, {"wrong model", "PCA<double>", "PCA<float>"});
  check_error<FileError>([&] { return from_bytes<Moments<double>>(good); }, {"wrong model", "Moments"});
  const std::string header =
      R"({"__metadata__":{"format":"lowdim"},"checksum":{"dtype":"U8","shape":[99999999999999],"data_offsets":[0,99999999999999]}})";
  check_error<FileError>(loading(detail::bytes_of<std::uint64_t>(header.size()) + header), {"truncated"});
}

TEST_CASE("Damage behind a valid checksum is refused or harmless") {
  for_each_specimen([](const std::string& name, const auto& make) {
    const std::string good = saved_bytes(make());
    detail::Random random(1);
    int refused = 0;
    for (int draw = 0; draw < 300; ++draw) {
      CAPTURE(name, draw);
      std::vector<std::uint8_t> edits(static_cast<std::size_t>(4 + 4 * random.below(3)));
      for (std::uint8_t& edit : edits) edit = static_cast<std::uint8_t>(random.bits());
      refused += load_and_use<decltype(make())>(damaged(good, edits, draw % 4 == 0)) ? 0 : 1;
    }
    CHECK(refused > 0);
  });
}

TEST_CASE("Python reproduces a saved PCA with safetensors alone", "[.python]") {
  const Folder folder;
  const MatrixXd& X = specimen_data();
  const auto pca = PCA<double>({.n_components = 3, .standardize = true, .whiten = true}).fit(X);
  save(pca, folder / "model");
  std::ofstream(folder / "rows") << std::setprecision(17) << X;
  std::ofstream(folder / "scores") << std::setprecision(17) << pca.transform(X);
  const std::string command = detail::concat("python ", fs::path(LOWDIM_SOURCE_DIR "/tests/io/open_in_python.py"), ' ',
                                             folder / "model", ' ', folder / "rows", ' ', folder / "scores");
  CHECK(std::system(command.c_str()) == 0);
}

TEST_CASE("Saving replaces a file whole, or not at all") {
  const Folder folder;
  const fs::path path = folder / "model";
  const auto small = PCA<double>({.n_components = 1}).fit(specimen_data());
  const auto large = PCA<double>().fit(normal(50, 400, 1));
  save(small, path);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);

  // A limit on the size of files fails a write as a full disk does.
  rlimit limit{};
  getrlimit(RLIMIT_FSIZE, &limit);
  const rlimit full{20000, limit.rlim_max};
  std::signal(SIGXFSZ, SIG_IGN);
  std::string message;
  setrlimit(RLIMIT_FSIZE, &full);
  try {
    save(large, path);
  } catch (const FileError& error) {
    message = error.what();
  }
  setrlimit(RLIMIT_FSIZE, &limit);
  CHECK(message.find("cannot write") != std::string::npos);
  CHECK(load<PCA<double>>(path).n_components() == 1);
  CHECK(folder.files() == 1);

  fs::create_symlink(path, folder / "link");
  save(large, folder / "link");
  CHECK(load<PCA<double>>(path).n_components() == 49);
  CHECK(fs::status(path).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  std::ofstream(path, std::ios::app) << '\n';
  check_error<FileError>([&] { return load<PCA<double>>(path); }, {"damaged"});
  check_error<FileError>([&] { return load<PCA<double>>(folder / "absent"); }, {"absent", "cannot open"});
  check_error<FileError>([&] { return load<PCA<double>>(folder / "."); }, {"cannot read"});
  check_error<FileError>([&] { save(small, folder / "absent/model"); }, {"absent/model"});
  check_error<FileError>([&] { save(small, folder / "."); }, {"regular file"});
  std::ofstream closed;
  check_error<FileError>([&] { save(small, closed); }, {"stream"});
}

TEST_CASE("A value that is not finite is refused, even behind a valid checksum") {
  detail::TensorFile file = tensors_of(saved_bytes(PCA<double>({.n_components = 2}).fit(specimen_data())));
  const double bad = GENERATE(std::numeric_limits<double>::quiet_NaN(), std::numeric_limits<double>::infinity());
  std::memcpy(file.tensors.at("components").bytes.data(), &bad, sizeof bad);
  check_error<FileError>([&] { return from_bytes<PCA<double>>(saved_bytes(file)); }, {"components", "out of range"});
}

}  // namespace
}  // namespace lowdim::test
