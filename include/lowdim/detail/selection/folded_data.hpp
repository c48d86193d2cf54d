#pragma once

// One copy of the data with each fold's rows together, and every fold's training set as rows or as moments.

#include <algorithm>
#include <utility>
#include <vector>

#include "lowdim/moments.hpp"
#include "lowdim/selection/selection.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim::detail {

class FoldedData {
 public:
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Block = Eigen::Map<const Rows>;

  /// For a model of one view Y has no columns, and X may hold NaN for missing values.
  FoldedData(const MatrixView& x, const MatrixView& y, const CrossValidationOptions& options, const FitContext& context)
      : context_(context), place_(assign_folds(x.rows(), options, context)) {
    context.check_shape(x.rows(), x.cols());
    if (options.max_components < 1) {
      context.fail<InvalidOption>("max_components is ", options.max_components, "; it must be at least 1");
    }
    starts_.setZero(place_.maxCoeff() + 2);
    for (const Index fold : place_) ++starts_(fold + 1);
    fewest_training_rows_ = x.rows() - starts_.maxCoeff();
    if (fewest_training_rows_ < 2) {
      context.fail<InvalidData>("a fold leaves 1 of the ", x.rows(),
                                " rows to train on; use more folds or smaller groups");
    }
    for (Index fold = 0; fold < folds(); ++fold) starts_(fold + 1) += starts_(fold);
    Vector<Index> next = starts_;
    for (Index& place : place_) place = next(place)++;
    const std::size_t views = y.cols() > 0 ? 2 : 1;
    x_ = reordered(x, views == 1, call_for_part(context, 0, views));
    y_ = reordered(y, false, call_for_part(context, 1, views));
  }

  [[nodiscard]] Index folds() const { return starts_.size() - 1; }
  [[nodiscard]] Index fewest_training_rows() const { return fewest_training_rows_; }
  [[nodiscard]] bool is_complete() const { return is_complete_; }
  [[nodiscard]] Index x_cols() const { return x_.rows(); }
  [[nodiscard]] Index y_cols() const { return y_.rows(); }

  [[nodiscard]] Vector<double> fold_sizes() const {
    return (starts_.tail(folds()) - starts_.head(folds())).cast<double>();
  }

  [[nodiscard]] Block held_x(Index fold) const { return rows_of(x_, {fold, 1}); }
  [[nodiscard]] Block held_y(Index fold) const { return rows_of(y_, {fold, 1}); }
  [[nodiscard]] Rows training_x(Index fold) const { return without(x_, fold); }
  [[nodiscard]] Rows training_y(Index fold) const { return without(y_, fold); }

  /// Tells the progress callback that `share` of a fold's work is done.
  void tick(Index fold, double share) const { context_.tick("folds", (volume(fold) + share) / volume(folds())); }

  /// Visits each fold with the moments of all the others, or with null where the rows are the better way: if values
  /// are missing, the data is wide, or the model's `solver` needs them.
  template <class Sums>
  void for_each_fold(Solver solver, FunctionRef<void(Index fold, const Sums* training)> visit) const {
    const Index width = x_cols() + y_cols();
    const auto step = [&](Index fold, const Sums* training) {
      tick(fold, 0);
      visit(fold, training);
    };
    if (!is_complete_ || width >= fewest_training_rows_ || width > widest_moments ||
        (solver != Solver::automatic && solver != Solver::covariance)) {
      for (Index fold = 0; fold < folds(); ++fold) step(fold, nullptr);
      return;
    }
    // Each fold's own moments are kept unless they would far outweigh its rows.
    std::vector<Sums> own(static_cast<std::size_t>(folds() * width <= 4 * x_.cols() ? folds() : 0));
    for (Index fold = 0; fold < std::ssize(own); ++fold) {
      context_.tick("moments", volume(fold) / volume(folds()));
      add_rows(own[static_cast<std::size_t>(fold)], {fold, 1});
    }
    halve<Sums>({0, folds()}, Sums(), own, step);
  }

 private:
  static constexpr Index widest_moments = 4096;

