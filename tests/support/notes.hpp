#pragma once

#include <vector>

#include "lowdim/report.hpp"

namespace lowdim::test {

using Indices = std::vector<Index>;

/// The indices of a report's notes of one kind.
inline Indices noted(const Report& report, Note::Kind kind) {
  Indices indices;
  for (const Note& note : report.notes) {
    if (note.kind == kind) indices.push_back(note.index);
  }
  return indices;
}

}  // namespace lowdim::test
