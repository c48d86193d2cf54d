#pragma once

// Pictures, as self-contained SVG.

#include "lowdim/detail/base/hide_macros.hpp"

#include <functional>
#include <optional>

#include "lowdim/plot/figure.hpp"
#include "lowdim/selection/selection.hpp"

namespace lowdim::detail {

/// A model with D x L directions, under any of their names.
template <class Model>
concept HasDirections = (requires(const Model& model) { model.components(); }) ||
                        (requires(const Model& model) { model.loadings(); }) ||
                        (requires(const Model& model) { model.x_loadings(); });

template <HasDirections Model>
plot::Numbers directions_of(const Model& model) {
  if constexpr (requires { model.standardized_loadings(); }) {
    return model.standardized_loadings();
  } else if constexpr (requires { model.loadings(); }) {
    return model.loadings();
  } else if constexpr (requires { model.x_loadings(); }) {
    return model.x_loadings();
  } else {
    return model.components();
  }
}

/// Each component's share of the variance of X, or none if the model has no such shares.
template <class Model>
plot::Numbers shares_of(const Model& model) {
  if constexpr (requires { model.explained_variance_ratio(); }) {
    try {
      return model.explained_variance_ratio();
    } catch (const InvalidOption&) {
      return {};  // It was built from given components, without their total.
    }
  } else if constexpr (requires { model.x_explained_variance_ratio(); }) {
    return model.x_explained_variance_ratio();
  } else {
    return {};
  }
}

}  // namespace lowdim::detail

