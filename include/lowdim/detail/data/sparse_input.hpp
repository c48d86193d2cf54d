#pragma once

// The boundary for sparse input. It needs no header of Eigen's sparse module: a user who has a sparse matrix has those.

#include <algorithm>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>
#include <vector>

#include "lowdim/detail/data/column_summary.hpp"
#include "lowdim/detail/linalg/sparse_product.hpp"

namespace lowdim {

/// Any sparse Eigen matrix, map, block or expression of numbers.
template <class T>
concept SparseInput = Numeric<typename T::Scalar> && std::same_as<typename T::StorageKind, Eigen::Sparse>;

namespace detail {

/// Sparse data, with its type erased.
class SparseSource {
 public:
  SparseSource() = default;
  SparseSource(const SparseSource&) = delete;
  SparseSource& operator=(const SparseSource&) = delete;
  virtual ~SparseSource() = default;

  [[nodiscard]] virtual Index rows() const = 0;
  [[nodiscard]] virtual Index cols() const = 0;
  [[nodiscard]] virtual ColumnSummary summary(const Call& call) const = 0;

  /// One copy of the data as (X - shift - shift_low) diag(factor), with any weights, or of its transpose.
  /// `shift_low` and `factor` may be null.
  [[nodiscard]] virtual SparseRows centred(const double* shift, const double* shift_low, const double* factor,
                                           bool transposed) const = 0;
};

/// A user's sparse matrix for the length of a call. Construction proves every entry finite.
///
/// Subtracting a mean after multiplying would cancel if the mean were large next to the spread. That takes a column
/// that is mostly stored, so such columns count as full and are centred entry by entry, which at most doubles them.
template <SparseInput Data>
class SparseMatrixSource final : public SparseSource {
 public:
  /// `width` is what a fitted model expects, or 0 for a fit. To a model, a compile-time vector is one sample.
  SparseMatrixSource(const Data& data, Index width, const Weights* weights, const Call& call)
      : stored_(data), flipped_(Data::IsVectorAtCompileTime != 0 && width > 0 && (width == 1) == (data.cols() != 1)) {
    if (width > 0) check_width(cols(), width, call);
    if (std::max(rows(), cols()) > std::numeric_limits<std::int32_t>::max()) {
      call.fail<InvalidData>("the sparse input is ", rows(), " x ", cols(), "; each side must be below 2^31");
    }
    roots_ = weights != nullptr ? weights->roots(rows(), call) : Vector<double>::Ones(rows());
    Vector<double> stored_weight = Vector<double>::Zero(cols());
    for_each_entry([&](Index i, Index j, double value) {
      if (!is_finite(value)) reject_cell(i, j, value, call);
      stored_weight(j) += roots_(i) * roots_(i);
    });
    is_full_ = stored_weight.array() > roots_.squaredNorm() / 2;
    for (Index j = 0; j < cols(); ++j) {
      if (is_full_(j)) full_.push_back(j);
    }
  }

  [[nodiscard]] Index rows() const override { return flipped_ ? stored_.cols() : stored_.rows(); }
  [[nodiscard]] Index cols() const override { return flipped_ ? stored_.rows() : stored_.cols(); }

  [[nodiscard]] ColumnSummary summary(const Call& call) const override {
    ColumnSummary summary{0, Vector<double>::Zero(cols()), Vector<double>::Zero(cols()), Vector<double>::Zero(cols())};
    for (Index i = 0; i < rows(); ++i) summary.count_row(roots_(i));
    if (!full_.empty()) {
      const Index origin = std::max_element(roots_.data(), roots_.data() + rows()) - roots_.data();
      for_each_entry([&](Index i, Index j, double value) {
        if (i == origin && is_full_(j)) summary.mean(j) = value;
      });
    }
    Vector<double> sums = Vector<double>::Zero(cols());
    for_each_entry([&](Index i, Index j, double value) {
      const double deviation = roots_(i) * (value - summary.mean(j));
      sums(j) += roots_(i) * deviation;
      summary.squares(j) += deviation * deviation;
    });
    if (!all_finite(summary.squares)) reject_overflow(call);
    summary.centre_sums(sums);
    return summary;
  }

  [[nodiscard]] SparseRows centred(const double* shift, const double* shift_low, const double* factor,
                                   bool transposed) const override {
    const auto column_value = [&](Index j, double value, bool subtract) {
      if (subtract) value = difference(value, shift[j]) - (shift_low != nullptr ? shift_low[j] : 0);
      return factor != nullptr ? value * factor[j] : value;
    };
    SparseRows t{{}, {}, {}, roots_, Vector<double>(cols())};
    for (Index j = 0; j < cols(); ++j) t.v(j) = is_full_(j) ? 0 : -column_value(j, 0, true);
    if (transposed) std::swap(t.u, t.v);
    t.starts.setZero(t.rows() + 1);
    for_each_entry([&](Index i, Index j, double /*value*/) { ++t.starts((transposed ? j : i) + 1); });
    for (Index i = 0; i < t.rows(); ++i) t.starts(i + 1) += t.starts(i);
    t.columns.resize(t.starts(t.rows()));
    t.values.resize(t.columns.size());
    prefer_huge_pages(t.columns.data(), t.columns.size());
    prefer_huge_pages(t.values.data(), t.values.size());
    Vector<Index> next = t.starts;
    for_each_entry([&](Index i, Index j, double value) {
      const Index place = next(transposed ? j : i)++;
      t.columns(place) = static_cast<std::int32_t>(transposed ? i : j);
      t.values(place) = roots_(i) * column_value(j, value, is_full_(j));
    });
    return t;
  }

 private:
  using Stored = std::conditional_t < requires(Data matrix) { matrix.outerIndexPtr(); }
  , const Data&, typename Data::PlainObject > ;

  /// Visits (row, column, value) in the order of storage, with the zeros of full columns too.
  template <class Visit>
  void for_each_entry(const Visit& visit) const {
    using Matrix = std::remove_cvref_t<Stored>;
    const bool by_row = (Matrix::IsRowMajor != 0) != flipped_;
    for (Index outer = 0; outer < stored_.outerSize(); ++outer) {
      const auto emit = [&](Index inner, double value) {
        visit(by_row ? outer : inner, by_row ? inner : outer, value);
      };
      const Index required = by_row ? std::ssize(full_) : !full_.empty() && is_full_(outer) ? rows() : 0;
      const auto inner_of = [&](Index k) { return by_row ? full_[static_cast<std::size_t>(k)] : k; };
      Index k = 0;
      for (typename Matrix::InnerIterator entry(stored_, outer); entry; ++entry) {
        for (; k < required && inner_of(k) <= entry.index(); ++k) {
          if (inner_of(k) < entry.index()) emit(inner_of(k), 0);
        }
        emit(entry.index(), static_cast<double>(entry.value()));
      }
      for (; k < required; ++k) emit(inner_of(k), 0);
    }
  }

  Stored stored_;
  bool flipped_;
  Vector<double> roots_;
  Eigen::Array<bool, Eigen::Dynamic, 1> is_full_;
  std::vector<Index> full_;
};

}  // namespace detail
}  // namespace lowdim
