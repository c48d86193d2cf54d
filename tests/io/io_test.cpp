#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iomanip>
#include <sys/resource.h>

#include "io/answers.hpp"
#include "io/damage.hpp"
#include "io/folder.hpp"
#include "io/later_pca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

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

TEST_CASE("Calibrated limits, widened variances and the way a count was chosen are saved") {
  MatrixXd X = times(normal(40, 2, 1), normal(2, 8, 2)) + 0.3 * normal(40, 8, 3);
  const auto pca = PCA<>({.n_components = 3}).fit(X);
  CHECK(from_bytes<PCA<>>(saved_bytes(pca)).truncated(2).q_limit(0.1) == pca.truncated(2).q_limit(0.1));
  CHECK_FALSE(load<PCA<>>(saved_path("pca")).has_calibrated_limits());

  const auto ppca = PPCA<>({.standardize = true}).fit(X);
  const auto loaded = from_bytes<PPCA<>>(saved_bytes(ppca));
  X(0, 0) = std::numeric_limits<double>::quiet_NaN();
  CHECK(loaded.imputation_variance(X) == ppca.imputation_variance(X));
  CHECK(loaded.scale() == ppca.scale());
  CHECK(loaded.report().choice == Choice::cross_validation);
}

/// Each call's words.
std::map<std::string, std::vector<std::string>> parse_answers(std::istream&& text) {
  std::map<std::string, std::vector<std::string>> answers;
  for (std::string call, rest; std::getline(text, call, '=') && std::getline(text, rest);) {
    std::istringstream words(rest);
    answers[call] = {std::istream_iterator<std::string>(words), {}};
  }
  return answers;
}

/// Names, shapes and counts must be the same, and other numbers near, as a share of the largest.
void check_answer(const std::vector<std::string>& given, const std::vector<std::string>& recorded, double tolerance) {
  REQUIRE(given.size() == recorded.size());
  double largest = 0;
  double gap = 0;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const bool is_number = recorded[i].find_first_not_of("0123456789+-.e") == std::string::npos;
    if (is_number) largest = std::max(largest, std::abs(std::stod(recorded[i])));
    if (given[i] == recorded[i]) continue;
    CAPTURE(i, given[i], recorded[i]);
    REQUIRE(is_number);
    REQUIRE(std::isfinite(std::stod(given[i])));
    gap = std::max(gap, std::abs(std::stod(given[i]) - std::stod(recorded[i])));
  }
  CHECK(gap <= tolerance * largest);
}

TEST_CASE("Files of earlier releases answer as they did then") {
  for_each_specimen([](const std::string& name, const auto& make) {
    using Model = decltype(make());
    const auto given = parse_answers(std::istringstream(answers_of(load<Model>(saved_path(name)))));
    const auto recorded = parse_answers(std::ifstream(answers_path(name)));
    CAPTURE(name);
    REQUIRE(!recorded.empty());
    const bool is_float = detail::ModelFile::type_name<Model>().ends_with("<float>");
    for (const auto& answer : recorded) {
      CAPTURE(answer.first);
      REQUIRE(given.contains(answer.first));
      check_answer(given.at(answer.first), answer.second,
                   answer.first.starts_with("options") ? 0
                   : is_float                          ? 1e-5
                                                       : 1e-10);
    }
  });
}

TEST_CASE("Every tensor that an earlier release reads is still written") {
  for_each_specimen([](const std::string& name, const auto& make) {
    std::ifstream file(saved_path(name), std::ios::binary);
    const std::string bytes{std::istreambuf_iterator<char>(file), {}};
    const detail::TensorFile again = tensors_of(saved_bytes(from_bytes<decltype(make())>(bytes)));
    const detail::TensorFile old = tensors_of(bytes);
    CHECK(again.metadata == old.metadata);
    for (const auto& tensor : old.tensors) {
      CAPTURE(name, tensor.first);
      REQUIRE(again.tensors.contains(tensor.first));
      CHECK(again.tensors.at(tensor.first).dtype == tensor.second.dtype);
      CHECK(again.tensors.at(tensor.first).shape == tensor.second.shape);
      CHECK(again.tensors.at(tensor.first).bytes == tensor.second.bytes);
    }
  });
}

template <class T>
std::int64_t code_of(const T& value) {
  detail::TensorFile file;
  const detail::Call call{"", "test"};
  detail::FieldWriter(file, call)("value", value);
  std::int64_t code = 0;
  std::memcpy(&code, file.tensors.at("value").bytes.data(), sizeof code);
  T back{};
  detail::FieldReader(file, call)("value", back);
  if constexpr (std::is_enum_v<T>) {
    CHECK(back == value);
  } else {
    CHECK(back.index() == value.index());
  }
  return code;
}

/// The compiler spells an enumerator by its name, and any other value by its number.
template <auto value>
bool is_enumerator() {
  const std::string_view signature = __PRETTY_FUNCTION__;
  return std::isdigit(signature[signature.size() - 2]) == 0;
}

