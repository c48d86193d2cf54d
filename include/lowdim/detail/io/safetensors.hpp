#pragma once

// The container: an 8-byte length, a JSON header of that length, then the tensors' bytes with no gaps.
// The last tensor is always "checksum", the CRC-32 of every byte before it.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <cstring>
#include <istream>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "lowdim/detail/base/call.hpp"
#include "lowdim/detail/base/function_ref.hpp"
#include "lowdim/detail/io/checksum.hpp"

namespace lowdim::detail {

static_assert(std::endian::native == std::endian::little, "saved models are little-endian");

struct Tensor {
  std::string dtype;                 ///< A letter and a count of bits, such as "F64".
  std::vector<std::uint64_t> shape;  ///< Empty for one number.
  std::string bytes;                 ///< Row-major.
};

struct TensorFile {
  std::map<std::string, std::string> metadata;
  std::map<std::string, Tensor> tensors;
};

inline std::uint64_t element_bytes(const std::string& dtype) {
  if (dtype == "F64" || dtype == "I64" || dtype == "U64") return 8;
  if (dtype == "F32" || dtype == "U32") return 4;
  return dtype == "U8" ? 1 : 0;
}

template <Numeric Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

/// Visits each entry's position by rows and by columns, a band of rows at a time so that both stay in cache.
void for_each_in_bands(Index rows, Index cols, const auto& visit) {
  constexpr Index band = 64;
  for (Index start = 0; start < rows && cols > 0; start += band) {
    for (Index j = 0; j < cols; ++j) {
      for (Index i = start; i < std::min(rows, start + band); ++i) visit(i * cols + j, j * rows + i);
    }
  }
}

/// Hands the file's bytes to `write`, piece by piece.
LOWDIM_LAZY void write_safetensors(const TensorFile& file, FunctionRef<void(std::string_view)> write) {
  nlohmann::json header{{"__metadata__", file.metadata}};
  std::vector<std::string_view> pieces;
  std::uint64_t offset = 0;
  const auto list = [&](const std::string& name, const Tensor& tensor) {
    header[name] = {
        {"dtype", tensor.dtype}, {"shape", tensor.shape}, {"data_offsets", {offset, offset + tensor.bytes.size()}}};
    offset += tensor.bytes.size();
  };
  // Wide elements come first, so that each tensor is aligned.
  for (const std::uint64_t width : {8U, 4U, 1U}) {
    for (const auto& named : file.tensors) {
      if (element_bytes(named.second.dtype) != width) continue;
      list(named.first, named.second);
      pieces.emplace_back(named.second.bytes);
    }
  }
  list("checksum", {"U8", {4}, std::string(4, '\0')});
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');
  text.insert(0, bytes_of<std::uint64_t>(text.size()));
  pieces.insert(pieces.begin(), text);
  std::uint32_t crc = 0;
  for (const std::string_view piece : pieces) {
    crc = crc32(piece, crc);
    write(piece);
  }
  write(bytes_of(crc));
}

/// Reads one file's bytes from a stream, and no more.
class SafetensorsReader {
 public:
  SafetensorsReader(std::istream& in, const Call& call) : in_(in.rdbuf()), call_(call) {}

  LOWDIM_LAZY TensorFile read() {
    constexpr std::uint64_t longest_header = 1 << 20;
    std::uint64_t length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    if (length > longest_header)
      call_.fail<FileError>("the file is damaged, or is not a saved model: its header would be ", length,
                            " bytes long");
    const std::string text = take(length);
    TensorFile file;
    std::vector<Place> places;
    try {
      places = parse_header(nlohmann::json::parse(text), file);
    } catch (const nlohmann::json::exception&) {
      damaged("its header is not that of a safetensors file");
    }
    if (file.metadata["format"] != "lowdim")
      call_.fail<FileError>("the file is damaged, or is not a saved model: its format is not \"lowdim\"");
    if (places.empty() || places.back().name != "checksum") damaged("it does not end with a checksum");
    std::uint64_t offset = 0;
    std::uint32_t crc_of_rest = 0;
    for (const Place& place : places) {
      if (place.start != offset) damaged("its tensors overlap or leave a gap");
      offset = place.end;
      crc_of_rest = crc_;
      file.tensors[place.name].bytes = take(place.end - place.start);
    }
    if (file.tensors.extract("checksum").mapped().bytes != bytes_of(crc_of_rest))
      damaged("its checksum does not match");
    return file;
  }

 private:
  struct Place {
    std::uint64_t start;
    std::uint64_t end;
    std::string name;

    bool operator<(const Place& other) const { return std::pair(start, end) < std::pair(other.start, other.end); }
  };

  LOWDIM_LAZY [[noreturn]] void damaged(const char* how) const { call_.fail<FileError>("the file is damaged: ", how); }

  /// Memory grows only as bytes arrive, so a false size costs nothing.
  LOWDIM_LAZY std::string take(std::uint64_t count) {
    std::string bytes;
    while (bytes.size() < count) {
      const std::size_t have = bytes.size();
      const std::size_t more = std::min<std::uint64_t>(count - have, std::max<std::size_t>(3 * have, 1 << 16));
      bytes.resize(have + more);
      in_.read(bytes.data() + have, static_cast<std::streamsize>(more));
      if (in_.bad()) call_.fail<FileError>("cannot read the file");
      if (!in_) call_.fail<FileError>("the file is truncated: it ends before its header says; copy or save it again");
    }
    crc_ = crc32(bytes, crc_);
    return bytes;
  }

  /// Fills in all but the tensors' bytes, and returns where those are, in order.
  LOWDIM_LAZY std::vector<Place> parse_header(const nlohmann::json& header, TensorFile& file) const {
    const auto size_of = [&](const nlohmann::json& value) {
      if (!value.is_number_unsigned() || value.get<std::uint64_t>() > largest_size) damaged("a size is out of range");
      return value.get<std::uint64_t>();
    };
    std::vector<Place> places;
    for (const auto& entry : header.items()) {
      if (entry.key() == "__metadata__") {
        entry.value().get_to(file.metadata);
        continue;
      }
      Tensor& tensor = file.tensors[entry.key()];
      entry.value().at("dtype").get_to(tensor.dtype);
      std::uint64_t size = element_bytes(tensor.dtype);
      if (size == 0) damaged("a tensor has an unknown type");
      for (const nlohmann::json& extent : entry.value().at("shape")) {
        tensor.shape.push_back(size_of(extent));
        if (size > 0 && tensor.shape.back() > largest_size / size) damaged("a size is out of range");
        size *= tensor.shape.back();
      }
      const nlohmann::json& offsets = entry.value().at("data_offsets");
      places.push_back({size_of(offsets.at(0)), size_of(offsets.at(1)), entry.key()});
      if (places.back().start + size != places.back().end) damaged("a tensor's shape does not match its bytes");
    }
    std::sort(places.begin(), places.end());
    return places;
  }

  static constexpr std::uint64_t largest_size = std::uint64_t{1} << 48;

  std::istream in_;  ///< On the caller's buffer, so the caller's exception mask plays no part.
  const Call& call_;
  std::uint32_t crc_ = 0;
};

}  // namespace lowdim::detail
