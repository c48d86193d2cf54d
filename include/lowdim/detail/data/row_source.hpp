#pragma once

#include <algorithm>
#include <span>

#include "lowdim/detail/linalg/view.hpp"
#include "lowdim/weights.hpp"

namespace lowdim::detail {

/// Rows that the core can read as often as it needs. Everything that it computes from them is a sum over rows,
/// so they may come in batches, and may be only this process's share of the data.
class RowSource {
 public:
  using Visitor = FunctionRef<void(const MatrixView& batch)>;

  RowSource() = default;
  RowSource(const RowSource&) = delete;
  RowSource& operator=(const RowSource&) = delete;
  virtual ~RowSource() = default;

  [[nodiscard]] virtual Index cols() const = 0;

  /// Visits the same rows on every call. A batch need only live as long as its visit.
  virtual void for_each_batch(Visitor visit) const = 0;

  /// Replaces sums over this source's rows by sums over all the data.
  virtual void combine(std::span<double> /*sums*/) const {}

  /// All the data as one matrix, if it is one. The Gram and SVD routes need that.
  [[nodiscard]] virtual const MatrixView* whole() const { return nullptr; }

  template <class Derived>
  void combine_matrix(Eigen::PlainObjectBase<Derived>& sums) const {
    combine({sums.data(), static_cast<std::size_t>(sums.size())});
  }
};

/// A matrix in memory as a source.
class MatrixSource final : public RowSource {
 public:
  explicit MatrixSource(const MatrixView& matrix) : matrix_(matrix) {}

  /// With weights, which its batches carry as the factors of their rows.
  MatrixSource(const MatrixView& matrix, const Weights& weights, const Call& call)
      : roots_(weights.roots(matrix.rows(), call)), matrix_(matrix.weighted(roots_.data())) {}

  [[nodiscard]] Index cols() const override { return matrix_.cols(); }
  void for_each_batch(Visitor visit) const override { visit(matrix_); }
  [[nodiscard]] const MatrixView* whole() const override { return &matrix_; }

 private:
  Vector<double> roots_;
  MatrixView matrix_;
};

/// Visits all `count` rows of a source in slabs that take a fraction of a second at `work_per_row`, and reports
/// progress before each. A slab has at most `most_rows` rows.
inline void for_each_slab(const RowSource& source, Index count, double work_per_row, Index most_rows,
                          FunctionRef<void(double)> tick, RowSource::Visitor visit) {
  constexpr double slab_work = 2e10;
  const Index height = std::min(most_rows, static_cast<Index>(std::max(2048.0, slab_work / work_per_row)));
  Index done = 0;
  source.for_each_batch([&](const MatrixView& batch) {
    const Index slabs = ceil_div(batch.rows(), height);
    for (Index slab = 0; slab < slabs; ++slab) {
      const Range rows = nth_range(slab, ceil_div(batch.rows(), slabs), batch.rows());
      if (tick) tick(std::min(1.0, volume(done) / volume(count)));
      visit(batch.row_range(rows));
      done += rows.size;
    }
  });
}

}  // namespace lowdim::detail
