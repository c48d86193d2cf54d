#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/core/estimator.hpp"
#include "lowdim/neural/codec.hpp"
#include "lowdim/neural/initialization.hpp"
#include "lowdim/neural/training.hpp"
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

  [[nodiscard]] bool is_consistent(const AutoencoderOptions& options) const {
    const Index epochs = history.training.size();
    const Architecture net = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    const auto widths = net.widths.cast<double>().eval();  // In which absurd ones cannot overflow.
    const double expected = widths.tail(net.layers()).dot((widths.head(net.layers()).array() + 1).matrix());
    return net.widths.minCoeff() >= 1 && expected == volume(codec.parameters.size()) &&
           has_shape(codec.scale, n_features()) && has_shape(history.held_out, epochs) && history.best_epoch >= 0 &&
           history.best_epoch < epochs;
  }

  void derive(const AutoencoderOptions& options, const Call& /*call*/) {
    codec.net = Architecture::mirrored(n_features(), options.hidden, bottleneck, options.activation);
    codec.loss = options.loss;
    codec.inverse_scale = inverse_or_zero(codec.scale);
  }
};

/// Checks the options that shape the network, and returns the bottleneck's width.
template <Real Scalar>
Index choose_bottleneck(const AutoencoderOptions& options, const MatrixView& rows, const FitContext& call) {
  for (const Index width : options.hidden) {
    if (width < 1 || width > 1'000'000)
      call.fail<InvalidOption>("hidden has a width of ", width, "; each must be 1 to 1000000");
  }
  const Wanted wanted = options.n_components.wanted(call);
  if (wanted.count > rows.cols()) {
    call.fail<InvalidOption>("n_components is ", wanted.count, ", but ", rows.cols(), " columns allow 1 to ",
                             rows.cols());
  }
  if (!wanted.choose) return wanted.count > 0 ? wanted.count : std::min<Index>(2, rows.cols());
  return nested_pca<Scalar>(rows, wanted, call).directions.cols();
}

}  // namespace detail

/// A neural encoder and decoder around a bottleneck, trained to reconstruct the rows.
template <Real Scalar = double>
class Autoencoder : public detail::Estimator<AutoencoderOptions, detail::AutoencoderState<Scalar>> {
  using State = detail::AutoencoderState<Scalar>;

 public:
  /// An unfitted model, with default options or the given ones.
  Autoencoder(detail::Defaults = {}) : Autoencoder(AutoencoderOptions{}) {}
  explicit Autoencoder(AutoencoderOptions options) : Autoencoder::Estimator(std::move(options)) {}

  /// Trains on the rows of X, which are samples, in any units.
  template <DenseInput Data>
  Autoencoder& fit(const Data& X) {
    fit_rows("fit", detail::Input<Data>(X).view(), nullptr);
    return *this;
  }

  /// Fits, and returns `transform(X)`: N x L.
  template <DenseInput Data>
  Matrix<Scalar> fit_transform(const Data& X) {
    Matrix<Scalar> codes;
    fit_rows("fit_transform", detail::Input<Data>(X).view(), &codes);
    return codes;
  }

  /// The codes of the rows of X: N x L.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> transform(const Data& X) const {
    return apply("transform", X, &State::n_features, &detail::Codec<Scalar>::encode);
  }

  /// The rows that the codes Z stand for, in the data's units: N x D.
  template <DenseInput Data>
  [[nodiscard]] Matrix<Scalar> inverse_transform(const Data& Z) const {
    return apply("inverse_transform", Z, &State::n_components, &detail::Codec<Scalar>::decode);
  }

  /// The mean squared distance of a row from its reconstruction, in the data's units, whichever loss was trained on.
  template <DenseInput Data>
  [[nodiscard]] Scalar reconstruction_error(const Data& X) const {
    return static_cast<Scalar>(
        apply("reconstruction_error", X, &State::n_features, &detail::Codec<Scalar>::reconstruction_error));
  }

  /// The training and held-out loss of each epoch.
  [[nodiscard]] const TrainingHistory& history() const { return this->state("history").history; }

  /// The layers, the best epoch's losses and any notes.
  friend std::ostream& operator<<(std::ostream& out, const Autoencoder& model) {
    if (!model.is_fitted()) return out << "Autoencoder, not fitted\n";
    const detail::Architecture& net = model.state("operator<<").codec.net;
    const TrainingHistory& history = model.history();
    out << "Autoencoder ";
    for (Index l = 0; l <= net.layers(); ++l) out << detail::concat(l > 0 ? "-" : "", net.widths(l));
    out << detail::concat(", ", net.hidden_activation, ", ", net.n_parameters(), " parameters\n",
                          model.options().loss == Loss::bernoulli ? "Bernoulli loss" : "squared error",
                          " of a row: ", history.training(history.best_epoch), " in training and ",
                          history.held_out(history.best_epoch), " held out, after ", history.best_epoch + 1, " of ",
                          history.training.size(), " epochs\n");
    return out << model.report();
  }

  // A call that fits no other overload gets a short message from these.
  void fit(detail::NotOneView, detail::Ignored = {});
  void fit_transform(detail::NotOneView, detail::Ignored = {});
  void transform(detail::NotRows) const;

 private:
  template <class Data, class Method>
  auto apply(std::string_view name, const Data& data, Index (State::*width)() const, Method method) const {
    const detail::Call call = this->call(name);
    const State& fitted = this->state(name);
    const detail::ThreadScope threads(this->options().n_threads);
    return (fitted.codec.*method)(detail::Input<Data>(data).samples((fitted.*width)(), call), call);
  }

  void fit_rows(std::string_view method, const detail::MatrixView& rows, Matrix<Scalar>* codes) {
    const AutoencoderOptions& options = this->options();
    detail::FitContext context(this->call(method), options);
    const detail::TrainingSettings settings{options.epochs, options.batch_size, options.learning_rate,
                                            options.held_out_fraction};
    settings.check(context);
    context.check_shape(rows.rows(), rows.cols());
    State state{detail::choose_bottleneck<Scalar>(options, rows, context)};
    context.tick("means", 0);
    detail::Standardization data =
        detail::standardization_for<Scalar>(summarize_columns(detail::MatrixSource(rows), context), {}, context);
    if (options.loss == Loss::bernoulli) detail::check_unit_interval(rows, context);

    detail::Codec<Scalar>& codec = state.codec;
    const double scale = std::sqrt(data.total_variance / detail::volume(rows.cols()));
    codec.mean = std::move(data.mean);
    codec.scale = data.factor.unaryExpr([&](double factor) { return factor != 0 ? scale : 0; });
    state.derive(options, context);
    detail::ReconstructionLoss<Scalar> objective{options.loss, codec.mean.template cast<Scalar>(), scale};
    for (Index j = 0; options.loss == Loss::squared_error && j < rows.cols(); ++j) {
      if (codec.scale(j) == 0) objective.ignored.push_back(j);
    }
    detail::Random random(options.seed);
    Vector<Scalar> start = initial_parameters(codec.net, objective, rows, random, context);
    detail::Trainer<Scalar> trainer(codec.net, objective, codec.standardized(rows), settings, random, context);
    codec.parameters = trainer.run(std::move(start), state.history);
    if (codes != nullptr) *codes = codec.encode(rows, context);
    context.tick("done", 1);
    this->commit(std::move(state), std::move(context.report));
  }
};

}  // namespace lowdim
