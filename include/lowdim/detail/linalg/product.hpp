#pragma once

// Every large product in the library: cuts it into tasks and cache-sized panels for the loop.

#include <algorithm>
#include <array>

#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/in_place_product.hpp"
#include "lowdim/detail/linalg/integer_product.hpp"
#include "lowdim/detail/linalg/matrix_vector.hpp"
#include "lowdim/detail/linalg/packed_matrix.hpp"
#include "lowdim/detail/linalg/panel_product.hpp"

namespace lowdim::detail {

struct ProductOptions {
  double alpha = 1;
  bool accumulate = false;  ///< Add to C, instead of overwriting it.
  bool lower = false;       ///< Only C's lower triangle matters; what is left above it is unspecified.
  /// Called, from any thread, on each block of C once it is final and while it is in cache. It may change it.
  FunctionRef<void(Range rows, Range cols)> finish = {};
  const PackedMatrix* packed = nullptr;  ///< B, or a matrix whose leading rows and columns it is.
};

/// C = AᵀB, with A and B both of `depth` rows.
template <Real Scalar, Real Out>
class Product {
 public:
  Product(const Target<Out>& c, const MatrixView& a, const MatrixView& b, bool same, const ProductOptions& options)
      : c_(c), a_(a), b_(b), same_(same), options_(options) {
    // The loop's registers run down the columns of C.
    const bool by_rows = c.cols > 1 && c.col_stride == 1 && c.row_stride != 1;
    const bool tall = c.rows > c.cols;
    const MatrixView& wide = tall ? a : b;
    const bool by_vectors = suits_vectors(wide, std::min(c.rows, c.cols));
    if (options.packed != nullptr && !options.packed->suits<Scalar>()) options_.packed = nullptr;
    in_place_ =
        !options.lower && !by_vectors && options_.packed == nullptr && suits_in_place<Scalar>(tall ? b : a, wide);
    flipped_ = in_place_ ? tall : !options.lower && (c.rows == 1 || by_rows || (c.rows < c.cols && by_vectors));
    if (options_.packed != nullptr) flipped_ = by_rows || c.rows < tile_shape<Scalar>().lanes;
    if (flipped_) {
      c_ = c.transposed();
      std::swap(a_, b_);
    }
  }

  void run() const {
    if (c_.rows == 0 || c_.cols == 0) return;
    if (in_place_ || options_.packed != nullptr || !suits_vectors(a_, c_.cols)) return multiply_in_tasks();
    // Rounding a matrix of doubles would cost more than using it as it is.
    if (a_.plain_data<double>() != nullptr) return multiply_by_vectors<double>();
    multiply_by_vectors<Scalar>();
  }

 private:
  struct BlockShape {
    Index rows;
    Index cols;
  };

  static constexpr Index vector_chunk = 512;
  /// The most values that threads' private copies of C may take together.
  static constexpr double private_copy_budget = 4e6;

  Index depth() const { return a_.rows(); }

  void finish(Range rows, Range cols) const {
    if (options_.finish) options_.finish(flipped_ ? cols : rows, flipped_ ? rows : cols);
  }

  /// Whether `matrix` is better read where it lies, once for each of `vectors`, than packed.
  static bool suits_vectors(const MatrixView& matrix, Index vectors) {
    const Index size = matrix.rows() * matrix.cols();
    return (vectors == 1 || (vectors <= 4 && size >= 256 * vectors && size <= 65536)) &&
           (matrix.plain_data<Scalar>() != nullptr || matrix.plain_data<double>() != nullptr) &&
           (matrix.row_axis().stride == 1 || matrix.col_axis().stride == 1);
  }

  template <Real Work>
  void multiply_by_vectors() const {
    parallel_ranges(c_.rows, vector_chunk, work_per_value * product_of(c_.rows, depth()), [&](Range rows) {
      for (Index j = 0; j < c_.cols; ++j) multiply_by_vector(a_.plain_data<Work>(), rows, j);
      finish(rows, {0, c_.cols});
    });
  }

  template <Real Work>
  void multiply_by_vector(const Work* a, Range rows, Index col) const {
    const Index down = a_.row_axis().stride;
    const Index across = a_.col_axis().stride;
    const Index lanes = tile_shape<Work>().lanes;
    alignas(64) std::array<Work, vector_chunk> x;
    alignas(64) std::array<Work, vector_chunk> y;
    for (Index start = 0; start == 0 || start < depth(); start += vector_chunk) {
      const Index count = std::min(vector_chunk, depth() - start);
      b_.block({start, count}, {col, 1}).read_columns<Work>({x.data(), 0, 0, lanes, false});
      std::fill_n(y.begin(), rows.size, Work{0});
      const Work* block = a + start * down + rows.start * across;
      if (down == 1) {
        add_column_dots(block, count, rows.size, across, x.data(), y.data());
      } else {
        add_weighted_columns(block, rows.size, count, down, x.data(), y.data());
      }
      dispatch<StoreColumnLoop<Work, Out>>(y.data(), rows.size, static_cast<Out>(options_.alpha),
                                           options_.accumulate || start > 0, &c_(rows.start, col), c_.row_stride);
    }
  }

