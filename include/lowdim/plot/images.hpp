#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <string>
#include <vector>

#include "lowdim/detail/plot/axes.hpp"
#include "lowdim/detail/plot/png.hpp"
#include "lowdim/plot/numbers.hpp"
#include "lowdim/plot/picture.hpp"

namespace lowdim {
namespace plot {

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

}  // namespace plot

namespace detail {

/// One image as the data of an SVG image element, with each `block` x `block` square of pixels averaged.
inline std::string image_data(const Matrix<double>& images, Index row, Index width, Index block, plot::Shading shading,
                              Interval range) {
  const Index height = images.cols() / width;
  const Index shown_width = ceil_div(width, block);
  std::vector<double> means(static_cast<std::size_t>(shown_width * ceil_div(height, block)));
  for (Index y = 0; y < height; ++y) {
    for (Index x = 0; x < width; ++x) {
      const double area =
          volume(std::min(block, width - x / block * block), std::min(block, height - y / block * block));
      means[static_cast<std::size_t>(y / block * shown_width + x / block)] += images(row, y * width + x) / area;
    }
  }
  if (shading != plot::Shading::shared) {
    range = {};
    for (const double mean : means) range.include(mean);
  }
  const bool by_sign = shading == plot::Shading::by_sign;
  range = (by_sign ? Interval{-range.magnitude(), range.magnitude()} : range).padded(0);
  constexpr std::size_t steps = 64;
  std::array<Colour, steps + 1> palette{};
  for (std::size_t i = 0; i <= steps; ++i) {
    palette[i] =
        by_sign ? signed_colour(volume(i) / steps) : blend(std::array<Colour, 2>{0, 0xffffff}, volume(i) / steps);
  }
  std::string indices;
  for (const double mean : means) {
    indices += static_cast<char>(std::lround(steps * std::clamp((mean - range.low) / range.length(), 0.0, 1.0)));
  }
  return "data:image/png;base64," + base64(png(indices, static_cast<std::size_t>(shown_width), palette));
}

}  // namespace detail

namespace plot {

/// A grid of images, one from each row. For a model's directions, pass `components().transpose()`.
/// Images of more than 160 pixels a side are averaged down.
inline Picture images(const Numbers& rows, const ImagesOptions& options = {}) {
  using detail::volume;
  const detail::Call call{"plot", "images"};
  const Matrix<double>& values = rows.checked(call, "images");
  const Index width = options.width != 0 ? options.width : std::lround(std::sqrt(volume(values.cols())));
  if (values.size() == 0) call.fail<InvalidData>("there are no pixels; give an image in each row");
  if (width < 1 || values.cols() % width != 0 || (options.width == 0 && width * width != values.cols())) {
    call.fail<InvalidOption>("a row has ", values.cols(), " pixels, which make no ",
                             options.width == 0 ? "square image" : detail::concat("image of width ", width),
                             "; set width, and give an image in each row");
  }
  if (options.columns < 1) call.fail<InvalidOption>("columns is ", options.columns, "; give at least 1");
  if (std::ssize(options.captions) > values.rows()) {
    call.fail<InvalidOption>("there are ", options.captions.size(), " captions for ", values.rows(),
                             " images; give no more");
  }
  const Index height = values.cols() / width;
  const Index longer = std::max(width, height);
  const double zoom = longer <= 160 ? volume(detail::ceil_div(72, longer)) : 160 / volume(longer);
  const detail::Point size{std::max(1.0, zoom * volume(width)), std::max(1.0, zoom * volume(height))};
  detail::Point cell{size.x + 8, size.y + (options.captions.empty() ? 8 : 26)};
  for (const std::string& caption : options.captions)
    cell.x = std::max(cell.x, std::ceil(detail::text_width(caption)) + 4);
  detail::Interval range;
  std::for_each(values.data(), values.data() + values.size(), [&](double value) { range.include(value); });

  detail::Svg svg;
  svg.title({12, 18}, options.title);
  const double top = options.title.empty() ? 12 : 36;
  for (Index i = 0; i < values.rows(); ++i) {
    const detail::Point at{8 + cell.x * volume(i % options.columns) + std::floor((cell.x - size.x) / 2),
                           top + cell.y * volume(i / options.columns)};
    svg.add(detail::concat(
        "<image x=\"", detail::pixels(at.x), "\" y=\"", detail::pixels(at.y), "\" width=\"", detail::pixels(size.x),
        "\" height=\"", detail::pixels(size.y),
        R"(" preserveAspectRatio="none" image-rendering="optimizeSpeed" style="image-rendering:pixelated" href=")",
        detail::image_data(values, i, width, detail::ceil_div(longer, 160), options.shading, range), "\"/>"));
    svg.path(detail::rectangle(at, {at.x + size.x, at.y + size.y}), "#bbb", 1);
    if (i < std::ssize(options.captions)) {
      svg.text({at.x + size.x / 2, at.y + size.y + 11}, options.captions[static_cast<std::size_t>(i)], "middle");
    }
  }
  const double across =
      std::max(cell.x * volume(std::min(options.columns, values.rows())), detail::Svg::title_width(options.title));
  return Picture(
      svg.document({std::ceil(16 + across),
                    std::ceil(top + 4 + cell.y * volume(detail::ceil_div(values.rows(), options.columns)))}));
}

}  // namespace plot
}  // namespace lowdim
