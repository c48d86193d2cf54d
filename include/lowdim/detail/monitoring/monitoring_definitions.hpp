#pragma once

#include <algorithm>
#include <limits>

#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/residuals.hpp"
#include "lowdim/detail/model/affine_map.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"
#include "lowdim/detail/monitoring/calibration.hpp"
#include "lowdim/detail/monitoring/limits.hpp"
#include "lowdim/detail/monitoring/monitored_estimator.hpp"

namespace lowdim::detail {

/// The line of a model's summary that says where its limits come from.
LOWDIM_LAZY std::string describe_limits(const Calibration& calibration) {
  return calibration.draws > 0 ? concat("control limits: calibrated on ", calibration.draws, " rows\n")
                               : "control limits: from normal theory, not calibrated on rows\n";
}

/// A fitted linear model as monitoring sees it. With x a centred and scaled row, the scores t = Rᵀx are uncorrelated
/// and the residual is e = x - Pt. For PCA, R and P are both the directions. It points into the model's state.
template <Real Scalar>
struct Monitor {
  const AffineMap& encoder;       ///< It centres and scales the rows, and the first L columns of its matrix are R.
  MatrixView loadings = {};       ///< P, D x L: only the components that have variance.
  Vector<double> variances = {};  ///< Of the L training scores, with the divisor N - 1.
  double samples = 0;
  ResidualSpread spread = {};
  const Calibration& calibration;
  bool has_residual = true;  ///< Whether the training rows vary outside the components.
  double skew = 0;           ///< A bound on the entries of PᵀP - I, for directions that were rounded elsewhere.

  MatrixView rotation() const { return encoder.matrix.col_range({0, loadings.cols()}); }

  /// T² = Σ t² / λ.
  Vector<Scalar> t2(const MatrixView& rows, const Call& call) const {
    const Vector<double> inverse_deviation = variances.cwiseSqrt().cwiseInverse();
    return by_slabs<Vector<Scalar>>(rows, 1, call, [&](const MatrixView&, const Matrix<Scalar>& scores, auto out) {
      out.setZero();
      for (Index i = 0; i < scores.cols(); ++i)
        out += (scores.col(i) * static_cast<Scalar>(inverse_deviation(i))).cwiseAbs2();
    });
  }

  /// Q = ‖e‖².
  Vector<Scalar> q(const MatrixView& rows, const Call& call) const {
    return by_slabs<Vector<Scalar>>(rows, 1, call, [&](const MatrixView& x, const Matrix<Scalar>& scores, auto out) {
      out = squared_residuals<Scalar>(x, scores, loadings.transposed()).template cast<Scalar>();
    });
  }

  /// xⱼ (RΛ⁻¹t)ⱼ, which adds up to T² over the features.
  Matrix<Scalar> t2_contributions(const MatrixView& rows, const Call& call) const {
    const Vector<double> inverse_variance = variances.cwiseInverse();
    return by_slabs<Matrix<Scalar>>(
        rows, rows.cols(), call, [&](const MatrixView& x, const Matrix<Scalar>& scores, auto out) {
          copy_to(x, out.data(), out.outerStride());
          out.array() *=
              product<Scalar>(MatrixView(scores).scaled(inverse_variance.data()), rotation().transposed()).array();
        });
  }

  /// eⱼ², which adds up to Q over the features.
  Matrix<Scalar> q_contributions(const MatrixView& rows, const Call& call) const {
    return by_slabs<Matrix<Scalar>>(
        rows, rows.cols(), call, [&](const MatrixView& x, const Matrix<Scalar>& scores, auto out) {
          copy_to(x, out.data(), out.outerStride());
          multiply<Scalar>(into(out), scores, loadings.transposed(), {.alpha = -1, .accumulate = true});
          out = out.cwiseAbs2();
        });
  }

  /// The Q that rounding alone can give. A model that leaves no residual must raise no alarm below it.
  double q_of_rounding() const {
    constexpr double epsilon = std::numeric_limits<Scalar>::epsilon();
    double level = (precision_of<Scalar>.null + 4 * as_double(loadings.cols()) * skew * skew) * variances.sum();
    for (Index j = 0; j < loadings.rows(); ++j) {
      const double last_bit = epsilon * encoder.shift[j] * value_or(encoder.scale, j, 1);
      level += last_bit * last_bit;
    }
    return level;
  }

