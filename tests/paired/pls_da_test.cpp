#include <Eigen/SparseCore>
#include <numeric>

#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/selection/folds_definitions.hpp"
#include "lowdim/pls_da.hpp"
#include "lowdim/validation/held_out_predictions.hpp"
#include "paired/paired_data.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

using Eigen::VectorXi;

template <class Scalar>
struct ClassifierSubject : Subject<PLSDA, Scalar> {
  using Model = PLSDA<Scalar>;

  static VectorXi labels(const VectorXi& rows) {
    const MatrixXd X = contract_data();
    return rows.unaryExpr([&](int i) { return (X(i, 0) > 125 ? 7 : -2) + (X(i, 1) > 130 ? 1 : 0); });
  }
  static Model& fit(Model& model, const auto& X, const VectorXi& rows) { return model.fit(X, labels(rows)); }
  static Matrix<Scalar> fit_transform(Model& model, const auto& X, const VectorXi& rows) {
    return model.fit_transform(X, labels(rows));
  }
  static Matrix<Scalar> directions(const Model& model) { return model.x_weights(); }
};

struct Classes {
  MatrixXd X;
  VectorXi labels;
};

/// Class c has the label 10 c - 10, and a mean that is `gap` along column c.
Classes planted_classes(const std::vector<int>& sizes, Index cols, double gap, std::uint64_t seed) {
  const int rows = std::accumulate(sizes.begin(), sizes.end(), 0);
  Classes data{normal(rows, cols, seed), VectorXi(rows)};
  for (int c = 0, start = 0; const int size : sizes) {
    data.X.col(c).segment(start, size).array() += gap;
    data.labels.segment(std::exchange(start, start + size), size).setConstant(10 * c++ - 10);
  }
  return data;
}

TEMPLATE_TEST_CASE("PLSDA keeps the contract", "", float, double) { check_contract<ClassifierSubject<TestType>>(); }

TEST_CASE("PLSDA matches R's pls and lda on the digits") {
  const MatrixXd X = digit_pixels().leftCols(64);
  const VectorXd digit = digit_pixels().col(64);
  const PLSDA<double> model = PLSDA<double>({.n_components = 9}).fit(X.topRows(400), digit.head(400)).truncated(6);
  const MatrixXd expected = reference("plsda_digits");
  CHECK(distance(model.class_scores(X.middleRows(400, 20)), expected) < 1e-7);
  CHECK(distance(model.cast<float>().class_scores(X.middleRows(400, 20)), expected) < 1e-4);
  const VectorXi predicted = model.predict(X.middleRows(400, 20));
  for (Index i = 0; i < 20; ++i) CHECK(expected(i, predicted(i)) == expected.row(i).maxCoeff());

  const MatrixXd held_out = reference("plsda_digits_held_out");
  const VectorXi rows = held_out.col(0).cast<int>();
  const MatrixXd wide = X(rows, Eigen::indexing::all);
  const CrossValidationOptions options{.max_components = 5, .split = Split::leave_one_out};
  const ClassSelection found = cross_validate(PLSDA<double>(), wide, digit(rows), options);
  CHECK(distance(found.error, reference("plsda_digits_errors").col(0)) < 1e-12);
  CHECK(distance(found.curve, reference("plsda_digits_errors").col(1)) < 1e-12);
  CHECK(found.curve(found.n_components - 1) <= found.curve.minCoeff() + 1e-12);
  CHECK(detail::concat(found).find("<- chosen") != std::string::npos);
  CHECK(distance(held_out_predictions(PLSDA<double>({.n_components = 5}), wide, digit(rows), options),
                 held_out.col(1)) == 0);
}

TEST_CASE("PLSDA matches R on the mayonnaise, and its default names every test row's oil", "[.exported]") {
  const MatrixXd data = read_csv(".build/data/mayonnaise.csv").values;
  const MatrixXd X = data.rightCols(351);
  REQUIRE(data.col(1).head(120).minCoeff() == 1);
  PLSDA<double> model({.n_components = 12});
  model.fit(X.topRows(120), data.col(0).head(120));
  CHECK(distance(model.class_scores(X.bottomRows(42)), reference("plsda_mayonnaise")) < 1e-6);
  model = PLSDA<double>().fit(X.topRows(120), data.col(0).head(120));
  CHECK(distance(model.predict(X.bottomRows(42)), data.col(0).tail(42)) == 0);
}

TEST_CASE("A rare class is found as often as a common one") {
  const Classes training = planted_classes({400, 25}, 6, 2.5, 1);
  const Classes test = planted_classes({500, 500}, 6, 2.5, 2);
  const PLSDA<double> model = PLSDA<double>().fit(training.X, training.labels);
  const auto right = (model.predict(test.X).array() == test.labels.array()).eval();
  CHECK(model.report().choice == Choice::cross_validation);
  // The best possible rule is right for 96% of each.
  CHECK(right.head(500).count() > 460);
  CHECK(right.tail(500).count() > 460);
}

