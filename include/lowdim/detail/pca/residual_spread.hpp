#pragma once

#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/monitoring/limits.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

/// The spread of what the first `kept` components leave. `later_shares` stands in for what a partial spectrum lacks.
template <Real Scalar>
ResidualSpread residual_spread(const Spectrum& spectrum, const Vector<double>& later_shares, Index kept) {
  if (kept == 0) return {};
  const Vector<double>& values = spectrum.values;
  // A fit that stops above the resolution calls zero whatever is lost in rounding, so a zero may be this large.
  const bool looked_closer = values(kept - 1) <= precision_of<Scalar>.resolution * values(0);
  const double unresolved = looked_closer ? 0 : spectrum.rounding / 5 * spectrum.share(values(0));
  PowerSums sums = PowerSums::Zero();
  for (Index i = kept; i < values.size(); ++i)
    sums += powers_of(values(i) > 0 ? spectrum.share(values(i)) : unresolved);
  if (later_shares.size() == sums.size()) {
    // The first sum is known exactly, unless it cancels, and that corrects the other two.
    const double exact = 1 - spectrum.share(values.sum());
    const bool trusted = exact > 100 * spectrum.rounding && later_shares(0) > 0;
    sums += later_shares.array().max(0) * (trusted ? exact / later_shares(0) : 1) + powers_of(unresolved);
  }
  if (sums(0) <= 0) return {};
  const PowerSums shape = sums / powers_of(sums(0));
  return ResidualSpread::from_sample(sums(0) * spectrum.total_variance, shape(1), shape(2),
                                     spectrum.sample_size() - 1 - volume(kept));
}

}  // namespace lowdim::detail
