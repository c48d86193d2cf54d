#pragma once

// A fitted CCA model: from the canonical pairs to the data's units.

#include "lowdim/cca.hpp"
#include "lowdim/detail/base/distributions.hpp"
#include "lowdim/detail/paired/cca_ridges.hpp"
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
  Ridges ridges;  ///< Files of 0.1.0 have -1, which stands for the option `ridge`.

  Vector<Scalar> correlations;

  static void fields(const auto& visit, auto&... states) {
    CCAState::map_fields(visit, states...);
    visit("correlations", states.all_correlations...);
    visit("x_structure", states.x_structure...);
    visit("y_structure", states.y_structure...);
    visit("x_rank", states.x_rank...);
    visit("y_rank", states.y_rank...);
    visit("x_ridge", states.ridges.x...);
    visit("y_ridge", states.ridges.y...);
    visit("sample_size", states.sample_size...);
  }

  static CCAState learn(const CCAOptions& options, const Data& data, FitContext& context) {
    CCAOptions counted = with_validated_count<Scalar>(options, data, context);
    if (!options.n_components.is_rule() || !has_open_ridge(options)) return fit(counted, data, context);
    // The count's folds, which may have groups, choose the ridges too.
    const Ridges chosen = choose_ridges<Scalar>(options, data, context);
    counted.x_ridge = chosen.x;
    counted.y_ridge = chosen.y;
    return fit(counted, data, context);
  }

  static CCAState fit(const CCAOptions& options, const Data& data, FitContext& context) {
    Ridges ridges = given_ridges(options, context);
    context.check_solver({Solver::covariance, Solver::gram});
    // Units do not matter to CCA, and in standard ones a quiet column is not mistaken for rounding.
    ScaledViews views = ScaledViews::of<Scalar>(data, true, true, context);
    const Index wanted =
        views.count_for(options.n_components, std::min(views.x.most_variances, views.y.most_variances), context);
    require_variation(views, context);
    if (has_open_ridge(options)) ridges = choose_ridges<Scalar>(options, data, context);
    return solve(views, wanted, ridges, options, context);
  }

  bool is_consistent(const CCAOptions& /*options*/) const {
    const Index count = this->n_components();
    const Index y_cols = this->y_center.size();
    return this->has_consistent_maps(false) && has_shape(x_structure, this->n_features(), count) &&
           has_shape(y_structure, y_cols, count) && x_rank <= this->n_features() && y_rank <= y_cols && count >= 1 &&
           count <= all_correlations.size() && all_correlations.size() == std::min(x_rank, y_rank) &&
           ((ridges.x >= 0 && ridges.y >= 0) || (ridges.x == -1 && ridges.y == -1));
  }

  void derive(const CCAOptions& options, const Call& call) {
    if (ridges.x < 0) ridges = {options.ridge, options.ridge};
    this->derive_maps(1, call);
    correlations = all_correlations.head(this->n_components()).template cast<Scalar>();
  }

  /// A ridge leaves X's variates with correlations C, so those kept take over from the dropped ones what they predict
  /// of them, -K₂₂⁻¹K₂₁ with K = C⁻¹. Y's weights times its loadings are K, with each row times its pair's correlation.
  CCAState truncated(Index count, const CCAOptions& /*options*/) const {
    CCAState part = with_leading_columns(*this, count);
    const Index dropped = correlations.size() - count;
    if (ridges.x == 0 || dropped == 0) return part;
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
    const bool tested = !ridges.any() && has_enough_samples();
    const Significance tests = tested ? wilks_tests() : Significance{};
    const auto cells = [&](Index i) {
      std::vector<std::string> row{concat(i + 1), with_decimals(correlations(i), 4)};
      if (tested) row.insert(row.end(), {concat(tests.wilks_lambda(i)), concat(tests.p_value(i))});
      return row;
    };
    std::vector<std::string> header{"pair", "correlation", "Wilks' lambda", "p"};
    header.resize(tested ? 4 : 2);
    std::string remark = !ridges.any()          ? ""
                         : ridges.x == ridges.y ? concat(", ridge ", ridges.x)
                                                : concat(", ridges ", ridges.x, " and ", ridges.y);
    if (has_open_ridge(options)) remark += " by cross-validation";
    this->print_summary(out, name, remark, Table(header), cells);
    if (ridges.any())
      out << "these correlations are of the training rows, and unrelated wide views give high ones too; "
             "see permutation_test\n";
  }

 private:
  static CCAState solve(ScaledViews& views, Index wanted, const Ridges& ridges, const CCAOptions& options,
                        FitContext& context) {
    const PairedAxes axes(views, context);
    const ViewAxes& x = axes.x;
    const ViewAxes& y = axes.y;
    if (x.axes.gram_side) context.report.solver = Solver::gram;
    for (const auto& [view, most, name] : {std::tuple(&x, views.x.most_rank, "X"), {&y, views.y.most_rank, "Y"}}) {
      const double least = std::sqrt(least_resolved_share) * view->deviations(0);
      if (views.t.has_rows() || count_above(view->deviations, least) == most) continue;
      if (views.raw.has_rows()) return views.adjust(views.raw), solve(views, wanted, ridges, options, context);
      context.note(Note::Kind::unresolved, 0,
                   concat(name, " has collinear columns, and ", beyond_moments,
                          "the largest; fit the rows if such a one matters"));
    }
    check_ranks(axes, ridges, views.x.count, context);
    const Matrix<double> cosines = cosines_between(x, y, views.t, context);
    SingularPairs pairs = canonical_pairs(x, y, cosines, views, ridges, context);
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
    const Matrix<double> basis = ridges.x > 0 ? regression_basis(a) : a;
    const Matrix<double> x_covariances = x.to_features(a, x.deviations);
    CCAState state;
    state.x_center = std::move(views.x.mean);
    state.y_center = std::move(views.y.mean);
    state.x_rotations = narrowed<Scalar>(std::move(x_weights));
    state.y_rotations = narrowed<Scalar>(y_factors.asDiagonal() * y.weights_for(b));
    state.x_structure = over_rows(x_covariances, views.x.squares.cwiseSqrt());
    state.y_structure = over_rows(y.to_features(b, y.deviations), views.y.squares.cwiseSqrt());
    state.x_loadings = over_rows(ridges.x > 0 ? x.to_features(basis, x.deviations) : x_covariances, x_factors);
    state.y_loadings = over_rows(y.to_features(product<double>(cosines.transpose(), basis), y.deviations), y_factors);
    state.all_correlations = std::move(pairs.values);
    state.ridges = ridges;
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

/// The most pairs that every fold's shape allows.
inline Index most_pairs(const FoldedData& data) {
  return std::min({data.fewest_training_rows() - 1, data.all().x.cols(), data.all().y.cols()});
}

/// Visits the model of each fold's training rows. It chooses any open ridges on those alone, so it then needs them.
template <Real Scalar>
void for_each_fit(const CCAOptions& options, const FoldedData& data,
                  FunctionRef<void(Index fold, const CCAState<Scalar>&)> visit) {
  data.for_each_fold(has_open_ridge(options) ? Solver::gram : options.solver, [&](Index fold, const Scatter* moments) {
    visit(fold, *data.fit<CCAState<Scalar>>(options, fold, moments));
  });
}

/// By each pair's correlation on the held-out rows. One fit to a fold serves every pair.
template <Real Scalar>
Selection judge_folds(CCAOptions options, const FoldedData& data, const CrossValidated& plan) {
  data.require_complete();
  ColumnSummary rows;
  for (const double weight : data.weights()) rows.count_row(std::sqrt(weight));
  const auto curve_to = [&](Index count) {
    options.n_components = count;
    Matrix<double> uv(data.folds(), count);
    Matrix<double> uu(data.folds(), count);
    Matrix<double> vv(data.folds(), count);
    for_each_fit<Scalar>(options, data, [&](Index fold, const CCAState<Scalar>& model) {
      count = std::min(count, model.n_components());
      const Matrix<double> u =
          data.weighted(model.x_encoder.template product_with<Scalar>(data.held(fold).x, count), fold);
      const Matrix<double> v =
          data.weighted(model.y_encoder.template product_with<Scalar>(data.held(fold).y, count), fold);
      for (Index k = 0; k < count; ++k) {
        uv(fold, k) = u.col(k).dot(v.col(k));
        uu(fold, k) = u.col(k).squaredNorm();
        vv(fold, k) = v.col(k).squaredNorm();
      }
    });
    return select_by_correlation(uv.leftCols(count), uu.leftCols(count), vv.leftCols(count), rows.sample_size(),
                                 plan.one_standard_error);
  };
  const auto keeps_all = [](const Selection& found) { return found.n_components == found.curve.size(); };
  return lengthen_curve(plan, most_pairs(data), curve_to, keeps_all);
}

}  // namespace lowdim::detail

namespace lowdim {

LOWDIM_PAIRED_METHODS(CCA)
LOWDIM_ACCESSOR(CCA, const Vector<Scalar>&, correlations, correlations)
LOWDIM_ACCESSOR(CCA, double, x_ridge, ridges.x)
LOWDIM_ACCESSOR(CCA, double, y_ridge, ridges.y)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, x_weights, x_rotations)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, y_weights, y_rotations)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, x_structure, x_structure)
LOWDIM_ACCESSOR(CCA, const Matrix<Scalar>&, y_structure, y_structure)

template <Real Scalar>
Significance CCA<Scalar>::significance() const {
  const detail::Call caller = this->call("significance");
  const auto& fitted = this->state(caller.method);
  if (fitted.ridges.any())
    caller.fail<InvalidOption>("ridge is ", std::max(fitted.ridges.x, fitted.ridges.y),
                               ", and Wilks' test holds only without one; use permutation_test or cross_validate");
  if (!fitted.has_enough_samples())
    caller.fail<InvalidData>("the views have ranks ", fitted.x_rank, " and ", fitted.y_rank, " on ", fitted.sample_size,
                             " samples; the test needs more samples than the ranks add up to");
  return fitted.wilks_tests();
}

}  // namespace lowdim
