#pragma once

#include <algorithm>

#include "lowdim/detail/model/estimator_definitions.hpp"
#include "lowdim/detail/monitoring/monitor.hpp"
#include "lowdim/detail/monitoring/monitored_estimator.hpp"

namespace lowdim::detail {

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
  const Monitor<Scalar> monitor = this->state("t2_limit").monitor();
  return narrow_limit<Scalar>(
      detail::t2_limit(alpha, monitor.variances.size(), monitor.samples, this->call("t2_limit")));
}

LOWDIM_GENERIC Scalar MonitoredEstimator<Scalar, Options, StateOf>::q_limit(double alpha) const {
  const Monitor<Scalar> monitor = this->state("q_limit").monitor();
  const double limit =
      detail::q_limit(alpha, monitor.spread, monitor.variances.size(), monitor.samples, this->call("q_limit"));
  return narrow_limit<Scalar>(std::max(limit, monitor.q_of_rounding()));
}

}  // namespace lowdim::detail
