#pragma once

// How each kind of layer is drawn, and the legend.

#include <utility>

#include "lowdim/detail/base/random.hpp"
#include "lowdim/detail/plot/axes.hpp"

namespace lowdim::detail {

/// Draws a marker at each place, as one path. Solid and open shapes take turns, so that neighbours differ most.
LOWDIM_LAZY void draw_markers(Svg& svg, std::span<const Point> places, const Layer& layer, double size,
                              double opacity = 1) {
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
LOWDIM_LAZY std::string polyline(std::span<const Point> places) {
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

LOWDIM_LAZY void draw_line(Svg& svg, std::span<const Point> places, const Layer& layer) {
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

LOWDIM_LAZY void draw_arrow(Svg& svg, Point from, Point to, const Layer& layer) {
  const double angle = std::atan2(to.y - from.y, to.x - from.x);
  std::string data = segment(from, to);
  for (const double turn : {-0.4, 0.4})
    data += segment(to, {to.x - 8 * std::cos(angle + turn), to.y - 8 * std::sin(angle + turn)});
  svg.path(data, hex(layer.colour), 1.3);
}

/// Writes each text beyond its arrow's tip, inside the frame, and moves it further out while it covers an earlier one.
LOWDIM_LAZY void label_arrows(Svg& svg, std::span<const Point> tips, const Layer& layer, const Frame& frame) {
  const Point origin = frame.at({});
  std::vector<Point> centres;
  for (std::size_t i = 0; i < layer.texts.size(); ++i) {
    const double half = text_width(layer.texts[i]) / 2;
    const double angle = std::atan2(tips[i].y - origin.y, tips[i].x - origin.x);
    Point centre{tips[i].x + (half + 2) * std::cos(angle), tips[i].y + 10 * std::sin(angle)};
    centre.x = std::max(frame.top_left().x + half, std::min(centre.x, frame.bottom_right().x - half));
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

/// Draws a layer of any kind but points and names, which may be thinned, at the given places on the page.
LOWDIM_LAZY void draw_layer(Svg& svg, std::span<const Point> places, const Layer& layer, const Frame& frame) {
  std::string data;
  switch (layer.kind) {
    case Layer::Kind::points:
    case Layer::Kind::names:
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
      for (const Point& tip : places) draw_arrow(svg, frame.at({}), tip, layer);
      return label_arrows(svg, places, layer, frame);
    case Layer::Kind::rule:
      return draw_line(
          svg, std::array<Point, 2>{{{places[0].x, frame.top_left().y}, {places[0].x, frame.bottom_right().y}}}, layer);
    case Layer::Kind::level:
      return draw_line(
          svg, std::array<Point, 2>{{{frame.top_left().x, places[0].y}, {frame.bottom_right().x, places[0].y}}}, layer);
  }
}

/// A layer's line in the legend, which starts at `at`.
LOWDIM_LAZY void draw_key(Svg& svg, Point at, const Layer& layer) {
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

/// A point on the page that stands for `count` points.
struct Mark {
  Point place = {};
  std::size_t layer = 0;
  Index count = 0;
};

/// One mark, picked at random, for each square of side `cell` that has any. All lie within `extent`.
LOWDIM_LAZY std::vector<Mark> thin_marks(const std::vector<Mark>& marks, double cell, Point extent) {
  const auto width = static_cast<std::size_t>(extent.x / cell) + 2;
  std::vector<Mark> cells(width * (static_cast<std::size_t>(extent.y / cell) + 2));
  Random random(0);
  for (const Mark& mark : marks) {
    Mark& shown =
        cells[static_cast<std::size_t>(mark.place.y / cell) * width + static_cast<std::size_t>(mark.place.x / cell)];
    if (random.below(++shown.count) > 0) continue;
    shown = {{std::round(mark.place.x), std::round(mark.place.y)}, mark.layer, shown.count};
  }
  std::erase_if(cells, [](const Mark& mark) { return mark.count == 0; });
  return cells;
}

/// Draws all the point layers of a chart. Beyond a few thousand points, each cell of a grid shows one of its own,
/// picked at random and darker the more it stands for. So no class covers another, and no outlier is lost.
/// Returns how many marks it drew, for how many points.
LOWDIM_LAZY std::pair<Index, Index> draw_points(Svg& svg, const std::vector<Layer>& layers, const Frame& frame) {
  constexpr Index most_marks = 8000;
  std::vector<Mark> marks;
  for (std::size_t layer = 0; layer < layers.size(); ++layer) {
    if (layers[layer].kind != Layer::Kind::points) continue;
    for (const Point& point : layers[layer].points) marks.push_back({frame.at(point), layer, 1});
  }
  const Index total = length_of(marks);
  for (int cell = 3; length_of(marks) > most_marks; ++cell) {
    std::vector<Mark> fewer = thin_marks(marks, cell, frame.bottom_right());
    if (length_of(fewer) <= most_marks) marks = std::move(fewer);
  }
  const Index mean_count = ceil_div(total, std::max<Index>(1, length_of(marks)));
  constexpr std::array opacities{0.45, 0.7, 1.0};
  std::vector<std::vector<Point>> places(opacities.size() * layers.size());
  for (const Mark& mark : marks) {
    const std::size_t level = total <= most_marks || mark.count > mean_count ? 2 : mark.count > 1 ? 1 : 0;
    places[level * layers.size() + mark.layer].push_back(mark.place);
  }
  for (std::size_t i = 0; i < places.size(); ++i)
    draw_markers(svg, places[i], layers[i % layers.size()], total <= 300 ? 6 : 4, opacities[i / layers.size()]);
  return {length_of(marks), total};
}

/// Draws the legend in columns to the right of the frame, and returns where it ends.
LOWDIM_LAZY double draw_legend(Svg& svg, const std::vector<Layer>& layers, const Frame& frame) {
  Point at{frame.end().x, frame.top_left().y + 8};
  double right = at.x;
  for (const Layer& layer : layers) {
    if (layer.name.empty()) continue;
    if (at.y > frame.bottom_right().y) at = {right, frame.top_left().y + 8};
    draw_key(svg, at, layer);
    right = std::max(right, at.x + 34 + text_width(layer.name));
    at.y += 18;
  }
  return right;
}

}  // namespace lowdim::detail
