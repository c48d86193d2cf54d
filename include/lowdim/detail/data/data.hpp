#pragma once

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/data/row_stream.hpp"
#include "lowdim/detail/data/scatter.hpp"

namespace lowdim::detail {

/// The training rows of a fit, from anywhere: dense or sparse, in memory, in batches or as moments, with their weights
/// and any second view, and perhaps only this process's share. Copies are cheap, and point into the user's input.
class Data {
 public:
  using Visitor = FunctionRef<void(const Batch&)>;

  /// Rows in memory, and whatever had to be made for them to point into.
  explicit Data(const Batch& rows, Owners owners = {}) : rows_(rows), kept_(std::move(owners)) {}

  /// So many rows that `pass` visits, as they are to be read. They serve only for products.
  Data(Index rows, Index cols, FunctionRef<void(Visitor)> pass)
      : rows_{MatrixView::empty(cols).corner(rows, cols)}, pass_(pass) {}

  /// What `fit` was given. `y` is null for one view, and for paired moments.
  LOWDIM_LAZY Data(const Input& x, const Input* y, const std::optional<Weights>& weights, const FitContext& context)
      : streams_{x.stream.get(), y != nullptr ? y->stream.get() : nullptr},
        moments_(x.moments),
        ranks_(x.ranks),
        call_(&context) {
    if (y != nullptr && (moments_ != nullptr || y->moments != nullptr))
      context.fail<InvalidData>("two Moments lack the products of X with Y; give one PairedMoments");
    if (moments_ != nullptr && weights)
      context.fail<InvalidData>("moments keep no rows to weigh; give the weights to add");
    // An input that has no rows at hand stands as a view of none, which has its width.
    const auto or_none = [](const MatrixView& view, Index cols) {
      return view.rows() > 0 ? view : MatrixView::empty(cols);
    };
    rows_.x = or_none(x.rows.view(), x.cols);
    rows_.y = MatrixView::empty(y != nullptr ? y->cols : x.y_cols);
    if (y != nullptr && y->rows.view().rows() > 0)
      rows_.y = y->rows.responses(streams_[0] != nullptr ? -1 : rows_.rows());
    const bool in_memory = !is_stream() && moments_ == nullptr;
    if (in_memory && y != nullptr) check_same_rows(rows_.rows(), rows_.y.rows(), context);
    if (in_memory && !is_shared()) context.check_shape(rows_.rows(), x.cols);
    if (y != nullptr && y_cols() == 0 && !is_shared())
      context.fail<InvalidData>("Y has 0 columns; a fit needs at least 1");
    if (!weights) return;
    roots_ = &kept_.add(weights->roots(in_memory ? std::optional(rows_.rows()) : std::nullopt, context));
    if (in_memory) rows_ = rows_.weighted(roots_->data());
  }

  Index cols() const { return is_stacked_ ? rows_.rows() : rows_.cols(); }
  Index x_cols() const { return rows_.x.cols(); }
  Index y_cols() const { return rows_.y.cols(); }

  /// This process's rows, weightless ones too. Batches know theirs after a pass, and moments have none.
  Index rows() const { return is_stream() ? stream().rows : is_stacked_ ? rows_.cols() : rows_.rows(); }

  bool has_rows() const { return moments_ == nullptr; }
  bool is_stream() const { return streams_[0] != nullptr || streams_[1] != nullptr; }
  bool is_shared() const { return ranks_ != nullptr; }

  /// All the rows, if they lie in this process's memory. Holes and the Gram matrix need that.
  const Batch* whole() const {
    return has_rows() && !is_stream() && !is_shared() && !is_stacked_ && !pass_ ? &rows_ : nullptr;
  }

  /// Whether X, or Y, was rounded to float before it was given.
  bool has_floats(bool of_y) const {
    const RowStream* stream = streams_[of_y ? 1 : 0];
    double found = (stream != nullptr ? stream->has_floats : (of_y ? rows_.y : rows_.x).has_floats()) ? 1 : 0;
    combine(&found, 1);
    return found > 0;
  }

  /// Replaces sums over this process's rows by sums over all.
  void combine(double* sums, Index count) const {
    if (is_shared()) ranks_->sum({sums, static_cast<std::size_t>(count)});
  }
  void combine(Matrix<double>& sums) const { combine(sums.data(), sums.size()); }

  /// Visits the same rows on every call. A batch lives only as long as its visit.
  LOWDIM_LAZY void for_each_batch(Visitor visit) const {
    if (pass_) return pass_(visit);
    if (is_stream()) return stream().in_step(plan(), visit);
    if (!is_stacked_) return rows_.rows() > 0 ? visit(rows_) : void();
    rows_.for_each_view([&](const MatrixView& view, Range place) { visit({view.transposed(), {}, place.start}); });
  }

