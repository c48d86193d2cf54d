#pragma once

// Sorting points into classes by their labels.

#include <map>
#include <set>

#include "lowdim/detail/plot/figure_definitions.hpp"

namespace lowdim::detail {

inline constexpr std::size_t most_classes = 28;  // Seven colours and four shapes.

struct LabelClasses {
  std::vector<std::string> names = {};
  std::vector<std::size_t> of_point = {};
  bool ordered = false;
};

/// A class for each name, in order of first appearance. Names beyond the most classes share the last one.
LOWDIM_LAZY LabelClasses classify(const std::vector<std::string>& labels) {
  LabelClasses classes;
  std::map<std::string, std::size_t> numbers;
  for (const std::string& label : labels) {
    const auto [entry, is_new] = numbers.try_emplace(label, numbers.size());
    if (is_new && numbers.size() <= most_classes) classes.names.push_back(label);
    classes.of_point.push_back(std::min(entry->second, most_classes - 1));
  }
  if (numbers.size() > most_classes) classes.names.back() = concat(numbers.size() - most_classes + 1, " others");
  return classes;
}

/// A class for each value, or if there are too many, for each of up to about ten bands of values.
LOWDIM_LAZY LabelClasses classify(const std::vector<double>& labels) {
  std::set<double> values;
  Interval range;
  for (const double label : labels) {
    if (values.size() <= most_classes) values.insert(label);
    range.include(label);
  }
  LabelClasses classes{.ordered = values.size() > most_classes};
  std::vector<double> starts;
  if (classes.ordered) {
    range = range.padded(0);
    const double step = round_step(range.length() / 10);
    const auto ends = ticks_every(step, {range.low - 0.999 * step, range.high + 0.999 * step});
    for (std::size_t i = 1; i < ends.size(); ++i) {
      starts.push_back(ends[i - 1].value);
      classes.names.push_back(ends[i - 1].label + " to " + ends[i].label);
    }
  } else {
    starts.assign(values.begin(), values.end());
    for (const double value : starts)
      classes.names.push_back(concat(std::setprecision(value == std::round(value) ? 15 : 6), value == 0 ? 0 : value));
  }
  for (const double label : labels) {
    const auto next = std::upper_bound(starts.begin() + 1, starts.end(), label);
    classes.of_point.push_back(static_cast<std::size_t>(next - starts.begin() - 1));
  }
  return classes;
}

/// Gives a chart its first layers: one for each class of the points, or a `plain` one if there are no labels.
LOWDIM_LAZY void add_points(Chart& chart, std::vector<Point> points, const plot::Labels& labels, Colour plain,
                            const Call& call) {
  const Matrix<double>& numbers = checked(labels.numbers, call, "labels");
  const Index count = std::max(numbers.size(), length_of(labels.names));
  if (count == 0) return chart.layers.push_back({Layer::Kind::points, "", plain, 0, std::move(points)});
  if (count != length_of(points))
    call.fail<InvalidData>("there are ", count, " labels for ", points.size(), " points; give one for each");
  const LabelClasses classes = labels.names.empty()
                                   ? classify(std::vector<double>(numbers.data(), numbers.data() + count))
                                   : classify(labels.names);
  std::vector<Layer>& layers = chart.layers;
  for (const std::string& name : classes.names) {
    const std::size_t number = layers.size();
    const double share = (as_double(number) + 0.5) / as_double(classes.names.size());
    layers.push_back({Layer::Kind::points, name, classes.ordered ? blend(amount_stops, share) : category_colour(number),
                      classes.ordered ? 0 : number});
  }
  for (std::size_t i = 0; i < points.size(); ++i) layers[classes.of_point[i]].points.push_back(points[i]);
}

}  // namespace lowdim::detail
