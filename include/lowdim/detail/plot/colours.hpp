#pragma once

// Colours that readers with any common form of colour blindness can tell apart.

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>

namespace lowdim::detail {

/// 0xRRGGBB.
using Colour = std::uint32_t;

inline constexpr Colour ink = 0x222222;

inline std::string hex(Colour colour) {
  std::string text = "#";
  for (int shift = 20; shift >= 0; shift -= 4) text += "0123456789abcdef"[colour >> shift & 15];
  return text;
}

/// Okabe and Ito's palette, without the yellow, which is too faint on white. It repeats after seven.
inline Colour category_colour(std::size_t number) {
  constexpr std::array<Colour, 7> palette{0x0072b2, 0xd55e00, 0x009e73, 0xe69f00, 0xcc79a7, 0x56b4e9, 0x000000};
  return palette[number % palette.size()];
}

/// The colour at `share`, from 0 to 1, of the way through evenly spaced stops.
inline Colour blend(std::span<const Colour> stops, double share) {
  const double position = std::clamp(share, 0.0, 1.0) * static_cast<double>(stops.size() - 1);
  const std::size_t stop = std::min(static_cast<std::size_t>(position), stops.size() - 2);
  Colour result = 0;
  for (int shift = 0; shift < 24; shift += 8) {
    const double channel =
        std::lerp(static_cast<double>(stops[stop] >> shift & 255), static_cast<double>(stops[stop + 1] >> shift & 255),
                  position - static_cast<double>(stop));
    result |= static_cast<Colour>(std::lround(channel)) << shift;
  }
  return result;
}

/// Dark violet to light green, for amounts. Lightness alone gives the order.
inline Colour amount_colour(double share) {
  constexpr std::array<Colour, 5> stops{0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xd0d020};
  return blend(stops, share);
}

/// Blue through white to red, for signed values.
inline Colour signed_colour(double share) {
  constexpr std::array<Colour, 5> stops{0x053061, 0x4393c3, 0xffffff, 0xd6604d, 0x67001f};
  return blend(stops, share);
}

}  // namespace lowdim::detail
