#pragma once

#include <type_traits>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/view.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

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
