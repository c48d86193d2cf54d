#pragma once

// Writing SVG, the same way under every locale.

#include <cmath>
#include <cstdlib>
#include <string>
#include <string_view>

#include "lowdim/detail/base/text.hpp"

namespace lowdim::detail {

struct Point {
  double x = 0;
  double y = 0;
};

/// A length in pixels, to one decimal.
inline std::string pixels(double length) {
  const long tenths = std::labs(std::lround(10 * length));
  std::string text = (length < 0 && tenths > 0 ? "-" : "") + std::to_string(tenths / 10);
  return tenths % 10 == 0 ? text : text.append(".").append(std::to_string(tenths % 10));
}

inline std::string pixels(Point at) { return pixels(at.x).append(" ").append(pixels(at.y)); }

/// How many bytes the first character of `text` has; zero if it is no UTF-8, or XML forbids it.
inline std::size_t character_length(std::string_view text) {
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
inline std::string escaped(std::string_view text) {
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
inline double text_width(std::string_view text) {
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
  void path(std::string_view data, std::string_view colour, double width, std::string_view attributes = "") {
    if (data.empty()) return;
    const std::string paint =
        width > 0 ? concat("none\" stroke=\"", colour, "\" stroke-width=\"", pixels(width)) : std::string(colour);
    add(concat("<path fill=\"", paint, '"', attributes, " d=\"", data, "\"/>"));
  }

  /// `at` is on the text's middle line, and `anchor` is start, middle or end. It is turned clockwise by `degrees`.
  void text(Point at, std::string_view content, std::string_view anchor, int degrees = 0,
            std::string_view attributes = "") {
    if (content.empty()) return;
    const std::string turn = degrees == 0 ? "" : concat(" transform=\"rotate(", degrees, ' ', pixels(at), ")\"");
    add(concat("<text x=\"", pixels(at.x), "\" y=\"", pixels(at.y + 4), "\" text-anchor=\"", anchor, '"', turn,
               attributes, '>', escaped(content), "</text>"));
  }

  void title(Point at, std::string_view content) {
    text(at, content, "start", 0, R"( font-size="14" font-weight="bold")");
  }
  static double title_width(std::string_view content) { return 1.25 * text_width(content); }

  void add(std::string_view element) { body_.append(element).append("\n"); }

  /// The white ground keeps a picture legible on a dark page.
  [[nodiscard]] std::string document(Point size) const {
    return concat(R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", pixels(size.x), "\" height=\"", pixels(size.y),
                  "\" viewBox=\"0 0 ", pixels(size),
                  R"(" font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#222" stroke-linejoin="round">)",
                  "\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n", body_, "</svg>\n");
  }

 private:
  std::string body_;
};

inline std::string segment(Point from, Point to) { return concat('M', pixels(from), 'L', pixels(to)); }

inline std::string rectangle(Point corner, Point opposite) {
  return concat('M', pixels(corner), 'H', pixels(opposite.x), 'V', pixels(opposite.y), 'H', pixels(corner.x), 'z');
}

}  // namespace lowdim::detail
