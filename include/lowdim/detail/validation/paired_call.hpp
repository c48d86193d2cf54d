#pragma once

#include "lowdim/detail/paired/cca_definitions.hpp"
#include "lowdim/detail/paired/pls_da_definitions.hpp"

namespace lowdim::detail {

/// How a call that judges a model of two views starts and ends.
struct PairedCall {
  ThreadScope threads;
  CrossValidated plan;  ///< With the groups of a model's own `CrossValidated`, unless it was given others.
  FitContext context;
  Input y;
  Data rows;
  Index count = 0;  ///< The model's, if it is a number.

  template <class Options>
  PairedCall(std::string_view method, const Options& model, const Rows& X, const Rows& Y, CrossValidated given)
      : threads(model.n_threads),
        plan(std::move(given)),
        context({"", method, model.feature_names}, plan),
        y(Y.responses(X.view().rows())),
        rows(X.view(), &y, {}, context),
        count(model.n_components.count().value_or(0)) {
    const CrossValidated* own = model.n_components.cross_validated();
    if (own != nullptr && plan.groups.empty()) plan.groups = own->groups;
    if (own == nullptr && model.n_components.is_rule())
      context.fail<InvalidOption>("n_components is a rule on a spectrum; give a number, or leave it unset");
    const Index y_limit = std::same_as<Options, CCAOptions> ? rows.y_cols() : rows.x_cols();
    const Index most = std::min({rows.rows() - 1, rows.x_cols(), y_limit});
    if (model.n_components.count() && (count < 1 || count > most))
      context.fail<InvalidOption>("n_components is ", count, ", but the data allows 1 to ", most);
  }

  template <class Result>
  Result finish(Result result) const {
    context.tick("done", 1);
    return result;
  }
};

}  // namespace lowdim::detail
