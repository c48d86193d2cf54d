#pragma once

// The manual's table of what each estimator takes and has.

#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace lowdim::test {

/// The row of a model, given by the name that starts its summary: whether each column says yes.
inline std::map<std::string, bool> documented_abilities(const std::string& model) {
  const auto cells_of = [](const std::string& line) {
    std::vector<std::string> cells;
    std::istringstream text(line.substr(1));
    for (std::string cell; std::getline(text, cell, '|');) {
      std::erase_if(cell, [](char c) { return c == ' ' || c == '`'; });
      cells.push_back(cell);
    }
    return cells;
  };
  std::ifstream page(LOWDIM_SOURCE_DIR "/docs/contract.md");
  std::vector<std::string> header;
  std::map<std::string, bool> row;
  for (std::string line; std::getline(page, line);) {
    if (line.starts_with("| estimator |")) header = cells_of(line);
    if (!line.starts_with("| `" + model + "` |")) continue;
    const std::vector<std::string> cells = cells_of(line);
    for (std::size_t j = 1; j < header.size(); ++j) row[header[j]] = cells.at(j) == "yes";
  }
  return row;
}

template <class Model>
std::string name_of_model() {
  std::ostringstream summary;
  summary << Model();
  return summary.str().substr(0, summary.str().find(','));
}

}  // namespace lowdim::test
