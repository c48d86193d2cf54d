#pragma once

// The laws that every estimator obeys. An estimator's tests describe it as a subject and call `check_contract`.

#include <cstdint>
#include <future>
#include <sstream>
#include <string>
#include <utility>

#include "lowdim/errors.hpp"
#include "lowdim/progress.hpp"
#include "support/catch.hpp"
#include "support/oracles.hpp"

namespace lowdim::test {

/// Derive from this, and hide what differs.
template <template <class> class Estimator, class S>
struct Subject {
  using Scalar = S;
  using Model = Estimator<Scalar>;
  using Options = std::remove_cvref_t<decltype(std::declval<Model>().options())>;

  /// How far two fits may differ when only rounding does, relative to the largest value.
  static constexpr double rounding = by_scalar<Scalar>(1e-8, 1e-3);
  static constexpr bool nan_is_missing = false;
  static constexpr bool depends_on_row_order = false;

  static Options options() { return {.n_components = 3}; }

  /// `rows` are the rows of `contract_data()` that X holds, for a subject that has a second view to go with them.
  template <class Data>
  static Model& fit(Model& model, const Data& X, const Eigen::VectorXi& /*rows*/) {
    return model.fit(X);
  }

  template <class Data>
  static Matrix<Scalar> fit_transform(Model& model, const Data& X, const Eigen::VectorXi& /*rows*/) {
    return model.fit_transform(X);
  }

  /// The columns that the sign rule applies to; none if the model has its own rule.
  static Matrix<Scalar> directions(const Model& model) { return model.components(); }
};

/// 120 x 9: three strong factors and noise, as whole numbers that every element type holds exactly.
inline MatrixXd contract_data() {
  const MatrixXd signal = times(normal(120, 3, 11) * vector_of({12, 8, 5}).asDiagonal(), normal(3, 9, 12));
  return (signal + 3 * normal(120, 9, 13)).array().round().max(-120).min(120) + 125;
}

/// A subject that fits X together with a second view.
template <template <class> class Estimator, class Scalar>
struct PairedSubject : Subject<Estimator, Scalar> {
  using Model = Estimator<Scalar>;

  static MatrixXd responses(const Eigen::VectorXi& rows) {
    const MatrixXd Y = times(contract_data(), normal(9, 4, 21)) + 20 * normal(120, 4, 22);
    return Y(rows, Eigen::indexing::all);
  }

  template <class Data>
  static Model& fit(Model& model, const Data& X, const Eigen::VectorXi& rows) {
    return model.fit(X, responses(rows));
  }

  template <class Data>
  static Matrix<Scalar> fit_transform(Model& model, const Data& X, const Eigen::VectorXi& rows) {
    return model.fit_transform(X, responses(rows));
  }
};

template <class Subject, class Data>
class Contract {
  using Scalar = typename Subject::Scalar;
  using Model = typename Subject::Model;
  using Options = typename Subject::Options;

 public:
  Contract() : model_(fitted(X_)), scores_(model_.transform(X_)) {}

  void check_shapes_and_summary() {
    CHECK(&Subject::fit(model_, X_, all_rows()) == &model_);
    CHECK(model_.n_features() == X_.cols());
    CHECK(scores_.rows() == X_.rows());
    CHECK(scores_.cols() == model_.n_components());
    CHECK(scores_.allFinite());
    CHECK(model_.report().converged);
    CHECK(distance(X_, contract_data()) == 0);
    const Matrix<Scalar> restored = model_.inverse_transform(scores_);
    REQUIRE(restored.cols() == X_.cols());
    CHECK((restored - X_).norm() < centred(contract_data()).norm());
    CHECK(model_.transform(Data(0, X_.cols())).rows() == 0);
    std::ostringstream summary;
    summary << model_;
    CHECK(summary.str().find("solver") != std::string::npos);
    const Matrix<Scalar> directions = Subject::directions(model_);
    for (const auto& direction : directions.colwise()) CHECK(direction.maxCoeff() >= -direction.minCoeff());
  }

