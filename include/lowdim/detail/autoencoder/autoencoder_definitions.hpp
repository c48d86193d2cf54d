#pragma once

#include "lowdim/autoencoder.hpp"
#include "lowdim/detail/autoencoder/autoencoder_state.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"

namespace lowdim {

LOWDIM_ACCESSOR(Autoencoder, const TrainingHistory&, history, history)

template <Real Scalar>
Scalar Autoencoder<Scalar>::reconstruction_error(const detail::Rows& X) const {
  return static_cast<Scalar>(
      this->with_rows("reconstruction_error", X, &detail::AutoencoderState<Scalar>::reconstruction_error));
}

}  // namespace lowdim
