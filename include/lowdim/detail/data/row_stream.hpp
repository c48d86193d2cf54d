#pragma once

#include <vector>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/data/column_summary.hpp"

namespace lowdim::detail {

/// The most rows that a sample of so many columns has: about 32 MB of them.
constexpr Index sample_room(Index cols) { return std::clamp<Index>((Index{1} << 22) / cols, 2000, 10'000); }

/// The widest batches that are read only once, into moments and a sample: 32 MB, which decomposes in under a second.
/// Wider data may well have fewer rows.
inline constexpr Index widest_read_once = 2048;

/// A uniform sample of the rows that have weight, by Vitter's reservoir.
struct RowSample {
  std::vector<double> values;  ///< Row after row.
  std::vector<double> roots;   ///< Of their weights.
  Index seen = 0;
  Random random{0};

  LOWDIM_LAZY void add(const MatrixView& rows) {
    for (Index i = 0; i < rows.rows(); ++i) {
      const double root = value_or(rows.row_axis().factor, i, 1);
      if (root == 0) continue;
      const Index place = ++seen <= sample_room(rows.cols()) ? seen - 1 : random.below(seen);
      if (place >= sample_room(rows.cols())) continue;
      roots.resize(std::max(roots.size(), static_cast<std::size_t>(place + 1)));
      values.resize(roots.size() * static_cast<std::size_t>(rows.cols()));
      roots.data()[place] = root;
      copy_to(rows.weighted(nullptr).row_range({i, 1}).transposed(), values.data() + place * rows.cols(), rows.cols());
    }
  }
};

/// One fit's passes over `Batches`. It is virtual so that only a program with batches compiles the reader.
class RowStream {
 public:
  RowStream() = default;
  RowStream(const RowStream&) = delete;
  RowStream& operator=(const RowStream&) = delete;
  virtual ~RowStream() = default;

  /// The views that are read together. One that has no stream lies in memory.
  struct Plan {
    const Batch& views;  ///< How each is centred and scaled, and the rows of one in memory.
    std::array<RowStream*, 2> streams;
    const Vector<double>* roots;  ///< Of the rows' weights, or null.
    const Call& call;
  };

  /// One pass over all of a plan's views: batch by batch, summed up, or copied side by side.
  virtual void in_step(const Plan& plan, FunctionRef<void(const Batch&)> visit) const = 0;
  virtual ColumnSummary summary(const Plan& plan) const = 0;
  virtual Matrix<double> gather(const Plan& plan) const = 0;

  /// Visits each of this stream's batches that has rows, with the number of its first.
  virtual void pass(FunctionRef<void(const MatrixView& batch, Index start)> visit) = 0;

  /// Any rows, for reading in step with another stream. They are valid until the next call, and are fewer if it ends.
  virtual MatrixView rows_at(Range range) = 0;

  bool keeps_sample = false;  ///< For a fit that will draw rows. Without a sample, that takes another pass.

  // What the first pass found.
  Index rows = -1;
  ProductCosts costs;
  bool has_floats = false;
  RowSample sample;  ///< Of X, if it is narrow.
};

}  // namespace lowdim::detail