template <class T>
void check_codes(std::initializer_list<T> in_order) {
  std::int64_t code = 0;
  for (const T& value : in_order) CHECK(code_of(value) == code++);
  if constexpr (std::is_enum_v<T>) {
    const auto count = []<int... I>(std::integer_sequence<int, I...>) {
      return (int{is_enumerator<static_cast<T>(I)>()} + ...);
    };
    CHECK(std::ssize(detail::stored_codes<T>()) == count(std::make_integer_sequence<int, 32>()));
  } else {
    CHECK(detail::stored_codes<T>().size() + 1 == std::variant_size_v<T>);  // All but the callable.
  }
}

TEST_CASE("Every enumerator and kernel has a code, and keeps that of version 1") {
  check_codes({Solver::automatic, Solver::covariance, Solver::gram, Solver::iterative, Solver::svd, Solver::em});
  check_codes({Rotation::none, Rotation::varimax, Rotation::quartimax, Rotation::promax, Rotation::oblimin});
  check_codes({Activation::linear, Activation::relu, Activation::tanh, Activation::sigmoid});
  check_codes({Loss::squared_error, Loss::bernoulli});
  using enum Note::Kind;
  check_codes({constant_column, lost_rank, unresolved, constant_y_column, forced_correlation, negative_eigenvalues,
               heywood_case, smoothed});
  check_codes<Kernel>({RBF{}, Linear{}, Polynomial{}, Sigmoid{}, Laplacian{}, Cosine{}, Precomputed{}});
  check_error<InvalidOption>([] { return code_of(static_cast<Solver>(99)); }, {"99", "no code"});
  detail::TensorFile file = tensors_of(saved_bytes(load<KernelPCA<double>>(saved_path("kernel_pca"))));
  const std::string name = GENERATE("report.solver", "options.kernel");
  file.tensors.at(name).bytes = detail::bytes_of(std::int64_t{99});
  check_error<FileError>([&] { return from_bytes<KernelPCA<double>>(saved_bytes(file)); }, {name, "unknown kind"});
}

TEST_CASE("What a file lacks takes the schema's value if it was added later, and is damage otherwise") {
  const auto old = load<LaterPCA<double>>(saved_path("pca"));
  CHECK(old.options().ridge == 0.125);
  CHECK(old.options().whiten);
  CHECK(distance(old.quantiles(), vector_of({1, 2})) == 0);

  detail::TensorFile file = tensors_of(saved_bytes(old));
  file.tensors.at("options.ridge").bytes = detail::bytes_of(3.0);
  file.tensors.at("quantiles") = {"F64", {1}, detail::bytes_of(4.0)};
  const auto newer = from_bytes<LaterPCA<double>>(saved_bytes(file));
  CHECK(newer.options().ridge == 3);
  CHECK(distance(newer.quantiles(), vector_of({4})) == 0);

  const std::string name = GENERATE("options.whiten", "options.n_threads", "components", "report.solver");
  file.tensors.erase(name);
  check_error<FileError>([&] { return from_bytes<LaterPCA<double>>(saved_bytes(file)); }, {"damaged", name, "missing"});
}

TEST_CASE("A loaded model does not inherit a count of threads") {
  detail::TensorFile file = tensors_of(saved_bytes(PCA<double>({.n_threads = 3}).fit(specimen_data())));
  CHECK(file.tensors.at("options.n_threads").bytes == detail::bytes_of(std::int64_t{0}));
  file.tensors.at("options.n_threads").bytes = detail::bytes_of(std::int64_t{64});  // As 0.1.0 wrote it.
  CHECK(from_bytes<PCA<double>>(saved_bytes(file)).options().n_threads == 0);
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
                                .feature_names = {"a", "\xff", "", "<d>", "e", "f"}})
                       .fit(specimen_data());
  const PCAOptions options = from_bytes<PCA<double>>(saved_bytes(pca)).options();
  CHECK(options.n_components.count() == pca.n_components());
  CHECK(options.tolerance == 1e-8);
  CHECK(options.seed == ~0ULL);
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

TEST_CASE("An array of a damaged file is read or refused") {
  const std::string good = saved_bytes(PCA<double>({.n_components = 2}).fit(specimen_data()));
  CHECK(read_array_of(good, "components"));
  int refused = 0;
  for (std::size_t position = 0; position < good.size(); position += 5) {
    std::string bytes = good;
    bytes[position] = static_cast<char>(bytes[position] ^ (1 << position % 8));
    refused += read_array_of(bytes, "components") ? 0 : 1;
  }
  CHECK(refused > 0);
}

TEST_CASE("Python reproduces a saved PCA with safetensors alone", "[.python]") {
  const Folder folder;
  // The specimen has a constant column, and five rows have only four variances.
  const bool is_wide = GENERATE(false, true);
  const MatrixXd training = is_wide ? normal(5, 9, 1) : specimen_data();
  const Index count = GENERATE_COPY(Index{3}, Index{is_wide ? 5 : 6});
  const bool standardize = GENERATE(false, true);
  CAPTURE(is_wide, count, standardize);
  const auto pca = PCA<double>({.n_components = count, .standardize = standardize, .whiten = true}).fit(training);
  const MatrixXd X = normal(7, training.cols(), 2);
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
