#pragma once

#include <limits>

#include "lowdim/compute/memory.hpp"
#include "lowdim/compute/panel.hpp"
#include "lowdim/core/input.hpp"
#include "lowdim/core/row_source.hpp"

namespace lowdim::detail {

/// Each column's mean and spread.
struct ColumnSummary {
  Index count = 0;      ///< Rows.
  Vector<double> mean;  ///< mean + mean_low has more digits than a double, for data far from the origin.
  Vector<double> mean_low;
  Vector<double> squares;  ///< Σ (x - mean)²: exactly zero for a constant column.
  Index vanishing = -1;    ///< A column that varies by too little to square, if there is one.

  /// Adds `step` to the mean of column j, keeping what rounding drops.
  void move_mean(Index j, double step) {
    step += mean_low(j);
    const volatile double moved = mean(j) + step;  // Volatile, or -ffast-math would cancel the next line to zero.
    const volatile double taken = moved - mean(j);
    mean_low(j) = step - taken;
    mean(j) = moved;
  }
};

struct ColumnSumsKernel {
  /// Adds the sums of a panel's columns and of their squares, in whole strips.
  template <class Cpu>
  LOWDIM_INLINE static void run(const Panel<double>& panel, double* sums, double* squares) {
    using Register = Simd<Cpu, double>;
    constexpr Index lanes = Cpu::template lanes<double>;
    constexpr Index chains = 4;  // Independent sums hide the latency of an addition.
    for (Index j = 0; j < panel.width; j += lanes) {
      const double* strip = panel.data + j / lanes * panel.strip_step;
      Register sum[chains] = {};
      Register square[chains] = {};
      Index k = 0;
      for (; k + chains <= panel.depth; k += chains) {
        LOWDIM_UNROLL
        for (Index c = 0; c < chains; ++c) add(strip + (k + c) * lanes, sum[c], square[c]);
      }
      for (; k < panel.depth; ++k) add(strip + k * lanes, sum[0], square[0]);
      add_total(sum, sums + j);
      add_total(square, squares + j);
    }
  }

  template <class Register>
  LOWDIM_INLINE static void add(const double* from, Register& sum, Register& square) {
    Register value;
    load_lanes(value, from);
    sum += value;
    square += value * value;
  }

  template <class Register>
  LOWDIM_INLINE static void add_total(const Register* chains, double* to) {
    Register total;
    load_lanes(total, to);
    total += (chains[0] + chains[1]) + (chains[2] + chains[3]);
    store_lanes(to, total);
  }
};

/// Adds each column's sum to `sums` and its sum of squares to `squares`.
inline void add_column_sums(const MatrixView& rows, Vector<double>& sums, Vector<double>& squares) {
  const TileShape tile = tile_shape<double>();
  const Index threads = threads_for(work_per_value * volume(rows.rows(), rows.cols()));
  // Panels are long in the direction that memory runs. Threads share out columns if there are many, else rows.
  constexpr Index panel_values = 4096;
  const bool long_columns = rows.reads_by_column(tile.lanes) && rows.rows() >= 64;
  const Index width = std::min(long_columns ? 8 : longest_line, rows.cols());
  const Index height = std::min(std::clamp<Index>(panel_values / width, 32, longest_line), rows.rows());
  const Index groups = ceil_div(rows.cols(), width);
  const Index parts = groups >= 8 * threads ? 1 : threads;
  Matrix<double> part_sums = Matrix<double>::Zero(rows.cols(), 2 * (parts - 1));
  parallel_for(groups * parts, threads, [&](Index task) {
    const Index part = task % parts;
    const Range cols = nth_range(task / parts, width, rows.cols());
    const Range share = nth_range(part, ceil_div(rows.rows(), parts), rows.rows());
    const Index padded = round_up(cols.size, 8);
    auto* totals = thread_scratch<double>(2 * padded + panel_size(height, width, tile));
    std::fill_n(totals, 2 * padded, 0.0);
    for (Index start = share.start; start < share.end(); start += height) {
      const MatrixView block = rows.block({start, std::min(height, share.end() - start)}, cols);
      dispatch<ColumnSumsKernel>(pack(block, totals + 2 * padded, tile), totals, totals + padded);
    }
    for (Index j = 0; j < cols.size; ++j) {
      (part == 0 ? sums(cols.start + j) : part_sums(cols.start + j, 2 * part - 2)) += totals[j];
      (part == 0 ? squares(cols.start + j) : part_sums(cols.start + j, 2 * part - 1)) += totals[padded + j];
    }
  });
  for (Index part = 1; part < parts; ++part) {
    sums += part_sums.col(2 * part - 2);
    squares += part_sums.col(2 * part - 1);
  }
}

/// Explains sums that are not finite: a bad cell, or else overflow.
[[noreturn]] inline void reject_source(const RowSource& source, const Call& call) {
  Index seen = 0;
  source.for_each_batch([&](const MatrixView& batch) {
    reject_bad_cells(batch, call, seen);
    seen += batch.rows();
  });
  call.fail<InvalidData>(
      "the data's sum of squares is not finite; values must differ by less than about 1e150, so rescale them");
}

/// One pass over the data, which also proves every cell finite.
///
/// Sums are taken about the first row. That lies among the data, so an offset cancels nothing and a constant
/// column sums to exactly zero.
inline ColumnSummary summarize_columns(const RowSource& source, const Call& call) {
  const Index cols = source.cols();
  ColumnSummary summary{0, Vector<double>::Zero(cols), Vector<double>::Zero(cols), Vector<double>::Zero(cols)};
  Vector<double> sums = Vector<double>::Zero(cols);
  bool has_origin = false;
  // Where the rows are shared out, the origin is the average of the shares' first rows.
  const auto agree_on_origin = [&](double votes) {
    source.combine({&votes, 1});
    source.combine_matrix(summary.mean);
    if (votes > 1) summary.mean /= votes;
    has_origin = true;
  };
  double count = 0;
  source.for_each_batch([&](const MatrixView& batch) {
    if (batch.rows() == 0 || cols == 0) return;
    if (!has_origin) {
      copy_to(batch.row_range({0, 1}).transposed(), summary.mean.data(), cols);
      agree_on_origin(1);
    }
    add_column_sums(batch.shifted(summary.mean.data()), sums, summary.squares);
    count += volume(batch.rows());
  });
  if (!has_origin) agree_on_origin(0);
  source.combine({&count, 1});
  source.combine_matrix(sums);
  source.combine_matrix(summary.squares);
  if (!all_finite(summary.squares)) reject_source(source, call);

  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  constexpr double smallest_square = std::numeric_limits<double>::min() / epsilon;
  summary.count = static_cast<Index>(count);
  for (Index j = 0; j < cols && count > 0; ++j) {
    const double step = sums(j) / count;
    double& squares = summary.squares(j);
    if (step != 0 && squares < smallest_square) summary.vanishing = j;
    const double noise = std::max(4 * epsilon * squares, smallest_square);
    squares -= step * sums(j);
    if (squares <= noise) squares = 0;
    summary.move_mean(j, step);
  }
  return summary;
}

}  // namespace lowdim::detail
