#pragma once

// The data of a fit, in the standard units that the solvers work in.

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "lowdim/detail/gaussian/linear_gaussian.hpp"
#include "lowdim/detail/gaussian/sample_covariance.hpp"
#include "lowdim/detail/gaussian/training_input.hpp"

namespace lowdim::detail {

/// Each column gets variance 1, or each view gets a mean variance of 1, or Y's unit is set by X's.
struct Units {
  bool per_column = false;
  std::optional<double> y_to_x = {};  ///< The ratio of the squared units.
};

class TrainingSet {
 public:
  TrainingSet(const TrainingInput& input, const Units& units, FitContext& context) {
    std::optional<Scatter> computed;
    ColumnSummary summary;
    const bool holes = input.has_holes(context);
    const bool as_rows = keeps_rows(input, context);
    const double* roots = input.roots();
    if (holes) {
      context.tick("means", 0);
      summary = summarize_observed(input.observations(context), roots, observed_);
    } else if (as_rows) {
      context.tick("means", 0);
      summary =
          input.y != nullptr ? summarize_together({input.x, input.y}, context) : summarize_columns(*input.x, context);
    } else if (input.scatter == nullptr) {
      computed = input.y != nullptr ? scatter_of({input.x, input.y}, context) : scatter_of({input.x}, context);
    }
    const Scatter* scatter = computed ? &*computed : input.scatter;
    if (scatter != nullptr) summary = scatter->columns();
    summary.check_enough_rows(context);
    set_units(summary, input.y_cols, units, context);
    const double worth = sample_size_ / summary.weight;
    observed_ = holes ? Vector<double>(observed_ * worth) : Vector<double>::Constant(width(), sample_size_);

    const Vector<double> factor = factor_ / std::sqrt(summary.weight);
    if (scatter != nullptr) {
      Matrix<double> lower = scale_rows(scatter->lower(), factor);
      lower.array().rowwise() *= factor.transpose().array();
      covariance_ = SampleCovariance::from_lower(std::move(lower));
    } else if (!holes && input.y == nullptr) {
      covariance_ = SampleCovariance::from_rows(input.x->whole()->shifted(origin_.data(), origin_low_.data()), factor);
    } else {
      rows_ = input.observations(context).adjusted(origin_.data(), origin_low_.data(), factor_.data());
      weights_.setConstant(rows_->rows(), worth);
      if (roots != nullptr) weights_.array() *= Vector<double>::Map(roots, rows_->rows()).array().square();
      covariance_ = filled_covariance(as_rows, context);
      if (!holes) rows_.reset();
    }
  }

  TrainingSet(const TrainingSet&) = delete;
  TrainingSet& operator=(const TrainingSet&) = delete;

  [[nodiscard]] Index width() const { return origin_.size(); }
  [[nodiscard]] Index count() const { return count_; }
  [[nodiscard]] double sample_size() const { return sample_size_; }

  /// The columns of X, then those of Y if there is one.
  [[nodiscard]] const std::vector<Range>& views() const { return views_; }

  /// Each column's variance over its observed cells; exactly zero if it is constant.
  [[nodiscard]] const Vector<double>& variances() const { return variances_; }
  [[nodiscard]] Index n_varying() const { return count_above(variances_, 0); }

  /// How many samples each column has.
  [[nodiscard]] const Vector<double>& observed() const { return observed_; }

  /// The most factors that a row has the values to settle: half as many as it has on average.
  [[nodiscard]] Index settled_factors() const { return static_cast<Index>(observed_.sum() / sample_size_ / 2); }

  /// Each column's mean over its observed cells.
  [[nodiscard]] const Vector<double>& origin() const { return origin_; }

  /// What one standard unit is worth in each column.
  [[nodiscard]] const Vector<double>& unit() const { return unit_; }

  /// If there are holes, this is only a guide: they are filled with the mean, and the variances restored.
  [[nodiscard]] const SampleCovariance& covariance() const { return covariance_; }
  [[nodiscard]] double total_variance() const { return total_variance_; }

  /// Takes a better guide, whose variances are known to the share `rounding`.
  void replace_covariance(Matrix<double> covariance, double rounding) {
    rounding_ = rounding;
    total_variance_ = covariance.trace();
    covariance_ = SampleCovariance::from_lower(std::move(covariance));
  }

  /// The rows, if they have holes; else null.
  [[nodiscard]] const Observations* incomplete_rows() const { return rows_ ? &*rows_ : nullptr; }
  [[nodiscard]] const Vector<double>& weights() const { return weights_; }

