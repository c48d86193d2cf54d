#pragma once

// Checks that need no compiled library, and that -ffast-math cannot fold away. They report by throwing.

#include <cstdint>
#include <cstring>
#include <functional>
#include <stdexcept>
#include <string>

// Every file of the program includes the whole library, so a definition that is not inline fails to link.
#include "lowdim/io.hpp"
#include "lowdim/lowdim.hpp"

namespace lowdim::test {

using Eigen::MatrixXd;
using Eigen::VectorXd;

/// Runs one test, and prints its name and counts it if it fails.
void run(const std::string& name, const std::function<void()>& test);

inline void expect(bool holds, const std::string& law) {
  if (!holds) throw std::logic_error(law);
}

enum class Special : std::uint64_t {
  nan = 0x7ff8ULL << 48,
  infinity = 0x7ffULL << 52,
  minus_infinity = 0xfffULL << 52
};

/// Writes bits that the compiler cannot foresee, as reading them from a file would.
inline void plant(double& cell, Special special) {
  const volatile auto hidden = static_cast<std::uint64_t>(special);
  const std::uint64_t bits = hidden;
  std::memcpy(&cell, &bits, sizeof bits);
}

inline bool is_sound(const MatrixXd& values) {
  for (const double& value : values.reshaped()) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &value, sizeof bits);
    const volatile std::uint64_t hidden = bits;
    if ((hidden >> 52 & 0x7ff) == 0x7ff) return false;
  }
  return true;
}

/// Entries may differ by `share` of the largest expected one, once `origin`'s are taken from both.
inline void expect_near(const MatrixXd& actual, const MatrixXd& expected, double share, const std::string& law,
                        double origin = 0) {
  expect(actual.rows() == expected.rows() && actual.cols() == expected.cols(), law + ": wrong shape");
  expect(is_sound(actual) && is_sound(expected), law + ": not finite");
  const double error = (actual - expected).cwiseAbs().maxCoeff() / (expected.array() - origin).abs().maxCoeff();
  expect(error <= share, detail::concat(law, ": off by ", error, " > ", share));
}

/// The error's message must hold both phrases.
template <class Kind = InvalidData>
void expect_error(const std::function<void()>& action, const std::string& phrase, const std::string& other = "") {
  try {
    action();
  } catch (const Kind& error) {
    const std::string message = error.what();
    for (const std::string& part : {phrase, other})
      expect(message.find(part) != std::string::npos, detail::concat("expected \"", part, "\" in: ", message));
    return;
  }
  expect(false, "nothing was thrown; expected \"" + phrase + '"');
}

}  // namespace lowdim::test
