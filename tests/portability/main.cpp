// Every estimator's answers, bad cells and use from several threads, in one program that is cheap to build with other
// compilers and flags. Its argument is the count of rows.

#include <future>
#include <iostream>
#include <string>
#include <tuple>
#include <utility>

#include "portability/cases.hpp"

namespace lowdim::test {
namespace {

int failures = 0;

MatrixXd round_trip(const Fitted& model, const MatrixXd& X) { return model.inverse_transform(model.transform(X)); }

/// Scores are eigenvectors of the centred kernel matrix, and their squared lengths are the eigenvalues.
void check_kernel_scores(const MatrixXd& X, const MatrixXd& Z, double gamma, double tolerance) {
  MatrixXd K = MatrixXd::NullaryExpr(
      X.rows(), X.rows(), [&](Index i, Index j) { return std::exp(-gamma * (X.row(i) - X.row(j)).squaredNorm()); });
  K.rowwise() -= K.colwise().mean().eval();
  K.colwise() -= K.rowwise().mean().eval();
  expect_near(product(K, Z), product(Z, product(Z.transpose(), Z)), tolerance, "K Z = Z ZᵀZ");
  expect(Z.squaredNorm() > K.trace() / 2, "the components are the leading ones");
}

void check_answers(const Case& test, const Planted& data) {
  const Fitted model = test.fit(data.X, data.Y);
  if (test.gamma) return check_kernel_scores(data.X, model.transform(data.X), *test.gamma, test.tolerance);
  if (!test.gains) {
    const double of_pca = (data.shrunk(data.X, {1, 1, 1}) - data.X).squaredNorm();
    const double excess = (round_trip(model, data.X) - data.X).squaredNorm() / of_pca - 1;
    return expect(is_sound(round_trip(model, data.X)) && excess < test.tolerance, "an error no worse than PCA's");
  }
  for (const MatrixXd& rows : {data.X, MatrixXd(data.X.topRows(1))}) {
    expect_near(round_trip(model, rows), data.shrunk(rows, *test.gains), test.tolerance, "round trip", data.offset);
  }
  if (model.predict) expect_near(model.predict(data.X), data.predicted(), test.tolerance, "predict", data.offset);
}

void check_bad_cells(const Case& test, const Planted& data) {
  const Fitted model = test.fit(data.X, data.Y);
  const MatrixXd scores = model.transform(data.X);
  for (const Special special : {Special::nan, Special::infinity, Special::minus_infinity}) {
    const std::string kind = special == Special::nan ? " is NaN" : " is infinite";
    // The first cell, one inside a register, and the last.
    for (const Index place : {0, 1, 2}) {
      std::string cell;
      const auto spoiled = [&](MatrixXd values) {
        const Index i = (values.rows() - 1) * place / 2;
        const Index j = (values.cols() - 1) * place / 2;
        plant(values(i, j), special);
        cell = detail::concat("row ", i, ", column ", j, ' ');
        return values;
      };
      const MatrixXd Z = spoiled(scores);
      expect_error([&] { model.inverse_transform(Z); }, cell, kind);
      if (special == Special::nan && test.nan_is_missing) continue;
      const MatrixXd X = spoiled(data.X);
      expect_error([&] { test.fit(X, data.Y); }, cell, kind);
      expect_error([&] { model.transform(X); }, cell, kind);
      const MatrixXd row = spoiled(data.X.topRows(1));
      expect_error([&] { model.transform(row); }, cell, kind);
      if (!model.predict) continue;
      expect_error([&] { model.predict(row); }, cell, kind);
      const MatrixXd Y = spoiled(data.Y);
      expect_error([&] { test.fit(data.X, Y); }, cell, kind);
    }
  }
}

/// X with a hole in every seventh row, and X with those holes filled by their conditional means.
std::pair<MatrixXd, MatrixXd> holed_and_filled(const Planted& data) {
  std::pair views{data.X, data.X};
  for (Index i = 0; i < data.X.rows(); i += 7) {
    const Index j = i * 11 % 69;
    plant(views.first(i, j), Special::nan);
    views.second(i, j) = data.imputed(i, j);
  }
  return views;
}

void check_missing_cells(const Case& test, const Planted& data) {
  const auto [holed, filled] = holed_and_filled(data);
  const MatrixXd expected = data.shrunk(filled, *test.gains);
  expect_near(round_trip(test.fit(data.X, data.Y), holed), expected, test.tolerance, "rows with holes", data.offset);
  const double sampling_error = 0.01;  // The holes hide noise, so the maximum moves.
  expect_near(round_trip(test.fit(holed, data.Y), holed), expected, sampling_error, "a fit with holes", data.offset);
}

/// Threads share one model that was never used, and each fits its own. All get the bits that one thread gets.
void check_threads(const Case& test, const Planted& data) {
  const MatrixXd X = test.nan_is_missing ? holed_and_filled(data).first : data.X;
  const auto use = [&](const Fitted& model) {
    return std::tuple(round_trip(model, X), model.predict ? model.predict(X) : MatrixXd(), model.rest(X));
  };
  const auto alone = use(test.fit(X, data.Y));
  const Fitted shared = test.fit(X, data.Y);
  const auto work = [&] {
    expect(use(shared) == alone, "concurrent const calls give the same bits");
    expect(use(test.fit(X, data.Y)) == alone, "concurrent fits give the same bits");
  };
  std::future<void> other = std::async(std::launch::async, work);
  work();
  other.get();
}

template <Real Scalar>
void check_estimators(const std::string& scalar, const Planted& data) {
  for (const Case& test : every_case<Scalar>(data)) {
    const std::string name = test.name + " in " + scalar;
    run(name + ", answers", [&] { check_answers(test, data); });
    run(name + ", bad cells", [&] { check_bad_cells(test, data); });
    if (test.nan_is_missing) run(name + ", missing cells", [&] { check_missing_cells(test, data); });
    run(name + ", threads", [&] { check_threads(test, data); });
  }
}

}  // namespace

void run(const std::string& name, const std::function<void()>& test) {
  try {
    test();
  } catch (const std::exception& error) {
    ++failures;
    std::cerr << name << ": " << error.what() << '\n';
  }
}

}  // namespace lowdim::test

int main(int argc, char** argv) {
  using namespace lowdim::test;
  const lowdim::Index rows = argc > 1 ? std::stoi(argv[1]) : 241;
  check_estimators<double>("double", Planted(rows, 1e6));
  check_estimators<float>("float", Planted(rows, 100));
  check_other_calls(Planted(rows, 100));
  std::cout << failures << " failed\n";
  return failures == 0 ? 0 : 1;
}
