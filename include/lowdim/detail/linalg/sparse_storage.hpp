#pragma once

#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/base/memory.hpp"
#include "lowdim/detail/linalg/read_lines.hpp"

namespace lowdim::detail {

class MatrixView;
struct SparseProduct;
template <Real Scalar>
struct Target;

/// What an entry costs in a product with one vector, and what a pair within a row costs in AᵀA, in multiply-adds of the
/// dense product. Both were timed on random matrices with 50 entries a row.
inline constexpr double sparse_entry_cost = 2.5;
inline constexpr double sparse_pair_cost = 50;

/// What a sparse `MatrixView` points to. Its operations are virtual so that only a program with sparse input compiles
/// them. Each takes the view, which says what part is meant and how it is centred and scaled.
class SparseStorage {
 public:
  virtual ~SparseStorage() = default;

  /// These do the work of `MatrixView`'s functions of the same names.
  virtual void read_columns(const MatrixView& view, const LineLayout<float>& to) const = 0;
  virtual void read_columns(const MatrixView& view, const LineLayout<double>& to) const = 0;
  virtual void add_sums(const MatrixView& view, double* sums, double* squares) const = 0;
  virtual bool has_floats() const = 0;

  /// The same values in a form whose products lose no digits to the view's shifts. It is a copy only if it must be.
  virtual MatrixView centred(const MatrixView& view, Owners& owners) const = 0;

  /// These cost by the entries. They subtract the shifts after multiplying, so the view should be `centred`.
  virtual void multiply(const SparseProduct& job) const = 0;
  virtual void add_cross_products(const Target<double>& lower, const MatrixView& view) const = 0;

  /// A copy that moves each row and column to its place, and drops those whose place is negative. The columns must keep
  /// their order.
  virtual MatrixView rearranged(const MatrixView& view, const Vector<Index>& row_places,
                                const Vector<Index>& col_places, Owners& owners) const = 0;

  /// Visits (row, column, value) for each stored entry, without the view's shifts and factors.
  virtual void visit_entries(const MatrixView& view, FunctionRef<void(Index, Index, double)> visit) const = 0;

  /// Σ nᵖ over the view's rows, where n counts a row's entries.
  virtual double count_entries(const MatrixView& view, int power) const = 0;
};

}  // namespace lowdim::detail
