#include "gaussian/designs.hpp"
#include "lowdim/validation/cross_validate.hpp"

namespace lowdim::test {
namespace {

void check_same(const Selection& found, const Selection& expected) {
  CHECK(found.n_components == expected.n_components);
  CHECK(relative_distance(found.curve, expected.curve) < 1e-7);
  CHECK(relative_distance(found.standard_errors, expected.standard_errors) < 1e-5);
}

/// Two factors, and a last column that is zero but in one row.
MatrixXd with_spike(double height) {
  return MatrixXd::NullaryExpr(128, 9, [=](Index i, Index j) {
    return j < 8 ? walsh(i, j < 4 ? 1 : 2) + walsh(i, j + 3) : i == 7 ? height : 0;
  });
}

TEST_CASE("The units of a column that is constant in a fold do not matter") {
  const CrossValidationOptions options{.max_components = 3, .one_standard_error = true};
  const FactorAnalysis<double> factors({.feature_names = {"a", "b", "c", "d", "e", "f", "g", "h", "spike"}});
  const MatrixXd Y = with_spike(1).leftCols(3) + normal(128, 3, 1);
  for (const double height : {1.0, 100.0}) {
    const Selection found = cross_validate(factors, with_spike(height), options);
    CHECK(found.n_components == 2);
    check_same(found, cross_validate(FactorAnalysis<double>(), with_spike(1).leftCols(8), options));
  }
  const PLS<double> pls({.standardize = true});
  check_same(cross_validate(pls, with_spike(1e6), Y, options), cross_validate(pls, with_spike(1), Y, options));
  check_same(cross_validate(CCA<double>(), with_spike(1e6), Y, options),
             cross_validate(CCA<double>(), with_spike(1), Y, options));
  check_error<InvalidData>([&] { return cross_validate(FactorAnalysis<double>(), with_spike(1).rightCols(1)); },
                           {"every column is constant or missing outside one fold"});
}

TEST_CASE("A column that a training set never observes is left out") {
  const CrossValidationOptions options{.max_components = 2};
  MatrixXd X = factor_data(60, 8, 2, 1);
  X.col(7).tail(59).setConstant(missing);
  check_same(cross_validate(PPCA<double>(), X, options), cross_validate(PPCA<double>(), X.leftCols(7), options));
  check_same(cross_validate(FactorAnalysis<double>(), X, options),
             cross_validate(FactorAnalysis<double>(), X.leftCols(7), options));
  X(0, 7) = missing;
  check_error<InvalidData>([&] { return cross_validate(PPCA<double>(), X); }, {"column 7 has no observed value"});
}

TEST_CASE("With holes, the standard errors do not depend on units") {
  const CrossValidationOptions options{.max_components = 2};
  const MatrixXd X = with_holes(factor_data(150, 8, 2, 2), 0.2, 3);
  const auto errors = [&](const auto& model, const MatrixXd& rows) {
    return cross_validate(model, rows, options).standard_errors;
  };
  CHECK(relative_distance(errors(FactorAnalysis<double>(), X * geometric(8, 1e-9).asDiagonal()),
                          errors(FactorAnalysis<double>(), X)) < 1e-5);
  CHECK(relative_distance(errors(PPCA<double>(), 1e6 * X), errors(PPCA<double>(), X)) < 1e-5);
}

TEST_CASE("Rows with nothing observed are in no fold") {
  const MatrixXd X = with_holes(factor_data(60, 7, 2, 4), GENERATE(0.0, 0.1), 5);
  CrossValidationOptions plain{.max_components = 2};
  CrossValidationOptions padded = plain;
  check_same(cross_validate(PPCA<double>(), with_empty_rows(X), padded), cross_validate(PPCA<double>(), X, plain));
  for (Index i = 0; i < X.rows(); ++i) {
    plain.groups.push_back(i % 7);
    padded.groups.insert(padded.groups.end(), {100, i % 7});
  }
  check_same(cross_validate(FactorAnalysis<double>(), with_empty_rows(X), padded),
             cross_validate(FactorAnalysis<double>(), X, plain));
}

}  // namespace
}  // namespace lowdim::test
