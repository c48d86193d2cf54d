#pragma once

// The centred kernel matrix, and the eigenpairs of a symmetric matrix that is stored as a triangle.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/leading_eigenpairs.hpp"

namespace lowdim::detail {

/// The side of the tiles that a triangle is multiplied by. One stays in the second-level cache for its two uses.
inline constexpr Index triangle_tile = 240;

/// Makes the diagonal tiles of a lower triangle whole, as `multiply_symmetric` needs them.
inline void mirror_diagonal_tiles(Matrix<double>& lower) {
  const Index n = lower.rows();
  parallel_ranges(n, triangle_tile, work_per_value * volume(n, triangle_tile), [&](Range tile) {
    for (Index j = tile.start; j < tile.end(); ++j) {
      for (Index i = j + 1; i < tile.end(); ++i) lower(j, i) = lower(i, j);
    }
  });
}

/// alpha S V, reading S's lower triangle from memory once.
inline Matrix<double> multiply_symmetric(const Matrix<double>& lower, const MatrixView& v, double alpha) {
  const Index n = lower.rows();
  const Index tiles = ceil_div(n, triangle_tile);
  const Index parts = std::min(tiles, threads_for(product_cost(volume(n, n), v.cols())));
  Matrix<double> sums = Matrix<double>::Zero(n, v.cols() * parts);
  parallel_for(parts, parts, [&](Index part) {
    const auto add = [&](Range to, const MatrixView& tile, Range from) {
      multiply<double>(into(sums).block(to, {part * v.cols(), v.cols()}), tile, v.row_range(from),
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
struct ScaledMatrix {
  Matrix<double> lower;
  double unit = 1;   ///< Turns an eigenvalue of `lower` into one of the matrix that it stands for.
  double noise = 0;  ///< Eigenvalues of `lower` below this are rounding.
};

/// Each column's mean, of a symmetric matrix given by its lower triangle.
inline Vector<double> symmetric_means(Matrix<double>& lower) {
  mirror_diagonal_tiles(lower);
  const Vector<double> ones = Vector<double>::Ones(lower.rows());
  return multiply_symmetric(lower, ones, 1) / volume(lower.rows());
}

/// K - 1K - K1 + 1K1, where 1 has every entry 1 / N. `epsilon` is the relative rounding of K's entries.
inline ScaledMatrix centre_matrix(Matrix<double> lower, const Vector<double>& means, double epsilon) {
  const Index n = lower.rows();
  const double size = (lower.diagonal() / volume(n)).cwiseAbs().sum() + means.cwiseAbs().maxCoeff();
  const double factor = unit_scale(size);
  const double grand_mean = means.mean();
  parallel_ranges(n, 16, work_per_value * volume(n, n), [&](Range cols) {
    for (Index j = cols.start; j < cols.end(); ++j) {
      auto column = lower.col(j).tail(n - j).array();
      column = (column - means.tail(n - j).array() - (means(j) - grand_mean)) * factor;
    }
  });
  // The entries' own errors are independent, so they grow as √N. The means' errors are shared by whole rows.
  const double error = 4 * epsilon * std::sqrt(volume(n)) + 16 * std::numeric_limits<double>::epsilon() * volume(n);
  return {std::move(lower), 1 / factor, error * size * factor};
}

/// Leading eigenpairs, and what is known of the rest.
struct KernelEigenpairs : Eigenpairs {
  double lowest = 0;  ///< The smallest eigenvalue; from iteration, an upper bound on it.
  double total = 0;   ///< The sum of the positive eigenvalues; from iteration, a lower bound if some are negative.
};

/// Iterates, and returns no values if that is to give way to the dense solver.
inline KernelEigenpairs iterate_on_triangle(Matrix<double>& lower, PairsNeeded needed, bool indefinite,
                                            FitContext& context) {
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
  KrylovSettings settings{.precision = precision_of<double>,
                          .tolerance = context.tolerance.value_or(precision_of<double>.residual),
                          .factored = false,
                          .max_iterations = context.max_iterations,
                          .max_cost = *budget,
                          .seed = context.seed,
                          .tick = tick};
  settings.precision.rounding *= 16;  // Centring adds its own.
  BlockKrylov krylov({n, plain_values(n), apply}, settings);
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
  pairs.total = std::max(lower.trace() - std::min(pairs.lowest, 0.0), pairs.values.cwiseMax(0).sum());
  return pairs;
}

/// By the context's solver. `indefinite` asks iteration to look for the lowest value too.
inline KernelEigenpairs triangle_eigenpairs(Matrix<double> lower, PairsNeeded needed, bool indefinite,
                                            FitContext& context) {
  if (context.solver != Solver::gram) {
    KernelEigenpairs pairs = iterate_on_triangle(lower, needed, indefinite, context);
    if (pairs.values.size() > 0) return pairs;
  }
  context.report.solver = Solver::gram;
  const auto tick = [&](double fraction) { context.tick("eigenpairs", fraction); };
  const SymmetricEigensolver<double> solver(std::move(lower), tick);
  const Vector<double>& values = solver.values();
  return {{values, solver.vectors(needed(values))}, values.minCoeff(), values.cwiseMax(0).sum()};
}

}  // namespace lowdim::detail
