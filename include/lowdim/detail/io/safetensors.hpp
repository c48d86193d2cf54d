#pragma once

// The container: an 8-byte length, a JSON header of that length, then the tensors' bytes with no gaps.
// In a saved model the last tensor is "checksum", the CRC-32 of every byte before it.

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

/// Zero for an unknown type.
inline std::uint64_t element_bytes(const std::string& dtype) {
  if (dtype == "F64" || dtype == "I64" || dtype == "U64") return 8;
  if (dtype == "F32" || dtype == "I32" || dtype == "U32") return 4;
  if (dtype == "F16" || dtype == "BF16" || dtype == "I16" || dtype == "U16") return 2;
  return dtype == "I8" || dtype == "U8" || dtype == "BOOL" || dtype == "F8_E5M2" || dtype == "F8_E4M3" ? 1 : 0;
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
  for (const std::uint64_t width : {8U, 4U, 2U, 1U}) {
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

  /// A saved model, whole.
  LOWDIM_LAZY TensorFile read() {
    TensorFile file;
    const std::vector<Place> places = read_header(file, 1 << 20, "a saved model");
    if (file.metadata["format"] != "lowdim" && is_foreign_ && !file.tensors.contains("checksum"))
      call_.fail<FileError>("the file is not a saved model, but another program's arrays; read those with read_matrix");
    const auto require = [&](bool holds, const char* otherwise) {
      if (holds) return;
      if (is_foreign_)
        call_.fail<FileError>(
            "another program rewrote this lowdim file, so its checksum no longer vouches for it; load the "
            "original, or read its arrays with read_matrix");
      call_.fail<FileError>("the file is damaged", otherwise);
    };
    require(file.metadata["format"] == "lowdim", ", or is not a saved model: its format is not \"lowdim\"");
    require(!places.empty() && places.back().name == "checksum", ": it does not end with a checksum");
    std::uint32_t crc_of_rest = 0;
    for (const Place& place : places) {
      Tensor& tensor = file.tensors[place.name];
      require(element_bytes(tensor.dtype) > 0, ": a tensor has an unknown type");
      tensor.bytes = take(place.end - place.start);
      crc_of_rest = std::exchange(crc_, crc32(tensor.bytes, crc_));
    }
    require(file.tensors.extract("checksum").mapped().bytes == bytes_of(crc_of_rest), ": its checksum does not match");
    return file;
  }

  /// Any program's file, without its tensors' bytes. It checks the file's length, and moves to the tensor `name` if
  /// there is one.
  LOWDIM_LAZY TensorFile seek(const std::string& name) {
    constexpr std::uint64_t longest_header = 100'000'000;  // The format's own limit.
    TensorFile file;
    const std::vector<Place> places = read_header(file, longest_header, "a safetensors file");
    const std::streamoff first = in_.tellg();
    const std::streamoff last = in_.seekg(0, std::ios::end).tellg();
    if (first < 0 || last < first)
      call_.fail<FileError>("cannot read the file: it is not one that can be read out of order");
    const auto listed = static_cast<std::streamoff>(places.empty() ? 0 : places.back().end);
    if (last - first < listed) truncated();
    if (last - first > listed) damaged("bytes follow its last tensor");
    for (const Place& place : places) {
      if (place.name == name) in_.seekg(first + static_cast<std::streamoff>(place.start));
    }
    return file;
  }

  /// The next bytes. Memory grows only as they arrive, so a false size costs nothing.
  LOWDIM_LAZY std::string take(std::uint64_t count) {
    std::string bytes;
    while (bytes.size() < count) {
      const std::size_t have = bytes.size();
      const std::size_t more = std::min<std::uint64_t>(count - have, std::max<std::size_t>(3 * have, 1 << 16));
      bytes.resize(have + more);
      in_.read(bytes.data() + have, static_cast<std::streamsize>(more));
      if (in_.bad()) call_.fail<FileError>("cannot read the file");
      if (!in_) truncated();
    }
    return bytes;
  }

 private:
  struct Place {
    std::uint64_t start;
    std::uint64_t end;
    std::string name;

    bool operator<(const Place& other) const { return std::pair(start, end) < std::pair(other.start, other.end); }
  };

  LOWDIM_LAZY [[noreturn]] void damaged(const char* how) const { call_.fail<FileError>("the file is damaged: ", how); }

  LOWDIM_LAZY [[noreturn]] void truncated() const {
    call_.fail<FileError>("the file is truncated: it ends before its header says; copy or save it again");
  }

  LOWDIM_LAZY std::vector<Place> read_header(TensorFile& file, std::uint64_t longest, const char* expected) {
    std::uint64_t length = 0;
    std::memcpy(&length, take(sizeof length).data(), sizeof length);
    if (length > longest)
      call_.fail<FileError>("the file is damaged, or is not ", expected, ": its header would be ", length,
                            " bytes long");
    const std::string text = take(length);
    crc_ = crc32(text, crc32(bytes_of(length)));
    // lowdim starts every tensor's entry so. Other writers have another order or spacing, and damage spares some entry.
    is_foreign_ = text.find(R"({"data_offsets":[)") == std::string::npos;
    try {
      return parse_header(nlohmann::json::parse(text), file);
    } catch (const nlohmann::json::exception&) {
      damaged("its header is not that of a safetensors file");
    }
  }

  /// Fills in all but the tensors' bytes, and returns where those are, in order.
  LOWDIM_LAZY std::vector<Place> parse_header(const nlohmann::json& header, TensorFile& file) const {
    const auto size_of = [&](const nlohmann::json& value) {
      if (!value.is_number_unsigned() || value.get<std::uint64_t>() > largest_size) damaged("a size is out of range");
      return value.get<std::uint64_t>();
    };
    if (!header.is_object()) damaged("its header is not that of a safetensors file");
    std::vector<Place> places;
    for (const auto& entry : header.items()) {
      if (entry.key() == "__metadata__") {
        if (!entry.value().is_null()) entry.value().get_to(file.metadata);
        continue;
      }
      Tensor& tensor = file.tensors[entry.key()];
      entry.value().at("dtype").get_to(tensor.dtype);
      std::uint64_t size = element_bytes(tensor.dtype);
      const bool is_known = size > 0;
      for (const nlohmann::json& extent : entry.value().at("shape")) {
        tensor.shape.push_back(size_of(extent));
        if (size > 0 && tensor.shape.back() > largest_size / size) damaged("a size is out of range");
        size *= tensor.shape.back();
      }
      const nlohmann::json& offsets = entry.value().at("data_offsets");
      places.push_back({size_of(offsets.at(0)), size_of(offsets.at(1)), entry.key()});
      if (is_known ? places.back().start + size != places.back().end : places.back().start > places.back().end)
        damaged("a tensor's shape does not match its bytes");
    }
    std::sort(places.begin(), places.end());
    for (std::uint64_t offset = 0; const Place& place : places) {
      if (place.start != std::exchange(offset, place.end)) damaged("its tensors overlap or leave a gap");
    }
    return places;
  }

  static constexpr std::uint64_t largest_size = std::uint64_t{1} << 48;

  std::istream in_;  ///< On the caller's buffer, so the caller's exception mask plays no part.
  const Call& call_;
  std::uint32_t crc_ = 0;
  bool is_foreign_ = false;  ///< Another program wrote the header.
};

}  // namespace lowdim::detail
