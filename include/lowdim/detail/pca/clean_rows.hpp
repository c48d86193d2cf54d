#pragma once

// The search for the rows that agree with the majority, after Hubert, Rousseeuw and Vanden Branden's ROBPCA.

#include "lowdim/detail/covariance/decompose.hpp"
#include "lowdim/detail/linalg/residuals.hpp"
#include "lowdim/detail/pca/outlyingness.hpp"

namespace lowdim::detail {

/// The core is the `coverage` share of the rows that is least outlying. The clean rows are the core, and all others
/// that a PCA of it fits.
template <class Double = double>
class CleanRowSearch {
 public:
  /// Ranks the finite `rows` by their outlyingness along lines through pairs of them. The core has at least `fewest`.
  CleanRowSearch(Matrix<Double> rows, bool standardize, double coverage, Index fewest, const FitContext& context)
      : rows_(std::move(rows)),
        coverage_(coverage),
        core_size_(std::min(size(), std::max(fewest, static_cast<Index>(std::ceil(coverage * as_double(size())))))),
        outlyingness_(Vector<Double>::Zero(size())),
        random_(context.seed),
        context_(context) {
    constexpr Index most_sampled = 300;  // Enough to find a median to a tenth of a standard deviation.
    constexpr Index most_pairs = 250;    // As in ROBPCA.
    context_.tick("outliers", 0);
    for (const Index i : random_.subset(size(), std::min(size(), most_sampled))) sample_.push_back(i);
    normalize(standardize);
    if (rows_.cols() > 2 * size() && size() <= most_sampled) narrow();
    Probes probes(rows_.cols(), most_pairs);
    for (Index k = 0; k < most_pairs; ++k) {
      const Index from = random_.below(size());
      probes.aim(k, rows_, from, (from + 1 + random_.below(size() - 1)) % size());
    }
    // Rows of counts are mostly tied along such lines, which says nothing against the others.
    raise_outlyingness(outlyingness_, rows_, probes, sample_, coverage_, 0);
  }

  std::vector<Index> core() const { return within(outlyingness_, 0); }

  /// The clean rows for a model of `count` components, in rising order.
  std::vector<Index> clean_rows(Index count) {
    // Outliers that are still in the core show in its next components, if not in its first.
    for (const double progress : {0.2, 0.4}) {
      context_.tick("outliers", progress);
      look_within_core(count + 2);
    }
    // A strict cutoff gives a sound fit, by which a generous one then takes back the tails of the clean rows.
    Vector<Double> logs = outlyingness_;
    for (double& value : logs) value = std::log1p(value);
    const Vector<Double> along_probes = excess(logs);
    std::vector<Index> kept = core();
    for (const double cutoff : {2.5, 3.75}) {
      context_.tick("outliers", cutoff / 4);
      const Fit found = fit(kept, count);
      kept = within(along_probes.cwiseMax(excess(found.score_roots)).cwiseMax(excess(found.residual_roots)), cutoff);
    }
    return kept;
  }

 private:
  /// All the rows as a PCA of some of them sees them. Cube roots of sums of squares are nearly normal.
  struct Fit {
    Matrix<Double> scores;          ///< Whitened.
    Vector<Double> score_roots;     ///< Of T².
    Vector<Double> residual_roots;  ///< Of Q, as a share of the total variance.
  };

  Index size() const { return rows_.rows(); }

  Vector<Double> sampled(const double* values) const {
    Vector<Double> result(length_of(sample_));
    for (Index k = 0; const Index i : sample_) result(k++) = values[i];
    return result;
  }

  /// Centres each column on its median, and divides by its median absolute deviation, or else by one size for all.
  /// Absurd values are cut back to where they are as plainly outliers, and no square overflows.
  void normalize(bool standardize) {
    constexpr double absurd = 1e30;
    Vector<Double> row_sizes = Vector<Double>::Zero(size());
    for (Index j = 0; j < rows_.cols(); ++j) {
      double* column = &rows_(0, j);
      Vector<Double> values = sampled(column);
      const double median = quantile_in_place(values, 0.5);
      for (Index i = 0; i < size(); ++i) {
        column[i] = column[i] / 2 - median / 2;  // Halves cannot overflow.
        row_sizes(i) = std::max(row_sizes(i), std::abs(column[i]));
      }
    }
    const double common = typical_size(row_sizes.data());
    for (Index j = 0; j < rows_.cols(); ++j) {
      const double spread = standardize ? typical_size(&rows_(0, j)) : common;
      const double bound = std::min(spread, 1e278) * absurd;
      for (double& value : rows_.col(j)) value = std::clamp(value, -bound, bound) / spread;
    }
  }

  /// The median magnitude of a value for each row. If most are zero, as in an indicator, it is that of the others.
  double typical_size(const double* values) const {
    Vector<Double> sizes = sampled(values).cwiseAbs();
    if (const double median = quantile_in_place(sizes, 0.5); median > 0) return median;
    Vector<Double> all = to_vector(values, size()).cwiseAbs();
    const Index nonzero = count_above(all, 0);
    return nonzero > 0 ? quantile_in_place(all, 1 - as_double(nonzero) / as_double(2 * size())) : 1;
  }

