#pragma once

// One matrix laid out in memory in the ways that a user might have it. The choices are made at run time, so that
// each estimator is compiled for only one dense type and two sparse ones.

#include <Eigen/SparseCore>
#include <limits>
#include <utility>
#include <vector>

#include "lowdim/detail/base/function_ref.hpp"
#include "stress/variations.hpp"

namespace lowdim::test {

/// The dense type: its strides make it column-major, row-major or scattered.
template <class Scalar>
using Strided = Eigen::Map<const Matrix<Scalar>, 0, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

template <class Scalar>
class Laid {
 public:
  Laid(const MatrixXd& X, Index layout)
      : cells_(Vector<Scalar>::Constant(2 * X.size() + X.cols(), std::numeric_limits<Scalar>::infinity())),
        rows_(X.rows()),
        cols_(X.cols()),
        down_(layout == 0   ? 1
              : layout == 1 ? cols_
                            : 2),
        across_(layout == 0   ? rows_
                : layout == 1 ? 1
                              : 2 * rows_ + 1) {
    for (Index i = 0; i < X.size(); ++i) cells_(i % rows_ * down_ + i / rows_ * across_) = static_cast<Scalar>(X(i));
  }
  Strided<Scalar> operator*() const { return rows(0, rows_); }
  [[nodiscard]] Strided<Scalar> rows(Index first, Index count) const {
    return {cells_.data() + first * down_, count, cols_, {across_, down_}};
  }

 private:
  Vector<Scalar> cells_;
  Index rows_, cols_, down_, across_;
};

template <class Scalar, int Order>
using SparseMap = Eigen::Map<const Eigen::SparseMatrix<Scalar, Order>>;

struct SparseLayout {
  bool by_rows = false;
  bool has_gaps = false;  ///< It is not compressed.
  bool has_zeros = false;
  bool has_repeats = false;
  bool is_shuffled = false;
  std::uint64_t seed = 0;
};

template <class Scalar>
class SparseLaid {
 public:
  SparseLaid(const MatrixXd& X, const SparseLayout& layout) : rows_(X.rows()), cols_(X.cols()), layout_(layout) {
    Dice dice(layout.seed);
    const MatrixXd lines = layout.by_rows ? MatrixXd(X.transpose()) : X;
    for (Index line = 0; line < lines.cols(); ++line) add_line(lines.col(line), dice);
  }

  /// Calls `use` with the map.
  template <class Use>
  auto visit(const Use& use) const {
    return layout_.by_rows ? use(map<Eigen::RowMajor>()) : use(map<Eigen::ColMajor>());
  }

 private:
  template <int Order>
  [[nodiscard]] SparseMap<Scalar, Order> map() const {
    return {rows_,
            cols_,
            stored_,
            starts_.data(),
            indices_.data(),
            values_.data(),
            layout_.has_gaps ? counts_.data() : nullptr};
  }

  void add_line(const VectorXd& line, Dice& dice) {
    const std::size_t start = values_.size();
    for (Index i = 0; i < line.size(); ++i) {
      if (line(i) == 0 && !(layout_.has_zeros && dice.one_in(4))) continue;
      // Both splits add up without rounding.
      const double part = !layout_.has_repeats || dice.one_in(2) ? 1 : dice.one_in(2) ? 0.5 : 2;
      add(i, part * line(i));
      if (part != 1) add(i, (1 - part) * line(i));
    }
    const auto count = static_cast<int>(values_.size() - start);
    for (int i = 1; layout_.is_shuffled && i < count; ++i) {
      const std::size_t a = start + static_cast<std::size_t>(i);
      const std::size_t b = start + static_cast<std::size_t>(dice.below(i + 1));
      std::swap(indices_[a], indices_[b]);
      std::swap(values_[a], values_[b]);
    }
    counts_.push_back(count);
    stored_ += count;
    if (layout_.has_gaps && dice.one_in(2)) add(0, std::numeric_limits<double>::infinity());
    starts_.push_back(static_cast<int>(values_.size()));
  }

  void add(Index index, double value) {
    indices_.push_back(static_cast<int>(index));
    values_.push_back(static_cast<Scalar>(value));
  }

  Index rows_, cols_, stored_ = 0;
  SparseLayout layout_;
  std::vector<int> starts_{0}, counts_, indices_;
  std::vector<Scalar> values_;
};

/// Calls `take(first, count)` on runs of uneven length, some of them empty, that cover the rows.
inline void cut_unevenly(Index rows, Dice& dice, detail::FunctionRef<void(Index, Index)> take) {
  const Index longest = 1 + dice.below(rows) + rows / 16;
  for (Index first = 0; first < rows || dice.one_in(4);) {
    const Index count = dice.one_in(6) ? 0 : std::min(rows - first, 1 + dice.below(longest));
    take(first, count);
    first += count;
  }
}

}  // namespace lowdim::test
