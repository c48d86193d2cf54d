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
  PowerSums sums;
  for (Index i = kept; i < values.size(); ++i)
    sums += PowerSums::of(values(i) > 0 ? spectrum.share(values(i)) : unresolved);
  if (later_shares.size() == 3) {
    // The first sum is known exactly, unless it cancels, and that corrects the other two.
    const double exact = 1 - spectrum.share(values.sum());
    const bool trusted = exact > 100 * spectrum.rounding && later_shares(0) > 0;
    const auto later = [&](Index power) {
      return std::max(0.0, later_shares(power)) * (trusted ? exact / later_shares(0) : 1);
    };
    sums += {later(0), later(1), later(2)};
    sums += PowerSums::of(unresolved);
  }
  if (sums.first <= 0) return {};
  const PowerSums shape = sums.scaled(1 / sums.first);
  return ResidualSpread::from_sample(sums.first * spectrum.total_variance, shape.second, shape.third,
                                     spectrum.sample_size() - 1 - as_double(kept));
}

}  // namespace lowdim::detail
