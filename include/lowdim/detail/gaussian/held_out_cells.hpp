#pragma once

#include <limits>

#include "lowdim/detail/gaussian/em.hpp"
#include "lowdim/detail/gaussian/inference.hpp"

namespace lowdim::detail {

/// A copy of a training set with holes, in its standard units, from which every tenth observed cell of each column is
/// hidden too.
template <class Double = double>
class HeldOutCells {
 public:
  HeldOutCells(const TrainingSet& data, const FitContext& context)
      : context_(context, context),
        rows_(data.incomplete_rows()->rows(), data.width()),
        roots_(data.weights().cwiseSqrt()) {
    constexpr Index period = 10;
    const double heaviest = data.weights().maxCoeff();
    Random random(context.seed);
    Vector<Index> seen(data.width());
    for (Index& start : seen) start = random.below(period);
    data.incomplete_rows()->for_each_block([&](Range rows, const RowBlock& block) {
      for (Index j = 0; j < data.width(); ++j) {
        const bool can_spare = data.variances()(j) > 0 && data.observed()(j) >= period * heaviest;
        for (Index i = rows.start; i < rows.end(); ++i) {
          const double value = block.values(i - rows.start, j);
          const bool is_observed = block.mask(i - rows.start, j) > 0;
          const bool hides = is_observed && can_spare && roots_(i) > 0 && ++seen(j) % period == 0;
          rows_(i, j) = is_observed && !hides ? value : std::numeric_limits<double>::quiet_NaN();
          if (hides) cells_.push_back({i, j, value, data.weights()(i) / data.variances()(j)});
        }
      }
    });
    set_.emplace(Data(Batch{rows_}.weighted(roots_.data())), Units{}, context_);
  }

  /// The squared error in the hidden cells, in each column's deviations, of the model that `fit` makes of the others.
  double error(FunctionRef<Parameters(const TrainingSet&, FitContext&)> fit) {
    const LinearGaussian model = set_->in_data_units(fit(*set_, context_).model());
    const Conditioner<Double> conditioner(model);
    const Matrix<Double> filled = Inference<Double>(conditioner, {rows_}, context_).imputed();
    double sum = 0;
    for (const Cell& cell : cells_) sum += cell.weight * std::pow(filled(cell.row, cell.col) - cell.value, 2);
    return sum;
  }

 private:
  struct Cell {
    Index row, col;
    double value, weight;
  };

  FitContext context_;
  Matrix<Double> rows_;
  Vector<Double> roots_;
  std::vector<Cell> cells_;
  std::optional<TrainingSet> set_;
};

}  // namespace lowdim::detail
