// Files of other programs, which write_arrays.py makes, and what is saved of given components and of moments that
// forget.

#include <fstream>
#include <sstream>

#include "io/folder.hpp"
#include "io/specimens.hpp"
#include "lowdim/io.hpp"
#include "lowdim/pca.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

constexpr const char* numpy_file = LOWDIM_SOURCE_DIR "/tests/data/reference/arrays.safetensors";

std::string contents_of(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

fs::path write_file(const fs::path& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
  return path;
}

/// A file with the one array "a".
std::string one_array(const std::string& dtype, const std::string& shape, const std::string& bytes) {
  const std::string header = detail::concat(R"({"a":{"dtype":")", dtype, R"(","shape":[)", shape,
                                            R"(],"data_offsets":[0,)", bytes.size(), "]}}");
  return detail::bytes_of<std::uint64_t>(header.size()) + header + bytes;
}

TEMPLATE_TEST_CASE("read_matrix reads NumPy's arrays", "", float, double) {
  const auto read = [](const std::string& name) { return read_matrix<TestType>(numpy_file, name); };
  for (const char* name :
       {"float64", "float32", "float16", "int64", "int32", "int16", "int8", "uint64", "uint32", "uint16", "uint8"})
    CHECK(distance(read(name), MatrixXd{{0, 1, 2}, {3, 100, 127}}) == 0);
  CHECK(distance(read("bool"), MatrixXd{{0, 1, 1}, {1, 1, 1}}) == 0);
  CHECK(distance(read("signed"), vector_of({-128, -1})) == 0);
  CHECK(distance(read("number"), vector_of({7})) == 0);
  CHECK(distance(read("empty"), MatrixXd(0, 4)) == 0);
  CHECK(detail::is_nan(read_matrix(numpy_file, "special")(0)));
  CHECK(read_matrix(numpy_file, "special")(1) == -std::numeric_limits<double>::infinity());
  check_error<FileError>([] { return read_matrix<float>(numpy_file, "special"); }, {"row 2", "range of float"});
  check_error<FileError>([&] { return read("cube"); }, {"3 dimensions"});
  check_error<FileError>([&] { return read("complex"); }, {"C64"});
  check_error<FileError>([&] { return read("absent"); }, {"read_matrix", "arrays.safetensors", "absent", "float16"});
}

TEST_CASE("read_matrix reads every short float, and an array of many bands") {
  const Folder folder;
  std::string bytes;
  for (int bits = 0; bits < 65536; ++bits) bytes += detail::bytes_of(static_cast<std::uint16_t>(bits));
  const auto read = [&](const std::string& dtype, const std::string& shape) {
    return read_matrix(write_file(folder / "a", one_array(dtype, shape, bytes)), "a");
  };
  const MatrixXd halves = read("F16", "65536");
  const MatrixXd brains = read("BF16", "65536");
  const MatrixXd quarters = read("F8_E5M2", "65536,2");
  const auto same = [](double found, float expected) {
    return detail::is_nan(expected) ? detail::is_nan(found) : found == expected;
  };
  int wrong = 0;
  for (int bits = 0; bits < 65536; ++bits) {
    const auto word = static_cast<std::uint16_t>(bits);
    const auto half = static_cast<float>(Eigen::numext::bit_cast<Eigen::half>(word));
    wrong += same(halves(bits), half) && same(brains(bits), std::bit_cast<float>(std::uint32_t{word} << 16)) &&
                     (bits % 256 != 0 || same(quarters(bits, 1), half))
                 ? 0
                 : 1;
  }
  CHECK(wrong == 0);
  bytes = "\x01\x38\xfe\x7f";
  CHECK(distance(read("F8_E4M3", "4").topRows(3), vector_of({0x1p-9, 1, -448})) == 0);
  CHECK(detail::is_nan(read("F8_E4M3", "4")(3)));
  const RowMajorMatrix<double> X = normal(3001, 50, 1);
  bytes.assign(reinterpret_cast<const char*>(X.data()), detail::bytes_for<double>(X.size()));
  CHECK(distance(read("F64", "3001,50"), X) == 0);
}

TEST_CASE("read_matrix refuses a bad file before it allocates") {
  const Folder folder;
  const auto reading = [&](const std::string& bytes, const char* name = "a") {
    return [path = write_file(folder / "a", bytes), name] { return read_matrix(path, name); };
  };
  const std::string good = contents_of(numpy_file);
  for (std::size_t size = 0; size < good.size(); size += 13)
    check_error<FileError>(reading(good.substr(0, size), "float64"), {"truncated"});
  check_error<FileError>(reading(good + ' ', "float64"), {"damaged"});
  check_error<FileError>(reading("a,b,c\n1,2,3\n"), {"not a safetensors file"});
  for (const char* shape : {"1000000000000", "4294967296,4294967296", "-1", "0.5"})
    check_error<FileError>(reading(one_array("F64", shape, "12345678")), {"damaged"});
  check_error<FileError>([&] { return read_matrix(folder / "absent", "a"); }, {"cannot open"});
  check_error<FileError>([&] { return read_matrix(folder / ".", "a"); }, {"cannot"});
}

TEST_CASE("A file that another program wrote or rewrote is called that") {
  const fs::path rewritten = LOWDIM_SOURCE_DIR "/tests/data/reference/rewritten.safetensors";
  std::string bytes = contents_of(rewritten);
  for (const char* format : {"lowdim", "pytorc"}) {
    std::istringstream in(bytes.replace(bytes.find("lowdim"), 6, format));
    check_error<FileError>([&] { return load<Moments<double>>(in); }, {"load: another program rewrote"});
  }
  CHECK(distance(read_matrix(rewritten, "columns.mean"),
                 load<Moments<double>>(LOWDIM_SOURCE_DIR "/tests/data/saved/moments.safetensors").mean()) == 0);
  check_error<FileError>([] { return load<PCA<double>>(numpy_file); }, {"not a saved model", "read_matrix"});
}

TEST_CASE("A model from given components is saved with what it lacks") {
  const auto given =
      PCA<double>::from_components(normal(6, 1, 1), orthonormal(6, 2, 2), vector_of({3, 2}), 50, {.whiten = true});
  const auto loaded = saved_and_loaded(given);
  CHECK(distance(loaded.transform(normal(4, 6, 3)), given.transform(normal(4, 6, 3))) == 0);
  CHECK(detail::concat(loaded) == detail::concat(given));
  check_error<InvalidOption>([&] { return loaded.explained_variance_ratio(); }, {"total_variance"});
}

TEST_CASE("Loaded moments know their smoothing, their decay and what can be removed") {
  const auto smoothed = Moments<double>::from_smoothed_covariance(Eigen::Matrix2d{{1, 2}, {2, 1}}, 9);
  CHECK(saved_and_loaded(smoothed).smoothing() == smoothed.smoothing());
  const MatrixXd X{{1e9, 0}, {1e6, 0}, {1, 0}, {2, 0}, {3, 5}};
  Moments<double> moments = saved_and_loaded(Moments<double>().add(X).remove(X.row(0)));
  check_error<InvalidData>([&] { return moments.remove(X.row(1)); }, {"digits"});
  CHECK(moments.remove(X.row(4)).covariance()(1, 1) == 0);
  moments.decay(0.3);
  CHECK(distance(saved_and_loaded(moments).covariance(), moments.covariance()) == 0);
}

}  // namespace
}  // namespace lowdim::test
