#pragma once

// Cross-validation as all models share it. Each has an overload of `judge_folds<Scalar>(options, folds, plan)`.

#include "lowdim/detail/selection/fold_curves.hpp"
#include "lowdim/detail/selection/folded_data.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// Where a curve first ends if `max_components` is unset. It then doubles in length until it has turned.
inline constexpr Index first_curve_length = 10;

/// Given a fold and its training moments or null: what its held-out rows add up to with `counts.start` + 1 up to
/// `counts.end()` components. It ends early if the training rows allow no more.
using FoldSums = FunctionRef<Vector<double>(Index fold, const Scatter* moments, Range counts)>;

/// How the folds' sums become a curve, and which way is better: `sign` is 1 for up and -1 for down.
struct Criterion {
  FunctionRef<Selection(const Matrix<double>& sums)> pool;
  double sign;
};

/// Whether a curve has yet to turn: its last third gains more than a tenth of a standard error.
LOWDIM_LAZY_MATH bool still_gains(const Selection& found, double sign) {
  const Vector<Double> merit = sign * found.curve;
  Index best = 0;
  const double gain = merit.maxCoeff(&best) - merit.head(2 * merit.size() / 3).maxCoeff();
  return gain > found.standard_errors(best) / 10;
}

/// The curve that `plan` asks for, of at most `allowed` points. `curve_to` may return fewer than it is asked for.
LOWDIM_LAZY Selection lengthen_curve(const CrossValidated& plan, Index allowed, FunctionRef<Selection(Index)> curve_to,
                                     FunctionRef<bool(const Selection&)> goes_on) {
  for (Index length = plan.max_components > 0 ? plan.max_components : first_curve_length;; length *= 2) {
    Selection found = curve_to(std::min(length, allowed));
    if (plan.max_components > 0 || found.curve.size() < length || length >= allowed || !goes_on(found)) return found;
  }
}

/// The curve up to at most `allowed` components or until it has turned, and its choice.
LOWDIM_LAZY_MATH Selection follow_curve(const FoldedData& data, Solver solver, const CrossValidated& plan,
                                        Index allowed, FoldSums sums_of, const Criterion& criterion) {
  Matrix<Double> sums(data.folds(), 0);
  const auto curve_to = [&](Index count) {
    Range counts{sums.cols(), count - sums.cols()};
    sums.conservativeResize(Eigen::NoChange, counts.end());
    data.for_each_fold(solver, [&](Index fold, const Scatter* moments) {
      if (counts.size == 0) return;
      const Vector<Double> found = sums_of(fold, moments, counts);
      counts.size = found.size();
      sums.row(fold).segment(counts.start, counts.size) = found.transpose();
    });
    sums.conservativeResize(Eigen::NoChange, counts.end());
    return criterion.pool(sums);
  };
  const auto goes_on = [&](const Selection& found) { return still_gains(found, criterion.sign); };
  return with_choice(lengthen_curve(plan, allowed, curve_to, goes_on), criterion.sign, plan.one_standard_error);
}

/// The same for a model whose fits are not nested, by one fit for each fold and count. Fits to small moments cannot
/// keep several threads busy, so their counts run side by side.
template <class State, class Options>
Selection follow_by_refitting(const Options& options, const FoldedData& data, const CrossValidated& plan,
                              FunctionRef<double(const State&, Index fold)> sum_of, const Criterion& criterion) {
  const auto sums_of = [&](Index fold, const Scatter* moments, Range counts) {
    const bool side_by_side = moments != nullptr && data.all().cols() <= 500;
    const double work = 10 * as_double(counts.size) * dense_eigensolver_cost(data.all().cols());
    const Index threads = side_by_side ? threads_for(work) : 1;
    Vector<double> sums(counts.size);
    Vector<bool> is_usable = Vector<bool>::Constant(counts.size, true);
    parallel_for(counts.size, threads, [&](Index k) {
      if (threads == 1) data.tick(fold, as_double(k) / as_double(counts.size));
      Options counted = options;
      counted.n_components = counts.start + k + 1;
      try {
        sums(k) = sum_of(*data.fit<State>(counted, fold, moments), fold);
      } catch (const InvalidOption&) {
        // Only the count differs from the first fit, so it has passed what these rows allow.
        if (counts.start + k == 0) throw;
        is_usable(k) = false;
      }
    });
    const auto usable = std::find(is_usable.data(), is_usable.data() + counts.size, false) - is_usable.data();
    return to_vector(sums.data(), static_cast<Index>(usable));
  };
  const Index allowed = std::min(data.all().cols(), data.fewest_training_rows());
  return follow_curve(data, options.solver, plan, allowed, sums_of, criterion);
}