namespace lowdim::plot {

/// For `plot::scree`.
struct ScreeOptions {
  std::optional<Index> chosen = {};  ///< The count to mark. For a model, unset marks its own.
  Index max_components = 0;          ///< How many to show; 0 for 50, or twice the chosen count if that is more.
};

/// Each component's variance, the cumulative share of the total, and a line after the chosen count.
LOWDIM_LAZY Figure scree(const Spectrum& spectrum, const ScreeOptions& options = {});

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
LOWDIM_LAZY Figure selection(const Selection& result, const SelectionOptions& options = {});

/// For `scores` and `biplot`.
struct ScoresOptions {
  Labels labels = {};                           ///< One for each row, to colour it by.
  Numbers arrows = {};                          ///< D x L directions, to draw each feature as an arrow.
  std::vector<std::string> feature_names = {};  ///< For the arrows.
  Index x = 0;                                  ///< The column along the x axis, counted from 0.
  Index y = 1;                                  ///< The column along the y axis.
  std::size_t max_arrows = 20;                  ///< Only so many of the longest are drawn, which the picture says.
  Numbers shares = {};  ///< Each column's share of the variance, from 0 to 1, for the axes. Unset takes a model's own.
  std::vector<std::string> point_names = {};  ///< One for each row, written beside it. An empty one is left out.
  bool ellipses = false;                      ///< Draws one around each class, or around all if there are no labels.
  double ellipse_level = 0.95;  ///< An ellipse holds this share of a normal with its class's mean and covariance.
};

/// Two columns of N x L scores as points.
LOWDIM_LAZY Figure scores(const Numbers& Z, const ScoresOptions& options = {});

/// A model's scores of the dense or sparse rows of X, with its shares of the variance on the axes if it has them.
template <class Model, class Data>
requires requires(const Model& model, const Data& X) { model.transform(X); }
Figure scores(const Model& model, const Data& X, ScoresOptions options = {}) {
  if (options.shares.values.size() == 0) options.shares = detail::shares_of(model);
  return plot::scores(model.transform(X), options);
}

/// The same with the model's directions as arrows, under its feature names.
template <detail::HasDirections Model>
Figure biplot(const Model& model, const auto& X, ScoresOptions options = {}) {
  options.arrows = detail::directions_of(model);
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::scores(model, X, std::move(options));
}

/// For `loadings`.
struct LoadingsOptions {
  std::vector<std::string> feature_names = {};  ///< One for each row, to write under its bars.
  Index max_components = 7;                     ///< Only so many of the first are drawn, which the picture says.
  Numbers positions = {};                       ///< Where each feature lies along the x axis, such as its wavelength.
};

/// The columns of a D x L matrix, feature by feature: as bars up to 40 features, and as lines beyond that or if the
/// features have positions.
LOWDIM_LAZY Figure loadings(const Numbers& directions, const LoadingsOptions& options = {});

/// The same for a fitted model, under its feature names. A factor analysis shows its standardised loadings.
template <detail::HasDirections Model>
Figure loadings(const Model& model, LoadingsOptions options = {}) {
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::loadings(detail::directions_of(model), options);
}

/// For `monitoring`.
struct MonitoringOptions {
  double alpha = 0.01;                        ///< The false-alarm rate of each limit.
  Labels labels = {};                         ///< One for each row, to colour it by.
  std::vector<std::string> point_names = {};  ///< One for each row. Unset takes their numbers, counted from 0.
};

/// Each row's Q against its T², with a line at each limit. The rows beyond a limit are named.
LOWDIM_LAZY Figure monitoring(const Numbers& t2, const Numbers& q, double t2_limit, double q_limit,
                              const MonitoringOptions& options = {});

/// The same for the dense or sparse rows of X, by a fitted model that has T² and Q.
template <class Model, class Data>
requires requires(const Model& model, const Data& X) { model.q_residual(X); }
Figure monitoring(const Model& model, const Data& X, const MonitoringOptions& options = {}) {
  const double t2_limit = model.t2_limit(options.alpha);
  return plot::monitoring(model.hotelling_t2(X), model.q_residual(X), t2_limit, model.q_limit(options.alpha), options);
}

/// For `predictions`.
struct PredictionsOptions {
  Labels labels = {};                         ///< One for each row, to colour it by.
  std::vector<std::string> point_names = {};  ///< One for each row, written beside it. An empty one is left out.
  Index column = 0;                           ///< Which response to draw, if there are several.
};

/// Predicted against measured values, with the line on which they agree, the root mean squared error and R².
LOWDIM_LAZY Figure predictions(const Numbers& measured, const Numbers& predicted,
                               const PredictionsOptions& options = {});

/// How an image's values become colours.
enum class Shading {
  shared,    ///< Black to white on one scale for all the images, so that they can be compared.
  separate,  ///< Black to white over each image's own range.
  by_sign,   ///< Blue for negative, white for zero and red for positive, on each image's own scale: for components.
};

/// For `images`.
struct ImagesOptions {
  Index width = 0;                    ///< Of one image, in pixels, which lie row by row. 0 takes the images as square.
  Index columns = 8;                  ///< Of the grid.
  Shading shading = Shading::shared;  ///< `by_sign` suits components.
  std::vector<std::string> captions = {};  ///< Under the first so many images.
  std::string title = {};                  ///< Above the grid.
};

/// A grid of images, one from each row. For a model's directions, pass `components().transpose()`.
/// Images of more than 160 pixels a side are averaged down.
LOWDIM_LAZY Picture images(const Numbers& rows, const ImagesOptions& options = {});

/// For `contours`.
struct ContoursOptions {
  Labels labels = {};     ///< One for each point, to colour it by.
  Index column = 0;       ///< Which column of the function's result to draw.
  Index levels = 12;      ///< At most about so many, at round values.
  Index resolution = 80;  ///< Nodes along each side of the grid.
};

/// Contours of a function over the part of the plane that the N x 2 `points` lie in, and those points.
/// The function takes a matrix with a place in each row, and returns a row for each, as `transform` does.
LOWDIM_LAZY Figure contours(const std::function<Numbers(const Matrix<double>&)>& function, const Numbers& points,
                            const ContoursOptions& options = {});

}  // namespace lowdim::plot

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/plot/plot_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
