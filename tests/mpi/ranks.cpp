// Runs on any number of ranks. Every rank makes all the data, so that it can compare with a fit of its own.

#include "lowdim/lowdim.hpp"
#include "lowdim/mpi.hpp"
#include "support/accuracy.hpp"
#include "support/forms.hpp"

namespace {
bool fail_sums = false;
}

// MPI's profiling interface lets a program stand in for a call. This one takes part, and then reports a failure of the
// broadcast that ends a sum.
extern "C" int MPI_Bcast(void* buffer, int count, MPI_Datatype type, int root, MPI_Comm communicator) {
  const int code = PMPI_Bcast(buffer, count, type, root, communicator);
  return fail_sums && type == MPI_DOUBLE ? MPI_ERR_OTHER : code;
}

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

TEMPLATE_TEST_CASE("Every rank gets the model of all the rows, in any form", "", PCA<>, PPCA<>, BayesianPCA<>,
                   FactorAnalysis<>, PLS<>, CCA<>, SupervisedPCA<>, ProbabilisticPLS<>, ProbabilisticCCA<>) {
  const World world;
  const MatrixXd both = times(normal(200, 2, 1), normal(2, 12, 2)) + normal(200, 12, 3);
  const MatrixXd X = both.leftCols(8).cwiseMax(0);
  const MatrixXd Y = both.rightCols(4);
  const VectorXd w = normal(200, 1, 4).cwiseAbs();
  MatrixXd own = world.share(X);
  if (own.rows() == 0) own.resize(0, 8);  // Batches need the width.
  const MatrixXd own_y = world.share(Y);
  const Weights weights{world.share(w)};
  constexpr bool paired = requires(TestType model) { model.predict(X); };
  TestType alone({.n_components = 2});
  TestType model = alone;
  const auto on_ranks = [&](const auto& form) {
    if constexpr (paired) {
      return mpi::fit(model, MPI_COMM_WORLD, form, own_y, weights);
    } else {
      return mpi::fit(model, MPI_COMM_WORLD, form, weights);
    }
  };
  const auto check = [&](const TestType& fitted) {
    CHECK(distance(fitted.transform(X), alone.transform(X)) <= 1e-6);
    CHECK(World::is_same_everywhere(fitted.transform(X)));
  };
  if constexpr (paired) {
    alone.fit(X, Y, Weights{w});
    check(mpi::fit(model, MPI_COMM_WORLD,
                   own.rows() > 0 ? PairedMoments<>().add(own, own_y, weights) : PairedMoments<>()));
  } else {
    alone.fit(X, Weights{w});
    check(mpi::fit(model, MPI_COMM_WORLD, Moments<>().add(own, weights)));
  }
  check(on_ranks(own));
  check(on_ranks(Eigen::SparseMatrix<double>(own.sparseView())));
  check(on_ranks(in_batches(own, 11)));
  if (world.is_last()) own(5, 1) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return on_ranks(own); }, {"column 1", "NaN"});
}

TEST_CASE("Ranks calibrate limits, and choose counts, on all the rows") {
  const World world;
  const MatrixXd X = times(normal(400, 3, 1), normal(3, 12, 2)) + 0.3 * normal(400, 12, 3);
  const MatrixXd y = X.leftCols(6).rowwise().sum() + normal(400, 1, 4);
  PCA<> pca({.n_components = 3});
  const double limit = pca.fit(X).q_limit(0.02);
  CHECK(mpi::fit(pca, MPI_COMM_WORLD, world.share(X)).has_calibrated_limits());
  CHECK(std::abs(pca.q_limit(0.02) / limit - 1) <= 1e-9);

  PPCA<> ppca;
  CHECK(mpi::fit(ppca, MPI_COMM_WORLD, world.share(X)).n_components() == 3);
  PLS<> pls;
  const MatrixXd from_moments = pls.fit(PairedMoments<>().add(X, y)).predict(X);
  CHECK(distance(mpi::fit(pls, MPI_COMM_WORLD, world.share(X), world.share(y)).predict(X), from_moments) <= 1e-8);
  CHECK(pls.report().choice == Choice::information_criterion);
  PPCA<> validated({.n_components = CrossValidated{}});
  check_error<InvalidOption>([&] { return mpi::fit(validated, MPI_COMM_WORLD, world.share(X)); }, {"CrossValidated"});
}

TEST_CASE("A rank whose rows lie far away and weigh nearly nothing changes nothing") {
  const World world;
  const MatrixXd X = 100 * normal(60, 4, 1);
  const MatrixXd own = world.is_last() ? X : MatrixXd(MatrixXd::Constant(2, 4, 1e12));
  const Weights weights{VectorXd::Constant(own.rows(), world.is_last() ? 1 : 1e-30)};
  PCA<double> pca;
  check_accuracy(mpi::fit(pca, MPI_COMM_WORLD, own, weights), X);
}

TEST_CASE("Ranks that differ in an option are told which") {
  const World world;
  if (world.size == 1) return;
  const bool odd = world.is_last();
  const auto check = [&](const PCAOptions& options, const char* name) {
    PCA<double> pca(options);
    check_error<InvalidOption>([&] { return mpi::fit(pca, MPI_COMM_WORLD, world.share(normal(60, 5, 4))); },
                               {"differ", name});
    CHECK(!pca.is_fitted());
  };
  check({.center = odd}, "center");
  check({.standardize = odd}, "standardize");
  check({.whiten = odd}, "whiten");
  check({.n_components = odd ? 2 : 3}, "n_components");
  check({.n_components = VarianceFraction{odd ? 0.3 : 0.9}}, "n_components");
}

TEST_CASE("A communicator that cannot serve is refused, and so is a call that fails") {
  const World world;
  const MatrixXd X = normal(30, 3, 1);
  PCA<double> pca;
  check_error<InvalidOption>([&] { return mpi::fit(pca, MPI_COMM_NULL, X); }, {"null"});
  fail_sums = world.is_last();
  check_error<Error>([&] { return mpi::fit(pca, MPI_COMM_WORLD, X); }, {"MPI call failed"});
  fail_sums = false;
  if (world.size == 1) return;
  MPI_Comm side = MPI_COMM_NULL;
  MPI_Comm between = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, world.is_last() ? 1 : 0, 0, &side);
  MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, world.is_last() ? 0 : world.size - 1, 0, &between);
  check_error<InvalidOption>([&] { return mpi::fit(pca, between, X); }, {"inter-communicator"});
  MPI_Comm_free(&between);
  MPI_Comm_free(&side);
  CHECK(!pca.is_fitted());
}

TEST_CASE("Ranks agree on paired fits that go back to the weighted rows") {
  const World world;
  const MatrixXd X = with_singular_values(150, 60, geometric(30, 1e-6), 5);
  const MatrixXd Y = normal(150, 2, 6);
  const MatrixXd w = normal(150, 1, 7).cwiseMax(-1).array() + 1;
  const auto check = [&](auto model) {
    const MatrixXd expected = model.fit(X, Y, Weights{w}).predict(X);
    mpi::fit(model, MPI_COMM_WORLD, world.share(X), world.share(Y), Weights{world.share(w)});
    CHECK(distance(model.predict(X), expected) <= 1e-6);
    CHECK(World::is_same_everywhere(model.predict(X)));
  };
  check(PLS<double>({.n_components = 28}));
  check(CCA<double>());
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
