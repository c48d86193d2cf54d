#include "lowdim/kernel_pca.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <class Scalar>
struct KernelSubject : Subject<KernelPCA, Scalar> {
  /// The sign rule applies to the training scores.
  static Matrix<Scalar> directions(const KernelPCA<Scalar>& model) { return model.transform(contract_data()); }
};

struct LandmarkSubject : KernelSubject<double> {
  static constexpr bool depends_on_row_order = true;
  static KernelPCAOptions options() { return {.n_components = 3, .n_landmarks = 40}; }
  static MatrixXd directions(const KernelPCA<double>& model) {
    return model.transform(contract_data()(detail::Random(0).subset(120, 40), Eigen::indexing::all));
  }
};

TEMPLATE_TEST_CASE("KernelPCA keeps the contract", "", float, double) { check_contract<KernelSubject<TestType>>(); }

TEST_CASE("KernelPCA with landmarks keeps the contract") { check_contract_on<LandmarkSubject, MatrixXd>(); }

}  // namespace
}  // namespace lowdim::test
