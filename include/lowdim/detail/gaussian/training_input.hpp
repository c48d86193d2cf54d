#pragma once

// Whatever a fit was given, and whether it has holes.

#include <algorithm>
#include <optional>

#include "lowdim/detail/gaussian/observations.hpp"

namespace lowdim::detail {

/// X alone, or X and Y, as rows or as moments.
struct TrainingInput {
  const RowSource* x = nullptr;
  const RowSource* y = nullptr;
  const Scatter* scatter = nullptr;
  Index y_cols = 0;
  std::optional<bool> holes = {};  ///< The answer of `has_holes`, once it is known.

  [[nodiscard]] bool in_memory() const {
    return x != nullptr && x->whole() != nullptr && (y == nullptr || y->whole() != nullptr);
  }

  [[nodiscard]] Observations observations(const Call& call) const {
    return y != nullptr ? Observations({*x->whole(), *y->whole()}, call) : Observations({*x->whole()}, call);
  }

  /// The square roots of the weights of rows in memory, or null.
  [[nodiscard]] const double* roots() const { return in_memory() ? x->whole()->row_axis().factor : nullptr; }

  /// Checks the shape of rows in memory, and says whether they have holes.
  [[nodiscard]] bool has_holes(const FitContext& context) const {
    if (holes || !in_memory()) return holes.value_or(false);
    const MatrixView& last = *(y != nullptr ? y : x)->whole();
    check_paired_shape(x->whole()->rows(), x->cols(), last.rows(), last.cols(), context);
    return !observations(context).all_observed();
  }
};

/// An input that has been searched for holes. A weight of zero drops a row's holes with the row, so if no other row has
/// any, this holds a copy with those filled, and the fit is one to complete data.
class InspectedInput {
 public:
  InspectedInput(const TrainingInput& given, const FitContext& context) : input_(given) {
    input_.holes = given.has_holes(context);
    if (!*input_.holes || given.roots() == nullptr || !fill(given.observations(context), given.roots())) return;
    const MatrixView rows = MatrixView(filled_).weighted(given.roots());
    input_.x = &x_.emplace(rows.col_range({0, given.x->cols()}));
    if (given.y != nullptr) input_.y = &y_.emplace(rows.col_range({given.x->cols(), given.y_cols}));
    input_.holes = false;
  }

  [[nodiscard]] const TrainingInput& get() const { return input_; }

 private:
  /// Returns false as soon as a row that counts has a hole.
  bool fill(const Observations& data, const double* roots) {
    if (*std::min_element(roots, roots + data.rows()) > 0) return false;
    Matrix<double> filled = allocate<double>(data.rows(), data.cols());
    const Index height = data.block_height(0);
    RowBlock block;
    for (Index number = 0; number < ceil_div(data.rows(), height); ++number) {
      const Range rows = nth_range(number, height, data.rows());
      data.read(rows, block);
      for (Index i = 0; i < rows.size && !block.complete; ++i) {
        if (roots[rows.start + i] > 0 && block.mask.row(i).minCoeff() == 0) return false;
      }
      filled.middleRows(rows.start, rows.size) = block.values;
    }
    filled_.swap(filled);
    return true;
  }

  TrainingInput input_;
  Matrix<double> filled_;
  std::optional<MatrixSource> x_;
  std::optional<MatrixSource> y_;
};

}  // namespace lowdim::detail
