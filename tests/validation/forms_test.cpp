#include "lowdim/validation/cross_validate.hpp"
#include "support/catch.hpp"
#include "support/forms.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {
namespace {

TEST_CASE("Weighted cross-validation is that of the repeated rows, with each row's copies held out together") {
  const Index cols = GENERATE(8, 70);
  const MatrixXd X = (times(normal(50, 2, 1), normal(2, cols, 2)) + normal(50, cols, 3)).cwiseMax(0);
  const MatrixXd Y = X.leftCols(2) + normal(50, 2, 4);
  const VectorXd counts = (normal(50, 1, 5).array() + 1.5).round().max(0);
  std::vector<Index> rows;
  for (Index i = 0; i < X.rows(); ++i) rows.insert(rows.end(), static_cast<std::size_t>(counts(i)), i);
  const MatrixXd all_x = X(rows, Eigen::indexing::all);
  const MatrixXd all_y = Y(rows, Eigen::indexing::all);
  const CrossValidationOptions options{.max_components = 2, .split = Split::contiguous};
  const CrossValidationOptions grouped{.max_components = 2, .split = Split::contiguous, .groups = rows};
  const auto check = [&](const Selection& weighted, const Selection& repeated) {
    CHECK(relative_distance(weighted.curve, repeated.curve) <= 1e-6);
    CHECK(relative_distance(weighted.standard_errors, repeated.standard_errors) <= 1e-5);
  };
  const auto check_form = [&](const auto& form) {
    const Weights w{counts};
    check(cross_validate(PPCA<>(), form, w, options), cross_validate(PPCA<>(), all_x, grouped));
    check(cross_validate(FactorAnalysis<>(), form, w, options), cross_validate(FactorAnalysis<>(), all_x, grouped));
    check(cross_validate(PLS<>(), form, Y, w, options), cross_validate(PLS<>(), all_x, all_y, grouped));
    const CCA<> cca({.ridge = 0.1});
    check(cross_validate(cca, form, Y, w, options), cross_validate(cca, all_x, all_y, grouped));
  };
  check_form(X);
  check_form(*Shuffled<double, Eigen::ColMajor>(X));
}

}  // namespace
}  // namespace lowdim::test
