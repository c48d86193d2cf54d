#pragma once

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/plot/layers.hpp"
#include "lowdim/plot/numbers.hpp"

namespace lowdim::plot {

/// What to colour points by: a name or a number for each. Names and up to 28 different numbers are classes, each with
/// its own colour and shape. More numbers are an amount, shown in bands from dark to light.
class Labels {
 public:
  /// None, or a copy of names or numbers in the order of the points.
  Labels() = default;
  Labels(std::vector<std::string> names) : names_(std::move(names)) {}

  template <DenseInput Data>
  Labels(const Data& numbers) : numbers_(numbers) {}

  template <Numeric Number>
  Labels(const std::vector<Number>& numbers)
      : numbers_(Vector<double>::NullaryExpr(
            std::ssize(numbers), [&](Index i) { return static_cast<double>(numbers[static_cast<std::size_t>(i)]); })) {}

  /// For figures: a layer for each class of `points`; none if there are no labels.
  [[nodiscard]] std::vector<detail::Layer> group(const std::vector<detail::Point>& points,
                                                 const detail::Call& call) const {
    const Matrix<double>& numbers = numbers_.checked(call, "labels");
    const Index count = std::max(numbers.size(), std::ssize(names_));
    if (count == 0) return {};
    if (count != std::ssize(points)) {
      call.fail<InvalidData>("there are ", count, " labels for ", points.size(), " points; give one for each");
    }
    const Classes classes =
        names_.empty() ? classify(std::vector<double>(numbers.data(), numbers.data() + count)) : classify(names_);
    std::vector<detail::Layer> layers;
    for (const std::string& name : classes.names) {
      const std::size_t number = layers.size();
      const double share = (detail::volume(number) + 0.5) / detail::volume(classes.names.size());
      layers.push_back({detail::Layer::Kind::points, name,
                        classes.ordered ? detail::amount_colour(share) : detail::category_colour(number),
                        classes.ordered ? 0 : number});
    }
    for (std::size_t i = 0; i < points.size(); ++i) layers[classes.of_point[i]].points.push_back(points[i]);
    return layers;
  }

 private:
  static constexpr std::size_t most_classes = 28;  // Seven colours and four shapes.

  struct Classes {
    std::vector<std::string> names = {};
    std::vector<std::size_t> of_point = {};
    bool ordered = false;
  };

  /// In order of first appearance. Those that find no look of their own share the last.
  static Classes classify(const std::vector<std::string>& labels) {
    Classes classes;
    std::map<std::string, std::size_t> numbers;
    for (const std::string& label : labels) {
      const auto [entry, is_new] = numbers.try_emplace(label, numbers.size());
      if (is_new && numbers.size() <= most_classes) classes.names.push_back(label);
      classes.of_point.push_back(std::min(entry->second, most_classes - 1));
    }
    if (numbers.size() > most_classes)
      classes.names.back() = detail::concat(numbers.size() - most_classes + 1, " others");
    return classes;
  }

  static Classes classify(const std::vector<double>& labels) {
    std::set<double> values;
    detail::Interval range;
    for (const double label : labels) {
      if (values.size() <= most_classes) values.insert(label);
      range.include(label);
    }
    Classes classes{.ordered = values.size() > most_classes};
    std::vector<double> starts;
    if (classes.ordered) {
      range = range.padded(0);
      const double step = detail::round_step(range.length() / 10);
      const auto ends = detail::ticks_every(step, {range.low - 0.999 * step, range.high + 0.999 * step});
      for (std::size_t i = 1; i < ends.size(); ++i) {
        starts.push_back(ends[i - 1].value);
        classes.names.push_back(ends[i - 1].label + " to " + ends[i].label);
      }
    } else {
      starts.assign(values.begin(), values.end());
      for (const double value : starts) {
        classes.names.push_back(
            detail::concat(std::setprecision(value == std::round(value) ? 15 : 6), value == 0 ? 0 : value));
      }
    }
    for (const double label : labels) {
      const auto next = std::upper_bound(starts.begin() + 1, starts.end(), label);
      classes.of_point.push_back(static_cast<std::size_t>(next - starts.begin() - 1));
    }
    return classes;
  }

  std::vector<std::string> names_;
  Numbers numbers_;
};

}  // namespace lowdim::plot
