// Runs on any number of ranks. Every rank makes all the data, so that it can compare with a fit of its own.

#include "lowdim/lowdim.hpp"
#include "lowdim/mpi.hpp"
#include "support/accuracy.hpp"

namespace lowdim::test {
namespace {

struct World {
  World() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
  }

  [[nodiscard]] bool is_last() const { return rank == size - 1; }

  /// This rank's rows. With three ranks or more, the first has none.
  [[nodiscard]] MatrixXd share(const MatrixXd& X) const {
    const int idle = size >= 3 ? 1 : 0;
    if (rank < idle) return {};
    const auto start = [&](Index holder) { return X.rows() * holder * holder / ((size - idle) * Index{size - idle}); };
    return X.middleRows(start(rank - idle), start(rank - idle + 1) - start(rank - idle));
  }

  [[nodiscard]] static bool is_same_everywhere(const MatrixXd& own) {
    MatrixXd first = own;
    MPI_Bcast(first.data(), static_cast<int>(first.size()), MPI_DOUBLE, 0, MPI_COMM_WORLD);
    return first == own;
  }

  int rank = 0;
  int size = 1;
};

TEMPLATE_TEST_CASE("Every rank gets the PCA of all the rows", "", float, double) {
  const World world;
  const Index cols = GENERATE(12, 3000);
  const Solver solver = GENERATE(Solver::automatic, Solver::iterative);
  Matrix<TestType> X = (with_singular_values(90, cols, geometric(12, by_scalar<TestType>(1e-7, 1e-3)), 1).array() + 0.3)
                           .template cast<TestType>();
  X.col(4).setConstant(0.1F);
  PCA<TestType> pca({.n_components = 10, .solver = solver});
  check_accuracy(mpi::fit(pca, MPI_COMM_WORLD, world.share(X.template cast<double>())), X);
  CHECK(World::is_same_everywhere(pca.components().template cast<double>()));
  CHECK(pca.report().notes.size() == 1);
  CHECK(pca.report().solver == (cols > 12 || solver == Solver::iterative ? Solver::iterative : Solver::covariance));
}

TEMPLATE_TEST_CASE("Every rank gets the model of all the rows", "", PPCA<double>, FactorAnalysis<double>, PLS<double>,
                   CCA<double>, ProbabilisticPLS<double>) {
  const World world;
  const MatrixXd both = times(normal(200, 2, 1), normal(2, 12, 2)) + normal(200, 12, 3);
  MatrixXd X = both.leftCols(8);
  const MatrixXd Y = both.rightCols(4);
  TestType alone({.n_components = 2});
  TestType model = alone;
  const auto fit_on_ranks = [&] {
    if constexpr (requires { model.predict(X); }) {
      return mpi::fit(model, MPI_COMM_WORLD, world.share(X), world.share(Y));
    } else {
      return mpi::fit(model, MPI_COMM_WORLD, world.share(X));
    }
  };
  if constexpr (requires { model.predict(X); }) {
    alone.fit(X, Y);
  } else {
    alone.fit(X);
  }
  CHECK(distance(fit_on_ranks().transform(X), alone.transform(X)) <= 1e-6);
  CHECK(World::is_same_everywhere(model.transform(X)));
  X(199, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>(fit_on_ranks, {"column 1", "NaN"});
}

TEST_CASE("One response may be a row vector, as in a fit on one process") {
  const World world;
  const MatrixXd X = normal(60, 5, 2);
  const MatrixXd y = normal(60, 1, 3);
  PLS<double> pls({.n_components = 2});
  mpi::fit(pls, MPI_COMM_WORLD, world.share(X), Eigen::RowVectorXd(world.share(y).reshaped().transpose()));
  CHECK(distance(pls.predict(X), PLS<double>(pls.options()).fit(X, y).predict(X)) <= 1e-12);
}

TEST_CASE("Ranks can weigh their rows") {
  const World world;
  const MatrixXd X = normal(60, 5, 2);
  const MatrixXd w = normal(60, 1, 3).cwiseMax(0);
  PCA<double> pca({.standardize = true});
  mpi::fit(pca, MPI_COMM_WORLD, world.share(X), Weights{world.share(w)});
  CHECK(distance(pca.transform(X), PCA<double>(pca.options()).fit(X, Weights{w}).transform(X)) <= 1e-12);
}

TEST_CASE("A failure on one rank is the same error on all, and changes no model") {
  const World world;
  const MatrixXd X = normal(60, 5, 4);
  bool cancel = false;
  const auto progress = [&](const Progress& at) { return !(cancel && world.is_last() && at.stage != "means"); };
  PCA<double> pca({.n_components = 2, .progress = progress});
  const MatrixXd before = mpi::fit(pca, MPI_COMM_WORLD, world.share(X)).components();
  const std::string last = "rank " + std::to_string(world.size - 1);
  for (const Index row : {0, 7}) {
    MatrixXd bad = world.share(X);
    if (world.is_last()) bad(row, 3) = std::numeric_limits<double>::quiet_NaN();
    check_error<InvalidData>([&] { return mpi::fit(pca, MPI_COMM_WORLD, bad); },
                             {last, "row " + std::to_string(row), "column 3"});
  }
  check_error<InvalidData>([&] { return mpi::fit(pca, MPI_COMM_WORLD, MatrixXd()); }, {"0 rows"});
  if (world.size > 1) {
    const MatrixXd narrower = world.share(X.leftCols(world.is_last() ? 4 : 5));
    check_error<InvalidData>([&] { return mpi::fit(pca, MPI_COMM_WORLD, narrower); }, {last, "4", "5"});
    PCA<double> other({.n_components = 2,
                       .solver = world.is_last() ? Solver::iterative : Solver::covariance,
                       .seed = world.is_last()});
    check_error<InvalidOption>([&] { return mpi::fit(other, MPI_COMM_WORLD, world.share(X)); }, {"differ"});
  }
  cancel = true;
  check_error<Cancelled>([&] { return mpi::fit(pca, MPI_COMM_WORLD, world.share(2 * X)); }, {last});
  CHECK(distance(pca.components(), before) == 0);
}

}  // namespace
}  // namespace lowdim::test
