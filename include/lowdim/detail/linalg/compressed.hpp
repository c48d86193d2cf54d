#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <numeric>
#include <vector>

#include "lowdim/detail/linalg/view.hpp"

namespace lowdim::detail {

/// out = AB, or Aᵀ(AB) if `normal`, for a sparse A. The arithmetic is in double, and either target may be given.
struct SparseProduct {
  MatrixView a;
  MatrixView b;
  Target<double> out = {};
  Target<float> out_float = {};
  bool accumulate = false;
  bool normal = false;
  const double* centre = nullptr;  ///< What A's shifts take off each row of AB, if it is known. B must be plain.

  void store(Index i, Index j, double value) const {
    if (out.data != nullptr) out(i, j) = (accumulate ? out(i, j) : 0) + value;
    if (out_float.data != nullptr) out_float(i, j) = (accumulate ? out_float(i, j) : 0) + static_cast<float>(value);
  }
};

/// A sparse matrix as lines, which are its rows or its columns. Line i has the entries starts[i] .. ends[i] - 1.
/// Positions are 32 or 64 bits wide and values are floats or doubles, so that users' arrays can be read in place.
struct Compressed {
  Index length = 0;  ///< Of a line, with its zeros.
  std::vector<std::int64_t> starts = {};
  std::vector<std::int64_t> ends = {};
  const void* positions = nullptr;
  const void* values = nullptr;
  bool wide_positions = false;
  bool float_values = false;
  std::shared_ptr<const void> owner = {};

  Index lines() const { return length_of(starts); }
  std::int64_t start(Index line) const { return starts.data()[line]; }
  std::int64_t end(Index line) const { return ends.data()[line]; }

  /// Calls `use(positions, values)` with the arrays in their own types.
  void with_arrays(const auto& use) const {
    const auto with = [&](const auto* typed) {
      float_values ? use(typed, static_cast<const float*>(values)) : use(typed, static_cast<const double*>(values));
    };
    wide_positions ? with(static_cast<const std::int64_t*>(positions)) : with(static_cast<const int*>(positions));
  }

  /// Visits (line, position, value) for the entries of a block, counted from its corner. Unless the block has whole
  /// lines, their positions must rise.
  void for_each(Range block_lines, Range along, const auto& visit) const {
    with_arrays([&](const auto* position, const auto* value) {
      for (Index i = 0; i < block_lines.size; ++i) {
        const auto* first = position + start(block_lines.start + i);
        const auto* last = position + end(block_lines.start + i);
        if (along.start > 0) first = std::lower_bound(first, last, along.start);
        if (along.end() < length) last = std::lower_bound(first, last, along.end());
        for (; first != last; ++first)
          visit(i, static_cast<Index>(*first) - along.start, double{value[first - position]});
      }
    });
  }

  /// A copy of the entries that `list(add)` gives to `add(line, position, value)`, in the order given. It calls `list`
  /// twice, first to count them.
  static Compressed from(Index lines, Index length, const auto& list) {
    Compressed result{length, {}, std::vector<std::int64_t>(static_cast<std::size_t>(lines))};
    list([&](Index line, Index /*position*/, double /*value*/) { ++result.ends.data()[line]; });
    std::int64_t count = 0;
    for (std::int64_t& next : result.ends) next = std::exchange(count, count + next);
    result.starts = result.ends;
    const auto arrays =
        std::make_shared<std::pair<Vector<int>, Vector<double>>>(Vector<int>(count), Vector<double>(count));
    list([&](Index line, Index position, double value) {
      const std::int64_t place = result.ends.data()[line]++;
      arrays->first.data()[place] = static_cast<int>(position);
      arrays->second.data()[place] = value;
    });
    result.positions = arrays->first.data();
    result.values = arrays->second.data();
    result.owner = arrays;
    return result;
  }
};

/// Where a view lies among the lines.
struct LineBlock {
  bool by_row;  ///< The lines are the view's rows.
  Axis across;  ///< From line to line.
  Axis along;

  LOWDIM_LAZY explicit LineBlock(const MatrixView& view)
      : by_row(view.col_axis().stride == 1),
        across(by_row ? view.row_axis() : view.col_axis()),
        along(by_row ? view.col_axis() : view.row_axis()) {}

  bool has_whole_lines() const { return along.size + 1 == across.stride; }
};

/// Visits (row, column, stored value) for the entries of a view of `lines`.
void for_each_entry(const Compressed& lines, const MatrixView& view, const auto& visit) {
  const LineBlock block(view);
  lines.for_each({block.across.start, block.across.size}, {block.along.start, block.along.size},
                 [&](Index i, Index j, double value) { visit(block.by_row ? i : j, block.by_row ? j : i, value); });
}

}  // namespace lowdim::detail
