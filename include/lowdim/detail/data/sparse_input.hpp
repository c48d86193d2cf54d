#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "lowdim/detail/data/rows.hpp"
#include "lowdim/detail/linalg/sparse_matrix.hpp"

namespace lowdim::detail {

template <class Lazy>
HeldView hold_sparse(Compressed lines, bool by_row) {
  bool rising = true;
  lines.with_arrays([&](const auto* positions, const auto* /*values*/) {
    for (Index i = 0; i < lines.lines(); ++i) {
      for (std::int64_t e = lines.start(i), last = -1; e < lines.end(i); last = positions[e++]) {
        rising &= positions[e] > last;
        if (positions[e] >= 0 && positions[e] < lines.length) continue;
        Call{"", "sparse input"}.fail<InvalidData>(by_row ? "row " : "column ", i, " has an entry at the index ",
                                                   positions[e], ", outside 0 to ", lines.length - 1);
      }
    }
  });
  if (rising) return SparseMatrix<Lazy>::hold(std::move(lines), by_row);
  std::vector<std::pair<Index, double>> line;
  const auto sorted_and_summed = [&](const auto& add) {
    for (Index i = 0; i < lines.lines(); ++i) {
      line.clear();
      lines.for_each({i, 1}, {0, lines.length},
                     [&](Index /*i*/, Index j, double value) { line.emplace_back(j, value); });
      std::sort(line.begin(), line.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
      for (auto entry = line.begin(); entry != line.end(); ++entry) {
        const auto next = entry + 1;
        next != line.end() && next->first == entry->first ? void(next->second += entry->second)
                                                          : add(i, entry->first, entry->second);
      }
    }
  };
  return SparseMatrix<Lazy>::hold(Compressed::from(lines.lines(), lines.length, sorted_and_summed), by_row);
}

}  // namespace lowdim::detail
