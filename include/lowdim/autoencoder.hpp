#pragma once

#include "lowdim/detail/base/hide_macros.hpp"

#include "lowdim/detail/model/estimator.hpp"
#include "lowdim/neural.hpp"
#include "lowdim/selection/rules.hpp"

namespace lowdim {

/// Give any of these by name, in this order. `fit` throws `InvalidOption` for one that is out of range.
struct AutoencoderOptions {
  ComponentCount n_components = {};   ///< The bottleneck's width, or a rule on PCA's spectrum. Unset is min(2, D).
  std::vector<Index> hidden = {256};  ///< The encoder's widths, from the input on; the decoder mirrors them.
  Activation activation = Activation::relu;  ///< The bottleneck and the output are linear.
  Loss loss = Loss::squared_error;           ///< `bernoulli` needs every value in [0, 1].
  std::optional<Index> epochs = {};          ///< At most so many. Unset trains until the held-out loss stalls.
  std::optional<Index> batch_size = {};      ///< Unset is 32 to 128, by the count of rows.
  double learning_rate = 3e-3;               ///< Adam's, at its highest.
  double held_out_fraction = 0.1;            ///< The share of the rows that judges the epochs, and is not trained on.
  /// The relative fall in held-out loss that counts as progress; unset is 0.003.
  std::optional<double> tolerance = {};
  Index max_iterations = 100'000;               ///< With `epochs` unset, the epochs after which training has failed.
  bool accept_unconverged = false;              ///< Keep a fit that ran out of iterations, instead of throwing.
  std::uint64_t seed = 0;                       ///< For the first weights, the held-out rows and the batches.
  int n_threads = 0;                            ///< 0 takes OpenMP's count.
  ProgressCallback progress = {};               ///< Told each stage; returning false cancels.
  std::vector<std::string> feature_names = {};  ///< One for each column, for notes and errors.
};

namespace detail {
template <Real Scalar>
struct AutoencoderState;
}

/// A neural encoder and decoder around a bottleneck, trained to reconstruct the rows.
template <Real Scalar = double>
class Autoencoder : public detail::Estimator<Scalar, AutoencoderOptions, detail::AutoencoderState> {
  using Base = typename Autoencoder::Estimator;

 public:
  /// An unfitted model with the default options.
  Autoencoder(detail::Defaults = {}) : Autoencoder(AutoencoderOptions{}) {}
  /// An unfitted model with these options. `fit` checks them.
  explicit Autoencoder(AutoencoderOptions given) : Base("Autoencoder", std::move(given)) {}

  /// Trains on the dense or sparse rows of X, which are samples, in any units.
  Autoencoder& fit(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, false), *this; }
  void fit(const detail::Rows&, const Weights&) = delete;  // Not all models take weights, and this one does not.

  /// Fits, and returns `transform(X)`.
  Matrix<Scalar> fit_transform(const detail::Rows& X) { return this->learn(detail::Input(X), nullptr, {}, true); }

  using Base::transform;          ///< `(X)`: the codes of dense or sparse rows, N x L.
  using Base::inverse_transform;  ///< `(Z)`: the rows that codes stand for, in the data's units.
  using Base::transform_into, Base::inverse_transform_into;  ///< `(X, out)`: the same into a matrix, map or block.

  /// The mean squared distance of a row from its reconstruction, in the data's units, whichever loss was trained on.
  [[nodiscard]] Scalar reconstruction_error(const detail::Rows& X) const;

  [[nodiscard]] const TrainingHistory& history() const;  ///< The training and held-out loss of each epoch.

  /// The same model in another scalar, such as one fitted in double to be served in float.
  template <Real Other>
  [[nodiscard]] Autoencoder<Other> cast() const {
    return this->template converted<Autoencoder<Other>>();
  }

  /// As for every estimator. `<<` prints the layers, the best epoch's losses and any notes.
  using Base::is_fitted, Base::n_components, Base::n_features, Base::options, Base::report, Base::set_n_threads;
};

}  // namespace lowdim

#ifndef LOWDIM_COMPILED
#include "lowdim/detail/autoencoder/autoencoder_definitions.hpp"
#endif

#include "lowdim/detail/base/restore_macros.hpp"
