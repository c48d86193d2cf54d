#pragma once

#include <cstddef>
#include <cstdlib>
#include <functional>
#include <memory>
#include <utility>

#include "lowdim/detail/base/range.hpp"
#include "lowdim/detail/linalg/block_sums.hpp"
#include "lowdim/detail/linalg/read_lines.hpp"
#include "lowdim/detail/linalg/sparse_storage.hpp"
#include "lowdim/detail/simd/prefetcher.hpp"

namespace lowdim::detail {

/// An Eigen object whose elements lie in memory at fixed strides. Eigen 3.4 sets the flag on slices that have no
/// data().
template <class T>
concept InMemory = DenseInput<T> &&((int{T::Flags} & Eigen::DirectAccessBit) != 0) && requires(T matrix) {
  matrix.data();
};

/// A vector's elements, or null for an empty one: the form that views take shifts and factors in.
inline const double* data_or_null(const Vector<double>& values) { return values.size() > 0 ? values.data() : nullptr; }

/// values[i], where a null pointer stands for `usual` everywhere.
inline double value_or(const double* values, Index i, double usual) { return values != nullptr ? values[i] : usual; }

/// What is left of an element type once it is erased.
struct ElementType {
  std::ptrdiff_t bytes;  ///< Zero for a sparse matrix.
  bool is_real;
  LineReader<float> as_float;
  LineReader<double> as_double;
  void (*add_sums)(const BlockSums&);
};

template <Numeric Element>
inline constexpr ElementType element_type{sizeof(Element), Real<Element>, read_lines<Element, float>,
                                          read_lines<Element, double>, add_block_sums<Element>};

/// The library's own doubles are read by direct calls, so that a program without floats compiles no reader for them.
template <>
inline constexpr ElementType element_type<double>{sizeof(double), true, nullptr, nullptr, nullptr};

inline constexpr ElementType sparse_type{};

/// A matrix that someone else owns, dense or sparse and of any element type and layout, and how to centre and scale it
/// when it is read. It is no template, so code that takes it is compiled once for all inputs.
class MatrixView {
 public:
  MatrixView() = default;

  template <Numeric Element>
  MatrixView(const Element* data, Index rows, Index cols, Index row_stride, Index col_stride)
      : data_(data), type_(&element_type<Element>), rows_{rows, row_stride}, cols_{cols, col_stride} {}

  template <InMemory Derived>
  MatrixView(const Derived& matrix)
      : MatrixView(matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()) {}

  /// A sparse matrix has the strides of a dense one whose lines have one spare element.
  MatrixView(const SparseStorage& storage, Index rows, Index cols, bool by_row)
      : data_(&storage), type_(&sparse_type), rows_{rows, by_row ? cols + 1 : 1}, cols_{cols, by_row ? 1 : rows + 1} {}

  /// No rows of so many columns.
  static MatrixView empty(Index cols) {
    MatrixView view;
    view.cols_.size = cols;
    return view;
  }

  Index rows() const { return rows_.size; }
  Index cols() const { return cols_.size; }
  const Axis& row_axis() const { return rows_; }
  const Axis& col_axis() const { return cols_; }

  MatrixView transposed() const {
    MatrixView view = *this;
    std::swap(view.rows_, view.cols_);
    return view;
  }

  LOWDIM_OUTLINE MatrixView block(Range rows, Range cols) const {
    MatrixView view = *this;
    view.data_ = address(rows.start, cols.start);
    view.rows_ = rows_.part(rows.start, rows.size);
    view.cols_ = cols_.part(cols.start, cols.size);
    return view;
  }

  /// The first so many rows and columns.
  MatrixView corner(Index rows, Index cols) const {
    MatrixView view = *this;
    view.rows_.size = rows;
    view.cols_.size = cols;
    return view;
  }

  MatrixView row_range(Range rows) const { return block(rows, {0, cols()}); }
  MatrixView col_range(Range cols) const { return block({0, rows()}, cols); }

  /// Reads column j less shift[j] + shift_low[j]. The view keeps the pointers; null means no shift.
  MatrixView shifted(const double* shift, const double* shift_low = nullptr) const {
    MatrixView view = *this;
    view.cols_.shift = shift;
    view.cols_.shift_low = shift_low;
    return view;
  }

  /// Reads column j times factor[j], after any shift. The view keeps the pointer; null means no factor.
  MatrixView scaled(const double* factor) const {
    MatrixView view = *this;
    view.cols_.factor = factor;
    return view;
  }

  /// Reads row i times roots[i], the square root of its weight. The view keeps the pointer; null means no weights.
  MatrixView weighted(const double* roots) const {
    MatrixView view = *this;
    view.rows_.factor = roots;
    return view;
  }

  /// Null for a dense matrix. All that reads a view works on a sparse one too, at the cost of a dense one.
  const SparseStorage* sparse() const { return type_->bytes == 0 ? static_cast<const SparseStorage*>(data_) : nullptr; }

  /// Whether the elements, dense or sparse, are stored as floats.
  bool has_floats() const { return sparse() != nullptr ? sparse()->has_floats() : stored_data<float>() != nullptr; }

