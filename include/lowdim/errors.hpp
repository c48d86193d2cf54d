#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <stdexcept>

namespace lowdim {

/// The base of everything that lowdim throws. A message names the call, the cause and the way out.
struct Error : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// An option is out of range, by itself or for this data.
struct InvalidOption : Error {
  using Error::Error;
};

/// The data has the wrong shape or a value that cannot be used.
struct InvalidData : Error {
  using Error::Error;
};

/// The call needs a fitted model.
struct NotFitted : Error {
  using Error::Error;
};

/// An iterative fit ran out of iterations.
struct NotConverged : Error {
  using Error::Error;
};

/// The progress callback returned false.
struct Cancelled : Error {
  using Error::Error;
};

/// A file could not be read or written.
struct FileError : Error {
  using Error::Error;
};

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
