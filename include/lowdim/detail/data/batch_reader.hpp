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
        has_floats |= batch.stored_data<float>() != nullptr;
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
                        std::abs(sums(j) - sums_(j)) <= rounding * std::sqrt(volume(rows)) * std::sqrt(squares_(j));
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
