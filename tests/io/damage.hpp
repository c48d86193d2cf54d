#pragma once

// Damaged files with a valid checksum, which reach the checks behind it. The fuzzer and the tests share this.

#include <array>
#include <cstring>
#include <iterator>
#include <span>
#include <stdexcept>

#include "io/specimens.hpp"

namespace lowdim::test {

inline detail::TensorFile tensors_of(const std::string& bytes) {
  std::istringstream in(bytes);
  return detail::SafetensorsReader(in, {"", "test"}).read();
}

inline std::string saved_bytes(const detail::TensorFile& file) {
  std::string bytes;
  detail::write_safetensors(file, [&](std::string_view piece) { bytes += piece; });
  return bytes;
}

/// Changes one tensor as four bytes say: which, how, where, and to what.
inline void damage_tensor(detail::TensorFile& file, std::span<const std::uint8_t, 4> edit) {
  if (file.tensors.empty()) return;
  const auto chosen = std::next(file.tensors.begin(), edit[0] % std::ssize(file.tensors));
  detail::Tensor& tensor = chosen->second;
  const std::uint64_t width = detail::element_bytes(tensor.dtype);
  const auto overwrite = [&](auto value) {
    if (!tensor.bytes.empty()) std::memcpy(&tensor.bytes[edit[2] * width % tensor.bytes.size()], &value, width);
  };
  constexpr std::array<double, 8> extremes{0, -1, 1e-310, 1e-300, 1e300, 1e38, 0.5, 1.7e308};
  constexpr std::array<std::int64_t, 4> huge{1LL << 31, 1LL << 40, INT64_MAX, INT64_MIN};
  if (edit[1] % 8 == 0) {
    file.tensors.erase(chosen);
  } else if (edit[1] % 8 <= 3 && !tensor.shape.empty()) {
    tensor.shape[edit[2] % tensor.shape.size()] = edit[3] % 32;
    std::uint64_t size = width;
    for (const std::uint64_t extent : tensor.shape) size *= extent;
    tensor.bytes.resize(size, '\0');
  } else if (tensor.dtype == "F64") {
    overwrite(extremes[edit[3] % extremes.size()]);
  } else {
    overwrite(edit[3] < 32 ? huge[edit[3] % huge.size()] : std::int64_t{edit[3] % 32 - 3});
  }
}

/// Applies each four bytes of `edits`, to the tensors or to the raw bytes, and makes the checksum right again.
inline std::string damaged(const std::string& saved, std::span<const std::uint8_t> edits, bool raw) {
  detail::TensorFile file = tensors_of(saved);
  std::string bytes = saved;
  for (; edits.size() >= 4; edits = edits.subspan(4)) {
    if (raw) {
      bytes[(edits[0] * 65536U + edits[1] * 256U + edits[2]) % bytes.size()] = static_cast<char>(edits[3]);
    } else {
      damage_tensor(file, edits.first<4>());
    }
  }
  if (!raw) return saved_bytes(file);
  bytes.resize(bytes.size() - 4);
  return bytes + detail::bytes_of(detail::crc32(bytes));
}

/// Reading an array may throw only FileError. Returns whether the file was accepted.
inline bool read_array_of(const std::string& bytes, const std::string& name) {
  std::istringstream in(bytes);
  try {
    detail::read_array<float>(in, name, {"", "test"});
  } catch (const FileError&) {
    return false;
  }
  return true;
}

/// Loading may throw only FileError, and using what it accepts only Error. Returns whether the file was accepted.
template <class Model>
bool load_and_use(const std::string& bytes) {
  std::optional<Model> model;
  try {
    model = from_bytes<Model>(bytes);
  } catch (const FileError&) {
    return false;
  }
  try {
    summary_of(*model);
    behaviour_of(*model);
  } catch (const Error&) {
    return true;
  }
  return true;
}

}  // namespace lowdim::test
