#pragma once

// Finding room for names beside points.

#include "lowdim/detail/base/order.hpp"
#include "lowdim/detail/plot/axes.hpp"

namespace lowdim::detail {

/// The room that a name or a marker takes on the page.
struct Room {
  Point centre;
  Point half;

  bool overlaps(const Room& other) const {
    return std::abs(centre.x - other.centre.x) < half.x + other.half.x &&
           std::abs(centre.y - other.centre.y) < half.y + other.half.y;
  }

  bool lies_in(const Frame& frame) const {
    return centre.x - half.x >= frame.top_left().x && centre.x + half.x <= frame.bottom_right().x &&
           centre.y - half.y >= frame.top_left().y && centre.y + half.y <= frame.bottom_right().y;
  }
};

/// Writes each name on a side of its place where it covers no other name and no named point, and leaves it out if
/// there is none. The outermost places come first, as a reader asks most about them. Returns how many were written.
LOWDIM_LAZY std::size_t name_points(Svg& svg, std::span<const Point> places, const std::vector<std::string>& names,
                                    const Frame& frame) {
  constexpr std::size_t most_tried = 2000;
  constexpr std::array<Point, 8> sides{{{1, 0}, {-1, 0}, {0, -1}, {0, 1}, {1, -1}, {1, 1}, {-1, -1}, {-1, 1}}};
  const double count = as_double(places.size());
  Point middle;
  for (const Point& place : places) middle = {middle.x + place.x / count, middle.y + place.y / count};
  Vector<double> distances(length_of(places));
  std::transform(places.begin(), places.end(), distances.data(),
                 [&](const Point& place) { return std::hypot(place.x - middle.x, place.y - middle.y); });
  std::vector<Index> order = falling_order(distances);
  order.resize(std::min(order.size(), most_tried));

  std::vector<Room> taken;
  taken.reserve(2 * order.size());
  for (const Index i : order) taken.push_back({places[static_cast<std::size_t>(i)], {3, 3}});
  for (const Index i : order) {
    const Point& place = places[static_cast<std::size_t>(i)];
    const std::string& name = names[static_cast<std::size_t>(i)];
    const Point half{text_width(name) * 10 / 12 / 2, 5.2};  // The font has 10 pixels here, and not 12.
    for (const Point& side : sides) {
      const double gap = side.x != 0 && side.y != 0 ? 4 : 6;
      const Room room{{place.x + side.x * (half.x + gap), place.y + side.y * (half.y + gap)}, half};
      const auto is_covered = [&](const Room& other) { return room.overlaps(other); };
      if (!room.lies_in(frame) || std::any_of(taken.begin(), taken.end(), is_covered)) continue;
      // The width is only a guess, so the end that is next to the point is the one that is fixed.
      const char* anchor = side.x > 0 ? "start" : side.x < 0 ? "end" : "middle";
      svg.text({room.centre.x - side.x * half.x, room.centre.y - 0.5}, name, anchor, 0, R"( font-size="10")");
      taken.push_back(room);
      break;
    }
  }
  return taken.size() - order.size();
}

}  // namespace lowdim::detail
