#pragma once

// Dense layers and their loss: the parameters, and samples' way forward and back.

#include <limits>
#include <numeric>
#include <vector>

#include "lowdim/detail/linalg/product.hpp"
#include "lowdim/detail/simd/elementwise.hpp"
#include "lowdim/neural.hpp"

namespace lowdim::detail {

/// y = f(y), for `elementwise`.
template <Real Scalar>
struct Activate {
  Scalar* values;
  Activation activation;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value y;
    load_lanes(y, values + i);
    if (activation == Activation::relu) Math::replace_if_negative(y, y, typename Math::Value{});
    if (activation == Activation::tanh) Math::tanh(y);
    if (activation == Activation::sigmoid) Math::sigmoid(y);
    store_lanes(values + i, y);
  }
};

/// The chain rule's step back through an activation: delta *= f'(z), given y = f(z).
template <Real Scalar>
struct MultiplyBySlope {
  Scalar* deltas;
  const Scalar* values;
  Activation activation;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value delta;
    typename Math::Value y;
    load_lanes(delta, deltas + i);
    load_lanes(y, values + i);
    if (activation == Activation::relu)
      Math::replace_if_negative(delta, y - std::numeric_limits<Scalar>::min(), typename Math::Value{});
    if (activation == Activation::tanh) delta *= 1 - y * y;
    if (activation == Activation::sigmoid) delta *= y - y * y;
    store_lanes(deltas + i, delta);
  }
};

/// An encoder and its mirror image. Layer l maps `widths(l)` values to `widths(l + 1)`. All parameters lie in one
/// vector, layer by layer, each a column-major matrix whose last column is the bias.
struct Architecture {
  Vector<Index> widths = {};
  Activation hidden_activation = Activation::linear;

  static Architecture mirrored(Index features, const std::vector<Index>& hidden, Index bottleneck,
                               Activation activation) {
    Vector<Index> widths(2 * length_of(hidden) + 3);
    Index l = 0;
    widths(l++) = features;
    for (const Index width : hidden) widths(l++) = width;
    widths(l) = bottleneck;
    for (Index i = 1; i <= l; ++i) widths(l + i) = widths(l - i);
    return {widths, activation};
  }

  Index layers() const { return widths.size() - 1; }
  Range encoder() const { return {0, layers() / 2}; }
  Range decoder() const { return {layers() / 2, layers() / 2}; }

  /// The bottleneck and the output are linear.
  Activation activation(Index layer) const {
    return (layer + 1) % (layers() / 2) == 0 ? Activation::linear : hidden_activation;
  }

  Range parameters(Index layer) const {
    Range range;
    for (Index l = 0; l <= layer; ++l) range = {range.end(), widths(l + 1) * (widths(l) + 1)};
    return range;
  }
  LOWDIM_LAZY Index n_parameters() const { return parameters(layers() - 1).end(); }

  /// A layer's part of the parameters, or of their gradient.
  template <class Parameters>
  auto matrix(Parameters& all, Index layer) const {
    using Plain = Matrix<typename Parameters::Scalar>;
    using Map = Eigen::Map<std::conditional_t<std::is_const_v<Parameters>, const Plain, Plain>>;
    return Map(all.data() + parameters(layer).start, widths(layer + 1), widths(layer) + 1);
  }
};

/// The values of up to `capacity` samples, as columns, at each level of a run of layers. Level l is the input of layer
/// l. Below each lies a row of ones, so the products apply the biases and find their gradients too.
template <Real Scalar>
class NetworkPass {
 public:
  NetworkPass(const Architecture& net, Range layers, Index capacity) : net_(net), layers_(layers), capacity_(capacity) {
    for (Index l = layers.start; l <= layers.end(); ++l)
      values_.emplace_back(net.widths(l) + 1, capacity).row(net.widths(l)).setOnes();
  }

  Target<Scalar> inputs(Index count) { return level(layers_.start, count); }
  Target<Scalar> outputs(Index count) { return level(layers_.end(), count); }

  Target<Scalar> level(Index l, Index count, Index ones = 0) {
    return into(values_[static_cast<std::size_t>(l - layers_.start)]).block({0, net_.widths(l) + ones}, {0, count});
  }

