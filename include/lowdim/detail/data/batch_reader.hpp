#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/data/row_stream.hpp"
#include "lowdim/detail/linalg/column_sums.hpp"

namespace lowdim::detail {

template <class = void>
class BatchReader final : public RowStream {
 public:
  explicit BatchReader(const Batches& batches) : batches_(batches), width_(batches.n_features()) {}

  /// The wider stream leads, and the other view follows.
  void in_step(const Plan& plan, FunctionRef<void(const Batch&)> visit) const override {
    const Batch& views = plan.views;
    const bool y_leads = plan.streams[0] == nullptr || (plan.streams[1] != nullptr && views.y.cols() > views.x.cols());
    RowStream& leader = *plan.streams[y_leads ? 1 : 0];
    RowStream* follower = plan.streams[y_leads ? 0 : 1];
    const MatrixView& other = y_leads ? views.x : views.y;
    if (follower != nullptr) follower->rows_at({0, 0});
    const Index others = follower != nullptr ? follower->rows : other.rows();
    leader.pass([&](const MatrixView& lead, Index start) {
      const Range range{start, lead.rows()};
      if ((views.is_paired() && range.end() > others) || (plan.roots != nullptr && range.end() > plan.roots->size()))
        return;
      Batch batch{lead,
                  follower != nullptr ? follower->rows_at(range)
                  : views.is_paired() ? other.row_range(range)
                                      : other,
                  start};
      if (y_leads) std::swap(batch.x, batch.y);
      batch = batch.with_each([&](const MatrixView& view, Range place) {
        const Axis& like = (place.start == 0 ? views.x : views.y).col_axis();
        return view.shifted(like.shift, like.shift_low).scaled(like.factor);
      });
      batch = batch.weighted(plan.roots != nullptr ? plan.roots->data() + start : nullptr);
      if (leader.rows < 0 && plan.streams[0] != nullptr && plan.streams[0]->keeps_sample &&
          batch.x.cols() <= widest_read_once)
        plan.streams[0]->sample.add(batch.x);
      Owners copies;
      visit(batch.centred(copies));
    });
    if (views.is_paired()) check_same_rows(y_leads ? others : leader.rows, y_leads ? leader.rows : others, plan.call);
    if (plan.roots != nullptr && plan.roots->size() != leader.rows)
      plan.call.template fail<InvalidData>("there are ", plan.roots->size(), " weights but the batches have ",
                                           leader.rows, " rows; give one for each");
  }

  ColumnSummary summary(const Plan& plan) const override {
    ColumnSummary all = ColumnSummary::empty(plan.views.cols());
    in_step(plan, [&](const Batch& batch) { all = join(all, summarize(batch, plan.call), plan.call); });
    return all;
  }

  Matrix<double> gather(const Plan& plan) const override {
    Matrix<double> all = allocate<double>(rows, plan.views.cols());
    in_step(plan, [&](const Batch& batch) {
      batch.for_each_view(
          [&](const MatrixView& view, Range place) { copy_to(view, &all(batch.start, place.start), rows); });
    });
    return all;
  }

  /// A pass must have the first one's count of rows, and its sums and squares about the first row.
  void pass(FunctionRef<void(const MatrixView&, Index)> visit) override {
    const Call call{"", "Batches"};
    Vector<double> sums = Vector<double>::Zero(width_);
    Vector<double> squares = sums;
    Index seen = 0;
    const auto take = [&](const Rows& given) {
      const MatrixView batch = given.samples(width_, call);
      if (batch.rows() == 0) return;
      if (rows >= 0 && seen + batch.rows() > rows) reject_count(seen + batch.rows(), call);
      if (origin_.size() == 0) origin_ = to_matrix<double>(batch.row_range({0, 1}).transposed());
      add_column_sums(batch.shifted(origin_.data()), sums.data(), squares.data());
      if (rows < 0) {
        costs += ProductCosts::of(batch);
        has_floats |= batch.has_floats();
      }
      visit(batch, std::exchange(seen, seen + batch.rows()));
    };
    batches_.read(take);
    if (rows < 0) {
      sums_ = sums;
      squares_ = squares;
      rows = seen;
    }
    if (seen != rows) reject_count(seen, call);
    for (Index j = 0; j < width_; ++j) {
      constexpr double rounding = 1e-9;  // Far above what other cuts into batches change.
      const bool same = is_finite(squares(j)) && std::abs(squares(j) - squares_(j)) <= rounding * squares_(j) &&
                        std::abs(sums(j) - sums_(j)) <= rounding * std::sqrt(as_double(rows)) * std::sqrt(squares_(j));
      if (same || !is_finite(squares_(j))) continue;
      call.fail<InvalidData>("the values of column ", j, " changed between passes; each pass must give the same rows");
    }
  }

  /// One pass fills a window of 256 MB, which is all of most second views.
  MatrixView rows_at(Range range) override {
    if (rows < 0 || range.start < held_.start || std::min(range.end(), rows) > held_.end()) {
      const Index end = range.start + std::max<Index>(range.size, (Index{1} << 25) / width_);
      held_ = {range.start, 0};
      pass([&](const MatrixView& batch, Index start) {
        const Index count = std::min(end, start + batch.rows()) - held_.end();
        if (count <= 0) return;
        window_.resize(static_cast<std::size_t>((held_.size + count) * width_));
        copy_to(batch.row_range({held_.end() - start, count}).transposed(), window_.data() + held_.size * width_,
                width_);
        held_.size += count;
      });
    }
    const Index skipped = std::min(range.start - held_.start, held_.size);
    return MatrixView(window_.data(), held_.size, width_, width_, 1)
        .row_range({skipped, std::min(range.size, held_.size - skipped)});
  }

 private:
  [[noreturn]] void reject_count(Index seen, const Call& call) const {
    call.fail<InvalidData>("one pass gave ", rows, " rows and a later one ", seen > rows ? "at least " : "", seen,
                           "; each pass must start again from the first row");
  }

  const Batches& batches_;
  Index width_;
  Vector<double> origin_;
  Vector<double> sums_;
  Vector<double> squares_;
  std::vector<double> window_;  ///< The rows `held_`, one after another.
  Range held_;
};

template <class Lazy>
std::shared_ptr<RowStream> open_stream(const Batches& batches) {
  return std::make_shared<BatchReader<Lazy>>(batches);
}

}  // namespace lowdim::detail
