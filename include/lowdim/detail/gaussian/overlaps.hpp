#pragma once

// Holes that follow a design, such as a questionnaire in booklets. Filling holes with the mean shrinks each covariance
// by how rarely its two columns meet. If that differs between pairs, the design itself looks like factors.

#include "lowdim/detail/gaussian/em.hpp"
#include "lowdim/detail/gaussian/spherical.hpp"

namespace lowdim::detail {

/// How often the pairs of varying columns are observed together.
struct Overlaps {
  /// Up to here a D x D eigenproblem takes about a second. Wider data is taken to have random holes.
  static constexpr Index widest = 2000;

  Index unseen = 0;     ///< Pairs that never are.
  bool uneven = false;  ///< Whether pairs differ more than random holes would make them.

  LOWDIM_LAZY_MATH explicit Overlaps(const TrainingSet& data) {
    if (data.incomplete_rows() == nullptr || data.width() > widest) return;
    const Vector<Double> roots = data.weights().cwiseSqrt();
    Matrix<Double> counts = Matrix<Double>::Zero(data.width(), data.width());
    data.incomplete_rows()->for_each_block(
        [&](Range rows, const RowBlock& block) {
          cross_product<double>(into(counts), MatrixView(block.mask).weighted(&roots(rows.start)),
                                {.accumulate = true});
        },
        512);
    double sum = 0;
    double squares = 0;
    for (Index j = 0; j < data.width(); ++j) {
      for (Index i = j + 1; i < data.width(); ++i) {
        if (data.variances()(i) == 0 || data.variances()(j) == 0) continue;
        // So small a part of one row moves no estimate by the default tolerance.
        unseen += counts(i, j) < default_tolerance ? 1 : 0;
        const double shrinkage = counts(i, j) / std::sqrt(counts(i, i)) / std::sqrt(counts(j, j));
        sum += shrinkage;
        squares += shrinkage * shrinkage;
      }
    }
    // With any share of random holes, the variance of the shrinkage is below 1 / N.
    const double pairs = as_double(std::max<Index>(1, triangle(data.n_varying() - 1)));
    uneven = squares / pairs - std::pow(sum / pairs, 2) > 2 / data.sample_size();
  }
};

/// WWᵀ plus the expected covariance of the noise in the observed cells, in which alone the holes count as zero. At the
/// maximum for complete data, that is S.
LOWDIM_LAZY_MATH Matrix<double> completed_covariance(const TrainingSet& data, const Parameters& parameters) {
  const LinearGaussian model = parameters.model();
  const Index order = model.n_factors();
  const BlockConditioner condition(parameters);
  Matrix<Double> sums = Matrix<Double>::Zero(data.width(), data.width());
  data.incomplete_rows()->for_each_block([&](Range rows, const RowBlock& block) {
    const Posteriors given = condition(block);
    const Matrix<Double> weights = scale_rows(block.mask, data.weights().segment(rows.start, rows.size));
    const auto add = [&](const Matrix<Double>& a, const Matrix<Double>& b) {
      multiply<double>(into(sums), Matrix<Double>(a.cwiseProduct(weights)).transpose(),
                       Matrix<Double>(b.cwiseProduct(block.mask)), {.accumulate = true, .lower = true});
    };
    const Matrix<Double> residuals =
        (block.values - outer(given.means, model.loadings)).rowwise() - model.mean.transpose();
    add(residuals, residuals);
    // WGWᵀ for each row's posterior covariance G, one row of G at a time.
    Matrix<Double> line(rows.size, order);
    for (Index a = 0; a < order; ++a) {
      for (Index b = 0; b < order; ++b) line.col(b) = given.covariances.col(entry(a, b));
      add(model.loadings.col(a).transpose().replicate(rows.size, 1), outer(line, model.loadings));
    }
  });
  mirror_lower(sums);
  const Vector<Double> restore = data.observed().cwiseSqrt().cwiseInverse();
  return outer(model.loadings, model.loadings) + sums.cwiseProduct(outer(restore, restore));
}

/// The most factors that are sought in data with holes unless asked for, since EM slows with their cube.
inline constexpr Index usual_most_factors = 24;

/// Gives a set with uneven overlaps the covariance that a factor model completes. The model gains one factor at a time,
/// until no other stands out from the noise or it has `wanted`, if that is not zero. Returns how many stand out.
LOWDIM_LAZY_MATH Index complete_covariance(TrainingSet& data, std::vector<Range> ties, Index wanted,
                                           FitContext& context) {
  const EmSettings rough{.tolerance = 1e-4, .budget = 100};
  // Data with holes has no known rank, so each variance gets a negligible part, beside which the model's bound is
  // small.
  const Vector<Double> ridge = negligible_noise * (data.variances().array() > 0).template cast<double>();
  const Constraints constraints{std::move(ties), negligible_noise / 100};
  const Index size = std::min(data.count() - 1, data.width());
  Vector<Double> deviation = Vector<Double>::Ones(data.width());
  Eigenpairs pairs = data.leading(size);
  Random random(context.seed);
  const auto shown_by = [&](Index count, bool at_random = false) {
    // EM cannot move loadings that are zero, as they are in columns that never meet those of the leading factor.
    Matrix<Double> start = random.normal(data.width(), count);
    if (!at_random)
      start = 0.1 * start + pairs.vectors.leftCols(count) * pairs.values.head(count).cwiseSqrt().asDiagonal();
    const Parameters fit = Em(data, constraints, context)
                               .run(Parameters::centred(scale_rows(start, deviation), deviation.cwiseAbs2()), rough)
                               .parameters;
    Matrix<Double> covariance = completed_covariance(data, fit);
    covariance.diagonal() += ridge;
    if (constraints.ties.size() > 1) {
      // Factor analysis works on correlations.
      const Vector<Double> scale = data.variances().cwiseProduct(inverse_or_zero(covariance.diagonal())).cwiseSqrt();
      covariance.array() *= outer(scale, scale).array();
    }
    data.replace_covariance(std::move(covariance), rough.tolerance);
    deviation = (fit.noise + ridge).cwiseSqrt();
    pairs = data.covariance().leading(deviation.cwiseInverse(), size);
    const Spectrum whitened{pairs.values, data.count(), data.width(), pairs.values.sum(), true, 0, data.sample_size()};
    return bayesian_spherical(whitened, size).n_factors();
  };
  const Index most = std::min(data.settled_factors(), wanted > 0 ? wanted : usual_most_factors);
  Index count = 1;
  Index shown = shown_by(count);
  while (shown > count && count < most) shown = shown_by(++count);
  // The last factors may only have mended a local maximum, as in a ring of booklets. So one fewer is tried again, from
  // the better covariance and then from three random starts.
  for (; count > 1; --count) {
    Matrix<Double> best = data.covariance().matrix();
    Index fewer = shown_by(count - 1);
    for (int attempt = 0; attempt < 3 && fewer >= count; ++attempt) fewer = shown_by(count - 1, true);
    if (fewer >= count) {
      data.replace_covariance(std::move(best), rough.tolerance);
      break;
    }
    shown = fewer;
  }
  return shown;
}

/// A noise variance for each column.
inline std::vector<Range> separate_ties(Index width) {
  std::vector<Range> ties;
  for (Index j = 0; j < width; ++j) ties.push_back({j, 1});
  return ties;
}

}  // namespace lowdim::detail
