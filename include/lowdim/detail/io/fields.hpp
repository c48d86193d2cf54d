#pragma once

// From named values to tensors, and back.

#include <cstring>
#include <optional>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "lowdim/detail/base/finite.hpp"
#include "lowdim/detail/io/safetensors.hpp"
#include "lowdim/detail/io/schema.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// Turns named values into tensors.
class FieldWriter {
 public:
  FieldWriter(TensorFile& file, const Call& call) : file_(file), call_(call) {}

  template <class T>
  void operator()(const std::string& name, const T& value) const {
    if constexpr (Atom<T>) {
      file_.tensors[name] = {dtype_of<T>(), {}, bytes_of(to_stored(name, value))};
    } else if constexpr (DenseInput<T>) {
      write_array(name, value.data(), value.rows(), value.cols(), T::ColsAtCompileTime == 1);
    } else if constexpr (std::same_as<T, ComponentCount>) {
      (*this)(name, value.count());
    } else if constexpr (is_instance<T, std::optional>) {
      if (value) (*this)(name, *value);
    } else if constexpr (is_instance<T, std::vector>) {
      write_list(name, value);
    } else if constexpr (is_instance<T, std::variant>) {
      (*this)(name, code_of(name, value));
      std::visit([&](const auto& alternative) { (*this)(name, alternative); }, value);
    } else if constexpr (!std::same_as<T, KernelFunction>) {
      static_assert(std::is_aggregate_v<T>);
      for_each_member(value, [&](const char* member, const auto& part) { (*this)(name + '.' + member, part); });
    }
  }

 private:
  LOWDIM_LAZY std::int64_t code_of(const std::string& name, const Kernel& kernel) const {
    for (const auto& [code, kind] : stored_codes<Kernel>()) {
      if (kind.index() == kernel.index()) return code;
    }
    call_.fail<InvalidOption>(name, " is a callable, which cannot be saved; use a listed one, or Precomputed");
  }

  template <Atom T>
  Stored<T> to_stored([[maybe_unused]] const std::string& name, T value) const {
    if constexpr (std::is_enum_v<T>) {
      for (const auto& [code, enumerator] : stored_codes<T>()) {
        if (enumerator == value) return code;
      }
      call_.fail<InvalidOption>(name, " is ", static_cast<int>(value), ", which the saved format has no code for");
    }
    return static_cast<Stored<T>>(value);
  }

  /// `data` is column-major.
  template <Atom T>
  void write_array(const std::string& name, const T* data, Index rows, Index cols, bool is_vector) const {
    Tensor& tensor = file_.tensors[name] = {dtype_of<T>(), {static_cast<std::uint64_t>(rows)}, {}};
    if (!is_vector) tensor.shape.push_back(static_cast<std::uint64_t>(cols));
    tensor.bytes.resize(static_cast<std::size_t>(rows * cols) * sizeof(Stored<T>));
    char* bytes = tensor.bytes.data();
    for_each_in_bands(rows, cols, [&](Index by_row, Index by_column) {
      const auto stored = to_stored(name, data[by_column]);
      std::memcpy(bytes + by_row * Index{sizeof stored}, &stored, sizeof stored);
    });
  }

  template <class T>
  void write_list(const std::string& name, const std::vector<T>& list) const {
    if constexpr (Atom<T>) {
      write_array(name, list.data(), length_of(list), 1, true);
    } else if constexpr (std::same_as<T, std::string>) {
      std::string bytes;
      std::vector<Index> lengths;
      for (const std::string& text : list) {
        bytes += text;
        lengths.push_back(length_of(text));
      }
      file_.tensors[name + ".bytes"] = {"U8", {bytes.size()}, bytes};
      write_list(name + ".lengths", lengths);
    } else {
      write_list(name + ".kinds", column_of(list, &Note::kind));
      write_list(name + ".indices", column_of(list, &Note::index));
      write_list(name + ".texts", column_of(list, &Note::text));
    }
  }

  template <class T>
  static std::vector<T> column_of(const std::vector<Note>& notes, T Note::*member) {
    std::vector<T> column;
    column.reserve(notes.size());
    for (const Note& note : notes) column.push_back(note.*member);
    return column;
  }

  TensorFile& file_;
  const Call& call_;
};

/// Fills named values from tensors, checking each one's type, rank and range. The inverse of `FieldWriter`.
class FieldReader {
 public:
  FieldReader(TensorFile& file, const Call& call) : file_(file), call_(call) {}

