#pragma once

// `cross_validate` for every model that has it. `model` gives the other options; it need not be fitted, and is not
// changed. X is dense or sparse. With weights, the fits and the curve are both weighted.

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/factor_analysis.hpp"
#include "lowdim/ppca.hpp"
#include "lowdim/probabilistic_cca.hpp"
#include "lowdim/probabilistic_pls.hpp"
#include "lowdim/supervised_pca.hpp"
#include "lowdim/validation/cross_validate_paired.hpp"

namespace lowdim {
namespace detail {

template <class Model, template <class> class Kind>
concept IsModel = std::same_as<Model, Kind<float>> || std::same_as<Model, Kind<double>>;

template <class Model>
concept HasHeldOutLikelihood = IsModel<Model, PPCA> || IsModel<Model, FactorAnalysis>;

struct NotValidated {
  NotValidated(const auto&) = delete;  // Give PPCA or FactorAnalysis and X, or a model of two views and X and Y.
};

}  // namespace detail

/// Chooses `n_components` of PPCA or FactorAnalysis by the mean log-likelihood of held-out rows. NaN means missing.
template <detail::HasHeldOutLikelihood Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const CrossValidationOptions& options = {}) {
  return detail::run_folds<double>(model.options(), X, nullptr, nullptr, options);
}

/// The same, with a weight for each row.
template <detail::HasHeldOutLikelihood Model>
Selection cross_validate(const Model& model, const detail::Rows& X, const Weights& weights,
                         const CrossValidationOptions& options = {}) {
  return detail::run_folds<double>(model.options(), X, nullptr, &weights, options);
}

/// Does not compile: it gives a short message for a model of one view that cannot be validated.
void cross_validate(detail::NotValidated, const detail::Rows&, const CrossValidationOptions& = {});
/// The same for two views.
void cross_validate(detail::NotValidated, const detail::Rows&, const detail::Rows&, const CrossValidationOptions& = {});

}  // namespace lowdim

#include "lowdim/detail/base/restore_macros.hpp"
