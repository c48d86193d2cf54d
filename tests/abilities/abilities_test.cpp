// Holds the manual's table of estimators against inputs and calls to the library. A "yes" must give the answer of the
// dense fit or call, and an empty cell must not compile, or for NaN be refused.

#include "lowdim/lowdim.hpp"
#include "support/abilities.hpp"
#include "support/contract.hpp"
#include "support/forms.hpp"

namespace lowdim::test {
namespace {

using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor>;

template <class Model>
constexpr bool is_paired = requires(Model model, MatrixXd X) {
  model.predict(X);
};

/// A second view that follows from X, or for a classifier labels that do.
template <class Model>
auto responses_to(const MatrixXd& X) {
  MatrixXd Y = times(X, normal(9, 4, 21)) + 20 * normal(120, 4, 22);
  if constexpr (requires(Model model) { model.classes(); }) {
    return Eigen::VectorXi((Y.col(0).array() > Y.col(0).mean()).cast<int>() +
                           (Y.col(1).array() > Y.col(1).mean()).cast<int>());
  } else {
    return Y;
  }
}

/// Rows of which half the cells are zero, their responses, and counts with the rows that they stand for.
template <class Model>
struct Sample {
  Sample() {
    for (Index i = 0; i < X.rows(); ++i) repeats.insert(repeats.end(), static_cast<std::size_t>(counts(i)), i);
  }

