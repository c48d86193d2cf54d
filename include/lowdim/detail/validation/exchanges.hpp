#pragma once

// The ways to pair X's rows with Y's that are all equally likely if the views are unrelated.

#include <map>

#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/selection/folds_definitions.hpp"

namespace lowdim::detail {

/// Rows of one group are alike, so groups trade their Y whole. If each has one value of Y, any two may trade. Otherwise
/// only those of one size can, row for row, and if that leaves few ways the rows within each are shuffled too.
class Exchanges {
 public:
  /// Without `labels` each row is a group.
  LOWDIM_LAZY Exchanges(const std::vector<Index>& labels, const MatrixView& y, std::uint64_t seed, const Call& call)
      : rows_(y.rows()), random_(~seed) {
    check_groups(labels, rows_, call);
    const Vector<Index> group = number_groups(indices_of({0, rows_}), labels);
    members_.resize(static_cast<std::size_t>(group.maxCoeff() + 1));
    const Matrix<double> values = labels.empty() ? Matrix<double>() : to_matrix<double>(y.transposed());
    bool varies_within = false;
    for (Index i = 0; i < rows_; ++i) {
      std::vector<Index>& own = members_.data()[group(i)];
      varies_within = varies_within || (!own.empty() && values.col(i) != values.col(own.front()));
      own.push_back(i);
    }
    for (Index g = 0; g < length_of(members_); ++g)
      traders_[varies_within ? length_of(members_.data()[g]) : 0].push_back(g);
    constexpr double fewest_ways = 100;  // Enough for a p-value of 0.01.
    double ways = 1;
    for (const auto& [size, groups] : traders_) {
      for (Index k = 2; k <= length_of(groups) && ways < fewest_ways; ++k) ways *= as_double(k);
    }
    shuffles_within_ = varies_within && ways < fewest_ways;
    for (const std::vector<Index>& own : members_) repeats_rows_ |= !varies_within && own.size() != members_[0].size();
  }

  /// Whether groups of different sizes trade, so that a value of Y may occur more or less often than it really does.
  bool repeats_rows() const { return repeats_rows_; }

  /// For each row of X, the row of Y that it gets.
  LOWDIM_LAZY std::vector<Index> draw() {
    std::vector<Index> source(static_cast<std::size_t>(rows_));
    for (const auto& [size, groups] : traders_) {
      const Vector<Index> order = shuffled_order(length_of(groups), Random(random_.bits()));
      for (Index k = 0; k < order.size(); ++k) {
        const std::vector<Index>& to = members_.data()[groups.data()[k]];
        const std::vector<Index>& from = members_.data()[groups.data()[order(k)]];
        const Vector<Index> within = shuffles_within_ ? shuffled_order(size, Random(random_.bits())) : Vector<Index>();
        for (Index i = 0; i < length_of(to); ++i)
          source.data()[to.data()[i]] = from.data()[size == 0 ? 0 : shuffles_within_ ? within(i) : i];
      }
    }
    return source;
  }

 private:
  Index rows_;
  Random random_;
  std::vector<std::vector<Index>> members_;      ///< The rows of each group.
  std::map<Index, std::vector<Index>> traders_;  ///< The groups of each size, or all under 0 if sizes do not matter.
  bool shuffles_within_ = false;
  bool repeats_rows_ = false;
};

}  // namespace lowdim::detail
