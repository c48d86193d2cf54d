#include "lowdim/pca.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

TEMPLATE_TEST_CASE("PCA keeps the contract", "", float, double) { check_contract<Subject<PCA, TestType>>(); }

}  // namespace
}  // namespace lowdim::test
