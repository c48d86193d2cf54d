#pragma once

#include "lowdim/cca.hpp"
#include "lowdim/pls.hpp"
#include "lowdim/validation/folds.hpp"

namespace lowdim {
namespace detail {

template <class Model, template <class> class Kind>
concept IsModel = std::same_as<Model, Kind<float>> || std::same_as<Model, Kind<double>>;

template <class Model>
concept IsClassicalPair = IsModel<Model, PLS> || IsModel<Model, CCA>;

template <IsClassicalPair Model>
using ScalarOfPair =
    std::conditional_t<std::same_as<Model, PLS<float>> || std::same_as<Model, CCA<float>>, float, double>;

/// Cross-validates the model that has these options, with its fits in `Scalar`. `y` and `weights` may be null.
template <Real Scalar, class Options>
Selection run_folds(Options model, const Rows& x, const Rows* y, const Weights* weights,
                    const CrossValidationOptions& options);

}  // namespace detail

/// Chooses `n_components` on held-out rows: for PLS by the root mean squared error of prediction, and for CCA by each
/// pair's correlation. `model` gives the other options; it need not be fitted, and is not changed.
template <detail::IsClassicalPair Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const detail::Rows& Y,
                         const CrossValidationOptions& options = {}) {
  return detail::run_folds<detail::ScalarOfPair<Model>>(model.options(), X, &Y, nullptr, options);
}

/// The same with a weight for each row, in the fits and in the curve.
template <detail::IsClassicalPair Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const detail::Rows& Y, const Weights& weights,
                         const CrossValidationOptions& options = {}) {
  return detail::run_folds<detail::ScalarOfPair<Model>>(model.options(), X, &Y, &weights, options);
}

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/validation/pair_definitions.hpp"
#endif
