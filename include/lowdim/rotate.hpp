#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include <array>
#include <cstdint>
#include <ostream>

#include "lowdim/detail/data/rows.hpp"

namespace lowdim {

/// How factors are turned, so that each column loads on few of them. An oblique rotation makes them correlated.
enum class Rotation {
  none,       ///< No turn. In a factor analysis, WᵀΨ⁻¹W is then diagonal.
  varimax,    ///< Orthogonal, with Kaiser's normalisation, as R's `varimax`.
  quartimax,  ///< Orthogonal, as GPArotation's `quartimax`.
  promax,     ///< Oblique, with the power 4, as R's `promax`.
  oblimin,    ///< Oblique, with γ = 0, as GPArotation's `oblimin`.
};

/// Prints the enumerator's name.
inline std::ostream& operator<<(std::ostream& out, Rotation rotation) {
  constexpr std::array names{"none", "varimax", "quartimax", "promax", "oblimin"};
  const auto position = static_cast<std::size_t>(rotation);
  return out << (position < names.size() ? names[position] : "unknown");
}

/// The result of `rotate`.
struct RotatedLoadings {
  Matrix<double> loadings;             ///< D x L, with falling sums of squares, and each column's largest positive.
  Matrix<double> factor_correlations;  ///< Φ, L x L: I, unless the rotation is oblique.
  Matrix<double> rotation_matrix;      ///< T, L x L: `loadings` is the given ones times T. Unit scores Z become ZTΦ.
  bool converged = true;               ///< False if the criterion was too flat to settle the axes.
};

/// Rotates any D x L loadings, such as a PCA's `feature_correlations()`. The seed is for random starts.
LOWDIM_LAZY RotatedLoadings rotate(const detail::Rows& loadings, Rotation rotation, std::uint64_t seed = 0);

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/gaussian/rotate_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
