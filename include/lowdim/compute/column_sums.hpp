#pragma once

// Each column's sum and sum of squares, in double.

#include <algorithm>

#include "lowdim/compute/memory.hpp"
#include "lowdim/compute/view.hpp"

namespace lowdim::detail {

/// With x an entry less its column's shift and w the square of its row's root, this adds w x to `sums` and w x² to
/// `squares`. Null pointers do nothing.
template <Real Element>
struct ColumnSums {
  const Element* data;
  Axis down;    ///< Its factors are the roots.
  Axis across;  ///< Only its shifts count.
  double* sums;
  double* squares;
};

template <Real Element>
struct ColumnSumsKernel {
  static constexpr Index band = 8;

  template <Index Count, class Shift, class Root>
  LOWDIM_INLINE static void add(const Element* from, const Shift& shift, const Root& root, Lanes<double, Count>& sum,
                                Lanes<double, Count>& square) {
    Lanes<double, Count> value;
    load_converted<double, Count>(value, from);
    value -= shift;
    settle(value);
    value *= root;
    sum += value * root;
    square += value * value;
  }

  template <class Value>
  LOWDIM_INLINE static void add_to(double* totals, Index j, const Value& term) {
    if (totals == nullptr) return;
    Value total;
    load_lanes(total, totals + j);
    store_lanes(totals + j, total + term);
  }

  /// `Count` neighbouring columns from j.
  template <Index Count>
  LOWDIM_INLINE static void add_rows(const ColumnSums<Element>& job, Range rows, Index j) {
    Lanes<double, Count> shift = {};
    Lanes<double, Count> sum = {};
    Lanes<double, Count> square = {};
    if (job.across.shift != nullptr) load_lanes(shift, job.across.shift + j);
    const Element* from = job.data + rows.start * job.down.stride + j * job.across.stride;
    for (Index i = rows.start; i < rows.end(); ++i, from += job.down.stride) {
      add<Count>(from, shift, job.down.factor != nullptr ? job.down.factor[i] : 1, sum, square);
    }
    add_to(job.sums, j, sum);
    add_to(job.squares, j, square);
  }

  /// The first `size` columns, a multiple of `Count`, of contiguous rows. The next band is fetched meanwhile.
  template <Index Count>
  LOWDIM_INLINE static void add_band(const ColumnSums<Element>& job, Range rows, Index size) {
    constexpr Index bytes = sizeof(Element);
    const Index last = job.down.size - 1;
    Prefetcher upcoming(reinterpret_cast<const std::byte*>(job.data + std::min(rows.end(), last) * job.down.stride),
                        job.across.size * bytes, job.down.stride * bytes, std::min(band, job.down.size - rows.end()));
    upcoming.spread_over(size / Count);
    for (Index j = 0; j < size; j += Count) {
      upcoming.fetch_burst();
      add_rows<Count>(job, rows, j);
    }
  }

