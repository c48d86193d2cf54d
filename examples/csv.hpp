#pragma once

// Reads the repository's own data files: a line of column names, then lines of numbers.

#include <Eigen/Core>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

struct Csv {
  std::vector<std::string> names;
  Eigen::MatrixXd values;
};

/// `path` starts at the repository's root.
inline Csv read_csv(const std::string& path) {
  std::ifstream file(LOWDIM_SOURCE_DIR "/" + path);
  std::string line;
  if (!std::getline(file, line)) throw std::runtime_error("cannot read " + path);
  Csv table;
  std::istringstream header(line);
  for (std::string name; std::getline(header, name, ',');) table.names.push_back(name);
  std::vector<double> cells;
  while (std::getline(file, line)) {
    std::istringstream row(line);
    for (std::string cell; std::getline(row, cell, ',');) cells.push_back(std::stod(cell));
  }
  const auto cols = std::ssize(table.names);
  table.values = Eigen::MatrixXd::Map(cells.data(), cols, std::ssize(cells) / cols).transpose();
  return table;
}
