#pragma once

// The way from data or moments to principal directions, for every estimator that needs them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowdim/detail/covariance/covariance.hpp"
#include "lowdim/detail/covariance/independent_columns.hpp"
#include "lowdim/detail/data/standardization.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct Decomposition {
  Vector<double> mean;                   ///< Zero without centring.
  Vector<double> scale;                  ///< Empty unless standardised.
  Matrix<Scalar> directions;             ///< D x L, orthonormal, with the sign rule applied.
  Spectrum spectrum;                     ///< With the divisor N - 1.
  Vector<double> column_variances = {};  ///< After any standardising.
  /// Estimated power sums of the shares that a partial spectrum lacks; empty if it is complete.
  Vector<double> later_shares = {};
  /// After the Gram route on unweighted rows: its eigenvectors, and each row's share of the total variance.
  Matrix<double> row_vectors = {};
  Vector<double> row_shares = {};
};

/// Translates between what an estimator wants, in terms of variances, and the eigenvalues that routes see.
class ComponentRequest {
 public:
  ComponentRequest(const Wanted& wanted, const Standardization& data, const Precision& precision, const Call& call)
      : wanted_(wanted), data_(data), precision_(precision), call_(call) {
    if (!wanted.choose && wanted.count != 0) check(wanted.count, "n_components is ");
  }

  bool is_rule() const { return static_cast<bool>(wanted_.choose); }
  bool needs_all() const { return wanted_.choose && !wanted_.values_needed; }

  /// The `PairsNeeded` of a route.
  LOWDIM_LAZY Index operator()(const Vector<double>& known) const {
    Index count = wanted_.count > 0 ? wanted_.count : data_.most_variances;
    if (wanted_.values_needed) count = wanted_.values_needed(spectrum(known));
    return std::clamp<Index>(count, 1, data_.most_variances);
  }

  LOWDIM_LAZY Spectrum spectrum(const Vector<double>& eigenvalues) const {
    const Index size = std::min(eigenvalues.size(), data_.most_variances);
    Spectrum result{Vector<double>::Zero(size),
                    data_.count,
                    data_.mean.size(),
                    data_.total_variance,
                    size == data_.most_variances,
                    std::max(1e-12, 5 * precision_.rounding),
                    data_.sample_size};
    // Values that were found in different passes can be out of order by their rounding.
    for (Index i = 0; i < std::min(size, data_.most_rank) && eigenvalues(i) > precision_.null * eigenvalues(0); ++i) {
      const double variance = eigenvalues(i) * data_.unit;
      result.values(i) = i == 0 ? variance : std::min(variance, result.values(i - 1));
    }
    return result;
  }

  LOWDIM_LAZY Index choose(const Spectrum& spectrum) const {
    if (!wanted_.choose) return wanted_.count > 0 ? wanted_.count : data_.most_variances;
    const Index count = wanted_.choose(spectrum);
    check(count, "the rule for n_components chose ");
    return count;
  }

 private:
  LOWDIM_LAZY void check(Index count, const char* what) const {
    const Index most = std::min(data_.count, data_.mean.size());
    if (count < 1 || count > most)
      call_.fail<InvalidOption>(what, count, ", but ", data_.count, " rows of ", data_.mean.size(),
                                " columns allow 1 to ", most);
  }

  const Wanted& wanted_;
  const Standardization& data_;
  Precision precision_;
  const Call& call_;
};

/// Directions from the Gram side are divided by small eigenvalues, which magnifies their rounding along the earlier
/// ones. This counts how many of the first `rank` are orthonormal as they stand.
template <Real Scalar>
Index count_orthonormal(const Matrix<Scalar>& directions, Index rank) {
  Matrix<double> overlaps(rank, rank);
  cross_product<Scalar>(into(overlaps), MatrixView(directions).col_range({0, rank}));
  constexpr double tolerance = sizeof(Scalar) == 8 ? 1e-13 : 5e-7;
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (std::abs(overlaps(i, j) - (i == j ? 1 : 0)) > tolerance) return i;
    }
  }
  return rank;
}

