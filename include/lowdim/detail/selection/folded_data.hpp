#pragma once

#include "lowdim/detail/data/observations.hpp"
#include "lowdim/detail/selection/folds_definitions.hpp"

namespace lowdim::detail {

/// A copy in double, stored by rows, with each row and column at its place, or without it if that is negative.
LOWDIM_LAZY MatrixView rearranged(const MatrixView& view, const Vector<Index>& row_places,
                                  const Vector<Index>& col_places, Owners& owners) {
  if (view.sparse() != nullptr) return view.sparse()->rearranged(view, row_places, col_places, owners);
  Matrix<double> copy = allocate<double>(col_places.maxCoeff() + 1, row_places.maxCoeff() + 1);
  const Index height = std::clamp<Index>(32768 / view.cols(), 8, 1024);  // A band stays in the cache.
  parallel_ranges(view.rows(), height, 2 * work_per_value * as_double(copy.size()), [&](Range band) {
    const Matrix<double> block = to_matrix<double>(view.row_range(band).transposed());
    for (Index i = 0; i < band.size; ++i) {
      const Index place = row_places(band.start + i);
      if (place >= 0 && copy.rows() == view.cols()) std::copy_n(&block(0, i), copy.rows(), &copy(0, place));
      for (Index j = 0; place >= 0 && copy.rows() < view.cols() && j < view.cols(); ++j) {
        if (col_places(j) >= 0) copy(col_places(j), place) = block(j, i);
      }
    }
  });
  return MatrixView(owners.add(std::move(copy))).transposed();
}

/// The data with each fold's rows together, and every fold's training set as rows or as moments.
class FoldedData {
 public:
  /// Of rows in memory, in which NaN is missing. Rows with nothing else, or with no weight, are left out. If the rows
  /// have `classes`, counted from 0, each is spread evenly over the folds.
  LOWDIM_LAZY FoldedData(const Data& data, const CrossValidated& options, const FitContext& context,
                         const Vector<Index>& classes = {})
      : context_(context) {
    const Batch given = data.whole()->weighted(nullptr);
    is_complete_ = !has_holes(given);
    const auto root = [&](Index row) { return value_or(data.whole()->roots(), row, 1); };
    given_ = given;
    std::vector<Index> samples = is_complete_ ? indices_of({0, given.rows()}) : rows_with_values(given);
    std::erase_if(samples, [&](Index row) { return root(row) == 0; });
    const Vector<Index> fold_of = deal_folds(given.rows(), samples, options, context, classes);
    if (options.max_components < 0)
      context.fail<InvalidOption>("max_components is ", options.max_components,
                                  "; give a positive count, or 0 to have it chosen");
    starts_.setZero(fold_of.maxCoeff() + 2);
    for (const Index fold : fold_of) ++starts_(fold + 1);
    fewest_training_rows_ = fold_of.size() - starts_.maxCoeff();
    if (fewest_training_rows_ < 2)
      context.fail<InvalidData>("a fold leaves 1 of the ", fold_of.size(),
                                " rows to train on; use more folds or smaller groups");
    for (Index fold = 0; fold < folds(); ++fold) starts_(fold + 1) += starts_(fold);
    Vector<Index> next = starts_;
    Vector<Index> places = Vector<Index>::Constant(given.rows(), -1);
    weights_.resize(fold_of.size());
    for (Index i = 0; const Index row : samples) weights_(places(row) = next(fold_of(i++))++) = root(row) * root(row);
    if (data.whole()->roots() != nullptr) roots_ = weights_.cwiseSqrt();
    const bool is_in_order = places == in_place(places.size());
    all_ = given.with_each([&](const MatrixView& view, Range /*place*/) {
      if (is_in_order && view.sparse() == nullptr && view.plain_data<double>() != nullptr) return view;
      return rearranged(view, places, in_place(view.cols()), copies_);
    });
    places_ = std::move(places);
  }

  Index folds() const { return starts_.size() - 1; }
  Index fewest_training_rows() const { return fewest_training_rows_; }
  bool is_complete() const { return is_complete_; }
  const Batch& all() const { return all_; }
  const Vector<double>& weights() const { return weights_; }
  const FitContext& context() const { return context_; }

  /// For messages about a model with these names.
  Call call_with(const std::vector<std::string>& names) const { return {context_.owner, context_.method, names}; }

  /// Where each of the given rows lies in `all`, or -1.
  const Vector<Index>& places() const { return places_; }

  /// Where some folds lie in `all`, and the roots of their rows' weights, or null if none were given.
  Range rows_of(Range part) const { return {starts_(part.start), starts_(part.end()) - starts_(part.start)}; }
  const double* roots(Range part) const { return roots_.size() > 0 ? &roots_(starts_(part.start)) : nullptr; }