  /// A deep product with a small result is cut along its depth, each part summing into its own copy of C.
  /// Otherwise tasks are blocks of C. Either way the order of every sum is fixed by the thread count alone.
  void multiply_in_tasks() const {
    const double area = product_of(c_.rows, c_.cols);
    const Index threads = threads_for((area + work_per_value * as_double(c_.rows + c_.cols)) * as_double(depth()) +
                                      work_per_value * area);
    const TileShape tile = tile_shape<Scalar>();
    if (threads == 1 && std::max(c_.rows, c_.cols) <= longest_line)
      return multiply_block(c_, {0, c_.rows}, {0, c_.cols}, {0, depth()}, options_.accumulate, true, tile);
    Index parts = 1;
    if (depth() > 2 * std::max(c_.rows, c_.cols))
      parts = std::min({threads, ceil_div(depth(), panel_depth<Scalar>(tile.lanes)),
                        1 + static_cast<Index>(private_copy_budget / area)});
    const BlockShape block = block_shape(ceil_div(threads, parts), tile);
    const Index down = ceil_div(c_.rows, block.rows);
    const Index blocks = down * ceil_div(c_.cols, block.cols);
    const Index part_depth = ceil_div(depth(), parts);

    Matrix<Out> copies = allocate<Out>(parts > 1 ? c_.rows : 0, c_.cols * (parts - 1));
    const auto copy = [&](Index part) { return into(copies.middleCols((part - 1) * c_.cols, c_.cols)); };
    parallel_for(parts * blocks, threads, [&](Index task) {
      const Index part = task / blocks;
      const Range rows = nth_range(task % blocks % down, block.rows, c_.rows);
      const Range cols = nth_range(task % blocks / down, block.cols, c_.cols);
      if (options_.lower && rows.end() <= cols.start) return;
      multiply_block(part == 0 ? c_ : copy(part), rows, cols, nth_range(part, part_depth, depth()),
                     part == 0 && options_.accumulate, parts == 1, tile);
    });
    if (parts == 1) return;
    parallel_ranges(c_.cols, 16, work_per_value * area * as_double(parts), [&](Range cols) {
      for (Index part = 1; part < parts; ++part) {
        const Target<Out> sums = copy(part);
        for (Index j = cols.start; j < cols.end(); ++j) {
          for (Index i = options_.lower ? j : 0; i < c_.rows; ++i) c_(i, j) += sums(i, j);
        }
      }
      finish({0, c_.rows}, cols);
    });
  }

  /// Blocks as large as a panel allows, since each packs its own operands, but enough of them to share out evenly.
  BlockShape block_shape(Index threads, const TileShape& tile) const {
    const Index unit = std::max(tile.lanes, tile.columns);
    const auto length = [&](Index size, Index cuts) { return round_up(ceil_div(size, cuts), unit); };
    Index down = ceil_div(c_.rows, longest_line);
    Index across = ceil_div(c_.cols, longest_line);
    if (options_.lower) {
      while (threads > 1 && down * down < 8 * threads && length(c_.rows, down) > 2 * tile.rows) ++down;
      return {length(c_.rows, down), length(c_.rows, down)};
    }
    while (down * across % threads != 0 && down * across < 8 * threads) {
      const bool taller = c_.rows * across >= c_.cols * down;
      if ((taller ? c_.rows / down : c_.cols / across) < tile.rows) break;
      ++(taller ? down : across);
    }
    return {length(c_.rows, down), length(c_.cols, across)};
  }

  /// A block's depth is cut into steps of about equal size.
  static Index step_depth_for(Range depths, const TileShape& tile) {
    // A result in float loses nothing by longer sums in float.
    const Index most = std::same_as<Out, float> ? panel_depth<double>(tile.lanes * Index{sizeof(Scalar)} / 8)
                                                : panel_depth<Scalar>(tile.lanes);
    const Index steps = std::max<Index>(1, ceil_div(depths.size, most));
    return std::clamp(round_up(ceil_div(depths.size, steps), tile.lanes), tile.lanes, most);
  }

  void multiply_block(const Target<Out>& c, Range rows, Range cols, Range depths, bool accumulate, bool is_final,
                      const TileShape& tile) const {
    if (!in_place_ || cols.size < tile.columns || depths.size == 0)
      return multiply_packed(c, rows, cols, depths, accumulate, is_final, tile);
    const Index step_depth = step_depth_for(depths, tile);
    const Scratch scratch(bytes_for<Scalar>(panel_size(step_depth, rows.size, tile)));
    auto* buffer = scratch.data<Scalar>();
    for (Index step = 0; step * step_depth < depths.size; ++step) {
      const Range slice = nth_part(step, step_depth, depths);
      const MatrixView b = b_.block(slice, cols);
      MatrixView a = a_.block(slice, rows);
      if (b.row_axis().factor != nullptr) a = a.weighted(b.row_axis().factor);
      multiply_in_place<Scalar, Out>(
          {pack(a, buffer, tile), b, c.block(rows, cols), static_cast<Out>(options_.alpha), accumulate || step > 0});
    }
    if (is_final) finish(rows, cols);
  }

