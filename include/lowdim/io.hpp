#pragma once

// Saving and loading models and moments, and reading arrays, in the safetensors format. This header needs
// nlohmann-json.

#include "lowdim/detail/base/hide_macros.hpp"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <ostream>
#include <string>
#include <system_error>
#include <utility>

#include "lowdim/detail/io/model_file.hpp"
#include "lowdim/detail/io/read_array.hpp"
#include "lowdim/detail/io/replace_file.hpp"

namespace lowdim {
namespace detail {

inline std::ifstream open_to_read(const std::filesystem::path& path, const Call& call) {
  std::ifstream in(path, std::ios::binary);
  if (!in) call.fail<FileError>("cannot open the file: ", std::generic_category().message(errno));
  return in;
}

}  // namespace detail

/// Any estimator, `Moments` or `PairedMoments`.
template <class T>
concept Saveable = requires(const T* model) {
  detail::ModelFile::name_of(model);
};

/// Writes a fitted model, or moments, to a binary stream.
template <Saveable Model>
void save(const Model& model, std::ostream& out) {
  const detail::Call call{"", "save"};
  bool written = false;
  try {
    detail::write_safetensors(detail::ModelFile::from_model(model, call),
                              [&](std::string_view bytes) { out.write(bytes.data(), std::ssize(bytes)); });
    written = out.flush().good();
  } catch (const std::ios_base::failure&) {
    written = false;
  }
  if (!written) call.fail<FileError>("the stream failed, so it does not hold the whole model");
}

/// Writes a fitted model, or moments, to a file. An old file is replaced atomically, or on any error left whole.
/// One whose owner or group could not be kept that way is overwritten in place.
template <Saveable Model>
void save(const Model& model, const std::filesystem::path& path) {
  const detail::Call call{"", "save"};
  const detail::TensorFile file = detail::ModelFile::from_model(model, call);
  detail::replace_file(path, call, [&](detail::ByteSink write) { detail::write_safetensors(file, write); });
}

/// Reads one model from a binary stream, and leaves the stream just past it.
template <Saveable Model>
Model load(std::istream& in) {
  const detail::Call call{"", "load"};
  if (!in) call.fail<FileError>("the stream is not open, or has failed");
  return detail::ModelFile::to_model<Model>(detail::SafetensorsReader(in, call).read(), call);
}

/// Reads a model from a file. It gives the same bits as the one that was saved.
template <Saveable Model>
Model load(const std::filesystem::path& path) {
  const std::string name = detail::concat("load(", path, ")");
  const detail::Call call{"", name};
  std::ifstream in = detail::open_to_read(path, call);
  detail::TensorFile file = detail::SafetensorsReader(in, call).read();
  if (in.peek() != std::ifstream::traits_type::eof())
    call.fail<FileError>("the file is damaged: bytes follow its checksum");
  return detail::ModelFile::to_model<Model>(std::move(file), call);
}

/// Reads the array `name` of any safetensors file, such as NumPy's or PyTorch's, whatever its type of number. A 1-D
/// array gives a column, and a single number a 1 x 1 matrix. NaN and infinity are kept. It throws `FileError` for a bad
/// file, a missing name, more than two dimensions, or a value that `Scalar` cannot hold.
template <Real Scalar = double>
Matrix<Scalar> read_matrix(const std::filesystem::path& path, const std::string& name) {
  const std::string method = detail::concat("read_matrix(", path, ")");
  const detail::Call call{"", method};
  std::ifstream in = detail::open_to_read(path, call);
  return detail::read_array<Scalar>(in, name, call);
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
