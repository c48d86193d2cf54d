#pragma once

#include <algorithm>
#include <string_view>
#include <utility>

#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/detail/monitoring/monitor.hpp"

namespace lowdim::detail {

/// An estimator with the monitoring set. Its `State` has `Monitor<Scalar> monitor() const`.
template <Real Scalar, class Options, class State>
class MonitoredEstimator : public Estimator<Options, State> {
 public:
  /// Hotelling's T² of each row: its squared Mahalanobis distance from the centre, within the components.
  template <DenseInput Data>
  [[nodiscard]] Vector<Scalar> hotelling_t2(const Data& X) const {
    return watch("hotelling_t2", X, &Monitor<Scalar>::t2);
  }

  /// The Q residual of each row: its squared distance from the components' span, in standardised units if the model
  /// standardises.
  template <DenseInput Data>
  [[nodiscard]] Vector<Scalar> q_residual(const Data& X) const {
    return watch("q_residual", X, &Monitor<Scalar>::q);
  }

  /// Each feature's part of T²: N x D, and a row adds up to its T². Parts can be negative.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> t2_contributions(const Data& X) const {
    return watch("t2_contributions", X, &Monitor<Scalar>::t2_contributions);
  }

  /// Each feature's squared residual: N x D, and a row adds up to its Q.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> q_contributions(const Data& X) const {
    return watch("q_contributions", X, &Monitor<Scalar>::q_contributions);
  }

  /// The T² that a new row from the training rows' normal law exceeds with probability `alpha`.
  [[nodiscard]] Scalar t2_limit(double alpha = 0.05) const {
    const Call call = this->call("t2_limit");
    const Monitor<Scalar> monitor = this->state(call.method).monitor();
    return narrow(detail::t2_limit(alpha, monitor.variances.size(), monitor.samples, call));
  }

  /// The same for Q.
  [[nodiscard]] Scalar q_limit(double alpha = 0.05) const {
    const Call call = this->call("q_limit");
    const Monitor<Scalar> monitor = this->state(call.method).monitor();
    return narrow(std::max(detail::q_limit(alpha, monitor.spread, monitor.variances.size(), monitor.samples, call),
                           monitor.q_of_rounding()));
  }

 protected:
  explicit MonitoredEstimator(Options options) : Estimator<Options, State>(std::move(options)) {}

 private:
  static Scalar narrow(double limit) {
    return static_cast<Scalar>(std::min<double>(limit, Eigen::NumTraits<Scalar>::highest()));
  }

  template <class Data, class Statistic>
  auto watch(std::string_view method, const Data& X, Statistic statistic) const {
    const Call call = this->call(method);
    const State& fitted = this->state(method);
    const ThreadScope threads(this->options().n_threads);
    return (fitted.monitor().*statistic)(Input<Data>(X).samples(fitted.n_features(), call), call);
  }
};

}  // namespace lowdim::detail