  /// The same in slabs of at most `most_rows` that take a fraction of a second at `work_per_row`, telling `tick` the
  /// share done before each.
  LOWDIM_LAZY void for_each_slab(double work_per_row, Index most_rows, FunctionRef<void(double)> tick,
                                 Visitor visit) const {
    constexpr double slab_work = 2e10;
    const auto height = static_cast<Index>(std::min(as_double(most_rows), std::max(2048.0, slab_work / work_per_row)));
    for_each_batch([&](const Batch& batch) {
      // Sparse products need whole lines, and a slab of them has to repay clearing a sum for each column.
      const auto by_row = [](const MatrixView& view) { return view.sparse() == nullptr || LineBlock(view).by_row; };
      const Index least = !batch.is_sparse()                   ? 1
                          : by_row(batch.x) && by_row(batch.y) ? 16 * batch.cols()
                                                               : batch.rows();
      const Index slabs = ceil_div(batch.rows(), std::max(height, least));
      for (Index slab = 0; slab < slabs; ++slab) {
        const Batch part = batch.row_range(nth_range(slab, ceil_div(batch.rows(), slabs), batch.rows()));
        if (tick) tick(as_double(part.start) / as_double(rows()));
        visit(part);
      }
    });
  }

  /// Each column's mean and spread, of rows as they were given. It takes one pass, which proves every cell finite.
  LOWDIM_LAZY ColumnSummary summary(const FitContext& context) const {
    context.tick("means", 0);
    ColumnSummary found = is_stream()                            ? stream().summary(plan())
                          : has_rows() || moments_->count() == 0 ? summarize(rows_, context)
                                                                 : moments_->columns();
    if (ranks_ != nullptr) found = ranks_->join(found, context);
    found.check_enough_rows(context);
    context.check_shape(found.count, x_cols());
    return found;
  }

  /// What products with all the rows cost. Batches know that after a pass.
  LOWDIM_LAZY ProductCosts costs() const {
    ProductCosts all;
    rows_.for_each_view([&](const MatrixView& view, Range place) {
      const RowStream* stream = streams_[place.start > 0 ? 1 : 0];
      const ProductCosts own =
          stream != nullptr ? stream->costs : ProductCosts::of(is_stacked_ ? view.transposed() : view);
      if (place.start > 0 && !is_stacked_)
        all.squaring += std::min(product_cost(all.values, place.size), product_cost(own.values, place.start));
      all += own;
    });
    for (double* cost : {&all.values, &all.squaring, &all.sparse}) combine(cost, 1);
    return all;
  }

  /// The rows read as (value - shift - shift_low) * factor, given for all the columns. It keeps the pointers.
  LOWDIM_LAZY Data adjusted(const double* shift, const double* shift_low, const double* factor) const {
    Data result = *this;
    result.rows_ = rows_.adjusted(shift, shift_low, factor);
    if (!is_stream()) result.rows_ = result.rows_.centred(result.kept_);
    return result;
  }

  /// With each column times a further factor.
  LOWDIM_LAZY Data scaled(Vector<double> factors) const {
    Data result = *this;
    for (Index j = 0; j < cols(); ++j) factors(j) *= value_or(column(j).factor, 0, 1);
    const double* all = result.kept_.add(std::move(factors)).data();
    result.rows_ = rows_.with_each([&](const MatrixView& view, Range place) { return view.scaled(all + place.start); });
    return result;
  }

  /// X alone, or Y alone.
  LOWDIM_LAZY Data only(bool y) const {
    Data result = *this;
    result.streams_ = {streams_[y ? 1 : 0], nullptr};
    result.rows_ = {y ? rows_.y : rows_.x};
    if (is_stream() && !result.is_stream())
      result.rows_ = result.rows_.weighted(roots_ != nullptr ? roots_->data() : nullptr).centred(result.kept_);
    result.first_col_ = y ? x_cols() : 0;
    return result;
  }

  /// X alone. Narrow batches give the sample that their first pass kept, weighted to stand for all.
  LOWDIM_LAZY Data x_or_its_sample() const {
    Data result = only(false);
    if (!result.is_stream() || result.stream().sample.seen == 0) return result;
    const RowSample& sample = result.stream().sample;
    const Index count = length_of(sample.roots);
    Vector<double> roots = to_vector(sample.roots.data(), count);
    scale_values(roots.data(), count, std::sqrt(as_double(sample.seen) / as_double(count)));
    result.streams_ = {};
    result.rows_ = {MatrixView(sample.values.data(), count, x_cols(), x_cols(), 1)
                        .weighted(result.kept_.add(std::move(roots)).data())};
    return result;
  }