  /// `outside` holds every fold but those of `part`; each half then takes in the other. Nothing is subtracted, so
  /// nothing cancels, and a column that is constant in a training set is exactly so.
  template <class Sums>
  void halve(Range part, Sums outside, const std::vector<Sums>& own,
             FunctionRef<void(Index, const Sums*)> visit) const {
    if (part.size == 1) return visit(part.start, &outside);
    const auto with = [&](Sums sums, Range others) {
      if (own.empty()) add_rows(sums, others);
      for (Index fold = others.start; fold < others.end() && !own.empty(); ++fold) {
        sums.merge(own[static_cast<std::size_t>(fold)]);
      }
      return sums;
    };
    const Range first{part.start, part.size / 2};
    const Range second{first.end(), part.size - first.size};
    halve(first, with(outside, second), own, visit);
    halve(second, with(std::move(outside), first), own, visit);
  }

  void add_rows(Moments<double>& sums, Range part) const { sums.add(rows_of(x_, part)); }
  void add_rows(PairedMoments<double>& sums, Range part) const { sums.add(rows_of(x_, part), rows_of(y_, part)); }

  [[nodiscard]] Block rows_of(const Matrix<double>& samples, Range part) const {
    const Index start = starts_(part.start);
    return {samples.data() + start * samples.rows(), starts_(part.end()) - start, samples.rows()};
  }

  [[nodiscard]] Rows without(const Matrix<double>& samples, Index fold) const {
    const Block before = rows_of(samples, {0, fold});
    const Block after = rows_of(samples, {fold + 1, folds() - fold - 1});
    Rows rows(before.rows() + after.rows(), samples.rows());
    prefer_huge_pages(rows.data(), rows.size());
    rows.topRows(before.rows()) = before;
    rows.bottomRows(after.rows()) = after;
    return rows;
  }

  /// The rows in the order of their folds, as columns. Bad cells are refused here, where their rows have their numbers.
  Matrix<double> reordered(const MatrixView& rows, bool nan_is_missing, const Call& call) {
    const Index cols = rows.cols();
    Matrix<double> samples = allocate<double>(cols, place_.size());
    if (cols == 0) return samples;
    Eigen::Array<bool, Eigen::Dynamic, 1> is_finite_row(rows.rows());
    const Index height = std::clamp<Index>(32768 / cols, 8, 1024);
    parallel_ranges(rows.rows(), height, 2 * work_per_value * volume(samples.size()), [&](Range band) {
      const Matrix<double> block = to_matrix<double>(rows.row_range(band).transposed());
      for (Index i = 0; i < band.size; ++i) {
        samples.col(place_(band.start + i)) = block.col(i);
        is_finite_row(band.start + i) = all_finite(&block(0, i), cols);
      }
    });
    for (Index i = 0; i < rows.rows(); ++i) {
      for (Index j = 0; j < cols && !is_finite_row(i); ++j) {
        const double value = samples(j, place_(i));
        if (!is_finite(value) && !(nan_is_missing && is_nan(value))) reject_cell(i, j, value, call);
      }
    }
    is_complete_ = is_complete_ && is_finite_row.all();
    return samples;
  }

  const FitContext& context_;
  Vector<Index> place_;   ///< Where each row of the input went.
  Vector<Index> starts_;  ///< Fold f has the places starts(f) .. starts(f + 1) - 1.
  Index fewest_training_rows_ = 0;
  bool is_complete_ = true;
  Matrix<double> x_;  ///< A sample in each column.
  Matrix<double> y_;
};

/// A model's options for the fits within a cross-validation, which has its own progress and may set the threads.
template <class Options>
Options options_for_folds(Options model, const CrossValidationOptions& options) {
  model.progress = {};
  if (options.n_threads > 0) model.n_threads = options.n_threads;
  return model;
}

/// What every `cross_validate` does around its own `judge`.
template <class Model>
Selection run_folds(const Model& model, const MatrixView& x, const MatrixView& y, const CrossValidationOptions& options,
                    FunctionRef<Selection(const FoldedData&)> judge) {
  const ThreadScope threads(model.options().n_threads);
  const FitContext context({"", "cross_validate", model.options().feature_names}, options);
  Selection result = judge(FoldedData(x, y, options, context));
  if (!all_finite(result.curve) || !all_finite(result.standard_errors)) {
    context.fail<InvalidData>("a held-out row is so far from the others that its error overflows; remove it");
  }
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail
