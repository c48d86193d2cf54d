#pragma once

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/gaussian/overlaps.hpp"

namespace lowdim::detail {

/// The varying columns of a table in which NaN is missing, ready to be shuffled one by one. Shuffling keeps each
/// column's values and gaps, and destroys only what the columns have in common.
class ShuffledColumns {
 public:
  LOWDIM_LAZY ShuffledColumns(const MatrixView& data, bool standardize, const Call& call)
      : values_(to_matrix<double>(data)) {
    std::vector<double> deviations;
    const std::vector<Index> samples = rows_with_values({data});
    if (length_of(samples) < rows()) values_ = gather_rows(values_, samples);
    for (Index j = 0; j < values_.cols(); ++j) {
      std::vector<Index> gaps = find_gaps(j, samples, call);
      const double deviation = normalize(j, gaps);
      if (deviation == 0) continue;
      values_.col(length_of(deviations)).swap(values_.col(j));
      deviations.push_back(deviation);
      has_gaps_ = has_gaps_ || !gaps.empty();
      gaps_.push_back(std::move(gaps));
    }
    values_.conservativeResize(Eigen::NoChange, length_of(deviations));
    if (standardize || deviations.empty()) return;
    const double largest = *std::max_element(deviations.begin(), deviations.end());
    for (Index j = 0; j < cols(); ++j) values_.col(j) *= deviations[static_cast<std::size_t>(j)] / largest;
    unit_ = largest * largest;
    if (!is_finite(unit_ * as_double(cols())) || unit_ < std::numeric_limits<double>::min())
      call.fail<InvalidData>("a standard deviation is ", largest, ", which cannot be squared; rescale or standardize");
  }

  Index rows() const { return values_.rows(); }
  Index cols() const { return values_.cols(); }

  /// The columns: centred, zero in the gaps, and scaled so that a sum of squares is a variance, in `unit`s.
  const Matrix<double>& values() const { return values_; }
  double unit() const { return unit_; }

  /// The same with each column's values dealt anew among the rows that have one.
  LOWDIM_LAZY Matrix<double> shuffled(std::uint64_t seed) const {
    Random random(seed);
    Matrix<double> result = allocate<double>(rows(), cols());
    for (Index j = 0; j < cols(); ++j) {
      const std::vector<Index>& gaps = gaps_of(j);
      double* column = &result(0, j);
      Index count = 0;
      auto gap = gaps.begin();
      for (Index i = 0; i < rows(); ++i) {
        if (gap != gaps.end() && *gap == i) {
          ++gap;
          continue;
        }
        column[count] = values_(i, j);
        std::swap(column[count], column[random.below(count + 1)]);
        ++count;
      }
      // Any one-to-one placing will do, so the values that lie in gaps move to the free rows at the end.
      std::fill(column + count, column + rows(), 0.0);
      Index free_row = rows();
      auto late_gap = gaps.rbegin();
      for (gap = gaps.begin(); gap != gaps.end() && *gap < count; ++gap) {
        for (--free_row; *late_gap == free_row; --free_row) ++late_gap;
        std::swap(column[*gap], column[free_row]);
      }
    }
    return result;
  }

  /// What to multiply the lower triangle of valuesᵀ values by, so that each entry is an average over the rows that
  /// have both columns. Empty if there are no gaps.
  LOWDIM_LAZY Matrix<double> pairwise_factors() const {
    if (!has_gaps_) return {};
    Matrix<std::uint8_t> present = Matrix<std::uint8_t>::Ones(rows(), cols());
    for (Index j = 0; j < cols(); ++j) {
      for (const Index row : gaps_of(j)) present(row, j) = 0;
    }
    Matrix<double> counts(cols(), cols());
    cross_product<double>(into(counts), present);
    Matrix<double> factors = Matrix<double>::Zero(cols(), cols());
    for (Index j = 0; j < cols(); ++j) {
      for (Index i = j; i < cols(); ++i) {
        if (counts(i, j) > 1) factors(i, j) = std::sqrt((counts(i, i) - 1) * (counts(j, j) - 1)) / (counts(i, j) - 1);
      }
    }
    return factors;
  }

  /// If the gaps follow a design, so that pairs of columns overlap unevenly, a factor model's estimate of what
  /// valuesᵀ values would be without gaps. Otherwise empty.
  LOWDIM_LAZY Matrix<double> completed_products(std::uint64_t seed) const {
    if (!has_gaps_ || cols() > Overlaps::widest) return {};
    const Vector<double> lengths = values_.colwise().norm();
    Matrix<double> holed = values_ * inverse_or_zero(lengths).asDiagonal();
    for (Index j = 0; j < cols(); ++j) {
      for (const Index row : gaps_of(j)) holed(row, j) = std::numeric_limits<double>::quiet_NaN();
    }
    FitContext context({});
    context.seed = seed;
    TrainingSet data(Data(Batch{holed}), {.per_column = true}, context);
    if (!Overlaps(data).uneven) return {};
    complete_covariance(data, separate_ties(cols()), 0, context);
    return data.covariance().matrix().cwiseProduct(outer(lengths, lengths));
  }

 private:
  const std::vector<Index>& gaps_of(Index j) const { return gaps_[static_cast<std::size_t>(j)]; }

  LOWDIM_LAZY std::vector<Index> find_gaps(Index j, const std::vector<Index>& samples, const Call& call) const {
    std::vector<Index> gaps;
    for (Index i = 0; i < rows(); ++i) {
      if (is_finite(values_(i, j))) continue;
      if (!is_nan(values_(i, j)))
        call.fail<InvalidData>("row ", samples[static_cast<std::size_t>(i)], ", ", call.column(j),
                               " is infinite; replace it, by NaN if it is missing");
      gaps.push_back(i);
    }
    return gaps;
  }

  /// Centres a column and gives it unit length. Returns its standard deviation, or zero if it is constant.
  LOWDIM_LAZY double normalize(Index j, const std::vector<Index>& gaps) {
    const double count = as_double(rows() - length_of(gaps));
    if (count < 2) return 0;
    auto column = values_.col(j);
    const auto clear_gaps = [&] {
      for (const Index row : gaps) column(row) = 0;
    };
    clear_gaps();
    const double power = unit_scale(column.cwiseAbs().maxCoeff());
    column *= power;
    for (int pass = 0; pass < 2; ++pass) {
      column.array() -= column.sum() / count;
      clear_gaps();
    }
    const double length = column.norm();
    if (length <= std::sqrt(count) * std::numeric_limits<double>::epsilon()) return 0;
    column /= length;
    return length / std::sqrt(count - 1) / power;
  }

  Matrix<double> values_;
  std::vector<std::vector<Index>> gaps_;  ///< For each column, its missing rows in order.
  bool has_gaps_ = false;
  double unit_ = 1;
};

}  // namespace lowdim::detail