  /// Fills the later levels from the first `count` inputs.
  void forward(const Vector<Scalar>& parameters, Index count) {
    for (Index l = layers_.start; l < layers_.end(); ++l) {
      const Target<Scalar> out = level(l + 1, count);
      const Activation activation = net_.activation(l);
      const auto finish = [&](Range rows, Range cols) {
        for (Index j = cols.start; activation != Activation::linear && j < cols.end(); ++j)
          elementwise<Scalar>(rows.size, Activate<Scalar>{&out(rows.start, j), activation});
      };
      multiply<Scalar>(out, net_.matrix(parameters, l), level(l, count, 1).view(), {.finish = finish});
    }
  }

  /// The mean gradient of a loss whose derivatives have replaced the outputs.
  void backward(const Vector<Scalar>& parameters, Index count, Vector<Scalar>& gradient) {
    if (deltas_.size() == 0) deltas_.resize(net_.widths.segment(1, net_.layers() - 1).maxCoeff(), 2 * capacity_);
    MatrixView delta = outputs(count).view();
    for (Index l = layers_.end() - 1;; --l) {
      multiply<Scalar>(into(net_.matrix(gradient, l)), delta, level(l, count, 1).view().transposed(),
                       {.alpha = 1 / as_double(count)});
      if (l == layers_.start) return;
      const Target<Scalar> earlier = into(deltas_).block({0, net_.widths(l)}, {l % 2 * capacity_, count});
      const Target<Scalar> values = level(l, count);
      const Activation activation = net_.activation(l - 1);
      const auto finish = [&](Range rows, Range cols) {
        for (Index j = cols.start; activation != Activation::linear && j < cols.end(); ++j)
          elementwise<Scalar>(rows.size,
                              MultiplyBySlope<Scalar>{&earlier(rows.start, j), &values(rows.start, j), activation});
      };
      multiply<Scalar>(earlier, net_.matrix(parameters, l).leftCols(net_.widths(l)).transpose(), delta,
                       {.finish = finish});
      delta = earlier.view();
    }
  }

 private:
  const Architecture& net_;
  Range layers_;
  Index capacity_;
  std::vector<Matrix<Scalar>> values_;
  Matrix<Scalar> deltas_;  ///< Two halves, for one layer's and the next's.
};

/// Adds one sample's losses to `sums`, and replaces its outputs by the loss's derivatives.
template <Real Scalar>
struct LossStep {
  Scalar* outputs;
  const Scalar* inputs;
  Scalar* sums;
  const Scalar* mean;  ///< Null for squared error. Else the outputs are logits, of x = mean + scale * input.
  Scalar scale;

  template <Index Count>
  LOWDIM_INLINE void at(Index i) const {
    using Math = LaneMath<Scalar, Count>;
    typename Math::Value z;
    typename Math::Value x;
    typename Math::Value sum;
    load_lanes(z, outputs + i);
    load_lanes(x, inputs + i);
    load_lanes(sum, sums + i);
    if (mean == nullptr) {
      z -= x;
      sum += z * z;
      z += z;
    } else {
      typename Math::Value term;
      load_lanes(term, mean + i);
      x = term + scale * x;
      term = z;
      Math::softplus(term);
      sum += term - x * z;
      Math::sigmoid(z);
      z -= x;
    }
    store_lanes(sums + i, sum);
    store_lanes(outputs + i, z);
  }
};

/// The loss of a network whose inputs are (x - mean) / scale.
template <Real Scalar>
struct ReconstructionLoss {
  Loss loss;
  Vector<Scalar> mean;
  double scale;
  std::vector<Index> ignored = {};  ///< Outputs that lose nothing: under squared error, those of constant columns.

  /// Returns the summed loss of samples, which are columns, and leaves its derivatives in `outputs`. Squared error is
  /// in units of scale².
  double differentiate(const Target<Scalar>& outputs, const Target<Scalar>& inputs) const {
    Vector<Scalar> sums = Vector<Scalar>::Zero(outputs.rows);
    for (Index j = 0; j < outputs.cols; ++j) {
      for (const Index i : ignored) outputs(i, j) = inputs(i, j);
      elementwise<Scalar>(
          outputs.rows, LossStep<Scalar>{&outputs(0, j), &inputs(0, j), sums.data(),
                                         loss == Loss::bernoulli ? mean.data() : nullptr, static_cast<Scalar>(scale)});
    }
    return std::accumulate(sums.data(), sums.data() + sums.size(), 0.0);
  }
};

}  // namespace lowdim::detail
