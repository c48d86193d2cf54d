#pragma once

// Applying a fitted linear map to new rows.

#include <atomic>
#include <type_traits>

#include "lowdim/detail/data/input.hpp"
#include "lowdim/detail/linalg/finish.hpp"
#include "lowdim/detail/linalg/product.hpp"

namespace lowdim::detail {

/// Explains a result that is not finite: a bad cell of the input, or else overflow.
[[noreturn]] inline void reject_input(const MatrixView& rows, const Call& call) {
  reject_bad_cells(rows.shifted(nullptr).scaled(nullptr), call);
  call.fail<InvalidData>("the result overflows; the input is too large for this model's scalar type");
}

/// out = (rows * map) diag(factor) + offset, where null pointers do nothing. Throws if `rows` has a bad cell.
template <Real Scalar>
void apply_map(const Target<Scalar>& out, const MatrixView& rows, const MatrixView& map, const double* factor,
               const double* offset, const Call& call) {
  std::atomic<bool> finite = true;
  const auto finish = [&](Range block_rows, Range cols) {
    const auto from_column = [&](const double* values) { return values != nullptr ? values + cols.start : nullptr; };
    if (!adjust_columns(out.block(block_rows, cols), from_column(factor), from_column(offset))) finite = false;
  };
  multiply<Scalar>(out, rows, map, {.finish = finish});
  if (!finite) reject_input(rows, call);
}

/// Each row's squared distance from its reconstruction, scores * map, a tile at a time.
template <Real Scalar>
Vector<double> squared_residuals(const MatrixView& rows, const MatrixView& scores, const MatrixView& map) {
  constexpr Index height = 192;
  constexpr Index width = 512;
  Vector<double> squares = Vector<double>::Zero(rows.rows());
  const bool by_column = rows.reads_by_column(tile_shape<Scalar>().lanes);
  parallel_ranges(
      rows.rows(), height, volume(rows.rows(), rows.cols()) * (work_per_value + volume(map.rows())), [&](Range band) {
        Vector<Scalar> buffer(band.size * std::min(width, rows.cols()));
        for (Index start = 0; start < rows.cols(); start += width) {
          const Range cols{start, std::min(width, rows.cols() - start)};
          // The tile's columns are the input's best lines to read.
          Eigen::Map<Matrix<Scalar>> tile(buffer.data(), by_column ? band.size : cols.size,
                                          by_column ? cols.size : band.size);
          const MatrixView block = rows.block(band, cols);
          copy_to(by_column ? block : block.transposed(), tile.data(), tile.rows());
          multiply<Scalar>(by_column ? into(tile) : into(tile).transposed(), scores.row_range(band),
                           map.col_range(cols), {.alpha = -1, .accumulate = true});
          (by_column ? MatrixView(tile).transposed() : MatrixView(tile)).add_sums(nullptr, &squares(band.start));
        }
      });
  return squares;
}

/// A writable Eigen matrix, array, map or block of `Scalar`.
template <class T, class Scalar>
concept OutputOf = InMemory<std::remove_cvref_t<T>> && requires(T out) {
  { out.data() } -> std::same_as<Scalar*>;
};

/// Runs `write` on a user's output as a rows x cols target. An owning matrix is resized if it must be, a
/// compile-time vector may hold one row, and the output may be the memory that `input` is read from.
template <Real Scalar, class Out>
void write_into(Out& out, Index rows, Index cols, const MatrixView& input, const Call& call,
                FunctionRef<void(const Target<Scalar>&)> write) {
  const bool flip = Out::IsVectorAtCompileTime != 0 && (Out::ColsAtCompileTime == 1 ? cols : rows) != 1;
  const Index out_rows = flip ? cols : rows;
  const Index out_cols = flip ? rows : cols;
  constexpr bool owning = std::is_base_of_v<Eigen::PlainObjectBase<Out>, Out>;
  const auto allows = [](Index size, Index current, int fixed, int most) {
    return size == current || (owning && fixed == Eigen::Dynamic && (most == Eigen::Dynamic || size <= most));
  };
  if (!allows(out_rows, out.rows(), Out::RowsAtCompileTime, Out::MaxRowsAtCompileTime) ||
      !allows(out_cols, out.cols(), Out::ColsAtCompileTime, Out::MaxColsAtCompileTime)) {
    call.fail<InvalidData>("the output is ", out.rows(), " x ", out.cols(), " but the result is ", rows, " x ", cols);
  }
  const bool in_place = input.overlaps(out);
  Matrix<Scalar> staged(in_place ? rows : 0, cols);
  if (in_place) write(into(staged));
  if constexpr (owning) {
    const Index old_size = out.size();
    resize_safely(out, out_rows, out_cols);
    if (out.size() != old_size) prefer_huge_pages(out.data(), out.size());
  }
  const Target<Scalar> target = flip ? into(out).transposed() : into(out);
  if (!in_place) return write(target);
  for (Index j = 0; j < cols; ++j) {
    for (Index i = 0; i < rows; ++i) target(i, j) = staged(i, j);
  }
}

}  // namespace lowdim::detail
