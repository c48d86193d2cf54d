#pragma once

#include "lowdim/detail/monitoring/monitoring_definitions.hpp"
#include "lowdim/detail/pca/column_scores.hpp"
#include "lowdim/detail/pca/error_curve.hpp"
#include "lowdim/detail/pca/given_components.hpp"
#include "lowdim/detail/pca/zca.hpp"
#include "lowdim/pca.hpp"

namespace lowdim {

LOWDIM_ACCESSOR(PCA, const Matrix<Scalar>&, components, learned.directions)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, mean, mean)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, scale, scale)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, explained_variance, variance)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, explained_variance_ratio,
                require_total(this->call("explained_variance_ratio")).ratio)
LOWDIM_ACCESSOR(PCA, const Vector<Scalar>&, singular_values, singular_values)
LOWDIM_ACCESSOR(PCA, const Spectrum&, spectrum, require_total(this->call("spectrum")).spectrum())
LOWDIM_ACCESSOR(PCA, Matrix<Scalar>, feature_correlations, feature_correlations(this->call("feature_correlations")))
LOWDIM_TRUNCATED(PCA)

template <Real Scalar>
PCA<Scalar> PCA<Scalar>::from_components(const detail::Rows& mean, const detail::Rows& components,
                                         const detail::Rows& explained_variance, Index n_samples,
                                         const FromComponentsOptions& given) {
  const detail::Call call{"PCA", "from_components"};
  detail::PCAState<Scalar> state{detail::given_decomposition<Scalar>(mean.view(), components.view(),
                                                                     explained_variance.view(), n_samples,
                                                                     given.scale.view(), given.total_variance, call)};
  PCA model(
      {.n_components = state.n_components(), .standardize = state.learned.scale.size() > 0, .whiten = given.whiten});
  model.take(std::move(state), {}, call.method);
  return model;
}

template <Real Scalar>
Matrix<Scalar> PCA<Scalar>::learn_columns(const ColumnBatches& X, const std::optional<Weights>& weights, bool scores) {
  const PCAOptions& own = this->options();
  detail::FitContext context(this->call(scores ? "fit_transform" : "fit"), own);
  if (own.n_components.is_rule()) context.report.choice = Choice::rule;
  detail::ColumnReader<Scalar> reader(X, weights, context);
  detail::PCAState<Scalar> state{detail::decompose_columns<Scalar>(reader, {own.center, own.standardize},
                                                                   own.n_components.wanted(context), context)};
  Matrix<Scalar> result = scores ? detail::column_scores(reader, state.learned, own.whiten, context) : Matrix<Scalar>();
  state.finish_with_gram(detail::precision_of<double>);
  context.tick("done", 1);
  this->take(std::move(state), std::move(context.report), context.method);
  return result;
}

template <Real Scalar>
PCA<Scalar> PCA<Scalar>::aligned_with(const PCA& other) const {
  const detail::Call call = this->call("aligned_with");
  PCA model(this->options());
  model.take(this->state(call.method).aligned_with(other.state(call.method), call), this->report(), call.method);
  return model;
}

template <Real Scalar>
Matrix<Scalar> PCA<Scalar>::zca(const detail::Rows& X, double epsilon) const {
  return this->with_rows("zca", X, [&](const auto& fitted, const detail::MatrixView& rows, const detail::Call& call) {
    return detail::zca(fitted, rows, epsilon, call);
  });
}

template <Real Scalar>
Scalar PCA<Scalar>::reconstruction_error(const detail::Rows& X) const {
  return static_cast<Scalar>(
      this->with_rows("reconstruction_error", X, &detail::PCAState<Scalar>::reconstruction_error));
}

template <Real Scalar>
Vector<Scalar> PCA<Scalar>::reconstruction_errors(const detail::Rows& X) const {
  return this->with_rows("reconstruction_errors", X, detail::error_curve<Scalar>);
}

}  // namespace lowdim
