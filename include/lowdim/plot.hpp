#pragma once

// Pictures, as self-contained SVG.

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
};

/// Two columns of N x L scores as points.
LOWDIM_LAZY Figure scores(const Numbers& Z, const ScoresOptions& options = {});

/// A model's scores of the dense or sparse rows of X, with its directions as arrows under its feature names.
template <detail::HasDirections Model>
Figure biplot(const Model& model, const auto& X, ScoresOptions options = {}) {
  options.arrows = detail::directions_of(model);
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::scores(model.transform(X), options);
}

/// For `loadings`.
struct LoadingsOptions {
  std::vector<std::string> feature_names = {};  ///< One for each row, to write under its bars.
  Index max_components = 7;                     ///< Only so many of the first are drawn, which the picture says.
};

/// The columns of a D x L matrix, feature by feature: as bars up to 40 features, and beyond that as lines.
LOWDIM_LAZY Figure loadings(const Numbers& directions, const LoadingsOptions& options = {});

/// The same for a fitted model, under its feature names. A factor analysis shows its standardised loadings.
template <detail::HasDirections Model>
Figure loadings(const Model& model, LoadingsOptions options = {}) {
  if (options.feature_names.empty()) options.feature_names = model.options().feature_names;
  return plot::loadings(detail::directions_of(model), options);
}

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
