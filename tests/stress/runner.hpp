#pragma once

// The loop that judges an estimator on its draws, and checks that they tested what they should. LOWDIM_DRAWS sets how
// many each estimator gets in double, and a quarter as many follow in float. LOWDIM_FIRST_DRAW sets the first seed.

#include <cstdlib>
#include <ctime>
#include <iostream>
#include <map>
#include <string>

#include "stress/draws.hpp"

namespace lowdim::test {

struct Campaign {
  void (*in_double)(Draw&);
  void (*in_float)(Draw&);
  std::vector<Solver> routes = {};  ///< Those that `automatic` must take at least once.
  std::vector<std::uint64_t> hard_seeds =
      {};  ///< Their problems, with no variations, are of a rare and difficult kind.
};

inline std::uint64_t setting(const char* name, std::uint64_t usual) {
  const char* text = std::getenv(name);
  return text != nullptr ? std::stoull(text) : usual;
}

inline void stress(const Campaign& campaign) {
  constexpr std::uint64_t usual_count = 400;
  const std::uint64_t first = setting("LOWDIM_FIRST_DRAW", 0);
  const std::uint64_t count = setting("LOWDIM_DRAWS", usual_count);
  const std::clock_t start = std::clock();
  std::map<std::string, std::uint64_t> tally{{"skipped", 0}};
  for (const Solver route : campaign.routes) tally[detail::concat("automatic ", route)] = 0;
  const auto judge = [&](std::uint64_t seed, bool is_float, bool is_varied) {
    Draw draw(seed, is_float, is_varied);
    try {
      (is_float ? campaign.in_float : campaign.in_double)(draw);
    } catch (const std::exception& error) {
      FAIL_CHECK(error.what() << " | " << (is_float ? "float" : "double") << (is_varied ? " seed " : " hard seed ")
                              << seed << ": " << draw.log.str());
    }
    if (!is_varied) return;
    for (const auto& [name, happened] : draw.events) tally[name] += happened ? 1 : 0;
  };
  for (const bool is_float : {false, true}) {
    for (std::uint64_t i = 0; i < (is_float ? (count + 3) / 4 : count); ++i) judge(first + i, is_float, true);
    for (const std::uint64_t seed : campaign.hard_seeds) judge(seed, is_float, false);
  }
  std::cout << Catch::getResultCapture().getCurrentTestName() << ": " << (std::clock() - start) * 1000 / CLOCKS_PER_SEC
            << " ms";
  for (const auto& [name, times] : tally) std::cout << ", " << name << ' ' << times;
  std::cout << '\n';

  if (tally.contains("out of iterations")) CHECK(tally["out of iterations"] <= 2 + count / 5000);
  if (count >= 100) CHECK(tally["fitted"] > count / 2);
  if (count < usual_count) return;  // Fewer draws can miss a rare kind by chance.
  CHECK(100 * tally["skipped"] <= 3 * tally["fitted"]);
  for (const auto& [name, times] : tally) {
    if (times == 0 && name != "skipped") FAIL_CHECK("no fitted draw was of the kind: " << name);
  }
}

}  // namespace lowdim::test
