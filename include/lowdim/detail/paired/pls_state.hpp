#pragma once

// A fitted PLS model: from the routes' solution to the data's units, and what follows from it.

#include <cmath>
#include <string_view>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/monitoring/monitor.hpp"
#include "lowdim/detail/paired/paired_maps.hpp"
#include "lowdim/detail/paired/pls_routes.hpp"

namespace lowdim::detail {

template <Real Scalar, class Options>
struct PLSState : PairedMaps<Scalar> {
  static constexpr std::string_view name = "PLS";
  static constexpr bool fits_sparse = true;

  Matrix<Scalar> weights;
  Vector<double> score_variance;
  double x_variance = 0;  ///< The total, after any scaling.
  double y_variance = 0;
  double sample_size = 0;
  ResidualSpread spread;

  Vector<Scalar> x_scale;
  Matrix<Scalar> coefficients;
  Vector<Scalar> intercept;
  Vector<Scalar> x_ratio;
  Vector<Scalar> y_ratio;
  Vector<Scalar> vip;

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    PLSState::map_fields(visit, states...);
    visit("x_weights", states.weights...);
    visit("score_variance", states.score_variance...);
    visit("x_variance", states.x_variance...);
    visit("y_variance", states.y_variance...);
    visit("sample_size", states.sample_size...);
    visit("residual_mean", states.spread.mean...);
    visit("residual_second", states.spread.second...);
    visit("residual_third", states.spread.third...);
  }

  static std::pair<bool, bool> standardizes(const Options& options) { return {options.standardize, false}; }

  static PLSState from_rows(const ViewOperator& x, const MatrixView& y, const PairedScaling& scaling,
                            const Options& options, FitContext& context) {
    const Index wanted = paired_count(options.n_components, scaling.x.most_variances, scaling, context);
    return from_solution(PLSRoutes(scaling, wanted, context).from_rows(x, y), wanted, scaling, context);
  }

  static PLSState from_moments(const Matrix<double>& lower, const PairedScaling& scaling, const Options& options,
                               FitContext& context) {
    const Index wanted = paired_count(options.n_components, scaling.x.most_variances, scaling, context);
    PLSSolution solution =
        PLSRoutes(scaling, wanted, context)
            .from_moments(scaled_block(lower, scaling.x, 0, scaling.x, 0),
                          scaled_block(lower, scaling.y, scaling.x.mean.size(), scaling.x, 0).transpose());
    return from_solution(std::move(solution), wanted, scaling, context);
  }

  [[nodiscard]] bool is_consistent(const Options& options) const {
    const Index count = this->n_components();
    return this->has_consistent_maps(options.standardize) && has_shape(weights, this->n_features(), count) &&
           has_shape(score_variance, count) && (score_variance.array() > 0).all() && sample_size >= 1 &&
           (count == 0 || (x_variance > 0 && y_variance > 0));
  }

  void derive(const Options& /*options*/, const Call& call) {
    this->derive_maps(call);
    const Index cols = this->n_features();
    x_scale = this->x_deviation.size() > 0 ? Vector<Scalar>(this->x_deviation.template cast<Scalar>())
                                           : Vector<Scalar>::Ones(cols);
    // B = diag(1 / scale) RQᵀ, and the intercept is ȳ - Bᵀx̄.
    coefficients = product<double, Scalar>(
        MatrixView(this->x_rotations).weighted(data_or_null(this->inverse_deviation)), this->y_loadings.transpose());
    intercept = (this->y_center - product<double>(coefficients.transpose(), this->x_center)).template cast<Scalar>();
    this->check_in_range(all_finite(coefficients) && all_finite(intercept) && all_finite(x_scale), call);
    const auto shares = [&](const Matrix<Scalar>& loadings, double total) {
      Vector<double> result(loadings.cols());
      for (Index i = 0; i < result.size(); ++i) {
        result(i) =
            (loadings.col(i).template cast<double>() * (std::sqrt(score_variance(i)) / std::sqrt(total))).squaredNorm();
      }
      return result;
    };
    const Vector<double> y_shares = shares(this->y_loadings, y_variance);
    x_ratio = shares(this->x_loadings, x_variance).template cast<Scalar>();
    y_ratio = y_shares.template cast<Scalar>();
    // VIP² is D times the mean of w², each component counting as much as it explains of Y.
    vip.setZero(cols);
    for (Index i = 0; i < y_shares.size(); ++i) {
      vip += weights.col(i).cwiseAbs2() * static_cast<Scalar>(volume(cols) * y_shares(i) / y_shares.sum());
    }
    vip = vip.cwiseSqrt();
  }

  [[nodiscard]] Monitor<Scalar> monitor() const {
    return {this->x_center.data(),
            data_or_null(this->inverse_deviation),
            this->x_rotations,
            this->x_loadings,
            score_variance,
            sample_size,
            spread};
  }

 private:
  static PLSState from_solution(PLSSolution solution, Index wanted, const PairedScaling& scaling, FitContext& context) {
    PLSComponents& found = solution.found;
    const Index count = found.count();
    if (count < wanted) {
      const bool at_rank = found.reached_floor || count == scaling.x.most_rank;
      context.note(
          Note::Kind::lost_rank, count,
          concat("the fit stopped at ", count, " of ", wanted, " components, ",
                 at_rank ? "the rank of X" : "with no covariance between X and Y left",
                 found.reached_floor && scaling.x.scale.size() == 0 ? "; if collinear columns dwarf others, standardize"
                                                                    : ""));
    }
    // Y's scores are u = Yq / qᵀq. A view's T is its data times 1 / √(unit × divisor).
    const double y_over_x = std::sqrt(scaling.y.unit) / std::sqrt(scaling.x.unit);
    Matrix<double> y_rotations(found.y_loadings.rows(), count);
    for (Index i = 0; i < count; ++i) {
      if (points_backwards(found.weights.col(i))) {
        for (Matrix<double>* columns : {&found.weights, &found.rotations, &found.x_loadings, &found.y_loadings}) {
          columns->col(i) *= -1;
        }
      }
      y_rotations.col(i) = found.y_loadings.col(i) / found.y_loadings.col(i).squaredNorm() / y_over_x;
    }
    PLSState state;
    state.x_center = scaling.x.mean;
    state.y_center = scaling.y.mean;
    state.x_deviation = scaling.x.scale;
    state.weights = narrowed<Scalar>(std::move(found.weights));
    state.x_rotations = narrowed<Scalar>(std::move(found.rotations));
    state.x_loadings = narrowed<Scalar>(std::move(found.x_loadings));
    state.y_loadings = narrowed<Scalar>(found.y_loadings * y_over_x);
    state.y_rotations = narrowed<Scalar>(std::move(y_rotations));
    state.score_variance = found.squares * scaling.x.unit;
    state.x_variance = scaling.x.total_variance;
    state.y_variance = scaling.y.total_variance;
    state.sample_size = scaling.x.sample_size;
    state.spread = solution.spread;
    state.spread.mean *= scaling.x.unit;
    return state;
  }
};

}  // namespace lowdim::detail
