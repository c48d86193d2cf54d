#pragma once

#include "lowdim/detail/kernel_pca/kernel_pca_state.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"
#include "lowdim/kernel_pca.hpp"

namespace lowdim {

LOWDIM_ACCESSOR(KernelPCA, const Kernel&, kernel, learned.basis.kernel)
LOWDIM_ACCESSOR(KernelPCA, double, gamma, gamma)
LOWDIM_ACCESSOR(KernelPCA, const Vector<Scalar>&, explained_variance, variance)
LOWDIM_ACCESSOR(KernelPCA, const Vector<Scalar>&, explained_variance_ratio, ratio)
LOWDIM_ACCESSOR(KernelPCA, const Spectrum&, spectrum, spectrum())
LOWDIM_TRUNCATED(KernelPCA)

}  // namespace lowdim
