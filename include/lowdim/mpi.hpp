#pragma once

// Fitting across the ranks of an MPI communicator. Link with MPI to use it.

#include "lowdim/detail/base/hide_macros.hpp"

#include <mpi.h>
#include <optional>

#include "lowdim/detail/mpi/fit_on_ranks.hpp"

namespace lowdim::mpi {

/// Fits a linear `model` to the rows that all ranks hold together, given as its `fit` takes them; every rank gets the
/// same model. All ranks must call it, with the same options. An error on any rank is thrown on all, and leaves every
/// model as it was.
template <class Model, class Local>
Model& fit(Model& model, MPI_Comm communicator, const Local& X_local, const std::optional<Weights>& weights = {}) {
  return detail::fit_on_ranks(model, communicator, [&](Model& fitted, const auto& shared) {
    if constexpr (requires { X_local.n_y_features(); }) {
      if (weights) detail::Ranks::call().fail<InvalidData>("moments keep no rows to weigh; give the weights to add");
      fitted.fit(detail::PairedInput(shared(detail::PairedInput(X_local).both)));
    } else {
      fitted.fit(shared(X_local), weights);
    }
  });
}

/// The same for a model of two views. Y may be a vector.
template <class Model, class XLocal, std::convertible_to<detail::Input> YLocal>
Model& fit(Model& model, MPI_Comm communicator, const XLocal& X_local, const YLocal& Y_local,
           const std::optional<Weights>& weights = {}) {
  return detail::fit_on_ranks(model, communicator, [&](Model& fitted, const auto& shared) {
    const detail::Input x = shared(X_local);
    const detail::Input given = Y_local;
    detail::Input y = given;
    if (y.rows.is_vector())
      y.cols = (y.rows = given.rows.responses(x.stream ? -1 : x.rows.view().rows())).view().cols();
    fitted.fit(x, shared(y), weights);
  });
}

}  // namespace lowdim::mpi

#include "lowdim/detail/base/restore_macros.hpp"
