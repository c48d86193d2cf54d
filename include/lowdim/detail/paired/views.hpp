#pragma once

// X and Y as PLS and CCA work on them: each centred and scaled by itself, in double whatever the model's scalar.

#include "lowdim/detail/covariance/covariance.hpp"
#include "lowdim/detail/data/standardization.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// A share of variance that moments still measure to eight of a double's sixteen digits: 1e-4 in standard deviation.
inline constexpr double least_resolved_share = 1e-8;
inline constexpr const char* beyond_moments =
    "moments cannot measure a combination of columns whose standard deviation is below 1e-4 of ";

/// How one view becomes T, and what is known of T's columns.
struct ViewScaling : Standardization {
  Vector<double> squares;  ///< The diagonal of TᵀT.
  double null = 0;  ///< A combination of columns that keeps less than this share of their variance is only rounding.
};

/// `has_floats` says that the input was rounded to float, whatever the model's scalar.
template <Real Scalar>
ViewScaling scaling_for(ColumnSummary summary, bool standardize, bool has_floats, FitContext& context) {
  Vector<double> squares = summary.squares;
  const double weight = summary.weight;
  Standardization data = standardization_for<Scalar>(std::move(summary), {true, standardize}, context);
  double farthest = 0;  // The largest squared mean, in its column's variances.
  for (Index j = 0; j < squares.size(); ++j) {
    squares(j) = squares(j) * data.factor(j) * data.factor(j);
    const double mean = data.mean(j) * data.factor(j);
    if (squares(j) > 0) farthest = std::max(farthest, mean / squares(j) * mean * weight);
  }
  // A value is off by about epsilon times its size. Refinement's own noise is a hundredth of the lower bound.
  const double epsilon =
      std::max<double>(has_floats ? std::numeric_limits<float>::epsilon() : 0, std::numeric_limits<Scalar>::epsilon());
  const double null = 4 * epsilon * epsilon * (1 + farthest);
  return {std::move(data), std::move(squares), std::clamp(null, 1e-20, least_resolved_share)};
}

/// The rows T = [X Y] of a fit. Narrow batches start as their moments, which take one pass.
struct ScaledViews {
  const Data& raw;
  Data t;
  ViewScaling x = {};
  ViewScaling y = {};
  double divisor = 0;               ///< Of variances.
  Matrix<double> adjustments = {};  ///< The mean, its low part and the factor of every column, which `t` points into.

  template <Real Scalar>
  static ScaledViews of(const Data& raw, bool standardize_x, bool standardize_y, FitContext& context) {
    ScaledViews views{raw, raw.read_once(context)};
    const ColumnSummary both = views.t.summary(context);
    if (raw.y_cols() == 0) context.fail<InvalidData>("Y has 0 columns; a fit needs at least 1");
    FitContext of_y(call_for_view(context, true), context);
    views.x = scaling_for<Scalar>(both.columns({0, raw.x_cols()}), standardize_x, raw.has_floats(false), context);
    views.y =
        scaling_for<Scalar>(both.columns({raw.x_cols(), raw.y_cols()}), standardize_y, raw.has_floats(true), of_y);
    for (const Note& note : of_y.report.notes) context.note(Note::Kind::constant_y_column, note.index, note.text);
    views.divisor = both.divisor();
    views.adjustments.resize(raw.cols(), 3);
    views.adjustments << views.x.mean, views.x.mean_low, views.x.factor, views.y.mean, views.y.mean_low, views.y.factor;
    views.adjust(views.t);
    return views;
  }

  /// Makes `t` these rows, centred and scaled. With `raw` it goes back from the moments of batches to their rows.
  LOWDIM_LAZY void adjust(const Data& rows) {
    t = rows.adjusted(&adjustments(0, 0), &adjustments(0, 1), &adjustments(0, 2));
  }

  /// The count that `n_components` asks for, which the views' shape bounds by `most`; `most` if it is unset.
  LOWDIM_LAZY Index count_for(const ComponentCount& n_components, Index most, const Call& call) const {
    if (n_components.is_rule())
      call.fail<InvalidOption>("n_components is a rule, and a paired model has no spectrum to apply one to",
                               "; give a number, or CrossValidated{}");
    const Index count = n_components.count().value_or(most);
    if (count < 1 || count > most)
      call.fail<InvalidOption>("n_components is ", count, ", but ", x.count, " rows with ", x.mean.size(),
                               " columns in X and ", y.mean.size(), " in Y allow 1 to ", most);
    return count;
  }
};

