#include "gaussian/models.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <template <class> class Estimator, class Scalar>
struct GaussianSubject : Subject<Estimator, Scalar> {
  static constexpr bool nan_is_missing = true;

  static Matrix<Scalar> directions(const Estimator<Scalar>& model) {
    if constexpr (requires { model.standardized_loadings(); }) {
      return model.standardized_loadings();
    } else {
      return model.loadings();
    }
  }
};

TEMPLATE_TEST_CASE("PPCA keeps the contract", "", float, double) { check_contract<GaussianSubject<PPCA, TestType>>(); }

TEMPLATE_TEST_CASE("BayesianPCA keeps the contract", "", float, double) {
  check_contract<GaussianSubject<BayesianPCA, TestType>>();
}

TEMPLATE_TEST_CASE("FactorAnalysis keeps the contract", "", float, double) {
  check_contract<GaussianSubject<FactorAnalysis, TestType>>();
}

}  // namespace
}  // namespace lowdim::test
