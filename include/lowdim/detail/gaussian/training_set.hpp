#pragma once

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/data/observations.hpp"
#include "lowdim/detail/gaussian/linear_gaussian.hpp"

namespace lowdim::detail {

/// Each column gets variance 1, or each view gets a mean variance of 1, or Y's unit is set by X's.
struct Units {
  bool per_column = false;
  std::optional<double> y_to_x = {};  ///< The ratio of the squared units.
  bool only_varying = false;          ///< For one view with one noise variance: constant columns are left out.
};

/// The data of a fit, in the standard units that the solvers work in.
class TrainingSet {
 public:
  /// `holes` is what `find_holes` said of the data, if it has been asked.
  LOWDIM_LAZY TrainingSet(Data data, const Units& units, FitContext& context, std::optional<bool> holes = {})
      : context_(context) {
    if (holes ? *holes : find_holes(data, context)) {
      context.check_solver({Solver::em}, "needs every value to be finite, and takes no missing values");
      context.tick("means", 0);
      const Batch rows = data.whole()->weighted(nullptr);
      const double* roots = data.whole()->roots();
      const ColumnSummary summary = summarize_observed({rows, context}, roots, observed_);
      const double worth = summary.sample_size() / summary.weight;
      observed_ *= worth;
      set_units(summary, data.y_cols(), units);
      rows_ = {rows.adjusted(standard_.mean.data(), standard_.mean_low.data(), standard_.factor.data()), context,
               varying_};
      weights_.setConstant(rows.rows(), worth);
      for (Index i = 0; roots != nullptr && i < rows.rows(); ++i) weights_(i) *= roots[i] * roots[i];
      fill_holes();
    } else {
      context.check_solver({Solver::covariance, Solver::gram, Solver::em});
      data = data.read_once(context);
      const ColumnSummary summary = data.summary(context);
      observed_.setConstant(data.cols(), summary.sample_size());
      set_units(summary, data.y_cols(), units);
      standard_.factor /= std::sqrt(summary.weight);
      covariance_.emplace(standard_.apply(data), count(), context).keep();
    }
  }

  TrainingSet(const TrainingSet&) = delete;  // It points into itself.

  Index width() const { return variances_.size(); }
  Index count() const { return standard_.count; }
  double sample_size() const { return standard_.sample_size; }
  LOWDIM_LAZY Index n_varying() const { return count_above(variances_, 0); }
  const std::vector<Range>& views() const { return views_; }    ///< The columns of X, then any of Y.
  const Vector<double>& unit() const { return unit_; }          ///< Each column's, in the data's units.
  const Vector<double>& observed() const { return observed_; }  ///< How many samples each column has.

  /// Each column's variance over its observed cells; exactly zero if it is constant.
  const Vector<double>& variances() const { return variances_; }

  /// The most factors that a row has the values to settle: half as many as it has on average.
  LOWDIM_LAZY Index settled_factors() const { return static_cast<Index>(observed_.sum() / sample_size() / 2); }

  /// The rows, if they have holes; else null. Their weights add up to the sample size.
  const Observations* incomplete_rows() const { return rows_ ? &*rows_ : nullptr; }
  const Vector<double>& weights() const { return weights_; }

  /// S, with the divisor N. If there are holes it is only a guide: they are filled with the mean, and the variances
  /// restored.
  const Covariance<>& covariance() const { return *covariance_; }
  double total_variance() const { return standard_.total_variance / standard_.unit; }

  /// S V, and the leading eigenpairs of S, without the columns that were left out. Complete data is not copied to
  /// drop them, so its `covariance` still has them, as zeros.
  LOWDIM_LAZY Matrix<double> times(const Matrix<double>& v) const {
    if (covariance_->width() == width()) return covariance_->times(v);
    return gather_rows(covariance_->times(spread_rows(v, varying_, unit_.size())), varying_);
  }
  LOWDIM_LAZY Eigenpairs leading(Index n_pairs, bool values_only = false) const {
    Eigenpairs pairs = covariance_->leading(Vector<double>::Ones(covariance_->width()), n_pairs, values_only);
    if (covariance_->width() != width()) pairs.vectors = gather_rows(pairs.vectors, varying_);
    return pairs;
  }

  /// Of S, with at least `n_values` if it has so many, and the divisor N - 1.
  LOWDIM_LAZY Spectrum spectrum(Index n_values) const {
    Spectrum result =
        ComponentRequest({}, standard_, precision_of<double>, context_).spectrum(leading(n_values, true).values);
    result.n_features = width();
    result.rounding = rounding_;
    return result;
  }

  /// Takes a better guide, whose variances are known to the share `rounding`.
  void replace_covariance(Matrix<double> matrix, double rounding) {
    rounding_ = rounding;
    standard_.total_variance = standard_.unit * matrix.trace();
    covariance_.emplace(Covariance<>::of_matrix(std::move(matrix), context_));
  }

