#pragma once

#include <utility>

#include "lowdim/detail/covariance/sparse_decompose.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/paired/views.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// A result of the fit, which works in double, in the model's scalar.
template <Real Scalar>
Matrix<Scalar> narrowed(Matrix<double>&& values) {
  if constexpr (std::same_as<Scalar, double>) {
    return std::move(values);
  } else {
    return values.cast<Scalar>();
  }
}

/// The count that `n_components` asks for, which the views' shape bounds by `most`; `most` if it is unset.
inline Index paired_count(const ComponentCount& n_components, Index most, const PairedScaling& scaling,
                          const Call& call) {
  if (n_components.is_rule()) {
    call.fail<InvalidOption>(
        "n_components is a rule, and a paired model has no spectrum to apply one to; give a "
        "number, which cross_validate can choose");
  }
  const Index count = n_components.count().value_or(most);
  if (count < 1 || count > most) {
    call.fail<InvalidOption>("n_components is ", count, ", but ", scaling.x.count, " rows with ", scaling.x.mean.size(),
                             " columns in X and ", scaling.y.mean.size(), " in Y allow 1 to ", most);
  }
  return count;
}

/// What PLS and CCA both learn. With x centred and scaled, the scores are t = Rᵀx, and x ≈ Pt and y - ȳ ≈ Qt.
template <Real Scalar>
struct PairedMaps {
  Vector<double> x_center;
  Vector<double> y_center;
  Vector<double> x_deviation;  ///< Empty unless X is divided by it.
  Matrix<Scalar> x_rotations;  ///< R.
  Matrix<Scalar> x_loadings;   ///< P.
  Matrix<Scalar> y_loadings;   ///< Q.
  Matrix<Scalar> y_rotations;  ///< Turns y - ȳ into Y's own scores.

  Vector<Scalar> x_mean;
  Vector<Scalar> y_mean;
  Vector<double> inverse_deviation;

  template <class Visitor, class... States>
  static void map_fields(const Visitor& visit, States&... states) {
    visit("x_mean", states.x_center...);
    visit("y_mean", states.y_center...);
    visit("x_scale", states.x_deviation...);
    visit("x_rotations", states.x_rotations...);
    visit("x_loadings", states.x_loadings...);
    visit("y_loadings", states.y_loadings...);
    visit("y_rotations", states.y_rotations...);
  }

  [[nodiscard]] Index n_features() const { return x_rotations.rows(); }
  [[nodiscard]] Index n_components() const { return x_rotations.cols(); }

  /// Whether the fields fit together, as those of a damaged file may not.
  [[nodiscard]] bool has_consistent_maps(bool is_scaled) const {
    const Index width = n_features();
    const Index count = n_components();
    return width >= 1 && count <= width && y_center.size() >= 1 && has_shape(x_center, width) &&
           has_shape(x_deviation, is_scaled ? width : 0) && (x_deviation.array() > 0).all() &&
           has_shape(x_loadings, width, count) && has_shape(y_loadings, y_center.size(), count) &&
           has_shape(y_rotations, y_center.size(), count);
  }

  void derive_maps(const Call& call) {
    x_mean = x_center.cast<Scalar>();
    y_mean = y_center.cast<Scalar>();
    inverse_deviation = x_deviation.cwiseInverse();
    check_in_range(all_finite(x_mean) && all_finite(y_mean) && all_finite(x_rotations) && all_finite(x_loadings) &&
                       all_finite(y_loadings) && all_finite(y_rotations),
                   call);
  }

  static void check_in_range(bool finite, const Call& call) {
    if (finite) return;
    call.fail<InvalidData>(
        "a mean, a weight or a coefficient is outside the range of the model's scalar; rescale X "
        "and Y",
        sizeof(Scalar) == 4 ? " or use a double model" : "");
  }

  /// The first `count` scores of each row.
  [[nodiscard]] Matrix<Scalar> encode(const MatrixView& rows, Index count, const Call& call) const {
    return mapped(rows.shifted(x_center.data()).scaled(data_or_null(inverse_deviation)),
                  MatrixView(x_rotations).col_range({0, count}), nullptr, nullptr, call);
  }

  [[nodiscard]] Matrix<Scalar> encode(const SparseSource& rows, Index count, const Call& call) const {
    return map_sparse<Scalar>(rows, x_center.data(), data_or_null(inverse_deviation),
                              MatrixView(x_rotations).col_range({0, count}), nullptr, call);
  }

  [[nodiscard]] Matrix<Scalar> encode_y(const MatrixView& rows, const Call& call) const {
    return mapped(rows.shifted(y_center.data()), y_rotations, nullptr, nullptr, call);
  }

  [[nodiscard]] Matrix<Scalar> decode(const MatrixView& scores, const Call& call) const {
    return mapped(scores, x_loadings.transpose(), data_or_null(x_deviation), x_center.data(), call);
  }

  /// Y from X's leading scores, as many as there are.
  [[nodiscard]] Matrix<Scalar> decode_y(const MatrixView& scores, const Call& call) const {
    return mapped(scores, MatrixView(y_loadings).col_range({0, scores.cols()}).transposed(), nullptr, y_center.data(),
                  call);
  }

 private:
  static Matrix<Scalar> mapped(const MatrixView& rows, const MatrixView& map, const double* factor,
                               const double* offset, const Call& call) {
    if (map.cols() == 0) reject_bad_cells(rows.shifted(nullptr).scaled(nullptr), call);
    Matrix<Scalar> result = allocate<Scalar>(rows.rows(), map.cols());
    apply_map(into(result), rows, map, factor, offset, call);
    return result;
  }
};

}  // namespace lowdim::detail
