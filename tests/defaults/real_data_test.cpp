// A few cases of `benchmarks/run accuracy`, held to its bounds.

#include "accuracy/measures.hpp"
#include "support/catch.hpp"

namespace lowdim::test {
namespace {

using accuracy::DataSet;

void check_intervals(const accuracy::Errors& errors) {
  CHECK(errors.coverage() >= 88);
  CHECK(errors.coverage() <= 99);
}

TEST_CASE("Limits hold on real rows", "[.exported]") {
  for (const DataSet& data :
       {DataSet::read("gasoline", false), DataSet::read("bfi", false), DataSet::read("boston", true)}) {
    CAPTURE(data.name);
    const accuracy::Alarms alarms = accuracy::pca_alarms(data);
    CHECK(std::max(alarms.q_at_1, alarms.t2_at_1) <= 2);
    CHECK(std::max(alarms.q_at_5, alarms.t2_at_5) <= 7.5);
    CHECK(alarms.q_at_5 >= 3);
    CHECK(alarms.t2_at_5 >= 2);
  }
}

TEST_CASE("PPCA imputes real cells, and gives real rows about Bayesian PCA's density", "[.exported]") {
  for (const DataSet& data : {DataSet::read("yarn", false), DataSet::read("cars93", true)}) {
    CAPTURE(data.name);
    const accuracy::Errors likeliest = accuracy::imputation<PPCA<double>>(data, 0.2);
    const accuracy::Errors bayesian = accuracy::imputation<BayesianPCA<double>>(data, 0.2);
    CHECK(likeliest.rmse() < std::min(1.0, 2 * bayesian.rmse()));
    check_intervals(likeliest);
    check_intervals(bayesian);
    CHECK(accuracy::density<PPCA<double>>(data) > accuracy::density<BayesianPCA<double>>(data) - 0.1);
  }
}

TEST_CASE("Default models predict real rows about as well as a tuned PLS", "[.exported]") {
  for (const DataSet& data : {DataSet::read("gasoline", false), DataSet::read("boston", true)}) {
    CAPTURE(data.name);
    const CrossValidated thorough{.max_components = 12, .folds = 20};
    const double tuned = accuracy::prediction(PLS<double>({.n_components = thorough}), data).rmse();
    CHECK(accuracy::prediction(PLS<double>(), data).rmse() < 1.2 * tuned);
    for (const accuracy::Errors& errors :
         {accuracy::prediction(SupervisedPCA<double>(), data), accuracy::prediction(ProbabilisticPLS<double>(), data),
          accuracy::prediction(ProbabilisticCCA<double>(), data)}) {
      CHECK(errors.rmse() < 1.5 * tuned);
      check_intervals(errors);
    }
  }
}

}  // namespace
}  // namespace lowdim::test
