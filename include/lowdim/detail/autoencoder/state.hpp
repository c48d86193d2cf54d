#pragma once

#include <string_view>

#include "lowdim/detail/autoencoder/codec.hpp"
#include "lowdim/detail/autoencoder/training.hpp"

namespace lowdim::detail {

/// What an autoencoder has learned, and how training went.
template <Real Scalar>
struct AutoencoderState {
  static constexpr std::string_view name = "Autoencoder";

  Index bottleneck = 0;
  Codec<Scalar> codec = {};
  TrainingHistory history = {};

  template <class Visitor, class... States>
  static void fields(const Visitor& visit, States&... states) {
    visit("bottleneck", states.bottleneck...);
    visit("mean", states.codec.mean...);
    visit("scale", states.codec.scale...);
    visit("parameters", states.codec.parameters...);
    visit("training_loss", states.history.training...);
    visit("held_out_loss", states.history.held_out...);
    visit("best_epoch", states.history.best_epoch...);
  }

  [[nodiscard]] Index n_features() const { return codec.mean.size(); }
  [[nodiscard]] Index n_components() const { return bottleneck; }

  template <class Options>
  [[nodiscard]] bool is_consistent(const Options& options) const {
    const Index epochs = history.training.size();
    const Architecture net = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    const auto widths = net.widths.cast<double>().eval();  // In which absurd ones cannot overflow.
    const double expected = widths.tail(net.layers()).dot((widths.head(net.layers()).array() + 1).matrix());
    return net.widths.minCoeff() >= 1 && expected == volume(codec.parameters.size()) &&
           has_shape(codec.scale, n_features()) && has_shape(history.held_out, epochs) && history.best_epoch >= 0 &&
           history.best_epoch < epochs;
  }

  template <class Options>
  void derive(const Options& options, const Call& /*call*/) {
    codec.net = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    codec.loss = options.loss;
    codec.inverse_scale = inverse_or_zero(codec.scale);
  }
};

}  // namespace lowdim::detail
