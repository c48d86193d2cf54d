#pragma once

#include <locale>
#include <sstream>
#include <string>

namespace lowdim::detail {

/// Joins anything printable, the same way under every locale.
template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  (text << ... << parts);
  return text.str();
}

}  // namespace lowdim::detail
