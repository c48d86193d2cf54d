#pragma once

#include "lowdim/detail/monitoring/monitoring_definitions.hpp"
#include "lowdim/detail/pca/error_curve.hpp"
#include "lowdim/pca.hpp"

namespace lowdim {

LOWDIM_ACCESSOR(PCA, const Matrix<Scalar>&, components, learned.directions)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, mean, mean)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, scale, scale)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, explained_variance, variance)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, explained_variance_ratio, ratio)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, singular_values, singular_values)
LOWDIM_ACCESSOR(PCA, const Spectrum&, spectrum, spectrum())
LOWDIM_ACCESSOR(PCA, Matrix<Scalar>, feature_correlations, feature_correlations())
LOWDIM_TRUNCATED(PCA)

template <Real Scalar>
Scalar PCA<Scalar>::reconstruction_error(const detail::Rows& X) const {
  return static_cast<Scalar>(
      this->with_rows("reconstruction_error", X, &detail::PCAState<Scalar>::reconstruction_error));
}

template <Real Scalar>
Vector<Scalar> PCA<Scalar>::reconstruction_errors(const detail::Rows& X) const {
  return this->with_rows("reconstruction_errors", X, detail::error_curve<Scalar>);
}

}  // namespace lowdim
