#pragma once

// The same rows in the forms that a fit takes.

#include <Eigen/SparseCore>
#include <algorithm>
#include <vector>

#include "lowdim/batches.hpp"
#include "lowdim/detail/base/random.hpp"

namespace lowdim::test {

/// A dense or sparse X in batches of `height` rows. `passes`, if given, counts them.
template <class Stored>
Batches in_batches(const Stored& X, Index height, int* passes = nullptr) {
  return {X.cols(), [&X, height, passes](const Batches::Sink& take) {
            if (passes != nullptr) ++*passes;
            for (Index start = 0; start < X.rows(); start += height)
              take(X.middleRows(start, std::min(height, X.rows() - start)));
          }};
}

/// Sparse arrays whose indices are shuffled within each line, and in which a third of the entries come as two halves.
template <class Scalar, int Order>
class Shuffled {
 public:
  explicit Shuffled(const Matrix<Scalar>& X) : rows_(X.rows()), cols_(X.cols()) {
    const Eigen::SparseMatrix<Scalar, Order> sorted = X.sparseView();
    detail::Random random(1);
    for (Index line = 0; line < sorted.outerSize(); ++line) {
      for (typename Eigen::SparseMatrix<Scalar, Order>::InnerIterator entry(sorted, line); entry; ++entry) {
        const int parts = random.below(3) == 0 ? 2 : 1;
        for (int part = 0; part < parts; ++part) {
          indices_.push_back(static_cast<int>(entry.index()));
          values_.push_back(entry.value() / static_cast<Scalar>(parts));
          const auto other = static_cast<std::size_t>(starts_.back() +
                                                      random.below(static_cast<int>(values_.size()) - starts_.back()));
          std::swap(indices_.back(), indices_[other]);
          std::swap(values_.back(), values_[other]);
        }
      }
      starts_.push_back(static_cast<int>(values_.size()));
    }
  }

  Eigen::Map<const Eigen::SparseMatrix<Scalar, Order>> operator*() const {
    return {rows_, cols_, starts_.back(), starts_.data(), indices_.data(), values_.data()};
  }

 private:
  Index rows_, cols_;
  std::vector<int> starts_ = {0};
  std::vector<int> indices_;
  std::vector<Scalar> values_;
};

}  // namespace lowdim::test
