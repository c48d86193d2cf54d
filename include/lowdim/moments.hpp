#pragma once

#include <cmath>
#include <optional>
#include <utility>

#include "lowdim/detail/data/scatter.hpp"
#include "lowdim/detail/linalg/eigensolver/symmetric_eigensolver.hpp"

namespace lowdim {
namespace detail {

/// The scatter of `count` rows whose covariance, with the divisor N - 1, is given. An empty mean is zero.
inline Scatter scatter_from_covariance(const MatrixView& covariance, Index count, const MatrixView& mean,
                                       const Call& call) {
  const Index width = covariance.cols();
  Scatter scatter;
  if (covariance.rows() != width)
    call.fail<InvalidData>("the covariance is ", covariance.rows(), " x ", width, "; it must be square");
  scatter.check_width(width, call);
  if (count < 2) call.fail<InvalidData>("the count is ", count, "; a covariance comes from at least 2 rows");
  const Index means = mean.rows() * mean.cols();
  if (means != 0 && means != width)
    call.fail<InvalidData>("the mean has ", means, " values but the covariance has ", width, " columns");
  reject_bad_cells(covariance, call);
  reject_bad_cells(mean, call);

  // A published table is rounded, so its correlations may be a little off a valid matrix.
  constexpr double asymmetry = 1e-6;
  constexpr double negativity = 1e-3;
  Matrix<double> values = to_matrix<double>(covariance);
  Matrix<double> correlations = Matrix<double>::Zero(width, width);
  for (Index j = 0; j < width; ++j) {
    if (values(j, j) < 0)
      call.fail<InvalidData>("the variance of column ", j, " is ", values(j, j), "; it cannot be negative");
    for (Index i = 0; i <= j; ++i) {
      const double bound = std::sqrt(values(i, i)) * std::sqrt(values(j, j));
      if (std::abs(values(i, j) - values(j, i)) > asymmetry * bound) {
        call.fail<InvalidData>("the covariance is not symmetric: entry (", i, ", ", j, ") is ", values(i, j),
                               " and its mirror is ", values(j, i));
      }
      if (std::abs(values(j, i)) > (1 + negativity) * bound) {
        call.fail<InvalidData>("entry (", j, ", ", i, ") is ", values(j, i), ", which makes a correlation above 1");
      }
      if (bound > 0) correlations(j, i) = values(j, i) / bound;
    }
  }
  const double smallest = SymmetricEigensolver<double>(std::move(correlations)).values()(width - 1);
  if (smallest < -negativity) {
    call.fail<InvalidData>("no data has this covariance: its correlations have the eigenvalue ", smallest,
                           "; compute it from complete rows");
  }
  values *= volume(count - 1);
  if (!all_finite(values)) call.fail<InvalidData>("the sum of squares would overflow; rescale the covariance");
  ColumnSummary columns{
      count,        Vector<double>::Zero(width), Vector<double>::Zero(width), values.diagonal(), -1, volume(count),
      volume(count)};
  if (means != 0) copy_to(mean, columns.mean.data(), mean.rows());
  scatter.add_group(columns, values, call);
  return scatter;
}

/// What `Moments` and `PairedMoments` share.
template <Real Scalar>
class MomentsBase {
 public:
  /// The rows seen, without those of weight zero.
  [[nodiscard]] Index n_samples() const { return scatter_.count(); }
  /// Zero until there is a row.
  [[nodiscard]] Index n_features() const { return scatter_.width(); }

  /// Empty until there is a row.
  [[nodiscard]] Vector<Scalar> mean() const { return scatter_.columns().mean.template cast<Scalar>(); }

  /// With the divisor N - 1.
  [[nodiscard]] Matrix<Scalar> covariance() const {
    scatter_.columns().check_enough_rows({"Moments", "covariance"});
    Matrix<double> sum = scatter_.lower();
    mirror_lower(sum);
    return (sum / scatter_.columns().divisor()).template cast<Scalar>();
  }

  /// For estimators.
  [[nodiscard]] const Scatter& scatter() const { return scatter_; }

 protected:
  /// The rows that `batch` holds. A compile-time vector is one row, or a column of rows if the width is 1.
  template <class Data>
  static MatrixView rows_of(const Input<Data>& batch, Index width, const Call& call) {
    const MatrixView view = batch.view();
    if (Data::IsVectorAtCompileTime == 0) return view;
    return batch.samples(width > 0 ? width : view.rows() * view.cols(), call);
  }

  static Vector<double> roots_of(const std::optional<Weights>& weights, Index rows, const Call& call) {
    return weights ? weights->roots(rows, call) : Vector<double>();
  }

