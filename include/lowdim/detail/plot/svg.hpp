#pragma once

// Writing SVG, the same way under every locale, in colours that readers with any common form of colour blindness can
// tell apart.

#include <array>
#include <cstdlib>
#include <span>
#include <string_view>

#include "lowdim/detail/base/text.hpp"
#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

LOWDIM_LAZY std::string hex(Colour colour) {
  std::string text = "#";
  for (int shift = 20; shift >= 0; shift -= 4) text += "0123456789abcdef"[colour >> shift & 15];
  return text;
}

/// Okabe and Ito's palette, without the yellow, which is too faint on white. It repeats after seven.
LOWDIM_LAZY Colour category_colour(std::size_t number) {
  constexpr std::array<Colour, 7> palette{0x0072b2, 0xd55e00, 0x009e73, 0xe69f00, 0xcc79a7, 0x56b4e9, 0x000000};
  return palette[number % palette.size()];
}

/// The colour at `share`, from 0 to 1, of the way through evenly spaced stops.
LOWDIM_LAZY Colour blend(std::span<const Colour> stops, double share) {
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
inline constexpr std::array<Colour, 5> amount_stops{0x440154, 0x3b528b, 0x21918c, 0x5ec962, 0xd0d020};

/// Blue through white to red, for signed values.
inline constexpr std::array<Colour, 5> signed_stops{0x053061, 0x4393c3, 0xffffff, 0xd6604d, 0x67001f};

/// Black to white.
inline constexpr std::array<Colour, 2> grey_stops{0, 0xffffff};

/// A length in pixels, to one decimal.
LOWDIM_LAZY std::string pixels(double length) {
  const long tenths = std::labs(std::lround(10 * length));
  std::string text = (length < 0 && tenths > 0 ? "-" : "") + std::to_string(tenths / 10);
  return tenths % 10 == 0 ? text : text.append(".").append(std::to_string(tenths % 10));
}

LOWDIM_LAZY std::string pixels(Point at) { return pixels(at.x).append(" ").append(pixels(at.y)); }

/// How many bytes the first character of `text` has; zero if it is no UTF-8, or XML forbids it.
LOWDIM_LAZY std::size_t character_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return lead >= 0x20 || lead == '\t' || lead == '\n' ? 1 : 0;
  const std::size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
  if (lead < 0xc2 || lead > 0xf4 || length > text.size()) return 0;
  unsigned code = lead & (0x7fU >> length);
  for (const char next : text.substr(1, length - 1)) {
    if ((next & 0xc0) != 0x80) return 0;
    code = code << 6 | (static_cast<unsigned>(next) & 0x3f);
  }
  const bool shortest = code >= (length == 4 ? 0x10000U : length == 3 ? 0x800U : 0x80U);
  return shortest && code <= 0x10ffff && code >> 11 != 0x1b && (code | 1) != 0xffff ? length : 0;
}

/// Any bytes as XML text. Those that it cannot hold become the replacement character.
LOWDIM_LAZY std::string escaped(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    const char first = text[0];
    result += length == 0     ? "&#xfffd;"
              : first == '<'  ? "&lt;"
              : first == '>'  ? "&gt;"
              : first == '&'  ? "&amp;"
              : first == '"'  ? "&quot;"
              : first == '\'' ? "&#39;"
                              : text.substr(0, length);
    text.remove_prefix(length == 0 ? 1 : length);
  }
  return result;
}

/// About how wide a text is in the pictures' font, erring on the wide side.
LOWDIM_LAZY double text_width(std::string_view text) {
  double width = 0;
  for (const char byte : text) {
    if ((byte & 0xc0) == 0x80) continue;
    width += (byte & 0xe0) == 0xe0 ? 12 : byte >= 'A' && byte <= 'Z' ? 9 : byte == ' ' || byte == '.' ? 4 : 7.5;
  }
  return width;
}

/// The elements of a document. Only `text` takes what a user wrote.
class Svg {
 public:
  /// Strokes a path, or fills it if `width` is zero.
  LOWDIM_LAZY void path(std::string_view data, std::string_view colour, double width,
                        std::string_view attributes = "") {
    if (data.empty()) return;
    const std::string paint =
        width > 0 ? concat("none\" stroke=\"", colour, "\" stroke-width=\"", pixels(width)) : std::string(colour);
    add(concat("<path fill=\"", paint, '"', attributes, " d=\"", data, "\"/>"));
  }

  /// `at` is on the text's middle line, and `anchor` is start, middle or end. It is turned clockwise by `degrees`.
  LOWDIM_LAZY void text(Point at, std::string_view content, std::string_view anchor, int degrees = 0,
                        std::string_view attributes = "") {
    if (content.empty()) return;
    const std::string turn = degrees == 0 ? "" : concat(" transform=\"rotate(", degrees, ' ', pixels(at), ")\"");
    add(concat("<text x=\"", pixels(at.x), "\" y=\"", pixels(at.y + 4), "\" text-anchor=\"", anchor, '"', turn,
               attributes, '>', escaped(content), "</text>"));
  }

  LOWDIM_LAZY void title(Point at, std::string_view content) {
    text(at, content, "start", 0, R"( font-size="14" font-weight="bold")");
  }
  LOWDIM_LAZY static double title_width(std::string_view content) { return 1.25 * text_width(content); }

  /// Stretches the image at a `data:` address, without smoothing. SVG 1.1 readers know `xlink:href` but not `href`.
  LOWDIM_LAZY void image(Point at, Point size, std::string_view data) {
    has_images_ = true;
    add(concat("<image x=\"", pixels(at.x), "\" y=\"", pixels(at.y), "\" width=\"", pixels(size.x), "\" height=\"",
               pixels(size.y), R"(" preserveAspectRatio="none" image-rendering="optimizeSpeed")",
               R"( style="image-rendering:pixelated" xlink:href=")", data, "\"/>"));
  }

  /// The white ground keeps a picture legible on a dark page.
  LOWDIM_LAZY std::string document(Point size) const {
    const char* links = has_images_ ? R"( xmlns:xlink="http://www.w3.org/1999/xlink")" : "";
    return concat(R"(<svg xmlns="http://www.w3.org/2000/svg")", links, " width=\"", pixels(size.x), "\" height=\"",
                  pixels(size.y), "\" viewBox=\"0 0 ", pixels(size),
                  R"(" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222" stroke-linejoin="round">)",
                  "\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", body_, "</svg>\n");
  }

 private:
  void add(std::string_view element) { body_.append(element).append("\n"); }

  std::string body_;
  bool has_images_ = false;
};

LOWDIM_LAZY std::string segment(Point from, Point to) { return concat('M', pixels(from), 'L', pixels(to)); }

LOWDIM_LAZY std::string rectangle(Point corner, Point opposite) {
  return concat('M', pixels(corner), 'H', pixels(opposite.x), 'V', pixels(opposite.y), 'H', pixels(corner.x), 'z');
}

}  // namespace lowdim::detail
