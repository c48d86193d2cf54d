#pragma once

// Just enough PNG to embed an image in SVG: 8-bit palette colour, in stored deflate blocks, as base64.

#include <span>
#include <string>
#include <string_view>

#include "lowdim/detail/io/checksum.hpp"
#include "lowdim/detail/plot/chart.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// The low `count` bytes of a number, the highest first.
LOWDIM_LAZY std::string big_endian(std::size_t number, int count = 4) {
  std::string bytes;
  for (int shift = 8 * (count - 1); shift >= 0; shift -= 8) bytes += static_cast<char>(number >> shift & 255);
  return bytes;
}

LOWDIM_LAZY std::string png_chunk(const char* type, const std::string& data) {
  const std::string checked = type + data;
  return big_endian(data.size()).append(checked).append(big_endian(crc32(checked)));
}

/// A zlib stream that holds `data` as it is.
LOWDIM_LAZY std::string zlib_stored(std::string_view data) {
  std::string stream = "\x78\x01";
  for (std::size_t start = 0; start < data.size(); start += 0xffff) {
    const std::string_view block = data.substr(start, 0xffff);
    stream += static_cast<char>(start + block.size() == data.size());
    for (const std::size_t length : {block.size(), ~block.size()})
      stream.append(big_endian(length, 1)).append(big_endian(length >> 8, 1));
    stream += block;
  }
  std::size_t sum = 1;
  std::size_t sum_of_sums = 0;
  for (const char byte : data) {
    sum = (sum + static_cast<unsigned char>(byte)) % 65521;
    sum_of_sums = (sum_of_sums + sum) % 65521;
  }
  return stream + big_endian(sum_of_sums << 16 | sum);
}

/// `indices` has a byte for each pixel, row by row.
LOWDIM_LAZY std::string png(std::string_view indices, std::size_t width, std::span<const Colour> palette) {
  std::string colours;
  for (const Colour colour : palette) colours += big_endian(colour, 3);
  std::string rows;
  for (std::size_t start = 0; start < indices.size(); start += width)
    rows.append(1, '\0').append(indices.substr(start, width));
  const std::string header = big_endian(width) + big_endian(indices.size() / width) + std::string("\x08\x03\0\0\0", 5);
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", header) + png_chunk("PLTE", colours) +
         png_chunk("IDAT", zlib_stored(rows)) + png_chunk("IEND", "");
}

LOWDIM_LAZY std::string base64(std::string_view bytes) {
  constexpr std::string_view digits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string text;
  for (std::size_t start = 0; start < bytes.size(); start += 3) {
    const std::string_view group = bytes.substr(start, 3);
    std::size_t bits = 0;
    for (std::size_t i = 0; i < 3; ++i)
      bits = bits << 8 | (i < group.size() ? static_cast<unsigned char>(group[i]) : 0U);
    for (std::size_t i = 0; i < 4; ++i) text += i <= group.size() ? digits[bits >> (18 - 6 * i) & 63] : '=';
  }
  return text;
}

}  // namespace lowdim::detail