  Scatter scatter_;
};

}  // namespace detail

/// The mean and covariance of rows that arrive in batches, for `fit(moments)`. It holds a D x D matrix and sums in
/// double, whatever `Scalar` its accessors return.
template <Real Scalar = double>
class Moments : public detail::MomentsBase<Scalar> {
 public:
  /// The moments of `count` rows with this covariance (divisor N - 1) or correlation matrix. The mean defaults to zero.
  template <DenseInput Covariance, DenseInput Mean = Vector<double>>
  static Moments from_covariance(const Covariance& covariance, Index count, const Mean& mean = {}) {
    Moments moments;
    moments.scatter_ =
        detail::scatter_from_covariance(detail::Input<Covariance>(covariance).view(), count,
                                        detail::Input<Mean>(mean).view(), {"Moments", "from_covariance"});
    return moments;
  }

  /// Adds any number of rows; a compile-time vector is one row. A batch that is refused changes nothing.
  template <DenseInput Data>
  Moments& add(const Data& batch, const std::optional<Weights>& weights = {}) {
    const detail::Call call{"Moments", "add"};
    const detail::Input<Data> input(batch);
    const detail::MatrixView rows = this->rows_of(input, this->n_features(), call);
    this->scatter_.add({rows.weighted(detail::data_or_null(this->roots_of(weights, rows.rows(), call)))}, call);
    return *this;
  }

  /// Adds the rows that `other` has seen.
  Moments& merge(const Moments& other) {
    this->scatter_.merge(other.scatter_, {"Moments", "merge"});
    return *this;
  }

 private:
  friend struct detail::ModelFile;
};

/// The moments of two views of the same samples. `mean`, `covariance` and `n_features` are those of [x, y].
template <Real Scalar = double>
class PairedMoments : public detail::MomentsBase<Scalar> {
 public:
  /// The moments of `count` rows with this covariance of [x, y], whose first `n_x_features` columns are x.
  template <DenseInput Covariance, DenseInput Mean = Vector<double>>
  static PairedMoments from_covariance(const Covariance& covariance, Index count, Index n_x_features,
                                       const Mean& mean = {}) {
    const detail::Call call{"PairedMoments", "from_covariance"};
    PairedMoments moments;
    moments.check_split(n_x_features, covariance.cols() - n_x_features, call);
    moments.scatter_ = detail::scatter_from_covariance(detail::Input<Covariance>(covariance).view(), count,
                                                       detail::Input<Mean>(mean).view(), call);
    moments.n_x_features_ = n_x_features;
    return moments;
  }

  /// Adds any number of rows. A vector X is one row; a vector Y has one value for each row of X, or is X's one row.
  /// A batch that is refused changes nothing.
  template <DenseInput XData, DenseInput YData>
  PairedMoments& add(const XData& X, const YData& Y, const std::optional<Weights>& weights = {}) {
    const detail::Call call{"PairedMoments", "add"};
    const detail::Input<XData> x_input(X);
    const detail::Input<YData> y_input(Y);
    const detail::MatrixView x = this->rows_of(x_input, n_x_features(), call);
    const detail::MatrixView y = this->rows_of(y_input, x.rows() == 1 ? n_y_features() : 1, call);
    check_split(x.cols(), y.cols(), call);
    const Vector<double> roots = this->roots_of(weights, x.rows(), call);
    this->scatter_.add({x.weighted(detail::data_or_null(roots)), y.weighted(detail::data_or_null(roots))}, call);
    if (this->n_samples() > 0) n_x_features_ = x.cols();
    return *this;
  }

  /// Adds the rows that `other` has seen.
  PairedMoments& merge(const PairedMoments& other) {
    const detail::Call call{"PairedMoments", "merge"};
    if (other.n_samples() == 0) return *this;
    check_split(other.n_x_features(), other.n_y_features(), call);
    this->scatter_.merge(other.scatter_, call);
    n_x_features_ = other.n_x_features_;
    return *this;
  }

  /// The columns of each view; zero until there is a row.
  [[nodiscard]] Index n_x_features() const { return n_x_features_; }
  [[nodiscard]] Index n_y_features() const { return this->n_features() - n_x_features_; }

 private:
  friend struct detail::ModelFile;

  void check_split(Index x_cols, Index y_cols, const detail::Call& call) const {
    if (x_cols < 1 || y_cols < 1)
      call.fail<InvalidData>("X has ", x_cols, " columns and Y has ", y_cols, "; each needs at least 1");
    if (this->n_samples() > 0 && (x_cols != n_x_features() || y_cols != n_y_features())) {
      call.fail<InvalidData>("the new X and Y have ", x_cols, " and ", y_cols, " columns but earlier ones had ",
                             n_x_features(), " and ", n_y_features());
    }
  }

  Index n_x_features_ = 0;
};

}  // namespace lowdim
