#pragma once

// PCA as a later release might have it, with one more option and one more field.

#include "lowdim/io.hpp"
#include "lowdim/pca.hpp"

namespace lowdim::test {

struct LaterOptions : PCAOptions {
  double ridge = 0.5;
};

template <class Scalar>
struct LaterState;

template <class Scalar>
struct LaterPCA : detail::Estimator<Scalar, LaterOptions, LaterState> {
  LaterPCA() : detail::Estimator<Scalar, LaterOptions, LaterState>("PCA", {}) {}
  [[nodiscard]] const Vector<double>& quantiles() const;
};

void for_each_addition(const LaterPCA<double>* /*type*/, std::string_view model, const auto& visit) {
  detail::for_each_addition(static_cast<const PCA<double>*>(nullptr), model, visit);
  visit("options.ridge", 0.125);
  visit("quantiles", Vector<double>{{1, 2}});
}

}  // namespace lowdim::test