  template <class T>
  void operator()(const std::string& name, T& value) const {
    if constexpr (Atom<T>) {
      read_array(name, take(name, dtype_of<T>(), 0), &value, 1, 1);
    } else if constexpr (DenseInput<T>) {
      const Tensor tensor = take(name, dtype_of<typename T::Scalar>(), T::ColsAtCompileTime == 1 ? 1 : 2);
      value.resize(extent(tensor, 0), extent(tensor, 1));
      read_array(name, tensor, value.data(), value.rows(), value.cols());
    } else if constexpr (std::same_as<T, ComponentCount>) {
      std::optional<Index> count;
      (*this)(name, count);
      value = count ? ComponentCount(*count) : ComponentCount();
    } else if constexpr (is_instance<T, std::optional>) {
      value.reset();
      if (file_.tensors.contains(name) || has_members(name)) (*this)(name, value.emplace());
    } else if constexpr (is_instance<T, std::vector>) {
      value = read_list<typename T::value_type>(name);
    } else if constexpr (is_instance<T, std::variant>) {
      std::int64_t code = 0;
      (*this)(name, code);
      value = from_code<T>(name, code);
      std::visit([&](auto& alternative) { (*this)(name, alternative); }, value);
    } else {
      for_each_member(value, [&](const char* member, auto& part) { (*this)(name + '.' + member, part); });
    }
  }

  /// Throws unless `holds`.
  LOWDIM_LAZY void require(bool holds, const std::string& name, const char* problem) const {
    if (!holds) call_.fail<FileError>("the file is damaged: ", name, ' ', problem);
  }

 private:
  static Index extent(const Tensor& tensor, std::size_t axis) {
    return axis < tensor.shape.size() ? static_cast<Index>(tensor.shape[axis]) : 1;
  }

  bool has_members(const std::string& name) const {
    const auto next = file_.tensors.lower_bound(name + '.');
    return next != file_.tensors.end() && next->first.starts_with(name + '.');
  }

  /// Removes the tensor from the file, so that its memory is freed as the model's grows.
  LOWDIM_LAZY Tensor take(const std::string& name, const std::string& dtype, std::size_t rank) const {
    auto node = file_.tensors.extract(name);
    require(!node.empty(), name, "is missing");
    require(node.mapped().dtype == dtype && node.mapped().shape.size() == rank, name, "has the wrong type or shape");
    return std::move(node.mapped());
  }

  template <Atom T>
  void read_array(const std::string& name, const Tensor& tensor, T* data, Index rows, Index cols) const {
    const char* bytes = tensor.bytes.data();
    bool valid = true;
    for_each_in_bands(rows, cols, [&](Index by_row, Index by_column) {
      Stored<T> stored;
      std::memcpy(&stored, bytes + by_row * Index{sizeof stored}, sizeof stored);
      if constexpr (std::is_enum_v<T>) {
        data[by_column] = from_code<T>(name, stored);
      } else if constexpr (Real<T>) {
        data[by_column] = stored;
        valid &= is_finite(stored);
      } else {
        data[by_column] = static_cast<T>(stored);
        valid &= static_cast<Stored<T>>(data[by_column]) == stored;
      }
    });
    require(valid, name, "has a value that is out of range");
  }

  template <class T>
  std::vector<T> read_list(const std::string& name) const {
    std::vector<T> list;
    if constexpr (Atom<T>) {
      const Tensor tensor = take(name, dtype_of<T>(), 1);
      list.resize(tensor.shape[0]);
      read_array(name, tensor, list.data(), length_of(list), 1);
    } else if constexpr (std::same_as<T, std::string>) {
      const Tensor tensor = take(name + ".bytes", "U8", 1);
      std::string_view rest = tensor.bytes;
      for (const Index length : read_list<Index>(name + ".lengths")) {
        require(length >= 0 && length <= length_of(rest), name, "has a length that is out of range");
        rest.remove_prefix(list.emplace_back(rest.substr(0, static_cast<std::size_t>(length))).size());
      }
    } else {
      const auto kinds = read_list<Note::Kind>(name + ".kinds");
      const auto indices = read_list<Index>(name + ".indices");
      const auto texts = read_list<std::string>(name + ".texts");
      require(kinds.size() == indices.size() && kinds.size() == texts.size(), name, "has parts of different lengths");
      for (std::size_t i = 0; i < kinds.size(); ++i) list.push_back({kinds[i], indices[i], texts[i]});
    }
    return list;
  }

  template <class T>
  T from_code(const std::string& name, std::int64_t code) const {
    const auto codes = stored_codes<T>();
    require(codes.contains(code), name, "is of an unknown kind, unless a newer lowdim wrote it");
    return codes.at(code);
  }

  TensorFile& file_;
  const Call& call_;
};

}  // namespace lowdim::detail
