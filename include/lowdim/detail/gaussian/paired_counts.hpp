#pragma once

// The counts of factors in a model of [x, y]. Those that are unset are chosen to predict Y.

#include "lowdim/detail/gaussian/em.hpp"
#include "lowdim/detail/selection/held_out_curve.hpp"
#include "lowdim/detail/selection/principal_regression.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// Checks the counts that were given, and chooses the others by a regression on X's principal components.
template <class Double = double>
class PairedCounts {
 public:
  /// `data` is the training set of `input`.
  PairedCounts(const TrainingSet& data, const Data& input, FitContext& context) : data_(data), context_(context) {
    if (data.incomplete_rows() == nullptr) return;
    // Only a row with values in both views says how they are related.
    Vector<Double> weights = data.weights();
    Vector<Double> cells = Vector<Double>::Zero(data.width());
    data.incomplete_rows()->for_each_block([&](Range rows, const RowBlock& block) {
      const Matrix<Double>& mask = block.mask;
      auto own = weights.segment(rows.start, rows.size);
      for (const Range view : data.views())
        own.array() *= mask.middleCols(view.start, view.size).rowwise().maxCoeff().array();
      cells += inner(mask, own);
    });
    if (weights.sum() < default_tolerance)
      context.fail<InvalidData>("no row has values in both X and Y, so nothing relates them; add rows that have both");
    // If some rows lack a view, the regression is on the others, provided that those have every column a few times.
    if (cells.minCoeff() < 4 || weights.sum() > 0.99 * data.sample_size()) return;
    Owners made;
    const Batch rows = input.whole()->weighted(made.add(Vector<Double>(weights.cwiseSqrt())).data());
    related_rows_.emplace(rows, made);
  }

  /// The regression, which is made on first use.
  const PrincipalRegression<>& regression() {
    if (regression_) return *regression_;
    if (context_.report.choice == Choice::none) context_.report.choice = Choice::information_criterion;
    if (related_rows_) related_.emplace(*related_rows_, Units{}, step_);
    const TrainingSet& data = related_ ? *related_ : data_;
    const Range y = data.views()[1];
    regression_.emplace(data.covariance(), y.start, data.variances().tail(y.size).sum(), data.sample_size());
    const Data& rows = data.covariance().data();
    const bool checks = data.incomplete_rows() == nullptr && has_few_rows(data.sample_size(), y.start) &&
                        can_hold_out(rows, data.sample_size()) && can_copy(rows.rows(), regression_->count() + y.size);
    if (checks && regression_->is_overruled_by(*rows.whole())) context_.report.choice = Choice::cross_validation;
    return *regression_;
  }

  /// The shared factors, up to what the views allow. Two rows more are needed, for the mean and the noise.
  Index shared(const ComponentCount& asked, Index allowed, FunctionRef<Index(const PrincipalRegression<>&)> choose) {
    const Wanted wanted = asked.wanted(context_);
    if (wanted.choose)
      context_.fail<InvalidOption>(
          "n_components is a rule, but two views have no spectrum; give an integer, or CrossValidated{}");
    const Index most = std::min(allowed, data_.count() - 2);
    const Index count =
        wanted.count > 0 || most < 1 ? std::max<Index>(1, wanted.count) : std::min(choose(regression()), most);
    if (count > most) {
      context_.fail<InvalidOption>("n_components is ", count, ", but ", data_.count(), " rows of ",
                                   data_.views()[0].size, " and ", data_.views()[1].size, " columns allow at most ",
                                   most);
    }
    return count;
  }

  /// The private factors of a view.
  Index own(std::size_t view, std::optional<Index> asked, Index shared, FunctionRef<Index()> choose) const {
    const Index cols = data_.views()[view].size;
    const Index most = std::min(cols - 1, data_.count() - 2 - shared);
    if (!asked) return most > 0 ? std::clamp<Index>(choose(), 0, most) : 0;
    if (*asked < 0 || *asked > most) {
      context_.fail<InvalidOption>(view == 0 ? "n_private_x is " : "n_private_y is ", *asked, ", but ", data_.count(),
                                   " rows of ", cols, " columns with ", shared, " shared factors allow 0 to ", most);
    }
    return *asked;
  }

 private:
  const TrainingSet& data_;
  FitContext& context_;
  FitContext step_{context_, context_};
  std::optional<Data> related_rows_;
  std::optional<TrainingSet> related_;
  std::optional<PrincipalRegression<>> regression_;
};

}  // namespace lowdim::detail
