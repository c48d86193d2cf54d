#pragma once

// What `operator<<` prints for factor analysis.

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/gaussian/linear_gaussian.hpp"

namespace lowdim::detail {

/// A model's table of loadings, with a row for each of its first features and, if given, a last column.
LOWDIM_LAZY Table loadings_table(const Matrix<double>& loadings, const std::vector<std::string>& names,
                                 FunctionRef<std::string(double)> format, const std::string& last_name = {},
                                 const Vector<double>& last = {}) {
  constexpr Index most_rows = 60;
  const Index shown = std::min<Index>(loadings.cols(), 12);
  std::vector<std::string> header{""};
  for (Index k = 0; k < shown; ++k) header.push_back(concat("Factor", k + 1));
  if (last.size() > 0) header.push_back(last_name);
  if (shown < loadings.cols()) header.push_back(concat("(", loadings.cols() - shown, " more factors)"));
  Table table(std::move(header));
  for (Index j = 0; j < std::min(loadings.rows(), most_rows); ++j) {
    std::vector<std::string> row{j < std::ssize(names) ? names[static_cast<std::size_t>(j)] : concat("column ", j)};
    for (Index k = 0; k < shown; ++k) row.push_back(format(loadings(j, k)));
    if (last.size() > 0) row.push_back(with_decimals(last(j), 3));
    table.add(std::move(row));
  }
  if (loadings.rows() > most_rows) table.add({concat("... ", loadings.rows() - most_rows, " more")});
  return table;
}

/// Loadings as R prints them, with those below 0.1 left blank, then each factor's share and any correlations.
LOWDIM_LAZY void print_factors(std::ostream& out, const LinearGaussian& standardized,
                               const std::vector<std::string>& names) {
  const auto three_decimals = [](double value) { return with_decimals(value, 3); };
  const auto unless_small = [&](double value) { return std::abs(value) < 0.1 ? "" : three_decimals(value); };
  out << loadings_table(standardized.loadings, names, unless_small, "uniqueness", standardized.noise) << '\n';
  Matrix<double> shares(3, standardized.n_factors());
  shares.row(0) = standardized.loadings.colwise().squaredNorm();
  // Correlated factors explain the diagonal of ΦWᵀW. Unlike the sums of squares, it adds up to the communalities.
  const Matrix<double> overlaps = inner(standardized.loadings, standardized.loadings);
  shares.row(1) =
      overlaps.cwiseProduct(standardized.factor_covariance()).colwise().sum() / volume(standardized.n_features());
  for (Index k = 0; k < shares.cols(); ++k) shares(2, k) = shares.row(1).head(k + 1).sum();
  out << loadings_table(shares, {"SS loadings", "Proportion Var", "Cumulative Var"}, three_decimals) << '\n';
  if (standardized.correlations.size() == 0) return;
  std::vector<std::string> factors;
  for (Index k = 0; k < standardized.n_factors(); ++k) factors.push_back(concat("Factor", k + 1));
  out << "factor correlations\n" << loadings_table(standardized.correlations, factors, three_decimals) << '\n';
}

}  // namespace lowdim::detail
