#pragma once

// How a judge states a law. It reports by throwing, which keeps Catch's macros out of the templates.

#include <stdexcept>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/base/text.hpp"
#include "support/catch.hpp"

namespace lowdim::test {

inline bool is_sound(const MatrixXd& values) { return detail::all_finite(values); }

inline double largest(const MatrixXd& values) { return values.size() > 0 ? values.cwiseAbs().maxCoeff() : 0; }

inline void expect(bool holds, const char* law) {
  if (!holds) throw std::logic_error(law);
}

inline void expect_within(double error, double bound, const char* law) {
  if (!detail::is_finite(error) || error > bound)
    throw std::logic_error(detail::concat(law, ": ", error, " > ", bound));
}

/// The result of a call, which must be finite.
template <class Scalar, int Cols>
MatrixXd sound(const Eigen::Matrix<Scalar, Eigen::Dynamic, Cols>& values) {
  MatrixXd result = values.template cast<double>();
  expect(is_sound(result), "a result is not finite");
  return result;
}

}  // namespace lowdim::test
