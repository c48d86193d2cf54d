#pragma once

// One array of any safetensors file, as a matrix.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <istream>
#include <limits>
#include <map>
#include <string>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/io/safetensors.hpp"

namespace lowdim::detail {

/// Writes `count` stored elements, `stride` bytes apart, as doubles.
using ElementDecoder = void (*)(const char* bytes, Index stride, Index count, double* out);

template <class Stored, auto convert = nullptr>
void decode_elements(const char* bytes, Index stride, Index count, double* out) {
  for (Index i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, bytes + i * stride, sizeof stored);
    if constexpr (std::is_null_pointer_v<decltype(convert)>) {
      out[i] = static_cast<double>(stored);
    } else {
      out[i] = convert(stored);
    }
  }
}

inline double from_bool(std::uint8_t byte) { return byte != 0 ? 1 : 0; }

/// A float of a sign bit, `Exponent` bits and `Fraction` bits. One with 4 and 3 has no infinity and a single NaN.
template <int Exponent, int Fraction>
double from_short_float(std::uint32_t bits) {
  constexpr std::uint32_t top = (1U << Exponent) - 1;
  const std::uint32_t exponent = bits >> Fraction & top;
  const std::uint32_t fraction = bits & ((1U << Fraction) - 1);
  const std::uint64_t sign = std::uint64_t{bits >> (Exponent + Fraction)} << 63;
  if (exponent == top && (Exponent != 4 || fraction == 7))
    return std::bit_cast<double>(sign | infinity_bits<double> | (fraction != 0 ? std::uint64_t{1} << 51 : 0));
  // The whole number of steps, times the power of two that a step is.
  const std::uint64_t step = std::uint64_t{std::max(exponent, 1U) + 1023 - top / 2 - Fraction} << 52;
  return as_double(fraction + (exponent > 0 ? 1U << Fraction : 0)) * std::bit_cast<double>(sign | step);
}

/// Null for a type that is not a real number.
LOWDIM_LAZY ElementDecoder decoder_for(const std::string& dtype) {
  using std::uint16_t, std::uint8_t;
  const std::map<std::string, ElementDecoder> decoders{{"F64", decode_elements<double>},
                                                       {"F32", decode_elements<float>},
                                                       {"F16", decode_elements<uint16_t, from_short_float<5, 10>>},
                                                       {"BF16", decode_elements<uint16_t, from_short_float<8, 7>>},
                                                       {"F8_E5M2", decode_elements<uint8_t, from_short_float<5, 2>>},
                                                       {"F8_E4M3", decode_elements<uint8_t, from_short_float<4, 3>>},
                                                       {"I64", decode_elements<std::int64_t>},
                                                       {"I32", decode_elements<std::int32_t>},
                                                       {"I16", decode_elements<std::int16_t>},
                                                       {"I8", decode_elements<std::int8_t>},
                                                       {"U64", decode_elements<std::uint64_t>},
                                                       {"U32", decode_elements<std::uint32_t>},
                                                       {"U16", decode_elements<uint16_t>},
                                                       {"U8", decode_elements<uint8_t>},
                                                       {"BOOL", decode_elements<uint8_t, from_bool>}};
  return decoders.contains(dtype) ? decoders.at(dtype) : nullptr;
}

[[noreturn]] inline void reject_name(const TensorFile& file, const std::string& name, const Call& call) {
  constexpr std::size_t most_names = 20;
  std::string names;
  std::size_t listed = 0;
  for (const auto& named : file.tensors) {
    if (++listed <= most_names)
      names += concat(listed > 1 ? ", " : "", nlohmann::json(named.first).dump().substr(0, 80));
  }
  call.fail<FileError>("the file has no array \"", name, "\"; it has ", listed == 0 ? "none" : names,
                       listed > most_names ? concat(" and ", listed - most_names, " more") : "");
}

/// Reads the header and that array's bytes, a few rows at a time.
template <Real Scalar>
Matrix<Scalar> read_array(std::istream& in, const std::string& name, const Call& call) {
  SafetensorsReader reader(in, call);
  const TensorFile file = reader.seek(name);
  if (!file.tensors.contains(name)) reject_name(file, name, call);
  const Tensor& tensor = file.tensors.at(name);
  const ElementDecoder decoder = decoder_for(tensor.dtype);
  if (decoder == nullptr)
    call.fail<FileError>('"', name, "\" has the type ", tensor.dtype, ", which is no real number that lowdim knows");
  if (tensor.shape.size() > 2)
    call.fail<FileError>('"', name, "\" has ", tensor.shape.size(),
                         " dimensions; reshape it to 1 or 2 before saving it");
  const auto extent = [&](std::size_t axis) { return axis < tensor.shape.size() ? tensor.shape[axis] : 1; };
  if (std::max({extent(0), extent(1), 8 * extent(0) * extent(1)}) > std::uint64_t{std::numeric_limits<Index>::max()})
    call.fail<FileError>('"', name, "\" is ", extent(0), " x ", extent(1), ", too large for Eigen's index type");

  Matrix<Scalar> result(static_cast<Index>(extent(0)), static_cast<Index>(extent(1)));
  if (result.size() == 0) return result;
  const auto width = static_cast<Index>(element_bytes(tensor.dtype));
  const Index row_bytes = width * result.cols();
  Vector<double> line(std::min(result.rows(), std::max<Index>(16, (Index{1} << 19) / row_bytes)));
  for (Index start = 0; start < result.rows(); start += line.size()) {
    const Index count = std::min(line.size(), result.rows() - start);
    const std::string bytes = reader.take(static_cast<std::uint64_t>(count * row_bytes));
    for (Index j = 0; j < result.cols(); ++j) {
      decoder(bytes.data() + j * width, row_bytes, count, line.data());
      for (Index i = 0; i < count; ++i) {
        if (sizeof(Scalar) == 4 && is_finite(line(i)) && std::abs(line(i)) > std::numeric_limits<Scalar>::max())
          call.fail<FileError>("row ", start + i, ", column ", j, " of \"", name, "\" is ", line(i),
                               ", outside the range of float; read it as double");
        result(start + i, j) = static_cast<Scalar>(line(i));
      }
    }
  }
  return result;
}

}  // namespace lowdim::detail