  /// A fold's rows, and their weights, which are 1 if none were given.
  Batch held(Index fold) const { return all_.row_range(rows_of({fold, 1})); }
  LOWDIM_LAZY Vector<double> held_weights(Index fold) const {
    return to_vector(&weights_(starts_(fold)), rows_of({fold, 1}).size);
  }

  /// Values for a fold's rows, each times the root of its weight.
  LOWDIM_LAZY Matrix<double> weighted(const MatrixView& values, Index fold) const {
    return to_matrix<double>(values.weighted(roots({fold, 1})));
  }

  /// The total weight of each fold.
  LOWDIM_LAZY Vector<double> fold_sizes() const {
    Vector<double> sizes(folds());
    for (Index fold = 0; fold < folds(); ++fold) sizes(fold) = held_weights(fold).sum();
    return sizes;
  }

  /// For a model that takes no missing values: throws for the first.
  LOWDIM_LAZY void require_complete() const {
    if (!is_complete_) static_cast<void>(summarize(given_, context_));
  }

  /// The rows outside a fold. Its own are given no weight, or are cut from a copy where they would still cost: in each
  /// iteration of EM, or in the order of a Gram matrix.
  LOWDIM_LAZY Data training(Index fold, const MatrixView* y = nullptr) const {
    const Range own = rows_of({fold, 1});
    Vector<double> kept = weights_.cwiseSqrt();
    std::fill_n(&kept(own.start), own.size, 0.0);
    Owners made;
    Batch rows{all_.x, y != nullptr ? *y : all_.y};
    if (!is_complete_ || all_.rows() < all_.cols()) {
      Vector<Index> places = Vector<Index>::Constant(all_.rows(), -1);
      for (Index i = 0, count = 0; i < all_.rows(); ++i) {
        if (const double root = kept(i); root > 0) kept(places(i) = count++) = root;
      }
      rows = rows.with_each(
          [&](const MatrixView& view, Range place) { return rearranged(view, places, in_place(place.size), made); });
    }
    rows = rows.weighted(made.add(std::move(kept)).data());
    return Data(rows, made);
  }

  /// A model of the rows outside a fold, from their `moments` unless those are null or leave something unresolved.
  /// Without moments, `y` may stand in for Y.
  template <class State>
  std::unique_ptr<State> fit(const auto& options, Index fold, const Scatter* moments,
                             const MatrixView* y = nullptr) const {
    FitContext step(call_with(options.feature_names), options);
    Input sums;
    sums.moments = moments;
    sums.cols = all_.x.cols();
    sums.y_cols = all_.y.cols();
    auto state = std::make_unique<State>(
        State::fit(options, moments != nullptr ? Data(sums, nullptr, {}, step) : training(fold, y), step));
    const std::vector<Note>& notes = step.report.notes;
    const auto is_unresolved = [](const Note& note) { return note.kind == Note::Kind::unresolved; };
    if (moments != nullptr && std::any_of(notes.begin(), notes.end(), is_unresolved))
      return fit<State>(options, fold, nullptr);
    state->derive(options, step);
    return state;
  }

  /// Leaves out the columns of X, and their `names`, that some training set has no value of, or if they `must_vary` no
  /// two different values. A model of that set has no scale on which to judge the held-out cells.
  LOWDIM_LAZY void drop_unlearnable_columns(bool must_vary, std::vector<std::string>& names) {
    if (is_complete_ && !must_vary) return;
    Vector<Index> places = Vector<Index>::Constant(all_.cols(), -1);
    std::vector<std::string> kept_names;
    Index count = 0;
    for (Index j = 0; j < all_.cols(); ++j) {
      const auto [first, second] = folds_that_teach(j, must_vary, -1);
      if (first < 0) context_.fail<InvalidData>(context_.column(j), " has no observed value; remove it");
      if (folds_that_teach(j, must_vary, first).second < 0 || folds_that_teach(j, must_vary, second).second < 0)
        continue;
      places(j) = count++;
      if (!names.empty()) kept_names.push_back(names[static_cast<std::size_t>(j)]);
    }
    if (count == all_.cols()) return;
    if (count == 0)
      context_.fail<InvalidData>("every column is constant or missing outside one fold; change the folds");
    names = std::move(kept_names);
    all_ = {rearranged(all_.x, in_place(all_.rows()), places, copies_)};
    is_complete_ = !has_holes(all_);
  }

  /// The sums of squares of some columns of X, about their means in the rows outside a fold.
  LOWDIM_LAZY Vector<double> squares_outside(Index fold, Range columns) const {
    const auto summary_of = [&](Range part) {
      const MatrixView rows = all_.x.block(rows_of(part), columns);
      return part.size > 0 ? summarize({rows.weighted(roots(part))}, context_) : ColumnSummary::empty(columns.size);
    };
    return join(summary_of({0, fold}), summary_of({fold + 1, folds() - fold - 1}), context_).squares;
  }

