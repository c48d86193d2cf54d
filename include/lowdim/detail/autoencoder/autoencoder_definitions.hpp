#pragma once

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string_view>
#include <utility>

#include "lowdim/autoencoder.hpp"
#include "lowdim/detail/autoencoder/initialization.hpp"
#include "lowdim/detail/autoencoder/training.hpp"
#include "lowdim/detail/linalg/finish.hpp"
#include "lowdim/detail/model/estimator_definitions.hpp"

namespace lowdim {
namespace detail {

/// Throws for the first cell outside [0, 1].
LOWDIM_LAZY void check_unit_interval(const MatrixView& rows, const Call& call) {
  const Index height = std::max<Index>(16, 65536 / rows.cols());
  for (Index start = 0; start < rows.rows(); start += height) {
    const Matrix<double> cells =
        to_matrix<double>(rows.row_range(nth_range(start / height, height, rows.rows())).transposed());
    if (cells.minCoeff() >= 0 && cells.maxCoeff() <= 1) continue;
    Index i = 0;
    while (cells(i) >= 0 && cells(i) <= 1) ++i;
    call.fail<InvalidData>(
        "row ", start + i / rows.cols(), ", ", call.column(i % rows.cols()), " is ", cells(i),
        ", but the Bernoulli loss needs values in [0, 1]; rescale the data, or use Loss::squared_error");
  }
}

template <Real Scalar>
Index choose_bottleneck(const Wanted& wanted, const MatrixView& rows, const FitContext& call) {
  if (wanted.count > rows.cols())
    call.fail<InvalidOption>("n_components is ", wanted.count, ", but ", rows.cols(), " columns allow 1 to ",
                             rows.cols());
  if (!wanted.choose) return wanted.count > 0 ? wanted.count : std::min<Index>(2, rows.cols());
  return nested_pca<Scalar>(rows, wanted, call).directions.cols();
}

/// A trained network with the scaling around it, and how training went.
template <Real Scalar>
struct AutoencoderState {
  Index bottleneck = 0;
  Vector<double> mean = {};
  Vector<double> scale = {};  ///< The same for all columns, so that the loss is in the data's units; 0 if constant.
  Vector<Scalar> parameters = {};
  TrainingHistory history = {};

  Architecture net = {};
  Loss loss = Loss::squared_error;
  Vector<double> inverse_scale = {};

  /// The network sees the rows centred, and all scaled alike so that a value's variance averages 1.
  static AutoencoderState learn(const auto& options, const Data& data, FitContext& context) {
    const MatrixView& rows = data.whole()->x;
    check_training_options(options, context);
    AutoencoderState state{choose_bottleneck<Scalar>(options.n_components.wanted(context), rows, context)};
    Standardization columns = standardization_for<Scalar>(data.summary(context), {}, context);
    if (options.loss == Loss::bernoulli) check_unit_interval(rows, context);

    const double spread = std::sqrt(columns.total_variance / as_double(rows.cols()));
    state.mean = std::move(columns.mean);
    state.scale = columns.factor.unaryExpr([&](double factor) { return factor != 0 ? spread : 0; });
    state.derive(options, context);
    ReconstructionLoss<Scalar> objective{options.loss, state.mean.template cast<Scalar>(), spread};
    for (Index j = 0; options.loss == Loss::squared_error && j < rows.cols(); ++j) {
      if (state.scale(j) == 0) objective.ignored.push_back(j);
    }
    Random random(options.seed);
    Vector<Scalar> start = initial_parameters(state.net, objective, rows, random, context);
    Trainer trainer(state.net, objective, state.standardized(rows), options, random, context);
    state.parameters = trainer.run(std::move(start), state.history);
    return state;
  }

  static void fields(const auto& visit, auto&... states) {
    visit("bottleneck", states.bottleneck...);
    visit("mean", states.mean...);
    visit("scale", states.scale...);
    visit("parameters", states.parameters...);
    visit("training_loss", states.history.training...);
    visit("held_out_loss", states.history.held_out...);
    visit("best_epoch", states.history.best_epoch...);
  }

  Index n_features() const { return mean.size(); }
  Index n_components() const { return bottleneck; }

  bool is_consistent(const auto& options) const {
    const Index epochs = history.training.size();
    const Architecture given = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    const auto widths = given.widths.cast<double>().eval();  // In which absurd ones cannot overflow.
    const double expected = widths.tail(given.layers()).dot((widths.head(given.layers()).array() + 1).matrix());
    return given.widths.minCoeff() >= 1 && expected == as_double(parameters.size()) && has_shape(scale, n_features()) &&
           has_shape(history.held_out, epochs) && history.best_epoch >= 0 && history.best_epoch < epochs;
  }

  void derive(const auto& options, const Call& /*call*/) {
    net = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    loss = options.loss;
    inverse_scale = inverse_or_zero(scale);
  }