TEMPLATE_TEST_CASE("Classes that the components separate perfectly are told apart", "", float, double) {
  const Classes data = planted_classes({5, 4, 3}, 40, 8, 3);
  const PLSDA<TestType> model = PLSDA<TestType>({.n_components = 11}).fit(data.X, data.labels);
  CHECK(model.predict(data.X) == data.labels);
  CHECK(distance(model.class_scores(data.X).rowwise().maxCoeff(), VectorXd::Ones(12)) < 1e-6);
  CHECK(PLSDA<TestType>().fit(data.X, data.labels).predict(data.X) == data.labels);
  const MatrixXd constant = MatrixXd::Ones(12, 3);
  CHECK(distance(PLSDA<TestType>().fit(constant, data.labels).class_scores(constant), constant / 3) < 1e-6);
}

TEST_CASE("Labels of any integer type come back as they were given") {
  const Classes data = planted_classes({10, 10}, 4, 9, 4);
  std::vector<std::int64_t> large;
  for (const int label : data.labels) large.push_back(label < 0 ? -5 : (std::int64_t{1} << 53) - 1);
  PLSDA<float> model({.n_components = 2});
  model.fit(data.X, large);
  CHECK(model.predict<std::int64_t>(data.X) == Vector<std::int64_t>::Map(large.data(), 20));
  CHECK(model.classes<std::int64_t>()(1) == large.back());
  check_error<InvalidOption>([&] { return model.predict(data.X); }, {"9007199254740991", "predict<std::int64_t>"});
  large.back() += 2;
  check_error<InvalidData>([&] { return model.fit(data.X, large); }, {"row 19", "2^53"});
  const Vector<std::uint8_t> bytes = (data.labels.array() + 200).cast<std::uint8_t>();
  CHECK(model.fit(data.X, bytes.transpose()).predict<std::uint8_t>(data.X) == bytes);
}

TEST_CASE("PLSDA takes weights and sparse rows") {
  const Classes data = planted_classes({12, 9, 9, 1}, 5, 2, 5);
  VectorXd weights = VectorXd::Ones(31);
  weights(3) = 2;
  weights(30) = 0;
  VectorXi repeated = VectorXi::LinSpaced(31, 0, 30);
  repeated(30) = 3;
  PLSDA<double> model({.n_components = 3, .standardize = true});
  const MatrixXd expected =
      model.fit(data.X(repeated, Eigen::indexing::all), data.labels(repeated)).class_scores(data.X);
  const Eigen::SparseMatrix<double> sparse = data.X.sparseView();
  CHECK(distance(model.fit(sparse, data.labels, Weights{weights}).class_scores(sparse), expected) < 1e-10);
  CHECK(distance(model.classes(), vector_of({-10, 0, 10})) == 0);
  CHECK(distance(cross_validate(model, sparse, data.labels, Weights{weights}).curve,
                 cross_validate(model, data.X.topRows(30), data.labels.head(30), Weights{weights.head(30)}).curve) <
        1e-12);
}

TEST_CASE("Folds share out every class evenly") {
  Vector<Index> classes(33);
  for (Index i = 0; i < 33; ++i) classes(i) = i < 5 ? 2 : i < 12 ? 0 : 1;
  for (const Split split : {Split::shuffled, Split::contiguous}) {
    const Vector<Index> fold_of = detail::deal_folds(33, detail::indices_of({0, 33}), {.split = split}, {}, classes);
    MatrixXd counts = MatrixXd::Zero(5, 3);
    for (Index i = 0; i < 33; ++i) ++counts(fold_of(i), classes(i));
    CHECK((counts.colwise().maxCoeff() - counts.colwise().minCoeff()).maxCoeff() == 1);
    CHECK(counts.minCoeff() == 1);
  }
}

TEST_CASE("PLSDA names what is wrong with the labels") {
  const Classes data = planted_classes({12, 3, 1}, 4, 3, 6);
  PLSDA<double> model;
  const auto X = data.X.topRows(15);
  const auto labels = data.labels.head(15);
  check_error<NotFitted>([&] { return model.predict(X); }, {"predict"});
  check_error<InvalidData>([&] { return model.fit(X, data.labels); }, {"16 x 1", "15 rows"});
  check_error<InvalidData>([&] { return model.fit(X, VectorXi::Constant(15, 4)); }, {"label 4", "2 classes"});
  check_error<InvalidData>([&] { return model.fit(X, X.col(0)); }, {"row 0", "whole numbers"});
  check_error<InvalidData>([&] { return model.fit(data.X, data.labels); }, {"label 10", "1 row"});
  check_error<InvalidData>([&] { return model.fit(normal(1001, 2, 7), VectorXi::LinSpaced(1001, 0, 1000)); },
                           {"1001 different labels", "1000"});
  check_error<InvalidData>([&] { return cross_validate(model, X, labels); }, {"label 0", "3 rows", "5 folds"});
  const Indices groups{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 12, 12};
  check_error<InvalidData>([&] { return cross_validate(model, X, labels, {.folds = 3, .groups = groups}); },
                           {"label 0", "one fold"});
  CHECK(!model.is_fitted());
  CHECK(model.fit(X, labels).report().choice == Choice::cross_validation);
  CHECK(PLSDA<double>({.n_components = 2}).fit(data.X, data.labels).classes().size() == 3);
}

}  // namespace
}  // namespace lowdim::test
