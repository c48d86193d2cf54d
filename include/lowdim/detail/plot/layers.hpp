#pragma once

// What a chart holds, and how each kind of thing is drawn.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/plot/axes.hpp"
#include "lowdim/detail/plot/colours.hpp"

namespace lowdim::detail {

/// Marks of one kind and look, with one line in the legend.
struct Layer {
  enum class Kind {
    points,
    line,        ///< Through the points; `breaks` cuts it into pieces.
    bars,        ///< Two opposite corners for each.
    error_bars,  ///< Two ends for each.
    arrows,      ///< From the origin, each with one of `texts`.
    rule,        ///< Upright across the whole chart, at a point's x.
  };

  Kind kind = Kind::line;
  std::string name = {};  ///< Empty keeps it out of the legend.
  Colour colour = ink;
  std::size_t variant = 0;  ///< The points' shape or the line's dashes, which tell layers apart without colour.
  std::vector<Point> points = {};
  std::vector<std::size_t> breaks = {};  ///< Where each piece of a line ends. Empty for a single piece.
  std::vector<std::string> texts = {};
  bool is_share = false;  ///< y belongs to the scale on the right.
};

/// Draws a marker at each place, as one path. Solid and open shapes take turns, so that neighbours differ most.
inline void draw_markers(Svg& svg, std::span<const Point> places, const Layer& layer, double size, double opacity = 1) {
  struct Shape {
    std::string strokes;
    double width;
    const char* cap;
  };
  const double arm = 0.7 * size;
  const std::string plus =
      concat('m', pixels({-arm, 0}), 'h', pixels(2 * arm), 'm', pixels({-arm, -arm}), 'v', pixels(2 * arm));
  const std::string cross = concat('m', pixels({-size / 2, -size / 2}), 'l', pixels({size, size}), 'm',
                                   pixels({-size, 0}), 'l', pixels({size, -size}));
  const std::array<Shape, 4> shapes{
      {{"h.1", 1, "round"}, {plus, 0.3, "round"}, {"h.1", 0.85, "square"}, {cross, 0.3, "round"}}};
  const Shape& shape = shapes[layer.variant % shapes.size()];
  std::string data;
  for (const Point& place : places) data.append("M").append(pixels(place)).append(shape.strokes);
  svg.path(data, hex(layer.colour), shape.width * size,
           concat(" stroke-linecap=\"", shape.cap, opacity < 1 ? concat("\" opacity=\"", opacity) : "", '"'));
}

/// The path through `places`. Of a run within one column of pixels, only the ends and the extremes can be seen.
inline std::string polyline(std::span<const Point> places) {
  std::string data;
  for (std::size_t start = 0, end = 0; start < places.size(); start = end) {
    std::array<std::size_t, 4> kept{start, start, start, start};
    for (; end < places.size() && std::floor(places[end].x) == std::floor(places[start].x); ++end) {
      if (places[end].y < places[kept[1]].y) kept[1] = end;
      if (places[end].y > places[kept[2]].y) kept[2] = end;
      kept[3] = end;
    }
    if (kept[1] > kept[2]) std::swap(kept[1], kept[2]);
    for (std::size_t i = 0; i < kept.size(); ++i) {
      if (i == 0 || kept[i] != kept[i - 1]) data.append(data.empty() ? "M" : " ").append(pixels(places[kept[i]]));
    }
  }
  return data;
}

inline void draw_line(Svg& svg, std::span<const Point> places, const Layer& layer) {
  constexpr std::array dashes{"", R"( stroke-dasharray="7 3")", R"( stroke-dasharray="2 2")",
                              R"( stroke-dasharray="8 3 2 3")"};
  std::string data;
  std::size_t start = 0;
  for (const std::size_t end : layer.breaks) {
    data += polyline(places.subspan(start, end - start));
    start = end;
  }
  svg.path(data + polyline(places.subspan(start)), hex(layer.colour), 1.7, dashes[layer.variant % dashes.size()]);
}

inline void draw_arrow(Svg& svg, Point from, Point to, const Layer& layer) {
  const double angle = std::atan2(to.y - from.y, to.x - from.x);
  std::string data = segment(from, to);
  for (const double turn : {-0.4, 0.4}) {
    data += segment(to, {to.x - 8 * std::cos(angle + turn), to.y - 8 * std::sin(angle + turn)});
  }
  svg.path(data, hex(layer.colour), 1.3);
}

/// Writes each text beyond its arrow's tip, inside the frame, and moves it further out while it covers an earlier one.
inline void label_arrows(Svg& svg, std::span<const Point> tips, const Layer& layer, const Axes& axes) {
  const Point origin = axes.at({});
  std::vector<Point> centres;
  for (std::size_t i = 0; i < layer.texts.size(); ++i) {
    const double half = text_width(layer.texts[i]) / 2;
    const double angle = std::atan2(tips[i].y - origin.y, tips[i].x - origin.x);
    Point centre{tips[i].x + (half + 2) * std::cos(angle), tips[i].y + 10 * std::sin(angle)};
    centre.x = std::max(axes.top_left().x + half, std::min(centre.x, axes.bottom_right().x - half));
    for (std::size_t j = 0; j < i;) {
      const bool apart = std::abs(centre.y - centres[j].y) >= 11.9 ||
                         std::abs(centre.x - centres[j].x) >= half + text_width(layer.texts[j]) / 2;
      if (!apart) centre.y = centres[j].y + (angle < 0 ? -12 : 12);
      j = apart ? j + 1 : 0;
    }
    centres.push_back(centre);
    svg.text(centre, layer.texts[i], "middle", 0, R"( stroke="#fff" stroke-width="3" paint-order="stroke")");
  }
}

/// Draws a layer of any kind but points, which are thinned together, at the given places on the page.
inline void draw_layer(Svg& svg, std::span<const Point> places, const Layer& layer, const Axes& axes) {
  std::string data;
  switch (layer.kind) {
    case Layer::Kind::points:
      return;
    case Layer::Kind::line:
      draw_line(svg, places, layer);
      if (layer.breaks.empty() && places.size() <= 40) draw_markers(svg, places, {.colour = layer.colour}, 5);
      return;
    case Layer::Kind::bars:
      for (std::size_t i = 0; i < places.size(); i += 2) data += rectangle(places[i], places[i + 1]);
      return svg.path(data, hex(layer.colour), 0);
    case Layer::Kind::error_bars:
      for (std::size_t i = 0; i < places.size(); i += 2) data += segment(places[i], places[i + 1]);
      for (const Point& end : places) data += segment({end.x - 3, end.y}, {end.x + 3, end.y});
      return svg.path(data, hex(layer.colour), 1);
    case Layer::Kind::arrows:
      for (const Point& tip : places) draw_arrow(svg, axes.at({}), tip, layer);
      return label_arrows(svg, places, layer, axes);
    case Layer::Kind::rule:
      return draw_line(
          svg, std::array<Point, 2>{{{places[0].x, axes.top_left().y}, {places[0].x, axes.bottom_right().y}}}, layer);
  }
}

/// A layer's line in the legend, which starts at `at`.
inline void draw_key(Svg& svg, Point at, const Layer& layer) {
  if (layer.kind == Layer::Kind::points) {
    draw_markers(svg, std::array{Point{at.x + 10, at.y}}, layer, 7);
  } else if (layer.kind == Layer::Kind::bars) {
    svg.path(rectangle({at.x + 5, at.y - 5}, {at.x + 15, at.y + 5}), hex(layer.colour), 0);
  } else if (layer.kind == Layer::Kind::error_bars) {
    svg.path(concat('M', pixels({at.x + 7, at.y - 6}), "h6m-3 0v12m-3 0h6"), hex(layer.colour), 1);
  } else {
    draw_line(svg, std::array{at, Point{at.x + 20, at.y}}, {.colour = layer.colour, .variant = layer.variant});
  }
  svg.text({at.x + 26, at.y}, layer.name, "start");
}

}  // namespace lowdim::detail