 private:
  /// Calls `fill(x, scores, rows of the result)` on slabs that keep the temporaries small.
  template <class Result, class Fill>
  Result by_slabs(const MatrixView& rows, Index width, const Call& call, const Fill& fill) const {
    Result result(rows.rows(), width);
    prefer_huge_pages(result.data(), result.size());
    const Index height = std::max<Index>(256, (Index{1} << 20) / std::max(width, loadings.cols()));
    for (Index start = 0; start < rows.rows(); start += height) {
      const Index size = std::min(height, rows.rows() - start);
      const MatrixView x = rows.row_range({start, size});
      fill(x.shifted(encoder.shift).scaled(encoder.scale), encoder.product_with<Scalar>(x, loadings.cols()),
           result.middleRows(start, size));
    }
    if (!all_finite(result)) reject_input(rows, call);
    if (loadings.cols() == 0) reject_bad_cells(rows, call);
    return result;
  }
};

#define LOWDIM_STATISTIC(Result, name, of_monitor)                                                        \
  LOWDIM_GENERIC Result<Scalar> MonitoredEstimator<Scalar, Options, StateOf>::name(const Rows& X) const { \
    return this->with_rows(#name, X, [](const auto& fitted, const MatrixView& rows, const Call& call) {   \
      return fitted.monitor().of_monitor(rows, call);                                                     \
    });                                                                                                   \
  }
LOWDIM_STATISTIC(Vector, hotelling_t2, t2)
LOWDIM_STATISTIC(Vector, q_residual, q)
LOWDIM_STATISTIC(Matrix, t2_contributions, t2_contributions)
LOWDIM_STATISTIC(Matrix, q_contributions, q_contributions)
#undef LOWDIM_STATISTIC

template <Real Scalar>
Scalar narrow_limit(double limit) {
  return static_cast<Scalar>(std::min<double>(limit, Eigen::NumTraits<Scalar>::highest()));
}

LOWDIM_GENERIC Scalar MonitoredEstimator<Scalar, Options, StateOf>::t2_limit(double alpha) const {
  const Call call = this->call("t2_limit");
  const Monitor<Scalar> monitor = this->state(call.method).monitor();
  const Calibration& calibration = monitor.calibration;
  check_alpha(alpha, call);
  return narrow_limit<Scalar>(calibration.draws > 0
                                  ? calibration.limit(calibration.t2, alpha)
                                  : detail::t2_limit(alpha, monitor.variances.size(), monitor.samples, call));
}

LOWDIM_GENERIC Scalar MonitoredEstimator<Scalar, Options, StateOf>::q_limit(double alpha) const {
  const Call call = this->call("q_limit");
  const auto& fitted = this->state(call.method);
  if constexpr (requires { fitted.require_residual_variances(call); }) fitted.require_residual_variances(call);
  const Monitor<Scalar> monitor = fitted.monitor();
  const Calibration& calibration = monitor.calibration;
  const Index count = monitor.variances.size();
  check_alpha(alpha, call);
  // Wide rows that the components span only because they are few say nothing of a new row's residual.
  if (!monitor.has_residual && as_double(this->n_features()) >= monitor.samples &&
      2 * as_double(count) > monitor.samples - 1) {
    call.fail<InvalidOption>("the ", count, " components span all ", monitor.samples,
                             " training rows, so no residual is left to judge by; keep fewer, as with truncated");
  }
  // What a fit could not tell from zero was not measured, but the theory's spread allows for it.
  const double limit = calibration.draws > 0 && monitor.has_residual
                           ? calibration.limit(calibration.q, alpha)
                           : detail::q_limit(alpha, monitor.spread, count, monitor.samples);
  return narrow_limit<Scalar>(std::max(limit, monitor.q_of_rounding()));
}

LOWDIM_GENERIC bool MonitoredEstimator<Scalar, Options, StateOf>::has_calibrated_limits() const {
  return this->state("has_calibrated_limits").calibration.draws > 0;
}

}  // namespace lowdim::detail
