#pragma once

// Whatever a fit was given, and whether it has holes.

#include <optional>
#include <vector>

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

/// An input that has been searched for holes. A row with nothing observed gets the weight zero, which drops a row's
/// holes with the row. If no other row has any, this holds a copy with those filled, and the fit is one to complete
/// data.
class InspectedInput {
 public:
  InspectedInput(const TrainingInput& given, const FitContext& context) : input_(given) {
    input_.holes = given.has_holes(context);
    if (!*input_.holes) return;
    const Observations data = given.observations(context);
    roots_.setZero(data.rows());
    for (const Index i : rows_with_values(data.parts())) roots_(i) = given.roots() != nullptr ? given.roots()[i] : 1;
    if (roots_.minCoeff() > 0 || roots_.maxCoeff() == 0) return;
    std::vector<MatrixView> parts = data.parts();
    input_.holes = false;
    data.for_each_block([&](Range rows, const RowBlock& block) {
      if (roots_.segment(rows.start, rows.size).dot(Vector<double>((1 - block.mask.array()).rowwise().sum())) > 0)
        input_.holes = true;
    });
    if (!*input_.holes) {
      filled_ = allocate<double>(data.rows(), data.cols());
      data.for_each_block(
          [&](Range rows, const RowBlock& block) { filled_.middleRows(rows.start, rows.size) = block.values; });
      parts = {filled_.leftCols(given.x->cols()), filled_.rightCols(given.y_cols)};
    }
    input_.x = &x_.emplace(parts.front().weighted(roots_.data()));
    if (given.y != nullptr) input_.y = &y_.emplace(parts.back().weighted(roots_.data()));
  }

  [[nodiscard]] const TrainingInput& get() const { return input_; }

 private:
  TrainingInput input_;
  Vector<double> roots_;
  Matrix<double> filled_;
  std::optional<MatrixSource> x_;
  std::optional<MatrixSource> y_;
};

}  // namespace lowdim::detail
