#pragma once

// The pictures for choosing a dimension.

#include <algorithm>
#include <concepts>
#include <optional>
#include <utility>
#include <vector>

#include "lowdim/plot/figure.hpp"
#include "lowdim/selection/scree.hpp"

namespace lowdim {
namespace detail {

inline Layer chosen_count(Index count, double at) {
  return {Layer::Kind::rule, concat("chosen: ", count), ink, 2, {{at, 0}}};
}

/// How many of `size` points to show: `most` if it is given, else 50 or twice the chosen count.
inline Index shown_count(Index size, Index most, Index chosen, const Call& call) {
  if (most < 0) call.fail<InvalidOption>("max_components is ", most, "; give a positive count, or 0 for the default");
  return std::min(size, most > 0 ? most : std::max<Index>(50, 2 * chosen));
}

}  // namespace detail

namespace plot {

/// For `plot::scree`.
struct ScreeOptions {
  std::optional<Index> chosen = {};  ///< The count to mark. For a model, unset marks its own.
  Index max_components = 0;          ///< How many to show; 0 for 50, or twice the chosen count if that is more.
};

/// Each component's variance, the cumulative share of the total, and a line after the chosen count.
inline Figure scree(const Spectrum& spectrum, const ScreeOptions& options = {}) {
  using detail::Layer;
  const detail::Call call{"plot", "scree"};
  const Scree table = lowdim::scree(spectrum);
  const Index count =
      detail::shown_count(table.variance.size(), options.max_components, options.chosen.value_or(0), call);
  Layer variances{Layer::Kind::line, "variance", detail::category_colour(0), 0,
                  detail::numbered(table.variance.head(count), 1, call, "spectrum")};
  if (count <= 100) {
    variances.kind = Layer::Kind::bars;
    for (const detail::Point& top : std::exchange(variances.points, {})) {
      variances.points.insert(variances.points.end(), {{top.x - 0.4, 0}, {top.x + 0.4, top.y}});
    }
  }
  detail::Chart chart{.share_label = "cumulative share", .from_zero = true, .layers = {std::move(variances)}};
  chart.layers.push_back({.name = "cumulative share",
                          .colour = detail::category_colour(1),
                          .points = detail::numbered(table.cumulative.head(count), 1, call, "spectrum"),
                          .is_share = true});
  if (options.chosen)
    chart.layers.push_back(detail::chosen_count(*options.chosen, detail::volume(*options.chosen) + 0.5));
  chart.x.whole = true;
  return Figure(std::move(chart)).x_label("component").y_label("variance");
}

/// The same for any fitted model that has a spectrum.
template <class Model>
requires requires(const Model& model) {
  { model.spectrum() } -> std::convertible_to<Spectrum>;
}
Figure scree(const Model& model, const ScreeOptions& options = {}) {
  return plot::scree(model.spectrum(), {options.chosen.value_or(model.n_components()), options.max_components});
}

/// For `plot::selection`.
struct SelectionOptions {
  Index max_components = 0;  ///< How many points to show; 0 for 50, or twice the chosen count if that is more.
};

/// A selection's curve, with its standard errors and threshold if it has them, and a line at its choice.
inline Figure selection(const Selection& result, const SelectionOptions& options = {}) {
  using detail::Layer;
  const detail::Call call{"plot", "selection"};
  const Index count = detail::shown_count(result.curve.size(), options.max_components, result.n_components, call);
  const auto shown = [&](const Vector<double>& values, const char* what) {
    return detail::numbered(values.head(std::min(count, values.size())), result.first, call, what);
  };
  const std::vector<detail::Point> curve = shown(result.curve, "curve");
  detail::Chart chart{.layers = {{.colour = detail::category_colour(0), .points = curve}}};
  if (result.standard_errors.size() > 0) {
    Layer bars{Layer::Kind::error_bars, "standard error", detail::category_colour(0)};
    for (const detail::Point& error : shown(result.standard_errors, "standard errors")) {
      const double y = curve[bars.points.size() / 2].y;
      bars.points.insert(bars.points.end(), {{error.x, y - error.y}, {error.x, y + error.y}});
    }
    chart.layers.push_back(std::move(bars));
  }
  if (result.threshold.size() > 0) {
    chart.layers.push_back(
        {Layer::Kind::line, "threshold", detail::category_colour(1), 1, shown(result.threshold, "threshold")});
  }
  chart.layers.push_back(detail::chosen_count(result.n_components, detail::volume(result.n_components)));
  chart.x.whole = true;
  return Figure(std::move(chart)).x_label("components").y_label(result.criterion);
}

}  // namespace plot
}  // namespace lowdim
