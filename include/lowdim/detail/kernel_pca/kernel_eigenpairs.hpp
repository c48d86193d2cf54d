#pragma once

// From a kernel matrix, stored as its lower triangle, to the components that the user asked for.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/leading_eigenpairs.hpp"
#include "lowdim/detail/simd/elementwise.hpp"
#include "lowdim/spectrum.hpp"

namespace lowdim::detail {

/// The side of the tiles that a triangle is multiplied by. One stays in the second-level cache for its two uses.
inline constexpr Index triangle_tile = 240;

/// Makes the diagonal tiles of a lower triangle whole, as `multiply_symmetric` needs them.
template <Real Work>
void mirror_diagonal_tiles(Matrix<Work>& lower) {
  const Index n = lower.rows();
  parallel_ranges(n, triangle_tile, work_per_value * product_of(n, triangle_tile), [&](Range tile) {
    for (Index j = tile.start; j < tile.end(); ++j) {
      for (Index i = j + 1; i < tile.end(); ++i) lower(j, i) = lower(i, j);
    }
  });
}

/// alpha S V, reading S's lower triangle from memory once.
template <Real Work>
Matrix<double> multiply_symmetric(const Matrix<Work>& lower, const MatrixView& v, double alpha) {
  const Index n = lower.rows();
  const Index tiles = ceil_div(n, triangle_tile);
  const Index parts = std::min(tiles, threads_for(product_cost(product_of(n, n), v.cols())));
  Matrix<double> sums = Matrix<double>::Zero(n, v.cols() * parts);
  parallel_for(parts, parts, [&](Index part) {
    const auto add = [&](Range to, const MatrixView& tile, Range from) {
      multiply<Work>(into(sums).block(to, {part * v.cols(), v.cols()}), tile, v.row_range(from),
                     {.alpha = alpha, .accumulate = true});
    };
    for (Index j = 0, number = 0; j < tiles; ++j) {
      for (Index i = j; i < tiles; ++i, ++number) {
        if (number * parts / (tiles * (tiles + 1) / 2) != part) continue;
        const Range rows = nth_range(i, triangle_tile, n);
        const Range cols = nth_range(j, triangle_tile, n);
        const MatrixView tile = MatrixView(lower).block(rows, cols);
        add(cols, tile.transposed(), rows);
        if (i != j) add(rows, tile, cols);
      }
    }
  });
  for (Index part = 1; part < parts; ++part) sums.leftCols(v.cols()) += sums.middleCols(part * v.cols(), v.cols());
  return sums.leftCols(v.cols());
}

/// A symmetric matrix, scaled so that its entries are about 1 and no product of them overflows.
template <Real Work>
struct ScaledMatrix {
  Matrix<Work> lower;
  double unit = 1;   ///< Turns an eigenvalue of `lower` into one of the matrix that it stands for.
  double noise = 0;  ///< Eigenvalues of `lower` below this are rounding.
};

/// value = (value - mean - own) * factor, in double.
template <Real Work>
struct CentreStep {
  Work* values;
  const double* means;
  double own;
  double factor;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    Lanes<double, Count> value;
    Lanes<double, Count> mean;
    load_converted<double, Count>(value, values + i);
    load_lanes(mean, means + i);
    Lanes<Work, Count> result;
    convert_lanes<Work, double, Count>(result, (value - mean - own) * factor);
    store_lanes(values + i, result);
  }
};

/// K - 1K - K1 + 1K1, where 1 has every entry 1 / N. `epsilon` is the relative rounding of K's entries.
template <Real Work>
ScaledMatrix<Work> centre_matrix(Matrix<Work> lower, const Vector<double>& means, double epsilon) {
  const Index n = lower.rows();
  const double size =
      (lower.diagonal().template cast<double>() / as_double(n)).cwiseAbs().sum() + means.cwiseAbs().maxCoeff();
  const double factor = unit_scale(size);
  const double grand_mean = means.mean();
  parallel_ranges(n, 16, work_per_value * product_of(n, n), [&](Range cols) {
    for (Index j = cols.start; j < cols.end(); ++j) {
      const double own = means(j) - grand_mean;
      elementwise<double>(n - j, CentreStep<Work>{&lower(j, j), &means(j), own, factor});
    }
  });
  // The entries' own errors are independent, so they grow as √N. The means' errors are shared by whole rows.
  const double error =
      4 * epsilon * std::sqrt(as_double(n)) + 16 * std::numeric_limits<double>::epsilon() * as_double(n);
  return {std::move(lower), 1 / factor, error * size * factor};
}

template <Real Work>
double trace_of(const Matrix<Work>& matrix) {
  return matrix.diagonal().template cast<double>().sum();
}

/// Leading eigenpairs, and what is known of the rest.
struct KernelEigenpairs : Eigenpairs {
  double lowest = 0;  ///< The smallest eigenvalue; from iteration, an upper bound on it.
  double total = 0;   ///< The sum of the positive eigenvalues; from iteration, a lower bound if some are negative.
};

