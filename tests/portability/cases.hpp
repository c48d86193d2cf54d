#pragma once

// Estimators behind a few calls, so that the checks are compiled once.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "portability/planted.hpp"

namespace lowdim::test {

/// The const calls of one fitted model.
struct Fitted {
  using Map = std::function<MatrixXd(const MatrixXd&)>;
  Map transform;
  Map inverse_transform;
  Map predict;                                       ///< Empty for a model of one view.
  std::function<std::string(const MatrixXd&)> rest;  ///< Its summary, samples, densities and limits, printed.
};

struct Case {
  std::string name;
  std::function<Fitted(const MatrixXd& X, const MatrixXd& Y)> fit;
  bool nan_is_missing;
  double tolerance;

  /// What a round trip through the model keeps of each planted direction, if it is linear.
  std::optional<Eigen::Array3d> gains;

  /// For kernel PCA: its RBF kernel's.
  std::optional<double> gamma = {};
};

template <Real Scalar>
std::vector<Case> every_case(const Planted& planted);

/// Checks the other kinds of input, and the calls that are not an estimator's.
void check_other_calls(const Planted& planted);

}  // namespace lowdim::test
