#pragma once

// A fitted PLS model: from the routes' solution to the data's units, and what follows from it.

#include "lowdim/detail/monitoring/monitoring_definitions.hpp"
#include "lowdim/detail/paired/paired_maps.hpp"
#include "lowdim/detail/paired/pls_count.hpp"
#include "lowdim/pls.hpp"

namespace lowdim::detail {

template <Real Scalar>
struct PLSState : PairedMaps<Scalar> {
  Matrix<Scalar> weights;
  Vector<double> score_variance;
  double x_variance = 0;  ///< The total, after any scaling.
  double y_variance = 0;
  ResidualSpread spread;
  Calibration calibration;

  Vector<Scalar> x_scale;
  Matrix<Scalar> coefficients;
  Vector<Scalar> intercept;
  Vector<Scalar> x_ratio;
  Vector<Scalar> y_ratio;
  Vector<Scalar> vip;

  static void fields(const auto& visit, auto&... states) {
    PLSState::map_fields(visit, states...);
    visit("x_weights", states.weights...);
    visit("score_variance", states.score_variance...);
    visit("x_variance", states.x_variance...);
    visit("y_variance", states.y_variance...);
    visit("sample_size", states.sample_size...);
    visit("residual_mean", states.spread.mean...);
    visit("residual_second", states.spread.second...);
    visit("residual_third", states.spread.third...);
    Calibration::fields(visit, states.calibration...);
  }

  static PLSState learn(const PLSOptions& options, const Data& data, FitContext& context) {
    RowStatistics rows;
    PLSState state = fit(with_validated_count<Scalar>(options, data, context), data, context, &rows);
    if (!data.has_rows() || state.n_components() == 0) return state;
    if (rows.scores.size() == 0) {
      const Vector<double> factors = state.x_deviation.cwiseInverse();
      rows = RowStatistics::of<Scalar>(data, state.sample_size, state.x_center.data(), data_or_null(factors),
                                       state.x_rotations, state.x_loadings, inner(state.x_loadings, state.x_loadings),
                                       true, context);
    }
    state.calibration = Calibration::of(rows, state.score_variance.data(), state.sample_size, state.has_residual());
    return state;
  }

  /// Without the limits. `rows` gets the rows' statistics if the route has them.
  static PLSState fit(const PLSOptions& options, const Data& data, FitContext& context, RowStatistics* rows = nullptr) {
    ScaledViews views = ScaledViews::of<Scalar>(data, options.standardize, false, context);
    const bool is_unset = options.n_components.is_unset();
    const Index wanted = is_unset ? unset_count<Scalar>(options, views, context)
                                  : views.count_for(options.n_components, views.x.most_variances, context);
    PLSComponents found = PLSRoutes{views, std::min(wanted, views.x.most_rank), context}.solve();
    const Index count = found.count();
    if (count < wanted) {
      const bool at_rank = found.reached_floor || count == views.x.most_rank;
      const bool may_hide = found.reached_floor && !options.standardize;
      context.note(Note::Kind::lost_rank, count,
                   concat("the fit stopped at ", count, " of ", wanted, " components, ",
                          at_rank ? "the rank of X" : "with no covariance between X and Y left",
                          may_hide ? "; if collinear columns dwarf others, standardize" : ""));
    }
    // Y's scores are u = Yq / qᵀq. A view's T is its data times 1 / √(unit × divisor).
    const double y_over_x = std::sqrt(views.y.unit) / std::sqrt(views.x.unit);
    Matrix<double> y_rotations(found.y_loadings.rows(), count);
    for (Index i = 0; i < count; ++i) {
      y_rotations.col(i) = found.y_loadings.col(i) / found.y_loadings.col(i).squaredNorm() / y_over_x;
      if (!points_backwards(found.weights.col(i))) continue;
      for (auto* columns : {&found.weights, &found.rotations, &found.x_loadings, &found.y_loadings, &y_rotations})
        columns->col(i) *= -1;
    }
    PLSState state;
    state.x_center = std::move(views.x.mean);
    state.y_center = std::move(views.y.mean);
    state.x_deviation = views.x.scale;
    state.weights = narrowed<Scalar>(std::move(found.weights));
    state.x_rotations = narrowed<Scalar>(std::move(found.rotations));
    state.x_loadings = narrowed<Scalar>(std::move(found.x_loadings));
    state.y_loadings = narrowed<Scalar>(found.y_loadings * y_over_x);
    state.y_rotations = narrowed<Scalar>(std::move(y_rotations));
    state.score_variance = found.squares * views.x.unit;
    state.x_variance = views.x.total_variance;
    state.y_variance = views.y.total_variance;
    state.sample_size = views.x.sample_size;
    state.spread = found.spread;
    state.spread.mean *= views.x.unit;
    const double root = std::sqrt(views.x.unit) * std::sqrt(views.divisor);
    if (rows != nullptr) *rows = {found.rows.scores * root, found.rows.residuals * root * root};
    return state;
  }

  /// Of each score on the training rows: its variance without the correction for the mean.
  Vector<double> mean_squares() const { return score_variance * (1 - 1 / this->sample_size); }

  /// Whether the training rows vary outside the components by more than rounding.
  bool has_residual() const { return spread.mean > 2 * precision_of<double>.rounding * x_variance; }

