#include <Eigen/SparseCore>
#include <cstdint>
#include <filesystem>
#include <random>
#include <sstream>

#include "lowdim/normals.hpp"
#include "lowdim/robust_pca.hpp"
#include "portability/cases.hpp"

namespace lowdim::test {
namespace {

template <class... Input>
MatrixXd variances_of(const Input&... input) {
  return PCA<double>({.n_components = 3}).fit(input...).explained_variance();
}

Eigen::SparseMatrix<double> stored_in_full(const MatrixXd& X) {
  Eigen::SparseMatrix<double> sparse = MatrixXd::Ones(X.rows(), X.cols()).sparseView();
  sparse.coeffs() = X.reshaped();
  return sparse;
}

void check_sources(const Planted& data) {
  const auto n = static_cast<double>(data.X.rows());
  const MatrixXd expected = data.variances * n / (n - 1);
  const Weights ones{VectorXd::Ones(data.X.rows())};
  expect_near(variances_of(data.X, ones), expected, 1e-9, "weights");
  expect_near(variances_of(stored_in_full(data.X)), expected, 1e-9, "sparse");
  expect_near(variances_of(Moments<double>().add(data.X)), expected, 1e-9, "moments");
  for (const Special special : {Special::nan, Special::infinity}) {
    MatrixXd X = data.X;
    plant(X(5, 9), special);
    const std::string phrase = special == Special::nan ? "row 5, column 9 is NaN" : "row 5, column 9 is infinite";
    expect_error([&] { variances_of(X, ones); }, phrase);
    expect_error([&] { variances_of(stored_in_full(X)); }, phrase);
    expect_error([&] { Moments<double>().add(X); }, phrase);
    expect_error<Error>([&] { variances_of(data.X, Weights{X.col(9)}); }, "weight");
    expect_error<InvalidOption>([&] { PCA<double>({.tolerance = X(5, 9)}).fit(data.X); }, "tolerance");
    expect_error<InvalidOption>([&] { PCA<double>({.n_components = VarianceFraction{X(5, 9)}}).fit(data.X); },
                                "raction");
  }
}

void check_element_types(const Planted& data) {
  const MatrixXd whole = ((data.X.array() - data.offset) * 20).round() + 128;
  const MatrixXd expected = variances_of(whole);
  using RowMajorBytes = Eigen::Matrix<std::uint8_t, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  expect_near(variances_of(RowMajorBytes(whole.cast<std::uint8_t>())), expected, 1e-12, "bytes");
  Matrix<Eigen::half> halves = whole.cast<Eigen::half>();
  expect_near(variances_of(halves), expected, 1e-12, "halves");
  halves(5, 9) = Eigen::numext::bit_cast<Eigen::half>(std::uint16_t{0x7e00});
  expect_error([&] { variances_of(halves); }, "row 5, column 9 is NaN");
}

void check_principal_axes(const Planted& data) {
  Eigen::MatrixX3d points = product(data.X, data.V);
  const auto n = static_cast<double>(points.rows());
  expect_near(principal_axes(points).value().explained_variance, data.variances * n / (n - 1), 1e-9, "variances");
  for (const Special special : {Special::nan, Special::infinity}) {
    plant(points(5, 1), special);
    expect(!principal_axes(points), "a bad point gives no axes");
  }
}

/// Points on the plane z = 2x + 2y, far from the origin. The last neighbourhood has a bad point.
void check_normals() {
  Eigen::MatrixX3d points(41, 3);
  points.leftCols(2) = cosines(41, 2);
  points.col(2) = 2 * (points.col(0) + points.col(1));
  points.array() += 1000;
  plant(points(40, 1), Special::nan);
  const Eigen::MatrixXi neighbours =
      Eigen::MatrixXi::NullaryExpr(21, 5, [](Index i, Index j) { return static_cast<int>(i + 5 * j); });
  const Normals<double> found = estimate_normals(points, neighbours);
  expect_near(found.normals.topRows(20), Eigen::RowVector3d(2, 2, -1).replicate(20, 1) / 3, 1e-8, "normals");
  expect(found.has_normal.count() == 20 && !found.has_normal(20), "only the bad neighbourhood has none");
}

/// Its search is slow to compile, so it runs in one scalar.
void check_robust_pca(const Planted& data) {
  MatrixXd X = data.X;
  for (Index i = 0; i < 5; ++i) X(20 * i, 7 * i) += 1000;
  // The planted rows lie along a curve, whose ends the default coverage would cut off.
  const auto model = RobustPCA<double>({.n_components = 3, .coverage = 0.97}).fit(X);
  const MatrixXd& W = model.components();
  const double sampling_error = 0.05;  // The fit leaves out some clean rows too.
  expect_near(product(W, product(W.transpose(), data.V)), data.V, sampling_error, "the planted directions");
  const Flags flags = model.outliers(X);
  for (Index i = 0; i < 5; ++i) expect(flags(20 * i), "a wild row is flagged");
}

void check_rules(const Planted& data) {
  for (const ComponentCount& rule : {ComponentCount(VarianceFraction{0.9}), ComponentCount(GavishDonoho{})}) {
    expect(PCA<double>({.n_components = rule}).fit(data.X).n_components() == 3, "a rule finds three factors");
  }
}

/// The committed file was written on x86-64.
void check_files(const Planted& data) {
  const auto committed = load<PCA<double>>(LOWDIM_SOURCE_DIR "/tests/data/saved/pca.safetensors");
  const MatrixXd& W = committed.components();
  expect_near(product(W.transpose(), W), MatrixXd::Identity(W.cols(), W.cols()), 1e-12, "orthonormal components");
  expect(committed.options().feature_names.at(3) == "not UTF-8 \xff", "names keep their bytes");
  std::stringstream file;
  save(committed, file);
  const MatrixXd X = data.X.leftCols(committed.n_features());
  expect_near(load<PCA<double>>(file).transform(X), committed.transform(X), 0, "the same bits");
}

void check_saving(const Planted& data) {
  namespace fs = std::filesystem;
  const fs::path folder = fs::temp_directory_path() / detail::concat("lowdim-", std::random_device()());
  fs::create_directory(folder);
  const fs::path path = folder / u8"модель 模型 🙂.safetensors";
  // The second replaces the first, and is shorter.
  for (const Index count : {3, 2}) {
    const auto model = PCA<double>({.n_components = count}).fit(data.X);
    save(model, path);
    expect_near(load<PCA<double>>(path).components(), model.components(), 0, "the same bits");
  }
  const auto model = load<PCA<double>>(path);
  expect_error<FileError>([&] { save(model, folder / u8"缺" / "model"); }, "缺", "unchanged");
  expect_error<FileError>([&] { save(model, folder); }, "not a regular file");
  expect_error<FileError>([&] { load<PCA<double>>(folder / u8"缺"); }, "缺", "cannot open");
  expect(fs::directory_iterator(folder)->path() == path, "the file has its name");
  expect(fs::remove_all(folder) == 2, "no temporary file stays");
}

/// The compiler's own test of the CPU is the oracle.
void check_instruction_set() {
#ifdef LOWDIM_X86_DISPATCH
  using enum detail::InstructionSet;
  const auto expected = __builtin_cpu_supports("avx512vl") ? avx512 : __builtin_cpu_supports("avx2") ? avx2 : baseline;
  expect(detail::best_instruction_set() == expected, "the widest registers are used");
  if (expected == avx512) expect(detail::has_avx512_vnni() == (__builtin_cpu_supports("avx512vnni") != 0), "VNNI");
#endif
}

}  // namespace

void check_other_calls(const Planted& planted) {
  run("weights, sparse input and moments", [&] { check_sources(planted); });
  run("element types", [&] { check_element_types(planted); });
  run("principal_axes", [&] { check_principal_axes(planted); });
  run("estimate_normals", check_normals);
  run("RobustPCA", [&] { check_robust_pca(planted); });
  run("rules", [&] { check_rules(planted); });
  run("files", [&] { check_files(planted); });
  run("saving", [&] { check_saving(planted); });
  run("instruction set", check_instruction_set);
}

}  // namespace lowdim::test
