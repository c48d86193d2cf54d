#include <cstdint>

#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/pca.hpp"
#include "support/accuracy.hpp"
#include "support/instruction_sets.hpp"

namespace lowdim::test {
namespace {

Matrix<std::uint8_t> random_bytes(Index rows, Index cols, std::uint64_t seed) {
  detail::Random random(seed);
  return Matrix<std::uint8_t>::NullaryExpr(rows, cols, [&] { return static_cast<std::uint8_t>(random.below(256)); });
}

/// The lower triangle that `cross_product` adds to ones, against Eigen's product of the values that the view reads.
double cross_product_error(const detail::MatrixView& view, const MatrixXd& values) {
  MatrixXd sum = MatrixXd::Ones(view.cols(), view.cols());
  detail::cross_product<double>(detail::into(sum), view, {.alpha = -2, .accumulate = true});
  const MatrixXd expected = 1 - 2 * times(values.transpose(), values).array();
  return relative_distance(MatrixXd(sum.triangularView<Eigen::Lower>()),
                           MatrixXd(expected.triangularView<Eigen::Lower>()));
}

TEST_CASE("Small integers are multiplied exactly, with any shifts and factors on either side") {
  const Matrix<std::uint8_t> bytes = random_bytes(601, 139, 1);
  const RowMajorMatrix<std::int16_t> by_row = bytes.cast<std::int16_t>().array() * std::int16_t{-3};
  const MatrixXd values = bytes.cast<double>();
  const VectorXd shifts = 127 + 9 * normal(601, 1, 2).array();
  const VectorXd factors = normal(139, 1, 3);
  const VectorXd kept = 0.25 * (normal(601, 1, 4).array() > -1).cast<double>();
  const auto check = [&] {
    const detail::MatrixView view = bytes;
    const bool is_wide = detail::active_instruction_set() != detail::InstructionSet::baseline;
    CHECK(detail::looks_integer(view) == is_wide);
    CHECK(cross_product_error(view, values) == 0);
    CHECK(cross_product_error(by_row, -3 * values) == 0);
    const MatrixXd by_columns = (values.rowwise() - shifts.head(139).transpose()) * factors.asDiagonal();
    CHECK(cross_product_error(view.shifted(shifts.data()).scaled(factors.data()), by_columns) <= 1e-14);
    const detail::MatrixView gram_side = view.transposed().shifted(shifts.data()).scaled(kept.data()).transposed();
    CHECK(detail::looks_integer(gram_side) == is_wide);
    CHECK(cross_product_error(gram_side, kept.asDiagonal() * (values.colwise() - shifts)) <= 1e-14);
    CHECK(cross_product_error(view.weighted(shifts.data()), shifts.asDiagonal() * values) <= 1e-14);
  };
  for_each_instruction_set(check);
#ifdef LOWDIM_X86_DISPATCH
  const bool had_vnni = std::exchange(detail::PairProductLoop::uses_vnni(), false);
  check();
  detail::PairProductLoop::uses_vnni() = had_vnni;
#endif
}

TEST_CASE("A fraction or a large value among small integers is not rounded, wherever it lies") {
  const VectorXd shifts = VectorXd::Constant(130, 1.4);
  for (const double odd : {0.5, 1e-9, 32768.0, -40000.0, 0x1p52 + 1}) {
    for (const Index row : {3, 4200}) {
      CAPTURE(odd, row);
      MatrixXd values = (random_bytes(4300, 130, 5).array() / 64).cast<double>();
      values(row, 129) = odd;
      const detail::MatrixView view = detail::MatrixView(values).shifted(shifts.data());
      CHECK(cross_product_error(view, values.array() - 1.4) <= 1e-13);
    }
  }
}

TEMPLATE_TEST_CASE("PCA of bytes keeps its accuracy on both sides", "", float, double) {
  const Matrix<std::uint8_t> tall = random_bytes(260, 128, 6);
  for (Matrix<std::uint8_t> X : {tall, Matrix<std::uint8_t>(tall.transpose())}) {
    X.col(7).setConstant(200);
    const MatrixXd T = centred(X.template cast<double>());
    check_accuracy(PCA<TestType>({.n_components = 40}).fit(X), T, singular_values(T));
  }
}

TEMPLATE_TEST_CASE("A model's packed directions serve batches of every size and layout", "", float, double) {
  const MatrixXd X = normal(300, 530, 7).array() + 5;
  const auto model = PCA<TestType>({.n_components = 37}).fit(X);
  const MatrixXd W = model.components().template cast<double>();
  const MatrixXd expected = times(centred(X), W);
  constexpr double rounding = by_scalar<TestType>(1e-13, 1e-5);
  for_each_instruction_set([&] {
    const auto fresh = model.template cast<TestType>();
    for (const Index rows : {2, 5, 16, 49, 300}) {
      CAPTURE(rows);
      RowMajorMatrix<TestType> by_row;
      fresh.transform_into(X.topRows(rows), by_row);
      CHECK(relative_distance(by_row, expected.topRows(rows)) <= rounding);
      CHECK(relative_distance(model.transform(X.topRows(rows)), expected.topRows(rows)) <= rounding);
      CHECK(relative_distance(fresh.inverse_transform(by_row).rowwise() - model.mean().transpose(),
                              times(expected.topRows(rows), W.transpose())) <= 10 * rounding);
    }
  });
}

TEST_CASE("A thread whose teams lose time works alone for a while, and gives the same bits") {
  using namespace std::chrono_literals;
  const MatrixXd X = normal(700, 200, 8);
  PCA<double> pca({.n_threads = 3});
  detail::team_record = {};
  const MatrixXd together = pca.fit(X).components();
  detail::team_record = {};
  detail::team_record.add(30ms, 20ms);
  detail::team_record.add(1ms, 5ms);
  CHECK(!detail::team_record.is_resting());
  detail::team_record.add(1ms, 1h);
  CHECK(distance(pca.fit(X).components(), together) == 0);
  detail::team_record = {};
}

}  // namespace
}  // namespace lowdim::test