  /// The first `size` values of a contiguous column, a multiple of `Count`.
  template <Index Count>
  LOWDIM_INLINE static void add_column(const ColumnSums<Element>& job, Index size, Index j) {
    const double shift = job.across.shift != nullptr ? job.across.shift[j] : 0;
    Lanes<double, Count> sum = {};
    Lanes<double, Count> square = {};
    Lanes<double, Count> root = sum + 1;
    const Element* from = job.data + j * job.across.stride;
    const Index ahead = j + 1 < job.across.size ? job.across.stride : 0;
    for (Index i = 0; i < size; i += Count) {
      LOWDIM_PREFETCH(from + ahead + i, 3);
      if (job.down.factor != nullptr) load_lanes(root, job.down.factor + i);
      add<Count>(from + i, shift, root, sum, square);
    }
    add_to(job.sums, j, sum_lanes<double, Count>(sum));
    add_to(job.squares, j, sum_lanes<double, Count>(square));
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const ColumnSums<Element> job) {
    constexpr Index lanes = Cpu::template lanes<double>;
    const Index cols = job.across.size;
    const Index done = job.down.stride == 1 ? job.down.size / lanes * lanes : 0;
    for (Index j = 0; done > 0 && j < cols; ++j) add_column<lanes>(job, done, j);
    const Index whole = job.across.stride == 1 ? cols / lanes * lanes : 0;
    for (Index start = done; start < job.down.size; start += band) {
      const Range rows{start, std::min(band, job.down.size - start)};
      if (whole > 0) add_band<lanes>(job, rows, whole);
      for (Index j = whole; j < cols; ++j) add_rows<1>(job, rows, j);
    }
  }
};

/// Floats and doubles are read in place, and then `sums` may be null. Anything else goes through a buffer.
inline void add_block_sums(const MatrixView& block, double* sums, double* squares) {
  const Axis& down = block.row_axis();
  const Axis& across = block.col_axis();
  if (down.shift == nullptr && across.shift_low == nullptr && across.factor == nullptr) {
    if (const auto* data = block.stored_data<double>())
      return dispatch<ColumnSumsKernel<double>>(ColumnSums<double>{data, down, across, sums, squares});
    if (const auto* data = block.stored_data<float>())
      return dispatch<ColumnSumsKernel<float>>(ColumnSums<float>{data, down, across, sums, squares});
  }
  constexpr Index buffer_size = 4096;
  alignas(64) double buffer[buffer_size];
  const bool by_column = block.reads_by_column(tile_shape<double>().lanes);
  const Index length = std::min(longest_line, by_column ? block.rows() : block.cols());
  const Index height = by_column ? length : buffer_size / length;
  const Index width = by_column ? buffer_size / length : length;
  for (Index i = 0; i < block.rows(); i += height) {
    for (Index j = 0; j < block.cols(); j += width) {
      const MatrixView part =
          block.block(nth_range(i / height, height, block.rows()), nth_range(j / width, width, block.cols()));
      const MatrixView unweighted = part.weighted(nullptr);
      copy_to(by_column ? unweighted : unweighted.transposed(), buffer, length);
      const Axis rows{.size = part.rows(), .stride = by_column ? 1 : length, .factor = part.row_axis().factor};
      dispatch<ColumnSumsKernel<double>>(
          ColumnSums<double>{buffer, rows, {part.cols(), by_column ? length : 1}, sums + j, squares + j});
    }
  }
}

/// Adds each column's sum to `sums` and its sum of squares to `squares`, weighted by the squares of the rows' factors.
inline void add_column_sums(const MatrixView& rows, Vector<double>& sums, Vector<double>& squares) {
  // Summing blocks first keeps rounding from growing with the count of rows.
  constexpr Index height = 4096;
  const Index threads = threads_for(work_per_value * volume(rows.rows(), rows.cols()));
  if (threads == 1 && rows.rows() <= height) return add_block_sums(rows, sums.data(), squares.data());
  // Threads share out columns if there are many, else rows.
  const Index groups = ceil_div(rows.cols(), longest_line);
  const Index parts = groups >= 8 * threads ? 1 : threads;
  Matrix<double> part_sums = Matrix<double>::Zero(rows.cols(), 2 * (parts - 1));
  parallel_for(groups * parts, threads, [&](Index task) {
    const Index part = task % parts;
    const Range cols = nth_range(task / parts, longest_line, rows.cols());
    const Range share = nth_range(part, ceil_div(rows.rows(), parts), rows.rows());
    for (Index number = 0; number * height < share.size; ++number) {
      alignas(64) double totals[2][longest_line] = {};
      add_block_sums(rows.block(nth_part(number, height, share), cols), totals[0], totals[1]);
      for (Index j = 0; j < cols.size; ++j) {
        (part == 0 ? sums(cols.start + j) : part_sums(cols.start + j, 2 * part - 2)) += totals[0][j];
        (part == 0 ? squares(cols.start + j) : part_sums(cols.start + j, 2 * part - 1)) += totals[1][j];
      }
    }
  });
  for (Index part = 1; part < parts; ++part) {
    sums += part_sums.col(2 * part - 2);
    squares += part_sums.col(2 * part - 1);
  }
}

}  // namespace lowdim::detail