  /// Replaces N wide rows by their N coordinates in their own span: the Cholesky factor of their inner products. That
  /// keeps each row to about 1e-6 of its own length, so it is not done if most rows add little more than that to the
  /// span.
  void narrow() {
    Matrix<Double> products = Matrix<Double>::Zero(size(), size());
    cross_product<double>(into(products), MatrixView(rows_).transposed());
    for (Index i = 0; i < size(); ++i) products(i, i) *= 1 + 1e-12;  // Keeps rounding from taking a pivot.
    Matrix<Double> coordinates = cholesky(products);
    Index resolved = 0;
    for (Index i = 0; i < size(); ++i)
      resolved += coordinates(i, i) * coordinates(i, i) > 1e-9 * products(i, i) ? 1 : 0;
    if (2 * resolved > size()) rows_ = std::move(coordinates);
  }

  /// The rows whose `values` are at most `cutoff`, or the core's count of the lowest if that is more.
  std::vector<Index> within(const Vector<Double>& values, double cutoff) const {
    Vector<Double> copy = values;
    cutoff = std::max(cutoff, quantile_in_place(copy, (as_double(core_size_) - 0.5) / as_double(size())));
    std::vector<Index> chosen;
    for (Index i = 0; i < size(); ++i) {
      if (values(i) <= cutoff) chosen.push_back(i);
    }
    return chosen;
  }

  /// How many of the majority's standard deviations each value lies above it. The values are of order 1 or less.
  Vector<Double> excess(Vector<Double> values) const {
    constexpr double least = 1e-6;  // The cube root of a share of the variance that is only rounding.
    const Majority majority = Majority::of(values, coverage_, least);
    for (double& value : values) value = (value - majority.centre) / std::max(majority.spread, least);
    return values;
  }

  /// Fits up to `count` components to the `members`. Each of those has drawn the fit towards itself, which in wide data
  /// would set them apart from all other rows, so they are corrected as `Calibration::of` explains.
  Fit fit(const std::vector<Index>& members, Index count) const {
    FitContext step(context_, context_);
    const Matrix<Double> own = gather_rows(rows_, members);
    const double n = as_double(own.rows());
    // The spare components lie in the noise, where iteration is slow, so a small problem does not try it.
    if (std::min(own.rows(), own.cols()) <= 256)
      step.solver = own.rows() < own.cols() ? Solver::gram : Solver::covariance;
    const Wanted wanted{std::min({count, own.rows() - 1, own.cols()})};
    const Decomposition<Double> found = decompose<Double>(Data(Batch{own}), {}, wanted, step);
    const Vector<Double>& variances = found.spectrum.values;
    const Index used = std::min(wanted.count, count_above(variances, 1e-18 * variances(0)));
    const MatrixView centred = MatrixView(rows_).shifted(found.mean.data());
    const MatrixView directions = MatrixView(found.directions).col_range({0, used});
    Matrix<Double> scores = product<double>(centred, directions);
    Vector<Double> q = squared_residuals<double>(centred, scores, directions.transposed());
    for (Index l = 0; l < used; ++l) scale_values(&scores(0, l), size(), 1 / std::sqrt(variances(l)));
    Vector<Double> t2 = row_dots(scores, scores);
    for (const Index i : members) {
      const double growth = 1 / std::max(1 - 1 / n - t2(i) / (n - 1), 1 / n);
      const double pull = q(i) * growth / (n - 1);
      for (Index l = 0; l < used; ++l) scores(i, l) *= std::max(0.0, 1 - pull / variances(l)) * std::sqrt(growth);
      q(i) *= growth * growth;
    }
    t2 = row_dots(scores, scores);
    const double total = found.spectrum.total_variance > 0 ? found.spectrum.total_variance : 1;
    for (double& value : t2) value = std::cbrt(value);
    for (double& value : q) value = std::cbrt(value / total);
    return {std::move(scores), std::move(t2), std::move(q)};
  }

  /// Raises the outlyingness by a PCA of the core: by its residuals, and in its whitened scores along the axes, towards
  /// some rows, and towards any clusters that the core still holds.
  void look_within_core(Index count) {
    constexpr Index towards_rows = 12;
    constexpr Index towards_clusters = 32;
    const std::vector<Index> members = core();
    const Fit found = fit(members, count);
    outlyingness_ = outlyingness_.cwiseMax(excess(found.residual_roots));
    const Index axes = found.scores.cols();
    if (axes == 0) return;
    Probes probes(axes, axes + towards_rows + towards_clusters);
    for (Index k = 0; k < axes; ++k) probes.directions(k, k) = 1;
    for (Index k = axes; k < probes.directions.cols(); ++k) probes.aim(k, found.scores, -1, random_.below(size()));
    probes.turn_to_clusters({axes + towards_rows, towards_clusters}, gather_rows(found.scores, members));
    raise_outlyingness(outlyingness_, found.scores, probes, sample_, coverage_, 1e6);
  }

  Matrix<Double> rows_;
  double coverage_;
  Index core_size_;
  Vector<Double> outlyingness_;
  std::vector<Index> sample_;
  Random random_;
  const FitContext& context_;
};

}  // namespace lowdim::detail
