#pragma once

#include "lowdim/detail/validation/shuffled_columns.hpp"
#include "lowdim/validation/parallel_analysis.hpp"

namespace lowdim::detail {

/// Puts on the diagonal of a correlation matrix, given by its lower triangle, the communalities l² of the one factor
/// that fits the other entries best in least squares. Unlike squared multiple correlations, they exist at any rank.
LOWDIM_LAZY void reduce_by_one_factor(Matrix<double>& correlations) {
  const Index size = correlations.rows();
  mirror_lower(correlations);
  correlations.diagonal().setZero();
  Index strongest = 0;
  correlations.colwise().squaredNorm().maxCoeff(&strongest);
  Vector<double> loadings = correlations.col(strongest);
  loadings(strongest) = std::sqrt(loadings.cwiseAbs().maxCoeff());
  // On noise one loading would creep towards 1, and that copy's eigenvalue would hide any weak factor. As rⱼₖ = lⱼlₖ,
  // this bound lets a loading be twice as large as any other.
  const Vector<double> bounds = (2 * correlations.cwiseAbs().colwise().maxCoeff()).cwiseMin(1).cwiseSqrt();
  // Coordinate descent.
  double change = 1;
  for (int sweep = 0; sweep < 100 && change > 1e-7; ++sweep) {
    change = 0;
    double squares = loadings.squaredNorm();
    for (Index j = 0; j < size; ++j) {
      const double others = squares - loadings(j) * loadings(j);
      const double unbounded = others > 1e-12 ? correlations.col(j).dot(loadings) / others : 0;
      const double best = std::clamp(unbounded, -bounds(j), bounds(j));
      change = std::max(change, std::abs(best - std::exchange(loadings(j), best)));
      squares = others + best * best;
    }
  }
  correlations.diagonal() = loadings.cwiseAbs2();
}

LOWDIM_LAZY Selection compare_with_shuffles(const MatrixView& data, const ParallelAnalysisOptions& options,
                                            const FitContext& context) {
  context.check_shape(data.rows(), data.cols());
  if (options.replicates < 1) context.fail<InvalidOption>("replicates is ", options.replicates, "; give at least 1");
  if (!is_finite(options.quantile) || options.quantile <= 0 || options.quantile >= 1)
    context.fail<InvalidOption>("quantile is ", options.quantile, "; it must lie between 0 and 1, such as 0.95");
  const ShuffledColumns columns(data, options.standardize || options.factors, context);
  const bool gram_side = !options.factors && columns.rows() < columns.cols();
  const Index order = gram_side ? columns.rows() : columns.cols();
  const Index size = std::min(columns.rows() - 1, columns.cols());
  Selection result{.criterion = options.factors ? "eigenvalue of the reduced correlations" : "variance"};
  if (size <= 0) return result;
  if (order > largest_dense_order)
    context.fail<InvalidData>("each copy would decompose a matrix of order ", order, ", and the limit is ",
                              largest_dense_order, "; use fewer columns");

  // Shuffled columns share nothing to fill gaps from. So if the data's are filled, the copies' count as the mean.
  const Matrix<double> completed = columns.completed_products(options.seed);
  const Matrix<double> pairwise = gram_side || completed.size() > 0 ? Matrix<double>() : columns.pairwise_factors();
  const auto products = [&](const MatrixView& values) {
    Matrix<double> lower = Matrix<double>::Zero(order, order);
    cross_product<double>(into(lower), gram_side ? values.transposed() : values);
    if (pairwise.size() > 0) lower.array() *= pairwise.array();
    return lower;
  };
  const auto eigenvalues = [&](Matrix<double> lower) -> Vector<double> {
    if (options.factors) reduce_by_one_factor(lower);
    return SymmetricEigensolver<double>(std::move(lower)).values().head(size) * columns.unit();
  };
  result.curve = eigenvalues(completed.size() > 0 ? completed : products(columns.values()));

  // Each copy has a seed of its own, so the thread count does not change it.
  Random seeds(options.seed);
  const std::uint64_t base = seeds.bits();
  const double work = product_of(columns.rows(), data.cols(), order / 2 + 200) + dense_eigensolver_cost(order);
  const Index threads = threads_for(work * as_double(options.replicates));
  const Index round = threads * static_cast<Index>(std::clamp(2e9 / work, 1.0, 10.0));
  Matrix<double> copies(options.replicates, size);
  for (Index start = 0; start < options.replicates; start += round) {
    context.tick("shuffled copies", as_double(start) / as_double(options.replicates));
    parallel_for(std::min(round, options.replicates - start), threads, [&](Index i) {
      const std::uint64_t seed = Random(base + static_cast<std::uint64_t>(start + i)).bits();
      copies.row(start + i) = eigenvalues(products(columns.shuffled(seed)));
    });
  }

  // Noise is one more copy, so it exceeds the r-th smallest of R with probability 1 - r / (R + 1).
  const auto place = static_cast<Index>(std::ceil(options.quantile * as_double(options.replicates + 1) - 1e-9));
  const Index row = std::clamp<Index>(place, 1, options.replicates) - 1;
  for (Index i = 0; i < size; ++i) std::nth_element(&copies(0, i), &copies(row, i), &copies(0, i) + copies.rows());
  result.threshold = copies.row(row);
  for (Index& kept = result.n_components; kept < size; ++kept) {
    if (result.curve(kept) <= std::max(0.0, result.threshold(kept)) + 1e-12 * result.curve(0)) break;
  }
  context.tick("done", 1);
  return result;
}

}  // namespace lowdim::detail

template <class>
lowdim::Selection lowdim::parallel_analysis(const detail::Rows& X, const ParallelAnalysisOptions& options) {
  return detail::compare_with_shuffles(X.view(), options, detail::FitContext({"", "parallel_analysis"}, options));
}
