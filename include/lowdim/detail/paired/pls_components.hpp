#pragma once

// The PLS algorithm: Dayal and MacGregor's kernel form, which gives NIPALS's numbers. X is known only by its
// products, and only S = XᵀY is deflated.

#include "lowdim/detail/monitoring/calibration.hpp"
#include "lowdim/detail/monitoring/limits.hpp"
#include "lowdim/detail/paired/leading_direction.hpp"
#include "lowdim/detail/paired/views.hpp"

namespace lowdim::detail {

/// Returns XᵀX V.
using ScatterProduct = FunctionRef<Matrix<double>(const MatrixView& v)>;

struct PLSProblem {
  Matrix<double> cross;  ///< XᵀY.
  Vector<double> x_squares;  ///< ‖x‖² of each column. The rounding in ‖Xr‖² is in proportion to Σ ‖xⱼ‖² rⱼ².
  Vector<double> y_squares;  ///< ‖y‖² of each response.
  double floor = 0;          ///< The least share of Σ ‖xⱼ‖² rⱼ² that a component must keep.
  ScatterProduct apply;
  /// If the rows are at hand: given -B, sets `cross` to Xᵀ(Y - XB) and returns ‖y - Xb‖² of each response.
  FunctionRef<Vector<double>(const Matrix<double>& negated, Matrix<double>& cross)> measure_residual = {};
};

/// With scores T = XR: X ≈ TPᵀ and Y ≈ TQᵀ.
struct PLSComponents {
  Matrix<double> weights;     ///< W, orthonormal.
  Matrix<double> rotations;   ///< R = W(PᵀW)⁻¹.
  Matrix<double> x_loadings;  ///< P.
  Matrix<double> y_loadings;  ///< Q.
  Vector<double> squares;     ///< ‖t‖² of each component.
  Index resolved = 0;         ///< How many leading ones keep `least_resolved_share` of Σ ‖xⱼ‖² rⱼ².
  bool reached_floor = false;
  ResidualSpread spread = {};  ///< Of X - TPᵀ.
  RowStatistics rows = {};     ///< Of all the rows, if the route had them at no cost; else empty.

  Index count() const { return squares.size(); }
  double residual_degrees(double samples) const { return samples - 1 - as_double(count()); }

  LOWDIM_LAZY void resize(const Matrix<double>& cross, Index size) {
    for (Matrix<double>* matrix : {&weights, &rotations, &x_loadings}) matrix->conservativeResize(cross.rows(), size);
    y_loadings.conservativeResize(cross.cols(), size);
    squares.conservativeResize(size);
  }
};

/// Finds components one after another, until there are enough, no covariance is left, or one is below the floor.
class PLSIteration {
 public:
  LOWDIM_LAZY PLSIteration(PLSProblem problem, const FitContext& context)
      : problem_(std::move(problem)),
        context_(context),
        direction_(context.seed),
        y_squares_(problem_.y_squares),
        inverse_lengths_(inverse_or_zero(problem_.x_squares.cwiseSqrt())),
        measured_norms_(cross_norms()),
        peak_squares_(Vector<double>::Zero(y_squares_.size())) {}

  LOWDIM_LAZY PLSComponents run(Index wanted) {
    while (count_ < wanted) {
      context_.tick("components", as_double(count_) / as_double(wanted));
      Matrix<double> weight = next_weight();
      if (weight.isZero(0)) break;
      // Room grows by doubling, since an unset n_components asks for far more than most data gives.
      if (count_ == found_.count()) found_.resize(problem_.cross, std::min(wanted, 2 * count_ + 32));
      found_.reached_floor = !add_component(std::move(weight));
      if (found_.reached_floor) break;
    }
    found_.resize(problem_.cross, count_);
    return std::move(found_);
  }

 private:
  LOWDIM_LAZY MatrixView so_far(const Matrix<double>& columns) const {
    return MatrixView(columns).col_range({0, count_});
  }

  /// target -= A(Bᵀ target) over the components so far. Returns Bᵀ target.
  LOWDIM_LAZY Matrix<double> deflate(Matrix<double>& target, const Matrix<double>& a, const Matrix<double>& b) const {
    if (count_ == 0) return {};
    Matrix<double> parts = product<double>(so_far(b).transposed(), target);
    multiply<double>(into(target), so_far(a), parts, {.alpha = -1, .accumulate = true});
    return parts;
  }

  /// The same for one column, without the set-up of a product.
  LOWDIM_LAZY void deflate_column(double* column, const Matrix<double>& a, const Matrix<double>& b) {
    if (count_ == 0) return;
    resize_safely(parts_, found_.count()).setZero();
    add_column_dots(b.data(), b.rows(), count_, b.rows(), column, parts_.data());
    scale_values(parts_.data(), count_, -1.0);
    add_weighted_columns(a.data(), a.rows(), count_, a.rows(), parts_.data(), column);
  }

