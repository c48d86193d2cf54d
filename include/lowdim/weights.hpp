#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <cmath>
#include <optional>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"

namespace lowdim {

/// One weight for each row: `fit(X, Weights{w})`. An integer weight equals repeating the row, and zero drops it.
/// Weights of at most 1 are relative, so their scale does not matter.
class Weights {
 public:
  /// Copies a row or column vector. A fit throws `InvalidData` unless each is from 0 to 1e30.
  template <DenseInput Values>
  explicit Weights(const Values& values) : values_(values.matrix().template cast<double>()) {}

  /// For estimators: the square roots, which scale the rows, after checking that they suit `rows` rows, if that is
  /// known.
  LOWDIM_LAZY [[nodiscard]] Vector<double> roots(std::optional<Index> rows, const detail::Call& call) const {
    if (values_.size() != rows.value_or(values_.size()) || (values_.rows() > 1 && values_.cols() > 1))
      call.fail<InvalidData>("the weights are ", values_.rows(), " x ", values_.cols(),
                             rows ? detail::concat(" but the data has ", *rows, " rows") : "",
                             "; give a vector with one for each row");
    Vector<double> result(values_.size());
    for (Index i = 0; i < result.size(); ++i) {
      if (!detail::is_finite(values_(i)) || values_(i) < 0 || values_(i) > 1e30)
        call.fail<InvalidData>("the weight of row ", i, " is ", values_(i), "; weights must be from 0 to 1e30");
      result(i) = std::sqrt(values_(i));
    }
    return result;
  }

  template <class Other>
  explicit Weights(const Other&) = delete;  // Give an Eigen vector of real numbers; Eigen::Map wraps other memory.

 private:
  Matrix<double> values_;
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
