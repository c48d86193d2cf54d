#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lowdim/detail/base/text.hpp"
#include "lowdim/errors.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

struct ModelFile;

/// What an error message needs to know about the public call that is running.
struct Call {
  std::string_view owner;  ///< The class; empty for a free function.
  std::string_view method;
  std::span<const std::string> feature_names = {};
  std::string_view input = {};  ///< Which argument is meant, if there are two.

  /// "column 3", or "column 3 (height)" if features have names.
  [[nodiscard]] std::string column(Index index) const {
    const auto position = static_cast<std::size_t>(index);
    std::string text = "column " + std::to_string(index);
    if (position < feature_names.size()) text.append(" (").append(feature_names[position]).append(")");
    if (!input.empty()) text.append(" of ").append(input);
    return text;
  }

  template <class Kind, class... Parts>
  [[noreturn]] void fail(Parts... parts) const {
    throw Kind(concat(owner, owner.empty() ? "" : "::", method, ": ", parts...));
  }
};

}  // namespace lowdim::detail
