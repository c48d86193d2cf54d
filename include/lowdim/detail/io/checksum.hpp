#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "lowdim/detail/simd/cpu.hpp"

namespace lowdim::detail {

/// Table k maps a byte to its effect on the CRC after k more bytes. As a template it is computed only where it is used.
template <class>
inline constexpr auto crc_tables = [] {
  std::array<std::array<std::uint32_t, 256>, 16> tables{};
  for (std::size_t k = 0; k < tables.size(); ++k) {
    for (std::uint32_t octet = 0; octet < 256; ++octet) {
      std::uint32_t crc = k == 0 ? octet : tables[k - 1][octet];
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (0xedb88320 * (crc & 1));
      tables[k][octet] = crc;
    }
  }
  return tables;
}();

/// The CRC-32 of zlib and PNG, continued from `crc` over `bytes`, sixteen at a time.
template <class Lazy = void>
std::uint32_t crc32(std::string_view bytes, std::uint32_t crc = 0) {
  const auto octet = [&](std::size_t i) { return std::uint32_t{static_cast<unsigned char>(bytes[i])}; };
  crc = ~crc;
  for (; bytes.size() >= 16; bytes.remove_prefix(16)) {
    std::uint32_t next = 0;
    LOWDIM_UNROLL
    for (std::size_t i = 0; i < 16; ++i) next ^= crc_tables<Lazy>[15 - i][octet(i) ^ (i < 4 ? crc >> 8 * i & 0xff : 0)];
    crc = next;
  }
  for (std::size_t i = 0; i < bytes.size(); ++i) crc = (crc >> 8) ^ crc_tables<Lazy>[0][(crc & 0xff) ^ octet(i)];
  return ~crc;
}

}  // namespace lowdim::detail
