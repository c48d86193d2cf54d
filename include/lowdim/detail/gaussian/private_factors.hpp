#pragma once

// Maximum likelihood for W = [Wx Bx 0; Wy 0 By]: probabilistic PLS and CCA.

#include "lowdim/detail/gaussian/free_loadings.hpp"

namespace lowdim::detail {

/// The columns of W: the shared factors, X's own, then Y's own.
struct FactorCounts {
  Index shared = 0;
  Index x_private = 0;
  Index y_private = 0;

  Index total() const { return shared + x_private + y_private; }

  Range private_to(std::size_t view) const {
    return view == 0 ? Range{shared, x_private} : Range{shared + x_private, y_private};
  }

  std::vector<Index> seen_by(std::size_t view) const {
    std::vector<Index> factors = indices_of({0, shared});
    for (const Index k : indices_of(private_to(view))) factors.push_back(k);
    return factors;
  }

  /// Whether each view's noise, with its private factors, can be any covariance.
  bool saturates(const std::vector<Range>& views) const {
    return x_private == views[0].size - 1 && y_private == views[1].size - 1;
  }
};

/// The lower bound on the noise variances of a paired model, as a share of the view's mean variance.
inline constexpr double least_paired_noise = 1e-8;

/// A view's leading principal subspace. Its covariance there is root * rootᵀ, and `whitener` takes it to I.
template <class Double = double>
struct ViewSubspace {
  Matrix<Double> root;      ///< The view's rows only.
  Matrix<Double> whitener;  ///< Zero in the other view's rows.
  bool is_singular = false;

