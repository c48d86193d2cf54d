#pragma once

// A decomposition that was found elsewhere. It has no variances of columns, which tells it from a fit's.

#include <algorithm>
#include <cmath>
#include <optional>
#include <utility>

#include "lowdim/detail/covariance/decompose.hpp"

namespace lowdim::detail {

/// A row or a column of `size` finite values, one for each of `what`.
LOWDIM_LAZY Vector<double> given_vector(const MatrixView& values, Index size, const char* name, const char* what,
                                        const Call& call) {
  if (std::min(values.rows(), values.cols()) != 1 || std::max(values.rows(), values.cols()) != size)
    call.fail<InvalidData>(name, " is ", values.rows(), " x ", values.cols(), ", but components has ", size, what,
                           "; give a vector with one value for each");
  Vector<double> result(size);
  copy_to(values.cols() == 1 ? values : values.transposed(), result.data(), size);
  for (Index i = 0; i < size; ++i) {
    if (!is_finite(result(i)))
      call.fail<InvalidData>("value ", i, " of ", name, " is ", result(i), "; it must be finite");
  }
  return result;
}

/// The largest entry of WᵀW - I, after checking that rounding to float can explain it.
template <Real Scalar>
double skew_of(const Matrix<Scalar>& directions, const Call& call) {
  constexpr double tolerance = 1e-4;  // A decomposition in float is off by some hundred roundings.
  for (Index i = 0; i < directions.size(); ++i) {
    if (!is_finite(directions(i)))
      call.fail<InvalidData>("row ", i % directions.rows(), ", column ", i / directions.rows(),
                             " of components is not finite");
  }
  Matrix<double> overlaps(directions.cols(), directions.cols());
  cross_product<double>(into(overlaps), directions);
  double skew = 0;
  for (Index i = 0; i < overlaps.rows(); ++i) {
    for (Index j = i; j >= 0; --j) {
      const double error = std::abs(overlaps(i, j) - (i == j ? 1 : 0));
      if (!is_finite(error) || error > tolerance)
        call.fail<InvalidData>("the components are not orthonormal: columns ", j, " and ", i,
                               " have the inner product ", overlaps(i, j),
                               "; give unit directions, without any scaling or whitening, in at least float precision");
      skew = std::max(skew, error);
    }
  }
  return skew;
}

/// The spectrum of given variances. Its total is zero if that is not given and does not follow.
LOWDIM_LAZY Spectrum given_spectrum(Vector<double> values, Index samples, Index cols, std::optional<double> total,
                                    const Call& call) {
  constexpr double rounding = 1e-4;  // Of sums in float.
  for (Index l = 0; l < values.size(); ++l) {
    if (values(l) < 0 || (l > 0 && values(l) > (1 + 1e-6) * values(l - 1)))
      call.fail<InvalidData>("value ", l, " of explained_variance is ", values(l),
                             "; variances must not be negative, and come largest first");
    if (l > 0) values(l) = values(l) > precision_of<double>.null * values(0) ? std::min(values(l), values(l - 1)) : 0;
  }
  const double sum = values.sum();
  const Index most = std::min(samples - 1, cols);
  const bool has_all = values.size() >= most || values(values.size() - 1) == 0;
  if (!is_finite(sum)) call.fail<InvalidData>("the sum of explained_variance overflows; rescale it");
  if (total && (!is_finite(*total) || *total < (1 - rounding) * sum || (has_all && *total > (1 + rounding) * sum)))
    call.fail<InvalidData>("total_variance is ", *total, ", but explained_variance adds up to ", sum,
                           has_all ? " and lacks none" : "",
                           "; give the sum of the columns' variances, after any scaling and with the divisor N - 1");
  const bool complete = has_all || (total && *total <= (1 + 1e-12) * sum);
  Spectrum spectrum{Vector<double>::Zero(std::max(values.size(), complete ? most : 0)), samples, cols,
                    complete ? sum : total.value_or(0), complete};
  std::copy_n(values.data(), values.size(), spectrum.values.data());
  return spectrum;
}

/// The arguments are those of `PCA::from_components`. An empty `scale` is none.
template <Real Scalar>
Decomposition<Scalar> given_decomposition(const MatrixView& mean, const MatrixView& components,
                                          const MatrixView& variances, Index samples, const MatrixView& scale,
                                          std::optional<double> total, const Call& call) {
  const Index cols = components.rows();
  const Index count = components.cols();
  if (count > cols && cols > 0 && mean.rows() * mean.cols() == count)
    call.fail<InvalidData>("components is ", cols, " x ", count,
                           ", but directions are columns here; give its transpose");
  if (count < 1 || count > cols)
    call.fail<InvalidData>("components is ", cols, " x ", count, "; it must be D x L, with L from 1 to D");
  if (samples < std::max<Index>(2, count))
    call.fail<InvalidData>("n_samples is ", samples, "; ", count, " components come from at least ",
                           std::max<Index>(2, count), " rows");
  Decomposition<Scalar> result;
  result.mean = given_vector(mean, cols, "mean", " rows", call);
  if (scale.rows() > 0 && scale.cols() > 0) result.scale = given_vector(scale, cols, "scale", " rows", call);
  for (Index j = 0; j < result.scale.size(); ++j) {
    if (result.scale(j) <= 0)
      call.fail<InvalidData>("value ", j, " of scale is ", result.scale(j),
                             "; it must be above zero, and 1 for a constant column");
    check_range<Scalar>(result.scale(j), call, [&] { return concat("value ", j, " of scale"); });
  }
  result.spectrum = given_spectrum(given_vector(variances, count, "explained_variance", " columns", call), samples,
                                   cols, total, call);
  if (const double largest = result.spectrum.values(0); largest > 0)
    check_range<Scalar>(largest, call, [] { return std::string("the largest variance"); });
  result.directions = to_matrix<Scalar>(components);
  result.spectrum.rounding = std::max(result.spectrum.rounding, 5 * skew_of(result.directions, call));
  return result;
}

}  // namespace lowdim::detail
