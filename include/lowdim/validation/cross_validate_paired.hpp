#pragma once

// `cross_validate` for PLS, PLSDA and CCA, without the cost of including the other models.

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/cca.hpp"
#include "lowdim/pls.hpp"
#include "lowdim/pls_da.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim {
namespace detail {

/// Cross-validates the model that has these options, with its fits in `Scalar`. `y` and `weights` may be null.
template <Real Scalar, class Options>
Selection run_folds(const Options& model, const Rows& x, const Rows* y, const Weights* weights,
                    const CrossValidated& plan);

/// The same for PLSDA.
template <Real Scalar>
ClassSelection run_class_folds(const PLSDAOptions& model, const Rows& x, const ClassLabels& labels,
                               const Weights* weights, const CrossValidated& plan);

template <class Model>
concept HasTwoViews = requires(const Model& model) {
  model.n_y_features();
  model.options();
};

/// The scalar of the folds' fits. Only PLS and CCA judge the rank by that of the model.
template <class Model>
using ScalarOfFolds =
    std::conditional_t<std::same_as<Model, PLS<float>> || std::same_as<Model, CCA<float>>, float, double>;

}  // namespace detail

/// Chooses `n_components` of a model of two views on held-out rows: for CCA by each pair's correlation, for
/// ProbabilisticCCA by the log-likelihood, and for the others by the root mean squared error of prediction. `model`
/// gives the other options; it need not be fitted, and is not changed.
template <detail::HasTwoViews Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const detail::Rows& Y,
                         const CrossValidationOptions& options = {}) {
  return detail::run_folds<detail::ScalarOfFolds<Model>>(model.options(), X, &Y, nullptr, options);
}

/// The same with a weight for each row, in the fits and in the curve.
template <detail::HasTwoViews Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const detail::Rows& Y, const Weights& weights,
                         const CrossValidationOptions& options = {}) {
  return detail::run_folds<detail::ScalarOfFolds<Model>>(model.options(), X, &Y, &weights, options);
}

/// Chooses `n_components` of PLSDA by the balanced error on stratified folds.
template <Real Scalar>
ClassSelection cross_validate(const PLSDA<Scalar>& model, const detail::Rows& X, const detail::ClassLabels& labels,
                              const CrossValidationOptions& options = {}) {
  return detail::run_class_folds<Scalar>(model.options(), X, labels, nullptr, options);
}

/// The same with a weight for each row, in the fits and in the errors.
template <Real Scalar>
ClassSelection cross_validate(const PLSDA<Scalar>& model, const detail::Rows& X, const detail::ClassLabels& labels,
                              const Weights& weights, const CrossValidationOptions& options = {}) {
  return detail::run_class_folds<Scalar>(model.options(), X, labels, &weights, options);
}

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
