#pragma once

// The Gram route for data that arrives in blocks of columns. A block has whole columns, so it can be centred and scaled
// as it comes, and TTᵀ is the sum of the blocks' own.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>
#include <vector>

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/data/column_reader.hpp"

namespace lowdim::detail {

/// The first pass: the lower triangle of TTᵀ for the T that `standardization_for` will define, but for a factor.
template <class Lazy>
Matrix<double> gram_of_columns(ColumnReader<Lazy>& reader, Preprocessing steps, const FitContext& context) {
  Matrix<double> lower = allocate<double>(reader.rows(), reader.rows());
  lower.setZero();
  double largest = 0;  // Of the columns' sums of squares. The matrix is kept near 1, so that nothing overflows.
  double power = 1;
  reader.first_pass([&](const MatrixView& block, ColumnSummary summary) {
    context.tick("Gram matrix", 0);
    settle_spreads(summary, steps.center);
    Vector<double>& factors = summary.squares;
    if (!all_finite(factors)) reject_overflow(context);
    if (const double own = largest_magnitude(factors.data(), factors.size());
        !steps.standardize && own > 1e6 * largest) {
      const double before = std::exchange(power, unit_scale(std::sqrt(own)));
      if (std::exchange(largest, own) > 0) scale_values(lower.data(), lower.size(), power / before * (power / before));
    }
    for (double& factor : factors) factor = factor == 0 ? 0 : steps.standardize ? 1 / std::sqrt(factor) : power;
    Owners copies;
    const Batch t = Batch{block}.adjusted(summary.mean.data(), summary.mean_low.data(), factors.data()).centred(copies);
    Batch{t.x.transposed()}.add_cross_products<double>(into(lower));
  });
  return lower;
}

/// `decompose` for such data. The Gram matrix is always formed in double, which spares a float fit any refinement.
template <Real Scalar>
Decomposition<Scalar> decompose_columns(ColumnReader<Scalar>& reader, Preprocessing steps, const Wanted& wanted,
                                        FitContext& context) {
  context.check_solver({Solver::gram}, "cannot work on blocks of columns");
  context.report.solver = Solver::gram;
  Matrix<double> lower = gram_of_columns(reader, steps, context);
  context.check_shape(reader.rows(), reader.cols());
  Standardization data = standardization_for<Scalar>(reader.summary(), steps, context);
  const ComponentRequest request(wanted, data, precision_of<Scalar>, context);

  Vector<double> shares(lower.rows());
  double trace = 0;
  for (Index i = 0; i < shares.size(); ++i) trace += shares(i) = lower(i, i);
  if (trace > 0) {
    scale_values(lower.data(), lower.size(), data.total_variance / data.unit / trace);
    scale_values(shares.data(), shares.size(), 1 / trace);
  }
  const auto pass = [&](Data::Visitor visit) {
    reader.later_pass([&](const MatrixView& block, Index start) {
      Owners copies;
      const Batch t =
          Batch{block}.adjusted(&data.mean(start), &data.mean_low(start), &data.factor(start)).centred(copies);
      visit({t.x.transposed(), {}, start});
    });
  };
  const Data transposed(reader.cols(), reader.rows(), pass);
  Axes pairs{refined_eigenpairs<Scalar, double>(std::move(lower), {transposed, {}, request, context}), true};

  // W = TᵀUΛ^(-1/2).
  const auto to_features = [&](const Target<Scalar>& out) {
    Vector<double> factors(out.cols);
    for (Index l = 0; l < out.cols; ++l) factors(l) = 1 / std::sqrt(pairs.values(l));
    project<Scalar>(out, transposed, MatrixView(pairs.vectors).col_range(Range{0, out.cols}).scaled(factors.data()),
                    [&](double share) { context.tick("directions", share); });
  };
  Decomposition<Scalar> result = assemble<Scalar>(to_features, pairs, request, data, context);
  if (reader.is_weighted()) return result;
  result.row_vectors = std::move(pairs.vectors);
  result.row_shares = std::move(shares);
  return result;
}

}  // namespace lowdim::detail