/// Builds the result from a route's eigenpairs, whose vectors get the directions' signs. `to_features` writes as many
/// leading directions as its target has columns.
template <Real Scalar>
Decomposition<Scalar> assemble(FunctionRef<void(const Target<Scalar>&)> to_features, Axes& pairs,
                               const ComponentRequest& request, Standardization& data, FitContext& context) {
  Spectrum spectrum = request.spectrum(pairs.values);
  const Index cols = spectrum.n_features;
  spectrum.n_independent = count_above(data.column_variances, 0);
  // A model that keeps every direction can do this later, if a rule ever asks.
  if (!pairs.gram_side && pairs.vectors.cols() == cols && has_dependent_columns(spectrum) &&
      (request.is_rule() || request.choose(spectrum) < cols))
    leave_out_dependent_columns(spectrum, pairs.vectors, data.column_variances);
  const Index count = request.choose(spectrum);
  const Index rank = std::min({count, spectrum.rank(), pairs.vectors.cols()});
  Matrix<Scalar> directions = allocate<Scalar>(cols, count);
  const Index filled = pairs.gram_side ? rank : std::min(count, pairs.vectors.cols());
  if (filled > 0) to_features(into(directions).block({0, cols}, {0, filled}));
  Index orthonormal = pairs.gram_side ? count_orthonormal(directions, rank) : filled;
  if (!pairs.gram_side) {
    // A constant column's weights are rounding errors, which are larger in a small component.
    for (Index j = 0; j < cols; ++j) {
      if (data.factor(j) != 0) continue;
      for (Index i = 0; i < rank; ++i) {
        if (std::abs(std::exchange(directions(j, i), Scalar{0})) > 50 * Eigen::NumTraits<Scalar>::epsilon())
          orthonormal = std::min(orthonormal, i);
      }
    }
  }
  std::fill(directions.data() + filled * cols, directions.data() + directions.size(), Scalar{0});
  Random random(context.seed);
  orthonormalize(directions, {orthonormal, count - orthonormal}, random);
  parallel_ranges(count, 1, 2 * work_per_value * product_of(cols, count), [&](Range range) {
    Scalar* direction = &directions(0, range.start);
    if (!points_backwards(Vector<Scalar>::Map(static_cast<const Scalar*>(direction), cols))) return;
    scale_values(direction, cols, Scalar{-1});
    if (pairs.gram_side && range.start < filled)
      scale_values(&pairs.vectors(0, range.start), pairs.vectors.rows(), -1.0);
  });
  if (rank < count)
    context.note(Note::Kind::lost_rank, rank,
                 concat("the data has rank ", rank, ", so later components have no variance"));
  Vector<double> later_shares(spectrum.complete ? 0 : 3);
  const PowerSums later = pairs.later.scaled(spectrum.share(data.unit));
  if (!spectrum.complete)
    std::copy_n(std::array{later.first, later.second, later.third}.data(), 3, later_shares.data());
  return {std::move(data.mean),
          std::move(data.scale),
          std::move(directions),
          std::move(spectrum),
          std::move(data.column_variances),
          std::move(later_shares)};
}

/// The leading principal directions of any data. A `wanted.count` of zero means all that can have variance.
///
/// Moments allow no second pass, so their components below 1e-4 of the largest in standard deviation are noted as
/// unresolved.
template <Real Scalar>
Decomposition<Scalar> decompose(const Data& raw, Preprocessing steps, const Wanted& wanted, FitContext& context) {
  Standardization data = standardization_for<Scalar>(raw.summary(context), steps, context);
  const ComponentRequest request(wanted, data, precision_of<Scalar>, context);
  Covariance<Scalar> covariance(data.apply(raw), data.count, context);
  Axes pairs = covariance.axes(request, request.needs_all(), wanted.share * data.total_variance / data.unit);
  const double largest = pairs.values(0);
  for (Index i = 0; !raw.has_rows() && i < pairs.values.size(); ++i) {
    if (pairs.values(i) <= precision_of<double>.rounding * largest) pairs.values(i) = 0;
  }
  const auto to_features = [&](const Target<Scalar>& out) { covariance.to_features(out, pairs); };
  Decomposition<Scalar> result = assemble<Scalar>(to_features, pairs, request, data, context);
  if (pairs.diagonal.size() > 0 && raw.whole() != nullptr && raw.whole()->roots() == nullptr) {
    result.row_vectors = std::move(pairs.vectors);
    result.row_shares = std::move(pairs.diagonal);
    scale_values(result.row_shares.data(), result.row_shares.size(), result.spectrum.share(data.unit));
  }
  const Index resolved = count_above(pairs.values, 0.99e-8 * largest);
  if (!raw.has_rows() && resolved < std::min(result.directions.cols(), data.most_rank))
    context.note(Note::Kind::unresolved, resolved,
                 concat("only the first ", resolved,
                        " components are resolved: moments cannot measure a standard deviation below 1e-4 of the "
                        "largest; fit the rows to get the others"));
  return result;
}

}  // namespace lowdim::detail