  /// The elements, if they are `Scalar`s; else null.
  template <Real Scalar>
  const Scalar* stored_data() const {
    return type_->is_real && type_->bytes == Index{sizeof(Scalar)} ? static_cast<const Scalar*>(data_) : nullptr;
  }

  /// The same, if reading leaves them as they are.
  template <Real Scalar>
  const Scalar* plain_data() const {
    return rows_.is_plain() && cols_.is_plain() ? stored_data<Scalar>() : nullptr;
  }

  /// Whether columns are the better lines to read: they are contiguous, or rows are too short to fill a register.
  bool reads_by_column(Index lanes) const {
    if (std::min(rows(), cols()) < lanes) return rows() >= cols();
    return std::abs(rows_.stride) <= std::abs(cols_.stride);
  }

  /// Reads each column as one line. There must be at most `longest_line` rows.
  template <Real Scalar>
  LOWDIM_OUTLINE void read_columns(const LineLayout<Scalar>& to) const {
    if (type_->bytes == 0) return sparse()->read_columns(*this, to);
    if (type_->as_double == nullptr) return read_lines<double, Scalar>(data_, cols_, rows_, to);
    if constexpr (std::same_as<Scalar, float>) {
      type_->as_float(data_, cols_, rows_, to);
    } else {
      type_->as_double(data_, cols_, rows_, to);
    }
  }

  /// Adds each column's weighted sum to `sums`, unless that is null, and its sum of squares to `squares`.
  LOWDIM_LAZY void add_sums(double* sums, double* squares) const {
    if (type_->bytes == 0) return sparse()->add_sums(*this, sums, squares);
    (type_->add_sums != nullptr ? type_->add_sums : add_block_sums<double>)({data_, rows_, cols_, sums, squares});
  }

  /// The view's memory, if it lies in contiguous lines.
  Prefetcher prefetcher() const {
    const bool by_column = rows_.stride == 1 && (cols_.stride != 1 || cols() == 1);
    const Axis& along = by_column ? rows_ : cols_;
    const Axis& across = by_column ? cols_ : rows_;
    if (along.stride != 1 || type_->bytes == 0) return {};
    const auto bytes = static_cast<Index>(type_->bytes);
    return {address(0, 0), along.size * bytes, across.stride * bytes, across.size};
  }

  /// Whether the spans of memory that the two views lie in have a byte in common.
  bool overlaps(const MatrixView& other) const {
    if (rows() == 0 || cols() == 0 || other.rows() == 0 || other.cols() == 0) return false;
    return std::less{}(lowest(), other.past_highest()) && std::less{}(other.lowest(), past_highest());
  }

 private:
  const std::byte* address(Index row, Index col) const {
    if (data_ == nullptr) return nullptr;  // An empty matrix has no memory to point into.
    return static_cast<const std::byte*>(data_) + type_->bytes * row * rows_.stride + type_->bytes * col * cols_.stride;
  }
  const std::byte* lowest() const {
    return address(rows_.stride < 0 ? rows() - 1 : 0, cols_.stride < 0 ? cols() - 1 : 0);
  }
  const std::byte* past_highest() const {
    return address(rows_.stride < 0 ? 0 : rows() - 1, cols_.stride < 0 ? 0 : cols() - 1) + type_->bytes;
  }

  const void* data_ = nullptr;
  const ElementType* type_ = &sparse_type;
  Axis rows_;
  Axis cols_;
};

/// A matrix that someone else owns, to be written.
template <Real Scalar>
struct Target {
  Scalar* data = nullptr;
  Index rows = 0;
  Index cols = 0;
  Index row_stride = 0;
  Index col_stride = 0;

  Scalar& operator()(Index row, Index col) const { return data[row * row_stride + col * col_stride]; }

  Target transposed() const { return {data, cols, rows, col_stride, row_stride}; }

  Target block(Range row_range, Range col_range) const {
    // An empty matrix has no memory to point into.
    Scalar* first = data != nullptr ? data + row_range.start * row_stride + col_range.start * col_stride : nullptr;
    return {first, row_range.size, col_range.size, row_stride, col_stride};
  }

  MatrixView view() const { return {data, rows, cols, row_stride, col_stride}; }
};

/// A view, and whatever had to be made for it to point into.
struct HeldView {
  MatrixView view = {};
  std::shared_ptr<const void> owner = {};
};

/// The target for a writable Eigen matrix, map or block.
template <class Derived>
requires InMemory<std::remove_cvref_t<Derived>>
auto into(Derived&& matrix) {
  using Scalar = typename std::remove_cvref_t<Derived>::Scalar;
  return Target<Scalar>{matrix.data(), matrix.rows(), matrix.cols(), matrix.rowStride(), matrix.colStride()};
}

#ifdef LOWDIM_COMPILED  // Rarer element types are compiled where they are used.
#define LOWDIM_READERS(prefix, Element)                                                                               \
  prefix template void read_lines<Element, float>(const void*, const Axis&, const Axis&, const LineLayout<float>&);   \
  prefix template void read_lines<Element, double>(const void*, const Axis&, const Axis&, const LineLayout<double>&); \
  prefix template void add_block_sums<Element>(const BlockSums&)
LOWDIM_READERS(extern, float);
LOWDIM_READERS(extern, double);
LOWDIM_READERS(extern, std::uint8_t);
#endif

}  // namespace lowdim::detail