/// Iterates, and returns no values if that is to give way to the dense solver.
template <Real Work>
KernelEigenpairs iterate_on_triangle(Matrix<Work>& lower, PairsNeeded needed, bool indefinite, FitContext& context) {
  const Index n = lower.rows();
  const bool forced = context.solver == Solver::iterative;
  const std::optional<double> budget = forced ? std::numeric_limits<double>::max() : attempt_budget(n, needed({}));
  if (!budget) return {};
  mirror_diagonal_tiles(lower);
  double sign = 1;
  const auto apply = [&](const MatrixView& block, Matrix<double>& image) {
    image = multiply_symmetric(lower, block, sign);
  };
  const auto tick = [&](double fraction) { context.tick("eigenpairs", fraction); };
  KrylovSettings settings{.precision = precision_of<Work>,
                          .tolerance = context.tolerance.value_or(precision_of<Work>.residual),
                          .factored = false,
                          .max_iterations = context.max_iterations,
                          .max_cost = *budget,
                          .seed = context.seed,
                          .tick = tick};
  settings.precision.rounding *= 16;  // Centring adds its own.
  // A register of vectors already takes as long as reading the triangle.
  BlockKrylov krylov({n, plain_values(n), apply, std::same_as<Work, double> && needed({}) <= 16}, settings);
  KernelEigenpairs pairs{krylov.solve(needed)};
  if (!krylov.converged()) {
    if (!forced) return {};
    context.give_up();
  }
  context.report.solver = Solver::iterative;
  context.report.iterations = krylov.iterations();
  if (indefinite) {
    // A few steps on -S find a negative eigenvalue if there is one of any size.
    sign = -1;
    settings.max_iterations = 6;
    const auto one = [](const Vector<double>& /*known*/) { return Index{1}; };
    pairs.lowest = -BlockKrylov({n, plain_values(n), apply}, settings).solve(one).values(0);
  }
  pairs.total = std::max(trace_of(lower) - std::min(pairs.lowest, 0.0), pairs.values.cwiseMax(0).sum());
  return pairs;
}

/// By the context's solver. `indefinite` asks iteration to look for the lowest value too.
template <Real Work>
KernelEigenpairs triangle_eigenpairs(Matrix<Work> lower, PairsNeeded needed, bool indefinite, FitContext& context) {
  if (context.solver != Solver::gram) {
    KernelEigenpairs pairs = iterate_on_triangle(lower, needed, indefinite, context);
    if (pairs.values.size() > 0) return pairs;
  }
  context.report.solver = Solver::gram;
  const auto tick = [&](double fraction) { context.tick("eigenpairs", fraction); };
  Matrix<double> doubles;
  if constexpr (std::same_as<Work, double>) doubles = std::move(lower);
  if constexpr (std::same_as<Work, float>) doubles = to_matrix<double>(std::exchange(lower, {}));
  const SymmetricEigensolver<double> solver(std::move(doubles), tick);
  const Vector<double>& values = solver.values();
  return {{values, solver.vectors(needed(values))}, values.minCoeff(), values.cwiseMax(0).sum()};
}

/// What a kernel fit is asked for.
struct KernelRequest {
  Wanted wanted;
  Index n_samples;
  Index n_points;   ///< The rows or landmarks whose span the components lie in.
  Index dimension;  ///< Of the feature space, as far as those points span it.
  bool indefinite;  ///< Whether negative eigenvalues are possible.

  LOWDIM_LAZY void check(Index count, const char* what, const Call& call) const {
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

LOWDIM_LAZY void note_negative_eigenvalue(double lowest, double largest, double noise, FitContext& context) {
  if (lowest >= -std::max(noise, 1e-10 * largest)) return;
  context.note(Note::Kind::negative_eigenvalues, 0,
               concat("the kernel matrix has negative eigenvalues",
                      largest > noise ? concat(", down to ", lowest / largest, " times the largest") : "",
                      "; only its positive part is used"));
}

/// The leading eigenpairs of `matrix`, which is N - 1 times a covariance in feature space, or its Gram matrix.
template <Real Work>
KernelComponents kernel_components(ScaledMatrix<Work> matrix, const KernelRequest& request, FitContext& context) {
  const Wanted& wanted = request.wanted;
  const Index most = std::min(request.dimension, matrix.lower.rows());
  const double unit = matrix.unit / as_double(request.n_samples - 1);
  double total = trace_of(matrix.lower);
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
  if (rank < count)
    context.note(Note::Kind::lost_rank, rank,
                 concat("the centred kernel matrix has ", rank, " positive eigenvalues, so later components are zero"));
  pairs.vectors.conservativeResize(Eigen::NoChange, rank);
  return {std::move(pairs.vectors), std::move(spectrum), count};
}

}  // namespace lowdim::detail
