#pragma once

// Control limits from the training rows themselves, whatever their distribution. Each row's T² and Q are corrected to
// what they would be had the fit not seen it, and the limits are quantiles of those.

#include <algorithm>
#include <cmath>

#include "lowdim/detail/data/draw_rows.hpp"
#include "lowdim/detail/linalg/residuals.hpp"

namespace lowdim::detail {

/// The ladder 1, 2, ... 8, 12, 18, 27, ..., of the ranks and the counts of components that quantiles are taken at.
constexpr Index next_rung(Index rung) { return rung < 8 ? rung + 1 : rung + rung / 2; }

/// How many rungs lead to `last`, which is one too.
constexpr Index count_rungs(Index last) {
  Index count = 1;
  for (Index rung = 1; rung < last; rung = next_rung(rung)) ++count;
  return count;
}

/// The scores of some training rows, and their Q with the first 1, 2, ... L components.
struct RowStatistics {
  Matrix<double> scores = {};
  Matrix<double> residuals = {};

  /// Measures centred and scaled rows `x` into the rows from `first` on, for the scores t = Rᵀx and the residual
  /// x - Pt. `overlaps` is PᵀP, or empty if P is orthonormal and R is P.
  template <Real Scalar>
  void measure(Index first, const MatrixView& x, const MatrixView& r, const MatrixView& p,
               const Matrix<double>& overlaps, bool has_residual) {
    const Range rows{first, x.rows()};
    const Target<double> t = into(scores).block(rows, {0, r.cols()});
    const Target<double> q = into(residuals).block(rows, {0, r.cols()});
    multiply<Scalar>(t, x, r);
    if (overlaps.size() > 0) {
      // Column l becomes pₗᵀ(x - Σ pₘtₘ) over m ≤ l.
      Matrix<double> upper = overlaps;
      for (Index l = 0; l < t.cols; ++l) std::fill_n(&upper(l, l) + 1, t.cols - l - 1, 0.0);
      multiply<Scalar>(q, x, p);
      multiply<double>(q, t.view(), upper, {.alpha = -1, .accumulate = true});
    }
    Vector<double> left = Vector<double>::Zero(x.rows());
    if (has_residual) left = squared_residuals<Scalar>(x, t.view(), p.transposed());
    accumulate(rows, std::move(left), overlaps);
  }

  /// Fills in the residuals of some rows from the last, `left`. Without component l, a residual e grows by pₗtₗ.
  LOWDIM_LAZY void accumulate(Range rows, Vector<double> left, const Matrix<double>& overlaps = {}) {
    for (Index l = scores.cols() - 1; l >= 0; --l) {
      const double* t = &scores(rows.start, l);
      double* q = &residuals(rows.start, l);
      const double square = overlaps.size() > 0 ? overlaps(l, l) : 1;
      for (Index i = 0; i < rows.size; ++i)
        left(i) += t[i] * (t[i] * square + 2 * std::exchange(q[i], std::max(0.0, left(i))));
    }
  }

  LOWDIM_LAZY static RowStatistics zero(Index rows, Index count) {
    RowStatistics result{allocate<double>(rows, count), allocate<double>(rows, count)};
    result.scores.setZero();
    result.residuals.setZero();
    return result;
  }