  /// Of `covariance`, with at least `count` values if it has so many, and the divisor N - 1.
  [[nodiscard]] Spectrum spectrum(Index count) const {
    const Vector<double> values = covariance_.values(count);
    const Index most = std::min(count_ - 1, width());
    const double unbias = sample_size_ / (sample_size_ - 1);
    return {.values = unbias * values.head(std::min(most, values.size())),
            .n_samples = count_,
            .n_features = width(),
            .total_variance = unbias * total_variance_,
            .complete = values.size() >= most,
            .rounding = rounding_,
            .weighted_size = sample_size_};
  }

  /// A model of the standardised data as one of the data.
  [[nodiscard]] LinearGaussian in_data_units(const LinearGaussian& model) const {
    return {origin_ + model.mean.cwiseProduct(unit_), scale_rows(model.loadings, unit_),
            model.noise.cwiseProduct(unit_).cwiseProduct(unit_), model.correlations};
  }

 private:
  static bool keeps_rows(const TrainingInput& input, const FitContext& context) {
    constexpr Index widest_matrix = 8192;
    if (!input.in_memory()) {
      if (context.solver == Solver::gram)
        context.fail<InvalidOption>("solver gram needs the data as one matrix; use automatic or covariance");
      return false;
    }
    const Index cols = input.x->cols() + input.y_cols;
    if (context.solver == Solver::covariance) return false;
    return context.solver == Solver::gram || input.x->whole()->rows() < cols || cols > widest_matrix;
  }

  void set_units(const ColumnSummary& summary, Index y_cols, const Units& units, FitContext& context) {
    const Index cols = summary.mean.size();
    count_ = summary.count;
    sample_size_ = summary.sample_size();
    origin_ = summary.mean;
    origin_low_ = summary.mean_low;
    variances_ = summary.squares / summary.weight;
    unit_.resize(cols);
    views_ = {{0, cols - y_cols}};
    if (y_cols > 0) views_.push_back({cols - y_cols, y_cols});
    for (std::size_t number = 0; number < views_.size(); ++number) {
      const Range view = views_[number];
      FitContext part(call_for_part(context, number, views_.size()));
      const Standardization standard =
          standardization_for<double>(columns_of(summary, view), {.standardize = units.per_column}, part);
      for (Note& note : part.report.notes)
        context.note(number == 0 ? note.kind : Note::Kind::constant_y_column, note.index, std::move(note.text));
      auto variances = variances_.segment(view.start, view.size);
      variances = (standard.factor.array() == 0).select(0, variances);
      if (standard.most_rank == 0) {
        context.fail<InvalidData>("every column", y_cols == 0 ? "" : " of ", part.input,
                                  " is constant; a density needs data that varies");
      }
      auto unit = unit_.segment(view.start, view.size);
      unit.setConstant(number > 0 && units.y_to_x ? unit_(0) * std::sqrt(*units.y_to_x) : std::sqrt(variances.mean()));
      if (units.per_column) unit = (variances.array() > 0).select(variances.cwiseSqrt(), 1);
    }
    factor_ = (variances_.array() > 0).select(unit_.cwiseInverse(), 0);
    variances_ = variances_.cwiseProduct(factor_).cwiseProduct(factor_);
    total_variance_ = variances_.sum();
  }

  [[nodiscard]] SampleCovariance filled_covariance(bool as_rows, const FitContext& context) const {
    const Vector<double> roots = weights_.cwiseSqrt();
    const Vector<double> restore = observed_.cwiseSqrt().cwiseInverse();
    Matrix<double> result = Matrix<double>::Zero(as_rows ? rows_->rows() : width(), width());
    const Index height = as_rows ? rows_->block_height(0) : 512;
    RowBlock block;
    for (Index number = 0; number < ceil_div(rows_->rows(), height); ++number) {
      const Range rows = nth_range(number, height, rows_->rows());
      context.tick("covariance", volume(rows.start) / volume(rows_->rows()));
      rows_->read(rows, block);
      const MatrixView filled = MatrixView(block.values).weighted(roots.data() + rows.start).scaled(restore.data());
      if (as_rows) {
        copy_to(filled, &result(rows.start, 0), result.rows());
      } else {
        cross_product<double>(into(result), filled, {.accumulate = true});
      }
    }
    if (!as_rows) return SampleCovariance::from_lower(std::move(result));
    const MatrixView view = result;
    return SampleCovariance::from_rows(view, Vector<double>::Ones(width()), std::move(result));
  }

  Index count_ = 0;
  double sample_size_ = 0;
  double rounding_ = Spectrum{}.rounding;
  double total_variance_ = 0;  ///< The trace of `covariance_`.
  std::vector<Range> views_;
  Vector<double> origin_;
  Vector<double> origin_low_;
  Vector<double> unit_;
  Vector<double> factor_;  ///< 1 / unit, or zero for a constant column.
  Vector<double> variances_;
  Vector<double> observed_;
  Vector<double> weights_;  ///< They add up to the sample size.
  std::optional<Observations> rows_;
  SampleCovariance covariance_;
};

}  // namespace lowdim::detail
