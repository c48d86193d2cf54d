#pragma once

// The boundary between users' expressions and the library.

#include <type_traits>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/linalg/view.hpp"

namespace lowdim::detail {

inline void check_width(Index cols, Index expected, const Call& call) {
  if (cols != expected) {
    call.fail<InvalidData>("the input has ", cols, " columns but the model expects ", expected, "; rows are samples");
  }
}

[[noreturn]] inline void reject_cell(Index row, Index col, double value, const Call& call) {
  call.fail<InvalidData>("row ", row, ", ", call.column(col),
                         is_nan(value)
                             ? " is NaN; remove or fill it, or give PPCA a dense matrix, where NaN means missing"
                             : " is infinite; remove or replace it");
}

/// A view of a user's input for the length of a call: in place if it lies in memory, else evaluated once.
template <DenseInput Data>
class Input {
 public:
  explicit Input(const Data& data) : stored_(derived(data)) {}
  Input(const Input&) = delete;
  Input& operator=(const Input&) = delete;

  [[nodiscard]] MatrixView view() const { return stored_; }

  /// The input as rows for a model that expects `width` columns. A compile-time vector is one sample, or a
  /// column of samples if the width is 1.
  [[nodiscard]] MatrixView samples(Index width, const Call& call) const {
    MatrixView rows = view();
    if constexpr (Data::IsVectorAtCompileTime != 0) {
      if ((width == 1) == (rows.cols() != 1)) rows = rows.transposed();
    }
    check_width(rows.cols(), width, call);
    return rows;
  }

 private:
  /// Users' generic code passes a MatrixBase or DenseBase, which has no data() of its own.
  static const auto& derived(const Data& data) { return data.derived(); }
  using Derived = std::remove_cvref_t<decltype(std::declval<const Data&>().derived())>;

  std::conditional_t<InMemory<Derived>, const Derived&, typename Derived::PlainObject> stored_;
};

/// The Y of a fit as columns: a compile-time vector has one value for each row of X.
template <DenseInput Data>
MatrixView responses_of(const Input<Data>& y) {
  return Data::RowsAtCompileTime == 1 ? y.view().transposed() : y.view();
}

/// Explains a result that is not finite: throws for the first bad cell of `rows`, if it has one.
/// `first_row` is the number of its first row in the user's data.
inline void reject_bad_cells(const MatrixView& rows, const Call& call, Index first_row = 0) {
  const Index height = std::max<Index>(1, 65536 / std::max<Index>(1, rows.cols()));
  for (Index start = 0; start < rows.rows(); start += height) {
    const Matrix<double> cells =
        to_matrix<double>(rows.row_range({start, std::min(height, rows.rows() - start)}).transposed());
    for (Index i = 0; i < cells.size(); ++i) {
      if (!is_finite(cells(i))) reject_cell(first_row + start + i / rows.cols(), i % rows.cols(), cells(i), call);
    }
  }
}

}  // namespace lowdim::detail
