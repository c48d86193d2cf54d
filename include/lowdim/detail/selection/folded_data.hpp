#pragma once

// One copy of the data with each fold's rows together, and every fold's training set as rows or as moments.

#include <algorithm>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/gaussian/algebra.hpp"
#include "lowdim/detail/gaussian/observations.hpp"
#include "lowdim/moments.hpp"
#include "lowdim/selection/selection.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim::detail {

class FoldedData {
 public:
  using Rows = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  using Block = Eigen::Map<const Rows>;

  /// For a model of one view Y has no columns, and X may hold NaN for missing values. Rows with nothing else are left
  /// out.
  FoldedData(const MatrixView& x, const MatrixView& y, const CrossValidationOptions& options, const FitContext& context)
      : context_(context) {
    const std::vector<Index> samples = y.cols() > 0 ? indices_of({0, x.rows()}) : rows_with_values({x});
    const Vector<Index> fold_of = assign_folds(x.rows(), samples, options, context);
    context.check_shape(x.rows(), x.cols());
    if (options.max_components < 1) {
      context.fail<InvalidOption>("max_components is ", options.max_components, "; it must be at least 1");
    }
    starts_.setZero(fold_of.maxCoeff() + 2);
    for (const Index fold : fold_of) ++starts_(fold + 1);
    fewest_training_rows_ = fold_of.size() - starts_.maxCoeff();
    if (fewest_training_rows_ < 2) {
      context.fail<InvalidData>("a fold leaves 1 of the ", fold_of.size(),
                                " rows to train on; use more folds or smaller groups");
    }
    for (Index fold = 0; fold < folds(); ++fold) starts_(fold + 1) += starts_(fold);
    Vector<Index> next = starts_;
    place_.setConstant(x.rows(), -1);
    for (Index i = 0; const Index row : samples) place_(row) = next(fold_of(i++))++;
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

  /// Leaves out the columns of X, and their `names`, that some training set has no value of, or if they `must_vary` no
  /// two different values. A model of that set has no scale on which to judge the held-out cells.
  void drop_unlearnable_columns(bool must_vary, std::vector<std::string>& names) {
    std::vector<Index> kept;
    std::vector<std::string> kept_names;
    for (Index j = 0; j < x_cols(); ++j) {
      const auto [first, second] = folds_that_teach(j, must_vary, -1);
      if (first < 0) context_.fail<InvalidData>(context_.column(j), " has no observed value; remove it");
      if (folds_that_teach(j, must_vary, first).second < 0 || folds_that_teach(j, must_vary, second).second < 0)
        continue;
      kept.push_back(j);
      if (!names.empty()) kept_names.push_back(names[static_cast<std::size_t>(j)]);
    }
    if (std::ssize(kept) == x_cols()) return;
    if (kept.empty())
      context_.fail<InvalidData>("every column is constant or missing outside one fold; change the folds");
    names = std::move(kept_names);
    x_ = gather_rows(x_, kept);
    is_complete_ = all_finite(x_);
  }

  /// What each fold's log-likelihood would gain if the columns were standardised.
  [[nodiscard]] Vector<double> log_units() const {
    Vector<double> counts;
    const ColumnSummary summary = summarize_observed({{x_.transpose()}, context_}, nullptr, counts);
    const Eigen::ArrayXd variances = summary.squares / summary.weight;
    const Vector<double> logs = (variances > 0).select(variances, variances.mean()).log() / 2;
    Vector<double> sums = Vector<double>::Zero(folds());
    for (Index fold = 0; fold < folds(); ++fold) {
      for (Index i = starts_(fold); i < starts_(fold + 1); ++i) {
        for (Index j = 0; j < x_cols(); ++j) sums(fold) += is_nan(x_(j, i)) ? 0 : logs(j);
      }
    }
    return sums;
  }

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

  /// Outside the fold `held`: the folds of column j's first value, and of the first that is enough to learn from; or
  /// -1.
  [[nodiscard]] std::pair<Index, Index> folds_that_teach(Index j, bool must_vary, Index held) const {
    Index first = -1;
    double value = 0;
    for (Index fold = 0; fold < folds(); ++fold) {
      for (Index i = starts_(fold); i < starts_(fold + 1) && fold != held; ++i) {
        if (is_nan(x_(j, i))) continue;
        if (first < 0) first = fold, value = x_(j, i);
        // As in a fit, values that differ only in their last bits are one value.
        const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(value);
        if (!must_vary || std::abs(x_(j, i) - value) > rounding) return {first, fold};
      }
    }
    return {first, -1};
  }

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
    Matrix<double> samples = allocate<double>(cols, starts_(folds()));
    if (cols == 0) return samples;
    Eigen::Array<bool, Eigen::Dynamic, 1> is_finite_row(rows.rows());
    const Index height = std::clamp<Index>(32768 / cols, 8, 1024);
    parallel_ranges(rows.rows(), height, 2 * work_per_value * volume(samples.size()), [&](Range band) {
      const Matrix<double> block = to_matrix<double>(rows.row_range(band).transposed());
      for (Index i = 0; i < band.size; ++i) {
        const Index place = place_(band.start + i);
        if (place >= 0) samples.col(place) = block.col(i);
        is_finite_row(band.start + i) = place < 0 || all_finite(&block(0, i), cols);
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
  Vector<Index> place_;   ///< Where each row of the input went, or -1.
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
                    FunctionRef<Selection(FoldedData&)> judge) {
  const ThreadScope threads(model.options().n_threads);
  const FitContext context({"", "cross_validate", model.options().feature_names}, options);
  FoldedData data(x, y, options, context);
  Selection result = judge(data);
  if (!all_finite(result.curve) || !all_finite(result.standard_errors)) {
    context.fail<InvalidData>("a held-out row is so far from the others that its error overflows; remove it");
  }
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail
