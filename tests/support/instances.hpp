#pragma once

// The core's heavy templates, which instances.cpp compiles once for all the tests.

#include "lowdim/detail/covariance/decompose.hpp"

#ifndef LOWDIM_INSTANCE
#define LOWDIM_INSTANCE extern template
#endif

namespace lowdim::detail {

LOWDIM_INSTANCE void read_lines<double, double>(const void*, const Axis&, const Axis&, const LineLayout<double>&);
LOWDIM_INSTANCE void read_lines<double, float>(const void*, const Axis&, const Axis&, const LineLayout<float>&);
LOWDIM_INSTANCE void read_lines<float, double>(const void*, const Axis&, const Axis&, const LineLayout<double>&);
LOWDIM_INSTANCE void read_lines<float, float>(const void*, const Axis&, const Axis&, const LineLayout<float>&);

LOWDIM_INSTANCE void add_block_sums<double>(const BlockSums&);
LOWDIM_INSTANCE void add_block_sums<float>(const BlockSums&);

LOWDIM_INSTANCE void multiply<double>(const Target<double>&, const MatrixView&, const MatrixView&,
                                      const ProductOptions&);
LOWDIM_INSTANCE void multiply<float>(const Target<double>&, const MatrixView&, const MatrixView&,
                                     const ProductOptions&);
LOWDIM_INSTANCE void multiply<float>(const Target<float>&, const MatrixView&, const MatrixView&, const ProductOptions&);
LOWDIM_INSTANCE void cross_product<double>(const Target<double>&, const MatrixView&, ProductOptions);
LOWDIM_INSTANCE void cross_product<float>(const Target<double>&, const MatrixView&, ProductOptions);

LOWDIM_INSTANCE class SymmetricEigensolver<double>;

LOWDIM_INSTANCE Decomposition<double> decompose(const RowSource&, Preprocessing, const Wanted&, FitContext&);
LOWDIM_INSTANCE Decomposition<float> decompose(const RowSource&, Preprocessing, const Wanted&, FitContext&);
LOWDIM_INSTANCE Decomposition<double> decompose(const Scatter&, Preprocessing, const Wanted&, FitContext&);
LOWDIM_INSTANCE Decomposition<float> decompose(const Scatter&, Preprocessing, const Wanted&, FitContext&);

}  // namespace lowdim::detail
