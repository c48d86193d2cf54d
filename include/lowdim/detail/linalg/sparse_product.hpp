#pragma once

// Products with a sparse matrix that is centred and scaled without being filled in. As lines it is
// T = diag(f) (S - uvᵀ) diag(g), where S is what is stored, and one of u and v holds the shifts and the other ones.

#include <algorithm>
#include <cstdint>

#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/compressed.hpp"
#include "lowdim/detail/linalg/copy.hpp"
#include "lowdim/detail/linalg/matrix_vector.hpp"

namespace lowdim::detail {

/// One sweep over some lines, with `Width` vectors at a time. All blocks hold the vectors' entries side by side.
struct SparseSweep {
  const std::int64_t* starts;
  const std::int64_t* ends;
  Axis lines;       ///< It has u and f.
  const double* x;  ///< If set, y = diag(f) (S - uvᵀ) x; else y is given.
  const double* v_dot_x;
  double* y;
  double* z;  ///< If set, z += Sᵀ diag(f) y and u_dot_y += uᵀ diag(f) y.
  double* u_dot_y;
};

/// All the lines gather before any scatters, so that the cache need hold only x or z at a time.
template <Index Width>
struct SparseSweepLoop {
  template <class Cpu, class Position, Real Value>
  LOWDIM_INLINE static void run(const SparseSweep job, const Position* positions, const Value* values) {
    constexpr Index lanes = std::min(Width, Cpu::template lanes<double>);
    constexpr Index count = Width / lanes;
    using Register = Lanes<double, lanes>;
    const std::int64_t* starts = job.starts + job.lines.start;
    const std::int64_t* ends = job.ends + job.lines.start;
    for (Index i = 0; job.x != nullptr && i < job.lines.size; ++i) {
      Register y[count] = {};
      Register odd[count] = {};  // A second chain of sums hides their latency.
      gather<count>(y, -value_or(job.lines.shift, i, 1), job.v_dot_x);
      std::int64_t e = starts[i];
      for (const std::int64_t last = ends[i]; e + 2 <= last; e += 2) {
        gather<count>(y, values[e], job.x + positions[e] * Width);
        gather<count>(odd, values[e + 1], job.x + positions[e + 1] * Width);
      }
      if (e < ends[i]) gather<count>(y, values[e], job.x + positions[e] * Width);
      LOWDIM_UNROLL
      for (Index r = 0; r < count; ++r)
        store_lanes(job.y + i * Width + r * lanes, (y[r] + odd[r]) * value_or(job.lines.factor, i, 1));
    }
    for (Index i = 0; job.z != nullptr && i < job.lines.size; ++i) {
      Register y[count] = {};
      gather<count>(y, value_or(job.lines.factor, i, 1), job.y + i * Width);
      scatter<count>(job.u_dot_y, value_or(job.lines.shift, i, 1), y);
      for (std::int64_t e = starts[i], last = ends[i]; e < last; ++e)
        scatter<count>(job.z + positions[e] * Width, values[e], y);
    }
  }

  template <Index Count, class Register>
  LOWDIM_INLINE static void gather(Register* sums, double weight, const double* from) {
    LOWDIM_UNROLL
    for (Index r = 0; r < Count; ++r) {
      Register value;
      load_lanes(value, from + r * (Width / Count));
      sums[r] += weight * value;
    }
  }

