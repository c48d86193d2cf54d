#pragma once

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/base/text.hpp"
#include "lowdim/types.hpp"

namespace lowdim::detail {

LOWDIM_LAZY std::string with_decimals(double value, int decimals) {
  return concat(std::fixed, std::setprecision(decimals), value);
}

/// How many components a model's summary lists.
inline constexpr Index summary_rows = 30;

/// The line that stands for the rest of `count` components, if there are more.
LOWDIM_LAZY std::string unlisted_rows(Index count) {
  return count > summary_rows ? concat("... and ", count - summary_rows, " more\n") : "";
}

/// A text table for summaries: the first column is aligned left and the others right. Cells are strings, so
/// printing neither reads nor changes the stream's number format.
class Table {
 public:
  explicit Table(std::vector<std::string> header) { add(std::move(header)); }

  void add(std::vector<std::string> row) {
    widths_.resize(std::max(widths_.size(), row.size()));
    for (std::size_t j = 0; j < row.size(); ++j) widths_[j] = std::max(widths_[j], width_of(row[j]));
    rows_.push_back(std::move(row));
  }

  friend std::ostream& operator<<(std::ostream& out, const Table& table) {
    for (const auto& row : table.rows_) {
      std::string line;
      for (std::size_t j = 0; j < row.size(); ++j) {
        const std::size_t padding = table.widths_[j] - width_of(row[j]);
        if (j > 0) line.append(padding + 2, ' ');
        line += row[j];
        if (j == 0) line.append(padding, ' ');
      }
      out << line.erase(line.find_last_not_of(' ') + 1) << '\n';
    }
    return out;
  }

 private:
  /// UTF-8 code points: continuation bytes do not count.
  static std::size_t width_of(const std::string& cell) {
    return static_cast<std::size_t>(std::count_if(cell.begin(), cell.end(), [](char c) { return (c & 0xc0) != 0x80; }));
  }

  std::vector<std::vector<std::string>> rows_;
  std::vector<std::size_t> widths_;
};

}  // namespace lowdim::detail
