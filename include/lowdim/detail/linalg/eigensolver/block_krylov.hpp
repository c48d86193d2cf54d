#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/eigensolver/eigenpairs.hpp"
#include "lowdim/detail/linalg/eigensolver/lanczos.hpp"

namespace lowdim::detail {

struct KrylovSettings {
  Precision precision;
  double tolerance;  ///< Takes the place of `precision.residual`, and loosens `precision.relative` in proportion.
  /// Whether the operator is TᵀT applied as two products. Eigenvalues below the resolution can then be found too,
  /// by locking the larger ones and starting again.
  bool factored;
  Index max_iterations = std::numeric_limits<Index>::max();
  /// An attempt stops once it expects to need more than this, or has spent 1.5 times this.
  double max_cost = 1e300;
  std::uint64_t seed = 0;
  FunctionRef<void(double)> tick = {};               ///< Told the share of the pairs that have converged.
  FunctionRef<void(const Eigenpairs&)> review = {};  ///< Shown the pairs so far, before more are sought.
};

/// The largest eigenpairs of a symmetric operator, each to a bound on its residual.
class BlockKrylov {
 public:
  BlockKrylov(const SymmetricOperator& matrix, const KrylovSettings& settings)
      : matrix_(matrix), settings_(settings), random_(settings.seed) {}

  /// What `count` pairs cost on a spectrum that decays as most data's does.
  static double expected_cost(Index order, double values_read, Index count) {
    const Index width = block_width(count);
    const Index iterations = usual_iterations(count);
    const Index size = std::min({order, iterations * width, capacity(count, width)});
    return as_double(iterations) * iteration_cost(order, values_read, size / 2, width) +
           2 * dense_eigensolver_cost(size);
  }

  /// Finds as many pairs as are `needed`, unless the iterations or the cost run out first.
  LOWDIM_LAZY Eigenpairs solve(PairsNeeded needed) {
    Eigenpairs pairs;
    for (Index count = needed(pairs.values); converged_ && count > pairs.values.size(); count = needed(pairs.values)) {
      if (pairs.values.size() > 0 && settings_.review) settings_.review(pairs);
      if (pairs.values.size() > 0)
        count = std::min(matrix_.order, std::max({count, 2 * pairs.values.size(), Index{16}}));
      converged_ = cost_ + expected_cost(matrix_.order, matrix_.values_read, count) <= settings_.max_cost;
      if (converged_) pairs = solve_count(count);
    }
    return pairs;
  }

  bool converged() const { return converged_; }
  Index iterations() const { return iterations_; }

  /// How many times more iterations this spectrum seems to need than `expected_cost` allows for.
  double slowness() const { return slowness_; }

 private:
  /// Narrow blocks need the fewest products, and wide ones the fewest passes over memory.
  static Index block_width(Index count) { return count <= 4 ? 8 : count <= 16 ? 16 : count <= 96 ? 24 : 32; }

  static Index usual_iterations(Index count) {
    return std::max(5 + ceil_div(2 * count, block_width(count)), 6 * count / block_width(count));
  }

  static Index capacity(Index count, Index width) { return 3 * count + 12 * std::min<Index>(width, 32) + 2 * width; }

  static double iteration_cost(Index order, double values_read, Index size, Index width) {
    return product_cost(values_read + 3 * product_of(order, size + 4 * width), width);
  }

  LOWDIM_LAZY Eigenpairs solve_count(Index count) {
    Eigenpairs found{{}, Matrix<double>(matrix_.order, 0)};
    while (found.values.size() < count) {
      const Index missing = count - found.values.size();
      const Index preferred = matrix_.narrow ? block_width(1) : block_width(missing);
      Index width = std::max(preferred, missing / std::max<Index>(1, settings_.max_iterations - iterations_));
      Eigenpairs more = sweep(found, missing, width);
      // A block finds at most as many copies of one eigenvalue as it is wide, so more may be hiding.
      while (converged_ && has_run_of_ties(more.values, width)) {
        width = std::min(4 * width, missing);
        more = sweep(found, missing, width);
      }
      const Index total = found.values.size() + more.values.size();
      Eigenpairs joined{Vector<double>(total), Matrix<double>(matrix_.order, total), more.later};
      std::copy_n(more.values.data(), more.values.size(),
                  std::copy_n(found.values.data(), found.values.size(), joined.values.data()));
      std::copy_n(more.vectors.data(), more.vectors.size(),
                  std::copy_n(found.vectors.data(), found.vectors.size(), joined.vectors.data()));
      found = std::move(joined);
    }
    return found;
  }