/// One view along its principal axes, T = U diag(σ) Vᵀ. There its covariance is diagonal, and there are at most N - 1
/// coordinates however wide it is.
struct ViewAxes {
  Covariance<double>& covariance;
  Axes axes;
  Vector<double> deviations;  ///< σ, largest first.
  Vector<double> inverse_deviations = deviations.cwiseInverse();

  /// Keeps the axes, at most `most`, whose variance is above the share `null` of the largest.
  LOWDIM_LAZY ViewAxes(Covariance<double>& view, Index most, double null)
      : covariance(view),
        axes(view.axes([&](const Vector<double>& /*known*/) { return most; }, true)),
        deviations(axes.values.head(count_above(axes.values.head(most), null * axes.values(0))).cwiseSqrt()) {}

  Index rank() const { return deviations.size(); }

  /// Whether any column with these sums of squares is too small for the Gram matrix, which loses it altogether.
  LOWDIM_LAZY bool hides_any(const Vector<double>& squares) const {
    return count_above(squares, 0) > count_above(squares, precision_of<double>.resolution * axes.values(0));
  }

  /// V, or U on the Gram side, with each column times its factor.
  LOWDIM_LAZY MatrixView vectors(const Vector<double>& factors = {}) const {
    return MatrixView(axes.vectors).col_range({0, rank()}).scaled(data_or_null(factors));
  }

  /// V diag(factors) `a`.
  LOWDIM_LAZY Matrix<double> to_features(MatrixView a, const Vector<double>& factors = {}) const {
    a = a.weighted(data_or_null(factors));
    Matrix<double> result = allocate<double>(covariance.width(), a.cols());
    covariance.to_features(into(result), axes, &a);
    return result;
  }

  /// What any centred and scaled `rows` have in place of a row of U.
  LOWDIM_LAZY Matrix<double> coordinates_of(const Data& rows) const {
    const Matrix<double> weights = axes.gram_side ? weights_for(Matrix<double>::Identity(rank(), rank()))
                                                  : to_matrix<double>(vectors(inverse_deviations));
    Matrix<double> coordinates = allocate<double>(rows.rows(), rank());
    project<double>(into(coordinates), rows, weights, {});
    return coordinates;
  }

  /// The weights W with T W = U `a`. On the Gram side they magnify U's rounding by (σ₁ / σ)², and each step of
  /// refinement takes back about six digits of that.
  LOWDIM_LAZY Matrix<double> weights_for(const Matrix<double>& a) const {
    Matrix<double> weights = to_features(a, inverse_deviations);
    const double loss = axes.gram_side ? std::pow(deviations(0) / deviations(rank() - 1), 2) : 0;
    for (int step = 0; step < (loss > 1e10 ? 2 : loss > 1e5 ? 1 : 0); ++step) {
      Matrix<double> scores = allocate<double>(covariance.data().rows(), a.cols());
      project<double>(into(scores), covariance.data(), weights, [](double /*share*/) {});
      weights += to_features(Matrix<double>(a - product<double>(vectors().transposed(), scores)), inverse_deviations);
    }
    return weights;
  }
};

/// Of the products between two views: leading singular values, largest first, with their orthonormal vectors.
struct SingularPairs {
  Vector<double> values;
  Matrix<double> left;
  Matrix<double> right;
};

/// From the eigenvectors v of MᵀM, or of MMᵀ if that is smaller. A value is ‖Mv‖, which keeps more digits of a small
/// one than its square does.
LOWDIM_LAZY SingularPairs leading_singular_pairs(const Matrix<double>& matrix, Index count, const FitContext& context) {
  const bool is_wide = matrix.rows() < matrix.cols();
  const MatrixView tall = is_wide ? MatrixView(matrix).transposed() : MatrixView(matrix);
  Matrix<double> lower = Matrix<double>::Zero(tall.cols(), tall.cols());
  cross_product<double>(into(lower), tall);
  const auto needed = [&](const Vector<double>& /*known*/) { return count; };
  Matrix<double> right = leading_eigenpairs(std::move(lower), needed, precision_of<double>, context).vectors;
  right.conservativeResize(Eigen::NoChange, count);
  Matrix<double> left = product<double>(tall, right);
  Vector<double> values = left.colwise().norm().transpose();
  for (Index i = 1; i < count; ++i) values(i) = std::min(values(i), values(i - 1));
  Random random(context.seed);
  orthonormalize(left, {0, count}, random);
  if (is_wide) left.swap(right);
  return {std::move(values), std::move(left), std::move(right)};
}

}  // namespace lowdim::detail
