#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <algorithm>
#include <functional>
#include <iostream>
#include <string>
#include <string_view>

namespace lowdim {

/// Where a fit stands.
struct Progress {
  std::string_view stage = {};  ///< Such as "covariance". The last call of every fit has "done".
  double fraction = 0;          ///< Of this stage, from 0 to 1.
};

/// Called on the thread that called `fit`. Return true to go on; false makes `fit` throw `Cancelled`.
using ProgressCallback = std::function<bool(const Progress&)>;

/// A progress callback that redraws one line of a terminal.
class ProgressBar {
 public:
  /// Draws on `std::cerr`.
  ProgressBar() = default;
  /// Draws on `out`, which must outlive it.
  explicit ProgressBar(std::ostream& out) : out_(&out) {}

  /// Never cancels. The stage "done" ends the line.
  bool operator()(const Progress& progress) const {
    constexpr std::size_t bar_width = 30;
    constexpr std::size_t stage_width = 16;
    const double fraction = std::clamp(progress.fraction, 0.0, 1.0);
    std::string bar(static_cast<std::size_t>(fraction * bar_width), '#');
    bar.resize(bar_width, '.');
    std::string label = std::to_string(static_cast<int>(100 * fraction)).append("% ").append(progress.stage);
    label.resize(std::max(label.size(), stage_width + 5), ' ');
    *out_ << "\r[" << bar << "] " << label << (progress.stage == "done" ? "\n" : "") << std::flush;
    return true;
  }

 private:
  std::ostream* out_ = &std::cerr;
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