  /// If the subspace is the whole view, it is found from the correlations, so that units cost no digits.
  ViewSubspace(const Covariance<>& covariance, const Vector<Double>& variances, Range view, Index count) {
    const auto own = variances.segment(view.start, view.size).array();
    Vector<Double> deviation = Vector<Double>::Ones(view.size);
    if (count == view.size) deviation = (own > 0).select(own.sqrt(), 1);
    Vector<Double> scale = Vector<Double>::Zero(variances.size());
    scale.segment(view.start, view.size) = deviation.cwiseInverse();
    const Eigenpairs pairs = covariance.leading(scale, count);
    const Index rank = count_above(pairs.values, 1e-12 * pairs.values(0));
    is_singular = rank < count;
    Vector<Double> lengths = pairs.values.cwiseSqrt();
    root = scale_rows(pairs.vectors.middleRows(view.start, view.size) * lengths.asDiagonal(), deviation);
    lengths.head(rank) = lengths.head(rank).cwiseInverse();
    lengths.tail(count - rank).setZero();
    whitener = scale_rows(pairs.vectors * lengths.asDiagonal(), scale);
  }
};

/// Bach and Jordan's solution within each view's leading subspace: the shared loadings are Σ U P^(1/2) for the
/// canonical directions U and correlations P, and what they leave of a view is fitted as by probabilistic PCA.
/// If the counts saturate the views, this is the maximum. Otherwise it is a start.
LOWDIM_LAZY_MATH Parameters canonical_solution(const Covariance<>& covariance, const Vector<double>& variances,
                                               const std::vector<Range>& views, const FactorCounts& counts) {
  const auto subspace = [&](std::size_t view) {
    return ViewSubspace(covariance, variances, views[view],
                        std::min(views[view].size, counts.shared + counts.private_to(view).size));
  };
  const std::array spaces{subspace(0), subspace(1)};
  const Matrix<Double> cross = inner(spaces[0].whitener, covariance.times(spaces[1].whitener));
  const SymmetricEigensolver<double> solver(outer(cross, cross));
  const Index pairs = count_above(solver.values().head(std::min({counts.shared, cross.rows(), cross.cols()})), 1e-14);
  const Vector<Double> correlations = solver.values().head(pairs).cwiseSqrt().cwiseMin(1);
  std::array<Matrix<Double>, 2> axes{solver.vectors().leftCols(pairs)};
  axes[1] = inner(cross, axes[0]).colwise().normalized();

  Parameters result{Matrix<Double>::Zero(variances.size(), counts.total() + 1), Vector<Double>(variances.size())};
  for (std::size_t view = 0; view < 2; ++view) {
    const Range columns = views[view];
    const Range own = counts.private_to(view);
    const Matrix<Double>& root = spaces[view].root;
    auto rows = result.coefficients.middleRows(columns.start, columns.size);
    const Matrix<Double> along = product<double>(root, axes[view]);
    rows.leftCols(pairs) = along * correlations.cwiseSqrt().asDiagonal();
    // A root of the covariance less WWᵀ.
    const Vector<Double> removed = 1 - (1 - correlations.array()).sqrt();
    const Matrix<Double> rest = root - outer(MatrixView(along).scaled(removed.data()), axes[view]);
    const SymmetricEigensolver<double> principal(inner(rest, rest));
    const Vector<Double> values = principal.values().cwiseMax(0);
    double discarded = values.tail(values.size() - own.size).sum();
    if (root.cols() < columns.size)
      discarded += variances.segment(columns.start, columns.size).sum() - root.squaredNorm();
    const bool is_exact = spaces[view].is_singular || (pairs > 0 && correlations(0) > 1 - 1e-10);
    const double noise =
        std::max(discarded / as_double(columns.size - own.size), is_exact ? least_paired_noise : 1e-14);
    result.noise.segment(columns.start, columns.size).setConstant(noise);
    const Vector<Double> kept = (1 - noise / values.head(own.size).array().max(noise)).sqrt();
    rows.middleCols(own.start, own.size) =
        product<double>(rest, principal.vectors().leftCols(own.size)) * kept.asDiagonal();
  }
  return result;
}

/// With a shared factor for each column of Y and none of its own, the zeros in W are only a rotation of a free W, whose
/// maximum the noise profile finds much sooner than EM.
LOWDIM_LAZY_MATH Parameters rotated_free_solution(const TrainingSet& data, const Constraints& constraints,
                                                  const FactorCounts& counts, FitContext& context) {
  const Range y = data.views()[1];
  Parameters free = search_noise(data, constraints, counts.total(), 0, false, context).parameters(1e-2);
  const Matrix<Double> of_y = free.coefficients.block(y.start, 0, y.size, counts.total());
  auto loadings = free.coefficients.leftCols(counts.total());
  loadings = product<double>(loadings, SymmetricEigensolver<double>(inner(of_y, of_y)).vectors());
  loadings.bottomRightCorner(y.size, counts.x_private).setZero();
  return free;
}

/// The best of the canonical start and a few random ones, each run roughly on the set's covariance.
LOWDIM_LAZY_MATH Parameters search_private(const TrainingSet& data, const Constraints& constraints,
                                           const FactorCounts& counts, FitContext& context) {
  // There are fewer if a step has over 5e7 multiply-adds, so that the search takes about a second.
  constexpr int most_starts = 6;
  if (counts.y_private == 0 && counts.shared >= data.views()[1].size && !counts.saturates(data.views()))
    return rotated_free_solution(data, constraints, counts, context);
  const Em em(data, constraints, context);
  const Parameters canonical = canonical_solution(data.covariance(), data.variances(), data.views(), counts);
  const double step_cost = product_cost(data.covariance().values_read(), counts.total()) +
                           30 * product_of(data.width(), counts.total(), counts.total());
  const int starts =
      counts.saturates(data.views()) ? 1 : static_cast<int>(std::clamp<double>(3e8 / step_cost, 1, most_starts));
  Random random(context.seed);
  EmResult best;
  for (int number = 0; number < starts; ++number) {
    // EM cannot move a factor that is zero, so even the canonical start is shaken a little.
    Parameters start = canonical;
    if (number > 0) start.coefficients.setZero();
    start.noise = number > 0 ? Vector<Double>(start.noise.cwiseMax(0.1)) : start.noise.cwiseMax(least_paired_noise);
    const Vector<Double> size = (number > 0 ? 1 : 1e-2) * start.noise.cwiseSqrt();
    for (const Constraints::Block& block : constraints.blocks) {
      const Matrix<Double> shake = scale_rows(random.normal(block.columns.size, length_of(block.factors)),
                                              size.segment(block.columns.start, block.columns.size));
      scatter_columns(start.coefficients, block.columns, block.factors,
                      gather_columns(start.coefficients, block.columns, block.factors) + shake);
    }
    if (starts == 1) return start;
    EmResult result = em.run(std::move(start), {.tolerance = 1e-5, .budget = 150, .from_covariance = true});
    if (number == 0 || result.objective > best.objective + 1e-5 * data.sample_size()) best = std::move(result);
  }
  return std::move(best.parameters);
}

/// The maximum, in standard units.
LOWDIM_LAZY_MATH LinearGaussian fit_private_factors(const TrainingSet& data, const FactorCounts& counts,
                                                    FitContext& context) {
  const std::vector<Range>& views = data.views();
  const bool saturated = counts.saturates(views) && counts.shared <= std::min(views[0].size, views[1].size);
  LinearGaussian model;
  if (saturated && data.incomplete_rows() == nullptr && context.solver != Solver::em) {
    context.report.solver = data.covariance().route();
    context.tick("eigenpairs", 0);
    model = canonical_solution(data.covariance(), data.variances(), views, counts).model();
  } else {
    const Constraints constraints{
        views, least_paired_noise, {{views[0], counts.seen_by(0)}, {views[1], counts.seen_by(1)}}};
    model =
        Em(data, constraints, context).finish(search_private(data, constraints, counts, context)).parameters.model();
    if (saturated) {
      // Many W give this covariance, and the canonical one is returned.
      const Matrix<Double> covariance = model.covariance({}, context);
      const Parameters canonical =
          canonical_solution(Covariance<>::of_matrix(covariance, context), covariance.diagonal(), views, counts);
      model = {std::move(model.mean), canonical.model().loadings, canonical.noise};
    }
  }
  // Each run of factors is made orthogonal in the noise's metric. X decides the signs of the shared ones.
  if (!saturated) model.align({0, counts.shared}, views[0]);
  for (Index k = 0; k < counts.shared; ++k) model.align({k, 1}, views[0]);
  for (std::size_t view = 0; view < 2; ++view) model.align(counts.private_to(view), views[view]);
  return model;
}

}  // namespace lowdim::detail
