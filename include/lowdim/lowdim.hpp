#pragma once

// The whole library, but for io.hpp and mpi.hpp, which each need another package.

#include "lowdim/autoencoder.hpp"
#include "lowdim/bayesian_pca.hpp"
#include "lowdim/cca.hpp"
#include "lowdim/factor_analysis.hpp"
#include "lowdim/kernel_pca.hpp"
#include "lowdim/moments.hpp"
#include "lowdim/pca.hpp"
#include "lowdim/plot.hpp"
#include "lowdim/pls.hpp"
#include "lowdim/ppca.hpp"
#include "lowdim/principal_axes.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "lowdim/validation/compare_rules.hpp"
#include "lowdim/validation/cross_validate.hpp"
#include "lowdim/version.hpp"
