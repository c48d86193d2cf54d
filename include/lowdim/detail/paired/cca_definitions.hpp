#pragma once

// A fitted CCA model: from the canonical pairs to the data's units.

#include "lowdim/cca.hpp"
#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/paired/canonical_pairs.hpp"
#include "lowdim/detail/paired/paired_maps.hpp"
#include "lowdim/detail/selection/held_out_curve.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct CCAState : PairedMaps<Scalar> {
  Vector<double> all_correlations;  ///< Also of the pairs that were not kept, which the tests need.
  Matrix<Scalar> x_structure;
  Matrix<Scalar> y_structure;
  Index x_rank = 0;
  Index y_rank = 0;

  Vector<Scalar> correlations;

  static void fields(const auto& visit, auto&... states) {
    CCAState::map_fields(visit, states...);
    visit("correlations", states.all_correlations...);
    visit("x_structure", states.x_structure...);
    visit("y_structure", states.y_structure...);
    visit("x_rank", states.x_rank...);
    visit("y_rank", states.y_rank...);
    visit("sample_size", states.sample_size...);
  }

  static CCAState learn(const CCAOptions& options, const Data& data, FitContext& context) {
    return fit(with_validated_count<Scalar>(options, data, context), data, context);
  }

  static CCAState fit(const CCAOptions& options, const Data& data, FitContext& context) {
    // The bound is far past any effect, and short of overflow.
    if (!is_finite(options.ridge) || options.ridge < 0 || options.ridge > 1e30)
      context.fail<InvalidOption>("ridge is ", options.ridge, "; it must be from 0 to 1e30, such as 0.1");
    context.check_solver({Solver::covariance, Solver::gram});
    // Units do not matter to CCA, and in standard ones a quiet column is not mistaken for rounding.
    ScaledViews views = ScaledViews::of<Scalar>(data, true, true, context);
    const Index wanted =
        views.count_for(options.n_components, std::min(views.x.most_variances, views.y.most_variances), context);
    if (views.x.most_rank == 0 || views.y.most_rank == 0)
      context.fail<InvalidData>("every column of ", views.x.most_rank == 0 ? "X" : "Y",
                                " is constant; a correlation needs one that varies");
    return solve(views, wanted, options, context);
  }

  bool is_consistent(const CCAOptions& /*options*/) const {
    const Index count = this->n_components();
    const Index y_cols = this->y_center.size();
    return this->has_consistent_maps(false) && has_shape(x_structure, this->n_features(), count) &&
           has_shape(y_structure, y_cols, count) && x_rank <= this->n_features() && y_rank <= y_cols && count >= 1 &&
           count <= all_correlations.size() && all_correlations.size() == std::min(x_rank, y_rank);
  }

  void derive(const CCAOptions& /*options*/, const Call& call) {
    this->derive_maps(1, call);
    correlations = all_correlations.head(this->n_components()).template cast<Scalar>();
  }

  /// A ridge leaves X's variates with correlations C, so those kept take over from the dropped ones what they predict
  /// of them, -K₂₂⁻¹K₂₁ with K = C⁻¹. Y's weights times its loadings are K, with each row times its pair's correlation.
  CCAState truncated(Index count, const CCAOptions& options) const {
    CCAState part = with_leading_columns(*this, count);
    const Index dropped = correlations.size() - count;
    if (options.ridge == 0 || dropped == 0) return part;
    if (correlations(count + dropped - 1) <= 1e-6F * correlations(0))  // K's error is epsilon over that ratio squared.
      Call{"CCA", "truncated"}.fail<InvalidOption>("with a ridge it needs correlations above zero; fit ", count,
                                                   " pairs");
    Matrix<double> k = product<double>(this->y_rotations.rightCols(dropped).transpose(), this->y_loadings);
    k.rowwise().normalize();
    Matrix<double> mixing = Matrix<double>::Identity(k.cols(), count);
    mixing.bottomRows(dropped) -=
        product<double>(regression_basis(k.rightCols(dropped)).transpose(), k.leftCols(count));
    multiply<double>(into(part.x_loadings), this->x_loadings, mixing);
    multiply<double>(into(part.y_loadings), this->y_loadings, mixing);
    return part;
  }

  bool has_enough_samples() const { return this->sample_size >= as_double(x_rank + y_rank + 1); }

  /// Wilks' lambda and Rao's F, as in `Significance`.
  Significance wilks_tests() const {
    const Vector<double> empty(this->n_components());
    Significance tests{empty, empty, empty, empty, empty};
    const double spare = this->sample_size - 1 - as_double(x_rank + y_rank + 1) / 2;
    double log_lambda = 0;
    for (Index i = all_correlations.size() - 1; i >= 0; --i) {
      log_lambda += std::log1p(-std::min(std::pow(all_correlations(i), 2), 1 - std::numeric_limits<double>::epsilon()));
      if (i >= empty.size()) continue;
      const double p = as_double(x_rank - i);
      const double q = as_double(y_rank - i);
      const double root = p * q > 2 ? std::sqrt((p * p * q * q - 4) / (p * p + q * q - 5)) : 1;
      const double top = tests.numerator_degrees(i) = p * q;
      const double bottom = tests.denominator_degrees(i) = spare * root - p * q / 2 + 1;
      tests.wilks_lambda(i) = std::exp(log_lambda);
      tests.f_statistic(i) = std::expm1(-log_lambda / root) * bottom / top;
      tests.p_value(i) = f_upper_tail(tests.f_statistic(i), top, bottom);
    }
    return tests;
  }

  void print(std::ostream& out, std::string_view name, const CCAOptions& options) const {
    const bool tested = options.ridge == 0 && has_enough_samples();
    const Significance tests = tested ? wilks_tests() : Significance{};
    const auto cells = [&](Index i) {
      std::vector<std::string> row{concat(i + 1), with_decimals(correlations(i), 4)};
      if (tested) row.insert(row.end(), {concat(tests.wilks_lambda(i)), concat(tests.p_value(i))});
      return row;
    };
    std::vector<std::string> header{"pair", "correlation", "Wilks' lambda", "p"};
    header.resize(tested ? 4 : 2);
    this->print_summary(out, name, options.ridge > 0 ? concat(", ridge ", options.ridge) : "", Table(header), cells);
  }

 private:
  /// Centred rows span N - 1 dimensions, so views whose ranks add up to more must share some of them.
  static void check_ranks(Index x_rank, Index y_rank, Index rows, FitContext& context) {
    if (std::max(x_rank, y_rank) >= rows - 1)
      context.fail<InvalidOption>(x_rank >= y_rank ? "X" : "Y", " has rank ", std::max(x_rank, y_rank), " on ", rows,
                                  " rows, so every correlation would be 1; set ridge above 0, such as 0.1, or use "
                                  "fewer columns");
    if (const Index forced = x_rank + y_rank - (rows - 1); forced > 0)
      context.note(Note::Kind::forced_correlation, forced,
                   concat("the views have ranks ", x_rank, " and ", y_rank, " on ", rows, " rows, so the first ",
                          forced, " correlations are 1 whatever the data; set ridge above 0"));
  }

  static CCAState solve(ScaledViews& views, Index wanted, const CCAOptions& options, FitContext& context) {
    // Moments allow no refinement, so there an axis must stand a digit above their rounding.
    const double null = views.t.has_rows() ? 0 : 10 * precision_of<double>.rounding;
    Covariance<double> x_covariance(views.t.only(false), views.x.count, context);
    Covariance<double> y_covariance(views.t.only(true), views.y.count, context);
    const ViewAxes x(x_covariance, views.x.most_rank, std::max(null, views.x.null));
    const ViewAxes y(y_covariance, views.y.most_rank, std::max(null, views.y.null));
    if (x.axes.gram_side) context.report.solver = Solver::gram;
    for (const auto& [view, most, name] : {std::tuple(&x, views.x.most_rank, "X"), {&y, views.y.most_rank, "Y"}}) {
      const double least = std::sqrt(least_resolved_share) * view->deviations(0);
      if (views.t.has_rows() || count_above(view->deviations, least) == most) continue;
      if (views.raw.has_rows()) return views.adjust(views.raw), solve(views, wanted, options, context);
      context.note(Note::Kind::unresolved, 0,
                   concat(name, " has collinear columns, and ", beyond_moments,
                          "the largest; fit the rows if such a one matters"));
    }
    if (options.ridge == 0) check_ranks(x.rank(), y.rank(), views.x.count, context);
    const Matrix<double> cosines = cosines_between(x, y, views.t, context);
    SingularPairs pairs = canonical_pairs(x, y, cosines, views, options.ridge, context);
    const Index count = std::min(wanted, pairs.values.size());
    if (count < wanted && options.n_components.count())
      context.note(Note::Kind::lost_rank, count,
                   concat("the views have ranks ", x.rank(), " and ", y.rank(), ", so there are only ", count,
                          " of the ", wanted, " pairs asked for"));
    context.tick("directions", 0);
    Matrix<double> a = pairs.left.leftCols(count);
    Matrix<double> b = pairs.right.leftCols(count);
    // The variates are √divisor UA. A column's covariances with them are V diag(σ) A, and its weights V diag(1/σ) A.
    const Vector<double> x_factors = views.x.factor * std::sqrt(views.divisor);
    const Vector<double> y_factors = views.y.factor * std::sqrt(views.divisor);
    Matrix<double> x_weights = x_factors.asDiagonal() * x.weights_for(a);
    for (Index i = 0; i < count; ++i) {
      if (!points_backwards(x_weights.col(i))) continue;
      for (Matrix<double>* columns : {&x_weights, &a, &b}) columns->col(i) *= -1;
    }
    // Without a ridge the variates are uncorrelated, and their own regression basis.
    const Matrix<double> basis = options.ridge > 0 ? regression_basis(a) : a;
    const Matrix<double> x_covariances = x.to_features(a, x.deviations);
    CCAState state;
    state.x_center = std::move(views.x.mean);
    state.y_center = std::move(views.y.mean);
    state.x_rotations = narrowed<Scalar>(std::move(x_weights));
    state.y_rotations = narrowed<Scalar>(y_factors.asDiagonal() * y.weights_for(b));
    state.x_structure = over_rows(x_covariances, views.x.squares.cwiseSqrt());
    state.y_structure = over_rows(y.to_features(b, y.deviations), views.y.squares.cwiseSqrt());
    state.x_loadings = over_rows(options.ridge > 0 ? x.to_features(basis, x.deviations) : x_covariances, x_factors);
    state.y_loadings = over_rows(y.to_features(product<double>(cosines.transpose(), basis), y.deviations), y_factors);
    state.all_correlations = std::move(pairs.values);
    state.x_rank = x.rank();
    state.y_rank = y.rank();
    state.sample_size = views.x.sample_size;
    return state;
  }

  /// A divisor of zero is a constant column's, whose row becomes zero.
  static Matrix<Scalar> over_rows(const Matrix<double>& values, const Vector<double>& divisors) {
    return narrowed<Scalar>(inverse_or_zero(divisors).asDiagonal() * values);
  }
};