  /// WᵀS is zero but for rounding of the size that S had, so that part is removed whenever a column has halved.
  LOWDIM_LAZY void clean_cross() {
    Matrix<double>& cross = problem_.cross;
    bool has_halved = false;
    for (Index j = 0; j < cross.cols(); ++j) {
      const double squares = dot(&cross(0, j), &cross(0, j), cross.rows());
      has_halved |= squares < peak_squares_(j) / 4;
      peak_squares_(j) = std::max(peak_squares_(j), squares);
    }
    if (!has_halved) return;
    if (cross.cols() == 1) deflate_column(cross.data(), found_.weights, found_.weights);
    if (cross.cols() > 1) deflate(cross, found_.weights, found_.weights);
    for (Index j = 0; j < cross.cols(); ++j) peak_squares_(j) = dot(&cross(0, j), &cross(0, j), cross.rows());
  }

  /// The length of each column of S, were X's columns of length 1.
  LOWDIM_LAZY Vector<double> cross_norms() const {
    return (inverse_lengths_.asDiagonal() * problem_.cross).colwise().norm().transpose();
  }

  /// The leading direction of S without the entries that are only rounding, or zeros if all are. Each is judged by its
  /// own columns of X and Y, or the rounding of those in large units would hide what is left of those in small ones.
  LOWDIM_LAZY Matrix<double> next_weight() {
    constexpr double rounding = precision_of<double>.rounding;
    Matrix<double>& cross = problem_.cross;
    // Deflation leaves errors of the size that S had, so S is measured again once it has lost four digits.
    if (problem_.measure_residual && (cross_norms().array() < 1e-4 * measured_norms_.array()).any()) {
      y_squares_ = problem_.measure_residual(
          -product<double>(so_far(found_.rotations), so_far(found_.y_loadings).transposed()), cross);
      const Matrix<double> missed = deflate(cross, found_.x_loadings, found_.rotations);
      found_.y_loadings.leftCols(count_) +=
          missed.transpose() * found_.squares.head(count_).cwiseInverse().asDiagonal();
      measured_norms_ = cross_norms();
      is_followed_ = false;
    }
    clean_cross();
    Matrix<double> left;  // Stays empty if it is S itself.
    for (Index j = 0; j < cross.cols(); ++j) {
      const bool is_spent = y_squares_(j) <= rounding * rounding * problem_.y_squares(j);
      const double level = rounding * std::sqrt(y_squares_(j));
      for (Index i = 0; i < cross.rows(); ++i) {
        if ((!is_spent && std::abs(cross(i, j)) * inverse_lengths_(i) > level) || cross(i, j) == 0) continue;
        if (left.size() == 0) left = cross;
        left(i, j) = 0;
      }
    }
    const bool is_whole = left.size() == 0;
    return direction_.of(is_whole ? cross : left, std::exchange(is_followed_, is_whole) && is_whole);
  }

  /// Returns false if the component is below the floor.
  LOWDIM_LAZY bool add_component(Matrix<double> weight) {
    for (int round = 0; round < 2; ++round) deflate_column(weight.data(), found_.weights, found_.weights);
    weight.normalize();
    // r = w - R(Pᵀw) makes t = Xr orthogonal to the earlier scores; a second round removes the first's rounding.
    Matrix<double> rotation = weight;
    for (int round = 0; round < 2; ++round) deflate_column(rotation.data(), found_.rotations, found_.x_loadings);
    const Matrix<double> image = problem_.apply(rotation);
    const double squares = rotation.col(0).dot(image.col(0));
    const double drawn_on = rotation.col(0).cwiseAbs2().dot(problem_.x_squares);
    if (squares <= problem_.floor * drawn_on) return false;
    // p = Xᵀt / tᵀt, q = Yᵀt / tᵀt, and S loses Xᵀt qᵀ.
    Matrix<double>& cross = problem_.cross;
    Matrix<double> loading(cross.cols(), 1);
    for (Index j = 0; j < cross.cols(); ++j) loading(j) = dot(&cross(0, j), rotation.data(), cross.rows()) / squares;
    if (is_followed_) direction_.subtract(cross, image, loading);
    for (Index j = 0; j < cross.cols(); ++j) add_multiple(&cross(0, j), -loading(j), image.data(), cross.rows());
    found_.y_loadings.col(count_) = loading;
    found_.weights.col(count_) = weight;
    found_.rotations.col(count_) = rotation;
    found_.x_loadings.col(count_) = image / squares;
    found_.squares(count_) = squares;
    if (found_.resolved == count_ && squares >= least_resolved_share * drawn_on) ++found_.resolved;
    ++count_;
    return true;
  }

  PLSProblem problem_;
  const FitContext& context_;
  LeadingDirection direction_;
  bool is_followed_ = false;  ///< S has changed only by what `direction_` was told.
  PLSComponents found_;
  Index count_ = 0;
  Vector<double> y_squares_;        ///< Of the residuals, when they were last measured.
  Vector<double> inverse_lengths_;  ///< Of X's columns.
  Vector<double> measured_norms_;   ///< Of S, at the last measurement.
  Vector<double> peak_squares_;     ///< Of each column of S, since it was last cleaned.
  Vector<double> parts_;
};

}  // namespace lowdim::detail
