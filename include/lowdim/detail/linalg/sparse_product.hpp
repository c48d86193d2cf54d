#pragma once

#include <algorithm>
#include <cstdint>

#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// T = S - uvᵀ, with S in compressed rows: sparse data that is centred without being filled in.
struct SparseRows {
  Vector<Index> starts;  ///< Row i has the entries starts(i) .. starts(i + 1) - 1, in rising columns.
  Vector<std::int32_t> columns;
  Vector<double> values;
  Vector<double> u;
  Vector<double> v;

  [[nodiscard]] Index rows() const { return u.size(); }
  [[nodiscard]] Index cols() const { return v.size(); }
};

/// One sweep over some rows of T, with `width` vectors at a time. All blocks hold the vectors' entries side by side.
struct SparseSweep {
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
  const double* u;
  Range rows;
  const double* x;  ///< If set, y = T x; else y is read.
  const double* v_dot_x;
  double* y;  ///< From the first of `rows`. Written only if there is no z.
  double* z;  ///< If set, z += Sᵀy and u_dot_y += uᵀy.
  double* u_dot_y;
};

template <Index Width>
struct SparseSweepKernel {
  template <class Cpu>
  LOWDIM_INLINE static void run(const SparseSweep job) {
    constexpr Index lanes = std::min(Width, Cpu::template lanes<double>);
    constexpr Index count = Width / lanes;
    using Register = Lanes<double, lanes>;
    for (Index i = job.rows.start; i < job.rows.end(); ++i) {
      const Index first = job.starts[i];
      const Index last = job.starts[i + 1];
      const Index place = (i - job.rows.start) * Width;
      Register y[count] = {};
      if (job.x == nullptr) {
        gather<count>(y, 1, job.y + place);
      } else {
        Register odd[count] = {};  // A second chain of sums hides their latency.
        gather<count>(y, -job.u[i], job.v_dot_x);
        Index e = first;
        for (; e + 2 <= last; e += 2) {
          gather<count>(y, job.values[e], job.x + job.columns[e] * Width);
          gather<count>(odd, job.values[e + 1], job.x + job.columns[e + 1] * Width);
        }
        if (e < last) gather<count>(y, job.values[e], job.x + job.columns[e] * Width);
        LOWDIM_UNROLL
        for (Index r = 0; r < count; ++r) y[r] += odd[r];
      }
      if (job.z == nullptr) {
        LOWDIM_UNROLL
        for (Index r = 0; r < count; ++r) store_lanes(job.y + place + r * lanes, y[r]);
      } else {
        scatter<count>(job.u_dot_y, job.u[i], y);
        for (Index e = first; e < last; ++e) scatter<count>(job.z + job.columns[e] * Width, job.values[e], y);
      }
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

enum class SparseProduct { plain, transposed, normal };

/// out = T in, Tᵀ in, or Tᵀ(T in), for at most 16 columns.
template <Real Out>
void multiply_sparse_block(const Target<Out>& out, const SparseRows& t, const MatrixView& in, SparseProduct kind,
                           Index first_row) {
  constexpr Index band = 256;
  const Index used = in.cols();
  const Index width = used == 1 ? 1 : used <= 8 ? 8 : 16;
  const bool scatters = kind != SparseProduct::plain;
  // A thread that scatters has its own sums, which are worth adding up only if it has enough entries.
  Index threads = threads_for(10 * volume(t.values.size() + t.rows(), width + 4));
  if (scatters) threads = std::clamp<Index>(t.values.size() / (4 * t.cols()), 1, threads);

  // Each block has one more row, for its product with u or v.
  const Index block_size = round_up((t.cols() + 1) * width, 8);
  Vector<double> storage = Vector<double>::Zero(block_size * (1 + (scatters ? threads : 0)) + 8);
  double* x = cache_aligned(storage.data());
  const auto block = [&](Index number) { return x + number * block_size; };
  const Index last_row = t.cols() * width;
  if (kind != SparseProduct::transposed) {
    copy_to(in.transposed(), x, width);
    add_weighted_columns(x, width, t.cols(), width, t.v.data(), x + last_row);
  }

  // Threads take runs of rows with equally many entries.
  const Range all{first_row, scatters ? t.rows() : out.rows};
  const auto row_at = [&](Index part) {
    const Index* starts = t.starts.data();
    const Index entry = starts[all.start] + (starts[all.end()] - starts[all.start]) * part / threads;
    return part == threads ? all.end() : std::lower_bound(starts + all.start, starts + all.end(), entry) - starts;
  };
  parallel_for(threads, threads, [&](Index part) {
    double y[band * 16] = {};
    const Range share{row_at(part), row_at(part + 1) - row_at(part)};
    for (Index number = 0; number < ceil_div(share.size, band); ++number) {
      const Range rows = nth_part(number, band, share);
      if (kind == SparseProduct::transposed) copy_to(in.row_range(rows).transposed(), y, width);
      const SparseSweep job{t.starts.data(),
                            t.columns.data(),
                            t.values.data(),
                            t.u.data(),
                            rows,
                            kind != SparseProduct::transposed ? x : nullptr,
                            x + last_row,
                            y,
                            scatters ? block(part + 1) : nullptr,
                            scatters ? block(part + 1) + last_row : nullptr};
      width == 1   ? dispatch<SparseSweepKernel<1>>(job)
      : width == 8 ? dispatch<SparseSweepKernel<8>>(job)
                   : dispatch<SparseSweepKernel<16>>(job);
      for (Index j = 0; j < used && !scatters; ++j) {
        for (Index i = 0; i < rows.size; ++i) out(rows.start - first_row + i, j) = static_cast<Out>(y[i * width + j]);
      }
    }
  });
  if (!scatters) return;
  double* z = block(1);
  for (Index part = 1; part < threads; ++part)
    Vector<double>::Map(z, block_size) += Vector<double>::Map(block(part + 1), block_size);
  parallel_ranges(t.cols(), band, 2 * work_per_value * volume(block_size), [&](Range rows) {
    for (Index j = 0; j < used; ++j) {
      for (Index i = rows.start; i < rows.end(); ++i)
        out(i, j) = static_cast<Out>(z[i * width + j] - t.v(i) * z[last_row + j]);
    }
  });
}

/// out = T in, Tᵀ in, or Tᵀ(T in), in double. A plain product makes `out.rows` rows from `first_row`.
template <Real Out>
void multiply_sparse(const Target<Out>& out, const SparseRows& t, const MatrixView& in,
                     SparseProduct kind = SparseProduct::plain, Index first_row = 0) {
  for (Index number = 0; number < ceil_div(in.cols(), 16) && out.rows > 0; ++number) {
    const Range cols = nth_range(number, 16, in.cols());
    multiply_sparse_block(out.block({0, out.rows}, cols), t, in.col_range(cols), kind, first_row);
  }
}

}  // namespace lowdim::detail
