#pragma once

// What PLS, PLSDA or CCA predicts for each row when it has not seen that row, and how good that is.

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/validation/cross_validate_paired.hpp"

namespace lowdim {
namespace detail {

/// The predictions of the models that have these options, with their fits in `Scalar`. `fitted` is the count of a
/// fitted model, or 0.
template <Real Scalar>
class HeldOut {
 public:
  static Matrix<Scalar> predict(const PLSOptions& model, Index fitted, const Rows& x, const Rows& y,
                                CrossValidated plan);
  static Matrix<Scalar> predict(const CCAOptions& model, Index fitted, const Rows& x, const Rows& y,
                                CrossValidated plan);
  static Vector<double> predict(const PLSDAOptions& model, Index fitted, const Rows& x, const ClassLabels& labels,
                                CrossValidated plan);
};

Index fitted_count(const auto& model) { return model.is_fitted() ? model.n_components() : 0; }

}  // namespace detail

/// N x Dy: each row's Y, as predicted by a fit to the folds that do not hold it. The count of components is the one
/// that `model` was given or fitted with, or else what `cross_validate` chooses on the same folds.
template <Real Scalar>
Matrix<Scalar> held_out_predictions(const PLS<Scalar>& model, const detail::Rows& X, const detail::Rows& Y,
                                    const CrossValidationOptions& options = {}) {
  return detail::HeldOut<Scalar>::predict(model.options(), detail::fitted_count(model), X, Y, options);
}

/// The same for CCA, where an unset count keeps every pair.
template <Real Scalar>
Matrix<Scalar> held_out_predictions(const CCA<Scalar>& model, const detail::Rows& X, const detail::Rows& Y,
                                    const CrossValidationOptions& options = {}) {
  return detail::HeldOut<Scalar>::predict(model.options(), detail::fitted_count(model), X, Y, options);
}

/// Each row's predicted label, from stratified folds.
template <std::integral Label = int, Real Scalar>
Vector<Label> held_out_predictions(const PLSDA<Scalar>& model, const detail::Rows& X, const detail::ClassLabels& labels,
                                   const CrossValidationOptions& options = {}) {
  const Vector<double> found =
      detail::HeldOut<Scalar>::predict(model.options(), detail::fitted_count(model), X, labels, options);
  return detail::labels_as<Label>(found, found, {"", "held_out_predictions"});
}

/// How closely predictions match what was measured, over all of Y's columns together.
struct PredictionQuality {
  double q_squared = 0;  ///< 1 less the squared errors over Y's squares about its mean: 1 is perfect, and 0 no help.
  double rmse = 0;       ///< The root of the mean squared error, in Y's units.
};

/// Judges predictions of rows that the fit did not see. Both are N x Dy, and Y must vary.
LOWDIM_LAZY PredictionQuality prediction_quality(const detail::Rows& Y, const detail::Rows& predictions);

/// `prediction_quality(Y, predictions).q_squared`.
LOWDIM_LAZY double q_squared(const detail::Rows& Y, const detail::Rows& predictions) {
  return prediction_quality(Y, predictions).q_squared;
}

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/validation/predictions_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