  void check_any_input() {
    Data padded = Data::Constant(X_.rows() + 3, X_.cols() + 2, std::numeric_limits<Scalar>::infinity());
    padded.block(2, 1, X_.rows(), X_.cols()) = X_;
    check_same_model(padded.block(2, 1, X_.rows(), X_.cols()));
    const Data doubled = X_.replicate(2, 1).template reshaped<Eigen::ColMajor>(X_.rows(), 2 * X_.cols());
    check_same_model(doubled(Eigen::seq(0, X_.rows() - 1), Eigen::seq(0, 2 * X_.cols() - 1, 2)));
    check_same_model(X_.array() + 0);
    check_same_model(Matrix<std::uint8_t>(X_.template cast<std::uint8_t>()));
    check_same_model(RowMajorMatrix<Eigen::half>(X_.template cast<Eigen::half>()));
  }

  void check_rows_one_at_a_time() {
    const Matrix<Scalar> restored = model_.inverse_transform(scores_);
    for (const Index i : {0, 57, 119}) {
      CHECK(distance(model_.transform(X_.row(i)), scores_.row(i)) <= tolerance(scores_));
      CHECK(distance(model_.transform(Vector<Scalar>(X_.row(i))), scores_.row(i)) <= tolerance(scores_));
      CHECK(distance(model_.inverse_transform(scores_.row(i)), restored.row(i)) <= tolerance(restored));
    }
    Model other(Subject::options());
    CHECK(distance(Subject::fit_transform(other, X_, all_rows()), scores_) <= tolerance(scores_));
    CHECK(distance(other.transform(X_), scores_) == 0);
  }

  void check_reproducible() {
    CHECK(distance(fitted(X_).transform(X_), scores_) == 0);
    Options options = Subject::options();
    options.n_threads = 3;
    CHECK(distance(fitted(X_, options).transform(X_), scores_) <= tolerance(scores_));
    if constexpr (!Subject::depends_on_row_order) {
      Model reversed(Subject::options());
      Subject::fit(reversed, Data(X_.colwise().reverse()), all_rows().reverse());
      CHECK(distance(reversed.transform(X_), scores_) <= tolerance(scores_));
    }
  }

  void check_value_semantics() {
    Model copy = model_;
    Subject::fit(model_, Data(X_.topRows(60)), all_rows().head(60));
    CHECK(distance(copy.transform(X_), scores_) == 0);
    model_ = copy;
    const Model moved = std::move(copy);
    const auto round_trip = [&] { return moved.inverse_transform(moved.transform(X_)); };
    auto concurrent = std::async(std::launch::async, round_trip);
    CHECK(distance(round_trip(), model_.inverse_transform(scores_)) == 0);
    CHECK(distance(concurrent.get(), round_trip()) == 0);
  }

  void check_bad_data() {
    const auto refit = [&](const Data& bad) { return Subject::fit(model_, bad, all_rows().head(bad.rows())); };
    check_error<InvalidData>([&] { return refit(X_.topRows(0)); }, {"fit", "0 rows"});
    check_error<InvalidData>([&] { return refit(X_.topRows(1)); }, {"1 row"});
    check_error<InvalidData>([&] { return refit(X_.leftCols(0)); }, {"0 columns"});
    Data bad = X_;
    bad(41, 6) = -std::numeric_limits<Scalar>::infinity();
    check_error<InvalidData>([&] { return refit(bad); }, {"row 41", "column 6", "infinite"});
    check_error<InvalidData>([&] { return model_.transform(bad); }, {"transform", "row 41", "column 6"});
    if constexpr (!Subject::nan_is_missing) {
      bad(41, 6) = std::numeric_limits<Scalar>::quiet_NaN();
      check_error<InvalidData>([&] { return refit(bad); }, {"row 41", "column 6", "NaN", "PPCA"});
      check_error<InvalidData>([&] { return model_.transform(bad.row(41)); }, {"row 0", "column 6", "NaN"});
    }
    Matrix<Scalar> bad_scores = scores_;
    bad_scores(5, 0) = std::numeric_limits<Scalar>::quiet_NaN();
    check_error<InvalidData>([&] { return model_.inverse_transform(bad_scores); }, {"row 5", "column 0"});
    check_error<InvalidData>([&] { return model_.transform(Data(X_.leftCols(8))); }, {"8", "9"});
    check_error<InvalidData>([&] { return model_.inverse_transform(Data(Data::Zero(2, 20))); }, {"20"});
    CHECK(distance(model_.transform(X_), scores_) == 0);
  }

