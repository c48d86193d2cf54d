#include "lowdim/autoencoder.hpp"
#include "support/contract.hpp"

namespace lowdim::test {
namespace {

template <class Scalar>
struct AutoencoderSubject : Subject<Autoencoder, Scalar> {
  static constexpr bool depends_on_row_order = true;

  /// Training amplifies rounding, so fits are compared after a short one.
  static AutoencoderOptions options() { return {.n_components = 3, .hidden = {16}, .epochs = 10}; }

  /// Codes have no directions.
  static Matrix<Scalar> directions(const Autoencoder<Scalar>& /*model*/) { return {}; }
};

TEMPLATE_TEST_CASE("Autoencoder keeps the contract", "", float, double) {
  check_contract<AutoencoderSubject<TestType>>();
}

}  // namespace
}  // namespace lowdim::test