  /// A model of the standardised data as one of the data. A column that was left out gets its mean, and no loadings.
  LOWDIM_LAZY LinearGaussian in_data_units(LinearGaussian model) const {
    if (const Index all = unit_.size(); all != width())
      model = {spread_rows(model.mean, varying_, all), spread_rows(model.loadings, varying_, all),
               Vector<double>::Constant(all, model.noise(0))};
    for (Index j = 0; j < unit_.size(); ++j) {
      model.mean(j) = standard_.mean(j) + model.mean(j) * unit_(j);
      model.noise(j) = model.noise(j) * unit_(j) * unit_(j);
    }
    model.loadings = scale_rows(std::move(model.loadings), unit_);
    model.observed = observed_;
    if (unit_.size() != width())
      model.observed = spread_rows(observed_.array() - sample_size(), varying_, unit_.size()).array() + sample_size();
    return model;
  }

 private:
  LOWDIM_LAZY void set_units(const ColumnSummary& summary, Index y_cols, const Units& units) {
    const Index cols = summary.mean.size();
    context_.check_shape(summary.count, cols - y_cols);
    standard_ = {summary.count, summary.mean, summary.mean_low, {}, Vector<double>(cols)};
    variances_ = unit_ = standard_.mean;
    views_ = {{0, cols - y_cols}};
    if (y_cols > 0) views_.push_back({cols - y_cols, y_cols});
    for (const Range view : views_) {
      const bool is_y = view.start > 0;
      FitContext part(y_cols > 0 ? call_for_view(context_, is_y) : Call(context_));
      const Vector<double> varies =
          standardization_for<double>(summary.columns(view), {.standardize = units.per_column}, part).factor;
      for (Note& note : part.report.notes)
        context_.note(is_y ? Note::Kind::constant_y_column : note.kind, note.index, std::move(note.text));
      const Index varying = count_above(varies, 0);
      if (varying == 0)
        context_.fail<InvalidData>("every column", y_cols == 0 ? "" : " of ", part.input,
                                   " is constant; a density needs data that varies");
      double sum = 0;
      for (Index j = view.start; j < view.end(); ++j)
        sum += variances_(j) = varies(j - view.start) > 0 ? summary.squares(j) / summary.weight : 0;
      const double common = is_y && units.y_to_x ? unit_(0) * std::sqrt(*units.y_to_x)
                                                 : std::sqrt(sum / as_double(units.only_varying ? varying : view.size));
      for (Index j = view.start; j < view.end(); ++j) {
        unit_(j) = !units.per_column ? common : variances_(j) > 0 ? std::sqrt(variances_(j)) : 1;
        standard_.factor(j) = variances_(j) > 0 ? 1 / unit_(j) : 0;
        variances_(j) = variances_(j) * standard_.factor(j) * standard_.factor(j);
        if (units.only_varying && varying < cols && variances_(j) > 0) varying_.push_back(j);
      }
    }
    if (!varying_.empty()) {
      variances_ = gather_rows(variances_, varying_);
      observed_ = gather_rows(observed_, varying_);
      views_ = {{0, width()}};
    }
    standard_.sample_size = summary.sample_size();
    standard_.unit = sample_size() / (sample_size() - 1);
    standard_.total_variance = standard_.unit * variances_.sum();
    standard_.most_variances = standard_.most_rank = std::min(count() - 1, width());
  }

  /// Makes the guide, as the filled rows or as their products, whichever is smaller.
  LOWDIM_LAZY_MATH void fill_holes() {
    const Vector<Double> roots = weights_.cwiseSqrt();
    const Vector<Double> restore = observed_.cwiseSqrt().cwiseInverse();
    const bool as_rows = rows_->rows() < width();
    Matrix<Double> result = Matrix<Double>::Zero(std::min(rows_->rows(), width()), width());
    bool complete = true;
    const auto add = [&](Range rows, const RowBlock& block) {
      context_.tick("covariance", as_double(rows.start) / as_double(rows_->rows()));
      complete &= block.complete;
      const MatrixView filled = MatrixView(block.values).weighted(&roots(rows.start)).scaled(restore.data());
      as_rows ? copy_to(filled, &result(rows.start, 0), result.rows())
              : cross_product<double>(into(result), filled, {.accumulate = true});
    };
    rows_->for_each_block(add, as_rows ? 0 : 512);  // Enough rows to repay a sweep over the D x D sum.
    if (complete) rows_.reset();                    // Only columns that were left out had holes.
    if (as_rows) {
      covariance_.emplace(Data(Batch{filled_ = std::move(result)}), count(), context_);
    } else {
      mirror_lower(result);
      replace_covariance(std::move(result), rounding_);
    }
  }

  FitContext& context_;
  Standardization standard_;
  double rounding_ = Spectrum{}.rounding;
  std::vector<Range> views_;
  std::vector<Index> varying_;                  ///< The columns that are kept, if any are left out.
  Vector<double> unit_, variances_, observed_;  ///< One for each column.
  Vector<double> weights_;
  Matrix<double> filled_;
  std::optional<Observations> rows_;
  std::optional<Covariance<>> covariance_;
};

}  // namespace lowdim::detail
