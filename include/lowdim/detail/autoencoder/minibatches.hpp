#pragma once

// The split of the rows into training and held-out ones, and the training rows in random minibatches.

#include <algorithm>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/linalg/copy.hpp"

namespace lowdim::detail {

/// More rows than this would tell no more about an epoch.
inline constexpr Index most_judged_rows = 10'000;

/// Fisher and Yates's, because std::shuffle differs between libraries.
LOWDIM_LAZY void shuffle(std::vector<Index>& values, Random& random) {
  for (Index i = length_of(values); i > 1; --i) std::swap(values.data()[i - 1], values.data()[random.below(i)]);
}

/// Single rows of a column-major matrix are slow to read, and a copy of it may be too large. So short runs of rows
/// are drawn at random into a window, and batches at random from that.
template <Real Scalar>
class Minibatches {
 public:
  Minibatches(const MatrixView& rows, Index n_held_out, Index batch_size, Random& random)
      : rows_(rows),
        batch_size_(batch_size),
        random_(random),
        is_held_out_(Vector<bool>::Constant(rows.rows(), false)),
        held_out_(rows.cols(), n_held_out),
        runs_(static_cast<std::size_t>(ceil_div(rows.rows(), run_length))) {
    for (Index j = 0; const Index i : random.subset(rows.rows(), n_held_out)) {
      is_held_out_(i) = true;
      copy_to(rows.row_range({i, 1}).transposed(), &held_out_(0, j++), rows.cols());
    }
    std::iota(runs_.begin(), runs_.end(), Index{0});
    if (n_held_out == 0) {
      const Vector<Index> sample =
          random.subset(length_of(runs_), std::min(length_of(runs_), most_judged_rows / run_length));
      judged_runs_.assign(sample.begin(), sample.end());
    }
    const Index window_rows = std::max(8 * batch_size, window_values / rows.cols());
    runs_per_window_ = ceil_div(length_of(runs_), ceil_div(rows.rows(), window_rows));
    window_.resize(rows.cols(), runs_per_window_ * run_length);
  }

  /// How many rows `for_each_judged` visits.
  Index n_judged() const {
    Index count = held_out_.cols();
    for (const Index run : judged_runs_) count += nth_range(run, run_length, rows_.rows()).size;
    return count;
  }

  /// As `for_each`, but for the held-out rows, or if there are none for a fixed sample of the training rows.
  void for_each_judged(const Target<Scalar>& batch, FunctionRef<void(Index count)> visit) {
    visit_runs(judged_runs_, batch, visit);
    for (Index start = 0; start < held_out_.cols(); start += batch_size_) {
      const Index count = std::min(batch_size_, held_out_.cols() - start);
      copy_to(held_out_.middleCols(start, count), batch.data, batch.col_stride);
      visit(count);
    }
  }

  /// One epoch. Writes each batch, a column a sample, to the start of `batch`, and tells `visit` its size.
  void for_each(const Target<Scalar>& batch, FunctionRef<void(Index count)> visit) {
    shuffle(runs_, random_);
    visit_runs(runs_, batch, visit);
  }

 private:
  static constexpr Index run_length = 16;                 // A cache line of floats.
  static constexpr Index window_values = Index{1} << 22;  // 32 MB of doubles.

  void visit_runs(std::span<const Index> runs, const Target<Scalar>& batch, FunctionRef<void(Index count)> visit) {
    for (Index first = 0; first < length_of(runs); first += runs_per_window_) {
      fill_window(runs.data() + first, std::min(runs_per_window_, length_of(runs) - first));
      const Index size = length_of(order_);
      const Index batches = ceil_div(size, batch_size_);
      for (Index b = 0; b < batches; ++b) {
        const Index start = b * size / batches;
        const Index count = (b + 1) * size / batches - start;
        for (Index j = 0; j < count; ++j) std::copy_n(&window_(0, order_.data()[start + j]), batch.rows, &batch(0, j));
        visit(count);
      }
    }
  }

  void fill_window(const Index* runs, Index count) {
    const auto run = [&](Index k) { return nth_range(runs[k], run_length, rows_.rows()); };
    parallel_for(count, threads_for(work_per_value * product_of(count, run_length, window_.rows())), [&](Index k) {
      copy_to(rows_.row_range(run(k)).transposed(), &window_(0, k * run_length), window_.rows());
    });
    order_.clear();
    for (Index k = 0; k < count; ++k) {
      for (Index i = 0; i < run(k).size; ++i) {
        if (!is_held_out_(run(k).start + i)) order_.push_back(k * run_length + i);
      }
    }
    shuffle(order_, random_);
  }

  MatrixView rows_;
  Index batch_size_;
  Random& random_;
  Vector<bool> is_held_out_;
  Matrix<Scalar> held_out_;  ///< A column for each row.
  std::vector<Index> runs_;
  std::vector<Index> judged_runs_;
  Index runs_per_window_ = 0;
  Matrix<Scalar> window_;
  std::vector<Index> order_;  ///< The window's training columns.
};

}  // namespace lowdim::detail
