#pragma once

#include <cstring>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "lowdim/detail/io/safetensors.hpp"
#include "lowdim/detail/io/schema.hpp"
#include "lowdim/selection/component_count.hpp"

namespace lowdim::detail {

/// Turns named values into tensors. `FieldReader` is its inverse.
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
  LOWDIM_LAZY [[nodiscard]] std::int64_t code_of(const std::string& name, const Kernel& kernel) const {
    for (const auto& [code, kind] : stored_codes<Kernel>()) {
      if (kind.index() == kernel.index()) return code;
    }
    call_.fail<InvalidOption>(name, " is a callable, which cannot be saved; use a listed one, or Precomputed");
  }

  template <Atom T>
  [[nodiscard]] Stored<T> to_stored([[maybe_unused]] const std::string& name, T value) const {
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

}  // namespace lowdim::detail
