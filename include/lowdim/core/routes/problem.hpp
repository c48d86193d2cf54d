#pragma once

#include <algorithm>

#include "lowdim/compute/product.hpp"
#include "lowdim/core/eigen/eigenpairs.hpp"
#include "lowdim/core/fit_context.hpp"
#include "lowdim/core/row_source.hpp"

namespace lowdim::detail {

/// What every route solves: the leading eigenpairs of TᵀT. T is the standardised data, or on the Gram side its
/// transpose, so that one piece of code serves both.
struct Problem {
  const RowSource& t;
  Index rows;
  PairsNeeded needed;
  FitContext& context;

  [[nodiscard]] Index order() const { return t.cols(); }
  [[nodiscard]] double values() const { return volume(rows, order()); }
};

/// Visits each slab of T together with slab * directions, a product that stays small.
template <Real Scalar>
void for_each_projection(const Problem& problem, const MatrixView& directions, FunctionRef<void(double)> tick,
                         FunctionRef<void(const MatrixView& slab, const MatrixView& scores)> visit) {
  const Index most_rows = std::max<Index>(2048, (Index{1} << 19) / directions.cols());
  Matrix<Scalar> scores;
  for_each_slab(problem.t, problem.rows, volume(problem.order(), directions.cols()), most_rows, tick,
                [&](const MatrixView& slab) {
                  if (scores.rows() < slab.rows()) scores.resize(slab.rows(), directions.cols());
                  const Target<Scalar> used = into(scores.topRows(slab.rows()));
                  multiply<Scalar>(used, slab, directions);
                  visit(slab, used.view());
                });
}

}  // namespace lowdim::detail
