// Factor analysis of a published correlation matrix: 24 psychological tests of 145 children.

#include <iostream>
#include <lowdim/factor_analysis.hpp>

#include "csv.hpp"

int main() {
  const Csv tests = read_csv("tests/data/harman74.csv");
  const auto moments = lowdim::Moments<double>::from_covariance(tests.values, 145);

  for (int count = 2; count <= 5; ++count)
    std::cout << count
              << " factors: " << lowdim::FactorAnalysis<double>({.n_components = count}).fit(moments).fit_test();

  lowdim::FactorAnalysis<double> model(
      {.n_components = 4, .rotation = lowdim::Rotation::oblimin, .feature_names = tests.names});
  std::cout << '\n' << model.fit(moments);
}
