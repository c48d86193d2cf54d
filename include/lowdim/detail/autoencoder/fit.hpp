#pragma once

// From rows and options to a trained autoencoder.

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "lowdim/detail/autoencoder/initialization.hpp"
#include "lowdim/detail/autoencoder/state.hpp"

namespace lowdim::detail {

inline void check_hidden_widths(const std::vector<Index>& hidden, const Call& call) {
  for (const Index width : hidden) {
    if (width < 1 || width > 1'000'000)
      call.fail<InvalidOption>("hidden has a width of ", width, "; each must be 1 to 1000000");
  }
}

template <Real Scalar>
Index choose_bottleneck(const Wanted& wanted, const MatrixView& rows, const FitContext& call) {
  if (wanted.count > rows.cols()) {
    call.fail<InvalidOption>("n_components is ", wanted.count, ", but ", rows.cols(), " columns allow 1 to ",
                             rows.cols());
  }
  if (!wanted.choose) return wanted.count > 0 ? wanted.count : std::min<Index>(2, rows.cols());
  return nested_pca<Scalar>(rows, wanted, call).directions.cols();
}

/// The network sees the rows centred, and all scaled alike so that a value's variance averages 1.
template <Real Scalar, class Options>
AutoencoderState<Scalar> fit_autoencoder(const MatrixView& rows, const Options& options, FitContext& context) {
  const TrainingSettings settings{options.epochs, options.batch_size, options.learning_rate, options.held_out_fraction};
  settings.check(context);
  context.check_shape(rows.rows(), rows.cols());
  check_hidden_widths(options.hidden, context);
  AutoencoderState<Scalar> state{choose_bottleneck<Scalar>(options.n_components.wanted(context), rows, context)};
  context.tick("means", 0);
  Standardization data = standardization_for<Scalar>(summarize_columns(MatrixSource(rows), context), {}, context);
  if (options.loss == Loss::bernoulli) check_unit_interval(rows, context);

  Codec<Scalar>& codec = state.codec;
  const double scale = std::sqrt(data.total_variance / volume(rows.cols()));
  codec.mean = std::move(data.mean);
  codec.scale = data.factor.unaryExpr([&](double factor) { return factor != 0 ? scale : 0; });
  state.derive(options, context);
  ReconstructionLoss<Scalar> objective{options.loss, codec.mean.template cast<Scalar>(), scale};
  for (Index j = 0; options.loss == Loss::squared_error && j < rows.cols(); ++j) {
    if (codec.scale(j) == 0) objective.ignored.push_back(j);
  }
  Random random(options.seed);
  Vector<Scalar> start = initial_parameters(codec.net, objective, rows, random, context);
  Trainer<Scalar> trainer(codec.net, objective, codec.standardized(rows), settings, random, context);
  codec.parameters = trainer.run(std::move(start), state.history);
  return state;
}

}  // namespace lowdim::detail
