#include "csv.hpp"
#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/random.hpp"
#include "support/catch.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Tails and quantiles agree with R") {
  using namespace detail;
  const MatrixXd cases = read_csv("tests/data/reference/distributions.csv").values;
  REQUIRE(cases.rows() == 150);
  for (const auto& row : cases.rowwise()) {
    const double top = row(0);
    const double bottom = row(1);
    const double tail = row(2);
    const double x = row(3);
    CAPTURE(top, bottom, tail, x);
    const double found_tail = top == 0      ? normal_upper_tail(x)
                              : bottom == 0 ? chi_square_upper_tail(x, top)
                                            : f_upper_tail(x, top, bottom);
    // With billions of degrees of freedom, the log Γ terms of the beta function cancel.
    const double tolerance = bottom > 1e9 ? 1e-4 : 1e-7;
    CHECK(std::abs(found_tail - tail) <= tolerance * tail);
    if (top == 0) continue;
    const double found_x = bottom == 0 ? chi_square_upper_quantile(tail, top) : f_upper_quantile(tail, top, bottom);
    CHECK(std::abs(found_x - x) <= tolerance * std::abs(x));
  }
}

TEST_CASE("Tails are 1 at zero and 0 far out") {
  for (const double degrees : {1.0, 1e6}) {
    CHECK(detail::chi_square_upper_tail(0, degrees) == 1);
    CHECK(detail::chi_square_upper_tail(1e-200, degrees) == 1);
    CHECK(detail::chi_square_upper_tail(1e200, degrees) == 0);
    CHECK(detail::f_upper_tail(0, degrees, 5) == 1);
    CHECK(detail::f_upper_tail(std::numeric_limits<double>::infinity(), degrees, 5) == 0);
  }
}

TEST_CASE("A random subset takes each element equally often") {
  detail::Random random(1);
  VectorXd counts = VectorXd::Zero(10);
  for (int draw = 0; draw < 10'000; ++draw) {
    for (const Index i : random.subset(10, 3)) ++counts(i);
  }
  CHECK(distance(counts, VectorXd::Constant(10, 3000)) <= 184);  // Four standard deviations.
}

}  // namespace
}  // namespace lowdim::test