/// By each pair's correlation on the held-out rows. One fit to a fold serves every pair.
template <Real Scalar>
Selection judge_folds(CCAOptions options, const FoldedData& data, const CrossValidated& plan) {
  data.require_complete();
  ColumnSummary rows;
  for (const double weight : data.weights()) rows.count_row(std::sqrt(weight));
  const Index allowed = std::min({data.fewest_training_rows() - 1, data.all().x.cols(), data.all().y.cols()});
  for (Index length = plan.max_components > 0 ? plan.max_components : first_curve_length;; length *= 2) {
    Index count = std::min(length, allowed);
    options.n_components = count;
    Matrix<double> uv(data.folds(), count);
    Matrix<double> uu(data.folds(), count);
    Matrix<double> vv(data.folds(), count);
    data.for_each_fold(options.solver, [&](Index fold, const Scatter* moments) {
      const auto model = data.fit<CCAState<Scalar>>(options, fold, moments);
      count = std::min(count, model->n_components());
      const Matrix<double> u =
          data.weighted(model->x_encoder.template product_with<Scalar>(data.held(fold).x, count), fold);
      const Matrix<double> v =
          data.weighted(model->y_encoder.template product_with<Scalar>(data.held(fold).y, count), fold);
      for (Index k = 0; k < count; ++k) {
        uv(fold, k) = u.col(k).dot(v.col(k));
        uu(fold, k) = u.col(k).squaredNorm();
        vv(fold, k) = v.col(k).squaredNorm();
      }
    });
    Selection result = select_by_correlation(uv.leftCols(count), uu.leftCols(count), vv.leftCols(count),
                                             rows.sample_size(), plan.one_standard_error);
    if (plan.max_components > 0 || result.n_components < length || length >= allowed) return result;
  }
}

}  // namespace lowdim::detail

namespace lowdim {

LOWDIM_PAIRED_METHODS(CCA)
LOWDIM_ACCESSOR(CCA, const Vector<Scalar>&, correlations, correlations)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, x_weights, x_rotations)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, y_weights, y_rotations)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, x_structure, x_structure)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, y_structure, y_structure)

template <Real Scalar>
Significance CCA<Scalar>::significance() const {
  const detail::Call caller = this->call("significance");
  const auto& fitted = this->state(caller.method);
  if (options().ridge > 0)
    caller.fail<InvalidOption>("ridge is ", options().ridge,
                               ", and Wilks' test holds only without one; judge the pairs with cross_validate");
  if (!fitted.has_enough_samples())
    caller.fail<InvalidData>("the views have ranks ", fitted.x_rank, " and ", fitted.y_rank, " on ", fitted.sample_size,
                             " samples; the test needs more samples than the ranks add up to");
  return fitted.wilks_tests();
}

}  // namespace lowdim
