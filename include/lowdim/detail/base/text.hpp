#pragma once

#include <initializer_list>
#include <sstream>
#include <string>

#include "lowdim/types.hpp"

namespace lowdim::detail {

/// A reference to anything printable. With its type erased, the streams of all messages are compiled once.
struct Printable {
  const void* value;
  void (*print)(std::ostream&, const void*);

  template <class Value>
  Printable(const Value& own) : value(&own), print(print_as<Value>) {}

  template <class Value>
  static void print_as(std::ostream& out, const void* erased) {
    const Value& own = *static_cast<const Value*>(erased);
    if constexpr (requires { own.u8string(); }) {
      // A path. On Windows its own operator<< may throw for a character that the code page lacks.
      out << '"' << reinterpret_cast<const char*>(own.u8string().c_str()) << '"';
    } else {
      out << own;
    }
  }
};

/// Joins the parts, the same way under every locale.
LOWDIM_OUTLINE inline std::string join_text(std::initializer_list<Printable> parts) {
  std::ostringstream text;
  text.imbue(std::locale::classic());
  for (const Printable& part : parts) part.print(text, part.value);
  return text.str();
}

template <class... Parts>
std::string concat(Parts... parts) {
  return join_text({parts...});
}

}  // namespace lowdim::detail
