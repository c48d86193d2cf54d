#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "lowdim/compute/product.hpp"
#include "lowdim/core/column_summary.hpp"

namespace lowdim {
namespace detail {

/// The count, mean and scatter matrix Σ (x - mean)(x - mean)ᵀ of rows that arrive in groups.
///
/// Joining groups of a and b rows adds their scatters and ab / (a + b) δδᵀ, where δ is the difference of their
/// means (Chan, Golub and LeVeque). These terms of rank one, and the rows of small batches, wait in a buffer so that
/// the D x D matrix is updated by products and not once a row.
class Scatter {
 public:
  [[nodiscard]] Index count() const { return columns_.count; }
  [[nodiscard]] Index width() const { return columns_.mean.size(); }
  [[nodiscard]] const ColumnSummary& columns() const { return columns_; }

  /// The lower triangle of the scatter matrix.
  [[nodiscard]] Matrix<double> lower() const {
    Matrix<double> sum = settled_;
    add_waiting_to(sum);
    return sum;
  }

  void add(const MatrixView& rows, const Call& call) {
    if (rows.rows() == 0) return;
    check_width(rows.cols(), call);
    const ColumnSummary batch = summarize_columns(MatrixSource(rows), call);
    ColumnSummary joined = prepare_join(batch, call);
    const MatrixView centred = rows.shifted(batch.mean.data(), batch.mean_low.data());
    if (n_waiting_ + rows.rows() >= buffer_rows) {
      cross_product<double>(into(settled_), centred, {.accumulate = true});
    } else if (rows.rows() > 1) {
      copy_to(centred.transposed(), &waiting_(0, n_waiting_), rows.cols());
      n_waiting_ += rows.rows();
    }
    finish_join(batch, std::move(joined));
  }

  void merge(const Scatter& other, const Call& call) {
    if (other.count() == 0) return;
    check_width(other.width(), call);
    add_group(other.columns_, other.lower(), call);
  }

  /// Joins a group that is known by its summary and the lower triangle of its scatter matrix.
  void add_group(const ColumnSummary& group, const Matrix<double>& lower, const Call& call) {
    ColumnSummary joined = prepare_join(group, call);
    settled_ += lower;
    finish_join(group, std::move(joined));
  }

 private:
  static constexpr Index buffer_rows = 96;
  static constexpr Index most_columns = 20'000;

  void check_width(Index cols, const Call& call) const {
    if (count() > 0 && cols != width())
      call.fail<InvalidData>("the new rows have ", cols, " columns but earlier ones had ", width());
    if (cols < 1 || cols > most_columns) {
      call.fail<InvalidData>("the rows have ", cols, " columns; moments hold a D x D matrix, and take 1 to ",
                             most_columns);
    }
  }

  void add_waiting_to(Matrix<double>& sum) const {
    if (n_waiting_ > 0)
      cross_product<double>(into(sum), waiting_.leftCols(n_waiting_).transpose(), {.accumulate = true});
  }

  [[nodiscard]] double mean_difference(const ColumnSummary& group, Index j) const {
    return (group.mean(j) - columns_.mean(j)) + (group.mean_low(j) - columns_.mean_low(j));
  }

  [[nodiscard]] double join_weight(const ColumnSummary& group) const {
    return volume(count(), group.count) / volume(count() + group.count);
  }

  /// Does all that can fail, changing nothing that shows, and returns the summary after the join.
  ColumnSummary prepare_join(const ColumnSummary& group, const Call& call) {
    if (count() == 0) {
      settled_ = Matrix<double>::Zero(group.mean.size(), group.mean.size());
      waiting_ = Matrix<double>(group.mean.size(), buffer_rows);
      return group;
    }
    if (group.count > std::numeric_limits<Index>::max() - count())
      call.fail<InvalidData>("the count of rows would overflow");
    ColumnSummary joined = columns_;
    joined.count += group.count;
    joined.vanishing = std::max(joined.vanishing, group.vanishing);
    const double weight = join_weight(group);
    for (Index j = 0; j < width(); ++j) {
      const double difference = mean_difference(group, j);
      joined.move_mean(j, difference * (volume(group.count) / volume(joined.count)));
      joined.squares(j) += group.squares(j) + weight * difference * difference;
      if (difference != 0 && joined.squares(j) == 0) joined.vanishing = j;
    }
    if (!all_finite(joined.squares)) call.fail<InvalidData>("the sum of squares would overflow; rescale the data");
    if (n_waiting_ == buffer_rows) {
      add_waiting_to(settled_);
      n_waiting_ = 0;
    }
    return joined;
  }

  void finish_join(const ColumnSummary& group, ColumnSummary joined) {
    if (count() > 0) {
      const double root_weight = std::sqrt(join_weight(group));
      for (Index j = 0; j < width(); ++j) waiting_(j, n_waiting_) = root_weight * mean_difference(group, j);
      ++n_waiting_;
    }
    columns_ = std::move(joined);
  }

  ColumnSummary columns_;
  Matrix<double> settled_;  ///< Only the lower triangle means anything.
  Matrix<double> waiting_;  ///< Columns w, each owing wwᵀ to the scatter.
  Index n_waiting_ = 0;
};

}  // namespace detail

/// The mean and covariance of rows that arrive in batches, for `fit(moments)`. It holds a D x D matrix and sums in
/// double, whatever `Scalar` its accessors return.
template <Real Scalar = double>
class Moments {
 public:
  /// Adds any number of rows; a compile-time vector is one row. A batch that is refused changes nothing.
  template <DenseInput Data>
  Moments& add(const Data& batch) {
    const detail::Call call{"Moments", "add"};
    const detail::Input<Data> input(batch);
    const bool one_sample = Data::IsVectorAtCompileTime != 0;
    scatter_.add(one_sample ? input.samples(n_samples() > 0 ? n_features() : batch.size(), call) : input.view(), call);
    return *this;
  }

  /// Adds the rows that `other` has seen.
  Moments& merge(const Moments& other) {
    scatter_.merge(other.scatter_, {"Moments", "merge"});
    return *this;
  }

  [[nodiscard]] Index n_samples() const { return scatter_.count(); }
  [[nodiscard]] Index n_features() const { return scatter_.width(); }

  /// Empty until there is a row.
  [[nodiscard]] Vector<Scalar> mean() const { return scatter_.columns().mean.template cast<Scalar>(); }

  /// With the divisor N - 1.
  [[nodiscard]] Matrix<Scalar> covariance() const {
    if (n_samples() < 2)
      detail::Call{"Moments", "covariance"}.fail<InvalidData>("it needs 2 rows and has ", n_samples(), "; add more");
    Matrix<double> sum = scatter_.lower();
    detail::mirror_lower(sum);
    return (sum / detail::volume(n_samples() - 1)).template cast<Scalar>();
  }

  /// For estimators.
  [[nodiscard]] const detail::Scatter& scatter() const { return scatter_; }

 private:
  detail::Scatter scatter_;
};

}  // namespace lowdim
