#pragma once

// Kingma and Ba's Adam, its learning rate over a fit, and when to stop.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>

#include "lowdim/detail/autoencoder/network.hpp"

namespace lowdim::detail {

inline constexpr double adam_mean_decay = 0.9;
inline constexpr double adam_square_decay = 0.99;

/// m and v follow g and g², and w -= rate m / √v.
template <Real Scalar>
struct AdamStep {
  Scalar* weights;
  const Scalar* gradient;
  Scalar* means;
  Scalar* squares;
  Scalar rate;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    // The floors stand in for Adam's ε, and keep an idle weight's averages from becoming slow subnormal numbers.
    constexpr auto mean_floor = static_cast<Scalar>(1e-25);
    constexpr auto square_floor = static_cast<Scalar>(1e-16);
    Lanes<Scalar, Count> w;
    Lanes<Scalar, Count> g;
    Lanes<Scalar, Count> m;
    Lanes<Scalar, Count> v;
    load_lanes(w, weights + i);
    load_lanes(g, gradient + i);
    load_lanes(m, means + i);
    load_lanes(v, squares + i);
    m += static_cast<Scalar>(1 - adam_mean_decay) * (g + mean_floor - m);
    v += static_cast<Scalar>(1 - adam_square_decay) * (g * g + square_floor - v);
    store_lanes(means + i, m);
    store_lanes(squares + i, v);
    LaneMath<Scalar, Count>::rough_inverse_sqrt(v);
    store_lanes(weights + i, w - rate * m * v);
  }
};

template <Real Scalar>
class Adam {
 public:
  explicit Adam(const Architecture& net)
      : net_(net), means_(Vector<Scalar>::Zero(net.n_parameters())), squares_(means_) {}

  /// Adam moves each weight by about `rate`, so a unit's input moves in proportion to its count of weights. Layers
  /// with very many take smaller steps.
  void step(Vector<Scalar>& parameters, const Vector<Scalar>& gradient, double rate) {
    constexpr double full_rate_inputs = 256;  // The default width of a hidden layer.
    const double steps = as_double(++steps_);
    rate *= std::sqrt(1 - std::pow(adam_square_decay, steps)) / (1 - std::pow(adam_mean_decay, steps));
    for (Index l = 0; l < net_.layers(); ++l) {
      const Range layer = net_.parameters(l);
      const auto own_rate = static_cast<Scalar>(rate * std::min(1.0, full_rate_inputs / as_double(net_.widths(l))));
      const Index threads = threads_for(2 * work_per_value * as_double(layer.size));
      parallel_for(threads, threads, [&](Index number) {
        const Range part = nth_part(number, round_up(ceil_div(layer.size, threads), 16), layer);
        const Index i = part.start;
        elementwise<Scalar>(part.size, AdamStep<Scalar>{parameters.data() + i, gradient.data() + i, means_.data() + i,
                                                        squares_.data() + i, own_rate});
      });
    }
  }

 private:
  const Architecture& net_;
  Vector<Scalar> means_;
  Vector<Scalar> squares_;
  Index steps_ = 0;
};

/// The rate rises over the first steps, and is cut whenever the held-out loss stalls; the stall after the last cut
/// ends training. Given a count of epochs, it also falls to zero over their second half.
class RateSchedule {
 public:
  /// Progress is a fall in the loss by the share `tolerance` of itself, and by `negligible` on top.
  RateSchedule(std::optional<Index> epochs, Index steps_per_epoch, double tolerance, double negligible)
      : epochs_(epochs),
        warm_up_(std::min(50.0, epochs ? product_of(*epochs, steps_per_epoch) / 10 : 50)),
        patience_(std::max<Index>(2, ceil_div(400, steps_per_epoch))),
        tolerance_(tolerance),
        negligible_(negligible) {}

  /// The share of the full rate for the next step, which starts after `epochs_done`, a fractional count.
  double next_rate(double epochs_done) {
    const double rise = std::min(1.0, as_double(++steps_) / warm_up_);
    return level_ * rise * (epochs_ ? std::min(1.0, 2 - 2 * epochs_done / as_double(*epochs_)) : 1);
  }

  /// Takes an epoch's held-out loss, and returns whether training has converged.
  bool has_converged(double loss) {
    if (loss + negligible_ < (1 - tolerance_) * mark_) {
      mark_ = loss;
      stalled_ = 0;
    } else if (++stalled_ == patience_) {
      level_ /= 3;
      stalled_ = 0;
      ++stalls_;
    }
    return stalls_ == most_stalls;
  }

  /// A guess at the share of training that is behind, which never falls.
  double share_done(double epochs_done) const {
    const double open_ended =
        (as_double(stalls_) + epochs_done / (epochs_done + 10 * as_double(patience_))) / most_stalls;
    return std::min(1.0, epochs_ ? epochs_done / as_double(*epochs_) : open_ended);
  }

 private:
  static constexpr Index most_stalls = 4;

  std::optional<Index> epochs_;
  double warm_up_;
  Index patience_;  ///< In epochs.
  double tolerance_;
  double negligible_;
  double mark_ = std::numeric_limits<double>::max();  ///< The loss at the last progress.
  double level_ = 1;
  Index steps_ = 0;
  Index stalled_ = 0;
  Index stalls_ = 0;
};

}  // namespace lowdim::detail