  void check_bad_options() {
    const auto with = [&](const auto& change) {
      Options options = Subject::options();
      change(options);
      return [this, options] { return fitted(X_, options); };
    };
    check_error<InvalidOption>(with([](Options& o) { o.n_components = 0; }), {"n_components", "0"});
    check_error<InvalidOption>(with([](Options& o) { o.n_components = -2; }), {"n_components", "-2"});
    check_error<InvalidOption>(with([](Options& o) { o.n_components = 500; }), {"500"});
    check_error<InvalidOption>(with([](Options& o) { o.n_threads = -1; }), {"n_threads", "-1"});
    check_error<InvalidOption>(with([](Options& o) { o.feature_names = {"a", "b"}; }), {"feature_names", "2"});
    const Model unfitted(Subject::options());
    check_error<NotFitted>([&] { return unfitted.transform(X_); }, {"transform", "fit"});
    check_error<NotFitted>([&] { return unfitted.inverse_transform(scores_); });
    check_error<NotFitted>([&] { return unfitted.report(); });
    check_error<NotFitted>([&] { return unfitted.n_components(); });
  }

  /// Cancels at the first, a middle and the last call of the callback.
  void check_progress() {
    int calls = 0;
    int stop_at = -1;
    bool in_range = true;
    Options options = Subject::options();
    options.progress = [&](const Progress& progress) {
      in_range = in_range && progress.fraction >= 0 && progress.fraction <= 1 && !progress.stage.empty();
      return calls++ != stop_at;
    };
    Model model = fitted(X_, options);
    CHECK(distance(model.transform(X_), scores_) == 0);
    const int total = calls;
    const Data other = X_ * 2;
    for (const int stop : {0, std::min(total / 2, 2), total - 1}) {
      calls = 0;
      stop_at = stop;
      check_error<Cancelled>([&] { return Subject::fit(model, stop + 1 == total ? X_ : other, all_rows()); });
      CHECK(distance(model.transform(X_), scores_) == 0);
    }
    CHECK(in_range);
  }

 private:
  [[nodiscard]] Eigen::VectorXi all_rows() const {
    return Eigen::VectorXi::LinSpaced(X_.rows(), 0, static_cast<int>(X_.rows()) - 1);
  }

  static double tolerance(const Matrix<Scalar>& values) { return Subject::rounding * values.cwiseAbs().maxCoeff(); }

  template <class Any>
  Model fitted(const Any& X, const Options& options = Subject::options()) const {
    Model model(options);
    Subject::fit(model, X, all_rows());
    return model;
  }

  template <class Any>
  void check_same_model(const Any& X) const {
    CHECK(distance(fitted(X).transform(X), scores_) <= tolerance(scores_));
  }

  const Data X_ = contract_data().cast<Scalar>();
  Model model_;
  Matrix<Scalar> scores_;
};

template <class Subject, class Data>
void check_contract_on() {
  Contract<Subject, Data> contract;
  SECTION("shapes and summary") { contract.check_shapes_and_summary(); }
  SECTION("any input") { contract.check_any_input(); }
  SECTION("rows one at a time") { contract.check_rows_one_at_a_time(); }
  SECTION("reproducible") { contract.check_reproducible(); }
  SECTION("value semantics") { contract.check_value_semantics(); }
  SECTION("bad data") { contract.check_bad_data(); }
  SECTION("bad options") { contract.check_bad_options(); }
  SECTION("progress") { contract.check_progress(); }
}

template <class Subject>
void check_contract() {
  SECTION("column-major") { check_contract_on<Subject, Matrix<typename Subject::Scalar>>(); }
  SECTION("row-major") { check_contract_on<Subject, RowMajorMatrix<typename Subject::Scalar>>(); }
}

}  // namespace lowdim::test
