#pragma once

#include "lowdim/detail/model/estimator.hpp"

namespace lowdim::detail {

/// An estimator with the monitoring set, which PCA describes. Its `State` has `Monitor<Scalar> monitor() const`.
template <Real Scalar, class Options, template <class> class StateOf>
class MonitoredEstimator : public Estimator<Scalar, Options, StateOf> {
 public:
  [[nodiscard]] Vector<Scalar> hotelling_t2(const Rows& X) const;
  [[nodiscard]] Vector<Scalar> q_residual(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> t2_contributions(const Rows& X) const;
  [[nodiscard]] Matrix<Scalar> q_contributions(const Rows& X) const;
  [[nodiscard]] Scalar t2_limit(double alpha = 0.05) const;
  [[nodiscard]] Scalar q_limit(double alpha = 0.05) const;
  [[nodiscard]] bool has_calibrated_limits() const;

 protected:
  using MonitoredEstimator::Estimator::Estimator;
};

}  // namespace lowdim::detail
