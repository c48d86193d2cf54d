#pragma once

#include <atomic>
#include <cmath>
#include <vector>

#include "lowdim/detail/base/threads.hpp"
#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/data/batch.hpp"
#include "lowdim/detail/linalg/finish.hpp"

namespace lowdim::detail {

/// out = (rows - shift) diag(scale) M diag(factor) + offset, where null pointers do nothing: every linear model's
/// `transform`, its inverse and its prediction. It points into the model's state.
struct AffineMap {
  const double* shift = nullptr;
  const double* scale = nullptr;
  MatrixView matrix = {};  ///< M.
  const double* factor = nullptr;
  const double* offset = nullptr;
  /// Of the largest result on the training rows. It tells which shifts sparse rows may leave to last.
  double spread = 1;

  /// How sparse rows are shifted. Most shifts are taken off the product, so that a row costs by its entries. Those
  /// that would cancel there belong to columns far from zero, which are filled in.
  struct SparseShifts {
    Vector<double> near_scale;  ///< Zero in the far columns.
    Vector<double> centre;      ///< What the other shifts take off the product.
    std::vector<Range> far_columns = {};
  };
  Once<SparseShifts> sparse_shifts = {};
  Once<PackedMatrix> packed = {};  ///< M, once a batch has come that is too small to repay packing it.

  /// out = (rows - shift) diag(scale) M, with as many of M's leading rows and columns as `rows` and `out` have columns.
  /// `finish` is as in `ProductOptions`.
  template <Real Scalar>
  void multiply_into(const Target<Scalar>& out, const MatrixView& rows,
                     FunctionRef<void(Range, Range)> finish = {}) const {
    const MatrixView m = matrix.corner(rows.cols(), out.cols);
    const MatrixView centred = rows.shifted(shift).scaled(scale);
    if (rows.sparse() == nullptr || shift == nullptr || out.rows == 0 || out.cols == 0) {
      // A small M packs in no time, and a copy of a large one would weigh on the model.
      const double size = product_of(matrix.rows(), matrix.cols());
      const bool keeps = out.rows > 1 && out.rows <= longest_line && out.cols > 16 && size > 4096 && size <= 0x1p21;
      const auto pack_all = [&] { return PackedMatrix::of<Scalar>(matrix); };
      return multiply<Scalar>(out, centred, m, {.finish = finish, .packed = keeps ? &packed.get(pack_all) : nullptr});
    }
    const SparseShifts& shifts = sparse_shifts.get([&] { return split_shifts(); });
    multiply_rows<Scalar>(out, centred.scaled(shifts.near_scale.data()), m, false, shifts.centre.data());
    for (const Range run : shifts.far_columns)
      multiply<Scalar>(out, centred.col_range(run), m.row_range(run), {.accumulate = true});
    if (finish) finish({0, out.rows}, {0, out.cols});
  }

  /// The same as a new matrix.
  template <Real Scalar>
  Matrix<Scalar> product_with(const MatrixView& rows, Index cols) const {
    Matrix<Scalar> result = allocate<Scalar>(rows.rows(), cols);
    multiply_into(into(result), rows);
    return result;
  }

  /// The whole map. Returns whether the result is finite.
  template <Real Scalar>
  bool try_apply(const Target<Scalar>& out, const MatrixView& rows) const {
    std::atomic<bool> finite = true;
    multiply_into(out, rows, [&](Range block_rows, Range cols) {
      const Axis own = Axis{0, 0, offset, nullptr, factor}.part(cols.start, cols.size);
      if (!adjust_columns(out.block(block_rows, cols), own.factor, own.shift)) finite = false;
    });
    return finite;
  }

  /// Throws if `rows` has a bad cell.
  template <Real Scalar>
  void apply(const Target<Scalar>& out, const MatrixView& rows, const Call& call) const {
    if (out.cols == 0) reject_bad_cells(rows, call);
    if (!try_apply(out, rows)) reject_input(rows, call);
  }

  /// The same into a new matrix of `cols` columns.
  template <Real Scalar>
  Matrix<Scalar> of(const MatrixView& rows, Index cols, const Call& call) const {
    Matrix<Scalar> result = allocate<Scalar>(rows.rows(), cols);
    apply(into(result), rows, call);
    return result;
  }

  LOWDIM_LAZY SparseShifts split_shifts() const {
    constexpr double most_loss = 16;  // Of a result's precision: about one digit.
    SparseShifts result{Vector<double>(matrix.rows()), Vector<double>::Zero(matrix.cols())};
    Vector<double> terms(matrix.cols());
    for (Index j = 0; j < matrix.rows(); ++j) {
      const Axis own = Axis{0, 0, shift, nullptr, scale}.part(j, 1);
      const double moved = *own.shift * value_or(own.factor, 0, 1);
      copy_to(matrix.row_range({j, 1}).transposed(), terms.data(), terms.size());
      bool is_far = false;
      for (Index k = 0; k < terms.size(); ++k)
        is_far |= std::abs(moved * terms(k) * value_or(factor, k, 1)) > most_loss * spread;
      for (Index k = 0; k < terms.size() && !is_far; ++k) result.centre(k) += moved * terms(k);
      result.near_scale(j) = is_far ? 0 : value_or(own.factor, 0, 1);
      if (is_far && (result.far_columns.empty() || result.far_columns.back().end() < j))
        result.far_columns.push_back({j, 0});
      if (is_far) ++result.far_columns.back().size;
    }
    return result;
  }
};

}  // namespace lowdim::detail