  MatrixXd X = (contract_data().array() - 125).max(0);
  using Responses = decltype(responses_to<Model>(X));
  Responses Y = responses_to<Model>(X);
  Sparse sparse = X.sparseView();
  VectorXd counts = (normal(120, 1, 23).array() + 1.5).round().max(0);
  std::vector<Index> repeats;
};

template <class Model>
Model unfitted() {
  auto options = Model().options();
  options.n_components = 2;
  if constexpr (requires { options.epochs; }) options.epochs = 2;
  // Its folds are compared to 1e-9, so EM must stop nearer than that to the maximum.
  if constexpr (std::same_as<Model, ProbabilisticPLS<>>) options.tolerance = 1e-11;
  return Model(options);
}

/// Fits a new model to X, with Y if it has two views. It is not callable with a form that the model does not take.
template <class Model, class First, class Second, class... Rest>
auto fitted(const First& X, const Second& Y, const Rest&... rest)
    -> std::remove_reference_t<decltype(unfitted<Model>().fit(X, Y, rest...))>
requires is_paired<Model> { return unfitted<Model>().fit(X, Y, rest...); }
template <class Model, class First, class Second, class... Rest>
auto fitted(const First& X, const Second& /*Y*/, const Rest&... rest)
    -> std::remove_reference_t<decltype(unfitted<Model>().fit(X, rest...))>
requires(!is_paired<Model>) { return unfitted<Model>().fit(X, rest...); }

template <class Model>
std::map<std::string, bool> inputs_of(const Model& model, const Sample<Model>& sample) {
  const auto& [X, Y, sparse, counts, repeats] = sample;
  const MatrixXd scores = model.transform(X);
  std::map<std::string, bool> found{{"batches", false}, {"moments", false}, {"weights", false}};
  found["sparse"] =
      relative_distance(fitted<Model>(*Shuffled<double, Eigen::ColMajor>(X), Y).transform(X), scores) <= 1e-5;
  if constexpr (requires { fitted<Model>(in_batches(sample.X, 7), sample.Y); }) {
    found["batches"] =
        relative_distance(fitted<Model>(in_batches(X, 7), in_batches(Y, 50)).transform(X), scores) <= 1e-5;
    CHECK(relative_distance(fitted<Model>(in_batches(sparse, 7), Y).transform(X), scores) <= 1e-5);
  }
  if constexpr (requires { unfitted<Model>().fit(PairedMoments<double>()); })
    found["moments"] =
        relative_distance(unfitted<Model>().fit(PairedMoments<double>().add(sparse, Y)).transform(X), scores) <= 1e-5;
  if constexpr (requires { unfitted<Model>().fit(Moments<double>()); })
    found["moments"] =
        relative_distance(unfitted<Model>().fit(Moments<double>().add(sparse)).transform(X), scores) <= 1e-5;
  if constexpr (requires { fitted<Model>(sample.X, sample.Y, Weights{sample.counts}); }) {
    const Weights weights{counts};
    const MatrixXd expected = fitted<Model>(MatrixXd(X(repeats, Eigen::indexing::all)),
                                            typename Sample<Model>::Responses(Y(repeats, Eigen::indexing::all)))
                                  .transform(X);
    const auto check_form = [&](const auto& form) {
      if constexpr (is_paired<Model>) {
        CHECK(relative_distance(unfitted<Model>().fit_transform(form, sample.Y, weights), expected) <= 1e-5);
      } else {
        CHECK(relative_distance(unfitted<Model>().fit_transform(form, weights), expected) <= 1e-5);
      }
    };
    check_form(X);
    check_form(sparse);
    if constexpr (requires { fitted<Model>(in_batches(sample.X, 7), sample.Y); }) check_form(in_batches(X, 7));
    found["weights"] = true;
  }
  MatrixXd holed = X;
  holed(3, 4) = std::numeric_limits<double>::quiet_NaN();
  try {
    found["NaN"] = fitted<Model>(holed, Y).transform(holed).allFinite();
  } catch (const InvalidData&) {
    found["NaN"] = false;
  }
  return found;
}

/// Whether the model has a call, which must then answer sparse rows as it does dense ones. `given` stands for either.
#define LOWDIM_HAS(...)                                                                    \
  [&](const auto& call) {                                                                  \
    if constexpr (std::is_invocable_v<decltype(call), const Model&, const MatrixXd&>) {    \
      CHECK(relative_distance(call(model, sample.sparse), call(model, sample.X)) <= 1e-9); \
      return true;                                                                         \
    } else {                                                                               \
      return false;                                                                        \
    }                                                                                      \
  }([&](const auto& own, const auto& given) -> decltype(MatrixXd(__VA_ARGS__)) { return MatrixXd(__VA_ARGS__); })

MatrixXd as_matrix(double value) { return MatrixXd::Constant(1, 1, value); }

template <class Model>
std::map<std::string, bool> calls_of(Model model, const Sample<Model>& sample) {
  const MatrixXd scores = model.transform(sample.X);
  MatrixXd written;
  model.set_n_threads(1);
  CHECK(model.options().n_threads == 1);
  model.transform_into(sample.sparse, written);
  CHECK(relative_distance(written, scores) <= 1e-9);
  model.inverse_transform_into(scores, written);
  CHECK(distance(written, model.inverse_transform(scores)) == 0);
  CHECK(relative_distance(model.template cast<float>().transform(sample.sparse), scores) <= 1e-4);
  check_error<InvalidOption>([&] { model.set_n_threads(-1); }, {"n_threads"});

  std::map<std::string, bool> found;
  found["predict"] = LOWDIM_HAS(own.predict(given).template cast<double>());
  found["reconstruction_error"] = LOWDIM_HAS(as_matrix(own.reconstruction_error(given)));
  found["T²,Q"] = LOWDIM_HAS(own.hotelling_t2(given)) && LOWDIM_HAS(own.q_residual(given)) &&
                  LOWDIM_HAS(own.t2_contributions(given)) && LOWDIM_HAS(own.q_contributions(given));
  found["log_likelihood"] = LOWDIM_HAS(own.log_likelihood(given)) || LOWDIM_HAS(own.log_likelihood(given, sample.Y));
  found["cross_validate"] =
      LOWDIM_HAS(cross_validate(own, given, Weights{sample.counts}, {.max_components = 1}).curve) ||
      LOWDIM_HAS(cross_validate(own, given, sample.Y, Weights{sample.counts}, {.max_components = 2}).curve);
  found["truncated"] = false;
  if constexpr (requires { model.truncated(1); }) {
    auto options = model.options();
    options.n_components = 1;
    Model fewer(options);
    if constexpr (is_paired<Model>) {
      fewer.fit(sample.X, sample.Y);
    } else {
      fewer.fit(sample.X);
    }
    // With another count a robust fit would find other clean rows.
    const MatrixXd expected =
        std::same_as<Model, RobustPCA<>> ? MatrixXd(scores.leftCols(1)) : fewer.transform(sample.X);
    found["truncated"] = relative_distance(model.truncated(1).transform(sample.X), expected) <= 1e-7;
  }
  return found;
}

TEMPLATE_TEST_CASE("The manual's table of inputs and calls is right", "", PCA<>, PPCA<>, BayesianPCA<>,
                   FactorAnalysis<>, PLS<>, CCA<>, SupervisedPCA<>, ProbabilisticPLS<>, ProbabilisticCCA<>, KernelPCA<>,
                   Autoencoder<>, RobustPCA<>, PLSDA<>) {
  const Sample<TestType> sample;
  const TestType model = fitted<TestType>(sample.X, sample.Y);
  std::map<std::string, bool> found = inputs_of(model, sample);
  found.merge(calls_of(model, sample));
  found["ranks"] = found["batches"];  // tests/mpi fits each of these across ranks.
  const std::map<std::string, bool> documented = documented_abilities(name_of_model<TestType>());
  REQUIRE(documented.size() == found.size());
  for (const auto& entry : found) {
    CAPTURE(entry.first);
    CHECK(documented.at(entry.first) == entry.second);
  }
}

}  // namespace
}  // namespace lowdim::test
