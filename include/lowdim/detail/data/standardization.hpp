#pragma once

#include <cmath>
#include <limits>
#include <utility>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/data/column_summary.hpp"
#include "lowdim/detail/data/data.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim::detail {

struct Preprocessing {
  bool center = true;
  bool standardize = false;
};

/// Turns raw rows into the matrix T that the routes work on: centred, standardised if asked, zero in constant
/// columns, and scaled by a power of two so that its sum of squares is about 1 and no product can overflow.
struct Standardization {
  Index count = 0;
  Vector<double> mean;  ///< Zero without centring.
  Vector<double> mean_low;
  Vector<double> scale;   ///< Standard deviations, 1 for a constant column. Empty unless standardising.
  Vector<double> factor;  ///< T = (X - mean) diag(factor).
  double unit = 1;        ///< Turns an eigenvalue of TᵀT into a variance.
  double total_variance = 0;
  Index most_variances = 0;              ///< The rank that the shape allows.
  Index most_rank = 0;                   ///< The same, without the constant columns.
  Vector<double> column_variances = {};  ///< After any standardising.
  double sample_size = 0;

  LOWDIM_LAZY Data apply(const Data& raw) const { return raw.adjusted(mean.data(), mean_low.data(), factor.data()); }
};

/// Throws unless `Scalar` can hold `value`, a measure of spread.
template <Real Scalar>
void check_range(double value, const Call& call, FunctionRef<std::string()> what) {
  using Limits = std::numeric_limits<Scalar>;
  if (is_finite(value) && value <= Limits::max() && value >= Limits::min()) return;
  call.fail<InvalidData>(what(), " is ", value, ", outside the range of ", sizeof(Scalar) == 4 ? "float" : "double",
                         "; rescale the data", sizeof(Scalar) == 4 ? " or use a double model" : "");
}

/// Notes the first thousand constant columns; millions of notes would outweigh the model.
LOWDIM_LAZY void note_constant_columns(const Vector<double>& squares, FitContext& context) {
  constexpr Index most_notes = 1000;
  const Index count = squares.size() - count_above(squares, 0);
  for (Index j = 0, noted = 0; noted < std::min(count, most_notes); ++j) {
    if (squares(j) != 0) continue;
    std::string text = context.column(j) + " is constant";
    if (++noted == most_notes && count > noted) text += concat(", and so are ", count - noted, " later columns");
    context.note(Note::Kind::constant_column, j, std::move(text));
  }
}

/// Turns a summary's means and squares into what is subtracted, and the squares about that. Without centring, spread is
/// measured about zero, as R's `prcomp` does.
LOWDIM_LAZY void settle_spreads(ColumnSummary& summary, bool center) {
  Vector<double>& squares = summary.squares;
  for (Index j = 0; j < squares.size(); ++j) {
    // Values that differ only in their last bit, such as 0.3 and 0.1 + 0.2, are one value.
    const double last_bit = std::numeric_limits<double>::epsilon() * summary.mean(j);
    if (squares(j) <= summary.weight * last_bit * last_bit) squares(j) = 0;
    if (center) continue;
    squares(j) += summary.weight * summary.mean(j) * summary.mean(j);
    summary.mean(j) = summary.mean_low(j) = 0;
  }
}

template <Real Scalar>
Standardization standardization_for(ColumnSummary summary, Preprocessing steps, FitContext& context) {
  const Index cols = summary.mean.size();
  const double divisor = summary.divisor();
  settle_spreads(summary, steps.center);
  Vector<double>& squares = summary.squares;
  const Index varying = count_above(squares, 0);
  if (summary.vanishing >= 0 && squares(summary.vanishing) == 0 && (steps.standardize || varying == 0))
    context.fail<InvalidData>(context.column(summary.vanishing),
                              " varies by less than 1e-146, too little to square; rescale it");
  note_constant_columns(squares, context);

  Standardization result{summary.count, std::move(summary.mean), std::move(summary.mean_low), {}, std::move(squares)};
  Vector<double>& factor = result.factor;  // Holds the squares until the last loop.
  result.most_variances = std::min(summary.count - (steps.center ? 1 : 0), cols);
  result.sample_size = summary.sample_size();
  result.most_rank = std::min(result.most_variances, varying);
  result.column_variances = factor;
  for (Index j = 0; j < cols; ++j)
    result.column_variances(j) = !steps.standardize ? factor(j) / divisor : factor(j) != 0 ? 1 : 0;
  result.total_variance = result.column_variances.sum();
  if (varying > 0)
    check_range<Scalar>(result.total_variance, context, [] { return std::string("the total variance"); });
  const double power = unit_scale(std::sqrt(result.total_variance) * std::sqrt(divisor));
  result.unit = 1 / power / divisor / power;
  if (steps.standardize) result.scale.setOnes(cols);
  for (Index j = 0; j < cols; ++j) {
    if (factor(j) == 0) continue;
    if (steps.standardize) {
      result.scale(j) = std::sqrt(factor(j) / divisor);
      for (const double value : {result.scale(j), result.scale(j) / power}) {
        check_range<Scalar>(value, context, [&] { return "the spread of " + context.column(j); });
      }
    }
    factor(j) = steps.standardize ? power / result.scale(j) : power;
  }
  return result;
}

}  // namespace lowdim::detail