/// A model's options for the fits to its folds, which report no progress.
template <class Options>
Options for_folds(Options options, const CrossValidated& plan) {
  options.progress = {};
  if (plan.n_threads > 0) options.n_threads = plan.n_threads;
  return options;
}

/// Cross-validates a model with these options on rows in memory.
template <Real Scalar, class Options>
Selection validate(Options options, const Data& rows, const CrossValidated& plan, const FitContext& context) {
  FoldedData data(rows, plan, context);
  Selection result = judge_folds<Scalar>(for_folds(std::move(options), plan), data, plan);
  if (!all_finite(result.curve) || !all_finite(result.standard_errors))
    context.fail<InvalidData>("a held-out row is so far from the others that its error overflows; remove it");
  return result;
}

/// A criterion trusts normal rows. Real ones flatter a fit more, which matters while they are this few.
inline bool has_few_rows(double samples, Index cols) { return samples < 20 * as_double(cols); }

/// Whether a fit may copy so much dense data unasked: 1 GB.
inline bool can_copy(Index rows, Index cols) { return product_of(rows, cols) <= 0x1p27; }

/// Whether a fit may hold out rows unasked. Five folds need two rows each, and a copy of the data.
LOWDIM_LAZY bool can_hold_out(const Data& data, double samples) {
  const Batch* rows = data.whole();
  if (rows == nullptr || samples < 10 || (!rows->is_sparse() && !can_copy(rows->rows(), rows->cols()))) return false;
  // A row that carries much of the weight cannot be left out and leave the same problem.
  double total = 0;
  double heaviest = 0;
  for (Index i = 0; i < rows->rows(); ++i) {
    const double weight = std::pow(value_or(rows->roots(), i, 1), 2);
    total += weight;
    heaviest = std::max(heaviest, weight);
  }
  return total >= 10 * heaviest;
}

/// The context of a cross-validation within a fit: the fit's, unless the plan has threads or a callback of its own.
class PlanContext {
 public:
  LOWDIM_LAZY PlanContext(const CrossValidated& plan, const FitContext& fit) : fit_(fit) {
    if (plan.progress || plan.n_threads != 0) own_.emplace(fit, plan);
  }
  const FitContext& operator*() const { return own_ ? *own_ : fit_; }

 private:
  const FitContext& fit_;
  std::optional<FitContext> own_;
};

/// `options`, with a count that was to be `CrossValidated` replaced by its choice, or by 1 if that is none.
template <Real Scalar, class Options>
Options with_validated_count(Options options, const Data& data, FitContext& context) {
  const CrossValidated* plan = options.n_components.cross_validated();
  if (plan == nullptr) return options;
  if (data.whole() == nullptr) {
    context.fail<InvalidOption>("CrossValidated needs the rows as one matrix, in one process's memory",
                                "; leave n_components unset, or give a number");
  }
  const PlanContext own(*plan, context);
  options.n_components = std::max<Index>(1, validate<Scalar>(options, data, *plan, *own).n_components);
  context.report.choice = Choice::cross_validation;
  return options;
}

template <Real Scalar, class Options>
Selection run_folds(const Options& model, const Rows& x, const Rows* y, const Weights* weights,
                    const CrossValidated& plan) {
  const ThreadScope threads(model.n_threads);
  const FitContext context({"", "cross_validate", model.feature_names}, plan);
  const Input y_input = y != nullptr ? y->responses(x.view().rows()) : MatrixView();
  const std::optional<Weights> given = weights != nullptr ? std::optional(*weights) : std::nullopt;
  Selection result =
      validate<Scalar>(model, Data(x.view(), y != nullptr ? &y_input : nullptr, given, context), plan, context);
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail
