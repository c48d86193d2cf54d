#pragma once

// The ticks of a scale, and the frame that every chart is drawn in.

#include <iomanip>

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/plot/svg.hpp"

namespace lowdim::detail {

struct TickMark {
  double value;
  std::string label;
};

/// The least of 1, 2 or 5 times a power of ten that is at least `length`.
LOWDIM_LAZY double round_step(double length) {
  const double power = std::pow(10.0, std::floor(std::log10(length)));
  return power * (length <= power ? 1 : length <= 2 * power ? 2 : length <= 5 * power ? 5 : 10);
}

/// The multiples of `step` in a range, each with the digits that tell it from its neighbours.
LOWDIM_LAZY std::vector<TickMark> ticks_every(double step, Interval range) {
  const auto exponent = [](double value) { return static_cast<int>(std::floor(std::log10(value) + 1e-9)); };
  const int digits = std::max(0, exponent(range.magnitude()) - exponent(step));
  const bool plain = exponent(step) >= -4 && exponent(step) <= 5;
  std::vector<TickMark> ticks;
  for (auto i = std::llround(std::ceil(range.low / step)); as_double(i) * step <= range.high; ++i) {
    const double value = as_double(i) * step;
    ticks.push_back({value, i == 0  ? "0"
                            : plain ? with_decimals(value, std::max(0, -exponent(step)))
                                    : concat(std::scientific, std::setprecision(digits), value)});
  }
  return ticks;
}

/// Ticks that are at least `gap` pixels apart.
LOWDIM_LAZY std::vector<TickMark> ticks_of(const Scale& scale, double gap) {
  const Interval& range = scale.range;
  std::vector<TickMark> result;
  for (const std::string& name : scale.names) result.push_back({as_double(result.size()), name});
  if (!result.empty()) return result;
  const double share = std::min(0.4, gap / scale.size);
  if (!scale.logarithmic)
    return ticks_every(round_step(std::max(share * range.length(), scale.whole ? 1.0 : 0.0)), range);
  if (range.length() < 1) {
    const Interval values = Interval{std::pow(10.0, range.low), std::pow(10.0, range.high)}.padded(0);
    return ticks_every(round_step(share * values.length()), values);
  }
  const double step = round_step(std::max(1.0, share * range.length()));
  for (const TickMark& decade : ticks_every(step, {std::floor(range.low), range.high})) {
    for (const double times : {1, 2, 5}) {
      const double position = decade.value + std::log10(times);
      if (position < range.low || position > range.high || (times > 1 && share * range.length() > 0.45)) continue;
      result.push_back({std::pow(10.0, position), concat(std::pow(10.0, position))});
    }
  }
  return result;
}

LOWDIM_LAZY double widest_label(const std::vector<TickMark>& ticks) {
  double width = 0;
  for (const TickMark& tick : ticks) width = std::max(width, text_width(tick.label));
  return width;
}

/// A rectangle with two scales, whose ranges are settled, and the margins that their labels need.
class Frame {
 public:
  /// With a `share_label`, the right edge is a third scale, from 0 to 100%.
  LOWDIM_LAZY Frame(const Scale& x, const Scale& y, const std::string& share_label, double top)
      : x_(x), y_(y), share_label_(share_label), y_ticks_(ticks_of(y, 32)) {
    x_ticks_ = ticks_of(x, std::max(40.0, widest_label(ticks_of(x, 40)) + 14));
    const double widest = widest_label(x_ticks_);
    slanted_ = !x.names.empty() && widest * as_double(x.names.size()) > x.size;
    corner_ = {std::max(widest_label(y_ticks_) + 38, slanted_ ? 0.71 * widest : widest / 2), top};
    below_ = slanted_ ? 0.71 * widest + 24 : 24;
  }

  Point at(Point data) const { return {corner_.x + x_.offset(data.x), corner_.y + y_.size - y_.offset(data.y)}; }

  /// The same where y is a share.
  Point at_share(Point data) const {
    return {corner_.x + x_.offset(data.x), corner_.y + y_.size * (1 - data.y / 1.04)};
  }

  Point top_left() const { return corner_; }
  Point bottom_right() const { return {corner_.x + x_.size, corner_.y + y_.size}; }

  /// Where the labels end, to the right and below.
  LOWDIM_LAZY Point end() const {
    const double beside = share_label_.empty() ? (slanted_ ? 16 : std::max(16.0, widest_label(x_ticks_) / 2)) : 70;
    return {bottom_right().x + beside, bottom_right().y + below_ + (x_.label.empty() ? 4 : 24)};
  }

  LOWDIM_LAZY void draw(Svg& svg) const {
    const Point opposite = bottom_right();
    std::string grid;
    std::string outline = rectangle(corner_, opposite);
    for (const TickMark& tick : x_ticks_) {
      const double x = at({tick.value, 0}).x;
      if (x_.names.empty()) grid += segment({x, corner_.y}, {x, opposite.y});
      outline += segment({x, opposite.y}, {x, opposite.y + 4});
      svg.text({x, opposite.y + 14}, tick.label, slanted_ ? "end" : "middle", slanted_ ? -45 : 0);
    }
    for (const TickMark& tick : y_ticks_) {
      const double y = at({0, tick.value}).y;
      grid += segment({corner_.x, y}, {opposite.x, y});
      outline += segment({corner_.x - 4, y}, {corner_.x, y});
      svg.text({corner_.x - 7, y}, tick.label, "end");
    }
    for (int percent = 0; percent <= 100 && !share_label_.empty(); percent += 20) {
      const double y = at_share({0, percent / 100.0}).y;
      outline += segment({opposite.x, y}, {opposite.x + 4, y});
      svg.text({opposite.x + 7, y}, concat(percent, '%'), "start");
    }
    svg.path(grid, "#ebebeb", 1);
    svg.path(outline, "#777", 1);
    svg.text({corner_.x + x_.size / 2, opposite.y + below_ + 10}, x_.label, "middle");
    svg.text({corner_.x - widest_label(y_ticks_) - 23, corner_.y + y_.size / 2}, y_.label, "middle", -90);
    svg.text({opposite.x + 54, corner_.y + y_.size / 2}, share_label_, "middle", 90);
  }

 private:
  const Scale& x_;
  const Scale& y_;
  const std::string& share_label_;
  std::vector<TickMark> x_ticks_;
  std::vector<TickMark> y_ticks_;
  bool slanted_ = false;
  Point corner_;
  double below_ = 0;
};

}  // namespace lowdim::detail