  /// Of rows drawn from the `data` of so many `samples`, which `shift` and `scale` centre and scale.
  template <Real Scalar>
  static RowStatistics of(const Data& data, double samples, const double* shift, const double* scale,
                          const MatrixView& r, const MatrixView& p, const Matrix<double>& overlaps, bool has_residual,
                          const FitContext& context) {
    // A thousand draws place the 1% limit to a third of that rate. One more in a thousand rows costs a fit next to
    // nothing.
    const double most = std::min(1000 + std::floor(samples / 1000), as_double(sample_room(r.rows())));
    const auto count = static_cast<Index>(std::round(std::clamp(samples, 2.0, most)));
    // A block of 2 MB stays in the cache, but must repay reading R and P again.
    const Index height = std::max<Index>({32, r.cols(), (Index{1} << 18) / r.rows()});
    RowStatistics found = zero(count, r.cols());
    for_each_draw(data, count, samples <= most, height, context.seed, [&](const MatrixView& rows, Index first) {
      context.tick("limits", as_double(first) / as_double(count));
      found.measure<Scalar>(first, rows.shifted(shift).scaled(scale), r, p, overlaps, has_residual);
    });
    data.combine(found.scores);
    data.combine(found.residuals);
    return found;
  }
};

/// Quantiles of T² and Q for each count of components. Entry (i, l) is the logarithm of the value whose rank, from the
/// largest down, is rung i, with l + 1 components.
struct Calibration {
  Index draws = 0;  ///< Zero if there is none.
  Matrix<double> t2 = {};
  Matrix<double> q = {};

  static void fields(const auto& visit, auto&... calibrations) {
    visit("calibration.draws", calibrations.draws...);
    visit("calibration.t2", calibrations.t2...);
    visit("calibration.q", calibrations.q...);
  }

  bool is_consistent(Index count) const {
    if (draws == 0) return true;
    return draws >= 2 && draws <= largest_dense_order && count >= 1 && has_shape(t2, count_rungs(draws), count) &&
           has_shape(q, t2.rows(), count);
  }

  LOWDIM_LAZY Calibration truncated(Index count) const {
    if (draws == 0 || count >= t2.cols()) return *this;
    return {draws, t2.leftCols(count), q.leftCols(count)};
  }

  /// A row has the leverage h = 1 / N + T² / (N - 1). Had the fit not seen it, its Q would be about Q / (1 - h)² and
  /// its T² about T² / (1 - h). Its residual also turned each direction towards it, which raised its score by the share
  /// c / λ, with c = Q / ((1 - h)(N - 1)).
  LOWDIM_LAZY static Calibration of(const RowStatistics& rows, const double* variances, double samples,
                                    bool has_residual) {
    const Index n = rows.scores.rows();
    const Index count = rows.scores.cols();
    Calibration result{n, Matrix<double>(count_rungs(n), count), Matrix<double>(count_rungs(n), count)};
    Matrix<double> sums = Matrix<double>::Zero(n, 5);  // Σ t² / λᵖ for p = 1, 2, 3; then the corrected T² and Q.
    Vector<double> log_means(count);                   // Of Q.
    const double unit = variances[0];
    const double own_leverage = 1 / samples;
    const double per_degree = 1 / (samples - 1);
    const double stretch = samples / (samples - 1) * std::max(samples - 2, 1.0) / (samples - 1);
    for (Index l = 0, last = 0; l < count; ++l) {
      const double inverse = unit / variances[l];
      const double precision = 1 / std::sqrt(variances[l]);
      const double each = 1 / as_double(n);
      double mean = 0;
      for (Index i = 0; i < n; ++i) {
        const double square = rows.scores(i, l) * precision * rows.scores(i, l) * precision;
        sums(i, 0) += square;
        sums(i, 1) += square * inverse;
        sums(i, 2) += square * inverse * inverse;
        mean += rows.residuals(i, l) * each;
      }
      // Residuals run out at the end of a model that leaves none, and their distribution changes as quickly there.
      const auto is_rung = [](Index k) { return k <= 1 || count_rungs(k + 1) > count_rungs(k); };
      const bool is_measured = is_rung(l + 1) || l + 1 == count || (!has_residual && is_rung(count - l - 1));
      log_means(l) = std::log(std::max(mean, least));
      if (!is_measured) continue;

      for (Index i = 0; i < n; ++i) {
        const double growth = 1 / std::max(1 - own_leverage - sums(i, 0) * per_degree, own_leverage);
        const double c = rows.residuals(i, l) / unit * growth * per_degree;
        sums(i, 3) = std::min(sums(i, 0), sums(i, 0) - c * (2 * sums(i, 1) - c * sums(i, 2))) * growth * stretch;
        sums(i, 4) = rows.residuals(i, l) * growth * growth;
      }
      take_rungs(&sums(0, 3), n, &result.t2(0, l));
      take_rungs(&sums(0, 4), n, &result.q(0, l));
      // In between, a quantile moves evenly as a multiple of the statistic's mean.
      for (Index k = last + 1; k < l; ++k) {
        const double share = as_double(k - last) / as_double(l - last);
        const auto gap = [&](double from, double at, double to) { return at - std::lerp(from, to, share); };
        const double t2_gap =
            gap(std::log(as_double(last + 1)), std::log(as_double(k + 1)), std::log(as_double(l + 1)));
        const double q_gap = gap(log_means(last), log_means(k), log_means(l));
        for (Index i = 0; i < result.q.rows(); ++i) {
          result.t2(i, k) = std::lerp(result.t2(i, last), result.t2(i, l), share) + t2_gap;
          result.q(i, k) = std::lerp(result.q(i, last), result.q(i, l), share) + q_gap;
        }
      }
      last = l;
    }
    return result;
  }

