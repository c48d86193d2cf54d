#pragma once

// A fitted CCA model: from the canonical pairs to the data's units.

#include <algorithm>
#include <cmath>
#include <string_view>
#include <utility>

#include "lowdim/detail/linalg/eigensolver/signs.hpp"
#include "lowdim/detail/paired/canonical_pairs.hpp"
#include "lowdim/detail/paired/paired_maps.hpp"

namespace lowdim::detail {

template <Real Scalar, class Options>
struct CCAState : PairedMaps<Scalar> {
  static constexpr std::string_view name = "CCA";
  static constexpr bool fits_sparse = false;

  Vector<double> all_correlations;  ///< Also of the pairs that were not kept, which the tests need.
  Matrix<Scalar> x_structure;
  Matrix<Scalar> y_structure;
  Index x_rank = 0;
  Index y_rank = 0;
  double sample_size = 0;

  Vector<Scalar> correlations;

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    CCAState::map_fields(visit, states...);
    visit("correlations", states.all_correlations...);
    visit("x_structure", states.x_structure...);
    visit("y_structure", states.y_structure...);
    visit("x_rank", states.x_rank...);
    visit("y_rank", states.y_rank...);
    visit("sample_size", states.sample_size...);
  }

  /// Units do not matter to CCA, and in standard ones a quiet column is not mistaken for rounding.
  static std::pair<bool, bool> standardizes(const Options& /*options*/) { return {true, true}; }

  static CCAState from_rows(const ViewOperator& x, const MatrixView& y, const PairedScaling& scaling,
                            const Options& options, FitContext& context) {
    check_request(scaling, options, context);
    const DenseView y_rows(y);
    const ViewOperator y_operator = y_rows;
    return from_axes(axes_from_rows(x, y_operator, scaling, context), scaling, options, context);
  }

  static CCAState from_moments(const Matrix<double>& lower, const PairedScaling& scaling, const Options& options,
                               FitContext& context) {
    check_request(scaling, options, context);
    return from_axes(axes_from_moments(lower, scaling, context), scaling, options, context);
  }

  [[nodiscard]] bool is_consistent(const Options& /*options*/) const {
    const Index count = this->n_components();
    const Index y_cols = this->y_center.size();
    return this->has_consistent_maps(false) && has_shape(x_structure, this->n_features(), count) &&
           has_shape(y_structure, y_cols, count) && x_rank <= this->n_features() && y_rank <= y_cols && count >= 1 &&
           count <= all_correlations.size() && all_correlations.size() == std::min(x_rank, y_rank) && sample_size >= 1;
  }

  void derive(const Options& /*options*/, const Call& call) {
    this->derive_maps(call);
    correlations = all_correlations.head(this->n_components()).template cast<Scalar>();
  }

 private:
  static void check_request(const PairedScaling& scaling, const Options& options, const Call& call) {
    if (!is_finite(options.ridge) || options.ridge < 0 || options.ridge > 1e30) {
      call.fail<InvalidOption>("ridge is ", options.ridge, "; it must be from 0 to 1e30, such as 0.1");
    }
    paired_count(options.n_components, std::min(scaling.x.most_variances, scaling.y.most_variances), scaling, call);
    if (scaling.x.most_rank == 0 || scaling.y.most_rank == 0) {
      call.fail<InvalidData>("every column of ", scaling.x.most_rank == 0 ? "X" : "Y",
                             " is constant; a correlation needs one that varies");
    }
  }

  /// Centred rows span N - 1 dimensions, so views whose ranks add up to more must share some of them.
  static void check_ranks(Index x_rank, Index y_rank, Index rows, FitContext& context) {
    if (std::max(x_rank, y_rank) >= rows - 1) {
      context.fail<InvalidOption>(x_rank >= y_rank ? "X" : "Y", " has rank ", std::max(x_rank, y_rank), " on ", rows,
                                  " rows, so every correlation would be 1; set ridge above 0, such as 0.1, or use "
                                  "fewer columns");
    }
    if (const Index forced = x_rank + y_rank - (rows - 1); forced > 0) {
      context.note(Note::Kind::forced_correlation, forced,
                   concat("the views have ranks ", x_rank, " and ", y_rank, " on ", rows, " rows, so the first ",
                          forced, " correlations are 1 whatever the data; set ridge above 0"));
    }
  }

  static CCAState from_axes(const AxesPair& axes, const PairedScaling& scaling, const Options& options,
                            FitContext& context) {
    if (options.ridge == 0) check_ranks(axes.x.rank(), axes.y.rank(), scaling.x.count, context);
    SingularPairs pairs = canonical_pairs(axes, scaling, options.ridge, context);
    const Index wanted = options.n_components.count().value_or(pairs.values.size());
    const Index count = std::min(wanted, pairs.values.size());
    if (count < wanted) {
      context.note(Note::Kind::lost_rank, count,
                   concat("the views have ranks ", axes.x.rank(), " and ", axes.y.rank(), ", so there are only ", count,
                          " of the ", wanted, " pairs asked for"));
    }
    context.tick("directions", 0);
    Matrix<double> a = pairs.left.leftCols(count);
    Matrix<double> b = pairs.right.leftCols(count);
    // The variates are √divisor UA. A column's covariances with them are V diag(σ) A, and its weights V diag(1/σ) A.
    const double root = std::sqrt(scaling.x.divisor);
    const auto weights = [&](const ViewAxes& view, const ViewScaling& data, const Matrix<double>& variates) {
      const Matrix<double> scaled = view.deviations.cwiseInverse().asDiagonal() * variates;
      return Matrix<double>((data.factor * root).asDiagonal() * view.to_features(scaled));
    };
    const auto covariances = [](const ViewAxes& view, const Matrix<double>& variates) {
      return view.to_features(view.deviations.asDiagonal() * variates);
    };
    Matrix<double> x_weights = weights(axes.x, scaling.x, a);
    for (Index i = 0; i < count; ++i) {
      if (!points_backwards(x_weights.col(i))) continue;
      for (Matrix<double>* columns : {&x_weights, &a, &b}) columns->col(i) *= -1;
    }
    // Without a ridge the variates are uncorrelated, and their own regression basis.
    const Matrix<double> basis = options.ridge > 0 ? regression_basis(a) : a;
    const Matrix<double> x_covariances = covariances(axes.x, a);
    CCAState state;
    state.x_center = scaling.x.mean;
    state.y_center = scaling.y.mean;
    state.x_rotations = narrowed<Scalar>(std::move(x_weights));
    state.y_rotations = narrowed<Scalar>(weights(axes.y, scaling.y, b));
    state.x_structure = over_rows(x_covariances, scaling.x.squares.cwiseSqrt());
    state.y_structure = over_rows(covariances(axes.y, b), scaling.y.squares.cwiseSqrt());
    state.x_loadings =
        over_rows(options.ridge > 0 ? covariances(axes.x, basis) : x_covariances, scaling.x.factor * root);
    state.y_loadings =
        over_rows(covariances(axes.y, product<double>(axes.cosines.transpose(), basis)), scaling.y.factor * root);
    state.all_correlations = std::move(pairs.values);
    state.x_rank = axes.x.rank();
    state.y_rank = axes.y.rank();
    state.sample_size = scaling.x.sample_size;
    return state;
  }

  /// A divisor of zero is a constant column's, whose row becomes zero.
  static Matrix<Scalar> over_rows(const Matrix<double>& values, const Vector<double>& divisors) {
    return narrowed<Scalar>(inverse_or_zero(divisors).asDiagonal() * values);
  }
};

}  // namespace lowdim::detail