  template <Index Count, class Register>
  LOWDIM_INLINE static void scatter(double* to, double weight, const Register* values) {
    LOWDIM_UNROLL
    for (Index r = 0; r < Count; ++r) {
      Register sum;
      load_lanes(sum, to + r * (Width / Count));
      store_lanes(to + r * (Width / Count), sum + weight * values[r]);
    }
  }
};

/// The product with at most 16 columns of B, for a view of whole lines.
LOWDIM_LAZY void sweep_lines(const Compressed& lines, const SparseProduct& job, Range cols) {
  const LineBlock block(job.a);
  const MatrixView in = job.b.col_range(cols);
  const Index width = cols.size == 1 ? 1 : cols.size <= 8 ? 8 : 16;
  const bool gathers = block.by_row;
  const bool scatters = job.normal || !gathers;
  const std::int64_t* starts = lines.starts.data() + block.across.start;
  const std::int64_t entries = lines.end(block.across.start + block.across.size - 1) - starts[0];
  // A band's entries should pass several times over x and z, and yet stay in the cache from one to the other.
  const Index band = std::min<Index>(block.across.size, 1024);
  // A thread that scatters has its own sums, which are worth adding up only if it has enough entries.
  Index threads = threads_for(10 * product_of(entries + block.across.size, width + 4));
  if (scatters) threads = static_cast<Index>(std::clamp<std::int64_t>(entries / 4 / lines.length, 1, threads));

  // Each block of vectors has one more row, for its product with u or v.
  const Index last_row = lines.length * width;
  const Index block_size = round_up(last_row + width, 8);
  Vector<double> storage = Vector<double>::Zero(block_size * (1 + (scatters ? threads : 0)) + 8);
  double* x = cache_aligned(storage.data());
  const auto v = [&](Index j) { return value_or(block.along.shift, j, block.across.shift != nullptr ? 1 : 0); };
  if (gathers) copy_to(in.transposed(), x, width);
  for (Index j = 0; gathers && j < lines.length; ++j) {
    const double g = value_or(block.along.factor, j, 1);
    for (Index k = 0; k < cols.size; ++k) x[last_row + k] += v(j) * (x[j * width + k] *= g);
  }

  // Threads take runs of lines with equally many entries.
  const auto line_at = [&](Index part) {
    const std::int64_t* found =
        std::lower_bound(starts, starts + block.across.size, starts[0] + entries * part / threads);
    return part == threads ? block.across.size : static_cast<Index>(found - starts);
  };
  parallel_for(threads, threads, [&](Index part) {
    Vector<double> buffer = Vector<double>::Zero(band * width + 8);
    double* y = cache_aligned(buffer.data());
    double* z = scatters ? x + (part + 1) * block_size : nullptr;
    const Range share{line_at(part), line_at(part + 1) - line_at(part)};
    for (Index number = 0; number < ceil_div(share.size, band); ++number) {
      const Range run = nth_part(number, band, share);
      if (!gathers) copy_to(in.row_range(run).transposed(), y, width);
      const SparseSweep sweep{lines.starts.data(),
                              lines.ends.data(),
                              block.across.part(run.start, run.size),
                              gathers ? x : nullptr,
                              x + last_row,
                              y,
                              z,
                              scatters ? z + last_row : nullptr};
      lines.with_arrays([&](const auto* positions, const auto* values) {
        width == 1   ? dispatch<SparseSweepLoop<1>>(sweep, positions, values)
        : width == 8 ? dispatch<SparseSweepLoop<8>>(sweep, positions, values)
                     : dispatch<SparseSweepLoop<16>>(sweep, positions, values);
      });
      for (Index k = 0; k < cols.size && !scatters; ++k) {
        for (Index i = 0; i < run.size; ++i) job.store(run.start + i, cols.start + k, y[i * width + k]);
      }
    }
  });
  if (!scatters) return;
  double* z = x + block_size;
  for (Index part = 1; part < threads; ++part)
    Vector<double>::Map(z, block_size) += Vector<double>::Map(z + part * block_size, block_size);
  parallel_ranges(lines.length, 256, 2 * work_per_value * as_double(block_size), [&](Range run) {
    for (Index k = 0; k < cols.size; ++k) {
      for (Index j = run.start; j < run.end(); ++j)
        job.store(j, cols.start + k, (z[j * width + k] - v(j) * z[last_row + k]) * value_or(block.along.factor, j, 1));
    }
  });
}

/// The product entry by entry, for so few that laying out B for a sweep would cost more.
template <Real Scalar>
void multiply_entries(const Compressed& lines, const SparseProduct& job, const Scalar* b) {
  Matrix<double> sums = Matrix<double>::Zero(job.b.cols(), job.a.rows());
  for_each_entry(lines, job.a, [&](Index i, Index j, double value) {
    value *= value_or(job.a.col_axis().factor, j, 1);
    const Scalar* row = b + j * job.b.row_axis().stride;
    for (Index k = 0; k < sums.rows(); ++k) sums(k, i) += value * row[k * job.b.col_axis().stride];
  });
  for (Index k = 0; k < sums.rows(); ++k) {
    for (Index i = 0; i < sums.cols(); ++i) job.store(i, k, sums(k, i) - job.centre[k]);
  }
}

/// Adds SᵀS, with S scaled, to a lower triangle, for a view whose rows are whole lines. Each task owns some columns.
LOWDIM_LAZY void add_line_products(const Target<double>& lower, const Compressed& lines, const MatrixView& view,
                                   Index threads) {
  const Axis& rows = view.row_axis();
  parallel_for(threads, threads, [&](Index part) {
    std::vector<std::pair<Index, double>> row;
    for (Index i = 0; i < rows.size; ++i) {
      if (i % 1024 == 0) Heartbeat::check();
      row.clear();
      lines.for_each({rows.start + i, 1}, {0, lines.length}, [&](Index /*line*/, Index j, double value) {
        row.emplace_back(j, value * value_or(view.col_axis().factor, j, 1) * value_or(rows.factor, i, 1));
      });
      for (auto a = row.begin(); a != row.end(); ++a) {
        if (a->first % threads != part) continue;
        for (auto b = a; b != row.end(); ++b) lower(b->first, a->first) += a->second * b->second;
      }
    }
  });
}

}  // namespace lowdim::detail
