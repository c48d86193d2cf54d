#include "lowdim/batches.hpp"
#include "paired/paired_data.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <template <class> class Estimator, class Scalar>
struct ClassicalSubject : PairedSubject<Estimator, Scalar> {
  static Matrix<Scalar> directions(const Estimator<Scalar>& model) { return model.x_weights(); }
};

TEMPLATE_TEST_CASE("PLS keeps the contract", "", float, double) { check_contract<ClassicalSubject<PLS, TestType>>(); }

TEMPLATE_TEST_CASE("CCA keeps the contract", "", float, double) { check_contract<ClassicalSubject<CCA, TestType>>(); }

TEMPLATE_TEST_CASE("Paired fits refuse bad views", "", PLS<double>, CCA<double>) {
  const Views data = related_views(30, 5, 3, 1);
  TestType model({.n_components = 2, .feature_names = {"a", "b", "c", "d", "e"}});
  check_error<InvalidData>([&] { return model.fit(data.X, data.Y.topRows(29)); }, {"30", "29"});
  check_error<InvalidData>([&] { return model.fit(data.X, data.Y.leftCols(0)); }, {"Y has 0 columns"});
  MatrixXd bad = data.Y;
  bad(7, 2) = std::numeric_limits<double>::quiet_NaN();
  check_error<InvalidData>([&] { return model.fit(data.X, bad); }, {"row 7", "column 2 of Y", "NaN"});
  check_error<InvalidOption>([&] { return TestType({.n_components = 6}).fit(data.X, data.Y); }, {"is 6", "allow 1 to"});
  const auto rule = [](const Spectrum&) { return 1; };
  check_error<InvalidOption>([&] { return TestType({.n_components = rule}).fit(data.X, data.Y); }, {"CrossValidated"});
  check_error<InvalidOption>([&] { return TestType({.solver = Solver::em}).fit(data.X, data.Y); }, {"solver em"});
  check_error<InvalidData>([&] { return model.fit(PairedMoments<double>()); }, {"0 rows"});
  check_error<NotFitted>([&] { return model.predict(data.X); }, {"predict"});
  model.fit(data.X, data.Y);
  check_error<InvalidData>([&] { return model.transform_y(bad); }, {"transform_y", "row 7", "column 2 of Y"});
  check_error<InvalidData>([&] { return model.transform_y(data.X); }, {"5 columns", "3"});
}

TEMPLATE_TEST_CASE("Y may be any vector", "", PLS<double>, CCA<double>) {
  const Views data = related_views(30, 5, 1, 2);
  const TestType model = TestType({.n_components = 1}).fit(data.X, data.Y);
  const VectorXd y = data.Y;
  CHECK(distance(TestType({.n_components = 1}).fit(data.X, y).predict(data.X), model.predict(data.X)) == 0);
  CHECK(distance(TestType({.n_components = 1}).fit(data.X, y.transpose()).predict(data.X), model.predict(data.X)) == 0);
  CHECK(distance(model.transform_y(y), model.transform_y(data.Y)) == 0);
}

TEMPLATE_TEST_CASE("Weights, moments and batches give the plain fit", "", PLS<double>, CCA<double>) {
  const Views data = related_views(40, 6, 4, 3);
  // Row 0 is dropped and rows 1 to 9 count twice.
  VectorXd weights = VectorXd::Ones(40);
  weights.head(10) << 0, VectorXd::Constant(9, 2);
  Views repeated{MatrixXd(48, 6), MatrixXd(48, 4)};
  repeated.X << data.X.bottomRows(39), data.X.middleRows(1, 9);
  repeated.Y << data.Y.bottomRows(39), data.Y.middleRows(1, 9);
  const TestType plain = TestType({.n_components = 3}).fit(repeated.X, repeated.Y);
  const auto check_same = [&](const TestType& model) {
    CHECK(relative_distance(model.predict(data.X), plain.predict(data.X)) < 1e-10);
    CHECK(relative_distance(model.transform(data.X), plain.transform(data.X)) < 1e-10);
    CHECK(relative_distance(model.transform_y(data.Y), plain.transform_y(data.Y)) < 1e-10);
    CHECK(model.report().notes.empty());
  };
  for (const Solver solver : cca_routes) {
    check_same(TestType({.n_components = 3, .solver = solver}).fit(data.X, data.Y, Weights{weights}));
  }
  PairedMoments<double> moments;
  for (Index start = 0; start < 48; start += 8)
    moments.add(repeated.X.middleRows(start, 8), repeated.Y.middleRows(start, 8));
  check_same(TestType({.n_components = 3}).fit(moments));
  check_error<InvalidOption>([&] { return TestType({.solver = Solver::gram}).fit(moments); }, {"gram", "moments"});
  const auto in_halves = [](const MatrixXd& rows) {
    return [&rows](const Batches::Sink& take) {
      take(rows.topRows(20));
      take(rows.bottomRows(28));
    };
  };
  check_same(TestType({.n_components = 3}).fit(Batches(6, in_halves(repeated.X)), Batches(4, in_halves(repeated.Y))));
}

}  // namespace
}  // namespace lowdim::test
