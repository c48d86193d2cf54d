#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>
#include <vector>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"

namespace lowdim::detail {

/// Doubles tell all integers apart below this.
inline constexpr double label_limit = 0x1p53;

inline bool is_label(double value) {
  return is_finite(value) && std::abs(value) < label_limit && value == std::floor(value);
}

/// The parameter of every call that takes a class for each row: an Eigen vector of whole numbers, or a std::vector of
/// integers.
class ClassLabels {
 public:
  template <DenseInput Values>
  ClassLabels(const Values& values) : values_(values.derived().matrix().template cast<double>()) {}

  template <std::integral Integer>
  ClassLabels(const std::vector<Integer>& values) : values_(length_of(values), 1) {
    for (Index i = 0; const Integer value : values) values_(i++) = static_cast<double>(value);
  }

  /// As a column, once they are checked against the data's `rows`.
  LOWDIM_LAZY Vector<double> column(Index rows, const Call& call) const {
    if (values_.size() != rows || (values_.rows() > 1 && values_.cols() > 1))
      call.fail<InvalidData>("the labels are ", values_.rows(), " x ", values_.cols(), " but X has ", rows,
                             " rows; give a vector with one for each row");
    Vector<double> result(rows);
    for (Index i = 0; i < rows; ++i) {
      if (!is_label(result(i) = values_(i)))
        call.fail<InvalidData>("the label of row ", i, " is ", values_(i),
                               "; labels are whole numbers of magnitude below 2^53");
    }
    return result;
  }

 private:
  Matrix<double> values_;
};

/// `labels` in an integer type, which must hold all of the `classes`.
template <std::integral Label>
Vector<Label> labels_as(const Vector<double>& labels, const Vector<double>& classes, const Call& call) {
  using Limits = std::numeric_limits<Label>;
  for (const double label : classes) {
    if (label < static_cast<double>(Limits::min()) || label > static_cast<double>(Limits::max()))
      call.fail<InvalidOption>("the label ", static_cast<std::int64_t>(label), " does not fit the result's type; call ",
                               call.method, "<std::int64_t>");
  }
  return labels.template cast<Label>();
}

}  // namespace lowdim::detail
