#pragma once

// The learning rate over a fit, and when to stop.

#include <algorithm>
#include <limits>
#include <optional>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The rate rises over the first steps, and is cut whenever the held-out loss stalls; the stall after the last cut
/// ends training. Given a count of epochs, it also falls to zero over their second half.
class RateSchedule {
 public:
  /// Progress is a fall in the loss by the share `tolerance` of itself, and by `negligible` on top.
  RateSchedule(std::optional<Index> epochs, Index steps_per_epoch, double tolerance, double negligible)
      : epochs_(epochs),
        warm_up_(std::min(50.0, epochs ? volume(*epochs, steps_per_epoch) / 10 : 50)),
        patience_(std::max<Index>(2, ceil_div(400, steps_per_epoch))),
        tolerance_(tolerance),
        negligible_(negligible) {}

  /// The share of the full rate for the next step, which starts after `epochs_done`, a fractional count.
  double next_rate(double epochs_done) {
    const double rise = std::min(1.0, volume(++steps_) / warm_up_);
    return level_ * rise * (epochs_ ? std::min(1.0, 2 - 2 * epochs_done / volume(*epochs_)) : 1);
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
  [[nodiscard]] double share_done(double epochs_done) const {
    const double open_ended = (volume(stalls_) + epochs_done / (epochs_done + 10 * volume(patience_))) / most_stalls;
    return std::min(1.0, epochs_ ? epochs_done / volume(*epochs_) : open_ended);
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