  /// Tells the progress callback that `share` of a fold's work is done.
  LOWDIM_LAZY void tick(Index fold, double share) const {
    context_.tick("folds", (as_double(fold) + share) / as_double(folds()));
  }

  /// Visits each fold with the moments of all the others, or with null where the rows are the better way: if values
  /// are missing, the data is wide, or the model's `solver` needs them.
  LOWDIM_LAZY void for_each_fold(Solver solver, FunctionRef<void(Index fold, const Scatter* training)> visit) const {
    const Index width = all_.cols();
    const auto step = [&](Index fold, const Scatter* training) {
      tick(fold, 0);
      visit(fold, training);
    };
    if (!is_complete_ || width >= fewest_training_rows_ || width > widest_moments ||
        (solver != Solver::automatic && solver != Solver::covariance)) {
      for (Index fold = 0; fold < folds(); ++fold) step(fold, nullptr);
      return;
    }
    // Each fold's own moments are kept unless they would far outweigh its rows.
    for (Index fold = length_of(own_moments_); fold < folds() && folds() * width <= 4 * all_.rows(); ++fold) {
      context_.tick("moments", as_double(fold) / as_double(folds()));
      add_rows(own_moments_.emplace_back(), {fold, 1});
    }
    halve({0, folds()}, Scatter(), step);
  }

 private:
  static constexpr Index widest_moments = 4096;  ///< 128 MB a matrix, of which a few are held for each halving.

  /// Throws if a cell is infinite.
  LOWDIM_LAZY bool has_holes(const Batch& batch) const {
    const Observations rows{batch, context_};
    bool holes = false;
    if (!rows.all_observed()) rows.for_each_block([&](Range, const RowBlock& block) { holes |= !block.complete; });
    return holes;
  }

  static Vector<Index> in_place(Index count) {
    Vector<Index> places(count);
    std::iota(places.data(), places.data() + count, 0);
    return places;
  }

  /// Reads column j outside the fold `held`. Returns the fold of its first value, and the fold by which it has shown
  /// enough to learn from: one value, or if it `must_vary` two different ones. Either is -1 if there is none.
  LOWDIM_LAZY std::pair<Index, Index> folds_that_teach(Index j, bool must_vary, Index held) const {
    Index first = -1;
    double value = 0;
    for (Index fold = 0; fold < folds(); ++fold) {
      for (Index i = starts_(fold); i < starts_(fold + 1) && fold != held; ++i) {
        double cell = 0;
        copy_to(all_.x.block({i, 1}, {j, 1}), &cell, 1);
        if (is_nan(cell)) continue;
        if (first < 0) first = fold, value = cell;
        // As in a fit, values that differ only in their last bits are one value.
        const double rounding = 4 * std::numeric_limits<double>::epsilon() * std::abs(value);
        if (!must_vary || std::abs(cell - value) > rounding) return {first, fold};
      }
    }
    return {first, -1};
  }

  /// Visits the folds of `part`, given the moments of all the rows `outside` it. Each half of `part` is visited with
  /// the other half added to those. Nothing is subtracted, so a column that is constant in a training set is exactly
  /// so.
  LOWDIM_LAZY void halve(Range part, Scatter outside, FunctionRef<void(Index, const Scatter*)> visit) const {
    if (part.size == 1) return visit(part.start, &outside);
    const auto with = [&](Scatter sums, Range others) {
      if (own_moments_.empty()) add_rows(sums, others);
      for (Index fold = others.start; fold < others.end() && !own_moments_.empty(); ++fold) {
        const Scatter& own = own_moments_.data()[fold];
        sums.add_group(own.columns(), own.lower(), context_);
      }
      return sums;
    };
    const Range first{part.start, part.size / 2};
    const Range second{first.end(), part.size - first.size};
    halve(first, with(outside, second), visit);
    halve(second, with(std::move(outside), first), visit);
  }

  LOWDIM_LAZY void add_rows(Scatter& sums, Range part) const {
    sums.add(all_.weighted(data_or_null(roots_)).row_range(rows_of(part)), context_);
  }

  const FitContext& context_;
  Vector<Index> starts_;  ///< Fold f has the rows starts(f) .. starts(f + 1) - 1 of the copy.
  Index fewest_training_rows_ = 0;
  bool is_complete_ = true;
  Vector<double> weights_;
  Vector<double> roots_;  ///< Of the weights; empty if none were given.
  mutable std::vector<Scatter> own_moments_;
  Vector<Index> places_;
  Batch given_;
  Batch all_;
  Owners copies_;
};

}  // namespace lowdim::detail
