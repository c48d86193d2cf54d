#pragma once

#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/base/fit_context.hpp"
#include "lowdim/detail/data/bad_cells.hpp"
#include "lowdim/detail/linalg/algebra.hpp"
#include "lowdim/detail/linalg/eigensolver/cost.hpp"
#include "lowdim/detail/linalg/positive_definite.hpp"
#include "lowdim/sampling_adequacy.hpp"

namespace lowdim::detail {

/// Centres a column on its first value and then on its mean, scales it to within ±2 and zeroes its holes. `present`
/// gets ones where it has values.
LOWDIM_LAZY void centre_present(Matrix<double>& values, Matrix<double>& present, Index j, const Call& call) {
  double origin = 0, count = 0, sum = 0, largest = 0;
  for (Index i = 0; i < values.rows(); ++i) {
    double& value = values(i, j);
    present(i, j) = is_nan(value) ? 0 : 1;
    if (is_nan(value)) value = origin;
    if (!is_finite(value)) reject_cell(i, j, value, call);
    if (count == 0) origin = value;
    count += present(i, j);
    value = value / 2 - origin / 2;
    largest = std::max(largest, std::abs(value));
  }
  // Values that differ only in their last bit are one value.
  const bool varies = largest > std::numeric_limits<double>::epsilon() * std::abs(origin);
  for (double& value : values.col(j)) sum += value = varies ? value / largest : 0;
  for (Index i = 0; varies && i < values.rows(); ++i) values(i, j) -= present(i, j) * sum / count;
}

/// Each two columns' correlation over the rows that have both, with zero on the diagonal for a constant column, and how
/// many rows have any value.
LOWDIM_LAZY_MATH std::pair<Matrix<double>, Index> pairwise_correlations(const MatrixView& rows, const Call& call) {
  Matrix<Double> values = to_matrix<double>(rows);
  Matrix<Double> present(values.rows(), values.cols());
  for (Index j = 0; j < values.cols(); ++j) centre_present(values, present, j, call);
  // Entry (a, b) of each of these is over the rows that have both columns; the sums are of column a.
  const Matrix<Double> counts = inner(present, present);
  const Matrix<Double> sums = inner(values, present);
  const Matrix<Double> squares = inner(Matrix<Double>(values.cwiseAbs2()), present);
  Matrix<Double> correlations = inner(values, values);
  const auto spread = [&](Index a, Index b) {
    const double centred = squares(a, b) - sums(a, b) * sums(a, b) / counts(a, b);
    return centred > 1e-12 * squares(a, b) ? std::sqrt(centred) : 0;
  };
  for (Index b = 0; b < values.cols(); ++b) {
    for (Index a = 0; a < values.cols(); ++a) {
      const bool both_vary = squares(a, a) > 0 && squares(b, b) > 0;
      if (both_vary && counts(a, b) == 0)
        call.fail<InvalidData>("no row has both ", call.column(b), " and ", call.column(a),
                               ", so they have no correlation; leave one out");
      const double spreads = both_vary ? spread(a, b) * spread(b, a) : 0;
      correlations(a, b) = spreads > 0 ? (correlations(a, b) - sums(a, b) * sums(b, a) / counts(a, b)) / spreads : 0;
    }
  }
  return {std::move(correlations), (present.rowwise().sum().array() > 0).count()};
}

/// Refuses a shape whose correlations must be singular, or too many to hold.
LOWDIM_LAZY void check_adequacy_shape(Index rows, Index varying, const Call& call) {
  if (varying < 2 || rows <= varying || varying > largest_dense_order)
    call.fail<InvalidData>("the data has ", rows, " rows of ", varying, " columns; the measures need 2 to ",
                           largest_dense_order, " columns that vary, and more rows than columns");
}

LOWDIM_LAZY_MATH SamplingAdequacy measure_adequacy(const Matrix<Double>& covariance, Index count,
                                                   const FitContext& context) {
  context.check_shape(count, covariance.cols());
  std::vector<Index> varying;
  for (Index j = 0; j < covariance.cols(); ++j) {
    if (covariance(j, j) > 0) varying.push_back(j);
  }
  const Index width = length_of(varying);
  check_adequacy_shape(count, width, context);
  Matrix<Double> correlations = gather_columns(gather_rows(covariance, varying), {0, width}, varying);
  const auto to_correlations = [](Matrix<Double>& matrix) {
    const Vector<Double> inverse = matrix.diagonal().cwiseSqrt().cwiseInverse();
    matrix = inverse.asDiagonal() * matrix * inverse.asDiagonal();
  };
  to_correlations(correlations);
  const Vector<Double> pivots = cholesky(correlations).diagonal();
  for (Index k = 0; k < width; ++k) {
    if (pivots(k) <= 1e-6)
      context.fail<InvalidData>(context.column(varying[static_cast<std::size_t>(k)]),
                                " is determined by earlier columns, or missing values made its correlations disagree "
                                "with theirs, so there are no partial correlations; leave it out");
  }
  Matrix<Double> partial = Matrix<Double>::Identity(width, width);
  solve_positive_definite(correlations, partial);
  to_correlations(partial);
  correlations.diagonal().setZero();
  partial.diagonal().setZero();
  const Vector<Double> shared = correlations.colwise().squaredNorm();
  const Vector<Double> own = partial.colwise().squaredNorm();
  // As correlations vanish, they equal the partial ones.
  const auto measure = [](double r, double p) { return r + p > 0 ? r / (r + p) : 0.5; };

  SamplingAdequacy result{measure(shared.sum(), own.sum()), Vector<Double>::Zero(covariance.cols())};
  for (Index k = 0; const Index j : varying) result.item_kmo(j) = measure(shared(k), own(k)), ++k;
  const double log_determinant = 2 * pivots.array().log().sum();
  result.chi_square = std::max(0.0, -(as_double(count - 1) - as_double(2 * width + 5) / 6) * log_determinant);
  result.degrees_of_freedom = width * (width - 1) / 2;
  result.p_value = chi_square_upper_tail(result.chi_square, as_double(result.degrees_of_freedom));
  result.feature_names.assign(context.feature_names.begin(), context.feature_names.end());
  return result;
}

template <class>
SamplingAdequacy adequacy_of(const Matrix<double>& covariance, Index count, const SamplingAdequacyOptions& options) {
  return measure_adequacy(covariance, count, FitContext({"", "sampling_adequacy", options.feature_names}));
}

}  // namespace lowdim::detail

template <class>
lowdim::SamplingAdequacy lowdim::sampling_adequacy(const detail::Rows& X, const SamplingAdequacyOptions& options) {
  const detail::FitContext context({"", "sampling_adequacy", options.feature_names});
  const detail::MatrixView& rows = X.view();
  context.check_shape(rows.rows(), rows.cols());
  detail::check_adequacy_shape(rows.rows(), rows.cols(), context);
  if (rows.sparse() != nullptr && detail::product_of(rows.rows(), rows.cols()) >
                                      detail::product_of(detail::largest_dense_order, detail::largest_dense_order))
    context.fail<InvalidData>("the sparse data is too large for a dense copy; give Moments().add(X)");
  const auto [correlations, count] = detail::pairwise_correlations(rows, context);
  return detail::measure_adequacy(correlations, count, context);
}