  /// The weight of the rows that earlier processes hold, and that of all.
  LOWDIM_LAZY std::array<double, 2> weight_before_and_total() const {
    const double* roots = !is_stream() ? rows_.roots() : roots_ != nullptr ? roots_->data() : nullptr;
    const double own = roots != nullptr ? dot(roots, roots, rows()) : as_double(rows());
    if (!is_shared()) return {0, own};
    std::vector<double> each(ranks_->count);
    each[ranks_->own] = own;
    ranks_->sum(each);
    return {std::accumulate(each.data(), each.data() + ranks_->own, 0.0),
            std::accumulate(each.begin(), each.end(), 0.0)};
  }

  /// Tᵀ, for rows T that are `whole`.
  Data transposed() const {
    Data result = *this;
    result.is_stacked_ = rows_.is_paired();
    if (!rows_.is_paired()) result.rows_ = {rows_.x.transposed()};
    return result;
  }

  /// Batches in memory, as they are read now, unless they would outweigh the largest matrix that a fit may form.
  LOWDIM_LAZY Data gathered() const {
    if (!is_stream() || is_shared() ||
        product_of(rows(), cols()) > product_of(largest_dense_order, largest_dense_order))
      return *this;
    Data result(Batch{});
    const MatrixView view = result.kept_.add(stream().gather(plan()));
    result.rows_ = {view.col_range({0, x_cols()}), view.col_range({x_cols(), y_cols()})};
    return result;
  }

  /// Batches as their moments, in one pass, if they are narrow and the fit would form those anyway.
  LOWDIM_LAZY Data read_once(const FitContext& context) const {
    const bool needs_rows =
        context.solver == Solver::gram || context.solver == Solver::iterative || context.solver == Solver::svd;
    if (!is_stream() || cols() > widest_read_once || needs_rows) return *this;
    Scatter scatter;
    for_each_batch([&](const Batch& batch) {
      context.tick("covariance", 0);
      scatter.add(batch, context);
    });
    Data result = *this;
    result.streams_ = {};
    result.rows_ = {MatrixView::empty(x_cols()), MatrixView::empty(y_cols())};
    result.moments_ = &result.kept_.add(std::move(scatter));
    return result;
  }

  /// The lower triangle of TᵀT from moments, or with `between` only its block YᵀX. About a shift s, the scatter grows
  /// by W (mean - s)(mean - s)ᵀ.
  LOWDIM_LAZY Matrix<double> cross_products_of_moments(bool between = false) const {
    const ColumnSummary& own = moments_->columns();
    const Index first = between ? x_cols() : 0;
    const Index width = between ? x_cols() : cols();
    Matrix<double> sum = own.count == 0 ? Matrix<double>::Zero(cols() - first, width)
                         : between      ? moments_->between(first)
                                        : moments_->lower({first_col_, width});
    Vector<double> gaps = Vector<double>::Zero(cols());
    Vector<double> factors(cols());
    for (Index j = cols() - 1; j >= 0; --j) {
      const Axis axis = column(j);
      factors(j) = value_or(axis.factor, 0, 1);
      if (own.count > 0)
        gaps(j) = own.mean_above(first_col_ + j, value_or(axis.shift, 0, 0), value_or(axis.shift_low, 0, 0));
      if (j >= width) continue;
      const Index size = cols() - std::max(j, first);
      auto part = sum.col(j).tail(size);
      part = (part + own.weight * gaps(j) * gaps.tail(size)).cwiseProduct(factors.tail(size)) * factors(j);
    }
    combine(sum);
    return sum;
  }

 private:
  RowStream::Plan plan() const { return {rows_, streams_, roots_, *call_}; }
  RowStream& stream() const { return *streams_[streams_[0] != nullptr ? 0 : 1]; }

  Axis column(Index j) const {
    return j < x_cols() ? rows_.x.col_axis().part(j, 1) : rows_.y.col_axis().part(j - x_cols(), 1);
  }

  Batch rows_;  ///< A view that comes in batches or as moments has no rows here, only its width and how it is read.
  std::array<RowStream*, 2> streams_ = {};
  FunctionRef<void(Visitor)> pass_;
  const Scatter* moments_ = nullptr;
  const OtherRanks* ranks_ = nullptr;
  const Call* call_ = nullptr;
  const Vector<double>* roots_ = nullptr;
  Index first_col_ = 0;      ///< Within the moments.
  bool is_stacked_ = false;  ///< It is the transpose of two views, which are then its two batches.
  Owners kept_;
};

}  // namespace lowdim::detail
