#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "lowdim/detail/autoencoder/fit.hpp"
#include "lowdim/detail/model/estimator.hpp"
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
    detail::FitContext context(this->call(method), this->options());
    this->conclude(detail::fit_autoencoder<Scalar>(rows, this->options(), context), context, [&](const State& fitted) {
      if (codes != nullptr) *codes = fitted.codec.encode(rows, context);
    });
  }
};

}  // namespace lowdim
