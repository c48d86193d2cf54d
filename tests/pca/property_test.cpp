#include <cstdlib>

#include "support/accuracy.hpp"
#include "support/instruction_sets.hpp"

namespace lowdim::test {
namespace {

/// Draws a shape, rank, spectrum, scale and offset, and spoils a few columns.
template <class Scalar>
Matrix<Scalar> draw_data(detail::Random& random) {
  const Index rows = 2 + random.below(random.below(4) == 0 ? 150 : 25);
  const Index cols = 1 + random.below(random.below(4) == 0 ? 150 : 25);
  const Index most = std::min({rows - 1, cols, Index{70}});
  const Index rank = random.below(2) == 0 ? most : 1 + random.below(most);
  VectorXd singular = geometric(rank, std::pow(10.0, -random.uniform() * by_scalar<Scalar>(10, 4)));
  if (random.below(4) == 0)
    singular = singular.unaryExpr([](double value) { return std::pow(8.0, std::round(std::log2(value) / 3)); });
  MatrixXd X = with_singular_values(rows, cols, singular, random.bits());
  if (random.below(4) == 0) X.col(random.below(cols)).setConstant(0.3);
  if (random.below(4) == 0) X.col(random.below(cols)) = X.col(0).eval();
  if (random.below(4) == 0) X.col(random.below(cols)) *= 1e-3;
  if (random.below(2) == 0) X.array() += std::pow(10.0, random.uniform() * by_scalar<Scalar>(8, 3));
  if (random.below(2) == 0) X *= std::pow(10.0, (2 * random.uniform() - 1) * by_scalar<Scalar>(120, 10));
  return X.cast<Scalar>();
}

TEMPLATE_TEST_CASE("Every route keeps the promised accuracy on random problems", "", float, double) {
  const char* setting = std::getenv("LOWDIM_DRAWS");
  const std::uint64_t draws = setting != nullptr ? std::stoull(setting) : 400;
  for (std::uint64_t seed = 0; seed < draws; ++seed) {
    detail::Random random(seed);
    const Matrix<TestType> X = draw_data<TestType>(random);
    const RowMajorMatrix<TestType> by_rows = X;
    const Index count = 1 + random.below(std::min(X.rows(), X.cols()));
    const bool standardize = random.below(3) == 0;
    const MatrixXd T = centred(X.template cast<double>(), standardize);
    const VectorXd singular = singular_values(T);
    for (const Solver solver : every_route) {
      CAPTURE(seed, solver, X.rows(), X.cols(), count, standardize);
      PCA<TestType> pca({.n_components = count, .standardize = standardize, .solver = solver});
      check_accuracy(seed % 2 == 0 ? pca.fit(X) : pca.fit(by_rows), T, singular);
    }
  }
}

TEST_CASE("Float problems too long to square in double refine their small components") {
  // The first has a dense eigensolve, and the second iterates on the square.
  for (const auto& shape : {std::array<Index, 3>{20'000, 14, 14}, std::array<Index, 3>{9000, 900, 22}}) {
    const VectorXd singular = geometric(std::min<Index>(shape[1], 60), 1e-5);
    const MatrixXd exact = with_singular_values(shape[0], shape[1], singular, 8);
    const Eigen::MatrixXf X = exact.cast<float>();
    bool refined = false;
    const auto progress = [&](const Progress& now) {
      refined = refined || now.stage == "refinement";
      return true;
    };
    PCA<float> pca({.n_components = shape[2], .solver = Solver::covariance, .progress = progress});
    check_accuracy(pca.fit(X), exact, singular);
    CHECK(refined);
    CHECK(pca.spectrum().complete == (shape[1] == shape[2]));
  }
}

TEMPLATE_TEST_CASE("Large problems keep the promised accuracy on every instruction set", "", float, double) {
  const auto shape = GENERATE(std::array<Index, 2>{2500, 600}, std::array<Index, 2>{560, 2100});
  const double last = GENERATE(0.1, by_scalar<TestType>(1e-24, 1e-9));
  const MatrixXd exact = with_singular_values(shape[0], shape[1], geometric(60, last), 7);
  const Matrix<TestType> X = exact.cast<TestType>();
  for_each_instruction_set([&] {
    for (const Solver solver : {Solver::iterative, shape[0] > shape[1] ? Solver::covariance : Solver::gram}) {
      for (const Index count : {3, 20}) {
        CAPTURE(shape[0], last, solver, count);
        check_accuracy(PCA<TestType>({.n_components = count, .solver = solver, .n_threads = 3}).fit(X), exact,
                       geometric(60, last));
      }
    }
  });
}

}  // namespace
}  // namespace lowdim::test
