#pragma once

#include <cmath>

#include "lowdim/detail/data/input.hpp"

namespace lowdim::plot {

/// The type of a plot's numeric arguments: any dense Eigen matrix, vector or expression.
class Numbers {
 public:
  /// None, or a copy in double.
  Numbers() = default;

  template <DenseInput Data>
  Numbers(const Data& data) : values_(detail::to_matrix<double>(detail::Input<Data>(data).view())) {}

  /// The values, if all can be drawn. `what` names the argument.
  [[nodiscard]] const Matrix<double>& checked(const detail::Call& call, const char* what) const {
    for (Index i = 0; i < values_.size(); ++i) {
      if (detail::is_finite(values_(i)) && std::abs(values_(i)) <= 1e300) continue;
      call.fail<InvalidData>("row ", i % values_.rows(), ", column ", i / values_.rows(), " of the ", what, " is ",
                             values_(i), ", which cannot be drawn; remove or replace it");
    }
    return values_;
  }

 private:
  Matrix<double> values_;
};

}  // namespace lowdim::plot
