#pragma once

// The sums of a block's columns and of their squares, in double, from elements of any type where they lie.

#include <algorithm>
#include <cstddef>

#include "lowdim/detail/linalg/read_lines.hpp"
#include "lowdim/detail/simd/prefetcher.hpp"

namespace lowdim::detail {

/// With x an entry as `across` centres and scales it, and w the square of its row's factor, this adds w x to `sums`,
/// unless that is null, and w x² to `squares`.
struct BlockSums {
  const void* data;
  Axis down;  ///< It has no shift.
  Axis across;
  double* sums;
  double* squares;
};

template <Numeric Element>
struct BlockSumsLoop {
  static constexpr Index band = 16;

  /// Running sums in `Count` lanes, which hold as many columns or parts of one.
  template <Index Count, Index Columns>
  struct Sums {
    typename ReadLinesLoop<double, double>::template EffectLanes<Columns> column;
    Lanes<double, Count> sum = {};
    Lanes<double, Count> square = {};

    LOWDIM_INLINE void add(const Element* from, const auto& root) {
      Lanes<double, Count> value;
      load_converted<double, Count>(value, from);
      value -= column.high;
      settle(value);
      value = (value - column.low) * column.factor * root;
      sum += value * root;
      square += value * value;
    }
  };

  template <class Value>
  LOWDIM_INLINE static void add_to(double* totals, Index j, const Value& term) {
    if (totals == nullptr) return;
    Value total;
    load_lanes(total, totals + j);
    store_lanes(totals + j, total + term);
  }

  LOWDIM_INLINE static const Element* address(const BlockSums& job, Index row, Index col) {
    return static_cast<const Element*>(job.data) + row * job.down.stride + col * job.across.stride;
  }

  /// `Count` neighbouring columns from j.
  template <Index Count>
  LOWDIM_INLINE static void add_rows(const BlockSums& job, Index start, Index end, Index j) {
    Sums<Count, Count> sums{{job.across, j}};
    for (Index i = start; i < end; ++i)
      sums.add(address(job, i, j), job.down.factor != nullptr ? job.down.factor[i] : 1);
    add_to(job.sums, j, sums.sum);
    add_to(job.squares, j, sums.square);
  }

  /// The first `size` columns, a multiple of `Count`, of contiguous rows. The next band is fetched meanwhile.
  template <Index Count>
  LOWDIM_INLINE static void add_band(const BlockSums& job, Index start, Index end, Index size) {
    constexpr Index bytes = sizeof(Element);
    Prefetcher upcoming(reinterpret_cast<const std::byte*>(address(job, std::min(end, job.down.size - 1), 0)),
                        job.across.size * bytes, job.down.stride * bytes, std::min(band, job.down.size - end));
    upcoming.spread_over(size / Count);
    for (Index j = 0; j < size; j += Count) {
      upcoming.fetch_burst();
      add_rows<Count>(job, start, end, j);
    }
  }

  /// The first `size` values of a contiguous column, a multiple of `Count`. The next column is fetched meanwhile.
  template <Index Count>
  LOWDIM_INLINE static void add_column(const BlockSums& job, Index size, Index j) {
    Sums<Count, 1> sums{{job.across, j}};
    Lanes<double, Count> root = sums.sum + 1;
    const Element* from = address(job, 0, j);
    const Element* upcoming = address(job, 0, std::min(j + 1, job.across.size - 1));
    for (Index i = 0; i < size; i += Count) {
      LOWDIM_PREFETCH(upcoming + i, 3);
      if (job.down.factor != nullptr) load_lanes(root, job.down.factor + i);
      sums.add(from + i, root);
    }
    add_to(job.sums, j, sum_lanes<double, Count>(sums.sum));
    add_to(job.squares, j, sum_lanes<double, Count>(sums.square));
  }

  template <class Cpu>
  LOWDIM_INLINE static void run(const BlockSums job) {
    constexpr Index lanes = Cpu::template lanes<double>;
    const Index cols = job.across.size;
    const Index done = job.down.stride == 1 ? job.down.size / lanes * lanes : 0;
    for (Index j = 0; done > 0 && j < cols; ++j) add_column<lanes>(job, done, j);
    const Index whole = job.across.stride == 1 ? cols / lanes * lanes : 0;
    for (Index start = done; start < job.down.size; start += band) {
      const Index end = std::min(start + band, job.down.size);
      if (whole > 0) add_band<lanes>(job, start, end, whole);
      for (Index j = whole; j < cols; ++j) add_rows<1>(job, start, end, j);
    }
  }
};

template <Numeric Element>
void add_block_sums(const BlockSums& job) {
  dispatch<BlockSumsLoop<Element>>(job);
}

}  // namespace lowdim::detail
