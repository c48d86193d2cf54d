#pragma once

// What `operator<<` prints for the linear-Gaussian models.

#include <algorithm>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/base/table.hpp"
#include "lowdim/detail/gaussian/linear_gaussian.hpp"

namespace lowdim::detail {

/// A model's table of loadings, with a row for each of its first features and, if given, a last column.
inline Table loadings_table(const Matrix<double>& loadings, const std::vector<std::string>& names,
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

/// The summary of a model with orthogonal loadings and one noise variance.
inline void print_spherical(std::ostream& out, std::string_view name, const LinearGaussian& model) {
  const double noise = model.noise(0);
  const double total = model.loadings.squaredNorm() + model.noise.sum();
  out << concat(name, " of ", model.n_features(), " features\ncomponents: ", model.n_factors(),
                ", noise variance: ", noise, '\n');
  Table table({"component", "variance", "share", "cumulative"});
  double sum = 0;
  for (Index k = 0; k < std::min(model.n_factors(), summary_rows); ++k) {
    const double variance = model.loadings.col(k).squaredNorm() + noise;
    sum += variance;
    table.add({concat(k + 1), concat(variance), with_decimals(variance / total, 4), with_decimals(sum / total, 4)});
  }
  if (model.n_factors() > 0) out << table;
  out << unlisted_rows(model.n_factors());
}

/// Loadings as R prints them, with those below 0.1 left blank, then each factor's share and any correlations.
inline void print_factors(std::ostream& out, const LinearGaussian& standardized,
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

/// The summary of a model of two views, whose first factors are shared.
inline void print_views(std::ostream& out, std::string_view name, const LinearGaussian& x, const LinearGaussian& y,
                        Index shared) {
  out << concat(name, "\nshared components: ", shared, '\n');
  Table table({"view", "features", "private factors", "noise variance", "shared", "private", "noise"});
  for (const LinearGaussian* view : {&x, &y}) {
    const Index own = view->n_factors() - shared;
    const double total = view->loadings.squaredNorm() + view->noise.sum();
    const auto percent = [&](double variance) { return with_decimals(100 * variance / total, 1) + "%"; };
    table.add({view == &x ? "X" : "Y", concat(view->n_features()), concat(own), concat(view->noise(0)),
               percent(view->loadings.leftCols(shared).squaredNorm()),
               percent(view->loadings.rightCols(own).squaredNorm()), percent(view->noise.sum())});
  }
  out << table;
}

}  // namespace lowdim::detail
