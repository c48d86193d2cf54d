#include <algorithm>
#include <cmath>
#include <numbers>

#include "lowdim/detail/base/random.hpp"
#include "support/catch.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("The ziggurat's boxes end at the top of the density") {
  CHECK(std::abs(detail::Ziggurat::normal().heights.back() - 1) < 1e-12);
}

TEST_CASE("Normal draws fill every interval as often as they should, out into the tails") {
  constexpr Index draws = 4'000'000;
  constexpr Index bins = 90;  // Of width 0.1; the two outer ones are open.
  Vector<double> counts = Vector<double>::Zero(bins);
  detail::Random random(0);
  for (Index i = 0; i < draws; ++i) ++counts(static_cast<Index>(std::clamp(10 * random.normal() + 45, 0.0, 89.0)));
  const auto share_below = [](Index bin) {
    return bin == 0 ? 0 : bin == bins ? 1 : std::erfc(detail::as_double(45 - bin) / 10 / std::numbers::sqrt2) / 2;
  };
  double chi_square = 0;
  for (Index bin = 0; bin < bins; ++bin) {
    const double expected = draws * (share_below(bin + 1) - share_below(bin));
    chi_square += std::pow(counts(bin) - expected, 2) / expected;
  }
  CHECK(chi_square < 136);  // The 0.999 quantile for 89 degrees of freedom.
}

}  // namespace
}  // namespace lowdim::test