  void print(std::ostream& out, std::string_view name, const auto& /*options*/) const {
    out << name;
    for (Index l = 0; l <= net.layers(); ++l) out << concat(l > 0 ? '-' : ' ', net.widths(l));
    out << concat(", ", net.hidden_activation, ", ", net.n_parameters(), " parameters\n",
                  loss == Loss::bernoulli ? "Bernoulli loss" : "squared error",
                  " of a row: ", history.training(history.best_epoch), " in training and ",
                  history.held_out(history.best_epoch), " held out, after ", history.best_epoch + 1, " of ",
                  history.training.size(), " epochs\n");
  }

  MatrixView standardized(const MatrixView& rows) const {
    return rows.shifted(mean.data()).scaled(inverse_scale.data());
  }

  void encode(const Target<Scalar>& codes, const MatrixView& rows, const Call& call) const {
    map(codes, standardized(rows), net.encoder(), nullptr, nullptr, call);
  }

  void decode(const Target<Scalar>& rows, const MatrixView& codes, const Call& call) const {
    map(rows, codes, net.decoder(), output_factor(), output_offset(), call);
  }

  /// The mean of ‖x - decode(encode(x))‖².
  double reconstruction_error(const MatrixView& rows, const Call& call) const {
    if (rows.rows() == 0) call.fail<InvalidData>("the input has 0 rows; a mean needs at least 1");
    Vector<double> squares = Vector<double>::Zero(rows.rows());
    for_each_output(standardized(rows), {0, net.layers()}, call, [&](Range block, const Target<Scalar>& outputs) {
      constexpr Index width = 128;  // Wide rows are compared in parts that stay in cache.
      for (Index part = 0; part * width < rows.cols(); ++part) {
        const Range cols = nth_range(part, width, rows.cols());
        Matrix<double> errors = to_matrix<double>(rows.shifted(output_offset()).block(block, cols));
        errors -= to_matrix<double>(outputs.view().scaled(output_factor()).col_range(cols));
        MatrixView(errors).transposed().add_sums(nullptr, &squares(block.start));
      }
    });
    const double error = squares.mean();
    if (!is_finite(static_cast<Scalar>(error))) reject_input(rows, call);
    return error;
  }

 private:
  /// A Bernoulli network's outputs are in the data's units already.
  const double* output_factor() const { return loss == Loss::bernoulli ? nullptr : scale.data(); }
  const double* output_offset() const { return loss == Loss::bernoulli ? nullptr : mean.data(); }

  /// Sends rows through some layers, and visits the results a block of rows at a time, from any thread.
  void for_each_output(const MatrixView& rows, Range layers, const Call& call,
                       FunctionRef<void(Range, const Target<Scalar>&)> visit) const {
    const Index height = std::clamp<Index>((Index{1} << 22) / net.widths.maxCoeff(), 16, 384);
    const Index blocks = ceil_div(rows.rows(), height);
    const Index parts = std::min(blocks, threads_for(product_of(rows.rows(), parameters.size())));
    std::atomic<bool> finite = true;
    parallel_for(parts, parts, [&](Index part) {
      NetworkPass<Scalar> pass(net, layers, std::min(height, rows.rows()));
      for (Index number = part; number < blocks; number += parts) {
        const Range block = nth_range(number, height, rows.rows());
        const Target<Scalar> inputs = pass.inputs(block.size);
        const Target<Scalar> outputs = pass.outputs(block.size);
        copy_to(rows.row_range(block).transposed(), inputs.data, inputs.col_stride);
        if (!adjust_columns(inputs, nullptr, nullptr)) finite = false;  // An activation could hide a bad cell.
        pass.forward(parameters, block.size);
        for (Index j = 0; loss == Loss::bernoulli && layers.end() == net.layers() && j < block.size; ++j)
          elementwise<Scalar>(outputs.rows, Activate<Scalar>{&outputs(0, j), Activation::sigmoid});
        visit(block, outputs.transposed());
      }
    });
    if (!finite) reject_input(rows, call);
  }

  void map(const Target<Scalar>& out, const MatrixView& rows, Range layers, const double* factor, const double* offset,
           const Call& call) const {
    std::atomic<bool> finite = true;
    for_each_output(rows, layers, call, [&](Range block, const Target<Scalar>& outputs) {
      const Target<Scalar> part = out.block(block, {0, out.cols});
      if (part.row_stride == 1) copy_to(outputs.view(), part.data, part.col_stride);
      for (Index i = 0; part.row_stride != 1 && i < part.rows; ++i) {
        for (Index j = 0; j < part.cols; ++j) part(i, j) = outputs(i, j);
      }
      if (!adjust_columns(part, factor, offset)) finite = false;
    });
    if (!finite) reject_input(rows, call);
  }
};

}  // namespace detail

LOWDIM_ACCESSOR(Autoencoder, const TrainingHistory&, history, history)

template <Real Scalar>
Scalar Autoencoder<Scalar>::reconstruction_error(const detail::Rows& X) const {
  return static_cast<Scalar>(
      this->with_rows("reconstruction_error", X, &detail::AutoencoderState<Scalar>::reconstruction_error));
}

}  // namespace lowdim
