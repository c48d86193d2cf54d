#pragma once

// The boundary between users' matrices and the library. Nothing behind it is a template on their type.

#include <limits>
#include <memory>
#include <type_traits>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/linalg/compressed.hpp"
#include "lowdim/errors.hpp"

namespace lowdim::detail {

/// A view of sparse lines, or of a copy with each line's positions rising and distinct if theirs are not.
LOWDIM_LAZY HeldView hold_sparse(Compressed lines, bool by_row);

/// The parameter of every call that takes rows: any dense or sparse Eigen matrix or expression, for the length of that
/// call. It is read in place if it lies in memory, and else evaluated once.
class Rows {
 public:
  Rows(const MatrixView& view = {}) : held_{view} {}

  template <DenseInput Dense>
  Rows(const Dense& matrix) : is_vector_(Dense::IsVectorAtCompileTime != 0) {
    using Derived = std::remove_cvref_t<decltype(matrix.derived())>;  // Generic code passes a MatrixBase.
    if constexpr (InMemory<Derived>) {
      held_.view = matrix.derived();
    } else {
      const auto copy = std::make_shared<const typename Derived::PlainObject>(matrix.derived());
      held_ = {*copy, copy};
    }
  }

  template <SparseInput Sparse>
  Rows(const Sparse& matrix) : held_(hold(matrix.derived())), is_vector_(Sparse::IsVectorAtCompileTime != 0) {}

  template <class Other>
  Rows(const Other&) = delete;  // Give an Eigen matrix or vector of real numbers; Eigen::Map wraps other memory.

  const MatrixView& view() const { return held_.view; }
  bool is_vector() const { return is_vector_; }

  /// As rows for a model that expects `width` columns. A compile-time vector is one sample, or a column of samples if
  /// the width is 1.
  LOWDIM_LAZY MatrixView samples(Index width, const Call& call) const {
    const MatrixView rows = is_vector_ && (width == 1) == (view().cols() != 1) ? view().transposed() : view();
    if (rows.cols() != width)
      call.fail<InvalidData>("the input has ", rows.cols(), " columns but the model expects ", width,
                             "; rows are samples");
    return rows;
  }

  /// As the Y for an X of `count` rows. A compile-time vector has a value for each, unless it is X's only row.
  MatrixView responses(Index count) const {
    return is_vector_ && view().rows() == 1 && count != 1 ? view().transposed() : view();
  }

 private:
  template <class Sparse>
  static HeldView hold(const Sparse& matrix, const std::shared_ptr<const void>& owner = {}) {
    using Position = typename Sparse::StorageIndex;
    if (std::max(matrix.rows(), matrix.cols()) >= std::numeric_limits<int>::max())
      Call{"", "sparse input"}.fail<InvalidData>("it is ", matrix.rows(), " x ", matrix.cols(),
                                                 "; each side must be below 2^31");
    if constexpr (!requires { matrix.outerIndexPtr(); }) {
      const auto copy = std::make_shared<const typename Sparse::PlainObject>(matrix);
      return hold(*copy, copy);
    } else if constexpr (Sparse::IsVectorAtCompileTime == 0 && Real<typename Sparse::Scalar> &&
                         (std::same_as<Position, int> || std::same_as<Position, std::int64_t>)) {
      const Position* starts = matrix.outerIndexPtr();
      const Position* counts = matrix.innerNonZeroPtr();
      Compressed lines{
          matrix.innerSize(),    {starts, starts + matrix.outerSize()}, {},   matrix.innerIndexPtr(), matrix.valuePtr(),
          sizeof(Position) == 8, sizeof(typename Sparse::Scalar) == 4,  owner};
      lines.ends = lines.starts;
      for (Index i = 0; i < lines.lines(); ++i)
        lines.ends.data()[i] = counts != nullptr ? starts[i] + counts[i] : starts[i + 1];
      return hold_sparse(std::move(lines), Sparse::IsRowMajor != 0);
    } else {
      const auto list = [&](const auto& add) {
        for (Index i = 0; i < matrix.outerSize(); ++i) {
          for (typename Sparse::InnerIterator entry(matrix, i); entry; ++entry)
            add(i, static_cast<Index>(entry.index()), static_cast<double>(entry.value()));
        }
      };
      return hold_sparse(Compressed::from(matrix.outerSize(), matrix.innerSize(), list), Sparse::IsRowMajor != 0);
    }
  }

  HeldView held_;
  bool is_vector_ = false;
};

}  // namespace lowdim::detail

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/data/sparse_input.hpp"
#endif
