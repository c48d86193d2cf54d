#pragma once

#include <cmath>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/base/misuse.hpp"

namespace lowdim {

/// One weight for each row: `fit(X, Weights{w})`. An integer weight equals repeating the row, and zero drops it.
/// Weights of at most 1 are relative, so their scale does not matter.
class Weights {
 public:
  /// Copies a row or column vector. A fit throws `InvalidData` unless each is from 0 to 1e30.
  template <DenseInput Values>
  explicit Weights(const Values& values) : values_(values.matrix().template cast<double>()) {}

  /// For estimators: the square roots, which scale the rows, after checking that the weights suit `rows` rows.
  [[nodiscard]] Vector<double> roots(Index rows, const detail::Call& call) const {
    if (values_.size() != rows || (values_.rows() > 1 && values_.cols() > 1)) {
      call.fail<InvalidData>("the weights are ", values_.rows(), " x ", values_.cols(), " but the data has ", rows,
                             " rows; give a vector with one for each");
    }
    Vector<double> result(rows);
    for (Index i = 0; i < rows; ++i) {
      if (!detail::is_finite(values_(i)) || values_(i) < 0 || values_(i) > 1e30) {
        call.fail<InvalidData>("the weight of row ", i, " is ", values_(i), "; weights must be from 0 to 1e30");
      }
      result(i) = std::sqrt(values_(i));
    }
    return result;
  }

  // A call that fits no other overload gets a short message from this.
  explicit Weights(detail::NotRows);

 private:
  Matrix<double> values_;
};

}  // namespace lowdim
