#include <sstream>

#include "lowdim/selection/rules.hpp"
#include "support/catch.hpp"

namespace lowdim::test {
namespace {

Spectrum spectrum_of(std::initializer_list<double> values) { return Spectrum::from_values(vector_of(values)); }

TEST_CASE("Profile likelihood") {
  const Spectrum spectrum = spectrum_of({10, 9, 8, 2, 1.5, 1, 0.5});
  const Selection selection = select(spectrum, ProfileLikelihood{});
  CHECK(selection.n_components == 3);
  CHECK(distance(selection.curve, vector_of({-18.082104, -15.871809, -7.247177, -15.966714, -17.749696, -18.74753})) <=
        1e-6);
  CHECK(distance(select(spectrum, ProfileLikelihood{4}).curve,
                 select(spectrum_of({10, 9, 8, 2}), ProfileLikelihood{}).curve) == 0);
  const Selection tied = select(spectrum_of({5, 5, 1, 1, 1}), ProfileLikelihood{});
  CHECK(tied.n_components == 2);
  CHECK(tied.curve.allFinite());
}

TEST_CASE("The scree elbow is the first point on the floor") {
  const Selection selection = select(spectrum_of({9, 8, 2, 1.5, 1}), ScreeElbow{});
  CHECK(selection.n_components == 2);
  CHECK(distance(selection.curve, vector_of({-0.125, 0.375, 0.1875, 0})) <= 1e-15);
  std::ostringstream text;
  text << selection;
  CHECK(text.str().find("0.375  <- chosen") != std::string::npos);
}

TEST_CASE("A variance fraction is of the true total") {
  Spectrum spectrum = spectrum_of({4, 3, 2, 1, 0});
  CHECK(select(spectrum, VarianceFraction{0.7}).n_components == 2);
  CHECK(select(spectrum, VarianceFraction{0.701}).n_components == 3);
  CHECK(select(spectrum, VarianceFraction{1}).n_components == 4);
  spectrum.values = vector_of({4, 3});
  spectrum.complete = false;
  CHECK(distance(select(spectrum, VarianceFraction{0.5}).curve, vector_of({0.4, 0.7})) <= 1e-15);
  check_error<InvalidOption>([&] { return select(spectrum, VarianceFraction{0.8}); }, {"partial", "0.8"});
  check_error<InvalidOption>([&] { return select(spectrum, ScreeElbow{}); }, {"partial"});
  for (const double bad : {0.0, 95.0, std::numeric_limits<double>::quiet_NaN()}) {
    check_error<InvalidOption>([&] { return select(spectrum, VarianceFraction{bad}); }, {"at most 1"});
  }
}

TEST_CASE("Rules ignore units and answer on degenerate spectra") {
  const auto check_rule = [](const auto& rule) {
    const VectorXd values = vector_of({10, 9, 8, 0.2, 0.15, 0.1, 0.05});
    for (const double unit : {1e-250, 1.0, 1e250})
      CHECK(select(Spectrum::from_values(values * unit), rule).n_components == 3);
    for (const Spectrum& spectrum : {spectrum_of({3}), spectrum_of({0, 0, 0}), spectrum_of({2, 0})}) {
      CHECK(select(spectrum, rule).n_components == 1);
      CHECK(select(spectrum, rule).curve.allFinite());
    }
    check_error<InvalidData>([&] { return select(spectrum_of({1, 2}), rule); }, {"largest first"});
    check_error<InvalidData>([&] { return select(Spectrum{}, rule); }, {"no values"});
  };
  check_rule(VarianceFraction{0.9});
  check_rule(ScreeElbow{});
  check_rule(ProfileLikelihood{});
}

TEMPLATE_TEST_CASE("A rule that is called directly checks the spectrum", "", VarianceFraction, ScreeElbow,
                   ProfileLikelihood, Minka, GavishDonoho) {
  check_error<InvalidData>([] { return TestType{}(Spectrum{}); }, {"no values"});
  check_error<InvalidData>(
      [] {
        return TestType{}(spectrum_of({3, std::numeric_limits<double>::quiet_NaN(), 1}));
      },
      {"value 1"});
}

TEST_CASE("The scree table") {
  Spectrum spectrum = spectrum_of({6, 2, 2});
  CHECK(distance(scree(spectrum).residual, vector_of({4, 2, 0})) == 0);
  CHECK(distance(scree(spectrum, 2).cumulative, vector_of({0.75, 1})) == 0);
  spectrum.total_variance = 16;
  spectrum.complete = false;
  CHECK(distance(scree(spectrum).share, vector_of({0.375, 0.125, 0.125})) == 0);
  CHECK(distance(scree(spectrum).residual, vector_of({10, 8, 6})) == 0);
}

}  // namespace
}  // namespace lowdim::test
