#pragma once

// The way from data or moments to principal directions, for every estimator that needs them.

#include <algorithm>
#include <cmath>
#include <utility>

#include "lowdim/detail/covariance/choice.hpp"
#include "lowdim/detail/data/standardization.hpp"
#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/moments.hpp"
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
};

/// Translates between what an estimator wants, in terms of variances, and the eigenvalues that routes see.
class ComponentRequest {
 public:
  ComponentRequest(const Wanted& wanted, const Standardization& data, const Precision& precision, const Call& call)
      : wanted_(wanted), data_(data), precision_(precision), call_(call) {
    if (!wanted.choose && wanted.count != 0) check(wanted.count, "n_components is ");
  }

  [[nodiscard]] bool needs_all() const { return wanted_.choose && !wanted_.values_needed; }

  /// The `PairsNeeded` of a route.
  Index operator()(const Vector<double>& known) const {
    Index count = wanted_.count > 0 ? wanted_.count : data_.most_variances;
    if (wanted_.values_needed) count = wanted_.values_needed(spectrum(known));
    return std::clamp<Index>(count, 1, data_.most_variances);
  }

  [[nodiscard]] Spectrum spectrum(const Vector<double>& eigenvalues) const {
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

  [[nodiscard]] Index choose(const Spectrum& spectrum) const {
    if (!wanted_.choose) return wanted_.count > 0 ? wanted_.count : data_.most_variances;
    const Index count = wanted_.choose(spectrum);
    check(count, "the rule for n_components chose ");
    return count;
  }

 private:
  void check(Index count, const char* what) const {
    const Index most = std::min(data_.count, data_.mean.size());
    if (count < 1 || count > most) {
      call_.fail<InvalidOption>(what, count, ", but ", data_.count, " rows of ", data_.mean.size(),
                                " columns allow 1 to ", most);
    }
  }

  const Wanted& wanted_;
  const Standardization& data_;
  Precision precision_;
  const Call& call_;
};

/// Fills the first `rank` directions from eigenvectors U of the Gram matrix: W = TᵀUΛ^(-1/2). Dividing by a small
/// eigenvalue magnifies rounding along the earlier directions, so returns how many are orthonormal as they stand.
template <Real Scalar>
Index directions_from_gram(Matrix<Scalar>& directions, const TallMatrix<Scalar>& t_transposed, const Eigenpairs& pairs,
                           Index rank, const FitContext& context) {
  if (rank == 0) return 0;
  const Vector<double> factor = pairs.values.head(rank).cwiseSqrt().cwiseInverse();
  const MatrixView scaled = MatrixView(pairs.vectors).col_range({0, rank}).scaled(factor.data());
  const auto tick = [&](double fraction) { context.tick("directions", fraction); };
  t_transposed.project(into(directions.leftCols(rank)), scaled, tick);
  Matrix<double> overlaps(rank, rank);
  cross_product<Scalar>(into(overlaps), directions.leftCols(rank));
  constexpr double tolerance = sizeof(Scalar) == 8 ? 1e-13 : 5e-7;
  for (Index i = 0; i < rank; ++i) {
    for (Index j = 0; j <= i; ++j) {
      if (std::abs(overlaps(i, j) - (i == j ? 1 : 0)) > tolerance) return i;
    }
  }
  return rank;
}

/// Builds the result from a route's eigenpairs. `gram_side` is Tᵀ if they are the Gram matrix's, else null.
template <Real Scalar>
Decomposition<Scalar> assemble(const Eigenpairs& pairs, const TallMatrix<Scalar>* gram_side,
                               const ComponentRequest& request, Standardization& data, FitContext& context) {
  Spectrum spectrum = request.spectrum(pairs.values);
  const Index cols = spectrum.n_features;
  const Index count = request.choose(spectrum);
  const Index rank = std::min({count, spectrum.rank(), pairs.vectors.cols()});
  Matrix<Scalar> directions = allocate<Scalar>(cols, count);
  Index orthonormal = rank;
  Index filled = rank;
  if (gram_side != nullptr) {
    orthonormal = directions_from_gram(directions, *gram_side, pairs, rank, context);
  } else {
    orthonormal = filled = std::min(count, pairs.vectors.cols());
    directions.leftCols(filled) = pairs.vectors.leftCols(filled).template cast<Scalar>();
    // A constant column's weights are rounding errors, which are larger in a small component.
    for (Index j = 0; j < cols; ++j) {
      if (data.factor(j) != 0) continue;
      for (Index i = 0; i < rank; ++i) {
        if (std::abs(std::exchange(directions(j, i), Scalar{0})) > 50 * Eigen::NumTraits<Scalar>::epsilon())
          orthonormal = std::min(orthonormal, i);
      }
    }
  }
  directions.rightCols(count - filled).setZero();
  Random random(context.seed);
  orthonormalize(directions, {orthonormal, count - orthonormal}, random);
  parallel_ranges(count, 1, 2 * work_per_value * volume(cols, count), [&](Range range) {
    auto direction = directions.col(range.start);
    fix_signs(direction);
  });
  if (rank < count) {
    context.note(Note::Kind::lost_rank, rank,
                 concat("the data has rank ", rank, ", so later components have no variance"));
  }
  Vector<double> later_shares;
  if (!spectrum.complete) later_shares = pairs.later * powers_of(spectrum.share(data.unit));
  return {std::move(data.mean),
          std::move(data.scale),
          std::move(directions),
          std::move(spectrum),
          std::move(data.column_variances),
          std::move(later_shares)};
}

/// From the standardised data, or on the Gram side its transpose, to the result.
template <Real Scalar>
Decomposition<Scalar> decompose_tall(const TallMatrix<Scalar>& t, bool gram_side, Standardization& data,
                                     const Wanted& wanted, FitContext& context) {
  const ComponentRequest request(wanted, data, precision_of<Scalar>, context);
  const Eigenpairs pairs = solve_by_route<Scalar>({t, request, context}, gram_side, request.needs_all());
  return assemble<Scalar>(pairs, gram_side ? &t : nullptr, request, data, context);
}

/// The leading principal directions of the rows of `source`. A `wanted.count` of zero means all that can have variance.
template <Real Scalar>
Decomposition<Scalar> decompose(const RowSource& source, Preprocessing steps, const Wanted& wanted,
                                FitContext& context) {
  if (const MatrixView* whole = source.whole()) context.check_shape(whole->rows(), whole->cols());
  context.tick("means", 0);
  Standardization data = standardization_for<Scalar>(summarize_columns(source, context), steps, context);
  const StandardizedSource t(source, data);
  const Index rows = t.whole() != nullptr ? t.whole()->rows() : data.count;
  if (!takes_gram_side(rows, t.cols(), t.whole() != nullptr, context)) {
    return decompose_tall<Scalar>(DenseTallMatrix<Scalar>(t, rows), false, data, wanted, context);
  }
  const MatrixSource transposed(t.whole()->transposed());
  return decompose_tall<Scalar>(DenseTallMatrix<Scalar>(transposed, t.cols()), true, data, wanted, context);
}

/// The same from moments. There is no second pass, so components below 1e-4 of the largest in standard deviation
/// are noted as unresolved.
template <Real Scalar>
Decomposition<Scalar> decompose(const Scatter& scatter, Preprocessing steps, const Wanted& wanted,
                                FitContext& context) {
  context.check_solver({Solver::covariance}, "needs the rows, which moments do not keep");
  Standardization data = standardization_for<Scalar>(scatter.columns(), steps, context);
  const ComponentRequest request(wanted, data, precision_of<Scalar>, context);
  context.report.solver = Solver::covariance;
  context.tick("eigenpairs", 0);
  Matrix<double> lower = scatter.lower();
  const Vector<double>& mean = scatter.columns().mean;
  for (Index j = 0; j < lower.cols(); ++j) {
    const Index below = lower.rows() - j;
    if (!steps.center) lower.col(j).tail(below) += scatter.columns().weight * mean(j) * mean.tail(below);
    lower.col(j).tail(below).array() *= data.factor.tail(below).array();
    lower.col(j).tail(below) *= data.factor(j);
  }
  Eigenpairs pairs = leading_eigenpairs(std::move(lower), request, precision_of<double>, context);
  const double largest = pairs.values(0);
  pairs.values.tail(pairs.values.size() - count_above(pairs.values, precision_of<double>.rounding * largest)).setZero();
  Decomposition<Scalar> result = assemble<Scalar>(pairs, nullptr, request, data, context);
  const Index resolved = count_above(pairs.values, 0.99e-8 * largest);
  if (resolved < std::min(result.directions.cols(), data.most_rank)) {
    context.note(Note::Kind::unresolved, resolved,
                 concat("only the first ", resolved,
                        " components are resolved: moments cannot measure a standard deviation below 1e-4 of the "
                        "largest; fit the rows to get the others"));
  }
  return result;
}

}  // namespace lowdim::detail
