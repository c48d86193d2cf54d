#include "io/later_pca.hpp"
#include "lowdim/detail/pca/pca_definitions.hpp"

namespace lowdim::test {

template <class Scalar>
struct LaterState : detail::PCAState<Scalar> {
  Vector<double> quantiles;

  static void fields(const auto& visit, auto&... states) {
    detail::PCAState<Scalar>::fields(visit, states...);
    visit("quantiles", states.quantiles...);
  }
};

template <class Scalar>
const Vector<double>& LaterPCA<Scalar>::quantiles() const {
  return this->state("quantiles").quantiles;
}
template struct LaterPCA<double>;

}  // namespace lowdim::test

namespace lowdim::detail {

template void Estimator<double, test::LaterOptions, test::LaterState>::read_fields(FieldVisitor) const;
template bool Estimator<double, test::LaterOptions, test::LaterState>::restore(FieldVisitor, Report);

}  // namespace lowdim::detail