  bool is_consistent(const PLSOptions& options) const {
    const Index count = this->n_components();
    return this->has_consistent_maps(options.standardize) && has_shape(weights, this->n_features(), count) &&
           has_shape(score_variance, count) && (score_variance.array() > 0).all() &&
           (count == 0 || (x_variance > 0 && y_variance > 0)) && calibration.is_consistent(count);
  }

  void derive(const PLSOptions& /*options*/, const Call& call) {
    this->derive_maps(score_variance.size() > 0 ? std::sqrt(score_variance.maxCoeff()) : 1, call);
    const Index cols = this->n_features();
    x_scale = this->x_deviation.size() > 0 ? Vector<Scalar>(this->x_deviation.template cast<Scalar>())
                                           : Vector<Scalar>::Ones(cols);
    // B = diag(1 / scale) RQᵀ, and the intercept is ȳ - Bᵀx̄.
    coefficients = product<double, Scalar>(
        MatrixView(this->x_rotations).weighted(data_or_null(this->inverse_deviation)), this->y_loadings.transpose());
    intercept = (this->y_center - product<double>(coefficients.transpose(), this->x_center)).template cast<Scalar>();
    this->check_in_range(all_finite(coefficients) && all_finite(intercept) && all_finite(x_scale), call);
    const auto shares = [&](const Matrix<Scalar>& loadings, double total) -> Vector<double> {
      const Vector<double> factors = score_variance.cwiseSqrt() / std::sqrt(total);
      return (loadings.template cast<double>() * factors.asDiagonal()).colwise().squaredNorm().transpose();
    };
    const Vector<double> y_shares = shares(this->y_loadings, y_variance);
    x_ratio = shares(this->x_loadings, x_variance).template cast<Scalar>();
    y_ratio = y_shares.template cast<Scalar>();
    // VIP² is D times the mean of w², each component counting as much as it explains of Y.
    vip.setZero(cols);
    for (Index i = 0; i < y_shares.size(); ++i)
      vip += weights.col(i).cwiseAbs2() * static_cast<Scalar>(as_double(cols) * y_shares(i) / y_shares.sum());
    vip = vip.cwiseSqrt();
  }

  PLSState truncated(Index count, const PLSOptions& /*options*/) const {
    const Vector<double> deviations = score_variance.cwiseSqrt();
    const MatrixView dropped =
        MatrixView(this->x_loadings).scaled(deviations.data()).col_range({count, weights.cols() - count});
    PLSState part = with_leading_columns(*this, count);
    part.score_variance.conservativeResize(count);
    part.spread = spread_without(to_matrix<double>(dropped), weights, spread, this->sample_size);
    return part;
  }

  Monitor<Scalar> monitor() const {
    return {this->x_encoder, this->x_loadings, score_variance, this->sample_size, spread, calibration, has_residual()};
  }

  void print(std::ostream& out, std::string_view name, const PLSOptions& options) const {
    print_components(out, name, options.standardize);
    out << describe_limits(calibration);
  }

  void print_components(std::ostream& out, std::string_view name, bool is_scaled) const {
    const auto percent = [](double share) { return with_decimals(100 * share, 2); };
    const auto cells = [&](Index i) -> std::vector<std::string> {
      return {concat(i + 1), percent(x_ratio(i)), percent(x_ratio.head(i + 1).sum()), percent(y_ratio(i)),
              percent(y_ratio.head(i + 1).sum())};
    };
    this->print_summary(out, name, is_scaled ? ", standardised" : "",
                        Table({"component", "% of X", "cumulative", "% of Y", "cumulative"}), cells);
  }
};

}  // namespace lowdim::detail

namespace lowdim {

LOWDIM_PAIRED_METHODS(PLS)
LOWDIM_ACCESSOR(PLS, const Matrix<Scalar>&, coefficients, coefficients)
LOWDIM_ACCESSOR(PLS, const Vector<Scalar>&, intercept, intercept)
LOWDIM_ACCESSOR(PLS, const Vector<Scalar>&, vip, vip)
LOWDIM_ACCESSOR(PLS, const Matrix<Scalar>&, x_weights, weights)
LOWDIM_ACCESSOR(PLS, const Matrix<Scalar>&, x_rotations, x_rotations)
LOWDIM_ACCESSOR(PLS, const Matrix<Scalar>&, x_loadings, x_loadings)
LOWDIM_ACCESSOR(PLS, const Matrix<Scalar>&, y_loadings, y_loadings)
LOWDIM_ACCESSOR(PLS, const Vector<Scalar>&, x_scale, x_scale)
LOWDIM_ACCESSOR(PLS, const Vector<Scalar>&, x_explained_variance_ratio, x_ratio)
LOWDIM_ACCESSOR(PLS, const Vector<Scalar>&, y_explained_variance_ratio, y_ratio)

template <Real Scalar>
Matrix<Scalar> PLS<Scalar>::predict(const detail::Rows& X, Index count) const {
  const detail::Call caller = this->call("predict");
  const auto& fitted = this->state(caller.method);
  // A fit that stopped early is also the fit for the counts that it was asked for and did not need.
  const Index most = std::max(n_components(), options().n_components.count().value_or(1));
  if (count < 1 || count > most)
    caller.fail<InvalidOption>("asked for ", count, " components but the model allows 1 to ", most);
  return fitted.predict(X, std::min(count, n_components()), options().n_threads, caller);
}

}  // namespace lowdim