  bool is_packed(bool of_a) const { return options_.packed != nullptr && of_a == flipped_; }

  Panel<Scalar> panel_of(bool of_a, Range depths, Range cols, Scalar* buffer, const TileShape& tile) const {
    if (is_packed(of_a)) return options_.packed->template block<Scalar>(depths, cols);
    return pack((of_a ? a_ : b_).block(depths, cols), buffer, tile);
  }

  /// For each panel of B, a few tiles' worth of A at a time stays in the second-level cache while B streams by.
  void multiply_packed(const Target<Out>& c, Range rows, Range cols, Range depths, bool accumulate, bool is_final,
                       const TileShape& tile) const {
    const bool shared = same_ && rows.start == cols.start;
    const Index step_depth = step_depth_for(depths, tile);
    const Index steps = std::max<Index>(1, ceil_div(depths.size, step_depth));
    // A narrow B is cheap to stream again, and a lower A leaves room for the next one to be fetched.
    const Index height = (cols.size <= 32 && !same_ ? 4 : step_depth > 256 ? 6 : 8) * tile.rows;
    const Index b_size = panel_size(step_depth, cols.size, tile);
    const Scratch scratch(
        bytes_for<Scalar>(b_size + (shared ? 0 : panel_size(step_depth, std::min(height, rows.size), tile))));
    auto* buffer = scratch.data<Scalar>();
    for (Index step = 0; step < steps; ++step) {
      const Range slice = nth_part(step, step_depth, depths);
      const Panel<Scalar> b = panel_of(false, slice, cols, buffer, tile);
      for (Index i = 0; i < rows.size; i += height) {
        const Range strip = nth_part(i / height, height, rows);
        // Only next to a narrow B is the time to read A worth hiding.
        Prefetcher upcoming;
        if (const bool same_slice = !shared && strip.end() < rows.end();
            cols.size <= 128 && !is_packed(true) && (same_slice || step + 1 < steps)) {
          upcoming = a_.block(same_slice ? slice : nth_part(step + 1, step_depth, depths),
                              shared ? strip : nth_part(same_slice ? i / height + 1 : 0, height, rows))
                         .prefetcher();
        }
        const Panel<Scalar> a =
            shared ? b.columns({i, strip.size}, tile.lanes) : panel_of(true, slice, strip, buffer + b_size, tile);
        const Range reach{cols.start, options_.lower ? std::min(cols.size, strip.end() - cols.start) : cols.size};
        multiply_panels<Scalar, Out>({a, b.columns({0, reach.size}, tile.lanes), c.block(strip, reach),
                                      static_cast<Out>(options_.alpha), accumulate || step > 0,
                                      options_.lower ? cols.start - strip.start : -cols.size, upcoming});
        if (is_final && step + 1 == steps) finish(strip, reach);
      }
    }
  }

  Target<Out> c_;
  MatrixView a_;
  MatrixView b_;
  bool same_;
  bool flipped_;
  bool in_place_;  ///< B is not packed.
  ProductOptions options_;
};

/// C = alpha A B, with the arithmetic in `Scalar` whatever the views hold. C must not overlap A or B.
template <Real Scalar, Real Out>
LOWDIM_OUTLINE void multiply(const Target<Out>& c, const MatrixView& a, const MatrixView& b,
                             const ProductOptions& options = {}) {
  Product<Scalar, Out>(c, a.transposed(), b, false, options).run();
}

/// A B as a new matrix.
template <Real Scalar, Real Out = Scalar>
LOWDIM_OUTLINE Matrix<Out> product(const MatrixView& a, const MatrixView& b) {
  Matrix<Out> c = allocate<Out>(a.rows(), b.cols());
  multiply<Scalar>(into(c), a, b);
  return c;
}

/// The lower triangle of C = alpha AᵀA, at half the cost of `multiply`. Small integers are added up exactly, for less.
template <Real Scalar, Real Out>
LOWDIM_OUTLINE void cross_product(const Target<Out>& c, const MatrixView& a, ProductOptions options = {}) {
  options.lower = true;
  MatrixView rest = a;
  if constexpr (std::same_as<Out, double>) {
    if (options.accumulate && !options.finish && c.row_stride == 1 && looks_integer(a)) {
      const Index done = IntegerProduct<std::void_t<Scalar>>(a).add_to(c, options.alpha);
      if (done == a.rows()) return;
      rest = a.row_range({done, a.rows() - done});
    }
  }
  Product<Scalar, Out>(c, rest, rest, true, options).run();
}

/// Copies the lower triangle of a square matrix to the upper, in tiles that stay in cache.
template <Real Scalar>
void mirror_lower(Matrix<Scalar>& matrix) {
  parallel_ranges(matrix.rows(), 16, work_per_value * as_double(matrix.size()), [&](Range cols) {
    for (Index i = 0; i < cols.end(); ++i) {
      for (Index j = std::max(cols.start, i + 1); j < cols.end(); ++j) matrix(i, j) = matrix(j, i);
    }
  });
}

}  // namespace lowdim::detail