  /// Iterates on the operator deflated by `locked`. Returns `count` pairs, or only the resolved ones among them.
  LOWDIM_LAZY Eigenpairs sweep(const Eigenpairs& locked, Index count, Index width) {
    Lanczos lanczos(matrix_, locked.vectors, width, capacity(count, width), random_);
    Index next_check = 0;
    double share_converged = 0;
    std::optional<PowerSums> later;
    for (Index step = 1;; ++step) {
      if (settings_.tick) settings_.tick(share_converged);
      lanczos.extend();
      ++iterations_;
      const double step_cost = iteration_cost(matrix_.order, matrix_.values_read, lanczos.size(), width);
      cost_ += step_cost;
      const bool exhausted = iterations_ >= settings_.max_iterations || cost_ > 1.5 * settings_.max_cost;
      if (lanczos.size() < count || !(exhausted || lanczos.is_full() || step >= next_check)) continue;
      const double check_cost = dense_eigensolver_cost(lanczos.size());
      cost_ += check_cost;

      const RitzPairs ritz =
          lanczos.ritz_pairs(lanczos.is_full() ? std::max(count, (count + lanczos.size() - width) / 2)
                                               : std::min(lanczos.size(), count + 8));
      if (locked.values.size() == 0) largest_ = largest_magnitude(ritz.values.data(), ritz.values.size());
      const Index resolved = std::min(count, count_resolved(ritz.values));
      Index good = 0;
      double excess = 1;
      for (Index i = 0; i < resolved; ++i) {
        const double residual = ritz.residual(i);
        const double bound = residual_bound(ritz.values(0), ritz.values(i), resolved < count);
        good += residual <= bound ? 1 : 0;
        if (bound > 0) excess = std::max(excess, residual / bound);
      }
      share_converged = as_double(locked.values.size() + good) / as_double(locked.values.size() + count);
      if (!later && (good == resolved || exhausted || lanczos.is_full())) later = lanczos.later_sums(ritz, count);
      if (good == resolved) return {to_vector(ritz.values.data(), resolved), lanczos.vectors(ritz, resolved), *later};
      const double left = iterations_left(ritz, resolved, width, excess);
      const double likely_left = left * optimism(ritz, resolved, width, step);
      slowness_ = std::max(1.0, (as_double(step) + likely_left) / as_double(usual_iterations(count)));
      if (exhausted || cost_of_steps(likely_left, lanczos.size(), count, width) > settings_.max_cost) {
        converged_ = false;
        return {to_vector(ritz.values.data(), count), lanczos.vectors(ritz, count), later.value_or(PowerSums{})};
      }
      if (lanczos.is_full()) lanczos.restart(ritz);
      // A check solves a dense problem, so wait for most of the expected steps, but for no more than four checks' cost.
      next_check = step + static_cast<Index>(std::min(0.9 * left, 4 * check_cost / step_cost));
    }
  }

  /// About how many more iterations shrink a residual by `excess`. Each gains the growth of a Chebyshev polynomial
  /// over the gap between the last wanted value and the one a block further on.
  LOWDIM_LAZY static double iterations_left(const RitzPairs& ritz, Index count, Index width, double excess) {
    const Vector<double>& values = ritz.values;
    if (count + 2 * width > values.size()) return 0;
    const double beyond = values(count + width - 1);
    const double gap = values(count - 1) - beyond;
    const double rest = beyond - values(values.size() - 1);
    return gap > 1e-9 * rest && rest > 0 ? std::log(excess) / std::acosh(1 + 2 * gap / rest) : 0;
  }

  /// By how much `iterations_left` falls short. While a residual is a third of the gap, its value has not parted from
  /// the bulk of the spectrum, and the gap will close as the basis grows.
  LOWDIM_LAZY static double optimism(const RitzPairs& ritz, Index count, Index width, Index step) {
    const double gap = ritz.values(count - 1) - ritz.values(std::min(count + width, ritz.values.size()) - 1);
    const double blur = gap > 0 ? std::min(1.0, 3 * ritz.residual(count - 1) / gap) : 0;
    return 1 + blur * blur * 8 / std::max(3.0, as_double(step - (count - 1) / width));
  }

  /// The cost of further steps from a basis of `size`, with their restarts.
  double cost_of_steps(double steps, Index size, Index count, Index width) const {
    const Index full = std::min(matrix_.order, capacity(count, width));
    const double added = steps * as_double(width);
    const double restarts =
        std::max(0.0, added - as_double(full - size)) * 2 / as_double(std::max(width, full - count));
    const auto usual_size = static_cast<Index>(std::min(as_double(size) + added / 2, 0.75 * as_double(full)));
    return steps * iteration_cost(matrix_.order, matrix_.values_read, usual_size, width) +
           restarts * dense_eigensolver_cost(full);
  }

  /// The noise in Tᵀ(Tv) is about ε‖T‖‖Tv‖, so deflation lowers it only by a square root.
  LOWDIM_LAZY Index count_resolved(const Vector<double>& values) const {
    const double top = values(0);
    if (!settings_.factored || top <= settings_.precision.null * largest_) return values.size();
    return count_above(values, std::min(settings_.precision.resolution * std::sqrt(largest_ * top), top / 100));
  }

  /// A vector that will be locked leaves r²/λ behind in the deflated operator, which must be below its null level.
  double residual_bound(double top, double value, bool to_be_locked) const {
    const Precision& precision = settings_.precision;
    const double noise = (settings_.factored ? precision.null : precision.rounding) * largest_;
    double bound =
        settings_.tolerance * std::min(std::abs(top), std::abs(value) * precision.relative / precision.residual);
    if (to_be_locked) bound = std::min(bound, std::sqrt(noise * value) / 8);
    return std::max(bound, noise / 64);
  }

  /// Whether `width` values in a row are equal, as far as their residuals tell, and smaller ones follow.
  LOWDIM_LAZY bool has_run_of_ties(const Vector<double>& values, Index width) const {
    for (Index i = 0; i + width < values.size(); ++i) {
      const double tie = 10 * residual_bound(values(0), values(i), false);
      if (values(i) - values(i + width - 1) <= tie && values(i) - values(values.size() - 1) > tie) return true;
    }
    return false;
  }

  SymmetricOperator matrix_;
  KrylovSettings settings_;
  Random random_;
  double largest_ = 0;
  double cost_ = 0;
  double slowness_ = 1;
  Index iterations_ = 0;
  bool converged_ = true;
};

}  // namespace lowdim::detail
