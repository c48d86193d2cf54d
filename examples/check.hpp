#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

/// Ends the program with a failure unless the claim holds.
inline void check(bool holds, std::string_view claim) {
  if (holds) return;
  std::cerr << "FAILED: " << claim << '\n';
  std::exit(EXIT_FAILURE);
}
