#pragma once

#include <algorithm>
#include <cmath>
#include <memory>
#include <utility>

#include "lowdim/detail/data/nearest_correlations.hpp"
#include "lowdim/detail/data/running_scatter.hpp"
#include "lowdim/moments.hpp"

namespace lowdim::detail {

/// Throws unless some data has this covariance, or if `smooth`, gives its lower triangle the nearest correlations that
/// are positive definite. Returns the largest change of a correlation.
LOWDIM_LAZY double settle_correlations(Matrix<double>& covariance, bool smooth, const Call& call) {
  // A published table is rounded, so its correlations may be a little off a valid matrix.
  constexpr double asymmetry = 1e-6;
  constexpr double negativity = 1e-3;
  constexpr double most_smoothed = 10;  // Covariances and variances from different rows can pass 1, but not by so much.
  const Index width = covariance.cols();
  const auto bound = [&](Index i, Index j) { return std::sqrt(covariance(i, i)) * std::sqrt(covariance(j, j)); };
  Matrix<double> correlations = Matrix<double>::Identity(width, width);
  for (Index j = 0; j < width; ++j) {
    if (covariance(j, j) < 0)
      call.fail<InvalidData>("the variance of column ", j, " is ", covariance(j, j), "; it cannot be negative");
    for (Index i = 0; i < j; ++i) {
      const double entry = covariance(j, i);
      if (std::abs(covariance(i, j) - entry) > asymmetry * bound(i, j))
        call.fail<InvalidData>("the covariance is not symmetric: entry (", i, ", ", j, ") is ", covariance(i, j),
                               " and its mirror is ", entry);
      const bool is_mendable = std::abs(entry) <= most_smoothed * bound(i, j);
      if (!is_mendable || (!smooth && std::abs(entry) > (1 + negativity) * bound(i, j)))
        call.fail<InvalidData>("entry (", j, ", ", i, ") is ", entry, ", which makes a correlation above 1",
                               is_mendable ? "; from_smoothed_covariance takes the nearest valid matrix"
                                           : ", and too far above to smooth; check the variances");
      if (bound(i, j) > 0) correlations(j, i) = entry / bound(i, j);
    }
  }
  const Vector<double> values = SymmetricEigensolver<double>(correlations).values();
  if (!smooth && values(width - 1) < -negativity)
    call.fail<InvalidData>(
        "no data has this covariance: its correlations have the eigenvalue ", values(width - 1),
        "; compute it from complete rows, or let from_smoothed_covariance take the nearest valid one");
  if (!smooth || values(width - 1) > precision_of<double>.rounding * values(0)) return 0;
  const Matrix<double> nearest = nearest_correlations(correlations);
  double change = 0;
  for (Index j = 0; j < width; ++j) {
    for (Index i = j + 1; i < width; ++i) {
      change = std::max(change, std::abs(nearest(i, j) - correlations(i, j)));
      covariance(i, j) = nearest(i, j) * bound(i, j);
    }
  }
  return change;
}

/// The scatter of `count` rows whose covariance, with the divisor N - 1, is given. An empty mean is zero.
LOWDIM_LAZY RunningScatter scatter_from_covariance(const MatrixView& covariance, Index count, const MatrixView& mean,
                                                   bool smooth, const Call& call) {
  const Index width = covariance.cols();
  RunningScatter result;
  if (covariance.rows() != width)
    call.fail<InvalidData>("the covariance is ", covariance.rows(), " x ", width, "; it must be square");
  result.scatter.check_width(width, call);
  if (count < 2) call.fail<InvalidData>("the count is ", count, "; a covariance comes from at least 2 rows");
  const Index means = mean.rows() * mean.cols();
  if (means != 0 && means != width)
    call.fail<InvalidData>("the mean has ", means, " values but the covariance has ", width, " columns");
  reject_bad_cells(covariance, call);
  reject_bad_cells(mean, call);

  Matrix<double> values = to_matrix<double>(covariance);
  result.scatter.smoothing = settle_correlations(values, smooth, call);
  values *= as_double(count - 1);
  if (!all_finite(values)) call.fail<InvalidData>("the sum of squares would overflow; rescale the covariance");
  ColumnSummary columns{count,
                        Vector<double>::Zero(width),
                        Vector<double>::Zero(width),
                        values.diagonal(),
                        -1,
                        as_double(count),
                        as_double(count)};
  if (means != 0) copy_to(mean, columns.mean.data(), mean.rows());
  result.add_group(columns, values, {}, call);
  return result;
}

template <Real Scalar>
MomentsBase<Scalar>::MomentsBase(const MomentsBase& other)
    : running_(other.running_ ? std::make_shared<RunningScatter>(*other.running_) : nullptr), x_cols_(other.x_cols_) {}

template <Real Scalar>
const RunningScatter& MomentsBase<Scalar>::running() const {
  static const RunningScatter none{};  // It holds no memory, so it is still whole when the destructors of globals run.
  return running_ ? *running_ : none;
}

template <Real Scalar>
const Scatter& MomentsBase<Scalar>::scatter() const {
  return running().scatter;
}

template <Real Scalar>
RunningScatter& MomentsBase<Scalar>::own() {
  return *(running_ ? running_ : running_ = std::make_shared<RunningScatter>());
}

template <Real Scalar>
Index MomentsBase<Scalar>::n_samples() const {
  return scatter().count();
}

template <Real Scalar>
Index MomentsBase<Scalar>::n_features() const {
  return scatter().width();
}

template <Real Scalar>
Vector<Scalar> MomentsBase<Scalar>::mean() const {
  return scatter().columns().mean.template cast<Scalar>();
}

template <Real Scalar>
Matrix<Scalar> MomentsBase<Scalar>::covariance() const {
  scatter().columns().check_enough_rows({"Moments", "covariance"});
  Matrix<double> sum = scatter().lower();
  mirror_lower(sum);
  return (sum / scatter().columns().divisor()).template cast<Scalar>();
}

template <Real Scalar>
double MomentsBase<Scalar>::sample_size() const {
  return scatter().columns().own_weight > 0 ? scatter().columns().sample_size() : 0;
}

template <Real Scalar>
double MomentsBase<Scalar>::smoothing() const {
  return scatter().smoothing;
}

template <Real Scalar>
void MomentsBase<Scalar>::check_split(Index x_cols, Index y_cols, const Call& call) const {
  if (x_cols < 1 || y_cols < 1)
    call.fail<InvalidData>("X has ", x_cols, " columns and Y has ", y_cols, "; each needs at least 1");
  if (n_samples() > 0 && (x_cols != x_cols_ || x_cols + y_cols != n_features()))
    call.fail<InvalidData>("the new X and Y have ", x_cols, " and ", y_cols, " columns but earlier ones had ", x_cols_,
                           " and ", n_features() - x_cols_);
}

template <Real Scalar>
void MomentsBase<Scalar>::set_covariance(const Rows& covariance, Index count, std::optional<Index> x_cols,
                                         const Rows& mean, bool smooth) {
  const Call call{x_cols ? "PairedMoments" : "Moments", smooth ? "from_smoothed_covariance" : "from_covariance"};
  if (x_cols) check_split(*x_cols, covariance.view().cols() - *x_cols, call);
  own() = scatter_from_covariance(covariance.view(), count, mean.view(), smooth, call);
  x_cols_ = x_cols.value_or(n_features());
}

template <Real Scalar>
void MomentsBase<Scalar>::change_rows(const Rows& x, const Rows* y, const std::optional<Weights>& weights,
                                      bool remove) {
  const Call call{y != nullptr ? "PairedMoments" : "Moments", remove ? "remove" : "add"};
  // A compile-time vector is one row, or a column of rows if the width is 1.
  const auto rows_of = [&](const Rows& given, Index width) {
    return given.is_vector() ? given.samples(width > 0 ? width : given.view().rows() * given.view().cols(), call)
                             : given.view();
  };
  Batch batch{rows_of(x, x_cols())};
  if (y != nullptr) {
    batch.y = rows_of(*y, batch.rows() == 1 ? n_features() - x_cols() : 1);
    check_split(batch.x.cols(), batch.y.cols(), call);
    check_same_rows(batch.rows(), batch.y.rows(), call);
  }
  const Vector<double> roots = weights ? weights->roots(batch.rows(), call) : Vector<double>();
  batch = batch.weighted(data_or_null(roots));
  remove ? own().remove(batch, call) : own().add(batch, call);
  if (batch.rows() > 0) x_cols_ = batch.x.cols();
}

template <Real Scalar>
void MomentsBase<Scalar>::scale_weights(double factor, bool paired) {
  if (!is_finite(factor) || factor < 0 || factor > 1)
    Call{paired ? "PairedMoments" : "Moments", "decay"}.fail<InvalidOption>("the factor is ", factor,
                                                                            "; it must be from 0 to 1, such as 0.999");
  if (n_samples() > 0 && factor < 1) own().decay(factor);
}

template <Real Scalar>
void MomentsBase<Scalar>::add_moments(const MomentsBase& other, bool paired) {
  const Call call{paired ? "PairedMoments" : "Moments", "merge"};
  if (other.n_samples() == 0) return;
  if (paired) check_split(other.x_cols_, other.n_features() - other.x_cols_, call);
  own().add_group(ColumnSummary(other.scatter().columns()), other.scatter().lower(), other.running().record, call);
  own().scatter.smoothing = std::max(smoothing(), other.smoothing());
  x_cols_ = other.x_cols_;
}

}  // namespace lowdim::detail
