#pragma once

// From a symmetric matrix to the components that the user asked for.

#include <algorithm>
#include <utility>

#include "lowdim/detail/kernel_pca/centred_matrix.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

/// What a kernel fit is asked for.
struct KernelRequest {
  Wanted wanted;
  Index n_samples;
  Index n_points;   ///< The rows or landmarks whose span the components lie in.
  Index dimension;  ///< Of the feature space, as far as those points span it.
  bool indefinite;  ///< Whether negative eigenvalues are possible.

  void check(Index count, const char* what, const Call& call) const {
    if (count >= 1 && count < n_points) return;
    call.fail<InvalidOption>(what, count, ", but ", n_points, n_points < n_samples ? " landmarks" : " rows",
                             " allow 1 to ", n_points - 1);
  }
};

struct KernelComponents {
  Matrix<double> vectors;  ///< The eigenvectors of the kept components that have variance.
  Spectrum spectrum;
  Index count;  ///< Of the kept components, with or without variance.
};

inline void note_negative_eigenvalue(double lowest, double largest, double noise, FitContext& context) {
  if (lowest >= -std::max(noise, 1e-10 * largest)) return;
  context.note(Note::Kind::negative_eigenvalues, 0,
               concat("the kernel matrix has negative eigenvalues",
                      largest > noise ? concat(", down to ", lowest / largest, " times the largest") : "",
                      "; only its positive part is used"));
}

/// The leading eigenpairs of `matrix`, which is N - 1 times a covariance in feature space, or its Gram matrix.
inline KernelComponents kernel_components(ScaledMatrix matrix, const KernelRequest& request, FitContext& context) {
  const Wanted& wanted = request.wanted;
  const Index most = std::min(request.dimension, matrix.lower.rows());
  const double unit = matrix.unit / volume(request.n_samples - 1);
  double total = matrix.lower.trace();
  const auto spectrum_of = [&](const Vector<double>& eigenvalues) {
    const Index size = std::min(eigenvalues.size(), most);
    const double floor = size > 0 ? std::max(matrix.noise, precision_of<double>.rounding * eigenvalues(0)) : 0;
    const Index rank = count_above(eigenvalues.head(size), floor);
    Spectrum spectrum{.values = Vector<double>::Zero(rank < size || size == most ? request.dimension : size),
                      .n_samples = request.n_samples,
                      .n_features = request.dimension,
                      .complete = rank < size || size == most};
    spectrum.values.head(rank) = unit * eigenvalues.head(rank);
    spectrum.total_variance = std::max(spectrum.values.sum(), spectrum.complete ? 0 : unit * total);
    return spectrum;
  };
  const auto needed = [&](const Vector<double>& known) {
    Index count = wanted.count > 0 ? wanted.count : most;
    // The trace is the total variance only if no eigenvalue is negative.
    if (wanted.values_needed && !request.indefinite) count = wanted.values_needed(spectrum_of(known));
    return std::clamp<Index>(count, 1, most);
  };
  KernelEigenpairs pairs = triangle_eigenpairs(std::move(matrix.lower), needed, request.indefinite, context);
  if (request.indefinite) note_negative_eigenvalue(pairs.lowest, pairs.values(0), matrix.noise, context);
  total = pairs.total;

  Spectrum spectrum = spectrum_of(pairs.values);
  Index count = wanted.count > 0 ? wanted.count : std::max<Index>(1, spectrum.rank());
  if (wanted.choose) request.check(count = wanted.choose(spectrum), "the rule for n_components chose ", context);
  const Index rank = std::min({count, spectrum.rank(), pairs.vectors.cols()});
  if (rank < count) {
    context.note(Note::Kind::lost_rank, rank,
                 concat("the centred kernel matrix has ", rank, " positive eigenvalues, so later components are zero"));
  }
  pairs.vectors.conservativeResize(Eigen::NoChange, rank);
  return {std::move(pairs.vectors), std::move(spectrum), count};
}

}  // namespace lowdim::detail
