#pragma once

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"

// Defines the methods that PLS and CCA have in common.
#define LOWDIM_PAIRED_METHODS(Model)                                                                      \
  LOWDIM_ACCESSOR(Model, const Vector<Scalar>&, x_mean, x_mean)                                           \
  LOWDIM_ACCESSOR(Model, const Vector<Scalar>&, y_mean, y_mean)                                           \
  LOWDIM_ACCESSOR(Model, Index, n_y_features, y_center.size())                                            \
  LOWDIM_TRUNCATED(Model)                                                                                 \
  template <Real Scalar>                                                                                  \
  Matrix<Scalar> Model<Scalar>::predict(const detail::Rows& X) const {                                    \
    return this->state("predict").predict(X, n_components(), options().n_threads, this->call("predict")); \
  }                                                                                                       \
  template <Real Scalar>                                                                                  \
  Matrix<Scalar> Model<Scalar>::transform_y(const detail::Rows& Y) const {                                \
    return this->state("transform_y").encode_y(Y, options().n_threads, this->call("transform_y"));        \
  }

namespace lowdim::detail {

/// A result of the fit, which works in double, in the model's scalar.
template <Real Scalar>
Matrix<Scalar> narrowed(Matrix<double>&& values) {
  if constexpr (std::same_as<Scalar, double>) return std::move(values);
  if constexpr (std::same_as<Scalar, float>) return values.cast<float>();
}

/// The learned fields of `whole`, with `count` columns of each matrix: a paired model's have one for each component.
template <class State>
State with_leading_columns(const State& whole, Index count) {
  const auto cut = [&]<class Value>(const char* /*name*/, Value& value) {
    if constexpr (requires { requires Value::ColsAtCompileTime != 1; })
      value.conservativeResize(Eigen::NoChange, count);
  };
  State part = state_from<State>(whole);
  State::fields(cut, part);
  return part;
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
  double sample_size = 0;

  Vector<Scalar> x_mean;
  Vector<Scalar> y_mean;
  Vector<double> inverse_deviation;
  AffineMap x_encoder, x_decoder, y_encoder, y_decoder;

  static void map_fields(const auto& visit, auto&... states) {
    visit("x_mean", states.x_center...);
    visit("y_mean", states.y_center...);
    visit("x_scale", states.x_deviation...);
    visit("x_rotations", states.x_rotations...);
    visit("x_loadings", states.x_loadings...);
    visit("y_loadings", states.y_loadings...);
    visit("y_rotations", states.y_rotations...);
  }

  Index n_features() const { return x_rotations.rows(); }
  Index n_components() const { return x_rotations.cols(); }

  /// Whether the fields fit together, as those of a damaged file may not.
  bool has_consistent_maps(bool is_scaled) const {
    const Index width = n_features();
    const Index count = n_components();
    return width >= 1 && count <= width && y_center.size() >= 1 && has_shape(x_center, width) &&
           has_shape(x_deviation, is_scaled ? width : 0) && (x_deviation.array() > 0).all() &&
           has_shape(x_loadings, width, count) && has_shape(y_loadings, y_center.size(), count) &&
           has_shape(y_rotations, y_center.size(), count) && sample_size >= 1;
  }

  /// `spread` is the largest standard deviation of X's scores, which that of Y's is never below.
  void derive_maps(double spread, const Call& call) {
    x_mean = x_center.cast<Scalar>();
    y_mean = y_center.cast<Scalar>();
    inverse_deviation = x_deviation.cwiseInverse();
    check_in_range(all_finite(x_mean) && all_finite(y_mean) && all_finite(x_rotations) && all_finite(x_loadings) &&
                       all_finite(y_loadings) && all_finite(y_rotations),
                   call);
    x_encoder = {x_center.data(), data_or_null(inverse_deviation), x_rotations, nullptr, nullptr, spread};
    y_encoder = {y_center.data(), nullptr, y_rotations, nullptr, nullptr, spread};
    x_decoder = {nullptr, nullptr, x_loadings.transpose(), data_or_null(x_deviation), x_center.data()};
    y_decoder = {nullptr, nullptr, y_loadings.transpose(), nullptr, y_center.data()};
  }

  static void check_in_range(bool finite, const Call& call) {
    if (finite) return;
    call.fail<InvalidData>("a mean, a weight or a coefficient is outside the range of the model's scalar",
                           "; rescale X and Y", sizeof(Scalar) == 4 ? " or use a double model" : "");
  }

  void encode(const Target<Scalar>& scores, const MatrixView& rows, const Call& call) const {
    x_encoder.apply(scores, rows, call);
  }
  void decode(const Target<Scalar>& rows, const MatrixView& scores, const Call& call) const {
    x_decoder.apply(rows, scores, call);
  }

  Matrix<Scalar> encode_y(const Rows& rows, int n_threads, const Call& call) const {
    const ThreadScope threads(n_threads);
    const Call of_y = call_for_view(call, true);
    return y_encoder.of<Scalar>(rows.samples(y_center.size(), of_y), n_components(), of_y);
  }

  /// Y from X's first `count` scores.
  Matrix<Scalar> predict(const Rows& rows, Index count, int n_threads, const Call& call) const {
    const ThreadScope threads(n_threads);
    const Matrix<Scalar> scores = x_encoder.of<Scalar>(rows.samples(n_features(), call), count, call);
    return y_decoder.of<Scalar>(scores, y_center.size(), call);
  }

  /// A heading, and `table` with the `cells` of each component.
  void print_summary(std::ostream& out, std::string_view name, std::string_view remark, Table table,
                     FunctionRef<std::vector<std::string>(Index)> cells) const {
    out << concat(name, " of ", std::llround(sample_size), " samples, with ", n_features(), " features in X and ",
                  y_center.size(), " in Y", remark, "\ncomponents: ", n_components(), '\n');
    for (Index i = 0; i < std::min(n_components(), summary_rows); ++i) table.add(cells(i));
    out << table << unlisted_rows(n_components());
  }
};

}  // namespace lowdim::detail
