#pragma once

// The pictures of a fit's scores and directions.

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/base/order.hpp"
#include "lowdim/plot/figure.hpp"

namespace lowdim {
namespace detail {

inline void check_names(const std::vector<std::string>& names, Index features, const Call& call) {
  if (!names.empty() && std::ssize(names) != features) {
    call.fail<InvalidOption>("feature_names has ", names.size(), " names for ", features,
                             " features; give one for each");
  }
}

/// Adds points to a chart, by class if they have labels.
inline void add_points(Chart& chart, std::vector<Point> points, const plot::Labels& labels, Colour plain,
                       const Call& call) {
  std::vector<Layer> layers = labels.group(points, call);
  if (layers.empty()) layers.push_back({Layer::Kind::points, "", plain, 0, std::move(points)});
  for (Layer& layer : layers) chart.layers.push_back(std::move(layer));
}

/// The `most` longest of `tips` as arrows, stretched alike to reach about as far as the points do.
inline Layer biplot_arrows(const std::vector<Point>& tips, const std::vector<Point>& points,
                           const std::vector<std::string>& names, std::size_t most) {
  const auto reach = [](const std::vector<Point>& all) {
    double longest = 0;
    for (const Point& point : all) longest = std::max(longest, std::hypot(point.x, point.y));
    return longest > 0 ? longest : 1;
  };
  const double longest = reach(tips);
  const double wanted = 0.75 * reach(points);
  Vector<double> lengths(std::ssize(tips));
  std::transform(tips.begin(), tips.end(), lengths.data(), [](const Point& tip) { return std::hypot(tip.x, tip.y); });
  std::vector<Index> order = falling_order(lengths);
  order.resize(std::min(most, order.size()));
  Layer arrows{Layer::Kind::arrows};
  for (const Index column : order) {
    const auto j = static_cast<std::size_t>(column);
    arrows.points.push_back({tips[j].x / longest * wanted, tips[j].y / longest * wanted});
    arrows.texts.push_back(names.empty() ? concat("column ", j) : names[j]);
  }
  return arrows;
}

template <class Model>
concept HasComponents = requires(const Model& model) {
  model.components();
};
template <class Model>
concept HasLoadings = requires(const Model& model) {
  model.loadings();
};
template <class Model>
concept HasXLoadings = requires(const Model& model) {
  model.x_loadings();
};

/// A model with D x L directions, under any of their names.
template <class Model>
concept HasDirections = HasComponents<Model> || HasLoadings<Model> || HasXLoadings<Model>;

template <HasDirections Model>
plot::Numbers directions_of(const Model& model) {
  if constexpr (HasLoadings<Model>) {
    return model.loadings();
  } else if constexpr (HasXLoadings<Model>) {
    return model.x_loadings();
  } else {
    return model.components();
  }
}

}  // namespace detail

namespace plot {

/// For `scores` and `biplot`.
struct ScoresOptions {
  Labels labels = {};                           ///< One for each row, to colour it by.
  Numbers arrows = {};                          ///< D x L directions, to draw each feature as an arrow.
  std::vector<std::string> feature_names = {};  ///< For the arrows.
  Index x = 0;                                  ///< The column along the x axis, counted from 0.
  Index y = 1;                                  ///< The column along the y axis.
  std::size_t max_arrows = 12;                  ///< Only so many of the longest are drawn.
};

/// Two columns of N x L scores as points.
inline Figure scores(const Numbers& Z, const ScoresOptions& options = {}) {
  const detail::Call call{"plot", "scores"};
  const auto plane = [&](const Matrix<double>& values, const char* what) {
    if (std::min(options.x, options.y) < 0 || std::max(options.x, options.y) >= values.cols()) {
      call.fail<InvalidOption>("x and y are columns ", options.x, " and ", options.y, ", but the ", what, " have ",
                               values.cols(), "; choose others, or fit more components");
    }
    std::vector<detail::Point> points;
    for (Index i = 0; i < values.rows(); ++i) points.push_back({values(i, options.x), values(i, options.y)});
    return points;
  };
  const std::vector<detail::Point> points = plane(Z.checked(call, "scores"), "scores");
  detail::Chart chart;
  detail::add_points(chart, points, options.labels, detail::category_colour(0), call);
  if (const Matrix<double>& arrows = options.arrows.checked(call, "arrows"); arrows.size() > 0) {
    detail::check_names(options.feature_names, arrows.rows(), call);
    chart.layers.push_back(
        detail::biplot_arrows(plane(arrows, "arrows"), points, options.feature_names, options.max_arrows));
    chart.x.include(0);
    chart.y.include(0);
    chart.equal_scales = true;
    chart.padding = 0.08;
  }
  return Figure(std::move(chart))
      .size(480, 400)
      .x_label(detail::concat("component ", options.x + 1))
      .y_label(detail::concat("component ", options.y + 1));
}

/// A model's scores of the rows of X, with its directions as arrows under its feature names.
template <detail::HasDirections Model, DenseInput Data>
Figure biplot(const Model& model, const Data& X, ScoresOptions options = {}) {
  options.arrows = detail::directions_of(model);
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::scores(model.transform(X), options);
}

/// For `loadings`.
struct LoadingsOptions {
  std::vector<std::string> feature_names = {};  ///< One for each row, to write under its bars.
  Index max_components = 4;                     ///< Only so many of the first are drawn.
};

/// The columns of a D x L matrix, feature by feature: as bars up to 40 features, and beyond that as lines.
inline Figure loadings(const Numbers& directions, const LoadingsOptions& options = {}) {
  using detail::Layer;
  const detail::Call call{"plot", "loadings"};
  const Matrix<double>& values = directions.checked(call, "loadings");
  detail::check_names(options.feature_names, values.rows(), call);
  if (options.max_components < 1)
    call.fail<InvalidOption>("max_components is ", options.max_components, "; give at least 1");
  const Index count = std::min(values.cols(), options.max_components);
  const bool as_bars = values.rows() <= 40;
  const double width = 0.8 / detail::volume(std::max<Index>(count, 1));
  detail::Chart chart;
  for (Index l = 0; l < count; ++l) {
    const auto number = static_cast<std::size_t>(l);
    Layer layer{as_bars ? Layer::Kind::bars : Layer::Kind::line, detail::concat("component ", l + 1),
                detail::category_colour(number), number};
    for (Index j = 0; j < values.rows(); ++j) {
      const double x = detail::volume(j) + (as_bars ? detail::volume(l) * width - 0.4 : 0);
      layer.points.push_back({x, values(j, l)});
      if (as_bars) layer.points.push_back({x + width, 0});
    }
    chart.layers.push_back(std::move(layer));
  }
  chart.x.whole = true;
  if (as_bars) chart.x.names = options.feature_names;
  chart.x.label = chart.x.names.empty() ? "column" : "";
  if (as_bars) chart.x.size = std::clamp(detail::volume(values.rows(), 12 + 5 * count), 480.0, 900.0);
  return Figure(std::move(chart)).y_label("loading");
}

/// The same for a fitted model, under its feature names.
template <detail::HasDirections Model>
Figure loadings(const Model& model, LoadingsOptions options = {}) {
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::loadings(detail::directions_of(model), options);
}

}  // namespace plot
}  // namespace lowdim