  /// What a new row exceeds with probability `alpha`, by the last column of `t2` or `q`. It is one more draw, so that
  /// is the value of rank alpha (n + 1). Past the largest, the logarithms get the exponential tail that fits the top
  /// eight (Hill's estimator).
  LOWDIM_LAZY double limit(const Matrix<double>& quantiles, double alpha) const {
    const double* logs = &quantiles(0, quantiles.cols() - 1);
    const double rank = std::min(alpha * as_double(draws + 1), as_double(draws));
    if (rank <= 1) {
      const Index top = std::clamp<Index>(draws / 3, 1, 7);
      double slope = 0;
      for (Index i = 0; i < top; ++i) slope += (logs[i] - logs[top]) / as_double(top);
      return std::exp(std::min(logs[0] - slope * std::log(rank), 709.0));
    }
    Index rung = 1;
    for (; as_double(next_rung(rung)) < rank; rung = next_rung(rung)) ++logs;
    const double upper = as_double(std::min(next_rung(rung), draws));
    return std::exp(std::lerp(logs[0], logs[1], std::log(rank / as_double(rung)) / std::log(upper / as_double(rung))));
  }

 private:
  static constexpr double least = 1e-300;  ///< Stands for zero under a logarithm.

  /// Largest first, by insertion. It takes no branch on the values, which a CPU would mostly guess wrong.
  static void sort_few(double* values, Index n) {
    for (Index i = 1; i < n; ++i) {
      const double value = values[i];
      for (Index k = i; k > 0; --k) values[k] = std::min(values[k - 1], std::max(values[k], value));
      values[0] = std::max(values[0], value);
    }
  }

  /// Writes the logarithms of the values at the rungs. Those below e⁻⁴⁰ of the largest are only rounding.
  static void take_rungs(double* values, Index n, double* logs) {
    Index count = 0;
    for (Index rung = 1; rung < n; rung = next_rung(rung)) logs[count++] = as_double(rung);
    logs[count++] = as_double(n);
    if (largest_magnitude(values, n) == 0) return void(std::fill_n(logs, count, std::log(least)));
    // The top rungs lie so close together that one sort finds them sooner.
    constexpr Index few = 40;
    bool is_sorted = false;
    for (Index i = count - 1, size = n; i >= 0; --i) {
      const auto rung = static_cast<Index>(logs[i]);
      if (size > few) std::nth_element(values, values + rung - 1, values + size, std::greater{});
      if (size <= few && !std::exchange(is_sorted, true)) sort_few(values, size);
      logs[i] = std::log(std::max(values[rung - 1], least));
      size = rung - 1;
    }
    for (Index i = 1; i < count; ++i) logs[i] = std::max(logs[i], logs[0] - 40);
  }
};

}  // namespace lowdim::detail
