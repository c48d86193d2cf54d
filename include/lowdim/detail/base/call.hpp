#pragma once

#include <span>
#include <string>
#include <string_view>

#include "lowdim/detail/base/text.hpp"
#include "lowdim/errors.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

/// What an error message needs to know about the public call that is running.
struct Call {
  std::string_view owner;  ///< The class; empty for a free function.
  std::string_view method;
  std::span<const std::string> feature_names = {};
  std::string_view input = {};  ///< Which argument is meant, if there are two.

  /// "column 3", or "column 3 (height)" if features have names.
  LOWDIM_OUTLINE std::string column(Index index) const {
    const auto position = static_cast<std::size_t>(index);
    const bool named = position < feature_names.size();
    return concat("column ", index, named ? concat(" (", std::string_view(feature_names[position]), ")") : "",
                  input.empty() ? "" : " of ", input);
  }

  void check_threads(int count) const {
    if (count < 0) fail<InvalidOption>("n_threads is ", count, "; give a positive count, or 0 for all");
  }

  template <class Kind, class... Parts>
  [[noreturn]] void fail(Parts... parts) const {
    raise<Kind>({parts...});
  }

  template <class Kind>
  [[noreturn]] LOWDIM_ATTRIBUTES(gnu::cold) void raise(std::initializer_list<Printable> parts) const {
    throw Kind(join_text(
        {owner, std::string_view(owner.empty() ? "" : "::"), method, std::string_view(": "), join_text(parts)}));
  }
};

}  // namespace lowdim::detail
